"""Cubic grids too large to hold: read, and written, a slab at a time."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engine.atomic import replacing
from engine.errors import InputError
from engine.formats.meshes import mesh_name, require_cubic
from engine.formats.source import open_hdf5, reading
from engine.formats.tables import NPY_START, mapped_array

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
        with path.open("rb") as file:
            start = file.read(8)
        if start.startswith(b"\x89HDF"):
            with open_hdf5(path) as opened:
                name = mesh_name(opened, dataset)
                side = require_cubic(opened[name])

            def load(planes: slice) -> np.ndarray:
                with open_hdf5(path) as again:
                    return again[name][planes]
        else:
            mapped = (
                (lambda: mapped_array(path))
                if start.startswith(NPY_START)
                else _raw(path, raw_type, skip)
            )
            side = require_cubic(mapped())

            def load(planes: slice) -> np.ndarray:
                return mapped()[planes]  # mapped afresh, so that pages already read are let go

    def read(planes: slice) -> np.ndarray:
        with reading(path):
            return load(planes)

    return Grid(side, read, path)


def _raw(path: Path, raw_type: str | None, skip: int) -> Callable[[], np.ndarray]:
    if raw_type is None:
        raise InputError(
            "is not .npy or HDF5; for raw binary give its type (--raw f4, f8, >f4 or >f8)"
        )
    try:
        kind = np.dtype(raw_type)
    except TypeError:
        raise InputError(f"{raw_type!r} is not a type such as f4 or >f8") from None
    size = path.stat().st_size - skip
    side = round(np.cbrt(max(size, 0) / max(kind.itemsize, 1)))
    if side < 1 or skip < 0 or side**3 * kind.itemsize != size:
        raise InputError(
            f"its {size} bytes of values are not a cube of {raw_type}; check the type and any "
            "header (--skip)"
        )
    return lambda: np.memmap(path, kind, "r", skip, (side,) * 3)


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
    """Write HDF5 datasets "z=REDSHIFT/NAME", or one .npy array (redshifts, bins, side, side,
    side)."""
    import h5py

    with replacing(path) as draft:
        if path.suffix != ".npy":
            with h5py.File(draft, "w", locking=False) as file:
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
        with draft.open("wb") as raw:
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
