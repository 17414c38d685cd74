"""Cubic grids too large to hold: read, and written, a slab at a time."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engine.atomic import replacing, replacing_hdf5
from engine.formats.meshes import open_cube
from engine.formats.source import Hints, reading

_SLAB_CELLS = 1 << 21


@dataclass(frozen=True)
class Grid:
    """side^3 values, of which `read` gives some planes along the first axis."""

    side: int
    read: Callable[[slice], np.ndarray]
    label: object

    def slabs(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Each slab's planes, and a fresh float32 array of its values, flattened."""
        planes = max(1, _SLAB_CELLS // self.side**2)
        for start in range(0, self.side, planes):
            part = slice(start, min(start + planes, self.side))
            yield part, np.array(self.read(part), np.float32, order="C").ravel()


def open_grid(
    path: Path, dataset: str | None = None, raw_type: str | None = None, skip: int = 0
) -> Grid:
    """A grid in .npy or HDF5, or as bare values of `raw_type` after `skip` bytes."""
    with reading(path):
        source, read = open_cube(path, Hints(dataset=dataset, raw=raw_type, skip=skip))
    return Grid(source.side or 0, read, path)


Writer = Callable[[int, slice, np.ndarray], None]
"""Stores (bins, cells) values, for the given planes at the redshift of the given index."""


@contextmanager
def grid_writer(
    path: Path,
    redshifts: list[float],
    names: list[str],
    side: int,
    kind: type,
    attributes: Mapping[str, Any],
) -> Iterator[Writer]:
    """Write HDF5 datasets "z=REDSHIFT/NAME", or one .npy array (redshifts, bins, n, n, n)."""
    if path.suffix != ".npy":
        with replacing_hdf5(path) as file:
            file.attrs.update(attributes)
            datasets = [
                [file.create_dataset(f"z={z:g}/{name}", (side,) * 3, kind) for name in names]
                for z in redshifts
            ]

            def write_datasets(index: int, planes: slice, values: np.ndarray) -> None:
                for dataset, row in zip(datasets[index], values, strict=True):
                    dataset[planes] = row.reshape(-1, side, side)

            yield write_datasets
        return
    with replacing(path) as draft, draft.open("wb") as raw:
        shape = len(redshifts), len(names), side, side, side
        np.lib.format.write_array_header_1_0(
            raw, {"descr": np.dtype(kind).str, "fortran_order": False, "shape": shape}
        )
        origin = raw.tell()

        def write_rows(index: int, planes: slice, values: np.ndarray) -> None:
            for place, row in enumerate(values, index * len(names)):
                raw.seek(origin + (place * side + planes.start) * side**2 * row.itemsize)
                raw.write(row.data)

        yield write_rows
