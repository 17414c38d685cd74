"""Tables of numbers in text files, as codes write them and as people save them."""

import csv
import gzip
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import InputError

_SEPARATORS = (";", "|", ",", "\t")
_MOST_HEADER_LINES = 10_000
_LONGEST_LINE = 1 << 16
_BATCH = 1 << 15
_LARGE = 1 << 20  # bytes from which the compiled reader pays for its start
_SEXAGESIMAL = re.compile(r"([-+]?)(\d{1,3})[ :hd]+([0-5]?\d)[ :m]+([0-6]?\d(?:\.\d*)?)s?")
_TOTAL = re.compile(r"\W*(grand )?(total|sum)s?\b", re.I)  # a spreadsheet's last row
_SHEET_ERROR = re.compile(r"#(N/A|VALUE!|REF!|DIV/0!|NUM!|NAME\?)")
_COMMENT = ("#", "%", "!", "//", "```")
_GAPS = ("", "nan", "na", "n/a", "null", "none", "-", "--")
_FILLER = ' \t\r\n,;|"-=+\x1a'  # a row of nothing but these is empty, or a ruled line


class NoRowsError(InputError):
    """A table that has at most a header."""


def _open(path: Path, mode: str = "rt", **options: Any) -> Any:
    return (gzip.open if path.suffix == ".gz" else open)(path, mode, **options)


@dataclass(frozen=True)
class Layout:
    """A table's layout: the lines above its first row, and its separator (None for spaces).

    Every row has `width` cells. In the first, those past the first `filled` are empty.
    """

    path: Path
    header: tuple[str, ...]
    separator: str | None
    width: int
    filled: int
    decimal_comma: bool
    first_row: tuple[str, ...]

    @property
    def numeric_columns(self) -> list[int]:
        """The places of the first row's numbers."""
        return [index for index, cell in enumerate(self.first_row) if _is_number(cell)]

    def headings(self) -> Iterator[list[str]]:
        """Each header line, from the last up, split as if it named the columns."""
        for line in (line for line in reversed(self.header) if line.strip(_FILLER + "#")):
            line = re.sub(r"(?i)^\W*(columns?|fields?|format)\s*[:=]", "", line).lstrip("#%!/ ")
            if self.separator and self.separator in line:
                names = _trimmed(_cells(line, self.separator))
            else:  # a unit in brackets stays with its name
                names = re.findall(r"[^\s,\[(]+(?:\s*[\[(][^\])]*[\])])*[^\s,]*|[^\s,]+", line)
            yield names + [""] * (self.width - len(names)) * (len(names) >= self.filled)

    def read(self, columns: Sequence[int], gaps: bool = False) -> np.ndarray:
        """The numbers (rows, len(columns)) in these columns: finite, or if `gaps` perhaps NaN."""
        large = self.path.stat().st_size > _LARGE and not self.decimal_comma
        values, tail = (large and self._scanned(columns)) or self._parsed(columns, gaps)
        if len(tail) > 50 and not tail[-1].endswith(("\n", "\r")):
            *earlier, last = (len(_cells(line, self.separator)[-1]) for line in tail)
            if last < min(earlier):
                raise InputError(
                    "ends in the middle of a number, so it is truncated; copy it again"
                )
        return values[:-1] if tail and _TOTAL.match(tail[-1]) else values

    def _scanned(self, columns: Sequence[int]) -> tuple[np.ndarray, list[str]] | None:
        """As `_parsed`, but quickly; None unless every row is plain."""
        from engine.formats.scan import scan

        with _open(self.path, encoding="latin-1", newline="") as file:  # one character a byte
            start = sum(map(len, islice(file, len(self.header))))
        with _open(self.path, "rb") as file:
            file.seek(start)
            found = scan(file, self.separator, self.width, columns)
        if found is None:
            return None
        lines = found[1].decode("latin-1").splitlines(keepends=True)[1:]
        return found[0], [line for line in lines[-500:] if _has_content(line)]

    def _parsed(self, columns: Sequence[int], gaps: bool) -> tuple[np.ndarray, list[str]]:
        """The numbers, and the last rows' text."""
        readers = {column: self._reader(column) for column in columns}
        # The other columns are read too, as one letter each, so that ragged rows are noticed.
        layout = [(f"c{i}", "f8" if i in columns else "U1") for i in range(self.width)]
        rows, parts, tail = self._rows(), [], list[str]()
        while batch := list(islice(rows, _BATCH)):
            lines = [line if self.separator else line.strip() for _, line in batch]
            parse: Callable[..., np.ndarray] = partial(
                np.loadtxt, lines, layout, delimiter=self.separator, quotechar='"', ndmin=1
            )
            try:
                try:
                    cells = parse(converters=readers if _angle in readers.values() else None)
                except ValueError:
                    cells = parse(converters=readers)
            except ValueError:
                raise InputError(self._first_fault(batch, columns, gaps)) from None
            parts.append(np.stack([cells[f"c{i}"] for i in columns], axis=1))
            if not gaps and not np.isfinite(parts[-1]).all():
                raise InputError(self._first_fault(batch, columns, gaps))
            tail = (tail + [line for _, line in batch[-500:]])[-500:]
        return np.concatenate(parts), tail

    def _reader(self, column: int) -> Callable[[str], float]:
        return _angle if is_sexagesimal(self.first_row[column]) else _number

    def _rows(self) -> Iterator[tuple[int, str]]:
        with _open(self.path, encoding="utf-8-sig", errors="replace") as file:
            for number, line in islice(enumerate(file, 1), len(self.header), None):
                if _has_content(line):
                    yield number, line.replace(",", ".") if self.decimal_comma else line

    def _first_fault(self, rows: list[tuple[int, str]], columns: Sequence[int], gaps: bool) -> str:
        for number, line in rows:
            if error := _SHEET_ERROR.search(line):
                return (
                    f"line {number} has {error[0]} where a value belongs; mend or remove the line"
                )
            cells = _cells(line.partition("#")[0], self.separator)
            if len(cells) != self.width:
                return (
                    f"line {number} has {len(cells)} columns and the first row has {self.width}; "
                    "the file is truncated, or the line is not a row of the table"
                )
            for column in columns:
                if gaps and cells[column].lower() in _GAPS:
                    continue
                if not _is_finite(cells[column], self._reader(column)):
                    return (
                        f"line {number} has {cells[column][:40]!r} in column {column + 1}, where a "
                        "finite number belongs (not NaN or a blank); mend or remove the line"
                    )
        return f"holds something other than plain numbers after line {rows[0][0]}"


def _has_content(line: str) -> bool:
    start = line.lstrip(_FILLER)
    return bool(start) and not start.startswith(_COMMENT)


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    return [
        cell.strip() for cell in next(csv.reader([line.strip("\r\n")], delimiter=separator), [])
    ]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _number(cell: str) -> float:
    """A number, perhaps with Fortran's exponent or a typeset minus; NaN for a gap."""
    cell = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    if cell in _GAPS:
        return np.nan
    if not cell.isascii() or "_" in cell:
        raise ValueError(cell)
    return float(cell.replace("d", "e"))


def is_sexagesimal(cell: str) -> bool:
    """Whether a cell is an angle in hours or degrees, minutes and seconds."""
    return bool(_SEXAGESIMAL.fullmatch(cell))


def _angle(cell: str) -> float:
    """Hours or degrees; NaN for a gap."""
    if match := _SEXAGESIMAL.fullmatch(cell.strip()):
        sign, whole, minutes, seconds = match.groups()
        return (-1 if sign == "-" else 1) * (int(whole) + int(minutes) / 60 + float(seconds) / 3600)
    return _number(cell if cell.strip().lower() in _GAPS else "not an angle")


def _is_finite(cell: str, reader: Callable[[str], float] = _number) -> bool:
    try:
        return bool(np.isfinite(reader(cell)))
    except ValueError:
        return False


def _is_number(cell: str) -> bool:
    return _is_finite(cell) or cell.lower().lstrip("+-") in ("nan", "inf")


def _as_row(line: str, least: int) -> tuple[str | None, int, int, bool] | None:
    """The separator, widths and decimal mark of a line that is mostly numbers."""
    for separator in (*(each for each in _SEPARATORS if each in line), None):
        cells = _cells(line, separator)
        if separator == "\t" and '"' not in line and all(map(_is_number, line.split())):
            separator, cells = None, line.split()  # tabs and spaces may both be padding
        filled = _trimmed(cells)
        comma = separator in (";", "\t") and "," in line and "." not in line
        numbers = sum(_is_number(cell.replace(",", ".") if comma else cell) for cell in filled)
        numbers += sum(map(is_sexagesimal, filled))
        if numbers >= least and numbers >= len(filled) / 2:
            return separator, len(cells), len(filled), comma
    return None


def opening_text(path: Path) -> str:
    """Enough of a file to hold a short header."""
    with _open(path, errors="replace") as file:
        return file.read(1 << 13)


def layout_of(path: Path, least: int) -> Layout:
    """Find where the rows start: at the first line with `least` numbers and little else."""
    header: list[str] = []
    with _open(path, encoding="utf-8-sig", errors="replace") as file:
        while (line := file.readline(_LONGEST_LINE)) and len(header) < _MOST_HEADER_LINES:
            if "\0" in line or line.startswith("#ASDF") or len(line) == _LONGEST_LINE:
                raise InputError(
                    "is not a snapshot, a catalogue, a mesh or a UTF-8 text table that can be "
                    "recognised; if it is a raw mesh, state its type with `raw` (--raw)"
                )
            line = line.strip("\r\n")
            row = _SHEET_ERROR.sub("nan", line).partition("#")[0]
            if _has_content(line) and (layout := _as_row(row, least)):
                # Broken rows just below the names are rows still, and must not pass for a title.
                while len(header) > 1 and _is_broken_row(header[-1], *layout[:2]):
                    header.pop()
                cells = _cells(line.replace(",", ".") if layout[3] else line, layout[0])
                return Layout(path, tuple(header), *layout, tuple(cells[: layout[1]]))
            header.append(line)
    if not header:
        raise NoRowsError("is empty")
    kind = InputError if any(map(_has_content, header)) else NoRowsError
    raise kind(f"holds no rows of {least} or more numbers; write them with decimal points")


def _is_broken_row(line: str, separator: str | None, width: int) -> bool:
    cells = _cells(line, separator)
    return _has_content(line) and len(cells) == width and any(map(_is_number, cells))
