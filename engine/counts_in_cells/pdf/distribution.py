"""Distributions of the density r = 1 + delta in spheres."""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy import special

from engine.errors import InputError

_Z = np.linspace(-6, 7, 1301)


@dataclass(frozen=True)
class Distribution:
    """Probabilities `mass` (n,), each spread evenly between successive `edges` (n + 1,) of r."""

    edges: np.ndarray
    mass: np.ndarray

    @staticmethod
    def normalised(edges: np.ndarray, mass: np.ndarray) -> "Distribution":
        """The distribution with its total probability scaled to 1, and r scaled to a mean of 1."""
        mass = mass / mass.sum()
        return Distribution(edges / (mass @ (edges[:-1] + edges[1:]) / 2), mass)

    @property
    def r(self) -> np.ndarray:
        """The middle of each step."""
        return (self.edges[:-1] + self.edges[1:]) / 2

    @property
    def cumulative(self) -> np.ndarray:
        """P(< edge)."""
        return np.concatenate([[0], np.cumsum(self.mass)])

    def moment(self, order: int) -> float:
        """<delta^order>."""
        return float(self.mass @ (self.r - 1) ** order)

    def smoothed(self, power: float) -> "Distribution":
        """The distribution in somewhat larger cells, whose <r^2> is this one's to a `power` near 1.

        Raising r to the square root of that power does this exactly for a lognormal. For any other
        shape, delta is then scaled to make up the difference.
        """
        variance = (1 + self.moment(2)) ** power - 1
        bent = Distribution.normalised(self.edges ** np.sqrt(power), self.mass)
        scale = np.sqrt(variance / bent.moment(2))
        return Distribution.normalised(np.maximum(1 + scale * (bent.edges - 1), 0), self.mass)

    def quantile(self, levels: np.ndarray) -> np.ndarray:
        """The r below which these fractions of the spheres lie."""
        return np.interp(levels, self.cumulative, self.edges)

    def on(self, edges: np.ndarray) -> np.ndarray:
        """The probabilities between other edges; the two end steps take what lies beyond."""
        return np.diff(np.interp(edges[1:-1], self.edges, self.cumulative), prepend=0, append=1)


def _transformed(width: float, skew: float) -> Distribution:
    """The PDF of `skewed`, for its parameters s (`width`) and g (`skew`)."""
    exponent = width * (_Z + skew * (_Z**2 - 1) / 6 + skew**2 * _Z**3 / 108)
    return Distribution.normalised(np.exp(np.minimum(exponent, 100)), -np.diff(special.ndtr(-_Z)))


def lognormal(variance: float) -> Distribution:
    """The PDF of r with this variance for which ln r is Gaussian, of variance ln(1 + variance)."""
    return _transformed(np.sqrt(np.log1p(variance)), 0)


def skewed(variance: float, s3: float) -> Distribution:
    """A skewed lognormal with this variance and skewness S3 = <delta^3>/<delta^2>^2.

        r ~ exp[s (Z + g (Z^2 - 1)/6 + g^2 Z^3/108)]

    Z is a standard Gaussian, and s and g are solved for. A lognormal has g = 0 and S3 = 3 +
    variance.
    """

    def mismatch(parameters: np.ndarray) -> list[float]:
        trial = _transformed(np.exp(parameters[0]), parameters[1])
        second, third = trial.moment(2), trial.moment(3)
        return [np.log(second / variance), np.arcsinh(third / second**2) - np.arcsinh(s3)]

    start, bounds = [np.log(np.log1p(variance)) / 2, 0], ([-12, -2.5], [2, 2.5])
    solution = scipy.optimize.least_squares(mismatch, start, bounds=bounds, xtol=1e-12)
    if abs(solution.fun).max() > 1e-3:
        raise InputError(
            f"no skewed lognormal has variance {variance:.3g} and S3 = {s3:g}; use a larger "
            "radius, a lognormal, or a simulation for the matter"
        )
    return _transformed(np.exp(solution.x[0]), solution.x[1])


def tabulated(density: np.ndarray, pdf: np.ndarray) -> Distribution:
    """The distribution in a table of the `pdf` (rows,), per unit delta, against a `density`
    (rows,).

    The density may be delta or 1 + delta. Their means tell them apart.
    """
    if len(density) < 10 or (pdf < 0).any() or (np.diff(density) <= 0).any():
        raise InputError(
            "a PDF needs 10 or more rows of rising density and non-negative probability"
        )
    mass = (pdf[:-1] + pdf[1:]) / 2 * np.diff(density)
    mean = mass @ (density[:-1] + density[1:]) / 2
    if abs(mass.sum() - 1) > 0.05 or min(abs(mean), abs(mean - 1)) > 0.05:
        raise InputError(
            f"this PDF integrates to {mass.sum():.3g} with mean {mean:.3g}; give the probability "
            "per unit delta against delta or 1 + delta, not their logarithms"
        )
    r = 1 + density if abs(mean) < 0.5 else density
    return Distribution.normalised(np.maximum(r, 0), mass)
