"""The look that all tables share, and how numbers are written."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Column, Table
from rich.text import Text

from engine.estimates import Estimate


def table(title: str, *headings: str, labels: int = 1) -> Table:
    """An empty table whose first `labels` columns hold text, and the rest numbers."""
    columns = [
        Column(Text(heading), justify="left" if index < labels else "right", overflow="fold")
        for index, heading in enumerate(headings)
    ]
    return Table(
        *columns,
        title=Text(title, "bold") if title else None,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )


def with_error(estimate: Estimate, sign: str = " ± ") -> str:
    """A value and its error, both rounded to the error's second digit."""
    error = max(estimate.error, 1e-6 * abs(estimate.value), 1e-9)
    decimals = max(0, 1 - math.floor(math.log10(error)))
    return f"{estimate.value:.{decimals}f}{sign}{estimate.error:.{decimals}f}"


def size(count: float) -> str:
    """A number of bytes, to three digits."""
    power = min(int(math.log10(max(count, 1)) + 1e-3) // 3, 4)
    return f"{count / 1000**power:.3g} {('bytes', 'kB', 'MB', 'GB', 'TB')[power]}"


def numbers_table(
    rows: Sequence[Mapping[str, Any]], headings: Mapping[str, str], form: str
) -> Table:
    """The values under some keys of each row. One that does not apply is left blank."""

    def cell(value: Any) -> Text:
        return Text(
            value
            if isinstance(value, str)
            else ""
            if value is None or math.isnan(value)
            else format(value, form)
        )

    shown = table("", *headings.values(), labels=0)
    for row in rows:
        shown.add_row(*(cell(row[key]) for key in headings))
    return shown
