"""Tables of numbers in text files, as codes write them and as people save them."""

import gzip
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.formats.metadata.key_values import FLAGS
from engine.formats.metadata.stated_facts import contrary_comment
from engine.formats.tables import text_endings, text_lines
from engine.formats.tables.text_lines import SHEET_ERROR, SWAPPED_MARKS, has_content, is_number

_MOST_HEADER_LINES = 10_000
_LONGEST_LINE = 1 << 16
_BATCH = 1 << 15
_TELLING_ROWS = 1000  # that are searched for a number that shows the decimal mark
_LARGE = 1 << 20  # bytes from which the compiled reader pays for its start

Rows = list[tuple[int, str]]
"""Lines with their numbers."""

Contents = tuple[np.ndarray, list[str], list[str]]
"""A table's numbers, the text of its last rows, and the comments among its rows."""


class NoRowsError(InputError):
    """A table that has at most a header."""


def open_file(path: Path, mode: str = "rt", **options: Any) -> Any:
    """Open a file that may be gzipped."""
    return (gzip.open if path.suffix == ".gz" else open)(path, mode, **options)


@dataclass(frozen=True)
class Layout:
    """A table's layout: the lines above its first row, and its separator (None for spaces).

    Every row has `width` cells. In the first, those past the first `filled` are empty. A table with
    a `decimal_comma` is read with its commas and points exchanged.
    """

    path: Path
    header: tuple[str, ...]
    separator: str | None
    width: int
    filled: int
    decimal_comma: bool
    first_row: tuple[str, ...]

    def headings(self) -> Iterator[list[str]]:
        """Each header line, from the last up, split as if it named the columns."""
        for line in (line for line in reversed(self.header) if line.strip(text_lines.FILLER + "#")):
            line = re.sub(r"(?i)^\W*(columns?|fields?|format)\s*[:=]", "", line).lstrip("#%!/ ")
            if self.separator and self.separator in line:
                names = text_lines.trimmed(text_lines.split(line, self.separator))
            else:  # a unit in brackets stays with its name
                names = re.findall(r"[^\s,\[(]+(?:\s*[\[(][^\])]*[\])])*[^\s,]*|[^\s,]+", line)
            missing = self.width - len(names) if len(names) >= self.filled else 0
            yield names + [""] * missing

    def read(self, columns: Sequence[int], gaps: bool = False) -> np.ndarray:
        """The numbers (rows, len(columns)) in these columns: finite, or if `gaps` perhaps NaN."""
        large = self.path.stat().st_size > _LARGE and not self.decimal_comma
        values, tail, comments = (large and self._scanned(columns)) or self._parsed(columns, gaps)
        if not gaps and (comment := contrary_comment("\n".join(self.header), comments)):
            raise InputError(
                f"has the comment {comment[:60]!r} below its first row, and its header does not "
                "say the same; give the rows of one output, and keep such comments above them"
            )
        if not tail:
            return values
        rows = [self._split(line) for line in tail]
        if not tail[-1].endswith(("\n", "\r")) and text_endings.may_be_cut(rows):
            raise InputError(
                f"line {self._line_from_end(1)} has no line end, and its last number, "
                f"{rows[-1][-1]}, is shorter than those above; if the file is truncated, copy it "
                "again, and if it is whole, end that line"
            )
        if re.search("[;\t]", tail[-1]) and not self.decimal_comma:  # as spreadsheets save them
            self._require_decimal_points(rows, columns)
        return self._without_totals(values, rows[-1])

    def opening(self, columns: Sequence[int], count: int) -> np.ndarray:
        """The numbers in these columns of the first `count` rows, with NaN for a gap."""
        return self._numbers(list(islice(self._rows(), count)), columns, gaps=True)

    def _require_decimal_points(self, last: list[list[str]], columns: Sequence[int]) -> None:
        for column in columns:
            if text_lines.may_group_thousands(written := [row[column] for row in last]):
                place = next(index for index, cell in enumerate(written) if "." in cell)
                number = self._line_from_end(len(last) - place)
                raise InputError(f"line {number} has {self._bad_cell(written[place], column)}")

    def _without_totals(self, values: np.ndarray, last: list[str]) -> np.ndarray:
        """A last row is left out only if both its label and its numbers show it to be totals."""
        if label := text_endings.summary_label(last, self.first_row):
            if text_endings.ends_in_sums(values, 5e-3):
                return values[:-1]
            doubt = f"is labelled {label!r}, but does not hold the sums of the rows above"
        elif len(values) > 5 and values.shape[1] > 1 and text_endings.ends_in_sums(values, 1e-4):
            doubt = "holds the sums of the rows above, but is not labelled Total"
        else:
            return values
        raise InputError(
            f"line {self._line_from_end(1)} {doubt}; remove the line, or change its label"
        )

    @property
    def _delimiter(self) -> str | None:
        return "." if self.decimal_comma and self.separator == "," else self.separator

    def _split(self, line: str) -> list[str]:
        """A row's cells, less any comment after them."""
        return text_lines.split(re.sub(r'#[^"]*$', "", line), self._delimiter)

    def _line_from_end(self, rows: int) -> int:
        return deque(self._rows(), maxlen=rows)[0][0]

    def _scanned(self, columns: Sequence[int]) -> Contents | None:
        """Read the table with the compiled reader. It gives None unless every row is plain."""
        from engine.formats.tables.text_compiled import scan

        with open_file(self.path, encoding="latin-1", newline="") as file:  # one character a byte
            start = sum(map(len, islice(file, len(self.header))))
        with open_file(self.path, "rb") as file:
            file.seek(start)
            found = scan(file, self.separator, self.width, columns)
        if found is None:
            return None
        values, ending, comments = found
        lines = [line.decode("latin-1") for line in ending.splitlines(keepends=True)[1:]]
        tail = [line for line in lines[-500:] if has_content(line)]
        return values, tail, [each.decode(errors="replace") for each in comments]

    def _parsed(self, columns: Sequence[int], gaps: bool) -> Contents:
        """Read the table with NumPy, which takes quotes and gaps, and explain any bad row."""
        parts, tail, comments = [], list[str](), list[str]()
        rows = self._rows(comments)
        while batch := list(islice(rows, _BATCH)):
            parts.append(self._numbers(batch, columns, gaps))
            tail = (tail + [line for _, line in batch[-500:]])[-500:]
        return np.concatenate(parts), tail, comments

    def _numbers(self, rows: Rows, columns: Sequence[int], gaps: bool) -> np.ndarray:
        readers = {column: self._reader(column) for column in columns}
        # The other columns are read too, as one letter each, so that ragged rows are noticed.
        layout = [(f"c{i}", "f8" if i in columns else "U1") for i in range(self.width)]
        lines = [line if self.separator else line.strip() for _, line in rows]
        parse: Callable[..., np.ndarray] = partial(
            np.loadtxt, lines, layout, delimiter=self._delimiter, quotechar='"', ndmin=1
        )
        try:
            try:
                found = parse(converters=readers if text_lines.angle in readers.values() else None)
            except ValueError:
                found = parse(converters=readers)
        except ValueError:
            raise InputError(self._first_fault(rows, columns, gaps)) from None
        values = np.stack([found[f"c{i}"] for i in columns], axis=1)
        if len(values) != len(rows) or not (gaps or np.isfinite(values).all()):
            raise InputError(self._first_fault(rows, columns, gaps))
        return values

    def _reader(self, column: int) -> Callable[[str], float]:
        if text_lines.is_sexagesimal(first := self.first_row[column]):
            return text_lines.angle
        return text_lines.flag if first.lower() in FLAGS else text_lines.number

    def _rows(self, comments: list[str] | None = None) -> Iterator[tuple[int, str]]:
        """The rows and their lines' numbers. Other lines are added to any list of `comments`."""
        with open_file(self.path, encoding="utf-8-sig", errors="replace") as file:
            for number, line in islice(enumerate(file, 1), len(self.header), None):
                if has_content(line):
                    yield number, line.translate(SWAPPED_MARKS) if self.decimal_comma else line
                elif comments is not None and "#" in line:
                    comments.append(line)

    def _first_fault(self, rows: Rows, columns: Sequence[int], gaps: bool) -> str:
        """The message for the first of these rows that cannot be read."""
        for number, line in rows:
            if error := SHEET_ERROR.search(line):
                return (
                    f"line {number} has {error[0]} where a value belongs; mend or remove the line"
                )
            row = self._split(line)
            if len(row) != self.width:
                return (
                    f"line {number} has {len(row)} columns and the table has {self.width}; "
                    "the file is truncated, or the line is not a row of the table"
                )
            for column in columns:
                if gaps and row[column].lower() in text_lines.GAPS:
                    continue
                if not text_lines.is_finite(row[column], self._reader(column)):
                    return f"line {number} has {self._bad_cell(row[column], column)}"
        return f"holds something other than plain numbers after line {rows[0][0]}"

    def _bad_cell(self, cell: str, column: int) -> str:
        written = cell.translate(SWAPPED_MARKS) if self.decimal_comma else cell
        place = f"{written[:40]!r} in column {column + 1}"
        if text_lines.reads_either_way(cell):
            whole = re.sub("[,.]", "", cell)
            return (
                f"{place}, which may mean {whole} or {int(whole) / 1000}; save the table with "
                "no separators of thousands, and a decimal point in every number"
            )
        if "," in cell and is_number(cell):
            return f"{place}, but earlier rows have another decimal mark; use points throughout"
        return (
            f"{place}, where a finite number belongs (not NaN or a blank); mend or remove the line"
        )


def opening_text(path: Path) -> str:
    """Enough of a file to hold a short header."""
    with open_file(path, errors="replace") as file:
        return file.read(1 << 13)


def layout_of(path: Path, least: int) -> Layout:
    """Find where the rows start: at the first line with `least` numbers and little else."""
    header: list[str] = []
    with open_file(path, encoding="utf-8-sig", errors="replace") as file:
        while (line := file.readline(_LONGEST_LINE)) and len(header) < _MOST_HEADER_LINES:
            if "\0" in line or line.startswith("#ASDF") or len(line) == _LONGEST_LINE:
                raise InputError(
                    "is not a snapshot, a catalogue, a mesh or a UTF-8 text table that can be "
                    "recognised; if it is a raw mesh, state its type with `raw` (--raw)"
                )
            line = line.strip("\r\n")
            row = SHEET_ERROR.sub("nan", line).partition("#")[0]
            unnamed = not header and text_lines.PANDAS_HEADER.match(line)
            if (
                has_content(line)
                and not unnamed
                and (layout := text_lines.as_row(row, least, "".join(header[-1:])))
            ):
                below = [row, *filter(has_content, islice(file, _TELLING_ROWS))]
                return _layout(path, header, below, *layout)
            header.append(line)
    if not header:
        raise NoRowsError("is empty")
    kind = InputError if any(map(has_content, header)) else NoRowsError
    raise kind(f"holds no rows of {least} or more numbers; write them with decimal points")


def _layout(
    path: Path, header: list[str], rows: list[str], separator: str | None, width: int, filled: int
) -> Layout:
    """The layout of a table that starts with these `rows`, or with a broken one just above them."""
    while header and text_lines.is_broken_row(header, separator, width):
        header.pop()
    marked = (row for row in rows if "," in row or "." in row)
    comma = text_lines.has_decimal_commas(
        text_lines.split(row[:_LONGEST_LINE], separator) for row in marked
    )
    first = text_lines.split(rows[0], separator)
    first = [cell.translate(SWAPPED_MARKS) for cell in first] if comma else first
    return Layout(path, tuple(header), separator, width, filled, comma, tuple(first))
