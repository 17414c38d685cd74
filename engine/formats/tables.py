"""Tables in text, FITS, HDF5, VOTable and NumPy files, behind one interface."""

import gzip
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from engine.errors import InputError
from engine.formats import text
from engine.formats.hdf5 import datasets, is_hdf5, open_hdf5
from engine.formats.source import first_bytes, reading
from engine.formats.units import Unit

FITS_START, NPY_START = b"SIMPLE  ", b"\x93NUMPY"

_MOST_COLUMNS = 1000
_ASTROPY_FORMATS = {  # by how a file starts
    b"# %ECSV": ("ascii.ecsv", "ECSV table"),
    b"<?xml": ("votable", "VOTable"),
    b"<VOTABLE": ("votable", "VOTable"),
}


@dataclass(frozen=True)
class Table:
    """A table of `width` columns.

    `headings` are the lines that might name them, nearest to the rows first; `header` is any text
    above the rows. `read(columns, gaps)` gives (rows, columns) of floats. Where a cell is not a
    finite number it raises, or if `gaps` gives NaN. In text, `first_row` holds that row's cells.
    """

    format: str
    width: int
    headings: list[list[str]]
    read: Callable[[Sequence[int], bool], np.ndarray]
    header: str = ""
    first_row: Sequence[str] = ()


@dataclass(frozen=True)
class Catalogue:
    """A table of points, and what its files state. `box` is in Mpc/h.

    `names` are the columns of the position, velocity and mass, where the format fixes them. A
    stored velocity is multiplied by its unit and by a^`a_power`. `rows` is how many the header
    promises, and `time_column` one that must not vary. The rest is as in `Source`.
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
    time_column: int | None = None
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
    def of(cls, name: str, values: Any) -> "Array":
        """The description of a NumPy array, an HDF5 dataset or an astropy column."""
        stated = getattr(values, "attrs", {})
        unit = stated.get("unit", stated.get("units", getattr(values, "unit", None)))
        unit = unit.decode(errors="replace") if isinstance(unit, bytes) else unit
        return cls(name, int(np.prod(values.shape[1:])), "" if unit is None else str(unit))


def _checked(values: np.ndarray, gaps: bool) -> np.ndarray:
    if not gaps and not np.isfinite(values).all():
        row = np.flatnonzero(~np.isfinite(values).all(axis=1))[0]
        raise InputError(f"row {row} holds NaN or infinity; mend or remove it")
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
            return _checked(np.stack(parts, axis=1, dtype=float), gaps)

    headings = [
        each.name + f"_{'xyz'[i]}" * (each.width == 3) + f" [{each.unit}]" * bool(each.unit)
        for each, i in cells
    ]
    return Table(name, len(cells), [headings], read)


def joined(parts: Sequence[tuple[Path, Table]]) -> Table:
    """The rows of several files' tables, under the first one's header."""
    _, first = parts[0]
    for path, table in parts:
        named = table.headings if not table.first_row else None  # text names only its first part
        if table.width != first.width or named not in (None, first.headings):
            raise InputError(f"{path}: its columns differ from those of {parts[0][0].name}")

    def rows(path: Path, table: Table, columns: Sequence[int], gaps: bool) -> np.ndarray:
        with reading(path):
            return table.read(columns, gaps)

    def read(columns: Sequence[int], gaps: bool) -> np.ndarray:
        return np.concatenate([rows(*part, columns, gaps) for part in parts])

    return replace(first, read=read) if parts[1:] else first


def _plain_table(name: str, array: Any, load: Callable[[], np.ndarray], least: int) -> Table:
    """An array of records, or of rows of unnamed numbers."""
    if array.dtype.names and len(array.shape) == 1:
        arrays = [Array(key, int(np.prod(array.dtype[key].shape))) for key in array.dtype.names]
        return array_table(name, arrays, lambda keys: [*map(load().__getitem__, keys)])
    shape = array.shape
    if len(shape) != 2 or array.dtype.kind not in "fiu" or not least <= shape[1] < _MOST_COLUMNS:
        turn = "; transpose it" * (len(shape) == 2 and least <= shape[0] < _MOST_COLUMNS)
        raise InputError(
            f"holds {array.dtype} of shape {shape}, not rows of {least} or more numbers{turn}"
        )
    return Table(name, shape[1], [], lambda columns, gaps: _checked(load()[:, columns], gaps))


def mapped_array(path: Path) -> np.ndarray:
    """A .npy file, without reading it yet."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return np.load(path, mmap_mode="r")
    except OSError:
        raise
    except Exception as error:  # the header is Python source, so it can fail in many ways
        raise InputError(f"is truncated or not a plain array ({error}); save it again") from None


def _open_npz(path: Path, least: int) -> Table:
    def load(names: Sequence[str]) -> list[np.ndarray]:
        with _unzipping(), np.load(path) as file:
            return [file[name] for name in names]

    held = {}
    with _unzipping(), ZipFile(path) as file:
        for name in file.namelist():
            with file.open(name) as member:
                newer = np.lib.format.read_magic(member) > (1, 0)
                read_header = (
                    np.lib.format.read_array_header_2_0
                    if newer
                    else np.lib.format.read_array_header_1_0
                )
                shape, _, kind = read_header(member)
            if shape not in ((), (1,)):
                held[name.removesuffix(".npy")] = np.broadcast_to(np.zeros((), kind), shape)
    if len(held) == 1 and (only := next(iter(held.values()))).shape[1:] != (3,):
        return _plain_table(".npz table", only, lambda: load([*held])[0], least)
    return array_table(".npz table", _of_one_length(held), load)


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except (ValueError, BadZipFile) as error:
        raise InputError(f"is truncated or not plain arrays ({error}); save it again") from None


def _of_one_length(held: Mapping[str, Any]) -> list[Array]:
    """The arrays that have the commonest length."""
    lengths = Counter(len(values) for values in held.values() for _ in range(values.ndim))
    if not lengths:
        raise InputError("holds no arrays of numbers")
    [(length, _)] = lengths.most_common(1)
    return [Array.of(name, values) for name, values in held.items() if len(values) == length]


def _table_names(file: Any) -> list[str]:
    """The groups and datasets of an HDF5 file that could each be a table."""
    held = {name: each for name, each in datasets(file).items() if each.ndim < 3}
    whole = [name for name, each in held.items() if each.dtype.names or each.shape[1:] > (3,)]
    widths: Counter[str] = Counter()
    for name, each in held.items():
        widths[name.rpartition("/")[0] or "/"] += Array.of(name, each).width * (name not in whole)
    groups = [name for name, width in widths.items() if width >= 2]
    return groups + [name for name in whole if (name.rpartition("/")[0] or "/") not in groups]


def _open_hdf5(path: Path, least: int, dataset: str | None) -> Table:
    with open_hdf5(path) as file:
        names = _table_names(file)
        if not names:
            raise InputError("holds no snapshot, group catalogue, cubic mesh or table")
        name = dataset or (names[0] if len(names) == 1 else None)
        if name is None or name not in file:
            lead = f"has no {name!r}" if name else "holds several tables"
            raise InputError(f"{lead}; set `dataset` (--dataset) to one of {', '.join(names[:24])}")

        def load(keys: Sequence[str]) -> list[np.ndarray]:
            with open_hdf5(path) as again:
                return [(again[name][key] if key else again[name])[()] for key in keys]

        if hasattr(file[name], "shape"):
            return _plain_table("HDF5 table", file[name], lambda: load([""])[0], least)
        return array_table("HDF5 table", _of_one_length(datasets(file[name])), load)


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
        arrays = [
            Array(each.name, int(np.prod(table.data.dtype[each.name].shape)), each.unit or "")
            for each in table.columns
        ]

    def fetch(names: Sequence[str]) -> list[np.ndarray]:
        with fits_table(path) as table:
            return [np.array(table.data[name]) for name in names]

    return array_table("FITS table", arrays, fetch)


def _open_with_astropy(path: Path, form: str, name: str) -> Table:
    from astropy.table import Table as AstropyTable

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            table = AstropyTable.read(path, format=form)
    except (ValueError, LookupError) as error:
        raise InputError(f"is not a whole {name}: {str(error)[:160]}") from None

    def values(key: str) -> np.ndarray:
        column: Any = np.ma.asarray(table[key])
        return column.astype(float).filled(np.nan) if column.dtype.kind in "fiu" else column

    arrays = [Array.of(key, table[key]) for key in table.colnames]
    return array_table(name, arrays, lambda keys: [np.asarray(values(key)) for key in keys])


def open_table(path: Path, least: int, dataset: str | None = None) -> Table:
    """Any table. In text, rows start at the first line with `least` numbers."""
    start = first_bytes(path)
    if path.suffix == ".gz":
        with gzip.open(path) as file:
            start = file.read(32)
    if start.startswith(FITS_START):
        return _open_fits(path)
    if is_hdf5(path, start):
        return _open_hdf5(path, least, dataset)
    if start.startswith(NPY_START):
        return _plain_table(".npy table", mapped_array(path), lambda: mapped_array(path), least)
    if path.suffix == ".npz":
        return _open_npz(path, least)
    for signature, (form, name) in _ASTROPY_FORMATS.items():
        if start.startswith(signature):
            return _open_with_astropy(path, form, name)
    layout = text.layout_of(path, least)
    header = "\n".join(layout.header)
    return Table(
        "text table", layout.width, list(layout.headings()), layout.read, header, layout.first_row
    )
