"""A table of columns, whatever file it is in, and ways to make one from arrays."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.formats.metadata.stated_facts import Metadata, unit_of
from engine.formats.source import reading

_MOST_COLUMNS = 1000
_ENDINGS = {1: ("",), 3: ("_x", "_y", "_z")}  # of the headings of a scalar and of a vector

Attributes = Mapping[str, Mapping[str, object]]
"""Each column's own attributes, by its name."""

Shapes = Collection[tuple[str, tuple[int, ...]]]
"""Each array's name and the shape of one of its rows, in order. Some formats let a name repeat."""

Fetch = Callable[[Sequence[str]], Sequence[np.ndarray]]
"""A function that reads the arrays of these names."""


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
    metadata: Metadata = field(default_factory=Metadata)


def _bracketed_unit(name: str, own: Attributes) -> str:
    """What ends an array's heading, as a text table would write it: " [kpc/h]", or nothing."""
    return f" [{unit}]" if own.get(name) and (unit := unit_of(own[name])) else ""


def checked(values: np.ndarray, gaps: bool) -> np.ndarray:
    """Rows as floats, which must be finite unless there may be `gaps`."""
    if not gaps and not np.isfinite(values).all():
        row = np.flatnonzero(~np.isfinite(values).all(axis=1))[0]
        raise InputError(f"row {row + 1} holds NaN or infinity; mend or remove it")
    return np.asarray(values, np.result_type(values.dtype, np.float32))


def array_table(name: str, shapes: Shapes, own: Attributes, fetch: Fetch) -> Table:
    """A table of the named arrays that `fetch` reads. A vector "pos" gives pos_x and so on."""
    widths = [(key, width) for key, shape in shapes if (width := math.prod(shape)) in _ENDINGS]
    if shapes and not widths:
        listed = ", ".join([key for key, _ in shapes][:12])
        raise InputError(f"holds {listed}, none of which is a column or a column of vectors")
    units = {key: _bracketed_unit(key, own) for key, _ in widths}
    cells = [(key, width, axis) for key, width in widths for axis in range(width)]
    headings = [key + _ENDINGS[width][axis] + units[key] for key, width, axis in cells]

    def read(columns: Sequence[int], gaps: bool) -> np.ndarray:
        wanted = [cells[column] for column in columns]
        names = list(dict.fromkeys(key for key, _, _ in wanted))
        held = dict(zip(names, fetch(names), strict=True))
        for label, values in held.items():
            if values.dtype.kind not in "fiub":
                raise InputError(f"the column {label} holds text, not numbers")
        with np.errstate(invalid="ignore"):
            parts = [held[key].reshape(-1, width)[:, axis] for key, width, axis in wanted]
            return checked(np.stack(parts, axis=1, dtype=float), gaps)

    return Table(name, len(cells), [headings], read)


def row_table(
    name: str, rows: np.ndarray, load: Callable[[], np.ndarray], least: int, own: Attributes
) -> Table:
    """A table of one array: of records, or of rows of at least `least` numbers.

    Only the shape and type of `rows` are looked at. `load` reads their values.
    """
    shape = rows.shape
    if (fields := rows.dtype.names) and len(shape) == 1:
        shapes = [(key, rows.dtype[key].shape) for key in fields]
        return array_table(name, shapes, own, lambda keys: [*map(load().__getitem__, keys)])
    if len(shape) != 2 or rows.dtype.kind not in "fiu" or not least <= shape[1] < _MOST_COLUMNS:
        turned = len(shape) == 2 and least <= shape[0] < _MOST_COLUMNS
        raise InputError(
            f"holds {rows.dtype} of shape {shape}, not rows of {least} or more numbers"
            + ("; transpose it" if turned else "")
        )
    headings = [[key + _bracketed_unit(key, own) for key in own]] if own else []
    return Table(name, shape[1], headings, lambda columns, gaps: checked(load()[:, columns], gaps))


def of_one_length(shapes: Mapping[str, tuple[int, ...]]) -> Shapes:
    """A file's columns, from the whole shapes of its arrays: those of the commonest length."""
    lengths = Counter(shape[0] for shape in shapes.values() for _ in shape)
    if not lengths:
        raise InputError("holds no arrays of numbers")
    [(length, _)] = lengths.most_common(1)
    return [(name, shape[1:]) for name, shape in shapes.items() if shape[0] == length]


def joined(parts: Sequence[tuple[Path, Table]]) -> Table:
    """The rows of several files' tables, under the first one's header."""
    _, first = parts[0]
    for path, table in parts:
        named = table.headings if not table.first_row else None  # text names only its first part
        if table.width != first.width or named not in (None, first.headings):
            raise InputError(f"the columns of {path.name} differ from those of {parts[0][0].name}")

    def read(columns: Sequence[int], gaps: bool) -> np.ndarray:
        rows = []
        for path, table in parts:
            with reading(path):
                rows.append(table.read(columns, gaps))
        return np.concatenate(rows)

    return replace(first, read=read) if parts[1:] else first
