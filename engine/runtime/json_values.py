"""Results as JSON values, and back."""

import dataclasses
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np


def plain(value: Any) -> Any:
    """A result as strict JSON values. Non-finite numbers become None; bulky fields are dropped."""
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value) if f.repr}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    return None if isinstance(value, float) and not np.isfinite(value) else value


def revived(kind: Any, value: Any) -> Any:
    """The result of type `kind` that `plain` made this JSON of. A number that was dropped is NaN,
    or infinity as the top of a range, and a field that was dropped is an empty array."""
    options = get_args(kind)
    if get_origin(kind) in (Union, UnionType):
        return None if value is None else revived(options[0], value)
    if dataclasses.is_dataclass(kind):
        types = _field_types(kind)
        stated = {
            each.name: revived(types[each.name], value[each.name]) if each.repr else np.empty(0)
            for each in dataclasses.fields(kind)
            if each.name in value or not each.repr
        }
        return kind(**stated | ({"high": np.inf} if value.get("high", 0) is None else {}))  # type: ignore[operator]
    if get_origin(kind) is dict:
        return {key: revived(options[1], item) for key, item in value.items()}
    if get_origin(kind) in (list, tuple):
        return get_origin(kind)(revived(options[0], item) for item in value)
    if kind is np.ndarray:
        array = np.array(value)
        return array if array.dtype.kind == "i" else array.astype(float)
    if kind is float:
        return np.nan if value is None else float(value)
    if not isinstance(value, kind if kind in (str, int, bool) else str):
        raise TypeError(f"{value!r} is not {kind}")
    return value


_field_types: Any = cache(get_type_hints)
