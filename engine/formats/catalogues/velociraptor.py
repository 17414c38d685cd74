"""VELOCIraptor's `.properties` files, in HDF5 or text.

Their units, Period and time are ordinary statements: physical and free of h, or if
Comoving_or_Physical is 1, comoving and over h. Velocities are peculiar either way.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.formats.hdf5 import is_hdf5, open_hdf5, whole_numbers
from engine.formats.metadata.key_values import key_values_of
from engine.formats.metadata.stated_facts import Metadata
from engine.formats.numbered_files import open_parts
from engine.formats.source import Hints, first_bytes
from engine.formats.tables.array_files import group_table
from engine.formats.tables.table import Catalogue, Table, joined
from engine.formats.tables.table_files import open_table
from engine.formats.tables.text import opening_text

_COUNTERS = ("Num_of_files", "Num_of_groups", "Total_num_of_groups")
_TEXT_START = re.compile(r"\d+ (\d+)\s*\n(\d+) (\d+)\s*\nID\(1\) ")


@dataclass(frozen=True)
class _Part:
    path: Path
    table: Table | None
    files: int
    count: int
    total: int


def is_properties(file: Any) -> bool:
    """Whether an open HDF5 file holds VELOCIraptor's properties."""
    return all(name in file for name in _COUNTERS) and ("Xc" in file or "Period" in file.attrs)


def is_text_properties(path: Path) -> bool:
    """Whether a file starts with VELOCIraptor's two lines of counts, and its first column."""
    return ".properties" in path.name and bool(_TEXT_START.match(opening_text(path)))


def _hdf5_part(path: Path) -> _Part:
    with open_hdf5(path) as file:
        files, count, total = (whole_numbers(file[name][()])[0] for name in _COUNTERS)
        table = group_table(path, file, ("File_id", *_COUNTERS)) if count else None
        return _Part(path, table, files, count, total)


def _text_part(path: Path) -> _Part:
    if not (match := _TEXT_START.match(opening_text(path))):
        raise InputError("does not start as VELOCIraptor's properties do; copy it again")
    files, count, total = map(int, match.groups())
    return _Part(path, open_table(path, 3) if count else None, files, count, total)


def _companions(path: Path) -> tuple[Metadata, list[Path]]:
    """What the `.units` and `.siminfo` beside a text catalogue state, in lines of name : value."""
    stem = path.name.rpartition(".properties")[0]
    files = [
        each for end in ("units", "siminfo") if (each := path.with_name(f"{stem}.{end}")).exists()
    ]
    lines = (re.findall(r"(?m)^(\w+)\s*[:=]\s*(\S+)", opening_text(each)) for each in files)
    return Metadata([*map(key_values_of, lines)]), files


def open_properties(path: Path, hints: Hints) -> Catalogue:
    """The halos and subhalos in every part of an output."""
    binary = is_hdf5(path, first_bytes(path))
    parts, faults = open_parts(path, _hdf5_part if binary else _text_part, lambda part: part.files)
    found, total = sum(part.count for part in parts), parts[0].total
    if not found:
        raise InputError("holds no halos")
    if not faults and (found != total or any(part.total != total for part in parts)):
        faults = (
            f"it promises {total} halos but its parts hold {found}; one is of another output",
        )
    table = joined([(part.path, part.table) for part in parts if part.table])
    stated, companions = (Metadata(), []) if binary else _companions(path)
    stated = table.metadata + stated
    if not (stated.values("Comoving_or_Physical") or hints.length_unit):
        faults += (
            "its units are not recorded; copy the .units and .siminfo files that were written "
            "beside it, or state `length_unit` (--length-unit) and `mass_unit` (--mass-unit)",
        )
    return Catalogue(
        replace(table, format="VELOCIraptor catalogue", metadata=stated),
        (*(part.path for part in parts), *companions),
        rows=found,
        faults=faults,
    )
