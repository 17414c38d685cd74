"""Meshes in HDF5 and .npy files, and the simulator's files of low-k modes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from engine.atomic import replacing
from engine.data import Mesh, Modes
from engine.errors import InputError
from engine.formats.source import LENGTH_UNITS, Hints, Source, number, open_hdf5, reading, unit_size

_MODES_FORMAT, _MODES_VERSION = "biastui modes", 1


def require_cubic(array: Any) -> int:
    """The side of an array or dataset that is a cube of numbers."""
    if (
        len(array.shape) != 3
        or len(set(array.shape)) != 1
        or array.dtype.kind not in "fiu"
        or not array.size
    ):
        raise InputError(f"holds {array.dtype} of shape {array.shape}, not a cubic mesh of numbers")
    return array.shape[0]


def mesh_source(
    name: str,
    path: Path,
    array: Any,
    read: Callable[[], np.ndarray],
    hints: Hints,
    box: float | None = None,
) -> Source:
    """A mesh with the shape and type of `array`, whose values `read` returns."""
    side = require_cubic(array)
    window = hints.window
    if window is None:
        raise InputError(
            "a mesh must state the `window` (--window) that made it, to have it divided out: ngp, "
            "cic or tsc, or none if it has been already or never had one"
        )

    def load() -> Mesh:
        with reading(path):
            return Mesh(read(), window, hints.holds, hints.centred)

    return Source(name, (path,), load, box, side=side)


def _cubes(file: Any) -> list[str]:
    """Names of the datasets that could be meshes."""
    names: list[str] = []
    file.visit(names.append)
    shapes = {name: getattr(file[name], "shape", None) or () for name in names}
    return [name for name, shape in shapes.items() if len(shape) == 3 and len(set(shape)) == 1]


def mesh_name(file: Any, dataset: str | None) -> str:
    """The dataset that the user named in an open file, or its only mesh."""
    cubes = _cubes(file)
    name = dataset or (cubes[0] if len(cubes) == 1 else None)
    if not cubes:
        raise InputError("holds neither a Gadget snapshot nor a cubic mesh")
    if name is None or not hasattr(file.get(name), "shape"):
        lead = f"has no dataset {name!r}" if name else "holds several meshes"
        raise InputError(f"{lead}; set `dataset` (--dataset) to one of {', '.join(cubes[:24])}")
    return name


def open_hdf5_mesh(path: Path, file: Any, hints: Hints) -> Source:
    """The mesh that `hints` names in an open file, or its only one."""
    name = mesh_name(file, hints.dataset)

    def read() -> np.ndarray:
        with open_hdf5(path) as again:
            return again[name][()]

    # A BoxSize attribute has no unit, so it counts only when the user supplies one.
    holders = [node for node in (file[name], file.get("Header"), file) if node is not None]
    stated = [node.attrs["BoxSize"] for node in holders if "BoxSize" in node.attrs]
    sizes = [number(size) for size in stated if not isinstance(size, str | bytes)]
    box = None
    if sizes and hints.length_unit:
        box = sizes[0] * unit_size(hints.length_unit, LENGTH_UNITS, hints.h)
    elif sizes and hints.box and not np.isclose(sizes[0] / hints.box, [1, 1000], rtol=1e-4).any():
        raise InputError(
            f"has BoxSize = {sizes[0]:g}, but the box is {hints.box:g} Mpc/h; correct the box or "
            "state `length_unit`"
        )
    return mesh_source("HDF5 mesh", path, file[name], read, hints, box)


def is_modes(file: Any) -> bool:
    """Whether an open HDF5 file was written by `write_modes`."""
    return str(file.attrs.get("format")) == _MODES_FORMAT


def open_modes(path: Path, file: Any) -> Source:
    """The modes in an open file."""
    stated = dict(file.attrs)
    if stated["version"] > _MODES_VERSION:
        raise InputError("was written by a newer biastui; upgrade to read it")

    def load() -> Modes:
        with reading(path), open_hdf5(path) as again:
            return Modes(
                float(stated["radius"]),
                again["delta"][()],
                again["theta"][()] if "theta" in again else None,
                stated.get("shot_noise"),
                bool(stated["gaussian"]),
                stated["no_theta"],
            )

    box, redshift, radius = (float(stated[key]) for key in ("box", "redshift", "radius"))
    return Source(_MODES_FORMAT, (path,), load, box, redshift, radius=radius)


def write_modes(path: Path, modes: Modes, box: float, redshift: float) -> None:
    """Write a field's modes; docs/formats.md gives their order."""
    import h5py

    with replacing(path) as draft, h5py.File(draft, "w", locking=False) as file:
        file.attrs.update(format=_MODES_FORMAT, version=_MODES_VERSION, box=box, redshift=redshift)
        file.attrs.update(radius=modes.radius, gaussian=modes.gaussian, no_theta=modes.no_theta)
        if modes.shot_noise is not None:
            file.attrs["shot_noise"] = modes.shot_noise
        for name, values in (("delta", modes.delta), ("theta", modes.theta)):
            if values is not None:
                file.create_dataset(name, data=values, fletcher32=True)
