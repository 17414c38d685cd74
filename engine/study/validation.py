"""Holding what a user gave to a table's declaration, and saying what is wrong with it."""

import difflib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from engine.errors import InputError
from engine.formats.keys import SourceKeys
from engine.formats.source import Hints
from engine.keys import Table
from engine.study.schema import StudyTable

Setting = float | str | Path | np.ndarray | np.generic | Sequence | Mapping | None
"""A key's value as Python may give it. None leaves the key as it was."""

Declared = TypeVar("Declared", bound=Table)

_UNKNOWN_KEY = "unexpected_keyword_argument"

_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def settings_of(
    kind: type[Declared], given: Mapping[str, object], written: Mapping[str, object] | None = None
) -> Declared:
    """The table that a caller's keys make, put over any that are `written` in a study file."""
    try:
        return _adapter(kind).validate_python(_overridden(written or {}, given))
    except ValidationError as error:
        # A misspelt key comes first, because it explains why the right one is missing.
        fault = min(error.errors(), key=lambda fault: fault["type"] != _UNKNOWN_KEY)
        raise InputError(_explained(fault, kind)) from None


def hints_of(keys: Mapping[str, object]) -> Hints:
    """Some of the `SourceKeys`, checked, as a reader takes them."""
    return Hints(**vars(settings_of(SourceKeys, keys)))


def stated_hints(settings: StudyTable, redshift: float | None = None) -> Hints:
    """What a study tells the reader of each of its files, with any redshift that it states."""
    stated = settings.cosmology
    return Hints(box=settings.box, omega_m=stated.omega_m, h=stated.h, redshift=redshift)


def _overridden(table: Any, overrides: Mapping[str, object]) -> Any:
    """The table with each override that is not None put in, table by table."""
    if not isinstance(table, dict):
        return table
    changes = {
        key: _overridden(table.get(key, {}), value)
        if isinstance(value, Mapping)
        else _as_toml(value)
        for key, value in overrides.items()
        if value is not None
    }
    return table | {key: value for key, value in changes.items() if value != {}}


def _as_toml(value: object) -> object:
    """Tuples, arrays and paths as the lists and strings that TOML would give."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, tuple | list):
        return [_as_toml(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def _explained(fault: ErrorDetails, kind: type[Table]) -> str:
    # Pydantic's location also holds indices, and the members of unions, such as "list[str]".
    place = [part for part in fault["loc"] if isinstance(part, str) and "[" not in part]
    key = ".".join(place)
    if fault["type"] == "missing":
        return f"`{key}` is missing"
    if fault["type"] != _UNKNOWN_KEY:
        reason = fault["msg"].removeprefix("Value error, ")
        return f"`{key}` = {fault['input']!r}: {reason[0].lower()}{reason[1:]}" if key else reason
    homes = dict(_homes(kind))
    if place[-1] in homes:
        return f"unknown key `{key}`; it belongs {homes[place[-1]]}"
    if close := difflib.get_close_matches(place[-1].lower(), homes, 1):
        return f"unknown key `{key}`; did you mean `{close[0]}`?"
    return f"unknown key `{key}`"


def _homes(annotation: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Each key of the tables in an annotation, and where it is written. The outermost come last."""
    for argument in get_args(annotation):
        yield from _homes(argument, path)
    if isinstance(annotation, type) and issubclass(annotation, Table):
        home = f"in [{'.'.join(path)}]" if path else "above the first table"
        if issubclass(annotation, SourceKeys):
            home = "in a source's table"
        for each in fields(annotation):
            yield from _homes(each.type, (*path, each.name))
        yield from ((each.name, home) for each in fields(annotation))
