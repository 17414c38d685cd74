"""The look that all tables share, and how numbers are written."""

import math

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
