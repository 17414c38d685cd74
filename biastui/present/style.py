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
    if not math.isfinite(estimate.value + estimate.error):
        return f"{estimate.value:.4g}{sign}{estimate.error:.2g}"
    error = max(estimate.error, 1e-6 * abs(estimate.value), 1e-9)
    decimals = max(0, 1 - math.floor(math.log10(error)))
    return f"{estimate.value:.{decimals}f}{sign}{estimate.error:.{decimals}f}"


class Number(Text):
    """A cell that remembers the value, and any error, that it rounds."""

    value: float
    error: float | None


def cell(value: float | Estimate | None, form: str = "g", style: str = "", mark: str = "") -> Text:
    """A number in a format, or an estimate `with_error`, then a `mark`. None and NaN are blank."""
    number, error = (value.value, value.error) if isinstance(value, Estimate) else (value, None)
    if number is None or math.isnan(number):
        return Text("")
    text = with_error(value, "±") if isinstance(value, Estimate) else format(number, form)
    shown = Number(text + mark, style)
    shown.value, shown.error = float(number), error and float(error)
    return shown


def numbers_table(
    rows: Sequence[Mapping[str, Any]], headings: Mapping[str, str], form: str
) -> Table:
    """The values under some keys of each row. One that does not apply is left blank."""
    shown = table("", *headings.values(), labels=0)
    for row in rows:
        values = (row[key] for key in headings)
        shown.add_row(*(Text(v) if isinstance(v, str) else cell(v, form) for v in values))
    return shown
