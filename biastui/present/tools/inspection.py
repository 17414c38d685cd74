"""What a file holds, as tables."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from biastui.present.style import table
from biastui.present.units import size
from engine.workflows.tools.inspection.result import Inspection

_COUNTED = {"snapshot": "particles", "mesh": "cells", "mask": "shapes", "modes": "modes"}
_MOST_HEADINGS = 100


def _facts(found: Inspection) -> Iterator[tuple[str, str, str]]:
    """Each fact's name and value, and where it came from."""
    yield "format", found.format, ""
    yield "size", f"{size(found.bytes)} in {found.files} file(s)", ""
    if found.count is not None:
        yield _COUNTED.get(found.kind, "rows"), str(found.count), ""
    if found.box:
        yield "box", f"{found.box:g} Mpc/h", found.origins.get("box", "")
    if found.redshift is not None:
        yield "redshift", f"{round(found.redshift, 9):.5g}", found.origins["redshift"]
    by_origin: dict[str, list[str]] = {}
    for name, number in found.cosmology.items():
        origin = found.origins.get(name, "the header")
        by_origin.setdefault(origin, []).append(f"{name} = {number:.5g}")
    for origin, parameters in by_origin.items():
        yield "cosmology", ", ".join(parameters), origin
    for quantity, unit in found.units.items():
        yield f"{quantity} unit", unit.name, unit.origin
    for name, value in found.facts.items():
        text = f"{value:.6g}" if isinstance(value, float) else str(value)
        yield name, text, found.origins.get(name, "")
    if found.columns:
        yield "columns used", ", ".join(f"{k}={v}" for k, v in found.columns.items()), ""
    if found.headings:
        more = len(found.headings) - _MOST_HEADINGS
        yield (
            "all columns",
            " ".join(found.headings[:_MOST_HEADINGS]) + f" and {more} more" * (more > 0),
            "",
        )
    if memory := found.memory:
        setting = f"cutoff {max(memory.cutoffs):g} h/Mpc, mesh {memory.mesh}^3"
        yield "memory to measure", f"about {size(memory.bytes)}", setting


def inspection_tables(found: Inspection) -> Iterator[RenderableType]:
    """The facts, then the range of each quantity. Problems are among the warnings."""
    yield Text(str(found.path), "bold")
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="bold", no_wrap=True)
    facts.add_column(overflow="fold", max_width=100)
    for name, value, origin in _facts(found):
        facts.add_row(Text(name), Text.assemble(value, (f"  ({origin})" * bool(origin), "dim")))
    yield facts
    if found.ranges:
        ranges = table("", "", "", "min", "max", "mean", labels=2)
        for each in found.ranges:
            numbers = (f"{value:.6g}" for value in (each.min, each.max, each.mean))
            ranges.add_row(Text(each.name), Text(each.unit), *numbers)
        yield ranges
