"""Tables in text, FITS and .npy files, behind one interface."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.formats import text

FITS_START, NPY_START = b"SIMPLE  ", b"\x93NUMPY"


@dataclass(frozen=True)
class Table:
    """A table of `width` columns.

    `headings` are the lines that might name them, nearest to the rows first; `header` is any text
    above the rows. `read(columns, gaps)` gives (rows, columns) of floats. Where a cell is not a
    finite number it raises, or if `gaps` gives NaN.
    """

    format: str
    width: int
    headings: list[list[str]]
    read: Callable[[Sequence[int], bool], np.ndarray]
    header: str = ""


def _checked(values: np.ndarray, gaps: bool) -> np.ndarray:
    if not gaps and not np.isfinite(values).all():
        row = np.flatnonzero(~np.isfinite(values).all(axis=1))[0]
        raise InputError(f"row {row} holds NaN or infinity; mend or remove it")
    return np.asarray(values, np.result_type(values.dtype, np.float32))


def mapped_array(path: Path) -> np.ndarray:
    """A .npy file, without reading it yet."""
    try:
        return np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise InputError(f"is truncated or not a plain array ({error}); save it again") from None


@contextmanager
def fits_table(path: Path) -> Iterator[Any]:
    """The first table in a FITS file."""
    from astropy.io import fits

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with fits.open(path) as file:
            tables = [each for each in file if isinstance(each, fits.BinTableHDU | fits.TableHDU)]
            if not tables:
                raise InputError("is a FITS file with no table in it")
            try:
                tables[0].data  # noqa: B018
            except (TypeError, ValueError):
                raise InputError("is truncated; copy it again") from None
            yield tables[0]


def _open_fits(path: Path) -> Table:
    with fits_table(path) as table:
        # A column of vectors, such as a position, counts as one column for each component.
        cells = [
            (
                column.name,
                index,
                f"{column.name}_{'xyz'[index]}" if size == 3 else column.name,
                column.unit,
            )
            for column in table.columns
            if (size := int(np.prod(table.data.dtype[column.name].shape))) in (1, 3)
            for index in range(size)
        ]

    def read(columns: Sequence[int], gaps: bool) -> np.ndarray:
        with fits_table(path) as table:
            arrays = [
                table.data[cells[c][0]].reshape(len(table.data), -1)[:, cells[c][1]]
                for c in columns
            ]
            for column, array in zip(columns, arrays, strict=True):
                if array.dtype.kind not in "fiub":
                    raise InputError(f"the column {cells[column][0]} holds text, not numbers")
            return _checked(np.stack(arrays, axis=1, dtype=float), gaps)

    names = [f"{label} [{unit}]" if unit else label for _, _, label, unit in cells]
    return Table("FITS table", len(cells), [names], read)


def open_table(path: Path, least: int) -> Table:
    """Any table. In text, rows start at the first line with `least` numbers."""
    with path.open("rb") as file:
        start = file.read(8)
    if start == FITS_START or path.name.lower().endswith((".fits.gz", ".fit.gz")):
        return _open_fits(path)
    if not start.startswith(NPY_START):
        layout = text.layout_of(path, least)
        return Table(
            "text table",
            layout.width,
            list(layout.headings()),
            layout.read,
            "\n".join(layout.header),
        )
    array = mapped_array(path)
    if array.ndim != 2 or array.dtype.kind not in "fiu" or not least <= array.shape[1] < 1000:
        raise InputError(
            f"holds {array.dtype} of shape {array.shape}, not rows of {least} or more numbers"
        )
    return Table(
        ".npy table",
        array.shape[1],
        [],
        lambda columns, gaps: _checked(mapped_array(path)[:, columns], gaps),
    )
