"""Gadget's group catalogues: Gadget-4's and Arepo's HDF5, and the binaries that Quijote ships."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.formats.catalogues.catalogue import Catalogue, CataloguePart, whole_catalogue
from engine.formats.hdf5 import Group, attributes, datasets, open_hdf5, read_all, whole_numbers
from engine.formats.metadata import units
from engine.formats.metadata.header_cosmology import stated_parameters
from engine.formats.metadata.units import LENGTH, UNKNOWN, Unit
from engine.formats.snapshots.gadget_hdf5 import read_header
from engine.formats.snapshots.snapshot import GADGET_MASS
from engine.formats.source import BYTE_ORDERS, Hints, first_bytes
from engine.formats.tables.table import array_table

_GROUPS = {"position": "GroupPos", "velocity": "GroupVel", "mass": "GroupMass"}
_SUBHALOS = {"position": "SubhaloPos", "velocity": "SubhaloVel", "mass": "SubhaloMass"}
_COUNTERS = {"Group": ("Ngroups",), "Subhalo": ("Nsubhalos", "Nsubgroups")}
_ALL_SUBHALOS = "The catalogue's subhalos are used, centrals and satellites alike."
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


def is_group_file(file: Group) -> bool:
    """Whether an open HDF5 file is a part of a group catalogue."""
    return "Ngroups_ThisFile" in attributes(file, "Header")


def _hdf5_part(path: Path, group: str) -> CataloguePart:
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
        shapes = [(name, each.shape[1:]) for name, each in held.items() if "Type" not in name]
        read_header(file)  # which refuses a damaged one
    code = "Gadget-4" if "Nsubhalos_Total" in stated else "Arepo or Gadget"
    table = array_table(f"{code} groups", shapes, {}, partial(read_all, path, group))
    return CataloguePart(path, table, count=count, total=total, files=files)


def open_hdf5_groups(path: Path, hints: Hints) -> Catalogue:
    """The friends-of-friends groups in every part or, if `dataset` says so, the subhalos."""
    group = (hints.dataset or "Group").strip("/").capitalize()
    if group not in _COUNTERS:
        raise InputError("`dataset` must be Group or Subhalo in a group catalogue")
    catalogue = whole_catalogue(path, partial(_hdf5_part, group=group), "groups")
    with open_hdf5(catalogue.files[0]) as file:
        header = read_header(file)
    length, h, box = header.length, header.cosmology["h"] or hints.h, hints.box
    if hints.length_unit:
        length = units.named_unit(hints.length_unit, LENGTH, h, redshift=header.redshift, box=box)
    if length is None and box:
        length = units.length_of_box(header.box, box)
    unfixed = "the length unit is not recorded; state `length_unit` (--length-unit), or the box"
    subhalos = group == "Subhalo"
    speed = units.speed_unit(header.speed.size, "the format", "" if subhalos else " times a")
    return replace(
        catalogue,
        box=(length and header.box * length.size) or None,
        redshift=header.redshift,
        cosmology=stated_parameters(header.cosmology),
        units={
            "length": header.length or length or UNKNOWN,
            "mass": header.mass,
            "velocity": speed,
        },
        names=_SUBHALOS if subhalos else _GROUPS,
        hosts_only=True,
        a_power=0 if subhalos else -1,
        notes=(_ALL_SUBHALOS,) if subhalos else (),
        faults=catalogue.faults + (() if length else (unfixed,)),
    )


def _tab_header(path: Path) -> tuple[np.void, str] | None:
    """The header and the byte order under which a file has the length of a group_tab."""
    start = first_bytes(path, _TAB_HEADER.itemsize)
    size = path.stat().st_size - _TAB_HEADER.itemsize
    for order in BYTE_ORDERS if size >= 0 else ():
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


def _tab_part(path: Path) -> CataloguePart:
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

    shapes = [(name, (width,)) for name, (_, width, _) in _TAB_ARRAYS.items()]
    table = array_table("Gadget FoF groups", shapes, {}, lambda names: [*map(array, names)])
    return CataloguePart(path, table, count, total=int(header["total"]), files=int(header["files"]))


def open_binary_groups(path: Path, hints: Hints) -> Catalogue:
    """Every group_tab file of an output. They state no box, time or units."""
    catalogue, box = whole_catalogue(path, _tab_part, "groups"), hints.box
    length = None
    if box:
        largest = np.nanmax(catalogue.table.read([2], True), initial=0)
        length = units.matching_length(lambda unit: 0.1 < largest * unit / box < 1.1, "the box")
    usual = {
        "length": length or Unit(1e-3, "kpc/h", "Quijote's convention"),
        "mass": GADGET_MASS,
        "velocity": Unit(1.0, "km/s times a", "the format"),
    }
    return replace(catalogue, units=usual, names=_GROUPS, hosts_only=True, a_power=-1)
