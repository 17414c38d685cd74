"""Opening the tables in text, FITS, HDF5, VOTable and NumPy files."""

import gzip
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from engine.errors import InputError
from engine.formats import text
from engine.formats.hdf5 import datasets, is_hdf5, open_hdf5
from engine.formats.source import first_bytes
from engine.formats.table import Array, Table, array_table, checked

FITS_START, NPY_START = b"SIMPLE  ", b"\x93NUMPY"

_MOST_COLUMNS = 1000
_ASTROPY_FORMATS = {  # by how a file starts
    b"# %ECSV": ("ascii.ecsv", "ECSV table"),
    b"<?xml": ("votable", "VOTable"),
    b"<VOTABLE": ("votable", "VOTable"),
}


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
    return Table(name, shape[1], [], lambda columns, gaps: checked(load()[:, columns], gaps))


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
