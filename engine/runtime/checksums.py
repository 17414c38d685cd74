"""Stored files in which damage is seen: HDF5 that checks itself, and JSON that carries a digest."""

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import xxhash

from engine.runtime.atomic import replacing_hdf5
from engine.runtime.outputs import Kind

if TYPE_CHECKING:
    import h5py


def checked_hdf5(path: Path, kind: Kind = "data") -> AbstractContextManager["h5py.File"]:
    """As `replacing_hdf5`, in the layout of HDF5 1.10, whose headers and indices have checksums.

    Fill it with `put_array` and `put_attributes`. Any reader then gets an error where it is
    damaged, never other contents.
    """
    return replacing_hdf5(path, kind, libver=("v110", "v110"))


def put_array(group: "h5py.Group", name: str, values: np.ndarray) -> None:
    """Add a dataset with two checksums.

    Fletcher's sum accepts a chunk that has been wiped to zeros. Zlib's does not, so the data also
    pass through gzip, at the level that compresses nothing.
    """
    group.create_dataset(name, data=values, fletcher32=True, compression="gzip", compression_opts=0)


def put_attributes(node: "h5py.Group", **attributes: float | str) -> None:
    """Add attributes. Text is stored as UTF-8 bytes: HDF5 keeps other strings with no checksum."""
    for name, value in attributes.items():
        node.attrs[name] = np.bytes_(value.encode()) if isinstance(value, str) else value


def checksum_of(stated: Mapping[str, object]) -> str:
    """A digest of JSON values, which does not depend on how their file is laid out."""
    return xxhash.xxh3_128_hexdigest(json.dumps(stated, sort_keys=True).encode())
