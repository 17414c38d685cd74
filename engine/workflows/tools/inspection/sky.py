"""Describing a survey's files: masks, and galaxies on the sky."""

from dataclasses import replace
from pathlib import Path

from engine.errors import InputError
from engine.formats.source import Hints, reading
from engine.formats.surveys import masks
from engine.formats.surveys.galaxies import read_galaxies, read_randoms, sky_columns
from engine.formats.tables.table_files import open_table
from engine.workflows.tools.inspection.result import Inspection, cause_of
from engine.workflows.tools.inspection.value_ranges import Ranges

_LEAST_AREA = 400  # square degrees that a million directions measure to 1%


def describe_mask(path: Path) -> Inspection | None:
    """A footprint with its area, or None if the file is not one."""
    if (found := masks.describe(path)) is None:
        return None
    result = Inspection(path=path, format=found.format, kind="mask", count=found.count)
    try:
        area = masks.covered_area(masks.read_masks([path]))
    except InputError as error:
        return result.adding(problems=[cause_of(error, path)])
    result = replace(result, facts={"area, deg^2": area} if area > _LEAST_AREA else {})
    return result.adding(ranges=Ranges().add("weight", "", found.weights), warnings=found.notes)


def describe_galaxies(path: Path, hints: Hints) -> Inspection:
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
