"""One line of a text table: its cells, the numbers that they spell, and whether it is a row."""

import csv
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from engine.formats.metadata.key_values import FLAGS

GAPS = ("", "nan", "na", "n/a", "null", "none", "-", "--")
SHEET_ERROR = re.compile(r"#(N/A|VALUE!|REF!|DIV/0!|NUM!|NAME\?)")
SWAPPED_MARKS = str.maketrans(",.", ".,")
PANDAS_HEADER = re.compile(r",?0,1,2(,3(,4(,5(,[\d,]+)?)?)?)?$")  # of columns that have no names
FILLER = ' \t\r\n,;|"-=+\x1a'  # a row of nothing but these is empty, or a ruled line

_SEPARATORS = (";", "|", ",", "\t")
_COMMENT = ("#", "%", "!", "//", "```")
_SEXAGESIMAL = re.compile(r"([-+]?)(\d{1,3})[ :hd]+([0-5]?\d)[ :m]+([0-6]?\d(?:\.\d*)?)s?")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")  # 1,250 may be 1250 or 1.25
_GROUPED_BY_BLANKS = re.compile(r"-?\d{1,3}([\s'’]\d{3})+([.,]\d*)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}((,\d{3})+\.\d*|(,\d{3}){2,})")


def split(line: str, separator: str | None) -> list[str]:
    """A line's cells, without their quotes. With no separator they lie between blanks."""
    if separator is None:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    return [
        cell.strip() for cell in next(csv.reader([line.strip("\r\n")], delimiter=separator), [])
    ]


def trimmed(cells: list[str]) -> list[str]:
    """The cells up to the last that is not empty."""
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def number(cell: str) -> float:
    """The number in a cell, or NaN for a gap. Anything else raises `ValueError`.

    It may have Fortran's exponent, a typeset minus, or commas that can only group thousands.
    """
    cell = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    if cell in GAPS:
        return np.nan
    if not cell.isascii() or "_" in cell:
        raise ValueError(cell)
    if _GROUPED.fullmatch(cell):
        cell = cell.replace(",", "")
    return float(cell.replace("d", "e"))


def is_sexagesimal(cell: str) -> bool:
    """Whether a cell is an angle in hours or degrees, minutes and seconds."""
    return bool(_SEXAGESIMAL.fullmatch(cell))


def angle(cell: str) -> float:
    """A sexagesimal cell as decimal hours or degrees. A gap gives NaN."""
    if match := _SEXAGESIMAL.fullmatch(cell.strip()):
        sign, whole, minutes, seconds = match.groups()
        return (-1 if sign == "-" else 1) * (int(whole) + int(minutes) / 60 + float(seconds) / 3600)
    if cell.strip().lower() in GAPS:
        return np.nan
    raise ValueError(cell)


def flag(cell: str) -> float:
    """One for a cell that says true or yes, and zero for false or no."""
    word = cell.strip().lower()
    return FLAGS[word] if word in FLAGS else number(cell)


def is_finite(cell: str, reader: Callable[[str], float] = number) -> bool:
    """Whether a reader makes a finite number of a cell."""
    try:
        return bool(np.isfinite(reader(cell)))
    except ValueError:
        return False


def is_number(cell: str) -> bool:
    """Whether a cell is a number, NaN or infinity, with either decimal mark."""
    spellings = (cell,) if cell.endswith(",") else (cell, cell.translate(SWAPPED_MARKS))
    return any(map(is_finite, spellings)) or cell.lower().lstrip("+-") in ("nan", "inf")


def is_numeral(cell: str) -> bool:
    """Whether a cell is meant as a number or an angle, even one that cannot be read."""
    return is_number(cell) or is_sexagesimal(cell) or bool(_GROUPED_BY_BLANKS.fullmatch(cell))


def reads_either_way(cell: str) -> bool:
    """Whether a cell's one mark could be the decimal mark, or could set off thousands."""
    return bool(_EITHER_WAY.fullmatch(cell))


def may_group_thousands(column: Sequence[str]) -> bool:
    """Whether a column is like 650, 1.250 and 35.000, which no format of decimals writes."""
    marked = [cell for cell in column if "." in cell]
    bare = [cell for cell in column if re.fullmatch(r"-?[1-9]\d{0,2}", cell)]
    padded = any(cell.endswith("0") for cell in marked)
    return len(bare) > len(column) / 20 and padded and all(map(reads_either_way, marked))


def has_decimal_commas(rows: Iterable[list[str]]) -> bool:
    """Whether the first row that can be read in only one way has a comma as its decimal mark."""
    for cells in rows:
        telling = [cell for cell in cells if not reads_either_way(cell)]
        marks = {(is_finite(cell), is_finite(cell.translate(SWAPPED_MARKS))) for cell in telling}
        if (True, False) in marks or (False, True) in marks:
            return (True, False) not in marks
    return False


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
        row = split(line, separator)
        if separator == "\t" and _is_padded(line, above):
            separator, row = None, line.split()
        filled = trimmed(row)
        numbers = sum(map(is_numeral, filled))
        if numbers == len(filled) >= least:
            return separator, len(row), len(filled)
        if numbers >= max(least, len(filled) / 2):
            mostly = mostly or (separator, len(row), len(filled))
    return mostly


def is_broken_row(header: list[str], separator: str | None, width: int) -> bool:
    """Whether the line above the first sound row is a row too, and must not pass for a title."""
    if not has_content(header[-1]) or PANDAS_HEADER.match(header[-1]):
        return False
    row = split(header[-1], separator)
    numeric = [*map(is_numeral, row)]
    only_values = sum(numeric) + sum(cell.lower() in GAPS for cell in row) == len(row)
    if len(row) == width:  # the first line may be a title with a number in it
        return any(numeric) and (only_values or len(header) > 1)
    # A short line is one of counts, unless the columns' names are just above it.
    named = len(header) > 1 and len(split(header[-2].lstrip("#"), separator)) == width
    return named and only_values and sum(numeric) > 1
