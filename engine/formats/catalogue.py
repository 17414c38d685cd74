"""Halos and other points in tables: their units, their masses and weights, and which are hosts."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from engine.atomic import replacing
from engine.cosmology.background import scale_factor
from engine.data import Halos, Particles
from engine.errors import InputError
from engine.formats.columns import Aliases, Choice, Column, find_columns, names_of
from engine.formats.source import Hints, Source, reading
from engine.formats.table import Catalogue
from engine.formats.units import KM_PER_S, LENGTH_UNITS, MASS_UNITS, Unit, named_unit

MASS_DEFINITIONS = {
    "vir": ("mvir", "groupmtophat200"),
    "200m": ("m200b", "m200m", "m200mean", "groupmmean200"),
    "200b": ("m200b",),
    "200c": ("m200c", "m200crit", "groupmcrit200"),
    "500c": ("m500c", "m500crit", "groupmcrit500"),
    "fof": ("mfof", "fofmass", "groupmass"),
}
_VECTORS = {"position": ("x", "y", "z"), "velocity": ("vx", "vy", "vz")}
_POSITIONS = ("{}", "{}c", "pos{}", "{}pos", "position{}", "positions{}", "coordinates{}")
_VELOCITIES = ("v{}", "v{}c", "vel{}", "velocity{}", "velocities{}")
_ALIASES = {
    **{axis: tuple(form.format(axis) for form in _POSITIONS) for axis in "xyz"},
    "mass": ("mass", "mvir", "mhalo", "halomass", "masses", "m", "m200b", "m200m", "m200c", "mfof"),
    "parent": ("pid", "upid", "hosthalo", "parent", "parentid"),
    **{f"v{axis}": tuple(form.format(axis) for form in _VELOCITIES) for axis in "xyz"},
    "weight": ("weight", "weights"),
}
_UNSIGNED_MINUS_ONE = (2.0**32 - 1, 2.0**64)


def _by_component(names: Mapping[str, str | int]) -> dict[str, str | int]:
    """A choice of columns, with a vector's name or first place spelled out for each axis."""
    chosen = {role: name for role, name in names.items() if role not in _VECTORS}
    for vector, roles in _VECTORS.items():
        if (name := names.get(vector)) is not None:
            each = (
                [f"{name}_{a}" for a in "xyz"] if isinstance(name, str) else range(name, name + 3)
            )
            chosen |= zip(roles, each, strict=True)
    return chosen


def _find(catalogue: Catalogue, hints: Hints) -> dict[str, Column]:
    own = {role: (str(name),) for role, name in _by_component(catalogue.names).items()}
    aliases: Aliases = _ALIASES | own
    choice: Choice = hints.columns
    if isinstance(choice, Mapping):
        choice = _by_component(choice)
        if hints.mass and "mass" in choice:
            raise InputError("choose the mass with `mass` or in `columns`, not both")
    if hints.mass:
        aliases = {**aliases, "mass": MASS_DEFINITIONS.get(hints.mass.lower(), (hints.mass,))}
    if weighted := hints.weights not in (None, "none"):
        by_mass = hints.weights == "mass"
        aliases = {**aliases, "weight": aliases["mass"] if by_mass else (str(hints.weights),)}
    table = catalogue.table
    needed = {
        *"xyz",
        *["mass"] * (hints.role == "halos" and not hints.mass),
        *["weight"] * weighted,
    }
    columns = find_columns(table.headings, table.width, choice, aliases, needed)
    if hints.mass and "mass" not in columns:
        names = names_of(table.headings, table.width, columns)
        masses = [name for name in names if name[:1] in "mM" or "Mass" in name or "_M_" in name]
        raise InputError(f"has no mass {hints.mass!r}; choose among {', '.join(masses or names)}")
    if hints.role == "matter" and "mass" in columns:  # as a snapshot's particles are
        columns.setdefault("weight", columns["mass"])
    return columns


def _used_columns(columns: dict[str, Column], hints: Hints) -> dict[str, Column]:
    """The columns to read.

    A table of points counts as a halo finder's, whose subhalos are dropped, only if it has masses
    and is not a named tracer (whose satellites belong in it), or if the user points at its parents.
    """
    named = isinstance(hints.columns, Mapping) and "parent" in hints.columns
    velocity = _VECTORS["velocity"]
    wanted = {
        "mass": hints.role == "halos" or hints.mass_range is not None,
        "parent": named or ("mass" in columns and hints.role in ("halos", "other")),
        "weight": hints.role != "halos" and hints.weights != "none",
        **dict.fromkeys(velocity, hints.velocities and set(velocity) <= set(columns)),
    }
    return {role: column for role, column in columns.items() if wanted.get(role, True)}


def _units(catalogue: Catalogue, columns: dict[str, Column], hints: Hints) -> dict[str, Unit]:
    """From the user, else the column's heading, else the format, else our own."""
    h, units = catalogue.cosmology.get("h") or hints.h, {}
    for quantity, role, stated, known in (
        ("length", "x", hints.length_unit, LENGTH_UNITS),
        ("mass", "mass", hints.mass_unit, MASS_UNITS),
    ):
        if role not in columns:
            continue
        if stated:
            units[quantity] = named_unit(stated, known, h)
        elif columns[role].unit:
            units[quantity] = named_unit(columns[role].unit, known, h, "the column's heading")
        else:
            units[quantity] = catalogue.units.get(quantity, Unit(1.0, next(iter(known)), "assumed"))
    if "vx" in columns:
        units["velocity"] = catalogue.units.get("velocity", KM_PER_S)
    return units


def _velocity_fault(used: dict[str, Column]) -> tuple[str, ...]:
    unit = "".join(used["vx"].unit.lower().split()) if "vx" in used else ""
    known = unit in ("", "km/s", "kms-1", "km.s-1", "kms^-1")
    return () if known else (f"the column {used['vx'].label} must be in km/s",)


def _column_notes(columns: dict[str, Column], used: dict[str, Column]) -> Iterator[str]:
    for role, how in (("parent", ""), ("weight", " equally")):
        if role in columns and role not in used:
            yield f"The column {columns[role].label} is not used: all rows count{how}."
    if "weight" in used:
        yield f"Points are weighted by the column {used['weight'].label}."
    if "mass" in used and used["mass"].name not in ("mass", "m", ""):
        yield f"Halo masses are the column {used['mass'].label}."


def _hosts(parents: np.ndarray) -> np.ndarray | None:
    """Hosts have parent -1, or 0 in catalogues that have no -1. None if neither marks any."""
    if (marked := (parents < 0) | np.isin(parents, _UNSIGNED_MINUS_ONE)).any():
        return marked
    return parents == 0 if np.mean(parents == 0) > 0.2 else None


def _read(catalogue: Catalogue, used: dict[str, Column]) -> np.ndarray:
    """The columns that are used, once the rows are known to be those of one whole output."""
    timed = [] if catalogue.time_column is None else [catalogue.time_column]
    values = catalogue.table.read([*(column.index for column in used.values()), *timed], False)
    if catalogue.rows not in (None, len(values)):
        raise InputError(
            f"holds {len(values)} halos but its header promises {catalogue.rows}; it is truncated "
            "(if you cut it yourself, delete that header line)"
        )
    if timed and np.ptp(values[:, -1]) > 0:
        raise InputError("holds halos of several outputs, as a tree does; give one output's hlist")
    return values


def _kept_rows(
    values: dict[str, np.ndarray], catalogue: Catalogue, hints: Hints
) -> tuple[np.ndarray, list[str]]:
    """Which rows are hosts with a mass that is wanted, and what to say of the others."""
    hosts = _hosts(values["parent"]) if "parent" in values else None
    kept, notes = np.ones(len(values["x"]), bool) if hosts is None else hosts, []
    if not kept.all():
        notes.append(f"Subhalos were dropped: {(~kept).sum()} of {len(kept)} rows.")
    finder = "mass" in values or (catalogue.units and hints.role == "other")
    if hosts is None and finder and not catalogue.hosts_only:
        lack = "'s parent IDs mark no hosts" if "parent" in values else " has no parent IDs"
        notes.append(f"The halo table{lack}, so any subhalos count as halos.")
    if "mass" not in values:
        return kept, notes
    masses = values["mass"]
    if len(masses) and not masses.max() > (1e4 if hints.mass_unit else 1e6):  # not 1e10 Msun/h
        raise InputError(
            f"its largest mass is {masses.max():.3g} Msun/h; give masses rather than their "
            "logarithms, or state `mass_unit`"
        )
    if massless := (kept & (masses <= 0)).sum():
        notes.append(f"Halos with no mass by this definition were dropped: {massless}.")
    low, high = hints.mass_range or (0, np.inf)
    return kept & (masses > 0) & (masses >= low) & (masses < high), notes


def catalogue_source(catalogue: Catalogue, hints: Hints) -> Source:
    """The points or halos of a table."""
    columns = _find(catalogue, hints)
    used = _used_columns(columns, hints)
    units = _units(catalogue, used, hints)
    redshift = hints.redshift if catalogue.redshift is None else catalogue.redshift
    if "vx" in used and catalogue.a_power and redshift is None:
        raise InputError("its velocities need the scale factor; state `redshift` (--redshift)")

    def load() -> Halos | Particles:
        with reading(catalogue.files[0]):
            values = dict(zip(used, _read(catalogue, used).T, strict=False))
            if "mass" in values:
                values["mass"] = values["mass"].astype(float) * units["mass"].size
            kept, said = _kept_rows(values, catalogue, hints)

        def vectors(name: str, size: float) -> np.ndarray:
            rows = np.stack([values[role][kept] for role in _VECTORS[name]], axis=1)
            rows *= size
            return rows

        positions = vectors("position", units["length"].size)
        notes = (*_column_notes(columns, used), *said)
        if hints.role == "halos":
            return Halos(positions, values["mass"][kept], notes)
        velocities = None
        if "vx" in used:
            scaling = scale_factor(redshift or 0) ** catalogue.a_power
            velocities = vectors("velocity", units["velocity"].size * scaling)
        return Particles(
            positions, velocities, values["weight"][kept] if "weight" in used else 1.0, notes
        )

    table = catalogue.table
    return Source(
        table.format,
        "table",
        catalogue.files,
        load,
        catalogue.box,
        catalogue.redshift,
        catalogue.cosmology,
        units=units,
        origins=catalogue.origins,
        headings=names_of(table.headings, table.width, columns),
        columns={role: column.label or f"column {column.index}" for role, column in used.items()},
        notes=catalogue.notes,
        faults=catalogue.faults + _velocity_fault(used),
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
