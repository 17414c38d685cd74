"""Outputs that are split over numbered files."""

import glob
import re
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import TypeVar

from engine.errors import InputError
from engine.formats.source import reading

Opened = TypeVar("Opened")

PART_NAME = re.compile(r"(?P<stem>.*)\.(?P<index>0|[1-9]\d*)(?P<suffix>\.hdf5|\.h5)?")
FINDER_PART_NAMES = (  # of Rockstar, AHF and PINOCCHIO, which write one file for each process
    re.compile(r"(?P<stem>halos_\w+)\.(?P<index>\d+)\.ascii(?:\.gz)?"),
    re.compile(r".*\.(?P<index>\d{4})\.(?P<stem>z[\d.]+)\.AHF_halos(?:\.gz)?"),
    re.compile(r"(?P<stem>.*\.catalog\.out)\.(?P<index>\d+)"),
)
_SINGLE_NAME = re.compile(r"(?P<stem>.*(?=\.hdf5|\.h5)|snap\w*)(?:\.hdf5|\.h5)?")


def output_stem(name: str) -> str | None:
    """What all the files of an output are called, if a file's name is that of one."""
    forms = (PART_NAME, *FINDER_PART_NAMES, _SINGLE_NAME)
    match = next(filter(None, (form.fullmatch(name) for form in forms)), None)
    return match["stem"] if match and not name.startswith(".") else None


def output_number(path: Path) -> int | None:
    """Which of a run's outputs a name such as snap_004.2.hdf5 or out_4.list says that it is."""
    match = re.fullmatch(r"[^.]*_(\d+)(?:\.\d+)?(?:\.[a-z]\w*)*", path.name)
    return int(match[1]) if match else None


def numbered_like(path: Path, form: re.Pattern[str]) -> dict[int, Path]:
    """The files beside `path` whose names differ from its own only in the `index` of `form`."""
    match = form.fullmatch(path.name)
    if not match:
        return {}
    before, after = path.name[: match.start("index")], path.name[match.end("index") :]
    candidates = path.parent.glob(f"{glob.escape(before)}*{glob.escape(after)}")
    found = {
        int(other["index"]): each
        for each in candidates
        if (other := form.fullmatch(each.name)) and each.name == before + other["index"] + after
    }
    return dict(sorted(found.items()))


def missing_parts(found: dict[int, Path], form: re.Pattern[str], total: int = 0) -> tuple[str, ...]:
    """The fault of numbered files that skip one, or are fewer than their stated `total`."""
    lacking = (total or max(found) + 1) - len(found)
    if not lacking:
        return ()
    name = next(iter(found.values())).name
    start, end = form.fullmatch(name).span("index")  # type: ignore[union-attr]
    first = str(next(index for index in count() if index not in found))
    absent = name[:start] + first.zfill((end - start) * (form is not PART_NAME)) + name[end:]
    others = f", as are {lacking - 1} more" * (lacking > 1)
    return (f"its part {absent} is missing{others}, of {len(found) + lacking}; copy them all",)


def open_parts(
    path: Path, open_part: Callable[[Path], Opened], total_of: Callable[[Opened], int]
) -> tuple[list[Opened], tuple[str, ...]]:
    """Open every file of the output that `path` belongs to, and say if any is missing."""

    def opened(part: Path) -> Opened:
        with reading(part):
            return open_part(part)

    given = opened(path)
    if (total := total_of(given)) <= 1:
        return [given], ()
    found = {index: each for index, each in numbered_like(path, PART_NAME).items() if index < total}
    if path not in found.values():
        raise InputError(
            f"{path}: its header says that it is one of {total} files, but its name does not end "
            f"in one of .0 to .{total - 1}; restore the original names"
        )
    parts = [given if each == path else opened(each) for each in found.values()]
    return parts, missing_parts(found, PART_NAME, total)
