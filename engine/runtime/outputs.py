"""Which files an output may replace: never an input, and by default only biastui's own.

Every directory that is written to gets a hidden ledger, with a line for each file: its name, its
kind and its digest. A file is ours while such a line fits it, wherever the directory is copied to.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from engine.errors import InputError
from engine.runtime.digests import digest_of, stamp_of

Kind = Literal["data", "store", "report", "calibration", "population", "junit"]
"""What a file was written as. An output replaces only its own kind, so that a slip on the command
line cannot cost a study file or simulated data, which are "data"."""

LEDGER = ".biastui-written"
OVERWRITE_ADVICE = "write elsewhere, or give --overwrite to replace it"

# What shows that a file is ours when no ledger names it, as none names those of release 0.1.0.
_MARKS: dict[Kind, bytes] = {
    "store": rb'\A\{"format_version": \d+, "biastui": |\A\x89HDF.*format_version\0.*biastui\0',
    "calibration": rb'\A\{\s+"format_version": \d+,\s+"redshift": .*"mass_function": ',
    "population": rb"\A# Cells of \S+ comoving Mpc/h, numbered from 0;"
    rb"|\A\x89HDF.*masses_in_Msun_over_h\0",
    "junit": rb'\A<\?xml[^>]*>\s*<testsuites><testsuite name="biastui verify"',
}
_MARKED_WITHIN = 1 << 14  # bytes


_Files = dict[tuple[int, int], Path]  # by device and inode, which every name of a file shares


@dataclass(frozen=True)
class _Job:
    """Whether others' files may be replaced, the inputs so far, and the files to be replaced.

    `stamps` are those of the inputs when they were first read.
    """

    overwrite: bool = False
    inputs: _Files = field(default_factory=dict)
    doomed: _Files = field(default_factory=dict)
    stamps: dict[Path, str] = field(default_factory=dict)


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


def _current() -> _Job:
    """Outside a job, each write stands alone."""
    return _job.get() or _Job()


@contextmanager
def protecting(overwrite: bool = False) -> Iterator[None]:
    """Span one job, within which no file that has been read can be replaced.

    With `overwrite`, any other file can. A job inside another is part of it.
    """
    outer = _current()
    token = _job.set(replace(outer, overwrite=overwrite or outer.overwrite))
    try:
        yield
    finally:
        _job.reset(token)


def note_inputs(*paths: Path) -> None:
    """Keep the job from replacing these files, and refuse it now if it has said that it will."""
    job = _current()
    for path in filter(os.path.isfile, paths):
        _require_apart(path, job.doomed)
        job.inputs[_identity(path)] = path.absolute()
        job.stamps.setdefault(path.absolute(), stamp_of([path]))


def changed_since_read(*paths: Path) -> bool:
    """Whether any of these files has been touched since the job first read it."""
    stamps = _current().stamps
    return any(stamps.get(path.absolute()) not in (None, stamp_of([path])) for path in paths)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _require_apart(path: Path, files: _Files) -> None:
    # The inode of a file that has since been deleted may now be another's.
    if (other := files.get(_identity(path))) and other.exists() and other.samefile(path):
        raise InputError(f"{path}: is an input, so it cannot be an output; choose another name")


def require_writable(*paths: Path, kind: Kind = "data") -> None:
    """Say that the job will write these files, and refuse it if that would lose one."""
    job = _current()
    for path in filter(Path.exists, paths):
        if not path.is_file():
            what = "a directory" if path.is_dir() else "a device or a pipe"
            raise InputError(f"{path}: is {what}; name a file to write")
        _require_apart(path, job.inputs)
        if not job.overwrite and not is_ours(path, kind):
            why = (
                "has changed since biastui wrote it"
                if was_written(path, kind)
                else "exists, and is not an earlier output of this kind"
            )
            raise InputError(f"{path}: {why}; {OVERWRITE_ADVICE}")
        job.doomed[_identity(path)] = path.absolute()


def put_in_place(draft: Path, path: Path, kind: Kind) -> None:
    """Rename a finished draft to `path`, as a file of ours that the job may go on to read."""
    require_writable(path, kind=kind)  # the job may have taken hours
    _enter(path, kind, draft)
    draft.replace(path)
    _current().doomed.pop(_identity(path), None)


def is_ours(path: Path, kind: Kind) -> bool:
    """Whether a file is as biastui wrote it."""
    if receipts := _receipts(path, kind):
        return digest_of(path) in receipts
    if kind not in _MARKS:
        return False
    with path.open("rb") as file:
        return bool(re.search(_MARKS[kind], file.read(_MARKED_WITHIN), re.DOTALL))


def was_written(path: Path, kind: Kind) -> bool:
    """Whether biastui has ever written a file of this name and kind, whatever it now holds."""
    return bool(_receipts(path, kind))


def _enter(path: Path, kind: Kind, contents: Path) -> None:
    """Record in the ledger that `path` is ours when it holds what the file `contents` does.

    Lines are only ever added, so that writers need no lock and a killed one loses none. Each
    begins with its line break, so that one cut short by a full disk does not spoil the next.
    """
    if (digest := digest_of(contents)) not in _receipts(path, kind):
        with suppress(PermissionError), path.with_name(LEDGER).open("a") as ledger:
            ledger.write(f"\n{_heading(path, kind)}{digest}")


def adopt(paths: Iterable[Path], kind: Kind) -> None:
    """Enter files that are known to be ours though no ledger names them."""
    for path in paths:
        if path.is_file() and not was_written(path, kind):
            _enter(path, kind, path)


def _heading(path: Path, kind: Kind) -> str:
    return f"{quote(os.fsencode(path.name))} {kind} "


def _receipts(path: Path, kind: Kind) -> list[str]:
    """The digest of everything of this kind that biastui has written under a file's name."""
    try:
        ledger = path.with_name(LEDGER).read_text("latin-1")
    except OSError:
        return []
    return [rest[:32] for rest in ledger.split("\n" + _heading(path, kind))[1:]]
