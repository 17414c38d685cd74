"""From a catalogue to halos or points: reading its columns, converting them, and keeping hosts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.cosmology.background import scale_factor
from engine.data import Halos, Particles
from engine.errors import InputError
from engine.formats.catalogues import column_roles, column_values
from engine.formats.catalogues.catalogue import Catalogue
from engine.formats.catalogues.column_roles import VECTORS, is_chosen
from engine.formats.catalogues.column_units import ROLES, column_units
from engine.formats.catalogues.table_facts import with_stated_facts
from engine.formats.metadata.units import MASS, Unit, spelling
from engine.formats.source import Hints, Source, reading
from engine.formats.tables.columns import Column, comparable, names_of
from engine.guards.masses import require_filled

_ONLY_CENTRES = "Only x, y and z are read from the centres: `radii` (--radius) sizes the spheres."

Values = dict[str, np.ndarray]
"""Columns (rows,), by their roles or names."""


def catalogue_source(catalogue: Catalogue, hints: Hints) -> Source:
    """Settle a catalogue's columns, units, box and time. Its rows are read only by `load`."""
    table, columns = catalogue.table, column_roles.find_roles(catalogue, hints)
    catalogue, stated = with_stated_facts(catalogue, columns, hints)
    used = column_roles.wanted_roles(columns, hints)
    with_box = replace(hints, box=catalogue.box or hints.box)
    units, unit_notes = column_units(used, stated, catalogue.units, with_box)
    if "vx" in used and catalogue.a_power:
        redshift = hints.redshift if catalogue.redshift is None else catalogue.redshift
        if redshift is None:
            raise InputError("its velocities need the scale factor; state `redshift` (--redshift)")
        scaling = scale_factor(redshift) ** catalogue.a_power
        units |= {r: replace(units[r], size=units[r].size * scaling) for r in VECTORS["velocity"]}
    properties = column_roles.property_places(table, columns, hints)
    has_radii = hints.role == "centres" and table.width > 3
    return Source(
        format=table.format,
        kind="table",
        files=catalogue.files,
        load=_Loader(catalogue, hints, columns, used, units, properties).load,
        box=catalogue.box,
        redshift=catalogue.redshift,
        cosmology=catalogue.cosmology,
        units={name: units[roles[0]] for name, roles in ROLES.items() if roles[0] in units},
        origins=catalogue.origins,
        headings=names_of(table, columns),
        columns={role: column.label or f"column {column.index}" for role, column in used.items()},
        notes=(*catalogue.notes, *unit_notes, *([_ONLY_CENTRES] if has_radii else [])),
        faults=catalogue.faults,
    )


@dataclass(frozen=True)
class _Loader:
    """What to read from a catalogue.

    Of the `columns` that have a role, those that are `used` are read, and have these `units`.
    `properties` are the places of further columns, by the names that they were asked for by.
    """

    catalogue: Catalogue
    hints: Hints
    columns: dict[str, Column]
    used: dict[str, Column]
    units: dict[str, Unit]
    properties: dict[str, int]

    def load(self) -> Halos | Particles:
        """The hosts, if the file is wanted for its halos, and otherwise its points."""
        with reading(self.catalogue.files[0]):
            stored, properties = self._read()
            values = self._in_our_units(stored)
            kept, dropped = self._kept_rows(values)
            weights = self._weights(stored["weight"])[kept] if "weight" in stored else 1.0

        def vectors(name: str) -> np.ndarray:
            return np.stack([values[role][kept] for role in VECTORS[name]], axis=1)

        notes = (*self._column_notes(), *dropped)
        if self.hints.role == "halos":
            properties = {name: column[kept] for name, column in properties.items()}
            return Halos(vectors("position"), values["mass"][kept], notes, properties=properties)
        velocities = vectors("velocity") if "vx" in values else None
        return Particles(vectors("position"), velocities, weights, notes)

    def _column_notes(self) -> Iterator[str]:
        columns, used = self.columns, self.used
        for role, how in (("parent", ""), ("weight", " equally")):
            if role in columns and role not in used:
                yield f"The column {columns[role].label} is not used: all rows count{how}."
        if "weight" in used:
            yield f"Points are weighted by the column {used['weight'].label}."
        if "mass" in used and used["mass"].name not in ("mass", "m", ""):
            yield f"Halo masses are the column {used['mass'].label}."

    def _read(self) -> tuple[Values, Values]:
        """The used columns and the properties, in one pass. The rows must be one whole output."""
        catalogue, places = self.catalogue, [column.index for column in self.used.values()]
        places += [*self.properties.values(), *catalogue.constants]
        rows = catalogue.table.read(places, False)
        if catalogue.rows not in (None, len(rows)):
            raise InputError(
                f"holds {len(rows)} halos but its header promises {catalogue.rows}; it is "
                "truncated (if you cut it yourself, delete that header line)"
            )
        if not len(rows):
            raise InputError("holds no rows")
        by_place = dict(zip(places, np.ascontiguousarray(rows.T), strict=True))
        for place, heading in catalogue.constants.items():
            if np.ptp(column := by_place[place]) > 0:
                raise InputError(
                    f"holds several outputs, as a tree does: its column {heading} runs from "
                    f"{column.min():g} to {column.max():g}; give the rows of one"
                )
        used = {role: by_place[column.index] for role, column in self.used.items()}
        return used, {name: by_place[place] for name, place in self.properties.items()}

    def _in_our_units(self, stored: Values) -> Values:
        """Convert the columns, and refuse any whose values are impossible for its role."""
        used = self.used
        for roles in (roles for roles in VECTORS.values() if roles[0] in used):
            column_values.require_vectors([used[r] for r in roles], [stored[r] for r in roles])
        if not is_chosen("z", self.hints):
            column_values.require_coordinates([used[r] for r in "xyz"], [stored[r] for r in "xyz"])
        ours = dict(stored)
        for role, unit in self.units.items():
            values = stored[role].astype(float) if role == "mass" else stored[role]
            with np.errstate(over="ignore"):
                values = 10.0**values if unit.logarithmic else values
                ours[role] = values if unit.size == 1 else values * unit.size
        for role in (role for role in VECTORS["velocity"] if role in used):
            column_values.require_speeds(used[role], ours[role])
        if "mass" in used:
            # With no unit stated, small numbers are more likely to be in 1e10 Msun/h.
            lightest = 1e6 if self.units["mass"].origin == "assumed" else 1e4
            column_values.require_masses(used["mass"], ours["mass"], lightest)
        return ours

    def _weights(self, stored: np.ndarray) -> np.ndarray:
        """The weights. Masses need no unit to serve as weights, but logarithms must be undone."""
        column = self.columns["weight"]
        if "mass" not in self.columns or column.index != self.columns["mass"].index:
            return stored
        spelt = [spelling(name or "", MASS) for name in (self.hints.mass_unit, column.unit)]
        if column.logarithmic or any(each.logarithmic for each in spelt if each):
            with np.errstate(over="ignore"):
                return 10.0 ** stored.astype(float)
        if not any(spelt):
            column_values.require_linear(column, stored)
        return stored

    def _own_ids(self) -> np.ndarray | None:
        """Each row's ID, if the table has a column of them that holds numbers."""
        table, names = self.catalogue.table, ("id", "haloid")
        lines = (line for line in table.headings if len(line) == table.width)
        places = (at for line in lines for at, name in enumerate(line) if comparable(name) in names)
        try:
            return next((table.read([place], False)[:, 0] for place in places), None)
        except InputError:
            return None

    def _hosts(self, values: Values) -> tuple[np.ndarray, list[str]]:
        """A mask of the rows that are hosts, and notes on the others."""
        catalogue, hints, lack = self.catalogue, self.hints, " has no parent IDs"
        if parent := self.used.get("parent"):
            hosts = column_values.hosts_among(parent, values["parent"], self._own_ids)
            if hosts is not None:
                dropped = f"Subhalos were dropped: {(~hosts).sum()} of {len(hosts)} rows."
                return hosts, [] if hosts.all() else [dropped]
            # Distinct values are some other ID, and say nothing of subhalos.
            doubtful = hints.role == "halos" and column_values.has_repeats(values["parent"])
            if doubtful or is_chosen("parent", hints):
                raise InputError(
                    f"the column {parent.label or parent.index + 1} marks few rows or none as "
                    "hosts, by -1, 0 or their own ID, so it cannot hold their parents; give "
                    "`columns` (--columns) as parent=NAME, or as parent=none to count every row"
                )
            lack = f"'s column {parent.label} marks no hosts"
        everything = np.ones(len(values["x"]), bool)
        is_of_halos = parent or "mass" in values or (catalogue.units and hints.role == "other")
        if is_of_halos and not catalogue.hosts_only:
            return everything, [f"The halo table{lack}, so any subhalos count as halos."]
        return everything, []

    def _kept_rows(self, values: Values) -> tuple[np.ndarray, list[str]]:
        """A mask of the rows that are hosts of a wanted mass, and notes on the others."""
        kept, notes = self._hosts(values)
        if "mass" not in values:
            return kept, notes
        masses = values["mass"]
        if massless := (kept & (masses == 0)).sum():
            notes.append(f"Halos with no mass by this definition were dropped: {massless}.")
        low, high = self.hints.mass_range or (0, np.inf)
        if self.hints.mass_range:
            require_filled(masses[kept], low, high, "of `mass_range` (--mass-range)")
        return kept & (masses > 0) & (masses >= low) & (masses < high), notes
