"""Files that appear whole or not at all, and directories with one writer."""

import errno
import io
import os
import socket
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

from engine.errors import InputError
from engine.runtime.outputs import Kind, put_in_place, require_writable

if TYPE_CHECKING:
    import h5py

_DRAFT_PATTERN = f".{'[0-9a-f]' * 32}.partial*"
_SILENCE = 3600  # seconds without a write after which a writer on another host is taken to be dead


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, to be written and then renamed. Otherwise it is deleted.

    A failure to write names `path`, not the draft. Drafts that killed writers left in the same
    directory are cleared away.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    _discard_abandoned(path.parent.glob(_DRAFT_PATTERN))
    writer = f"{_host()}{os.getpid():08x}{os.urandom(8).hex()}"
    draft = path.with_name(f".{writer}.partial{path.suffix}")
    try:
        yield draft
    except OSError as error:
        if not error.errno or error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _host() -> str:
    return f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"


def _discard_abandoned(drafts: Iterable[Path]) -> None:
    """Delete those drafts whose writers have died."""
    for draft in drafts:
        with suppress(OSError):
            if _is_abandoned(draft):
                draft.unlink()


def _is_abandoned(draft: Path) -> bool:
    """A draft's name begins with its writer's host and process, in eight hex digits each."""
    import psutil

    if draft.name[1:9] != _host():
        return time.time() - draft.stat().st_mtime >= _SILENCE
    try:
        return psutil.Process(int(draft.name[9:17], 16)).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


@contextmanager
def replacing(path: Path, kind: Kind = "data") -> Iterator[Path]:
    """Yield a hidden path to write, which takes the place of `path` if the block succeeds.

    It is refused if that would replace an input or someone else's file; see `require_writable`.
    """
    require_writable(path, kind=kind)
    with draft_of(path) as draft:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        put_in_place(draft, path, kind)


class _DeferredErrorFile(io.FileIO):
    """A file that records a failed write and carries on, since HDF5 crashes on one as it closes."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        left = whole = memoryview(data).cast("B")
        try:
            while left and not self.failure:
                left = left[super().write(left) :]
        except OSError as error:
            self.failure = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.failure else super().truncate(size)


@contextmanager
def replacing_hdf5(
    path: Path, kind: Kind = "data", libver: tuple[str, str] | None = None
) -> Iterator["h5py.File"]:
    """Yield an open HDF5 file, which takes the place of `path` if the block succeeds."""
    import h5py

    with replacing(path, kind) as draft, _DeferredErrorFile(draft, "w+") as raw:
        try:
            with h5py.File(raw, "w", libver=libver) as file:
                yield file
        finally:
            if raw.failure:
                raise raw.failure


def write_text(path: Path, text: str, kind: Kind = "data") -> None:
    """Replace a text file in one step."""
    with replacing(path, kind) as draft:
        draft.write_text(text, encoding="utf-8")


def can_write(directory: Path) -> bool:
    """Whether files can be made in a directory, which need not exist yet."""
    nearest = next(filter(os.path.exists, [directory, *directory.absolute().parents]))
    try:
        with TemporaryFile(dir=nearest):
            return True
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS)


@contextmanager
def exclusive(directory: Path, written: str) -> Iterator[None]:
    """Be the only process writing to a directory. The lock dies with the process.

    What killed writers left in the subdirectory `written` is cleared away.
    """
    directory.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            import fcntl

            lock = held.enter_context((directory / ".lock").open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"{directory}: another run is writing here; wait for it to end"
            ) from None
        except (OSError, ImportError):
            pass  # Where there are no locks, atomic writes still keep every file whole.
        _discard_abandoned((directory / written).rglob(_DRAFT_PATTERN))
        yield
