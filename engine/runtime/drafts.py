"""Hidden files that are written and then renamed, and clearing away those of dead writers."""

import os
import socket
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFT_PATTERN = f".{'[0-9a-f]' * 32}.partial*"
_SILENCE = 3600  # seconds without a write after which a writer on another host is taken to be dead


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, to be written and then renamed. Otherwise it is deleted.

    A failure to write names `path`, not the draft. Drafts that killed writers left in the same
    directory are cleared away.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    discard_abandoned(path.parent.glob(DRAFT_PATTERN))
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


def discard_abandoned(drafts: Iterable[Path]) -> None:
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
