"""What a file holds, as tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from biastui.present.parts import Facts, Paragraph, Part, Table
from biastui.present.units import size

if TYPE_CHECKING:
    from engine.workflows.tools.inspection.result import Inspection

_COUNTED = {"snapshot": "particles", "mesh": "cells", "mask": "shapes", "modes": "modes"}
_MOST_HEADINGS = 100


def _facts(found: "Inspection") -> Iterator[tuple[str, str, str]]:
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
        listed = " ".join(found.headings[:_MOST_HEADINGS])
        yield "all columns", f"{listed} and {more} more" if more > 0 else listed, ""
    if memory := found.memory:
        setting = f"cutoff {max(memory.cutoffs):g} h/Mpc, mesh {memory.mesh}^3"
        yield "memory to measure", f"about {size(memory.bytes)}", setting


def inspection_tables(found: "Inspection") -> Iterator[Part]:
    """The facts, then the range of each quantity. Problems are among the warnings."""
    yield Paragraph(str(found.path), "bold")
    yield Facts(list(_facts(found)))
    if found.ranges:
        rows = [
            [each.name, each.unit, *(f"{value:.6g}" for value in (each.min, each.max, each.mean))]
            for each in found.ranges
        ]
        yield Table(["", "", "min", "max", "mean"], rows, labels=2)
