"""The biasing function delta_g(delta) and its moments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.counts_in_cells.pdf.distribution import Distribution
from engine.estimates import jackknife_error

_LEVELS = special.ndtr(np.linspace(-5.5, 6.5, 1201))
_WEIGHTS, _MIDDLES = np.diff(_LEVELS), (_LEVELS[:-1] + _LEVELS[1:]) / 2


@dataclass(frozen=True)
class Biasing:
    """The biasing function, as a table of the two overdensities at the same quantiles.

    `delta` (Q,) is the matter's and `delta_g` (Q,) the galaxies'. Both rise.
    """

    delta: np.ndarray
    delta_g: np.ndarray

    @staticmethod
    def between(galaxies: Distribution, matter: Distribution) -> "Biasing":
        """The function that maps the matter's PDF onto the galaxies' (Di Porto et al. 2016).

            delta_g(delta) = C_g^-1(C(delta))

        C and C_g are the two cumulative distributions. This assumes that the bias is deterministic
        and monotonic.
        """
        return Biasing(matter.quantile(_MIDDLES) - 1, galaxies.quantile(_MIDDLES) - 1)

    def __call__(self, delta: np.ndarray) -> np.ndarray:
        """delta_g at these matter overdensities."""
        return np.interp(delta, self.delta, self.delta_g)

    def inverse(self, delta_g: float) -> float:
        """The matter overdensity at which the galaxies reach this one."""
        return float(np.interp(delta_g, self.delta_g, self.delta))

    def moments(self, delta_max: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """b_hat and b_tilde, each of the shape of `delta_max` (Di Porto et al. 2016, eq 7).

            b_hat = <delta_g delta>/<delta^2>,   b_tilde^2 = <delta_g^2>/<delta^2>

        All three averages stop at the matter overdensity `delta_max`. The paper stops only the
        numerators, which would make a linear bias look nonlinear.
        """
        cross, galaxies, matter = (
            np.interp(delta_max, self.delta, np.cumsum(terms) - terms / 2)
            for terms in _WEIGHTS * [self.delta_g * self.delta, self.delta_g**2, self.delta**2]
        )
        return cross / matter, np.sqrt(galaxies / matter)

    def b_hat_and_nonlinearity(self, delta_max: np.ndarray | float) -> np.ndarray:
        """b_hat and b_tilde/b_hat, (2, ...), for each delta_max (...). The second is at least 1."""
        b_hat, b_tilde = self.moments(delta_max)
        return np.array([b_hat, b_tilde / b_hat])


def nonlinearity_of_noise(left_out: Sequence[Biasing], delta_max: float) -> float:
    """How much noise adds to b_tilde/b_hat, from the functions without each jackknife region.

    (b_tilde/b_hat)^2 - 1 = <(delta_g/b_hat - delta)^2>/<delta^2> is a sum of squares, so the
    variance of each term adds to it. The scatter of the ratio itself misses that: it vanishes
    wherever the measured function happens to be straight.
    """
    delta = np.mean([each.delta for each in left_out], axis=0)
    weights = _WEIGHTS * (delta <= delta_max)
    departures = [each.delta_g / each.moments(delta_max)[0] - each.delta for each in left_out]
    return float(weights @ jackknife_error(np.array(departures)) ** 2 / (weights @ delta**2) / 2)


def linear_tracer(matter: Distribution, b_hat: float, delta_max: float) -> Distribution:
    """The PDF of a linearly biased tracer of this matter.

        r = max(0, 1 + b delta)

    The slope b is adjusted until the tracer has about this `b_hat`, up to `delta_max`.
    """
    b = b_hat
    for _ in range(8):
        tracer = Distribution.normalised(np.maximum(1 + b * (matter.edges - 1), 0), matter.mass)
        b *= b_hat / Biasing.between(tracer, matter).moments(delta_max)[0]
    return tracer
