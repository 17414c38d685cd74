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
    """The stem that an output's files share, such as snap_004, or None for any other name."""
    forms = (PART_NAME, *FINDER_PART_NAMES, _SINGLE_NAME)
    match = next(filter(None, (form.fullmatch(name) for form in forms)), None)
    return match["stem"] if match and not name.startswith(".") else None


def output_number(path: Path) -> int | None:
    """The output's number in a name: 4 for snap_004.2.hdf5 or out_4.list."""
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
    """A fault, if the numbers of the files `found` skip one or fall short of a stated `total`."""
    lacking = (total or max(found) + 1) - len(found)
    if not lacking:
        return ()
    name = next(iter(found.values())).name
    start, end = form.fullmatch(name).span("index")  # type: ignore[union-attr]
    first = str(next(index for index in count() if index not in found))
    # Gadget's parts are numbered without leading zeros, and the others' at a fixed width.
    absent = name[:start] + (first if form is PART_NAME else first.zfill(end - start)) + name[end:]
    others = f", as are {lacking - 1} more" if lacking > 1 else ""
    return (f"its part {absent} is missing{others}, of {len(found) + lacking}; copy them all",)


def open_parts(
    path: Path, open_part: Callable[[Path], Opened], total_of: Callable[[Opened], int]
) -> tuple[list[Opened], tuple[str, ...]]:
    """Open every file of the output that `path` belongs to, and give a fault if any is missing.

    `total_of` reads from an opened file how many there should be.
    """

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
