"""The spherical top hat: between a cell's real overdensity delta and its linear one, x.

Ahn et al. 2015 use it to find the Lagrangian region of an Eulerian cell. With a development angle
t,

    delta > 0:  1 + delta = (9/2)(t - sin t)^2/(1 - cos t)^3,    x = (3/20)[6 (t - sin t)]^(2/3)
    delta < 0:  1 + delta = (9/2)(sinh t - t)^2/(cosh t - 1)^3,  x = -(3/20)[6 (sinh t - t)]^(2/3)

Both overdensities are of the same redshift, and have no unit.
"""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.interpolate import CubicSpline

COLLAPSE_LIMIT = 3 / 20 * (12 * np.pi) ** (2 / 3)  # x at full collapse, 1.68647


@cache
def _splines() -> tuple["CubicSpline", "CubicSpline"]:
    """From ln(1 + delta) to u = -ln(1 - x/x_collapse), which is nearly a line, and back again."""
    from scipy.interpolate import CubicSpline

    t = np.geomspace(0.05, 60, 3000)[::-1]
    void_x = -3 / 20 * np.cbrt(6 * (np.sinh(t) - t)) ** 2
    void_density = 4.5 * (np.sinh(t) - t) ** 2 / (np.cosh(t) - 1) ** 3
    # The angles crowd towards both ends, and 2 sin^2(t/2) keeps the digits that 1 - cos t loses.
    expanding = np.geomspace(0.05, 3, 1500, endpoint=False)
    t = np.append(expanding, 2 * np.pi - np.geomspace(2 * np.pi - 3, 0.005, 1500))
    dense_x = 3 / 20 * np.cbrt(6 * (t - np.sin(t))) ** 2
    dense_density = 4.5 * (t - np.sin(t)) ** 2 / (2 * np.sin(t / 2) ** 2) ** 3
    ln_density = np.log(np.concatenate([void_density, [1], dense_density]))
    u = -np.log1p(-np.concatenate([void_x, [0], dense_x]) / COLLAPSE_LIMIT)
    return CubicSpline(ln_density, u), CubicSpline(u, ln_density)


def linear_density(delta: np.ndarray | float) -> np.ndarray:
    """x from delta > -1, of any shape. Near zero it is delta - (17/21) delta^2 + ..."""
    spline = _splines()[0]
    ln_density = np.log(np.maximum(np.add(1, delta), np.exp(spline.x[0])))
    return -COLLAPSE_LIMIT * np.expm1(-spline(np.minimum(ln_density, spline.x[-1])))


def nonlinear_density(x: np.ndarray | float) -> np.ndarray:
    """delta from x, of any shape. x must be below `COLLAPSE_LIMIT`."""
    return np.expm1(_splines()[1](-np.log1p(-np.divide(x, COLLAPSE_LIMIT))))
