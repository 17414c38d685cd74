"""Tables in NumPy and HDF5 files."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from engine.errors import InputError
from engine.formats.hdf5 import datasets, is_header, metadata_of, open_hdf5, readable_attributes
from engine.formats.metadata.key_values import key_values_of
from engine.formats.metadata.stated_facts import Metadata
from engine.formats.tables.astropy_files import serialised_metadata
from engine.formats.tables.table import Array, Table, array_table, checked

_MOST_COLUMNS = 1000
_LONGEST_SCALAR = 4096  # bytes

Attributes = Mapping[str, Mapping[str, object]]
"""Each column's own attributes, by its name."""


def _plain_table(
    name: str, array: Any, load: Callable[[], np.ndarray], least: int, own: Attributes
) -> Table:
    """An array of records, or of rows of unnamed numbers."""
    if (fields := array.dtype.names) and len(array.shape) == 1:
        arrays = [Array.of(key, array.dtype[key].shape, own.get(key, {})) for key in fields]
        return array_table(name, arrays, lambda keys: [*map(load().__getitem__, keys)])
    shape = array.shape
    if len(shape) != 2 or array.dtype.kind not in "fiu" or not least <= shape[1] < _MOST_COLUMNS:
        turned = len(shape) == 2 and least <= shape[0] < _MOST_COLUMNS
        raise InputError(
            f"holds {array.dtype} of shape {shape}, not rows of {least} or more numbers"
            + ("; transpose it" if turned else "")
        )
    headings = (
        [[Array.of(key, (), stated).heading(0) for key, stated in own.items()]] if own else []
    )
    return Table(name, shape[1], headings, lambda columns, gaps: checked(load()[:, columns], gaps))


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


def open_npy(path: Path, least: int) -> Table:
    """The table in a .npy file."""
    return _plain_table(".npy table", mapped_array(path), lambda: mapped_array(path), least, {})


def open_npz(path: Path, least: int) -> Table:
    """The table in a .npz file, whose arrays of one value may state its box, time or units."""

    def load(names: Sequence[str]) -> list[np.ndarray]:
        with _unzipping(), np.load(path) as file:
            return [file[name] for name in names]

    held, scalars = {}, []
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
            elif not kind.hasobject and kind.itemsize < _LONGEST_SCALAR:
                scalars.append(name.removesuffix(".npy"))
    if len(held) == 1 and (only := next(iter(held.values()))).shape[1:] != (3,):
        table = _plain_table(".npz table", only, lambda: load([*held])[0], least, {})
    else:
        table = array_table(".npz table", _of_one_length(held, {}), load)
    return replace(
        table, metadata=Metadata([key_values_of(zip(scalars, load(scalars), strict=True))])
    )


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except (ValueError, BadZipFile) as error:
        raise InputError(f"is truncated or not plain arrays ({error}); save it again") from None


def _of_one_length(held: Mapping[str, Any], own: Attributes) -> list[Array]:
    """The arrays that have the commonest length."""
    lengths = Counter(len(values) for values in held.values() for _ in range(values.ndim))
    if not lengths:
        raise InputError("holds no arrays of numbers")
    [(length, _)] = lengths.most_common(1)
    return [
        Array.of(name, values.shape[1:], own.get(name, {}))
        for name, values in held.items()
        if len(values) == length
    ]


def _table_names(file: Any) -> list[str]:
    """The groups and datasets of an HDF5 file that could each be a table."""
    held = {name: each for name, each in datasets(file).items() if each.ndim < 3}
    whole = [name for name, each in held.items() if each.dtype.names or each.shape[1:] > (3,)]
    widths: Counter[str] = Counter()
    for name in (name for name in held if name not in whole):
        widths[name.rpartition("/")[0] or "/"] += int(np.prod(held[name].shape[1:]))
    groups = [name for name, width in widths.items() if width >= 2 and not is_header(name)]
    return groups + [name for name in whole if (name.rpartition("/")[0] or "/") not in groups]


def _listed(dataset: Any, *keys: str) -> list[str]:
    """The words in an attribute that has one for each column of a dataset, if there is one."""
    width = len(dataset.dtype.names or ()) or dataset.shape[-1]
    for key, value in readable_attributes(dataset).items():
        if key.lower() in keys:
            words = [
                each.decode() if isinstance(each, bytes) else str(each) for each in np.ravel(value)
            ]
            words = words[0].replace(",", " ").split() if len(words) == 1 else words
            if len(words) == width:
                return words
    return []


def _dataset_table(file: Any, dataset: Any, load: Callable[[], np.ndarray], least: int) -> Table:
    """One dataset of rows. Its attributes, or astropy's notes beside it, describe its columns."""
    names = dataset.dtype.names or _listed(dataset, "columns", "names", "column_names", "fields")
    units = _listed(dataset, "unit", "units") or [""] * len(names)
    own = {name: {"unit": unit} for name, unit in zip(names, units, strict=False)}
    stated = metadata_of(file, dataset)
    if (notes := file.get(f"{dataset.name}.__table_column_meta__")) is not None:
        described, meta = serialised_metadata(b"\n".join(notes[()]).decode(errors="replace"))
        return replace(
            _plain_table("HDF5 table", dataset, load, least, described), metadata=meta + stated
        )
    return replace(_plain_table("HDF5 table", dataset, load, least, own), metadata=stated)


def group_table(path: Path, group: Any, counters: Sequence[str] = ()) -> Table:
    """The datasets in an open HDF5 group, but for `counters`. Any may state the box or time."""
    held = {key: dataset for key, dataset in datasets(group).items() if key not in counters}
    name = group.name

    def load(keys: Sequence[str]) -> list[np.ndarray]:
        with open_hdf5(path) as again:
            return [again[name][key][()] for key in keys]

    own = {key: readable_attributes(dataset) for key, dataset in held.items()}
    shared = [key_values_of(stated) for stated in own.values()]
    stated = metadata_of(group.file, group) + Metadata(shared).without_units()
    return replace(array_table("HDF5 table", _of_one_length(held, own), load), metadata=stated)


def open_hdf5_table(path: Path, least: int, dataset: str | None) -> Table:
    """The table in an HDF5 file: the only one, or the group or dataset that is named."""

    def load() -> np.ndarray:
        with open_hdf5(path) as again:
            return again[name][()]

    with open_hdf5(path) as file:
        names = _table_names(file)
        if not names:
            raise InputError("holds no snapshot, group catalogue, cubic mesh or table")
        name = dataset or (names[0] if len(names) == 1 else None)
        if name is None or name not in file:
            lead = f"has no {name!r}" if name else "holds several tables"
            raise InputError(f"{lead}; set `dataset` (--dataset) to one of {', '.join(names[:24])}")
        if getattr(file[name], "shape", None) == ():
            raise InputError(f"its {name} is one value; set `dataset` (--dataset) to {names[0]}")
        if hasattr(file[name], "shape"):
            return _dataset_table(file, file[name], load, least)
        return group_table(path, file[name])
