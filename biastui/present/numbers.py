"""How numbers are written in tables and sentences."""

import math
from collections.abc import Mapping, Sequence

from biastui.present.parts import Cell, Style, Table
from engine.estimates import Estimate


def with_error(estimate: Estimate, sign: str = " ± ") -> str:
    """A value and its error, both rounded to the error's second digit."""
    if not math.isfinite(estimate.value + estimate.error):
        return f"{estimate.value:.4g}{sign}{estimate.error:.2g}"
    error = max(estimate.error, 1e-6 * abs(estimate.value), 1e-9)
    decimals = max(0, 1 - math.floor(math.log10(error)))
    return f"{estimate.value:.{decimals}f}{sign}{estimate.error:.{decimals}f}"


def cell(
    value: float | Estimate | None, form: str = "g", style: Style = "plain", mark: str = ""
) -> Cell:
    """A number in a format, or an estimate `with_error`, then a `mark`. None and NaN are blank."""
    number = value.value if isinstance(value, Estimate) else value
    if number is None or math.isnan(number):
        return Cell("")
    if isinstance(value, Estimate):
        return Cell(with_error(value, "±") + mark, style, float(number), float(value.error))
    return Cell(format(number, form) + mark, style, float(number))


def numbers_table(
    records: Sequence[Mapping[str, float | str | None]], headings: Mapping[str, str], form: str
) -> Table:
    """A row for each record, with its values under the keys of `headings`."""
    values = ([record[key] for key in headings] for record in records)
    rows = [[each if isinstance(each, str) else cell(each, form) for each in row] for row in values]
    return Table(list(headings.values()), rows, labels=0)
