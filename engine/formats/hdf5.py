"""Opening HDF5 files, and what their attributes state."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.formats.metadata.key_values import KeyValues, key_values_of
from engine.formats.metadata.stated_facts import Metadata
from engine.formats.source import reading

_HEADERS = ("header", "units", "unitinfo", "simulationinfo", "cosmology", "parameters", "metadata")


def is_hdf5(path: Path, start: bytes) -> bool:
    """Whether a file that starts with these bytes is HDF5, or is meant to be."""
    return start.startswith(b"\x89HDF") or path.suffix.lower() in (".hdf5", ".h5")


@contextmanager
def open_hdf5(path: Path) -> Iterator[Any]:
    """Open for reading without a lock, which Lustre and read-only mounts may not grant."""
    import h5py
    import hdf5plugin  # noqa: F401  (registers Blosc, which Quijote's snapshots use)

    try:
        opened = h5py.File(path, "r", locking=False)
    except OSError as error:
        if "locking flag" not in str(error):
            raise
        opened = h5py.File(path, "r")  # to share the lock of the caller, who has it open already
    try:
        with opened as file:
            yield file
    except (KeyError, RuntimeError) as error:
        raise InputError(f"is damaged, or lacks what its format promises: {error}") from None


def attributes(file: Any, *groups: str) -> dict[str, Any]:
    """The attributes of those groups that a file has. A later group's take precedence."""
    return {name: value for g in groups if g in file for name, value in file[g].attrs.items()}


def number(value: Any) -> float:
    """An attribute that writers store as a scalar or as an array of equal values."""
    values = np.ravel(value)
    if values.dtype.kind not in "fiub":
        raise InputError(f"the header holds {value!r} where a number belongs")
    if len(values) == 0 or not np.allclose(values, values[0], equal_nan=True):
        raise InputError(f"the header holds {values} where one number belongs; is the box a cube?")
    return float(values[0])


def whole_numbers(value: Any) -> tuple[int, ...]:
    """An attribute that holds counts."""
    values = np.ravel(value)
    if values.dtype.kind not in "fiu" or not ((values >= 0) & (values < 2.0**62)).all():
        raise InputError(f"the header holds {values} where counts belong; it is damaged")
    return tuple(map(int, values))


def datasets(group: Any) -> dict[str, Any]:
    """Every dataset of numbers or records below a group, by its path from there."""
    names: list[str] = []
    group.visit(names.append)
    found = {}
    for name in names:
        try:
            if (node := group[name]).shape and node.dtype.kind in "fiuV":
                found[name] = node
        except (AttributeError, TypeError):  # a group; or 48-bit IDs, which NumPy has no type for
            continue
    return found


def virtual_sources(path: Path, dataset: Any) -> set[Path]:
    """The other files that a dataset is made of. HDF5 would read a lost one as zeros."""
    sources = dataset.virtual_sources() if dataset.is_virtual else ()
    wanted = {(path.parent / s.file_name, s.dset_name) for s in sources if s.file_name != "."}
    for sibling, name in sorted(wanted):
        if not sibling.exists():
            raise InputError(f"is a virtual file, and its part {sibling} is missing")
        with reading(sibling), open_hdf5(sibling) as file:
            file[name]
    return {sibling for sibling, _ in wanted}


def readable_attributes(node: Any) -> dict[str, Any]:
    """A node's attributes, less any of a type that NumPy lacks."""
    found = {}
    for name in node.attrs:
        with suppress(OSError, TypeError):
            found[name] = node.attrs[name]
    return found


def _layers(group: Any) -> Iterator[KeyValues]:
    """What a group's headers state, then its own attributes and its datasets of one value."""
    for name in sorted(filter(is_header, group), key=lambda name: _HEADERS.index(name.lower())):
        if hasattr(header := group.get(name), "keys"):
            yield key_values_of({name: _stated_in(header)})
    yield key_values_of(_stated_in(group))


def is_header(name: str) -> bool:
    """Whether a group's path is one such as /Header, which describes the data and holds none."""
    return name.rpartition("/")[2].lower() in _HEADERS


def _stated_in(group: Any) -> dict[str, Any]:
    shapes = [(), (1,), (3,)] if is_header(group.name) else [(), (1,)]
    members = ((name, group.get(name)) for name in group if name.lower() != "z")  # a coordinate
    scalars = {name: each[()] for name, each in members if getattr(each, "shape", None) in shapes}
    return scalars | readable_attributes(group)


def metadata_of(file: Any, node: Any) -> Metadata:
    """What a dataset or group states, then each group above it, with their /Header and the like."""
    layers = []
    if hasattr(node, "shape"):
        layers, node = [key_values_of(readable_attributes(node))], node.parent
    while node.name != "/":
        layers, node = [*layers, *_layers(node)], node.parent
    return Metadata([*layers, *_layers(file)])
