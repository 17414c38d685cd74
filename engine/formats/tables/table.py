"""A table of columns, whatever file it is in, and what a catalogue's files say of theirs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.formats.metadata.stated_facts import Metadata, unit_of
from engine.formats.metadata.units import Unit
from engine.formats.source import reading


@dataclass(frozen=True)
class Table:
    """A table of `width` columns.

    `headings` are the lines that might name them, nearest to the rows first; `header` is any text
    above the rows. `read(columns, gaps)` gives (rows, columns) of floats. Where a cell is not a
    finite number it raises, or if `gaps` gives NaN. In text, `first_row` holds that row's cells,
    and `opening(columns, count)` reads only the first rows. `metadata` is what a file's attributes
    or keywords state.
    """

    format: str
    width: int
    headings: list[list[str]]
    read: Callable[[Sequence[int], bool], np.ndarray]
    header: str = ""
    first_row: Sequence[str] = ()
    opening: Callable[[Sequence[int], int], np.ndarray] | None = None
    metadata: Metadata = field(default_factory=Metadata)


@dataclass(frozen=True)
class Catalogue:
    """A table of points, and what its files state. `box` is in Mpc/h.

    `names` are the columns of the position, velocity and mass, where the format fixes them. A
    stored velocity is multiplied by its unit and by a^`a_power`. `units` are those that hold unless
    the table or the user says otherwise, and `rows` is how many the header promises. `constants`
    are the columns that must not vary, by place. The rest is as in `Source`.
    """

    table: Table
    files: tuple[Path, ...]
    box: float | None = None
    redshift: float | None = None
    cosmology: Mapping[str, float] = field(default_factory=dict)
    units: Mapping[str, Unit] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)
    hosts_only: bool = False
    a_power: int = 0
    rows: int | None = None
    constants: Mapping[int, str] = field(default_factory=dict)
    origins: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()


@dataclass(frozen=True)
class Array:
    """A named array of a table, with `width` values in each row."""

    name: str
    width: int
    unit: str = ""

    @classmethod
    def of(cls, name: str, shape: Sequence[int], stated: Mapping[str, object]) -> "Array":
        """The description of an array whose rows have this shape, from its own attributes."""
        return cls(name, math.prod(shape), unit_of(stated))

    def heading(self, component: int) -> str:
        """What a text table would call one of its columns."""
        name = f"{self.name}_{'xyz'[component]}" if self.width == 3 else self.name
        return f"{name} [{self.unit}]" if self.unit else name


def checked(values: np.ndarray, gaps: bool) -> np.ndarray:
    """Rows as floats, which must be finite unless there may be `gaps`."""
    if not gaps and not np.isfinite(values).all():
        row = np.flatnonzero(~np.isfinite(values).all(axis=1))[0]
        raise InputError(f"row {row + 1} holds NaN or infinity; mend or remove it")
    return np.asarray(values, np.result_type(values.dtype, np.float32))


def array_table(
    name: str, arrays: Sequence[Array], fetch: Callable[[Sequence[str]], Sequence[np.ndarray]]
) -> Table:
    """A table of the named arrays that `fetch` reads. A vector "pos" gives pos_x and so on."""
    cells = [(each, i) for each in arrays if each.width in (1, 3) for i in range(each.width)]
    if arrays and not cells:
        listed = ", ".join(each.name for each in arrays[:12])
        raise InputError(f"holds {listed}, none of which is a column or a column of vectors")

    def read(columns: Sequence[int], gaps: bool) -> np.ndarray:
        names = list(dict.fromkeys(cells[column][0].name for column in columns))
        held = dict(zip(names, fetch(names), strict=True))
        for label, values in held.items():
            if values.dtype.kind not in "fiub":
                raise InputError(f"the column {label} holds text, not numbers")
        wanted = (cells[column] for column in columns)
        with np.errstate(invalid="ignore"):
            parts = [held[each.name].reshape(-1, each.width)[:, i] for each, i in wanted]
            return checked(np.stack(parts, axis=1, dtype=float), gaps)

    return Table(name, len(cells), [[each.heading(i) for each, i in cells]], read)


def joined(parts: Sequence[tuple[Path, Table]]) -> Table:
    """The rows of several files' tables, under the first one's header."""
    _, first = parts[0]
    for path, table in parts:
        named = table.headings if not table.first_row else None  # text names only its first part
        if table.width != first.width or named not in (None, first.headings):
            raise InputError(f"the columns of {path.name} differ from those of {parts[0][0].name}")

    def rows(path: Path, table: Table, columns: Sequence[int], gaps: bool) -> np.ndarray:
        with reading(path):
            return table.read(columns, gaps)

    def read(columns: Sequence[int], gaps: bool) -> np.ndarray:
        return np.concatenate([rows(*part, columns, gaps) for part in parts])

    return replace(first, read=read) if parts[1:] else first
