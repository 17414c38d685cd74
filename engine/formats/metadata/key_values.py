"""Attributes, keywords and comments, reduced to one form: plain names with numbers or text."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from engine.formats.metadata import comments
from engine.formats.metadata.units import QUANTITIES, quantity_of

Entries = Mapping[str, object] | Iterable[tuple[str, object]]
"""Attributes or keywords, as a file holds them."""

Value = float | str
KeyValues = Sequence[tuple[str, Value]]
"""The names, as `plain` spells them, and the values that one place in a file states."""

FLAGS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}

_REMARKS = (  # the names whose text is searched as comments are
    *("description", "comment", "comments", "note", "notes", "info", "vardescription"),
    *("header", "cosmology", "parameters", "meta", "metadata"),
)
_SYSTEMS = ("cgs", "si", "mks", "code", "internal", "simulation")
_DEEPEST = 4


def plain(name: str) -> str:
    """A name in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]", "", name.lower())


def _scalar(value: object) -> object:
    """A value as a number, text or, where it is JSON, what that holds."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if not isinstance(value, str):
        return value
    text = value.removeprefix("json://").strip()
    try:
        return json.loads(text) if text.startswith(("{", "[")) else float(text)
    except (ValueError, RecursionError):
        return FLAGS.get(text.lower(), text)


def _pairs(name: str, value: object, depth: int) -> Iterator[tuple[str, Value]]:
    """Flatten one value, which lies `depth` dictionaries or lists deep, into names and values."""
    value = _scalar(value)
    if depth > _DEEPEST:
        return
    # Astropy's objects are known by their attributes, since importing it for every file is slow.
    if hasattr(value, "unit"):  # one of astropy's quantities
        yield from ((name, f"{each} {value.unit}") for each in np.asarray(value).flat[:3])
    elif hasattr(value, "Om0"):  # one of its cosmologies, which prints its parameters
        yield from from_text(str(value))
    elif isinstance(value, Mapping):
        suffix = "unit" if name in ("unit", "units") else ""
        for key, inner in value.items():
            entry = plain(str(_scalar(key)))
            yield from _pairs(entry if "unit" in entry else entry + suffix, inner, depth + 1)
    elif isinstance(value, list | tuple | np.ndarray):
        items = value.ravel()[:100].tolist() if isinstance(value, np.ndarray) else value[:100]
        if name == "mnu" and all(isinstance(each, int | float) for each in items):
            items = [sum(items)]
        if name in ("z", "a", "redshift", "scalefactor") and len(set(map(str, items))) > 1:
            return  # the times of all a run's outputs
        for inner in items:
            yield from _pairs(name, inner, depth + isinstance(inner, list))
    elif isinstance(value, int | float | np.integer | np.floating | np.bool_):
        yield name, float(value)
    elif isinstance(value, str):
        yield from _text_pairs(name, value)


def _text_pairs(name: str, text: str) -> Iterator[tuple[str, Value]]:
    """The pairs in one value that is text.

    A unit is filed under its subject followed by "unit": "Units of x" becomes "xunit".
    """
    subject = re.sub("units?(of)?", "", name)
    if name in _REMARKS or not subject:
        yield from from_text(text)
    if not subject and text.lower() in _SYSTEMS:
        yield from ((f"{quantity.name}unit", text) for quantity in QUANTITIES)
    elif not subject and (quantity := quantity_of(text)):
        yield f"{quantity.name}unit", text
    elif subject and (subject != name or (quantity_of(text) and not text[0].isdigit())):
        yield f"{subject}unit", text
    yield name, text


def from_entries(stated: Entries) -> KeyValues:
    """Attributes or keywords, with lists, dictionaries and JSON spread out."""
    items = stated.items() if isinstance(stated, Mapping) else stated
    return [pair for name, value in items for pair in _pairs(plain(name), value, 0)]


def from_text(text: str) -> KeyValues:
    """What comments state."""
    units = [(f"{plain(subject)}unit", unit) for subject, unit in comments.units_in(text)]
    frame = [("comoving", 0.0)] if comments.says_physical(text) else []
    space = [("redshiftspace", 1.0)] if comments.says_redshift_space(text) else []
    values = [(plain(name), value) for name, value in comments.values_in(text)]
    numbers = [(name, value if " " in value else float(value)) for name, value in values]
    return [*units, *frame, *space, *numbers]
