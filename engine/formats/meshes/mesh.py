"""Meshes in HDF5, .npy and raw files, and the simulator's files of low-k modes."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.cosmology.parameters import FLAT_LCDM, Cosmology
from engine.data import Mesh, Modes
from engine.errors import InputError
from engine.formats import hdf5
from engine.formats.hdf5 import Dataset, Group, is_dataset, open_hdf5
from engine.formats.meshes.grids import Grid
from engine.formats.meshes.raw import StoredCube, open_raw, sized_header
from engine.formats.metadata.key_values import plain
from engine.formats.metadata.stated_facts import Metadata
from engine.formats.source import Hints, Source, first_bytes, reading
from engine.formats.tables.numpy_files import NPY_START, mapped_array
from engine.runtime.checksums import checked_hdf5, put_array, put_attributes

NO_WINDOW = (
    "a mesh must state the `window` (--window) that made it, to have it divided out: ngp, cic or "
    "tsc, or none if it has been already or never had one"
)

_MODES_FORMAT, _MODES_VERSION = "biastui modes", 1
_BACKGROUND = ("omega_m", "h", *FLAT_LCDM)
_KEY_NAMES = {  # of the attributes with which an HDF5 mesh may state each key
    "window": ("window", "mas", "resampler", "assignment", "massassignment", "assignmentscheme"),
    "holds": ("holds", "quantity", "field", "contents"),
    "order": ("order", "axisorder", "axes"),
}
_KEY_WORDS = {  # what those attributes may say, and the value that it means
    "window": {"none": "none", "deconvolved": "none", "compensated": "none"}
    | {"ngp": "ngp", "nnb": "ngp", "nearest": "ngp", "nearestgridpoint": "ngp"}
    | {"cic": "cic", "cloudincell": "cic", "tsc": "tsc", "triangularshapedcloud": "tsc"},
    "holds": {"delta": "delta", "overdensity": "delta", "densitycontrast": "delta"}
    | {"density": "density", "1delta": "density", "rho": "density", "counts": "counts"},
    "order": {"c": "c", "xyz": "c", "f": "fortran", "fortran": "fortran", "zyx": "fortran"},
}
_CENTRED = ("centred", "centered", "cellcentred", "cellcentered")


def require_cubic(array: "np.ndarray | Dataset") -> int:
    """The side of an array or dataset that is a cube of numbers."""
    is_cube = len(array.shape) == 3 and len(set(array.shape)) == 1 and array.size > 0
    if not is_cube or array.dtype.kind not in "fiu":
        raise InputError(f"holds {array.dtype} of shape {array.shape}, not a cubic mesh of numbers")
    return array.shape[0]


def cubes_in(file: Group) -> list[str]:
    """Names of an open HDF5 file's datasets that could be meshes."""
    held = hdf5.datasets(file).items()
    return [name for name, each in held if each.ndim == 3 and len(set(each.shape)) == 1]


def holds_mesh(file: Group, dataset: str | None) -> bool:
    """Whether an open HDF5 file, or the dataset that the user named, is a mesh and not a table."""
    if dataset and dataset in file:
        return is_dataset(file[dataset]) and file[dataset].ndim > 2
    return bool(cubes_in(file))


def _mesh_name(file: Group, dataset: str | None) -> str:
    cubes = cubes_in(file)
    name = dataset or (cubes[0] if len(cubes) == 1 else None)
    if not cubes and not dataset:
        raise InputError("holds no cubic mesh")
    if name is None or not is_dataset(file.get(name)):
        lead = f"has no dataset {name!r}" if name else "holds several meshes"
        raise InputError(f"{lead}; set `dataset` (--dataset) to one of {', '.join(cubes[:24])}")
    return name


def _stated_keys(stated: Metadata) -> dict[str, str | bool]:
    """Those of `window`, `holds`, `order` and `centred` that some attributes give."""
    texts = {
        key: plain("".join(each for each in stated.values(*names) if isinstance(each, str)))
        for key, names in _KEY_NAMES.items()
    }
    found: dict[str, str | bool] = {
        key: _KEY_WORDS[key][text] for key, text in texts.items() if text in _KEY_WORDS[key]
    }
    if stated.number("compensated", "deconvolved"):
        found["window"] = "none"
    elif texts["window"] and "window" not in found:
        raise InputError(
            f"its window is {texts['window'][:40]}, and only ngp, cic and tsc can be divided out; "
            "divide it out yourself, and set the attribute `compensated`"
        )
    if set(texts["order"]) == set("xyz") and "order" not in found:
        raise InputError(f"its axes are in the order {texts['order']}; transpose it to xyz")
    if (centred := stated.number(*_CENTRED)) is not None:
        found["centred"] = bool(centred)
    return found


def with_keys(hints: Hints, keys: dict[str, str | bool]) -> Hints:
    """The user's keys and the file's, which must agree."""
    for key, value in keys.items():
        if (given := getattr(hints, key)) and given != value:
            raise InputError(
                f"states that `{key}` is {str(value).lower()}, but you stated "
                f"{str(given).lower()}; leave out `{key}` (--{key}), or correct the file"
            )
    return replace(hints, **keys)  # type: ignore[arg-type]


def _stored_cube(path: Path, hints: Hints) -> tuple[StoredCube, Metadata]:
    """The cube in an HDF5, .npy or raw file, and what the file states of it."""
    start = first_bytes(path)
    if start.startswith(NPY_START):
        side = require_cubic(mapped_array(path))
        return StoredCube(".npy mesh", side, lambda planes: mapped_array(path)[planes]), Metadata()
    if not hdf5.is_hdf5(path, start):
        return open_raw(path, hints), Metadata()
    with open_hdf5(path) as file:
        name = _mesh_name(file, hints.dataset)
        side, stated = require_cubic(file[name]), hdf5.metadata_of(file, file[name])
    return StoredCube(
        "HDF5 mesh", side, partial(hdf5.read_rows, path, name), stated.redshift
    ), stated


def open_cube(path: Path, hints: Hints) -> tuple[Source, Grid]:
    """A mesh in an HDF5, .npy or raw file: to load whole, or to read a slab at a time.

    Unless its order is stated, it is Fortran's after a header of three sides, and otherwise C's.
    """
    stored, stated = _stored_cube(path, hints)
    own_keys = _stated_keys(stated)
    keys = with_keys(hints, own_keys)
    keys = replace(keys, order=keys.order or ("fortran" if sized_header(path) else "c"))

    def read(planes: slice) -> np.ndarray:
        with reading(path):
            return stored.read(planes)

    def load() -> Mesh:
        values = read(slice(None))
        values = values.T if keys.order == "fortran" else values
        return Mesh(values, keys.window or "none", keys.holds, keys.centred)

    faults = [] if keys.window else [NO_WINDOW]
    if stated.in_redshift_space and keys.role != "other":
        faults.append("is in redshift space, and bias is measured in real space; use another mesh")
    listed = ", ".join(f"{key} = {value}".lower() for key, value in own_keys.items())
    source = Source(
        format=stored.format,
        kind="mesh",
        files=(path,),
        load=load,
        box=stated.box_size(keys),
        redshift=stored.redshift,
        cosmology=stated.cosmology,
        side=stored.side,
        origins={"attributes": listed} if listed else {},
        notes=stored.notes,
        faults=tuple(faults),
    )
    return source, Grid(stored.side, read, keys, source)


def open_grid(path: Path, hints: Hints) -> Grid:
    """A mesh to read a slab at a time. It need not state its window."""
    with reading(path):
        source, grid = open_cube(path, hints)
        if faults := [fault for fault in source.faults if fault != NO_WINDOW]:
            raise InputError(faults[0])
        return grid


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def is_modes(file: Group) -> bool:
    """Whether an open HDF5 file was written by `write_modes`."""
    return _text(file.attrs.get("format")) == _MODES_FORMAT


def open_modes(path: Path, file: Group) -> Source:
    """The modes in an open file."""
    stated = dict(file.attrs)
    if stated["version"] > _MODES_VERSION:
        raise InputError("was written by a newer biastui; upgrade to read it")

    def load() -> Modes:
        with reading(path), open_hdf5(path) as again:
            return Modes(
                radius=float(stated["radius"]),
                delta=again["delta"][()],
                theta=again["theta"][()] if "theta" in again else None,
                shot_noise=stated.get("shot_noise"),
                gaussian=bool(stated["gaussian"]),
                no_theta=_text(stated["no_theta"]),
            )

    return Source(
        format=_MODES_FORMAT,
        kind="modes",
        files=(path,),
        load=load,
        box=float(stated["box"]),
        redshift=float(stated["redshift"]),
        cosmology={name: float(stated[name]) for name in _BACKGROUND if name in stated},
        radius=float(stated["radius"]),
    )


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
