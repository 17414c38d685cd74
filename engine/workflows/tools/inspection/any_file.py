"""Choosing how to describe a file, and describing those that do not lie in a periodic box."""

from dataclasses import replace
from pathlib import Path

from engine.cosmology.theory import amplitude_fault
from engine.errors import InputError
from engine.formats.detect import examine, existing
from engine.formats.functions.spectra import is_spectrum, read_spectrum
from engine.formats.source import Hints, reading
from engine.formats.surveys import masks
from engine.formats.surveys.galaxies import is_on_the_sky, read_galaxies, read_randoms, sky_columns
from engine.formats.tables.columns import MissingColumnError
from engine.formats.tables.table_files import open_table
from engine.runtime.parallel import Progress, silent
from engine.workflows.tools.inspection import boxes
from engine.workflows.tools.inspection.result import Inspection, Ranges, cause_of

MOST_READ = 2**28  # particles that are read unless the user asks for more
_LEAST_AREA = 400  # square degrees that a million directions measure to 1%
_MOST_RANGES = 16  # of a table whose columns mean nothing to us


def inspect_file(
    path: Path, hints: Hints, progress: Progress = silent, *, most_read: float = MOST_READ
) -> Inspection:
    """Describe any input. One that is damaged, or cannot be recognised, is refused."""
    found = existing(path, hints.role)
    with reading(found):
        other = _describe_mask(found) or boxes.describe_several_meshes(found, hints)
    result = other or _points_or_other(path, found, hints, progress, most_read)
    if result.box is None and result.format.startswith("HDF5"):
        boxes.add_box_attribute(result, found, hints.dataset)
    result.path, result.bytes = found, result.bytes or found.stat().st_size
    result.problems = [f"{problem[0].upper()}{problem[1:]}." for problem in result.problems]
    result.warnings = list(dict.fromkeys(result.problems + result.warnings))
    return result


def _points_or_other(
    path: Path, found: Path, hints: Hints, progress: Progress, most_read: float
) -> Inspection:
    if not hints.box and is_on_the_sky(found, hints.columns, hints.dataset):
        return _describe_galaxies(found, hints)
    if not hints.columns and is_spectrum(found):
        return _describe_spectrum(found, hints)
    try:
        every_row = replace(hints, role="tracer", velocities=True, redshift=hints.redshift or 0.0)
        source = examine(path, every_row)
    except MissingColumnError as error:
        if hints.columns:
            raise
        problem = _transfer_function_fault(found) or cause_of(error, found)
        with reading(found):
            return _describe_unknown_table(found, hints.dataset, problem)
    return boxes.describe_source(source, path, hints, progress, most_read)


def _describe_mask(path: Path) -> Inspection | None:
    """A footprint with its area, or None if the file is not one."""
    if (found := masks.describe(path)) is None:
        return None
    result = Inspection(path=path, format=found.format, kind="mask", count=found.count)
    try:
        area = masks.covered_area(masks.read_masks([path]))
    except InputError as error:
        return replace(result, problems=[cause_of(error, path)])
    result.facts = {"area, deg^2": area} if area > _LEAST_AREA else {}
    result.ranges += Ranges().add("weight", "", found.weights)
    result.warnings += found.notes
    return result


def _describe_galaxies(path: Path, hints: Hints) -> Inspection:
    """A catalogue on the sky. If its redshifts cannot be read, its directions still are."""
    with reading(path):
        table = open_table(path, 2, hints.dataset)
        headings, columns = sky_columns(table, hints.columns)
    problems = []
    try:
        galaxies = read_galaxies(path, hints.columns, hints.dataset)
    except InputError as error:
        galaxies = read_randoms(path, hints.columns, hints.dataset, with_redshifts=False)
        problems = [cause_of(error, path)]
    ranges = Ranges().add("RA", "deg", galaxies.ra).add("Dec", "deg", galaxies.dec)
    if not problems:
        ranges.add("redshift", "", galaxies.redshift).add("flags", "", galaxies.flags)
        ranges.add("absolute", "", galaxies.absolute).add("apparent", "", galaxies.apparent)
        ranges.add("weights", "", galaxies.weights)
    notes = [f"{r.missing} rows have no {r.name}." for r in ranges if r.missing]
    if behind := int((galaxies.redshift <= 0).sum()):
        notes.append(f"{behind} redshifts are not positive; those rows will be left out.")
    return Inspection(
        path=path,
        format=table.format,
        kind="galaxies",
        count=len(galaxies),
        headings=headings,
        columns=columns,
        ranges=list(ranges),
        problems=problems,
        warnings=notes,
    )


def _describe_spectrum(path: Path, hints: Hints) -> Inspection:
    """A linear spectrum, or else the table with the reason that it cannot be read as one."""
    try:
        found = read_spectrum(path, hints.h)
    except InputError as error:
        with reading(path):
            return _describe_unknown_table(path, None, cause_of(error, path))
    table = found.power
    length = "Mpc/h" if found.has_h else "Mpc"
    ranges = Ranges().add("k", f"1/({length})", table.k).add("P", f"({length})^3", table.power)
    peak = float(table.k[table.power.argmax()])
    facts: dict[str, float | str] = {**found.facts, "k at the peak": peak}
    fault = None
    if found.has_h:
        facts["sigma8"] = table.sigma8
        fault = None if found.redshift else amplitude_fault(table)
    return Inspection(
        path=path,
        format="linear spectrum",
        kind="spectrum",
        count=len(table.k),
        redshift=found.redshift,
        cosmology=found.cosmology,
        origins=found.origins,
        facts=facts,
        ranges=list(ranges),
        problems=[fault] if fault else [],
        warnings=list(found.notes),
    )


def _transfer_function_fault(path: Path) -> str | None:
    """Why a table is not a spectrum, if that is because it is a transfer function."""
    try:
        read_spectrum(path)
    except InputError as error:
        return cause_of(error, path) if "transfer function" in str(error) else None
    return None


def _describe_unknown_table(path: Path, dataset: str | None, problem: str) -> Inspection:
    """A table whose columns are not known, described so that they can be named."""
    table = open_table(path, 1, dataset)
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
        path=path,
        format=table.format,
        kind="table",
        count=count,
        headings=headings,
        ranges=list(ranges),
        problems=[problem],
    )
