"""VELOCIraptor's `.properties` files, in HDF5 or text.

Their units, Period and time are ordinary metadata: physical and free of h, or if
Comoving_or_Physical is 1, comoving and over h. Velocities are peculiar either way.
"""

import re
from dataclasses import replace
from pathlib import Path

from engine.errors import InputError
from engine.formats.catalogues.catalogue import Catalogue, CataloguePart, whole_catalogue
from engine.formats.hdf5 import Group, is_hdf5, open_hdf5, whole_numbers
from engine.formats.metadata.stated_facts import Metadata
from engine.formats.source import Hints, first_bytes
from engine.formats.tables.hdf5_files import group_table
from engine.formats.tables.table_files import open_table
from engine.formats.tables.text import opening_text

_COUNTERS = ("Num_of_files", "Num_of_groups", "Total_num_of_groups")
_TEXT_START = re.compile(r"\d+ (\d+)\s*\n(\d+) (\d+)\s*\nID\(1\) ")


def is_properties(file: Group) -> bool:
    """Whether an open HDF5 file holds VELOCIraptor's properties."""
    return all(name in file for name in _COUNTERS) and ("Xc" in file or "Period" in file.attrs)


def is_text_properties(path: Path) -> bool:
    """Whether a file starts with VELOCIraptor's two lines of counts, and its first column."""
    return ".properties" in path.name and bool(_TEXT_START.match(opening_text(path)))


def _hdf5_part(path: Path) -> CataloguePart:
    with open_hdf5(path) as file:
        files, count, total = (whole_numbers(file[name][()])[0] for name in _COUNTERS)
        table = group_table(path, file, ("File_id", *_COUNTERS)) if count else None
        return CataloguePart(path, table, count=count, total=total, files=files)


def _text_part(path: Path) -> CataloguePart:
    if not (match := _TEXT_START.match(opening_text(path))):
        raise InputError("does not start as VELOCIraptor's properties do; copy it again")
    files, count, total = map(int, match.groups())
    table = open_table(path, 3) if count else None
    return CataloguePart(path, table, count=count, total=total, files=files)


def _companions(path: Path) -> tuple[Metadata, list[Path]]:
    """What the `.units` and `.siminfo` beside a text catalogue state, in lines of name : value."""
    stem = path.name.rpartition(".properties")[0]
    files = [
        each for end in ("units", "siminfo") if (each := path.with_name(f"{stem}.{end}")).exists()
    ]
    lines = (re.findall(r"(?m)^(\w+)\s*[:=]\s*(\S+)", opening_text(each)) for each in files)
    return Metadata.of(*lines), files


def open_properties(path: Path, hints: Hints) -> Catalogue:
    """The halos and subhalos in every part of an output."""
    binary = is_hdf5(path, first_bytes(path))
    catalogue = whole_catalogue(path, _hdf5_part if binary else _text_part, "halos")
    table, faults = catalogue.table, catalogue.faults
    stated, companions = (Metadata(), []) if binary else _companions(path)
    stated = table.metadata + stated
    if not (stated.values("Comoving_or_Physical") or hints.length_unit):
        faults += (
            "its units are not recorded; copy the .units and .siminfo files that were written "
            "beside it, or state `length_unit` (--length-unit) and `mass_unit` (--mass-unit)",
        )
    table = replace(table, format="VELOCIraptor catalogue", metadata=stated)
    return replace(catalogue, table=table, files=(*catalogue.files, *companions), faults=faults)
