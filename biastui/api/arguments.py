"""Holding the arguments of the public functions to their annotations."""

from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from functools import wraps
from inspect import signature
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike

from engine.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A function that takes any kind of number for a number, and refuses what has the wrong type.

    So 32.0 and NumPy's 32 are both the integer 32, and 32.5 raises `InputError`.
    """
    form = signature(function)

    @wraps(function)
    def call(*positional: Arguments.args, **named: Arguments.kwargs) -> Result:
        bound = form.bind(*positional, **named)
        for name, value in bound.arguments.items():
            bound.arguments[name] = _conformed(name, value, form.parameters[name].annotation)
        return function(*bound.args, **bound.kwargs)

    return call


def numbers_in(values: ArrayLike) -> list[float]:
    """One number, or an array of any shape, as a list."""
    return np.ravel(values).tolist()


def _conformed(name: str, value: object, annotation: object) -> object:
    is_union = get_origin(annotation) in (Union, UnionType) and annotation != ArrayLike
    kinds = get_args(annotation) if is_union else (annotation,)
    if value is None and NoneType in kinds:
        return None
    kinds = tuple(kind for kind in kinds if kind is not NoneType)
    if kinds in ((int,), (float,)):
        return _number(name, value, whole=kinds == (int,))
    are_numbers = all(kind in (ArrayLike, Sequence[float], float) for kind in kinds)
    if are_numbers and np.asarray(value).dtype.kind not in "fiu":
        raise InputError(f"`{name}` must be numbers, not {value!r:.60}")
    are_classes = all(is_dataclass(kind) or kind in (str, Path) for kind in kinds)
    if are_classes and not isinstance(value, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(f"`{name}` must be a {wanted}, not {value!r:.60}")
    return value


def _number(name: str, value: object, *, whole: bool) -> float:
    if isinstance(value, np.ndarray) and value.size == 1:  # as an HDF5 attribute may be
        value = value.item()
    if not isinstance(value, Real) or (whole and not float(value).is_integer()):
        kind = "a whole number" if whole else "a number"
        raise InputError(f"`{name}` must be {kind}, not {value!r:.60}")
    if whole and isinstance(value, Integral):  # a large seed would lose digits as a float
        return int(value)
    return int(float(value)) if whole else float(value)
