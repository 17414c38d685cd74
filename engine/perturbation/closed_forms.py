"""Loops of Werner & Porciani 2020 whose angular integrals are known exactly.

k and the cutoff Lambda are in h/Mpc. A response is a ratio to the linear P(k), and has no unit.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.polynomial.polynomial import polyval

from engine.cosmology.linear import LinearPower, log_quadrature
from engine.operators.table import COUNTERTERMS
from engine.perturbation.loops import around, radial_nodes, variance
from engine.perturbation.windows import Filter

_SERIES_TERMS = 30


def _of_each_operator(of_delta2: float) -> dict[str, float]:
    """As k -> 0 an operator's two waves are opposite, so it is delta^2 times its kernel there."""
    opposite = np.array(-1.0)
    return {name: float(each.kernel(opposite)) * of_delta2 for name, each in COUNTERTERMS.items()}


def low_k_response(power: LinearPower, cutoff: float) -> dict[str, float]:
    """The k -> 0 limit of the sharp-k P31/P: the counterterm alpha of delta^2 and of s^2.

        alpha_delta2 = (68/21) sigma1^2 - Lambda^3 P(Lambda)/(6 pi^2)
        alpha_s2 = (2/3) alpha_delta2

    The second term comes from the modes that a long wave moves across the filter's edge.
    """
    surface = cutoff**3 * float(power(cutoff)) / (6 * np.pi**2)
    alpha = 68 / 21 * variance(power, Filter(cutoff)) - surface
    return _of_each_operator(alpha)


def low_k_slope(power: LinearPower, cutoff: float) -> dict[str, float]:
    """d(P31/P)/dk at k = 0 under a sharp filter, in Mpc/h, for delta^2 and for s^2.

        delta^2:  Lambda^2 P(Lambda)/(2 pi^2) (n/8 - 17/28),   n = dlnP/dlnk at Lambda

    That of s^2 is 2/3 of this.
    """
    slope = cutoff**2 * float(power(cutoff)) / (2 * np.pi**2) * (power.slope(cutoff) / 8 - 17 / 28)
    return _of_each_operator(slope)


def delta2_response(power: LinearPower, k: float, cutoff: float) -> float:
    """The paper's closed form of the sharp-k P31/P for delta^2, for k < Lambda.

        P31/P = (68/21) sigma1^2(Lambda - k) + sum c_n H_n
        H_n = int_{Lambda - k}^{Lambda} q^n P(q) dq/(2 pi^2)

    The c_n are the `coefficients` below. Their terms cancel as (k/Lambda)^3, so below k =
    Lambda/1000 use `low_k_response` and `low_k_slope` instead.
    """
    q, dq = log_quadrature(np.geomspace(cutoff - k, cutoff, 33))
    c = cutoff
    coefficients = {
        -1: 17 * k**3 / 168 - 5 * c**2 * k / 28 + 3 * c**4 / (56 * k) + c**6 / (42 * k**3),
        1: -51 * k / 56 + 5 * c**2 / (14 * k) + 3 * c**4 / (56 * k**3),
        2: 34 / 21,
        3: -51 / (56 * k) - 5 * c**2 / (28 * k**3),
        5: 17 / (168 * k**3),
    }
    edge = sum(factor * (dq * power(q)) @ q ** float(n) for n, factor in coefficients.items())
    return 68 / 21 * variance(power, Filter(cutoff - k)) + float(edge) / (2 * np.pi**2)


def _with_logarithm(plain: Sequence[int], factor: Sequence[int], r: np.ndarray) -> np.ndarray:
    """[A(r^2) + B(r^2) l/r]/r^2, where l = ln|(1 + r)/(1 - r)|.

    A is `plain`, with four coefficients, and B is `factor`, with five. Far from r = 1 their terms
    cancel, so there the sum is expanded in r^2 or 1/r^2, in exact fractions.
    """
    of_logarithm = np.array([Fraction(2, 2 * n + 1) for n in range(_SERIES_TERMS)])

    def series(a: Sequence[int], b: Sequence[int]) -> np.ndarray:
        terms = np.convolve(np.array(b, object), of_logarithm)[:_SERIES_TERMS]
        terms[:4] += a
        return terms.astype(float)

    x, values = r**2, np.empty_like(r)
    small, large = r < 0.5, r > 2
    near = ~(small | large)
    values[small] = polyval(x[small], series(plain, factor)) / x[small]
    values[large] = polyval(1 / x[large], series(plain[::-1], factor[::-1])) * x[large] ** 2
    logarithm = np.log((1 + r[near]) / np.maximum(abs(1 - r[near]), 1e-300))
    numerator = polyval(x[near], plain) + polyval(x[near], factor) * logarithm / r[near]
    values[near] = numerator / x[near]
    return values


def matter_response(power: LinearPower, k: float) -> float:
    """P13/P of the matter at one k, with no filter.

        P13/P = 6 Int F3(k, q, -q) P(q) = k^2/(1008 pi^2) int P(q) Z(q/k) dq
        Z(r) = 12/r^2 - 158 + 100 r^2 - 42 r^4 + 3 (r^2 - 1)^3 (7 r^2 + 2) l/r^3

    Here l = ln|(1 + r)/(1 - r)|. The paper's eq 9 has 3 for the 6, which gives only <delta3
    delta1>.
    """
    q, weights = radial_nodes(power, np.inf, around(k))
    z = _with_logarithm((12, -158, 100, -42), (-6, -3, 45, -57, 21), q / k)
    return float(k**2 * (weights @ z) / (1008 * np.pi**2))


def tidal_response(power: LinearPower, k: float, top: float = np.inf) -> float:
    """B_s2/P at one k, from the modes q < `top`, h/Mpc.

        B_s2/P = -5 k^2/(336 pi^2) int P(q) Y(q/k) dq
        Y(r) = -6/r^2 + 22 + 22 r^2 - 6 r^4 + 3 (r^2 - 1)^4 l/r^3

    Here l = ln|(1 + r)/(1 - r)|. It is what is left of the unwindowed P31/P of s^2 without its
    (136/63) sigma1^2. That of Gamma3 is 2/5 of it.
    """
    q, weights = radial_nodes(power, top, around(k))
    y = _with_logarithm((-6, 22, 22, -6), (3, -12, 18, -12, 3), q / k)
    return float(-5 * k**2 * (weights @ y) / (336 * np.pi**2))
