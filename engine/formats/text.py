"""Tables of numbers in text files, as codes write them and as people save them."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from engine.errors import InputError

_SEPARATORS = (";", "|", ",", "\t")
_MOST_HEADER_LINES = 10_000
_LONGEST_LINE = 1 << 16
_COMMENT = ("#", "%", "!", "//")
_FILLER = ' \t\r\n,;|"-=+\x1a'  # a row of nothing but these is empty, or a ruled line


@dataclass(frozen=True)
class Table:
    """A table's layout: the lines above its first row, and its separator (None for spaces)."""

    path: Path
    header: tuple[str, ...]
    separator: str | None
    width: int
    decimal_comma: bool

    def headings(self) -> Iterator[list[str]]:
        """Each header line, from the last up, split as if it named the columns."""
        for line in reversed(self.header):
            line = re.sub(r"(?i)^\W*(columns?|fields?|format)\s*[:=]", "", line).lstrip("#%!/ ")
            if self.separator and self.separator in line:
                yield _cells(line, self.separator)[: self.width]
            else:  # a unit in brackets stays with its name
                yield re.findall(r"[^\s,]+(?:\s+[\[(][^\])]*[\])])?", line)

    def read(self, columns: Sequence[int]) -> np.ndarray:
        """The numbers (rows, len(columns)) in these columns, which must all be finite."""
        # Asking for the last column as well, as text, catches rows that are too short.
        layout = np.dtype([("values", "f8", (len(columns),)), ("last", "U1")])
        tail: deque[str] = deque(maxlen=500)

        def lines() -> Iterator[str]:
            for _, line in self._rows():
                tail.append(line)
                yield line

        try:
            values = np.loadtxt(
                lines(),
                layout,
                delimiter=self.separator,
                usecols=[*columns, self.width - 1],
                quotechar='"',
                ndmin=1,
            )["values"]
        except ValueError:
            raise InputError(self._first_fault(columns)) from None
        if not np.isfinite(values).all():
            raise InputError(self._first_fault(columns))
        lengths = [len(_cells(line, self.separator)[self.width - 1]) for line in tail]
        if not tail[-1].endswith("\n") and len(tail) > 50 and lengths[-1] < min(lengths[:-1]):
            raise InputError("ends in the middle of a number, so it is truncated; copy it again")
        return values

    def _rows(self) -> Iterator[tuple[int, str]]:
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in islice(enumerate(file, 1), len(self.header), None):
                start = line.lstrip(_FILLER)
                if start and not start.startswith(_COMMENT):
                    yield number, line.replace(",", ".") if self.decimal_comma else line

    def _first_fault(self, columns: Sequence[int]) -> str:
        for number, line in self._rows():
            cells = _cells(line, self.separator)
            if len(cells) < self.width:
                return (
                    f"line {number} has {len(cells)} of {self.width} columns; the file is "
                    "truncated, or the line is not a row of the table"
                )
            for column in columns:
                if not _is_number(cells[column]) or not np.isfinite(float(cells[column])):
                    return (
                        f"line {number} has {cells[column][:40]!r} in column {column + 1}, where a "
                        "finite number belongs (not NaN or a blank); mend or remove the line"
                    )
        return "holds something other than plain numbers"


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    return [
        cell.strip() for cell in next(csv.reader([line.strip("\r\n")], delimiter=separator), [])
    ]


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return cell.isascii() and "_" not in cell


def _as_row(line: str, least: int) -> tuple[str | None, int, bool] | None:
    """The separator, width and decimal mark of a line that is mostly numbers."""
    for separator in (*(each for each in _SEPARATORS if each in line), None):
        cells = _cells(line, separator)
        while cells and not cells[-1]:
            cells.pop()
        comma = separator in (";", "\t") and "," in line and "." not in line
        numbers = sum(_is_number(cell.replace(",", ".") if comma else cell) for cell in cells)
        if numbers >= least and numbers >= len(cells) / 2:
            if separator == "\t" and any(
                " " in cell and _is_number(cell.split()[0]) for cell in cells
            ):
                continue
            return separator, len(cells), comma
    return None


def open_table(path: Path, least: int) -> Table:
    """Find where the rows start: at the first line with `least` numbers and little else."""
    header: list[str] = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while (line := file.readline(_LONGEST_LINE)) and len(header) < _MOST_HEADER_LINES:
            if "\0" in line or len(line) == _LONGEST_LINE:
                raise InputError("is not a Gadget snapshot, HDF5, .npy or a UTF-8 text table")
            bare = line.partition("#")[0].strip("\r\n")
            if not bare.lstrip().startswith(_COMMENT) and (layout := _as_row(bare, least)):
                return Table(path, tuple(header), *layout)
            header.append(line.strip("\r\n"))
    raise InputError(f"holds no rows of {least} or more numbers" if header else "is empty")
