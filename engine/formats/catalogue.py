"""Halos and other points in tables: their units, their weights, and which are hosts."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from engine.atomic import replacing
from engine.data import Halos, Particles
from engine.errors import InputError
from engine.formats.columns import Column, find_columns
from engine.formats.source import (
    LENGTH_UNITS,
    MASS_UNITS,
    Hints,
    Source,
    reading,
    unit_size,
)
from engine.formats.tables import open_table

_ALIASES = {
    **{axis: (axis, f"{axis}c", f"pos{axis}", f"{axis}pos", f"position{axis}") for axis in "xyz"},
    "mass": ("mass", "mvir", "mhalo", "halomass", "m", "m200b", "m200m", "m200c", "mfof"),
    "parent": ("pid", "upid", "hosthalo", "parent", "parentid"),
    **{f"v{axis}": (f"v{axis}", f"v{axis}c", f"vel{axis}", f"velocity{axis}") for axis in "xyz"},
    "weight": ("weight", "weights"),
}
_NUMBER = r"\s*([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)"
_VELOCITY = ("vx", "vy", "vz")
_STATEMENTS = {  # as Rockstar, Consistent-Trees and `write_halos` word them
    "box": rf"box size\s*[:=]{_NUMBER}\s*Mpc\s*/\s*h",
    "a": rf"^#\s*a\s*={_NUMBER}\s*$",
    "omega_m": rf"\b(?:Om|Omega_M)\s*={_NUMBER}",
    "h": rf";\s*h0?\s*={_NUMBER}",
    "rows": rf"^# Halos in this file:{_NUMBER}",
}


def _hosts(parents: np.ndarray) -> np.ndarray | None:
    """Hosts have parent -1, or 0 in catalogues that have no -1. None if neither marks any."""
    if (parents < 0).any():
        return parents < 0
    return parents == 0 if np.mean(parents == 0) > 0.2 else None


def _used_columns(columns: dict[str, Column], hints: Hints) -> dict[str, Column]:
    """The columns to read.

    A table of points counts as a halo finder's, whose subhalos are dropped, only if it has masses
    and is not a named tracer (whose satellites belong in it), or if the user points at its parents.
    """
    named = isinstance(hints.columns, Mapping) and "parent" in hints.columns
    wanted = {
        "mass": hints.role == "halos",
        "parent": named or ("mass" in columns and hints.role != "tracer"),
        "weight": hints.role != "halos" and hints.weights,
        **dict.fromkeys(_VELOCITY, hints.velocities and set(_VELOCITY) <= set(columns)),
    }
    return {role: column for role, column in columns.items() if wanted.get(role, True)}


def open_catalogue(path: Path, hints: Hints) -> Source:
    """Points or halos in a table."""
    table = open_table(path, 3)
    needed = {*"xyz", *(["mass"] if hints.role == "halos" else [])}
    columns, stated = (
        find_columns(table.headings, table.width, hints.columns, _ALIASES, needed),
        _stated(table.header),
    )
    h, used = stated.get("h") or hints.h, _used_columns(columns, hints)
    ahf = "parent" in columns and columns["parent"].name == "hosthalo"
    length = hints.length_unit or columns["x"].unit or ("kpc/h" if ahf else "Mpc/h")
    scale, mass_scale = unit_size(length, LENGTH_UNITS, h), 1.0
    notes = [
        f"The column {columns[role].label} is not used: all rows count{how}."
        for role, how in (("parent", ""), ("weight", " equally"))
        if role in columns and role not in used
    ]
    if "weight" in used:
        notes.append(f"Points are weighted by the column {used['weight'].label}.")
    if "mass" in used:
        mass_scale = unit_size(hints.mass_unit or used["mass"].unit or "Msun/h", MASS_UNITS, h)
        if used["mass"].name not in ("mass", "m", ""):
            notes.append(f"Halo masses are the column {used['mass'].label}.")

    def load() -> Halos | Particles:
        with reading(path):
            values = table.read([column.index for column in used.values()], False)
            if len(values) != stated.get("rows", len(values)):
                raise InputError(
                    f"holds {len(values)} halos but its header promises {stated['rows']:.0f}; it "
                    "is truncated (if you cut it yourself, delete that header line)"
                )
            place, said = {role: index for index, role in enumerate(used)}, list(notes)
            hosts = _hosts(values[:, place["parent"]]) if "parent" in used else None
            if hosts is not None and not hosts.all():
                said.append(f"Subhalos were dropped: {(~hosts).sum()} of {len(hosts)} rows.")
                values = values[hosts]
            elif hosts is None and "mass" in used:
                said.append("The halo table has no parent IDs, so any subhalos count as halos.")
            if "mass" not in used:
                weights = values[:, place["weight"]] if "weight" in used else 1.0
                velocities = (
                    values[:, [place[role] for role in _VELOCITY]] if "vx" in used else None
                )
                return Particles(values[:, :3] * scale, velocities, weights, tuple(said))
            masses = values[:, place["mass"]] * mass_scale
            if len(masses) and not masses.max() > 1e4:
                raise InputError(
                    f"its largest mass is {masses.max():.3g} Msun/h; give masses rather than their "
                    "logarithms, or state `mass_unit`"
                )
            return Halos(values[:, :3] * scale, masses, tuple(said))

    return Source(
        table.format,
        (path,),
        load,
        stated.get("box"),
        1 / stated["a"] - 1 if stated.get("a") else None,
        {key: stated[key] for key in ("omega_m", "h") if key in stated},
    )


def _stated(header: str) -> dict[str, float]:
    matches = {key: re.search(form, header, re.I | re.M) for key, form in _STATEMENTS.items()}
    return {key: float(match[1]) for key, match in matches.items() if match}


def write_halos(path: Path, halos: Halos, box: float, redshift: float) -> None:
    """Write host halos as a text table that states its box, time and length."""
    header = (
        "x y z mass pid\n"
        f"a = {1 / (1 + redshift)!r}\n"
        f"Box size: {box!r} Mpc/h\n"
        f"Halos in this file: {len(halos.masses)}\n"
        "Friends-of-friends groups. Positions in comoving Mpc/h, masses in Msun/h."
    )
    rows = np.column_stack([halos.positions, halos.masses])
    with replacing(path) as draft:
        np.savetxt(draft, rows, "%.8g %.8g %.8g %.6e -1", header=header)
