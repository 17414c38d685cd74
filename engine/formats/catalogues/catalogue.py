"""Halos and other points in tables: what their files state, their weights, and which are hosts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.cosmology.background import scale_factor
from engine.data import Halos, Particles
from engine.errors import InputError
from engine.formats.catalogues import column_values
from engine.formats.catalogues.column_roles import VECTORS, find_roles, is_chosen, wanted_roles
from engine.formats.catalogues.column_units import ROLES, column_units
from engine.formats.catalogues.table_facts import as_stated
from engine.formats.metadata.units import MASS_UNITS, Unit, spelling
from engine.formats.source import Hints, Source, reading
from engine.formats.tables.columns import Column, comparable, names_of
from engine.formats.tables.table import Catalogue, Table
from engine.guards.masses import require_filled
from engine.runtime.atomic import replacing

_ONLY_CENTRES = "Only x, y and z are read from the centres: `radii` (--radius) sizes the spheres."


def _column_notes(columns: dict[str, Column], used: dict[str, Column]) -> Iterator[str]:
    for role, how in (("parent", ""), ("weight", " equally")):
        if role in columns and role not in used:
            yield f"The column {columns[role].label} is not used: all rows count{how}."
    if "weight" in used:
        yield f"Points are weighted by the column {used['weight'].label}."
    if "mass" in used and used["mass"].name not in ("mass", "m", ""):
        yield f"Halo masses are the column {used['mass'].label}."


def _read(catalogue: Catalogue, used: dict[str, Column]) -> dict[str, np.ndarray]:
    """The columns that are used, once the rows are known to be those of one whole output."""
    places = [*(column.index for column in used.values()), *catalogue.constants]
    values = catalogue.table.read(places, False)
    if catalogue.rows not in (None, len(values)):
        raise InputError(
            f"holds {len(values)} halos but its header promises {catalogue.rows}; it is truncated "
            "(if you cut it yourself, delete that header line)"
        )
    if not len(values):
        raise InputError("holds no rows")
    for heading, column in zip(catalogue.constants.values(), values.T[len(used) :], strict=True):
        if np.ptp(column) > 0:
            raise InputError(
                f"holds several outputs, as a tree does: its column {heading} runs from "
                f"{column.min():g} to {column.max():g}; give the rows of one"
            )
    return dict(zip(used, np.ascontiguousarray(values.T), strict=False))


def _in_our_units(
    values: dict[str, np.ndarray], used: dict[str, Column], units: dict[str, Unit], hints: Hints
) -> dict[str, np.ndarray]:
    """The columns, once each is known to hold values that are possible for its role."""
    for roles in (roles for roles in VECTORS.values() if roles[0] in used):
        column_values.require_vectors([used[r] for r in roles], [values[r] for r in roles])
    if not is_chosen("z", hints):
        column_values.require_coordinates([used[r] for r in "xyz"], [values[r] for r in "xyz"])
    ours = dict(values)
    for role, unit in units.items():
        stored = values[role].astype(float) if role == "mass" else values[role]
        with np.errstate(over="ignore"):
            stored = 10.0**stored if unit.logarithmic else stored
            ours[role] = stored if unit.size == 1 else stored * unit.size
    for role in (role for role in VECTORS["velocity"] if role in used):
        column_values.require_speeds(used[role], ours[role])
    if "mass" in used:
        # With no unit stated, small numbers are more likely to be in 1e10 Msun/h.
        lightest = 1e6 if units["mass"].origin == "assumed" else 1e4
        column_values.require_masses(used["mass"], ours["mass"], lightest)
    return ours


def _weights(values: np.ndarray, columns: dict[str, Column], hints: Hints) -> np.ndarray:
    """The weights, which need no unit even if they are masses, but may be their logarithms."""
    column = columns["weight"]
    if "mass" not in columns or column.index != columns["mass"].index:
        return values
    spelt = [spelling(name or "", MASS_UNITS) for name in (hints.mass_unit, column.unit)]
    if column.logarithmic or any(each.logarithmic for each in spelt if each):
        with np.errstate(over="ignore"):
            return 10.0 ** values.astype(float)
    if not any(spelt):
        column_values.require_linear(column, values)
    return values


def _own_ids(table: Table) -> np.ndarray | None:
    """Each row's ID, if the table has a column of them that holds numbers."""
    lines = (line for line in table.headings if len(line) == table.width)
    places = (
        i for line in lines for i, name in enumerate(line) if comparable(name) in ("id", "haloid")
    )
    try:
        return next((table.read([place], False)[:, 0] for place in places), None)
    except InputError:
        return None


def _hosts(
    values: dict[str, np.ndarray], used: dict[str, Column], catalogue: Catalogue, hints: Hints
) -> tuple[np.ndarray, list[str]]:
    """Which rows are hosts, and what to say of the others."""
    everything, lack = np.ones(len(values["x"]), bool), " has no parent IDs"
    if parent := used.get("parent"):
        hosts = column_values.hosts_among(
            parent, values["parent"], partial(_own_ids, catalogue.table)
        )
        if hosts is not None:
            dropped = f"Subhalos were dropped: {(~hosts).sum()} of {len(hosts)} rows."
            return hosts, [] if hosts.all() else [dropped]
        # Distinct values are some other ID, and say nothing of subhalos.
        doubtful = hints.role == "halos" and column_values.has_repeats(values["parent"])
        if doubtful or is_chosen("parent", hints):
            raise InputError(
                f"the column {parent.label or parent.index + 1} marks few rows or none as hosts, "
                "by -1, 0 or their own ID, so it cannot hold their parents; give `columns` "
                "(--columns) as parent=NAME, or as parent=none to count every row"
            )
        lack = f"'s column {parent.label} marks no hosts"
    finder = parent or "mass" in values or (catalogue.units and hints.role == "other")
    if finder and not catalogue.hosts_only:
        return everything, [f"The halo table{lack}, so any subhalos count as halos."]
    return everything, []


def _kept_rows(
    values: dict[str, np.ndarray], used: dict[str, Column], catalogue: Catalogue, hints: Hints
) -> tuple[np.ndarray, list[str]]:
    """Which rows are hosts with a mass that is wanted, and what to say of the others."""
    kept, notes = _hosts(values, used, catalogue, hints)
    if "mass" not in values:
        return kept, notes
    masses = values["mass"]
    if massless := (kept & (masses == 0)).sum():
        notes.append(f"Halos with no mass by this definition were dropped: {massless}.")
    low, high = hints.mass_range or (0, np.inf)
    if hints.mass_range:
        require_filled(masses[kept], low, high, "of `mass_range` (--mass-range)")
    return kept & (masses > 0) & (masses >= low) & (masses < high), notes


def catalogue_source(catalogue: Catalogue, hints: Hints) -> Source:
    """The points or halos of a table."""
    table, columns = catalogue.table, find_roles(catalogue, hints)
    catalogue, stated = as_stated(catalogue, columns, hints)
    used = wanted_roles(columns, hints)
    with_box = replace(hints, box=catalogue.box or hints.box)
    units, unit_notes = column_units(used, stated, dict(catalogue.units), with_box)
    if "vx" in used and catalogue.a_power:
        redshift = hints.redshift if catalogue.redshift is None else catalogue.redshift
        if redshift is None:
            raise InputError("its velocities need the scale factor; state `redshift` (--redshift)")
        scaling = scale_factor(redshift) ** catalogue.a_power
        units |= {r: replace(units[r], size=units[r].size * scaling) for r in VECTORS["velocity"]}

    def load() -> Halos | Particles:
        with reading(catalogue.files[0]):
            stored = _read(catalogue, used)
            values = _in_our_units(stored, used, units, hints)
            kept, said = _kept_rows(values, used, catalogue, hints)
            weights = _weights(stored["weight"], columns, hints)[kept] if "weight" in used else 1.0

        def vectors(name: str) -> np.ndarray:
            return np.stack([values[role][kept] for role in VECTORS[name]], axis=1)

        notes = (*_column_notes(columns, used), *said)
        if hints.role == "halos":
            return Halos(vectors("position"), values["mass"][kept], notes)
        velocities = vectors("velocity") if "vx" in used else None
        return Particles(vectors("position"), velocities, weights, notes)

    radii = hints.role == "centres" and table.width > 3
    return Source(
        table.format,
        "table",
        catalogue.files,
        load,
        catalogue.box,
        catalogue.redshift,
        catalogue.cosmology,
        units={name: units[roles[0]] for name, roles in ROLES.items() if roles[0] in units},
        origins=catalogue.origins,
        headings=names_of(table.headings, table.width, columns),
        columns={role: column.label or f"column {column.index}" for role, column in used.items()},
        notes=(*catalogue.notes, *unit_notes, *([_ONLY_CENTRES] if radii else [])),
        faults=catalogue.faults,
    )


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
