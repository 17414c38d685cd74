"""Tables in NumPy's .npy and .npz files."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0, read_magic

from engine.formats.metadata.stated_facts import Metadata
from engine.formats.source import refusing
from engine.formats.tables.table import Table, array_table, of_one_length, row_table

NPY_START = b"\x93NUMPY"

_LONGEST_SCALAR = 4096  # bytes
_refusing_damage = partial(refusing, "is truncated or not a plain array", remedy="save it again")


def mapped_array(path: Path) -> np.ndarray:
    """The array in a .npy file, mapped into memory and not yet read."""
    # The header is Python source, so it can fail in many ways.
    with _refusing_damage(Exception), warnings.catch_warnings(action="ignore"):
        return np.load(path, mmap_mode="r")


def open_npy(path: Path, least: int) -> Table:
    """The table in a .npy file."""
    return row_table(".npy table", mapped_array(path), lambda: mapped_array(path), least, {})


def open_npz(path: Path, least: int) -> Table:
    """The table in a .npz file, whose arrays of one value may state its box, time or units."""

    def load(names: Sequence[str]) -> list[np.ndarray]:
        with _refusing_damage(ValueError, BadZipFile), np.load(path) as file:
            return [file[name] for name in names]

    held, scalars = {}, []
    with _refusing_damage(ValueError, BadZipFile), ZipFile(path) as file:
        for name in file.namelist():
            with file.open(name) as member:
                newer = read_magic(member) > (1, 0)
                shape, _, kind = (read_array_header_2_0 if newer else read_array_header_1_0)(member)
            if shape not in ((), (1,)):  # a stand-in has the shape and type, and takes no memory
                held[name.removesuffix(".npy")] = np.broadcast_to(np.zeros((), kind), shape)
            elif not kind.hasobject and kind.itemsize < _LONGEST_SCALAR:
                scalars.append(name.removesuffix(".npy"))
    if len(held) == 1 and (only := next(iter(held.values()))).shape[1:] != (3,):
        table = row_table(".npz table", only, lambda: load([*held])[0], least, {})
    else:
        shapes = of_one_length({name: each.shape for name, each in held.items()})
        table = array_table(".npz table", shapes, {}, load)
    return replace(table, metadata=Metadata.of(zip(scalars, load(scalars), strict=True)))
