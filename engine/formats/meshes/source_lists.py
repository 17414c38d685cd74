"""Lists of sources, as the radiative-transfer codes C2-Ray and pyC2Ray read them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TextIO

import numpy as np

from engine.data import Halos
from engine.formats.hdf5 import Dataset, Group
from engine.runtime.atomic import replacing, replacing_hdf5

_ROWS_AT_ONCE = 10_000


def write_rows(file: TextIO, form: str, rows: np.ndarray) -> None:
    """Write each of (N, columns) numbers in a %-format, several times faster than np.savetxt."""
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        block = rows[start : start + _ROWS_AT_ONCE]
        file.write(form * len(block) % tuple(block.ravel().tolist()))


def write_c2ray(path: Path, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
    """C2-Ray's text list, from cells (N, 3) numbered from 0 and their masses (N, 2), heavy first.

    The file gives the number of rows, and then `i j k heavy light` with cells numbered from 1. A
    blank line follows each row: Fortran skips it, and tools21cm reads only every second line.
    """
    with replacing(path, "population") as draft, draft.open("w", newline="\n") as file:
        count = 0
        file.write(f"{count:12d}\n")
        for cells, masses in parts:
            write_rows(file, "%d %d %d %.6e %.6e\n\n", np.hstack([cells + 1, masses]))
            count += len(cells)
        file.seek(0)
        file.write(f"{count:12d}")


def write_catalogue(
    path: Path,
    parts: Iterable[tuple[Iterable[Halos], np.ndarray, np.ndarray]],
    attributes: Mapping[str, object],
    *,
    by_cell: bool,
) -> None:
    """HDF5 with each halo's `pos` and `mass`, which pyC2Ray's C2Ray_fstar divides by the file's h.

    A part is some halos, their cells (N, 3) and the mass in each of those (N,), in Msun. `by_cell`
    stores the last two as well, under the names that pyC2Ray's C2Ray_CubeP3M reads.
    """
    with replacing_hdf5(path, "population") as file:
        file.attrs.update(attributes)
        positions = _column(file, "pos", np.float32, "Mpc/h", 3)
        masses = _column(file, "mass", np.float32, "Msun/h")
        if by_cell:
            cells = _column(file, "sources_positions", np.int32, "cells, from 0", 3)
            totals = _column(file, "sources_mass", np.float64, "Msun")
        for catalogue, occupied, sums in parts:
            for halos in catalogue:
                _append(positions, halos.positions)
                _append(masses, halos.masses)
            if by_cell:
                _append(cells, occupied)
                _append(totals, sums)


def _column(file: Group, name: str, kind: type, unit: str, *row: int) -> Dataset:
    dataset = file.create_dataset(name, (0, *row), kind, maxshape=(None, *row), chunks=(8192, *row))
    dataset.attrs["unit"] = unit
    return dataset


def _append(dataset: Dataset, rows: np.ndarray) -> None:
    start = len(dataset)
    dataset.resize(start + len(rows), axis=0)
    dataset[start:] = rows.astype(dataset.dtype)
