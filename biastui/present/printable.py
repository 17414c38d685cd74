"""Users' text, such as a file's name or a column's, made safe for a terminal."""

import re

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_WITHIN_LINES = re.compile(rf"(?!\n){_CONTROLS.pattern}")


def escaped(message: str) -> str:
    """One line, with each control character spelled out as in Python."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], message)


def stripped(text: str) -> str:
    """Text without its control characters, other than the ends of its lines."""
    return _WITHIN_LINES.sub("", text)
