"""What may be wrong with the end of a text table: a row of totals, or a number cut short."""

import math
import re
from collections.abc import Sequence

import numpy as np

_SUMMARY = re.compile(
    r"(grand |sub-?)?(total|sum|mean|average|avg|median|min(imum)?|max(imum)?|count|std(ev)?)s?"
    r"( [a-z ]+)?\W*",
    re.I,
)
_LEAST_ROWS = 50  # that show how long a whole number is


def summary_label(row: Sequence[str], first_row: Sequence[str]) -> str | None:
    """A word such as "Total" that opens a row, unless the first row has one there too."""
    place = next((index for index, cell in enumerate(row) if cell), 0)
    labelled = _SUMMARY.fullmatch(row[place]) and not _SUMMARY.fullmatch(first_row[place])
    return row[place] if labelled else None


def ends_in_sums(values: np.ndarray, tolerance: float) -> bool:
    """Whether each number in the last row of (rows, columns) is the sum of those above it."""
    given = [column for column in values.T if np.isfinite(column[-1])]
    summed = (math.isclose(each[-1], np.nansum(each[:-1]), rel_tol=tolerance) for each in given)
    return any(each[-1] for each in given) and all(summed)


def may_be_cut(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the last cell of all looks like the start of a number such as those above it.

    It does not if the rest of its row is short too, as that of a row typed by hand is.
    """
    *earlier, last = rows
    if len(earlier) < _LEAST_ROWS:
        return False
    short = [len(cell) < min(map(len, above)) for cell, *above in zip(last, *earlier, strict=False)]
    shapes = {re.sub(r"\d", "9", row[-1]) for row in earlier}
    begins_one = any(shape.startswith(re.sub(r"\d", "9", last[-1])) for shape in shapes)
    return short[-1] and begins_one and sum(short) <= max(1, len(short) / 2)
