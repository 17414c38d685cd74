"""The spherical top hat: between a cell's real overdensity and its linear one.

With a development angle t, 1 + delta = (9/2)(t - sin t)^2/(1 - cos t)^3 and
x = (3/20)[6 (t - sin t)]^(2/3). Underdense cells have the hyperbolic analogue, with x < 0.
"""

from functools import cache
from typing import Any

import numpy as np

TURNAROUND_LIMIT = 3 / 20 * (12 * np.pi) ** (2 / 3)  # x at full collapse, 1.68647


@cache
def _table() -> tuple[Any, Any]:
    """Splines, both ways, between ln(1 + delta) and u = -ln(1 - x/x_collapse): nearly a line."""
    from scipy.interpolate import CubicSpline

    t = np.geomspace(0.05, 60, 3000)[::-1]
    x = -3 / 20 * np.cbrt(6 * (np.sinh(t) - t)) ** 2
    ln_density = np.log(4.5 * (np.sinh(t) - t) ** 2 / (np.cosh(t) - 1) ** 3)
    t = np.concatenate(
        [
            np.geomspace(0.05, 3, 1500, endpoint=False),
            2 * np.pi - np.geomspace(2 * np.pi - 3, 0.005, 1500),
        ]
    )
    x = np.concatenate([x, [0], 3 / 20 * np.cbrt(6 * (t - np.sin(t))) ** 2])
    ln_density = np.concatenate(
        [ln_density, [0], np.log(4.5 * (t - np.sin(t)) ** 2 / (2 * np.sin(t / 2) ** 2) ** 3)]
    )
    u = -np.log1p(-x / TURNAROUND_LIMIT)
    return CubicSpline(ln_density, u), CubicSpline(u, ln_density)


def linear_density(delta: np.ndarray | float) -> np.ndarray:
    """x, from delta > -1. Near zero it is delta - (17/21) delta^2 + (2815/3969) delta^3."""
    spline = _table()[0]
    ln_density = np.log(np.maximum(np.add(1, delta), np.exp(spline.x[0])))
    return -TURNAROUND_LIMIT * np.expm1(-spline(np.minimum(ln_density, spline.x[-1])))


def nonlinear_density(x: np.ndarray | float) -> np.ndarray:
    """delta, from x below `TURNAROUND_LIMIT`."""
    return np.expm1(_table()[1](-np.log1p(-np.divide(x, TURNAROUND_LIMIT))))
