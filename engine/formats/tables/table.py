"""A table of columns, whatever file it is in, and ways to make one from arrays."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.formats.metadata.stated_facts import NO_METADATA, Metadata, unit_of
from engine.formats.source import reading

_MOST_COLUMNS = 1000

Attributes = Mapping[str, Mapping[str, object]]
"""Each column's own attributes, by its name."""


@dataclass(frozen=True)
class Table:
    """A table of `width` columns.

    `headings` are the lines that might name them, nearest to the rows first, and `header` is any
    text above the rows. `metadata` is what the file's attributes or keywords state.

    `read(columns, gaps)` gives floats (rows, columns). A cell that is not a finite number is
    refused, unless `gaps` is true, when it gives NaN. A text table also has the cells of its
    `first_row`, and `opening(columns, count)`, which reads only its first rows.
    """

    format: str
    width: int
    headings: list[list[str]]
    read: Callable[[Sequence[int], bool], np.ndarray]
    header: str = ""
    first_row: Sequence[str] = ()
    opening: Callable[[Sequence[int], int], np.ndarray] | None = None
    metadata: Metadata = NO_METADATA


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
    name: str,
    arrays: Sequence[Array],
    fetch: Callable[[Sequence[str]], Sequence[np.ndarray]],
    metadata: Metadata = NO_METADATA,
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

    return Table(
        name, len(cells), [[each.heading(i) for each, i in cells]], read, metadata=metadata
    )


def row_table(
    name: str, rows: np.ndarray, load: Callable[[], np.ndarray], least: int, own: Attributes
) -> Table:
    """A table of one array: of records, or of rows of at least `least` numbers.

    Only the shape and type of `rows` are looked at. `load` reads their values.
    """
    shape = rows.shape
    if (fields := rows.dtype.names) and len(shape) == 1:
        arrays = [Array.of(key, rows.dtype[key].shape, own.get(key, {})) for key in fields]
        return array_table(name, arrays, lambda keys: [*map(load().__getitem__, keys)])
    if len(shape) != 2 or rows.dtype.kind not in "fiu" or not least <= shape[1] < _MOST_COLUMNS:
        turned = len(shape) == 2 and least <= shape[0] < _MOST_COLUMNS
        raise InputError(
            f"holds {rows.dtype} of shape {shape}, not rows of {least} or more numbers"
            + ("; transpose it" if turned else "")
        )
    names = [Array.of(key, (), stated).heading(0) for key, stated in own.items()]
    headings = [names] if names else []
    return Table(name, shape[1], headings, lambda columns, gaps: checked(load()[:, columns], gaps))


def of_one_length(shapes: Mapping[str, tuple[int, ...]], own: Attributes) -> list[Array]:
    """Of a file's arrays, by name, those that have the commonest length. They are its columns."""
    lengths = Counter(shape[0] for shape in shapes.values() for _ in shape)
    if not lengths:
        raise InputError("holds no arrays of numbers")
    [(length, _)] = lengths.most_common(1)
    kept = {name: shape for name, shape in shapes.items() if shape[0] == length}
    return [Array.of(name, shape[1:], own.get(name, {})) for name, shape in kept.items()]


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
