"""Choosing how to describe a file."""

from dataclasses import replace
from pathlib import Path

from engine.formats.detect import examine, existing
from engine.formats.functions.spectra import is_spectrum
from engine.formats.source import Hints, reading
from engine.formats.surveys.galaxies import is_on_the_sky
from engine.formats.tables.columns import MissingColumnError
from engine.formats.tables.table_files import open_table
from engine.runtime.parallel import Progress, silent
from engine.workflows.tools.inspection.boxes import (
    describe_several_meshes,
    describe_source,
    with_box_attribute,
)
from engine.workflows.tools.inspection.result import Inspection, cause_of
from engine.workflows.tools.inspection.sky import describe_galaxies, describe_mask
from engine.workflows.tools.inspection.tables import (
    describe_spectrum,
    describe_unknown_table,
    transfer_function_fault,
)

MOST_READ = 2**28  # particles that are read unless the user asks for more


def inspect_file(
    path: Path, hints: Hints, progress: Progress = silent, *, most_read: float = MOST_READ
) -> Inspection:
    """Describe any input. One that is damaged, or cannot be recognised, is refused."""
    found = existing(path, hints.role)
    with reading(found):
        other = describe_mask(found) or describe_several_meshes(found, hints)
    result = other or _points_or_other(path, found, hints, progress, most_read)
    if result.box is None and result.format.startswith("HDF5"):
        result = with_box_attribute(result, found, hints.dataset)
    size = result.bytes or found.stat().st_size
    problems = [f"{problem[0].upper()}{problem[1:]}." for problem in result.problems]
    warnings = list(dict.fromkeys([*problems, *result.warnings]))
    return replace(result, path=found, bytes=size, problems=problems, warnings=warnings)


def _points_or_other(
    path: Path, found: Path, hints: Hints, progress: Progress, most_read: float
) -> Inspection:
    if not hints.box and is_on_the_sky(found, hints.columns, hints.dataset):
        return describe_galaxies(found, hints)
    if not hints.columns and is_spectrum(found):
        return describe_spectrum(found, hints)
    try:
        every_row = replace(hints, role="tracer", velocities=True, redshift=hints.redshift or 0.0)
        source = examine(path, every_row)
    except MissingColumnError as error:
        if hints.columns:
            raise
        problem = transfer_function_fault(found) or cause_of(error, found)
        with reading(found):
            return describe_unknown_table(found, open_table(found, 1, hints.dataset), problem)
    return describe_source(source, path, hints, progress, most_read)
