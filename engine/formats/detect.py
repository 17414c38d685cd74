"""Open any input, by what it holds rather than by its name."""

import glob
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.formats import gadget_binary, gadget_hdf5, meshes
from engine.formats.catalogue import open_catalogue
from engine.formats.gadget import PART_NAME, open_snapshot
from engine.formats.source import Hints, Source, open_hdf5, reading
from engine.formats.tables import NPY_START, mapped_array


def locate(path: Path) -> Path | None:
    """The file that a path stands for: itself, or a part of the snapshot that it is the stem or
    the directory of."""
    if path.is_file():
        return path
    if path.is_dir():
        parts = [(each, PART_NAME.fullmatch(each.name)) for each in sorted(path.iterdir())]
        stems = {match["stem"]: each for each, match in reversed(parts) if match}
        if len(stems) != 1:
            raise InputError(f"{path}: is a directory that does not hold one snapshot; name a file")
        return next(iter(stems.values()))
    for each in sorted(path.parent.glob(glob.escape(path.name) + ".*")):
        match = PART_NAME.fullmatch(each.name)
        if each.name in (f"{path.name}.hdf5", f"{path.name}.h5") or (
            match and match["stem"] == path.name
        ):
            return each
    return None


def open_source(path: Path, hints: Hints) -> Source:
    """Read and check a file's headers, and those of its other parts. No bulk data is read."""
    found = locate(path)
    if found is None:
        raise InputError(f"{path}: no such file; check the path")
    with reading(found):
        with found.open("rb") as file:
            start = file.read(8)
        binary = gadget_binary.flavour(start)
        source = None if binary else _open_single_file(found, start, hints)
    if binary:
        source = open_snapshot(found, hints, gadget_binary.open_part, f"Gadget format {binary[0]}")
    source = source or open_snapshot(found, hints, gadget_hdf5.open_part, "Gadget HDF5")
    if source.box and hints.box and not np.isclose(source.box, hints.box, rtol=1e-4):
        raise InputError(
            f"{found}: its box is {source.box:g} Mpc/h, not {hints.box:g}; check that the files "
            "belong together, and the box and length unit that you stated"
        )
    return source


def _open_single_file(path: Path, start: bytes, hints: Hints) -> Source | None:
    """Anything but a snapshot, for which None is returned."""
    if start.startswith(NPY_START) and (array := mapped_array(path)).ndim != 2:
        return meshes.mesh_source(".npy mesh", path, array, lambda: mapped_array(path), hints)
    if not start.startswith(b"\x89HDF") and path.suffix.lower() not in (".hdf5", ".h5"):
        return open_catalogue(path, hints)
    with open_hdf5(path) as file:
        if meshes.is_modes(file):
            return meshes.open_modes(path, file)
        if gadget_hdf5.is_snapshot(file) and not hints.dataset:
            return None
        return meshes.open_hdf5_mesh(path, file, hints)
