"""Tables in HDF5 files: one dataset of rows, or a group with a dataset for each column."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.formats import hdf5
from engine.formats.hdf5 import Dataset, Group, readable_attributes
from engine.formats.metadata.stated_facts import Metadata
from engine.formats.tables.astropy_files import serialised_metadata
from engine.formats.tables.table import Attributes, Table, array_table, of_one_length, row_table


def _table_names(file: Group) -> list[str]:
    """The groups and datasets of an HDF5 file that could each be a table."""
    held = {name: each for name, each in hdf5.datasets(file).items() if each.ndim < 3}
    whole = [name for name, each in held.items() if each.dtype.names or each.shape[1:] > (3,)]
    widths: Counter[str] = Counter()
    for name in (name for name in held if name not in whole):
        widths[name.rpartition("/")[0] or "/"] += int(np.prod(held[name].shape[1:]))
    groups = [name for name, width in widths.items() if width >= 2 and not hdf5.is_header(name)]
    return groups + [name for name in whole if (name.rpartition("/")[0] or "/") not in groups]


def _listed(dataset: Dataset, *keys: str) -> list[str]:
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


def _dataset_table(path: Path, file: Group, key: str, least: int) -> Table:
    """One dataset of rows. Its attributes, or astropy's notes beside it, describe its columns."""
    dataset = file[key]
    names = dataset.dtype.names or _listed(dataset, "columns", "names", "column_names", "fields")
    units = _listed(dataset, "unit", "units") or [""] * len(names)
    own: Attributes = {name: {"unit": unit} for name, unit in zip(names, units, strict=False)}
    stated = hdf5.metadata_of(file, dataset)
    if (notes := file.get(f"{dataset.name}.__table_column_meta__")) is not None:
        own, in_notes = serialised_metadata(b"\n".join(notes[()]).decode(errors="replace"))
        stated = in_notes + stated
    table = row_table("HDF5 table", dataset, lambda: hdf5.read_all(path, "/", [key])[0], least, own)
    return replace(table, metadata=stated)


def group_table(path: Path, group: Group, counters: Sequence[str] = ()) -> Table:
    """A table of the datasets in an open group, but for `counters`.

    The attributes of any one of them may state the box, time or cosmology of the whole table.
    """
    held = {key: each for key, each in hdf5.datasets(group).items() if key not in counters}
    own = {key: readable_attributes(each) for key, each in held.items()}
    stated = hdf5.metadata_of(group.file, group) + Metadata.of(*own.values()).without_units()
    shapes = of_one_length({key: each.shape for key, each in held.items()})
    table = array_table("HDF5 table", shapes, own, partial(hdf5.read_all, path, group.name))
    return replace(table, metadata=stated)


def open_hdf5_table(path: Path, least: int, dataset: str | None) -> Table:
    """The table in an HDF5 file: the only one, or the group or dataset that is named."""
    with hdf5.open_hdf5(path) as file:
        names = _table_names(file)
        if not names:
            raise InputError("holds no snapshot, group catalogue, cubic mesh or table")
        name = dataset or (names[0] if len(names) == 1 else None)
        if name is None or name not in file:
            lead = f"has no {name!r}" if name else "holds several tables"
            raise InputError(f"{lead}; set `dataset` (--dataset) to one of {', '.join(names[:24])}")
        if not hdf5.is_dataset(node := file[name]):
            return group_table(path, node)
        if node.shape == ():
            raise InputError(f"its {name} is one value; set `dataset` (--dataset) to {names[0]}")
        return _dataset_table(path, file, name, least)
