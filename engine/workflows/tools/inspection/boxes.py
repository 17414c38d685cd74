"""Describing what lies in a periodic box: particles, halos, meshes and modes."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.cosmology.parameters import Cosmology
from engine.data import Halos, Mesh, Modes, Particles, Snapshot
from engine.errors import InputError
from engine.field.box_filling import Extent
from engine.formats.detect import examine
from engine.formats.hdf5 import is_hdf5, metadata_of, open_hdf5
from engine.formats.meshes.mesh import NO_WINDOW, cubes_in
from engine.formats.metadata.units import UNKNOWN
from engine.formats.source import Hints, Source, first_bytes, reading
from engine.formats.tables.columns import MissingColumnError
from engine.renormalisation.suite import usual_cutoffs
from engine.runtime.parallel import Progress, silent
from engine.workflows.suite.inputs import bytes_to_measure
from engine.workflows.suite.setup import Setup
from engine.workflows.tools.inspection.result import Inspection, Memory, Ranges, cause_of

_SNAPSHOT_MASS = 1e10  # Msun/h; the unit of a snapshot's weights
_FACTS = {"types": "by type", "attributes": "it states"}  # among a source's origins


def describe_source(
    source: Source, path: Path, hints: Hints, progress: Progress, most_read: float
) -> Inspection:
    """An opened input. If it has more than `most_read` particles, only its headers are used."""
    box = source.box or hints.box
    redshift = hints.redshift if source.redshift is None else source.redshift
    origins = {}
    if box is not None:
        origins["box"] = "you stated it" if source.box is None else "the header"
    if redshift is not None:
        origins["redshift"] = "you stated it" if source.redshift is None else "the header"
    result = Inspection(
        path=source.files[0],
        format=source.format,
        kind=source.kind,
        count=sum(source.species) or None,
        box=box,
        redshift=redshift,
        files=len(source.files),
        bytes=sum(file.stat().st_size for file in source.files),
        cosmology=source.cosmology,
        units=source.units,
        origins=origins | {key: text for key, text in source.origins.items() if key not in _FACTS},
        facts={name: source.origins[key] for key, name in _FACTS.items() if key in source.origins},
        headings=source.headings,
        columns=source.columns,
        memory=_memory(source, box, redshift),
        problems=[fault for fault in source.faults if fault != NO_WINDOW],
        warnings=list(source.notes),
    )
    if box is None and not result.problems:
        result.warnings.append("No box size is stated: give `box` (--box), in Mpc/h.")
    if sum(source.species) > most_read:
        result.warnings.append("Only the headers were read; --all reads every particle.")
        return result
    match source.load():
        case Modes() as modes:
            result.count = len(modes.delta)
            result.facts = {"largest k, h/Mpc": 2 * np.pi * modes.radius / (box or np.nan)}
        case Mesh() as mesh:
            _add_mesh(result, mesh)
        case Snapshot() as snapshot:
            _add_points(result, snapshot.chunks(snapshot.has_velocities), snapshot.count, progress)
        case Particles() as points:
            _add_points(result, [points], points.count, silent)
            try:
                _add_halos(result, examine(path, replace(hints, role="halos", velocities=False)))
            except MissingColumnError:  # It has no masses.
                result.warnings += points.notes
            except InputError as error:
                result.warnings.append(f"Not usable as halos: {cause_of(error, result.path)}.")
    return result


def _add_points(
    result: Inspection, chunks: Iterable[Particles], count: int, progress: Progress
) -> None:
    """Add the points' ranges, and any problem with their values or with how they fill the box."""
    ranges, extent, done = Ranges(), Extent(count), 0
    for chunk in chunks:
        ranges.add_points(chunk)
        if result.kind == "snapshot" and "mass" in result.units:
            weights = np.broadcast_to(chunk.weights, chunk.count).astype(float)
            ranges.add("mass", "Msun/h", _SNAPSHOT_MASS * weights)
        elif np.ndim(chunk.weights):
            ranges.add("weight", "", np.asarray(chunk.weights))
        extent.include(chunk.positions)
        done += chunk.count
        progress("Reading", done, count)
    found = list(ranges)
    if result.units.get("length") is UNKNOWN:
        found = [replace(each, unit="as stored") if each.name in "xyz" else each for each in found]
    result.count, result.ranges = count, found
    result.problems += [
        f"{r.missing} values of {r.name} are NaN or infinite" for r in found if r.missing
    ]
    if result.box and not result.problems:
        try:
            if shortfall := extent.shortfall(result.box):
                result.problems.append(shortfall)
        except InputError as overfilled:
            result.problems.append(str(overfilled))


def _add_halos(result: Inspection, source: Source) -> None:
    """Add what a table gives when it is read as halos."""
    halos = source.load()
    assert isinstance(halos, Halos)
    result.kind = "halos"
    result.units = {**result.units, **source.units}
    result.columns = {**result.columns, **source.columns}
    result.facts = {
        "host halos": len(halos.masses),
        "mass definition": source.mass_definition or "",
    }
    result.ranges += Ranges().add("mass", "Msun/h", halos.masses)
    result.warnings += halos.notes


def _memory(source: Source, box: float | None, redshift: float | None) -> Memory | None:
    if not box or source.kind not in ("snapshot", "mesh"):
        return None
    side = source.side or round(np.cbrt(sum(source.species)))
    try:
        setup = Setup(box, usual_cutoffs(box, side), redshift or 0.0, Cosmology())
        mesh = source.side or setup.painting(source.species).side
    except InputError:  # too few particles to measure
        return None
    return Memory(
        bytes=bytes_to_measure(setup, source, [source]), cutoffs=list(setup.cutoffs), mesh=mesh
    )


def _add_mesh(result: Inspection, mesh: Mesh) -> None:
    ranges, whole = Ranges(), True
    for plane in mesh.values:
        ranges.add("value", "", plane)
        whole = whole and bool((plane == np.round(plane)).all())
    (values,) = ranges
    holds = "delta" if values.min < 0 else "counts" if whole else "density"
    result.facts = {
        **result.facts,
        "cells a side": len(mesh.values),
        "type": str(mesh.values.dtype),
        "seems to hold": holds,
    }
    result.count, result.ranges = mesh.values.size, [values]
    if values.missing:
        result.problems.append(f"{values.missing} cells are NaN or infinite")


def describe_several_meshes(path: Path, hints: Hints) -> Inspection | None:
    """An HDF5 file from which a mesh has yet to be chosen, or None for any other file."""
    if hints.dataset or not is_hdf5(path, first_bytes(path)):
        return None
    with open_hdf5(path) as file:
        if len(names := cubes_in(file)) < 2 or "PartType1" in file:
            return None
        facts = {name: f"{len(file[name])}^3 {file[name].dtype}" for name in names}
    problem = "it holds several meshes; choose one with `dataset` (--dataset)"
    return Inspection(
        path=path, format="HDF5 mesh", kind="mesh", box=hints.box, facts=facts, problems=[problem]
    )


def add_box_attribute(result: Inspection, path: Path, dataset: str | None) -> None:
    """Show any BoxSize attribute. A run does not trust it, because it has no unit."""
    with reading(path), open_hdf5(path) as file:
        node = file.get(dataset or next(iter(cubes_in(file)), "/"), file)
        result.box = metadata_of(file, node).number("BoxSize") or None
    if result.box:
        origin = "BoxSize, if that is in Mpc/h; a run must be told"
        result.origins = {**result.origins, "box": origin}
