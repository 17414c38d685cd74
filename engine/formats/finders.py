"""What the text catalogues of Rockstar, Consistent-Trees, AHF and PINOCCHIO say of themselves."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.formats.parts import FINDER_PART_NAMES, missing_parts, numbered_like
from engine.formats.source import reading
from engine.formats.table import Catalogue, Table, joined
from engine.formats.table_files import open_table
from engine.formats.text import NoRowsError, opening_text
from engine.formats.units import Unit

_NUMBER = r"\s*([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)"
_STATEMENTS = {  # as the finders and `write_halos` word them
    "box": rf"box size\s*[:=]{_NUMBER}\s*Mpc\s*/\s*h",
    "a": rf"^#\s*a\s*={_NUMBER}\s*$",
    "z": rf"^# Group catalog for redshift{_NUMBER}",
    "omega_m": rf"\b(?:Om|Omega_M)\s*={_NUMBER}",
    "h": rf";\s*h0?\s*={_NUMBER}",
    "rows": rf"^# Halos in this file:{_NUMBER}",
}
_BOUNDS = re.compile(r"^#Bounds: \((.*)\) - \((.*)\)", re.M)
_PINOCCHIO = "id mass{1} qx qy qz x{0} y{0} z{0} vx vy vz particles"


def _stated(header: str) -> dict[str, float]:
    matches = {key: re.search(form, header, re.I | re.M) for key, form in _STATEMENTS.items()}
    return {key: float(match[1]) for key, match in matches.items() if match}


def _whole_table(path: Path) -> tuple[Table, tuple[Path, ...], tuple[str, ...]]:
    """The rows of a file and of any other parts, the files, and any fault."""
    form = next((each for each in FINDER_PART_NAMES if each.fullmatch(path.name)), None)
    found = numbered_like(path, form) if form else {}
    if form is None or (len(found) == 1 and "AHF" in path.name):  # a serial run's step number
        with reading(path):
            return open_table(path, 3), (path,), ()
    tables = []
    for part in found.values():
        with reading(part):
            try:
                tables.append((part, open_table(part, 3)))
            except NoRowsError:  # that process found no halos
                continue
    if not tables:
        raise InputError(f"{path}: holds no halos")
    files = tuple(found.values())
    return joined(tables), files, missing_parts(found, form) or _mismatch(files)


def _mismatch(files: Sequence[Path]) -> tuple[str, ...]:
    """The fault of parts that are of different outputs, or whose subvolumes do not tile the box."""
    headers = [*map(opening_text, files)]
    stated = [*map(_stated, headers)]
    if odd := [
        file for file, each in zip(files, stated, strict=True) if each and each != stated[0]
    ]:
        return (f"its header differs from that of {odd[0].name}, so they are not of one output",)
    bounds = [match.groups() for match in map(_BOUNDS.search, headers) if match]
    if len(bounds) < len(files) or "box" not in stated[0]:
        return ()
    ends = np.array([[end.split(",") for end in pair] for pair in bounds], float)
    share = np.diff(ends, axis=1).prod(axis=2).sum() / stated[0]["box"] ** 3
    cause = "one is missing" if share < 1 else "some are left from an earlier run"
    return (f"its parts cover {share:.1%} of the box; {cause}",) * bool(abs(share - 1) > 1e-4)


def _with_main_mass(table: Table) -> tuple[Table, dict[str, str]]:
    """Rockstar's third column is the mass that it was run for; a later one may share its name."""
    line = next((each for each in table.headings if len(each) == table.width), None)
    if line is None or not line[2].lower().startswith("m"):
        return table, {}
    names = [
        name + "_again" * (index > 2 and name.lower() == line[2].lower())
        for index, name in enumerate(line)
    ]
    return replace(table, headings=[names]), {"mass": line[2]}


def open_finder_table(path: Path) -> Catalogue:
    """Any table that is not HDF5, with whatever its header and its name state."""
    table, files, faults = _whole_table(path)
    stated, names = _stated(table.header), " ".join(map(" ".join, table.headings)).lower()
    redshift = 1 / stated["a"] - 1 if stated.get("a") else stated.get("z")
    units, origins, uniform, name = {}, {}, None, table.format
    chosen: dict[str, str] = {}
    if "z" in stated and table.width == 12:
        stated_units = (re.search(rf"{of} (\(.*?\))", table.header) for of in ("position", "mass"))
        headings = _PINOCCHIO.format(*(match[1] if match else "" for match in stated_units))
        name, table = "PINOCCHIO catalogue", replace(table, headings=[headings.split()])
    elif "hosthalo" in names and "xc" in names:
        name, units = "AHF halos", {"length": Unit(1e-3, "kpc/h", "AHF's convention")}
        if match := re.search(r"\.z(\d+\.\d+)\.AHF_halos", path.name):
            redshift, origins = float(match[1]), {"redshift": "the file's name"}
    elif "desc_scale" in names and "scale(0)" in names and table.first_row:
        name, uniform, origins = "Consistent-Trees hlist", 0, {"redshift": "the column scale"}
        a = float(table.first_row[0])
        redshift = 1 / a - 1 if a > 0 else None
    elif "Rockstar Version" in table.header or ("descid" in names and "vrms" in names):
        name, table, chosen = "Rockstar list", *_with_main_mass(table)
    if name != table.format:
        units = {
            "length": Unit(1.0, "Mpc/h", "the finder's convention"),
            "mass": Unit(1.0, "Msun/h", "the finder's convention"),
            "velocity": Unit(1.0, "peculiar km/s", "the finder's convention"),
        } | units
    return Catalogue(
        replace(table, format=name),
        files,
        stated.get("box"),
        redshift,
        {key: stated[key] for key in ("omega_m", "h") if key in stated},
        units,
        names=chosen,
        hosts_only=name.startswith("PINOCCHIO"),
        origins=origins,
        rows=int(stated["rows"]) if "rows" in stated else None,
        time_column=uniform,
        faults=faults,
    )
