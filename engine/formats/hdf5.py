"""Opening HDF5 files, and what their attributes state."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine.errors import InputError
from engine.formats.metadata.stated_facts import Metadata
from engine.formats.source import reading, refusing

if TYPE_CHECKING:  # h5py is slow to import, and a text file does not need it
    import h5py

Group: TypeAlias = "h5py.Group"  # an open file is one too
Dataset: TypeAlias = "h5py.Dataset"

_HEADERS = ("header", "units", "unitinfo", "simulationinfo", "cosmology", "parameters", "metadata")


def is_hdf5(path: Path, start: bytes) -> bool:
    """Whether a file that starts with these bytes is HDF5, or is meant to be."""
    return start.startswith(b"\x89HDF") or path.suffix.lower() in (".hdf5", ".h5")


@contextmanager
def open_hdf5(path: Path) -> Iterator[Group]:
    """Open for reading without a lock, which Lustre and read-only mounts may not grant."""
    import h5py
    import hdf5plugin  # noqa: F401  (registers Blosc, which Quijote's snapshots use)

    try:
        opened = h5py.File(path, "r", locking=False)
    except OSError as error:
        if "locking flag" not in str(error):
            raise
        opened = h5py.File(path, "r")  # to share the lock of the caller, who has it open already
    with refusing("is damaged, or lacks what its format promises", KeyError, RuntimeError), opened:
        yield opened


def is_dataset(node: object) -> bool:
    """Whether a member of a file is a dataset, and not a group or a broken link."""
    import h5py

    return isinstance(node, h5py.Dataset)


def read_all(path: Path, group: str, names: Sequence[str]) -> list[np.ndarray]:
    """Open a file, and read these datasets of a group whole."""
    with open_hdf5(path) as file:
        return [file[group][name][()] for name in names]


def read_rows(path: Path, name: str, rows: slice) -> np.ndarray:
    """Open a file, and read a part of one dataset along its first axis."""
    with open_hdf5(path) as file:
        return file[name][rows]


def attributes(file: Group, *groups: str) -> dict[str, Any]:
    """The attributes of those groups that a file has. A later group's take precedence."""
    return {name: value for g in groups if g in file for name, value in file[g].attrs.items()}


def number(value: ArrayLike) -> float:
    """An attribute that writers store as a scalar or as an array of equal values."""
    values = np.ravel(value)
    if values.dtype.kind not in "fiub":
        raise InputError(f"the header holds {value!r} where a number belongs")
    if len(values) == 0 or not np.allclose(values, values[0], equal_nan=True):
        raise InputError(f"the header holds {values} where one number belongs; is the box a cube?")
    return float(values[0])


def number_in(stated: Mapping[str, ArrayLike], name: str, default: float = 0.0) -> float:
    """The attribute of this name as a `number`, or the default if there is none."""
    return number(stated.get(name, default))


def whole_numbers(value: ArrayLike) -> tuple[int, ...]:
    """An attribute that holds counts."""
    values = np.ravel(value)
    if values.dtype.kind not in "fiu" or not ((values >= 0) & (values < 2.0**62)).all():
        raise InputError(f"the header holds {values} where counts belong; it is damaged")
    return tuple(map(int, values))


def datasets(group: Group) -> dict[str, Dataset]:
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


def virtual_sources(path: Path, dataset: Dataset) -> set[Path]:
    """The other files that a dataset is made of. HDF5 would read a lost one as zeros."""
    sources = dataset.virtual_sources() if dataset.is_virtual else ()
    wanted = {(path.parent / s.file_name, s.dset_name) for s in sources if s.file_name != "."}
    for sibling, name in sorted(wanted):
        if not sibling.exists():
            raise InputError(f"is a virtual file, and its part {sibling} is missing")
        with reading(sibling), open_hdf5(sibling) as file:
            file[name]
    return {sibling for sibling, _ in wanted}


def readable_attributes(node: "Group | Dataset") -> dict[str, Any]:
    """A node's attributes, less any of a type that NumPy lacks."""
    found = {}
    for name in node.attrs:
        with suppress(OSError, TypeError):
            found[name] = node.attrs[name]
    return found


def _group_metadata(group: Group) -> Metadata:
    """What a group's headers state, then its own attributes and its datasets of one value."""
    names = sorted(filter(is_header, group), key=lambda name: _HEADERS.index(name.lower()))
    headers = {name: group[name] for name in names if isinstance(group.get(name), Mapping)}
    return Metadata.of(*({n: _stated_in(each)} for n, each in headers.items()), _stated_in(group))


def is_header(name: str) -> bool:
    """Whether a group's path is one such as /Header, which describes the data and holds none."""
    return name.rpartition("/")[2].lower() in _HEADERS


def _stated_in(group: Group) -> dict[str, object]:
    shapes = [(), (1,), (3,)] if is_header(group.name) else [(), (1,)]
    members = ((name, group.get(name)) for name in group if name.lower() != "z")  # a coordinate
    scalars = {
        name: each[()] for name, each in members if is_dataset(each) and each.shape in shapes
    }
    return scalars | readable_attributes(group)


def metadata_of(file: Group, node: "Group | Dataset") -> Metadata:
    """What a dataset or group states, then each group above it, with their /Header and the like."""
    found = Metadata()
    if is_dataset(node):
        found, node = Metadata.of(readable_attributes(node)), node.parent
    while node.name != "/":
        found, node = found + _group_metadata(node), node.parent
    return found + _group_metadata(file)
