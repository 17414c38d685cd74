"""The box, time and cosmology of a table, from its metadata, comments and constant columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.errors import InputError
from engine.formats.catalogues.catalogue import Catalogue
from engine.formats.catalogues.column_units import stated_unit
from engine.formats.metadata import stated_facts
from engine.formats.metadata.key_values import plain
from engine.formats.metadata.stated_facts import REDSHIFT_NAMES, SCALE_FACTOR_NAMES, Metadata
from engine.formats.source import Hints
from engine.formats.tables.columns import Column, comparable, own_headings
from engine.formats.tables.table import Table

_OPENING_ROWS = 100
_MOST_OUTPUTS = 5  # a column with more values than this among its first rows is each row's own
_IN_REDSHIFT_SPACE = "The table says that it is in redshift space, which raises its clustering."
_FACTS = {  # the columns that may state a fact of the whole table, and the fact's name
    **{name: name for name in ("boxsize", "lbox", "omegam", "omega0", "sigma8", "hubbleparam")},
    **dict.fromkeys(REDSHIFT_NAMES, "redshift"),
    **dict.fromkeys((*SCALE_FACTOR_NAMES, "scale"), "scalefactor"),
}


def _first_values(table: Table, index: int) -> np.ndarray:
    """The numbers in a column's first rows. There are none if it holds text."""
    try:
        rows = table.opening([index], _OPENING_ROWS) if table.opening else table.read([index], True)
    except InputError:
        return np.empty(0)
    return rows[:_OPENING_ROWS, 0]


def _constant_columns(table: Table, headings: Mapping[int, str]) -> tuple[Metadata, dict[int, str]]:
    """What columns such as a constant `redshift` state, and those columns' headings by place.

    Only the first rows are read here. Loading checks that the rest agree.
    """
    stated, constants = [], {}
    for index, heading in headings.items():
        if (name := _FACTS.get(comparable(heading))) is None:
            continue
        first = _first_values(table, index)
        possible = (first > 0) & (first < 1.01) if name == "scalefactor" else np.isfinite(first)
        # A few rows cannot tell several outputs from the redshifts of several objects.
        most = _MOST_OUTPUTS if len(first) == _OPENING_ROWS or name == "scalefactor" else 1
        if possible.all() and 0 < len(np.unique(first)) <= most:
            stated.append((name, float(first[0])))
            constants[index] = heading
    return Metadata([stated]), constants


def _comments(table: Table, headings: Sequence[str]) -> Metadata:
    """What the text above a table states, apart from the line that names its columns."""
    names = plain("".join(headings))
    lines = table.header.splitlines()
    others = [line for line in lines if not names or not plain(line).endswith(names)]
    return stated_facts.from_text("\n".join(others))


def with_stated_facts(
    catalogue: Catalogue, columns: dict[str, Column], hints: Hints
) -> tuple[Catalogue, Metadata]:
    """Fill in a catalogue's box, time and cosmology from its table. Also returns all that the table
    states, from which the units are then taken.
    """
    table = catalogue.table
    own = own_headings(table, columns)
    headings = hints.columns if isinstance(hints.columns, Sequence) else own
    taken = {column.index for column in columns.values()}
    others = {index: heading for index, heading in enumerate(headings) if index not in taken}
    in_columns, constants = _constant_columns(table, others)
    in_header = table.metadata + _comments(table, own)
    by_format = {"redshift": catalogue.redshift, "h": catalogue.cosmology.get("h")}
    stated = in_header + in_columns + Metadata.of(by_format)
    times = (in_header.redshift, in_columns.redshift, catalogue.redshift)
    origins = dict(catalogue.origins)
    if in_header.redshift is None and in_columns.redshift is not None:
        origins["redshift"] = f"the column {', '.join(constants.values())}"
    # A bare box is in the positions' unit only if the user gives no box to compare it with.
    length = "" if hints.box else stated_unit("x", columns, stated)[0]
    if stated.in_redshift_space:
        if hints.role in ("halos", "matter"):
            raise InputError("says that it is in redshift space; bias needs real-space positions")
        catalogue = replace(catalogue, notes=(*catalogue.notes, _IN_REDSHIFT_SPACE))
    return replace(
        catalogue,
        box=catalogue.box or stated.box_size(hints, length),
        redshift=stated_facts.one_redshift([z for z in times if z is not None]),
        cosmology={**stated.cosmology, **catalogue.cosmology},
        constants=constants,
        origins=origins,
    ), stated
