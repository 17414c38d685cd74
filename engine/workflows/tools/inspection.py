"""What a file holds, where each fact came from, and anything suspicious about it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.cosmology.theory import amplitude_fault
from engine.data import Halos, Mesh, Modes, Particles, Snapshot
from engine.errors import InputError
from engine.field.box_filling import Extent
from engine.formats.detect import examine, existing
from engine.formats.functions.spectra import is_spectrum, read_spectrum
from engine.formats.hdf5 import is_hdf5, metadata_of, open_hdf5
from engine.formats.meshes.mesh import NO_WINDOW, cubes_in
from engine.formats.metadata.units import UNKNOWN, Unit
from engine.formats.source import Hints, Source, first_bytes, reading
from engine.formats.surveys import masks
from engine.formats.surveys.galaxies import is_on_the_sky, read_galaxies, sky_columns
from engine.formats.tables.columns import MissingColumnError
from engine.formats.tables.table import Table
from engine.formats.tables.table_files import open_table
from engine.renormalisation.suite import usual_cutoffs
from engine.runtime.parallel import Progress, silent
from engine.workflows.suite.inputs import bytes_to_measure
from engine.workflows.suite.realisation import Setup
from engine.workflows.tools.value_ranges import Range, Ranges

MOST_READ = 2**28  # particles that are read unless the user asks for more
_FACTS = {"types": "by type", "attributes": "it states"}  # among a source's origins
_LEAST_AREA = 400  # square degrees that a million directions measure to 1%
_MOST_RANGES = 16  # of a table whose columns mean nothing to us


@dataclass(frozen=True)
class Memory:
    """The bytes that measuring one such realisation takes, at the usual cutoffs for its box."""

    bytes: float
    cutoffs: list[float]
    mesh: int


@dataclass(frozen=True)
class Inspection:
    """A file and its other parts. `count` is of particles, rows, cells, modes or polygons.

    `box` is in Mpc/h. `origins` says where facts came from, `headings` names a table's columns or
    an HDF5 file's meshes, and `columns` are those that would be used. `problems` stop a run.
    """

    path: Path
    format: str
    kind: str
    count: int | None
    box: float | None = None
    redshift: float | None = None
    files: int = 1
    bytes: int = 0
    cosmology: Mapping[str, float] = field(default_factory=dict)
    units: Mapping[str, Unit] = field(default_factory=dict)
    origins: Mapping[str, str] = field(default_factory=dict)
    facts: Mapping[str, float | str] = field(default_factory=dict)
    headings: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    ranges: Sequence[Range] = ()
    memory: Memory | None = None
    problems: Sequence[str] = ()
    warnings: Sequence[str] = ()


def inspect_file(
    path: Path, hints: Hints, progress: Progress = silent, *, most_read: float = MOST_READ
) -> Inspection:
    """Describe any input. One that is damaged, or cannot be recognised, is refused."""
    found = existing(path, hints.role)
    with reading(found):
        other = _mask(found) or _several_meshes(found, hints)
    result = other or _points_or_other(path, found, hints, progress, most_read)
    if result.box is None and result.format.startswith("HDF5"):
        result = _with_box_attribute(result, found, hints.dataset)
    size = result.bytes or found.stat().st_size
    problems = [f"{problem[0].upper()}{problem[1:]}." for problem in result.problems]
    warnings = list(dict.fromkeys([*problems, *result.warnings]))
    return replace(result, path=found, bytes=size, problems=problems, warnings=warnings)


def _points_or_other(
    path: Path, found: Path, hints: Hints, progress: Progress, most_read: float
) -> Inspection:
    if not hints.box and is_on_the_sky(found, hints.columns, hints.dataset):
        return _galaxies(found, hints)
    if not hints.columns and is_spectrum(found):
        return _spectrum(found, hints)
    try:
        every_row = replace(hints, role="tracer", velocities=True, redshift=hints.redshift or 0.0)
        source = examine(path, every_row)
    except MissingColumnError as error:
        if hints.columns:
            raise
        problem = _as_transfer_function(found) or _cause(error, found)
        with reading(found):
            return _bare_table(found, open_table(found, 1, hints.dataset), problem)
    return _source(source, path, hints, progress, most_read)


def _cause(error: InputError, path: Path) -> str:
    return str(error).removeprefix(f"{path}: ")


def _source(
    source: Source, path: Path, hints: Hints, progress: Progress, most_read: float
) -> Inspection:
    box = source.box or hints.box
    redshift = hints.redshift if source.redshift is None else source.redshift
    stated = (("box", source.box, box), ("redshift", source.redshift, redshift))
    origins = {
        name: "you stated it" if own is None else "the header"
        for name, own, value in stated
        if value is not None
    }
    result = Inspection(
        source.files[0],
        source.format,
        source.kind,
        sum(source.species) or None,
        box,
        redshift,
        len(source.files),
        sum(file.stat().st_size for file in source.files),
        source.cosmology,
        source.units,
        origins | {key: text for key, text in source.origins.items() if key not in _FACTS},
        {name: source.origins[key] for key, name in _FACTS.items() if key in source.origins},
        source.headings,
        source.columns,
        memory=_memory(source, box, redshift),
        problems=[fault for fault in source.faults if fault != NO_WINDOW],
        warnings=source.notes,
    )
    if box is None and not result.problems:
        result = _with(result, warnings=["No box size is stated: give `box` (--box), in Mpc/h."])
    if sum(source.species) > most_read:
        return _with(result, warnings=["Only the headers were read; --all reads every particle."])
    loaded = source.load()
    if isinstance(loaded, Modes):
        reach = 2 * np.pi * loaded.radius / (box or np.nan)
        return replace(result, count=len(loaded.delta), facts={"largest k, h/Mpc": reach})
    if isinstance(loaded, Mesh):
        return _mesh(result, loaded)
    if isinstance(loaded, Snapshot):
        chunks = loaded.chunks(loaded.has_velocities)
        return _points(result, chunks, loaded.count, lambda n: progress("Reading", n, loaded.count))
    assert isinstance(loaded, Particles)
    result = _points(result, [loaded], loaded.count, lambda n: None)
    return _as_halos(result, path, hints) or _with(result, warnings=loaded.notes)


def _with(result: Inspection, **additions: Iterable[object]) -> Inspection:
    longer: dict = {name: [*getattr(result, name), *more] for name, more in additions.items()}
    return replace(result, **longer)


def _points(
    result: Inspection, chunks: Iterable[Particles], count: int, advance: Callable[[int], None]
) -> Inspection:
    ranges, extent, done = Ranges(), Extent(count), 0
    for chunk in chunks:
        ranges.add_points(chunk)
        if result.kind == "snapshot" and "mass" in result.units:
            ranges.add(
                "mass", "Msun/h", 1e10 * np.broadcast_to(chunk.weights, chunk.count).astype(float)
            )
        elif np.ndim(chunk.weights):
            ranges.add("weight", "", np.asarray(chunk.weights))
        extent.include(chunk.positions)
        advance(done := done + chunk.count)
    found = list(ranges)
    if result.units.get("length") is UNKNOWN:
        found = [replace(each, unit="as stored") if each.name in "xyz" else each for each in found]
    problems = [f"{r.missing} values of {r.name} are NaN or infinite" for r in found if r.missing]
    if result.box and not result.problems and not problems:
        try:
            problems = list(filter(None, [extent.shortfall(result.box)]))
        except InputError as overfilled:
            problems = [str(overfilled)]
    return _with(replace(result, count=count, ranges=found), problems=problems)


def _as_halos(result: Inspection, path: Path, hints: Hints) -> Inspection | None:
    """The description of a table, with what it gives as halos; None if it has no masses."""
    try:
        source = examine(path, replace(hints, role="halos", velocities=False))
        halos = source.load()
    except MissingColumnError:
        return None
    except InputError as error:
        return _with(result, warnings=[f"Not usable as halos: {_cause(error, result.path)}."])
    assert isinstance(halos, Halos)
    result = replace(
        result,
        kind="halos",
        units={**result.units, **source.units},
        columns={**result.columns, **source.columns},
        facts={"host halos": len(halos.masses), "mass definition": source.mass_definition or ""},
    )
    return _with(result, ranges=Ranges().add("mass", "Msun/h", halos.masses), warnings=halos.notes)


def _memory(source: Source, box: float | None, redshift: float | None) -> Memory | None:
    if not box or source.kind not in ("snapshot", "mesh"):
        return None
    side = source.side or round(np.cbrt(sum(source.species)))
    try:
        setup = Setup(box, usual_cutoffs(box, side), redshift or 0.0, Cosmology())
        mesh = source.side or setup.painting(source.species).side
    except InputError:  # too few particles to measure
        return None
    return Memory(bytes_to_measure(setup, source, [source]), list(setup.cutoffs), mesh)


def _mesh(result: Inspection, mesh: Mesh) -> Inspection:
    ranges, whole = Ranges(), True
    for plane in mesh.values:
        ranges.add("value", "", plane)
        whole = whole and bool((plane == np.round(plane)).all())
    (values,) = ranges
    holds = "delta" if values.min < 0 else "counts" if whole else "density"
    facts = {
        **result.facts,
        "cells a side": len(mesh.values),
        "type": str(mesh.values.dtype),
        "seems to hold": holds,
    }
    result = replace(result, count=mesh.values.size, ranges=[values], facts=facts)
    return _with(
        result, problems=[f"{values.missing} cells are NaN or infinite"] * bool(values.missing)
    )


def _several_meshes(path: Path, hints: Hints) -> Inspection | None:
    if hints.dataset or not is_hdf5(path, first_bytes(path)):
        return None
    with open_hdf5(path) as file:
        if len(names := cubes_in(file)) < 2 or "PartType1" in file:
            return None
        facts = {name: f"{len(file[name])}^3 {file[name].dtype}" for name in names}
    problem = "it holds several meshes; choose one with `dataset` (--dataset)"
    return Inspection(path, "HDF5 mesh", "mesh", None, hints.box, facts=facts, problems=[problem])


def _with_box_attribute(result: Inspection, path: Path, dataset: str | None) -> Inspection:
    with reading(path), open_hdf5(path) as file:
        node = file.get(dataset or next(iter(cubes_in(file)), "/"), file)
        box = metadata_of(file, node).number("BoxSize")
    origin = {"box": "BoxSize, if that is in Mpc/h; a run must be told"}
    return replace(result, box=box, origins={**result.origins, **origin}) if box else result


def _mask(path: Path) -> Inspection | None:
    if (found := masks.describe(path)) is None:
        return None
    result = Inspection(path, found.format, "mask", found.count)
    try:
        area = masks.covered_area(masks.read_masks([path]))
    except InputError as error:
        return _with(result, problems=[_cause(error, path)])
    result = replace(result, facts={"area, deg^2": area} if area > _LEAST_AREA else {})
    return _with(result, ranges=Ranges().add("weight", "", found.weights), warnings=found.notes)


def _galaxies(path: Path, hints: Hints) -> Inspection:
    with reading(path):
        table = open_table(path, 2, hints.dataset)
        headings, columns = sky_columns(table, hints.columns)
    problems = []
    try:
        galaxies = read_galaxies(path, hints.columns, hints.dataset)
    except InputError as error:
        galaxies = read_galaxies(path, hints.columns, hints.dataset, with_redshifts=False)
        problems = [_cause(error, path)]
    ranges = Ranges().add("RA", "deg", galaxies.ra).add("Dec", "deg", galaxies.dec)
    for name in ("redshift", "flags", "absolute", "apparent", "weights") * (not problems):
        ranges.add(name, "", getattr(galaxies, name))
    notes = [f"{r.missing} rows have no {r.name}." for r in ranges if r.missing]
    if behind := int((galaxies.redshift <= 0).sum()):
        notes.append(f"{behind} redshifts are not positive; those rows will be left out.")
    return Inspection(
        path,
        table.format,
        "galaxies",
        len(galaxies),
        headings=headings,
        columns=columns,
        ranges=list(ranges),
        problems=problems,
        warnings=notes,
    )


def _spectrum(path: Path, hints: Hints) -> Inspection:
    try:
        found = read_spectrum(path, hints.h)
    except InputError as error:
        with reading(path):
            return _bare_table(path, open_table(path, 1), _cause(error, path))
    table: LinearPower = found.power
    length = "Mpc/h" if found.has_h else "Mpc"
    ranges = Ranges().add("k", f"1/({length})", table.k).add("P", f"({length})^3", table.power)
    peak = float(table.k[table.power.argmax()])
    facts: dict[str, float | str] = {**found.facts, "k at the peak": peak}
    fault = None
    if found.has_h:
        facts["sigma8"] = table.sigma8
        fault = None if found.redshift else amplitude_fault(table)
    return Inspection(
        path,
        "linear spectrum",
        "spectrum",
        len(table.k),
        redshift=found.redshift,
        cosmology=found.cosmology,
        origins=found.origins,
        facts=facts,
        ranges=list(ranges),
        problems=[fault] if fault else [],
        warnings=found.notes,
    )


def _as_transfer_function(path: Path) -> str | None:
    """Why a table is not a spectrum, if that is because it is a transfer function."""
    try:
        read_spectrum(path)
    except InputError as error:
        return _cause(error, path) if "transfer function" in str(error) else None
    return None


def _bare_table(path: Path, table: Table, problem: str) -> Inspection:
    """A table whose columns are not known, described so that they can be named."""
    headings = next((line for line in table.headings[:1] if len(line) == table.width), [])
    ranges, count = Ranges(), None
    for index in range(min(table.width, _MOST_RANGES)):
        try:
            values = table.read([index], True)[:, 0]
        except InputError:  # a column of text
            continue
        ranges.add((headings and headings[index]) or f"column {index}", "", values)
        count = len(values)
    if count is None:
        table.read([0], True)  # raises the reason
    return Inspection(
        path,
        table.format,
        "table",
        count,
        headings=headings,
        ranges=list(ranges),
        problems=[problem],
    )
