"""Gadget's group catalogues: Gadget-4's and Arepo's HDF5, and the binaries that Quijote ships."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.formats.hdf5 import attributes, datasets, open_hdf5, whole_numbers
from engine.formats.metadata.header_cosmology import stated_parameters
from engine.formats.metadata.units import LENGTH_UNITS, UNKNOWN, Unit, matching_length, named_unit
from engine.formats.numbered_files import open_parts
from engine.formats.snapshots.gadget_hdf5 import Header, read_header
from engine.formats.snapshots.snapshot import GADGET_MASS
from engine.formats.source import BYTE_ORDERS, Hints, first_bytes
from engine.formats.tables.table import Array, Catalogue, Table, array_table, joined

_GROUPS = {"position": "GroupPos", "velocity": "GroupVel", "mass": "GroupMass"}
_SUBHALOS = {"position": "SubhaloPos", "velocity": "SubhaloVel", "mass": "SubhaloMass"}
_COUNTERS = {"Group": ("Ngroups",), "Subhalo": ("Nsubhalos", "Nsubgroups")}
_TAB_HEADER = np.dtype(
    [("here", "<i4"), ("total", "<i4"), ("ids", "<i4"), ("all_ids", "<u8"), ("files", "<u4")]
)
_TAB_ARRAYS = {  # the values that precede each array, and those in it, for each group; its type
    "GroupLen": (0, 1, "i4"),
    "GroupMass": (2, 1, "f4"),
    "GroupPos": (3, 3, "f4"),
    "GroupVel": (6, 3, "f4"),
}
_TAB_BYTES = 84
_MOST_TAB_BYTES = 256  # variants append arrays


@dataclass(frozen=True)
class _Chunk:
    path: Path
    table: Table
    count: int
    total: int
    files: int
    header: Header | None = None


def _catalogue(chunks: list[_Chunk], faults: tuple[str, ...]) -> Catalogue:
    found, total = sum(chunk.count for chunk in chunks), chunks[0].total
    if not faults and (found != total or any(chunk.total != total for chunk in chunks)):
        faults = (
            f"the header promises {total} groups but the files hold {found}; a part is missing or "
            "belongs to another output",
        )
    if not found:
        raise InputError(f"{chunks[0].path}: holds no groups")
    return Catalogue(
        joined([(chunk.path, chunk.table) for chunk in chunks if chunk.count]),
        tuple(chunk.path for chunk in chunks),
        names=_GROUPS,
        hosts_only=True,
        a_power=-1,
        faults=faults,
    )


def is_group_file(file: Any) -> bool:
    """Whether an open HDF5 file is a chunk of a group catalogue."""
    return "Ngroups_ThisFile" in attributes(file, "Header")


def _hdf5_chunk(path: Path, group: str) -> _Chunk:
    with open_hdf5(path) as file:
        stated = attributes(file, "Header")
        counter = next((name for name in _COUNTERS[group] if f"{name}_Total" in stated), "Ngroups")
        count, total, files = (
            whole_numbers(stated[name])[0]
            for name in (f"{counter}_ThisFile", f"{counter}_Total", "NumFiles")
        )
        held = datasets(file[group]) if count else {}
        for name, dataset in held.items():
            if len(dataset) != count:
                raise InputError(
                    f"{group}/{name} has {len(dataset)} rows, but the header counts {count}; the "
                    "file is damaged"
                )
        # An array over three particle types is not a vector.
        widths = {name: math.prod(each.shape[1:]) for name, each in held.items()}
        arrays = [Array(name, width) for name, width in widths.items() if "Type" not in name]
        header = read_header(file)

    def fetch(names: Sequence[str]) -> list[np.ndarray]:
        with open_hdf5(path) as again:
            return [again[group][name][()] for name in names]

    code = "Gadget-4" if "Nsubhalos_Total" in stated else "Arepo or Gadget"
    return _Chunk(path, array_table(f"{code} groups", arrays, fetch), count, total, files, header)


def open_hdf5_groups(path: Path, hints: Hints) -> Catalogue:
    """The friends-of-friends groups in every chunk or, if `dataset` says so, the subhalos."""
    group = (hints.dataset or "Group").strip("/").capitalize()
    if group not in _COUNTERS:
        raise InputError(f"{path}: `dataset` must be Group or Subhalo in a group catalogue")
    chunks, faults = open_parts(path, lambda part: _hdf5_chunk(part, group), lambda c: c.files)
    catalogue, header, box = _catalogue(chunks, faults), chunks[0].header, hints.box
    assert header is not None
    length, h = header.length, header.cosmology["h"] or hints.h
    if hints.length_unit:
        length = named_unit(hints.length_unit, LENGTH_UNITS, h, redshift=header.redshift, box=box)
    if length is None and box:
        length = matching_length(lambda unit: abs(header.box * unit / box - 1) < 1e-4, "the box")
    unfixed = "the length unit is not recorded; state `length_unit` (--length-unit), or the box"
    scaling = " times a" * (group == "Group")
    speed = Unit(header.speed, f"{header.speed:g} km/s{scaling}".removeprefix("1 "), "the format")
    catalogue = replace(
        catalogue,
        box=(length and header.box * length.size) or None,
        redshift=header.redshift,
        cosmology=stated_parameters(header.cosmology),
        units={
            "length": header.length or length or UNKNOWN,
            "mass": header.mass,
            "velocity": speed,
        },
        faults=catalogue.faults + (() if length else (unfixed,)),
    )
    if group == "Group":
        return catalogue
    note = "The catalogue's subhalos are used, centrals and satellites alike."
    return replace(catalogue, names=_SUBHALOS, a_power=0, notes=(note,))


def _tab_header(path: Path) -> tuple[Any, str] | None:
    """The header and the byte order under which a file has the length of a group_tab."""
    start = first_bytes(path, _TAB_HEADER.itemsize)
    size = path.stat().st_size - _TAB_HEADER.itemsize
    for order in BYTE_ORDERS * (size >= 0):
        header = np.frombuffer(start, _TAB_HEADER.newbyteorder(order))[0]
        count = int(header["here"])
        sane = 0 <= count <= header["total"] and 0 < header["files"] < 2**20
        if sane and size in range(_TAB_BYTES * count, _MOST_TAB_BYTES * count + 1, 4 * count or 1):
            return header, order
    return None


def is_group_tab(path: Path) -> bool:
    """Whether a file is named as Gadget's binary groups are, or is laid out as they are."""
    found = _tab_header(path)
    size = path.stat().st_size - _TAB_HEADER.itemsize
    exact = found and size == _TAB_BYTES * int(found[0]["here"])
    return bool(exact) or (path.name.startswith("group_tab") and path.suffix[1:].isdecimal())


def _tab_chunk(path: Path) -> _Chunk:
    if (found := _tab_header(path)) is None:
        raise InputError(
            f"its {path.stat().st_size} bytes do not fit the groups in its header; it is "
            "truncated, damaged, or not in the layout of Quijote's group_tab files"
        )
    header, order = found
    count = int(header["here"])

    def array(name: str) -> np.ndarray:
        before, width, kind = _TAB_ARRAYS[name]
        offset = _TAB_HEADER.itemsize + 4 * before * count
        return np.fromfile(path, order + kind, width * count, offset=offset).reshape(count, width)

    arrays = [Array(name, width) for name, (_, width, _) in _TAB_ARRAYS.items()]
    table = array_table("Gadget FoF groups", arrays, lambda names: [*map(array, names)])
    return _Chunk(path, table, count, int(header["total"]), int(header["files"]))


def open_binary_groups(path: Path, hints: Hints) -> Catalogue:
    """Every group_tab file of an output. They state no box, time or units."""
    catalogue, box = _catalogue(*open_parts(path, _tab_chunk, lambda chunk: chunk.files)), hints.box
    length = None
    if box:
        largest = np.nanmax(catalogue.table.read([2], True), initial=0)
        length = matching_length(lambda unit: 0.1 < largest * unit / box < 1.1, "the box")
    units = {
        "length": length or Unit(1e-3, "kpc/h", "Quijote's convention"),
        "mass": GADGET_MASS,
        "velocity": Unit(1.0, "km/s times a", "the format"),
    }
    return replace(catalogue, units=units)
