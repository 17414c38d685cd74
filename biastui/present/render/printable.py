"""Users' text, such as a file's name or a column's, made safe for a terminal."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.segment import Segment

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_WITHIN_LINES = re.compile(rf"(?!\n){_CONTROLS.pattern}")


def escaped(message: str) -> str:
    """One line, with each control character spelled out as in Python."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], message)


def without_controls(segments: Iterable["Segment"]) -> list["Segment"]:
    """Rendered text, less any control characters within its lines. They take no width."""
    return [
        each if each.text.isprintable() else each._replace(text=_WITHIN_LINES.sub("", each.text))
        for each in segments
    ]
