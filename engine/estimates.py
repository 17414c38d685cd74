"""Measured values with their errors."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Estimate:
    """A value and its 68% error."""

    value: float
    error: float


@dataclass(frozen=True)
class Curve:
    """Values and their 68% errors, one for each bin."""

    value: np.ndarray
    error: np.ndarray


def named_estimates(
    names: Iterable[str], values: np.ndarray, errors: np.ndarray
) -> dict[str, Estimate]:
    """Values (d,) and their errors (d,), by name."""
    return dict(zip(names, map(Estimate, values.tolist(), errors.tolist()), strict=True))


def jackknife_offsets(estimates: np.ndarray) -> np.ndarray:
    """Leave-one-out estimates (J, ...), centred and scaled: their squares add to a variance."""
    return (estimates - estimates.mean(axis=0)) * np.sqrt(1 - 1 / len(estimates))


def jackknife_error(estimates: np.ndarray) -> np.ndarray:
    """The error (...) of an estimate, from its leave-one-out values (J, ...)."""
    return np.linalg.norm(jackknife_offsets(estimates), axis=0)
