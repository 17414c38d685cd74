"""Halos and other points in tables: which column is which, their units, and which are hosts."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.atomic import replacing
from engine.data import Halos, Particles
from engine.errors import InputError
from engine.formats.source import (
    LENGTH_UNITS,
    MASS_UNITS,
    Hints,
    Source,
    reading,
    unit_name,
    unit_size,
)
from engine.formats.text import Table, open_table

_ALIASES = {
    **{axis: (axis, f"{axis}c", f"pos{axis}", f"{axis}pos", f"position{axis}") for axis in "xyz"},
    "mass": ("mass", "mvir", "mhalo", "halomass", "m", "m200b", "m200m", "m200c", "mfof"),
    "parent": ("pid", "upid", "hosthalo", "parent", "parentid"),
}
_NUMBER = r"\s*([-+]?\d[\d.]*(?:[eE][-+]?\d+)?)"
_STATEMENTS = {  # as Rockstar, Consistent-Trees and `write_halos` word them
    "box": rf"box size\s*[:=]{_NUMBER}\s*Mpc\s*/\s*h",
    "a": rf"^#\s*a\s*={_NUMBER}\s*$",
    "omega_m": rf"\b(?:Om|Omega_M)\s*={_NUMBER}",
    "h": rf";\s*h0?\s*={_NUMBER}",
    "rows": rf"^# Halos in this file:{_NUMBER}",
}


@dataclass(frozen=True)
class _Column:
    index: int
    label: str
    unit: str = ""


def _parse(heading: str) -> tuple[str, str]:
    """A heading's comparable name, and its unit: "Pos_X [kpc/h]" gives ("posx", "kpc/h")."""
    name, unit, *_ = *re.split(r"[\[(](.*)[\])]$", heading.strip(" \"'")), ""
    return re.sub(r"[\s_.]", "", name).lower(), "" if unit.isdigit() else unit


def _match(headings: Sequence[str], chosen: Mapping[str, str | int]) -> dict[str, _Column]:
    """The column for each role: the one chosen by name or from-zero index, else a usual name."""
    parsed = [_parse(heading) for heading in headings]
    names = [name for name, _ in parsed]
    found = {}
    for role, aliases in _ALIASES.items():
        choice = chosen.get(role)
        if isinstance(choice, int):
            matches = [choice] if 0 <= choice < len(names) else []
        else:
            wanted = aliases if choice is None else (_parse(choice)[0],)
            name = next((alias for alias in wanted if alias in names), None)
            matches = [index for index, each in enumerate(names) if each == name]
        if len(matches) > 1:
            raise InputError(
                f"several columns are named {name!r}; choose one by index in `columns`"
            )
        if matches:
            found[role] = _Column(matches[0], headings[matches[0]], parsed[matches[0]][1])
    return found


def _find_columns(lines: Sequence[Sequence[str]], width: int, hints: Hints) -> dict[str, _Column]:
    """Columns by role, from the header line that names them or from the user's `columns`."""
    chosen = dict(hints.columns) if isinstance(hints.columns, Mapping) else {}
    if unknown := set(chosen) - set(_ALIASES):
        raise InputError(f"`columns` may map {', '.join(_ALIASES)}, but not {', '.join(unknown)}")
    needed = {*"xyz", *chosen, *(["mass"] if hints.needs_masses else [])}
    candidates = [*(line for line in lines if len(line) == width), [""] * width]
    if hints.columns and not chosen:
        if len(hints.columns) > width:
            raise InputError(f"`columns` has {len(hints.columns)} names for {width} columns")
        candidates = [list(hints.columns)]
    elif width == 3 and not any(_match(line, {}) for line in candidates):
        candidates.append(["x", "y", "z"])
    matches = [_match(line, chosen) for line in candidates]
    best = max(range(len(matches)), key=lambda i: len(needed & set(matches[i])))
    found = matches[best]
    if missing := sorted(needed - set(found)):
        if misfit := [line for line in lines if len(line) != width and len(_match(line, {})) >= 3]:
            raise InputError(
                f"the header names {len(misfit[0])} columns but the first row has {width}; mend "
                "the header, or name the columns in order with `columns` (--columns)"
            )
        among = ", ".join(filter(None, candidates[best][:12])) or f"{width} unnamed ones"
        raise InputError(
            f"no column for {', '.join(str(chosen.get(role, role)) for role in missing)} among "
            f"{among}; "
            'say which is which, as in columns = ["x", "y", "z", "mass"] or { mass = "M200b" }'
        )
    if best:  # a row of units may sit under the names
        below = [cell.strip("[]() ") for cell in candidates[best - 1]]
        if len(below) == width and unit_name(below[found["x"].index], LENGTH_UNITS):
            found = {
                r: _Column(c.index, c.label, c.unit or below[c.index]) for r, c in found.items()
            }
    return found


def _hosts(parents: np.ndarray) -> np.ndarray:
    """Hosts have parent -1, or 0 in catalogues that have no -1."""
    return parents < 0 if (parents < 0).any() else parents == 0


def _catalogue(
    name: str,
    path: Path,
    columns: dict[str, _Column],
    read: Callable[[list[int]], np.ndarray],
    stated: Mapping[str, float],
    hints: Hints,
) -> Source:
    h = stated.get("h") or hints.h
    ahf = "parent" in columns and _parse(columns["parent"].label)[0] == "hosthalo"
    length = hints.length_unit or columns["x"].unit or ("kpc/h" if ahf else "Mpc/h")
    scale = unit_size(length, LENGTH_UNITS, h)
    roles = [role for role in columns if role != "mass" or hints.needs_masses]
    mass_scale = 1.0
    if hints.needs_masses:
        mass_scale = unit_size(hints.mass_unit or columns["mass"].unit or "Msun/h", MASS_UNITS, h)
    notes = []
    if hints.needs_masses and _parse(columns["mass"].label)[0] not in ("mass", "m", ""):
        notes.append(f"Halo masses are the column {columns['mass'].label}.")
    if hints.needs_masses and "parent" not in columns:
        notes.append(
            "The halo table has no parent IDs, so any subhalos in it are counted as halos."
        )

    def load() -> Halos | Particles:
        with reading(path):
            values = read([columns[role].index for role in roles])
            if len(values) != stated.get("rows", len(values)):
                raise InputError(
                    f"holds {len(values)} halos but its header promises {stated['rows']:.0f}; it "
                    "is truncated (if you cut it yourself, delete that header line)"
                )
            rows = len(values)
            if "parent" in roles:
                values = values[_hosts(values[:, roles.index("parent")])]
            if not hints.needs_masses:
                return Particles(values[:, :3] * scale)
            masses = values[:, 3] * mass_scale
            if len(masses) and not masses.max() > 1e4:
                raise InputError(
                    f"its largest mass is {masses.max():.3g} Msun/h; give masses rather than their "
                    "logarithms, or state `mass_unit`"
                )
            return Halos(values[:, :3] * scale, masses, subhalos_dropped=rows - len(values))

    return Source(
        name,
        (path,),
        load,
        stated.get("box"),
        1 / stated["a"] - 1 if stated.get("a") else None,
        {key: stated[key] for key in ("omega_m", "h") if key in stated},
        notes=tuple(notes),
    )


def _stated(table: Table) -> dict[str, float]:
    text = "\n".join(table.header)
    matches = {key: re.search(form, text, re.I | re.M) for key, form in _STATEMENTS.items()}
    return {key: float(match[1].rstrip(".")) for key, match in matches.items() if match}


def open_text_catalogue(path: Path, hints: Hints) -> Source:
    """Points or halos in a text table."""
    table = open_table(path, 3)
    columns = _find_columns(list(table.headings()), table.width, hints)
    return _catalogue("text table", path, columns, table.read, _stated(table), hints)


def open_array_catalogue(path: Path, array: np.ndarray, hints: Hints) -> Source:
    """Points or halos in the rows of a memory-mapped (N, columns) array."""

    def read(indices: list[int]) -> np.ndarray:
        values = np.load(path, mmap_mode="r")[:, indices]
        if not np.isfinite(values).all():
            row = np.flatnonzero(~np.isfinite(values).all(axis=1))[0]
            raise InputError(f"row {row} holds NaN or infinity; mend or remove it")
        return np.asarray(values, np.result_type(values.dtype, np.float32))

    return _catalogue(".npy table", path, _find_columns([], array.shape[1], hints), read, {}, hints)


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
