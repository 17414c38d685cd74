"""Open any input, by what it holds rather than by its name."""

import glob
from dataclasses import replace
from pathlib import Path

from engine.errors import InputError
from engine.formats import abacus
from engine.formats.catalogues import gadget_groups, velociraptor
from engine.formats.catalogues.catalogue import Catalogue
from engine.formats.catalogues.loading import catalogue_source
from engine.formats.catalogues.text_finders import open_finder_table
from engine.formats.hdf5 import is_hdf5, open_hdf5
from engine.formats.meshes import mesh, raw
from engine.formats.numbered_files import output_stem
from engine.formats.snapshots import gadget_binary, gadget_hdf5, tipsy
from engine.formats.snapshots.snapshot import open_snapshot
from engine.formats.source import Hints, Role, Source, box_conflict, first_bytes, reading
from engine.formats.tables.numpy_files import NPY_START, mapped_array
from engine.formats.tables.table_files import open_table
from engine.runtime.outputs import note_inputs

_SUBSET = "prevmostboundonly"  # Gadget-4 keeps such particles beside each snapshot
_GROUP_STEMS = ("group_tab", "fof_subhalo_tab", "fof_tab")  # they share a folder with IDs and trees


def locate(path: Path, role: Role = "other") -> Path | None:
    """The file to open for a path, or None if there is none.

    The path may be a file, the stem of an output's numbered files, or a directory of one output.
    """
    if path.is_file():
        return path
    if path.is_dir():
        return abacus.first_slab(path, role) or _only_output(path, role)
    named = sorted(path.parent.glob(glob.escape(path.name) + ".*"))
    return next((each for each in named if output_stem(each.name) == path.name), None)


def _only_output(directory: Path, role: Role) -> Path:
    files = sorted(filter(Path.is_file, directory.iterdir()), reverse=True)
    stems = {s: each for each in files if (s := output_stem(each.name)) and _SUBSET not in s}
    for wanted in ("snap", _GROUP_STEMS) if role == "matter" else (_GROUP_STEMS,):
        stems = {stem: each for stem, each in stems.items() if stem.startswith(wanted)} or stems
    if role != "matter":  # VELOCIraptor writes several kinds of file for each output
        stems = {stem: each for stem, each in stems.items() if ".properties" in stem} or stems
    if len(stems) != 1:
        held = ", ".join(sorted(stems)[:6]) or "no snapshot or catalogue"
        raise InputError(f"{directory}: is a directory that holds {held}; name one file")
    return next(iter(stems.values()))


def existing(path: Path, role: Role = "other") -> Path:
    """The file that `locate` finds. A missing one is refused."""
    if found := locate(path, role):
        return found
    has_pattern = any(mark in str(path) for mark in "*?{")
    remedy = "the only pattern is a study's {id}" if has_pattern else "check the path"
    raise InputError(f"{path}: no such file; {remedy}")


def open_source(path: Path, hints: Hints) -> Source:
    """Read and check a file's headers, and those of its other parts. No bulk data is read."""
    source = examine(path, hints)
    if source.faults:
        raise InputError(f"{source.files[0]}: {source.faults[0]}")
    return source


def examine(path: Path, hints: Hints) -> Source:
    """Open a file to describe it. Unlike `open_source`, this returns one that has `faults`."""
    found = existing(path, hints.role)
    with reading(found):
        opened = _open(found, hints, whole_output=path.is_dir() and found.parent != path)
        if hints.properties and not (hints.role == "halos" and isinstance(opened, Catalogue)):
            raise InputError('`properties` are read only from a table, with the role "halos"')
        source = catalogue_source(opened, hints) if isinstance(opened, Catalogue) else opened
    note_inputs(*source.files)
    if mismatch := box_conflict(hints.box, source.box):
        return replace(source, faults=(*source.faults, mismatch))
    return source


def _open(path: Path, hints: Hints, *, whole_output: bool) -> Source | Catalogue:
    """Hand a file to the reader of its format. One that no reader claims is tried as a table."""
    start = first_bytes(path)
    npy_cube = start.startswith(NPY_START) and mapped_array(path).ndim > 2
    if hints.raw or npy_cube or raw.sized_header(path) is not None:
        return mesh.open_cube(path, hints)[0]
    if is_hdf5(path, start):
        return _open_hdf5(path, hints)
    if start.startswith(abacus.ASDF_START):
        return abacus.open_asdf(path, hints, whole_output=whole_output)
    if gadget_groups.is_group_tab(path):
        return gadget_groups.open_binary_groups(path, hints)
    if gadget_binary.flavour(start):
        return open_snapshot(path, hints, gadget_binary.open_part)
    if tipsy.family_counts(start):
        return open_snapshot(path, hints, lambda part: tipsy.open_part(part, hints.box))
    if velociraptor.is_text_properties(path):
        return velociraptor.open_properties(path, hints)
    return open_finder_table(path, hints.dataset)


def _open_hdf5(path: Path, hints: Hints) -> Source | Catalogue:
    with open_hdf5(path) as file:
        if mesh.is_modes(file):
            return mesh.open_modes(path, file)
        if gadget_groups.is_group_file(file):
            return gadget_groups.open_hdf5_groups(path, hints)
        if velociraptor.is_properties(file):
            return velociraptor.open_properties(path, hints)
        if gadget_hdf5.is_snapshot(file) and not hints.dataset:
            return open_snapshot(path, hints, lambda part: gadget_hdf5.open_part(part, hints))
        if hints.role != "halos" and mesh.holds_mesh(file, hints.dataset):
            return mesh.open_cube(path, hints)[0]
        return Catalogue(open_table(path, 3, hints.dataset), files=(path,))
