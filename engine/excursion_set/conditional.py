"""The conditional Press-Schechter abundance, as Ahn et al. 2015 apply it to Eulerian cells.

Throughout, S (`big_s`) is the linear variance on a halo's mass and s that on the cell's, both at
the redshift of interest. delta is the cell's real overdensity, x the linear one that a top hat maps
it to, and dc the `threshold`. Nothing has a unit, and the arguments broadcast.
"""

import numpy as np
from scipy import special

from engine.cosmology.published import COLLAPSE_THRESHOLD
from engine.excursion_set.tophat import linear_density


def _barrier(
    big_s: np.ndarray, s: np.ndarray, delta: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where halos can form in the cell, and there dc - x and S - s. Elsewhere those are 1."""
    height, room = threshold - linear_density(delta), np.subtract(big_s, s)
    possible = (height > 0) & (room > 0) & np.greater(delta, -1)
    return possible, np.where(possible, height, 1), np.where(possible, room, 1)


def ln_lagrangian_excess(
    big_s: np.ndarray, s: np.ndarray, delta: np.ndarray, threshold: float = COLLAPSE_THRESHOLD
) -> np.ndarray:
    """ln L, where L is the cell's number of halos per unit mass over the universe's.

        L = (1 - x/dc) [S/(S - s)]^(3/2) exp[dc^2/(2 S) - (dc - x)^2/(2 (S - s))]

    This is f(dc - x, S - s)/f(dc, S), for the first crossings f(B, S) = B exp(-B^2/2S)/sqrt(2 pi
    S^3). The Eulerian excess of Ahn et al. 2015 is 1 + delta_h = (1 + delta) L. The result is -inf
    where the halo outweighs the cell, or the cell is empty or has collapsed.
    """
    possible, height, room = _barrier(big_s, s, delta, threshold)
    exponent = threshold**2 / (2 * big_s) - height**2 / (2 * room)
    return np.where(
        possible, np.log(height / threshold) + 1.5 * np.log(big_s / room) + exponent, -np.inf
    )


def collapsed_fraction(
    big_s: np.ndarray, s: np.ndarray, delta: np.ndarray, threshold: float = COLLAPSE_THRESHOLD
) -> np.ndarray:
    """The fraction of the cell's mass that Press-Schechter puts in halos heavier than that of S.

        f_coll = erfc[(dc - x)/sqrt(2 (S - s))]

    It is zero where no such halo can form (Ahn et al. 2015).
    """
    possible, height, room = _barrier(big_s, s, delta, threshold)
    return np.where(possible, special.erfc(height / np.sqrt(2 * room)), 0)


def linear_bias(big_s: np.ndarray, threshold: float = COLLAPSE_THRESHOLD) -> np.ndarray:
    """The limit of delta_h/delta for large cells and small delta (Ahn et al. 2015).

    b = 1 + (nu^2 - 1)/dc,   nu^2 = dc^2/S
    """
    return 1 + (threshold**2 / big_s - 1) / threshold


def taylor_coefficients(
    big_s: np.ndarray,
    s: float,
    slope: float,
    curvature: float,
    threshold: float = COLLAPSE_THRESHOLD,
) -> np.ndarray:
    """(b0, b1, b2), (3, ...), in delta_h = b0 + b1 delta + b2 delta^2/2, *with* the half.

    This expands the 1 + delta_h of Ahn et al. 2015. A cell of fixed volume gains mass with delta,
    so s changes: s' (`slope`) and s'' (`curvature`) are its derivatives at delta = 0. With E = S -
    s, and A the value of L at delta = 0,

        b0 = A - 1,   b1 = A u1,   b2 = A (u1^2 + u2)
        u1 = 1 + G + H s',   G = dc/E - 1/dc,   H = 3/(2 E) - dc^2/(2 E^2)
        u2 = -1 - 1/dc^2 - 1/E - (34/21) G + 2 dc s'/E^2 + [3/(2 E^2) - dc^2/E^3] s'^2 + H s''

    Halos no lighter than the cell are absent, and have (-1, 0, 0).
    """
    dc, room = threshold, np.where(big_s > s, big_s - s, 1)
    at_zero = np.exp(ln_lagrangian_excess(big_s, np.array(s), np.array(0.0), threshold))
    g, h = dc / room - 1 / dc, 1.5 / room - dc**2 / (2 * room**2)
    first = 1 + g + h * slope
    second = -1 - 1 / dc**2 - 1 / room - 34 / 21 * g + 2 * dc * slope / room**2
    second += (1.5 / room**2 - dc**2 / room**3) * slope**2 + h * curvature
    return np.array([at_zero - 1, at_zero * first, at_zero * (first**2 + second)])
