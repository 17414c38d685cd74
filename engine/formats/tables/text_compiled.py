"""A compiled reader for large tables that hold nothing but plain cells.

It only ever agrees with `text`, or gives up: at a quote, a gap, a ragged row or anything else that
needs judgement or an explanation.
"""

import re
from collections.abc import Iterator, Sequence
from io import BufferedIOBase
from itertools import islice

import numpy as np

from engine.runtime.parallel import spread, thread_count
from engine.runtime.simd import kernel

_BLOCK = 4 << 20
_TAB, _NEWLINE, _RETURN, _SPACE, _HASH, _PERCENT = b"\t\n\r #%"
_PLUS, _MINUS, _POINT, _SLASH, _ZERO, _NINE, _E = b"+-./09e"
_A, _Z, _BANG, _QUERY = b"AZ!?"
_POWERS = 10.0 ** np.arange(300)
_MOST_DIGITS = 10**17


def scan(
    file: BufferedIOBase, separator: str | None, width: int, columns: Sequence[int]
) -> tuple[np.ndarray, bytes, list[bytes]] | None:
    """The numbers (rows, columns) from here to a file's end; its last bytes, and its comments."""
    distinct, order = np.unique(columns, return_inverse=True)
    slots = np.full(width, -1)
    slots[distinct] = range(len(distinct))

    def numbers(block: bytes) -> np.ndarray | None:
        text = np.frombuffer(block if block.endswith(b"\n") else block + b"\n", np.uint8)
        out = np.empty((len(text) // max(width, 2) + 1, len(distinct)))
        rows = _rows(text, ord(separator or " "), slots, _POWERS, out)
        return None if rows < 0 else out[:rows, order]

    blocks, parts, comments, last = _blocks(file), [], [], b""
    while batch := list(islice(blocks, 2 * thread_count())):
        for part in spread(numbers, batch):
            if part is None:
                return None
            parts.append(part)
        comments += [each for block in batch if b"#" in block for each in re.findall(b"#.*", block)]
        last = (last + batch[-1][-(1 << 16) :]) if len(batch[-1]) < 1 << 16 else batch[-1]
    return np.concatenate(parts), last[-(1 << 16) :], comments


def _blocks(file: BufferedIOBase) -> Iterator[bytes]:
    while block := file.read(_BLOCK):
        yield block + file.readline()


@kernel
def _number(text: np.ndarray, at: np.uint64, powers: np.ndarray) -> tuple[float, np.uint64]:
    """The decimal that starts at a place, or NaN, and where it ends."""
    one = np.uint64(1)
    negative = text[at] == _MINUS
    at += np.uint64(negative or text[at] == _PLUS)
    mantissa = exponent = digits = 0
    fraction = False
    while True:
        if _ZERO <= text[at] <= _NINE:
            if mantissa < _MOST_DIGITS:
                mantissa = 10 * mantissa + (text[at] - _ZERO)
                exponent -= fraction
            else:
                exponent += not fraction
            digits += 1
        elif text[at] == _POINT and not fraction:
            fraction = True
        else:
            break
        at += one
    if text[at] | _SPACE == _E:
        at += one
        sign, power = -1 if text[at] == _MINUS else 1, 0
        at = start = at + np.uint64(sign < 0 or text[at] == _PLUS)
        while _ZERO <= text[at] <= _NINE and power < 1000:
            power = 10 * power + (text[at] - _ZERO)
            at += one
        exponent, digits = exponent + sign * power, digits if at > start else 0
    while mantissa > 2**53 and mantissa % 10 == 0:  # so that 4.400000000000000000e+13 is exact
        mantissa, exponent = mantissa // 10, exponent + 1
    if digits == 0 or abs(exponent) > 280:
        return np.nan, at
    value = mantissa / powers[-exponent] if exponent < 0 else mantissa * powers[exponent]
    return -value if negative else value, at


@kernel
def _past_blanks(text: np.ndarray, at: np.uint64, separator: int) -> np.uint64:
    while text[at] == _SPACE or (text[at] == _TAB and separator != _TAB):
        at += np.uint64(1)
    return at + np.uint64(text[at] == _RETURN and text[at + np.uint64(1)] == _NEWLINE)


@kernel
def _is_sheet_error(text: np.ndarray, at: np.uint64) -> bool:
    """Whether the capitals after a hash end as those of #N/A, #REF! or #NAME? do."""
    while _A <= text[at] <= _Z:
        at += np.uint64(1)
    return text[at] == _SLASH or text[at] == _BANG or text[at] == _QUERY


@kernel
def _rows(
    text: np.ndarray, separator: int, slots: np.ndarray, powers: np.ndarray, out: np.ndarray
) -> int:
    """Put cell c of each line in out[row, slots[c]]. Returns the rows, or -1 on giving up."""
    at, one, row = np.uint64(0), np.uint64(1), 0
    while at < len(text):
        at = _past_blanks(text, at, separator)
        if text[at] == _HASH:
            if _is_sheet_error(text, at + one):
                return -1
            while text[at] != _NEWLINE and text[at] != _RETURN:
                at += one
            at = _past_blanks(text, at, separator)
            if text[at] != _NEWLINE:
                return -1
        if text[at] != _NEWLINE:
            if text[at] == _SLASH:
                return -1
            for column in range(len(slots)):
                start = at
                if slots[column] >= 0:
                    value, at = _number(text, at, powers)
                    if np.isnan(value):
                        return -1
                    out[row, slots[column]] = value
                else:  # blanks, quotes and the marks of comments all sort before any digit
                    while text[at] > _PERCENT and text[at] != separator:
                        at += one
                end, at = at, _past_blanks(text, at, separator)
                if separator == _SPACE and end == start:
                    return -1
                if column == len(slots) - 1:
                    break
                if separator == _SPACE:
                    if at == end:
                        return -1
                elif text[at] == separator:
                    at = _past_blanks(text, at + one, separator)
                else:
                    return -1
            if text[at] != _NEWLINE:
                return -1
            row += 1
        at += one
    return row
