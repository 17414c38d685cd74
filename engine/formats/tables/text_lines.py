"""Telling the rows of a text table from its titles, comments and ruled lines."""

import re

from engine.formats.tables import text_cells
from engine.formats.tables.text_cells import SHEET_ERROR, is_number

_SEPARATORS = (";", "|", ",", "\t")
PANDAS_HEADER = re.compile(r",?0,1,2(,3(,4(,5(,[\d,]+)?)?)?)?$")  # of columns that have no names
_COMMENT = ("#", "%", "!", "//", "```")
FILLER = ' \t\r\n,;|"-=+\x1a'  # a row of nothing but these is empty, or a ruled line


def has_content(line: str) -> bool:
    """Whether a line is not blank, ruled or a comment. A spreadsheet's #N/A is no comment."""
    start = line.lstrip(FILLER)
    return bool(start) and (not start.startswith(_COMMENT) or bool(SHEET_ERROR.match(start)))


def _is_padded(line: str, above: str) -> bool:
    """Whether a line's tabs are only padding, so that two together do not enclose an empty cell.

    They are separators if the line `above` has as many tabs, but another number of words.
    """
    names, words = above.lstrip("#").split(), line.split()
    named = above.count("\t") == line.count("\t") and len(names) != len(words)
    return not named and '"' not in line and all(map(is_number, words))


def as_row(line: str, least: int, above: str) -> tuple[str | None, int, int] | None:
    """The separator, the number of cells and the number up to the last filled one, of a row.

    A row has at least `least` numbers; any other line gives None. A separator that makes every cell
    a number is preferred to one that makes only half of them so.
    """
    mostly = None
    for separator in (*(each for each in _SEPARATORS if each in line), None):
        row = text_cells.split(line, separator)
        if separator == "\t" and _is_padded(line, above):
            separator, row = None, line.split()
        filled = text_cells.trimmed(row)
        numbers = sum(map(text_cells.is_numeral, filled))
        if numbers == len(filled) >= least:
            return separator, len(row), len(filled)
        if numbers >= max(least, len(filled) / 2):
            mostly = mostly or (separator, len(row), len(filled))
    return mostly


def is_broken_row(header: list[str], separator: str | None, width: int) -> bool:
    """Whether the line above the first sound row is a row too, and must not pass for a title."""
    if not has_content(header[-1]) or PANDAS_HEADER.match(header[-1]):
        return False
    row = text_cells.split(header[-1], separator)
    numeric = [*map(text_cells.is_numeral, row)]
    only_values = sum(numeric) + sum(cell.lower() in text_cells.GAPS for cell in row) == len(row)
    if len(row) == width:  # the first line may be a title with a number in it
        return any(numeric) and (only_values or len(header) > 1)
    # A short line is one of counts, unless the columns' names are just above it.
    named = len(header) > 1 and len(text_cells.split(header[-2].lstrip("#"), separator)) == width
    return named and only_values and sum(numeric) > 1
