"""Meshes in HDF5, .npy and raw files, and the simulator's files of low-k modes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from engine.cosmology.parameters import FLAT_LCDM, Cosmology
from engine.data import Mesh, Modes
from engine.errors import InputError
from engine.formats.hdf5 import datasets, is_hdf5, metadata_of, open_hdf5
from engine.formats.meshes.mesh_keys import stated_keys, with_keys
from engine.formats.meshes.raw import RawMesh, open_raw, stored_order
from engine.formats.metadata.stated_facts import Metadata
from engine.formats.source import Hints, Source, first_bytes, reading
from engine.formats.tables.table_files import NPY_START, mapped_array
from engine.runtime.checksums import checked_hdf5, put_array, put_attributes

NO_WINDOW = (
    "a mesh must state the `window` (--window) that made it, to have it divided out: ngp, cic or "
    "tsc, or none if it has been already or never had one"
)

_MODES_FORMAT, _MODES_VERSION = "biastui modes", 1
_BACKGROUND = ("omega_m", "h", *FLAT_LCDM)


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


def cubes_in(file: Any) -> list[str]:
    """Names of an open HDF5 file's datasets that could be meshes."""
    held = datasets(file).items()
    return [name for name, each in held if each.ndim == 3 and len(set(each.shape)) == 1]


def holds_mesh(file: Any, dataset: str | None) -> bool:
    """Whether an open HDF5 file, or the dataset that the user named, is a mesh and not a table."""
    if dataset and dataset in file:
        return getattr(file[dataset], "ndim", 0) > 2
    return bool(cubes_in(file))


def _mesh_name(file: Any, dataset: str | None) -> str:
    cubes = cubes_in(file)
    name = dataset or (cubes[0] if len(cubes) == 1 else None)
    if not cubes and not dataset:
        raise InputError("holds no cubic mesh")
    if name is None or not hasattr(file.get(name), "shape"):
        lead = f"has no dataset {name!r}" if name else "holds several meshes"
        raise InputError(f"{lead}; set `dataset` (--dataset) to one of {', '.join(cubes[:24])}")
    return name


def _statements(path: Path, hints: Hints) -> Metadata:
    if not is_hdf5(path, first_bytes(path)):
        return Metadata()
    with open_hdf5(path) as file:
        return metadata_of(file, file[_mesh_name(file, hints.dataset)])


def mesh_hints(path: Path, hints: Hints) -> Hints:
    """The user's keys, with those that any mesh states of itself, and with its order."""
    hints = with_keys(hints, stated_keys(_statements(path, hints)))
    return replace(hints, order=stored_order(path, hints))


def open_cube(path: Path, given: Hints) -> tuple[Source, Callable[[slice], np.ndarray]]:
    """A mesh, and a function that reads some of the planes along its first stored axis."""
    start, stated, hints = first_bytes(path), _statements(path, given), mesh_hints(path, given)
    notes: tuple[str, ...] = ()
    if is_hdf5(path, start):
        with open_hdf5(path) as file:
            name = _mesh_name(file, hints.dataset)
            form, side, redshift = "HDF5 mesh", require_cubic(file[name]), stated.redshift

        def stored(planes: slice) -> np.ndarray:
            with open_hdf5(path) as again:
                return again[name][planes]
    else:
        npy = start.startswith(NPY_START)
        raw = RawMesh(lambda: mapped_array(path), None, ()) if npy else open_raw(path, given)
        mapped, redshift, notes = raw.mapped, raw.redshift, raw.notes
        form, side = ".npy mesh" if npy else "raw mesh", require_cubic(mapped())

        def stored(planes: slice) -> np.ndarray:
            return mapped()[planes]  # mapped afresh, so that pages already read are let go

    def read(planes: slice) -> np.ndarray:
        with reading(path):
            return stored(planes)

    def load() -> Mesh:
        values = read(slice(None))
        values = values.T if hints.order == "fortran" else values
        return Mesh(values, hints.window or "none", hints.holds, hints.centred)

    faults = [] if hints.window else [NO_WINDOW]
    if stated.in_redshift_space and hints.role != "other":
        faults.append("is in redshift space, and bias is measured in real space; use another mesh")
    keys = {key: f"{value}".lower() for key, value in stated_keys(stated).items()}
    source = Source(
        form,
        "mesh",
        (path,),
        load,
        stated.box_size(hints),
        redshift,
        stated.cosmology,
        side=side,
        origins={"attributes": ", ".join(map(" = ".join, keys.items()))} if keys else {},
        notes=notes,
        faults=tuple(faults),
    )
    return source, read


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def is_modes(file: Any) -> bool:
    """Whether an open HDF5 file was written by `write_modes`."""
    return _text(file.attrs.get("format")) == _MODES_FORMAT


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
                _text(stated["no_theta"]),
            )

    box, redshift, radius = (float(stated[key]) for key in ("box", "redshift", "radius"))
    cosmology = {name: float(stated[name]) for name in _BACKGROUND if name in stated}
    return Source(_MODES_FORMAT, "modes", (path,), load, box, redshift, cosmology, radius=radius)


def write_modes(
    path: Path, modes: Modes, box: float, redshift: float, cosmology: Cosmology
) -> None:
    """Write a field's modes, under checksums; docs/formats.md gives their order."""
    with checked_hdf5(path) as file:
        put_attributes(file, format=_MODES_FORMAT, version=_MODES_VERSION)
        put_attributes(file, box=box, redshift=redshift, radius=modes.radius)
        put_attributes(file, **{name: getattr(cosmology, name) for name in _BACKGROUND})
        put_attributes(file, gaussian=modes.gaussian, no_theta=modes.no_theta)
        if modes.shot_noise is not None:
            put_attributes(file, shot_noise=modes.shot_noise)
        for name, values in (("delta", modes.delta), ("theta", modes.theta)):
            if values is not None:
                put_array(file, name, values)
