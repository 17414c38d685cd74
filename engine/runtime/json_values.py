"""Results as JSON values, and back.

A result is a dataclass of numbers, strings, arrays, containers and other such dataclasses. Pydantic
is not used here, because it would need an annotation of its own on every array and every float
that may be NaN.
"""

import dataclasses
import math
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeAlias, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

Json: TypeAlias = Any
"""What `json.loads` returns."""

Result = TypeVar("Result")

_field_types = cache(get_type_hints)


def plain(value: object) -> Json:
    """A result as strict JSON values.

    Numbers that are not finite become None. Fields that are hidden from a dataclass's repr, such
    as a fit's chain, are left out.
    """
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        shown = [each.name for each in dataclasses.fields(value) if each.repr]
        return {name: plain(getattr(value, name)) for name in shown}
    return str(value) if isinstance(value, Path) else value


def revived(kind: type[Result], stored: Json) -> Result:
    """The dataclass that `plain` made this JSON of.

    A field that the JSON lacks takes its default. A number that was not finite becomes NaN, except
    that a field called `high`, the top of a range, becomes infinite.
    """
    types = _field_types(kind)  # type: ignore[arg-type]
    values = {name: _revived(types[name], stored[name]) for name in types if name in stored}
    if stored.get("high", 0) is None:
        values["high"] = math.inf
    return kind(**values)


def _revived(annotation: Any, value: Json) -> object:
    """One value, as its annotation asks. A union must be of one type and None."""
    container, arguments = get_origin(annotation), get_args(annotation)
    if container in (Union, UnionType):
        return None if value is None else _revived(arguments[0], value)
    if container is dict:
        return {key: _revived(arguments[1], item) for key, item in value.items()}
    if container in (list, tuple):
        return container(_revived(arguments[0], item) for item in value)
    if dataclasses.is_dataclass(annotation):
        return revived(annotation, value)  # type: ignore[arg-type]
    if annotation is np.ndarray:
        array = np.array(value)
        return array if array.dtype.kind == "i" else array.astype(float)
    if annotation is float:
        return math.nan if value is None else float(value)
    # What is left is a whole number, a flag, a string, or a Literal of strings.
    if not isinstance(value, annotation if annotation in (int, bool) else str):
        raise TypeError(f"{value!r} is not {annotation}")
    return value
