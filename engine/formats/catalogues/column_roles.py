"""Which columns of a table hold its positions, velocities, masses, weights and parents."""

from collections.abc import Mapping, Sequence

from engine.errors import InputError
from engine.formats.catalogues.catalogue import Catalogue
from engine.formats.source import Hints
from engine.formats.tables.columns import (
    Column,
    comparable,
    find_columns,
    names_of,
    own_headings,
    place_of,
)
from engine.formats.tables.table import Table

VECTORS = {"position": ("x", "y", "z"), "velocity": ("vx", "vy", "vz")}
MASS_DEFINITIONS = {  # Rockstar's bound masses come before its totals
    "vir": ("mboundvir", "mvir", "massbn98", "groupmtophat200"),
    "200m": (
        *("mbound200b", "mbound200m"),
        *("m200b", "m200m", "m200mean", "mass200mean", "groupmmean200"),
    ),
    "200b": ("mbound200b", "m200b"),
    "200c": ("mbound200c", "m200c", "m200crit", "mass200crit", "groupmcrit200"),
    "500c": ("mbound500c", "m500c", "m500crit", "somass500rhocrit", "groupmcrit500"),
    "fof": ("mfof", "fofmass", "massfof", "groupmass"),
}
HOST_FLAGS = ("ishost", "iscentral", "iscen", "central")
SUBHALO_FLAGS = ("issubhalo", "issub", "issatellite", "issat")

_FORMS = {  # how the components of a vector are named, with {} for the axis
    "position": (
        *("{}", "{}c", "pos{}", "{}pos"),
        *("position{}", "positions{}", "coordinates{}", "halo{}"),
    ),
    "velocity": ("v{}", "v{}c", "vel{}", "velocity{}", "velocities{}", "halov{}"),
}
_MASSES = (
    *("mass", "mvir", "mhalo", "halomass", "masses", "m", "m200b", "m200m", "m200c", "mfof"),
    *("mass200mean", "mass200crit", "massfof", "masstot", "mh"),
)
_PARENTS = (
    *("upid", "hosthalo", "hosthaloid", "hosthaloindex", "haloupid", "halopid", "parentid"),
    *("parent", "parenthaloid", "parenthalo", "parentindex", "idparent", "pid", "hostid"),
    *("halohostid", "hostindex", "idhost"),
)


def _by_component(names: Mapping[str, str | int]) -> dict[str, str | int]:
    """A choice of columns, with a vector's name or first place spelled out for each axis."""
    chosen = {role: name for role, name in names.items() if role not in VECTORS}
    for vector, roles in VECTORS.items():
        if (name := names.get(vector)) is not None:
            each = (
                [f"{name}_{a}" for a in "xyz"] if isinstance(name, str) else range(name, name + 3)
            )
            chosen |= zip(roles, each, strict=True)
    return chosen


def _mass_names(names: Sequence[str]) -> tuple[str, ...]:
    """Each name bare, then with Halotools' prefix, and then as the name of a logarithm."""
    return tuple(prefix + name for prefix in ("", "halo", "log", "loghalo") for name in names)


def _aliases(catalogue: Catalogue, hints: Hints) -> dict[str, Sequence[str]]:
    """The names that each role's column may have, best first.

    A form that the table has for all three axes comes first. So beside pos_x, pos_y and pos_z, a
    column of redshifts called z is not taken for a coordinate.
    """
    lines = [hints.columns] if isinstance(hints.columns, Sequence) else catalogue.table.headings
    present = [{*map(comparable, line)} for line in lines if len(line) <= catalogue.table.width]
    aliases: dict[str, Sequence[str]] = {}
    for vector, forms in _FORMS.items():
        whole = [f for f in forms if any({*map(f.format, "xyz")} <= line for line in present)]
        for role, axis in zip(VECTORS[vector], "xyz", strict=True):
            aliases[role] = [form.format(axis) for form in (*whole, *forms)]
    flags = (*HOST_FLAGS, *SUBHALO_FLAGS) if hints.role == "halos" else ()
    aliases |= {
        "mass": _mass_names(_MASSES),
        "parent": (*_PARENTS, *flags),
        "weight": ("weight", "weights"),
    }
    aliases |= {role: (str(name),) for role, name in _by_component(catalogue.names).items()}
    if hints.mass:
        defined = MASS_DEFINITIONS.get(hints.mass.lower())
        aliases["mass"] = _mass_names(defined) if defined else (hints.mass,)
    if hints.weights not in (None, "none"):
        aliases["weight"] = aliases["mass"] if hints.weights == "mass" else (str(hints.weights),)
    return aliases


def find_roles(catalogue: Catalogue, hints: Hints) -> dict[str, Column]:
    """Every column that has a role, whether or not it is wanted."""
    table, aliases, choice = catalogue.table, _aliases(catalogue, hints), hints.columns
    if isinstance(choice, Mapping):
        if hints.mass and "mass" in choice:
            raise InputError("choose the mass with `mass` or in `columns`, not both")
        aliases |= {role: () for role, name in choice.items() if name == "none" and role in aliases}
        choice = _by_component({role: name for role, name in choice.items() if name != "none"})
    needed = {*"xyz"}
    if hints.role == "halos" and not hints.mass:
        needed.add("mass")
    if hints.weights not in (None, "none"):
        needed.add("weight")
    headings = table.headings
    if hints.role == "centres" and table.width == 4:
        headings = [*headings, ["x", "y", "z", "R"]]
    columns = find_columns(headings, table.width, choice, aliases, needed)
    if hints.mass and "mass" not in columns:
        names = names_of(table, columns)
        masses = [name for name in names if name[:1] in "mM" or "Mass" in name or "_M_" in name]
        raise InputError(f"has no mass {hints.mass!r}; choose among {', '.join(masses or names)}")
    if hints.role == "matter" and "mass" in columns:  # as a snapshot's particles are
        columns.setdefault("weight", columns["mass"])
    return columns


def property_places(table: Table, columns: Mapping[str, Column], hints: Hints) -> dict[str, int]:
    """The place of each further column that is asked for, by the name that it is asked for by."""
    if not hints.properties:
        return {}
    headings = own_headings(table, columns)
    if isinstance(hints.columns, Sequence):  # the columns after those named keep their headings
        headings = [*hints.columns, *headings[len(hints.columns) :]]
    return {name: place_of(name, headings) for name in hints.properties}


def is_chosen(role: str, hints: Hints) -> bool:
    """Whether the user picked a role's column by its name or place."""
    vector = next((name for name, roles in VECTORS.items() if role in roles), role)
    return isinstance(hints.columns, Mapping) and bool({role, vector} & set(hints.columns))


def wanted_roles(columns: dict[str, Column], hints: Hints) -> dict[str, Column]:
    """The columns to read.

    A table of points counts as a halo finder's, whose subhalos are dropped, only if it has masses
    and is not a named tracer (whose satellites belong in it), or if the user points at its parents.
    """
    # Halotools gives each galaxy its own x beside its halo's halo_mvir and halo_upid.
    of_hosts = {role for role, column in columns.items() if column.name.startswith("halo")}
    galaxies = {"mass", "parent"} <= of_hosts and "x" not in of_hosts
    finder = hints.role == "halos" or (hints.role == "other" and "mass" in columns and not galaxies)
    parent = "parent" in columns and (finder or is_chosen("parent", hints))
    velocity = VECTORS["velocity"]
    wanted = {
        "mass": hints.role == "halos" or hints.mass_range is not None,
        "parent": parent,
        "weight": hints.role != "halos" and hints.weights != "none",
        **dict.fromkeys(velocity, hints.velocities and set(velocity) <= set(columns)),
    }
    return {role: column for role, column in columns.items() if wanted.get(role, True)}
