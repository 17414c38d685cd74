"""Describing tables that are not of points: linear spectra, and those of unknown columns."""

from pathlib import Path

from engine.cosmology.theory import amplitude_fault
from engine.errors import InputError
from engine.formats.functions.spectra import read_spectrum
from engine.formats.source import Hints, reading
from engine.formats.tables.table import Table
from engine.formats.tables.table_files import open_table
from engine.workflows.tools.inspection.result import Inspection, cause_of
from engine.workflows.tools.inspection.value_ranges import Ranges

_MOST_RANGES = 16  # of a table whose columns mean nothing to us


def describe_spectrum(path: Path, hints: Hints) -> Inspection:
    """A linear spectrum, or else the table with the reason that it cannot be read as one."""
    try:
        found = read_spectrum(path, hints.h)
    except InputError as error:
        with reading(path):
            return describe_unknown_table(path, open_table(path, 1), cause_of(error, path))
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


def transfer_function_fault(path: Path) -> str | None:
    """Why a table is not a spectrum, if that is because it is a transfer function."""
    try:
        read_spectrum(path)
    except InputError as error:
        return cause_of(error, path) if "transfer function" in str(error) else None
    return None


def describe_unknown_table(path: Path, table: Table, problem: str) -> Inspection:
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
        path=path,
        format=table.format,
        kind="table",
        count=count,
        headings=headings,
        ranges=list(ranges),
        problems=[problem],
    )
