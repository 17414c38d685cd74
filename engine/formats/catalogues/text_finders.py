"""What the text catalogues of Rockstar, Consistent-Trees, AHF and PINOCCHIO say of themselves."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.formats.catalogues.catalogue import Catalogue
from engine.formats.metadata.stated_facts import from_text
from engine.formats.metadata.units import Unit
from engine.formats.numbered_files import FINDER_PART_NAMES, missing_parts, numbered_like
from engine.formats.source import Hints, reading
from engine.formats.tables.columns import comparable
from engine.formats.tables.table import joined
from engine.formats.tables.table_files import open_table
from engine.formats.tables.text import NoRowsError, opening_text

_ROWS = re.compile(r"^# Halos in this file:\s*(\d+)", re.M)  # as `write_halos` words it
_BOUNDS = re.compile(r"^#Bounds: \((.*)\) - \((.*)\)", re.M)
_PINOCCHIO = "id mass{1} qx qy qz x{0} y{0} z{0} vx vy vz particles"
_USUAL_UNITS = {
    "length": Unit(1.0, "Mpc/h", "the finder's convention"),
    "mass": Unit(1.0, "Msun/h", "the finder's convention"),
    "velocity": Unit(1.0, "peculiar km/s", "the finder's convention"),
}


def _all_parts(path: Path, dataset: str | None) -> Catalogue:
    """The rows of a file and, if it is named as one of a finder's parts, of the others too."""
    form = next((each for each in FINDER_PART_NAMES if each.fullmatch(path.name)), None)
    found = numbered_like(path, form) if form else {}
    if form is None or (len(found) == 1 and "AHF" in path.name):  # a serial run's step number
        return Catalogue(open_table(path, 3, dataset), files=(path,))
    tables = []
    for part in found.values():
        with reading(part), suppress(NoRowsError):  # a process may find no halos
            tables.append((part, open_table(part, 3)))
    if not tables:
        raise InputError("holds no halos")
    files = tuple(found.values())
    faults = missing_parts(found, form) or _mismatch(files)
    return Catalogue(joined(tables), files=files, faults=faults)


def _mismatch(files: Sequence[Path]) -> tuple[str, ...]:
    """The fault of parts that are of different outputs, or whose subvolumes do not tile the box."""
    headers = [*map(opening_text, files)]
    stated = [
        (each.box_size(Hints()), each.redshift, each.cosmology) for each in map(from_text, headers)
    ]
    for file, each in zip(files, stated, strict=True):
        if any(each) and each != stated[0]:
            return (f"its header differs from that of {file.name}, so they are not of one output",)
    bounds = [match.groups() for match in map(_BOUNDS.search, headers) if match]
    if len(bounds) < len(files) or not (box := stated[0][0]):
        return ()
    ends = np.array([[end.split(",") for end in pair] for pair in bounds], float)
    share = np.diff(ends, axis=1).prod(axis=2).sum() / box**3
    cause = "one is missing" if share < 1 else "some are left from an earlier run"
    return (f"its parts cover {share:.1%} of the box; {cause}",) if abs(share - 1) > 1e-4 else ()


def _rockstar(catalogue: Catalogue) -> Catalogue:
    """Rockstar's third column is the mass that it was run for; a later one may share its name.

    In out_*.list that mass is of bound particles, but halos_*.ascii has those in the next column.
    """
    table = catalogue.table
    line = next((each for each in table.headings if len(each) == table.width), None)
    if line is None or not line[2].lower().startswith("m"):
        return catalogue
    names = [
        f"{name}_again" if index > 2 and name.lower() == line[2].lower() else name
        for index, name in enumerate(line)
    ]
    mass = next((name for name in line[3:4] if name.startswith("mbound")), line[2])
    return replace(catalogue, table=replace(table, headings=[names]), names={"mass": mass})


def _pinocchio(catalogue: Catalogue) -> Catalogue:
    """PINOCCHIO numbers its columns in a legend, which gives their units."""
    table = catalogue.table
    units = (re.search(rf"{of} (\(.*?\))", table.header) for of in ("position", "mass"))
    headings = _PINOCCHIO.format(*(match[1] if match else "" for match in units))
    return replace(catalogue, table=replace(table, headings=[headings.split()]), hosts_only=True)


def _ahf(catalogue: Catalogue) -> Catalogue:
    """AHF's lengths are in kpc/h, and only its file's name gives the time."""
    units = {**catalogue.units, "length": Unit(1e-3, "kpc/h", "AHF's convention")}
    if match := re.search(r"\.z(\d+\.\d+)\.AHF_halos", catalogue.files[0].name):
        origins = {"redshift": "the file's name"}
        return replace(catalogue, units=units, redshift=float(match[1]), origins=origins)
    return replace(catalogue, units=units)


def open_finder_table(path: Path, dataset: str | None) -> Catalogue:
    """Any table that is not HDF5, with the conventions of the finder that wrote it, if one did."""
    catalogue = _all_parts(path, dataset)
    table = catalogue.table
    if promised := _ROWS.search(table.header):
        catalogue = replace(catalogue, rows=int(promised[1]))

    def written_by(name: str) -> Catalogue:
        return replace(catalogue, table=replace(table, format=name), units=_USUAL_UNITS)

    names = {comparable(name) for line in table.headings for name in line}
    if "# Group catalog for redshift" in table.header and table.width == 12:
        return _pinocchio(written_by("PINOCCHIO catalogue"))
    if {"hosthalo", "xc"} <= names:
        return _ahf(written_by("AHF halos"))
    if {"descscale", "scale"} <= names:
        return written_by("Consistent-Trees hlist")
    if re.search(r"Rockstar(-Galaxies)? Version", table.header) or {"descid", "vrms"} <= names:
        return _rockstar(written_by("Rockstar list"))
    return catalogue
