"""The biasing function delta_g(delta) and its moments, from two PDFs or sphere by sphere."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.counts_in_cells.biasing.results import Conditional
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

    def moments(self, delta_max: np.ndarray | float) -> np.ndarray:
        """b_hat and the nonlinearity b_tilde/b_hat, (2, ...), for each `delta_max` (...).

            b_hat = <delta_g delta>/<delta^2>,   b_tilde^2 = <delta_g^2>/<delta^2>

        These are eq 7 of Di Porto et al. (2016), and the nonlinearity is at least 1. All three
        averages stop at the matter overdensity `delta_max`. The paper stops only the numerators,
        which would make a linear bias look nonlinear.
        """
        cross, galaxies, matter = (
            np.interp(delta_max, self.delta, np.cumsum(terms) - terms / 2)
            for terms in _WEIGHTS * [self.delta_g * self.delta, self.delta_g**2, self.delta**2]
        )
        b_hat, b_tilde = cross / matter, np.sqrt(galaxies / matter)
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


def conditional_mean(
    counts: np.ndarray, exposure: np.ndarray, density: np.ndarray, delta_max: float
) -> Conditional:
    """<delta_g | delta> in groups of spheres that are ranked by their matter density.

        delta_g = N/(Nbar exposure) - 1,   b_hat = sum delta_g delta/sum delta^2

    `counts`, `exposure` and the matter's `density`, of any mean, are all (kept,). The sums stop at
    `delta_max`. The scatter is that of delta_g about a straight line in each group, less its
    Poisson part.
    """
    delta, expected = density / density.mean() - 1, exposure * counts.sum() / exposure.sum()
    delta_g = counts / expected - 1
    cuts = (special.ndtr(np.linspace(-2, 3, 15)) * len(delta)).astype(int)
    rows = []
    for group in np.split(np.argsort(delta), cuts):
        if len(group) > 10:
            x, y = delta[group] - delta[group].mean(), delta_g[group] - delta_g[group].mean()
            residual = np.var(y - x * (x @ y) / max(x @ x, 1e-30))
            shot = np.mean(counts[group] / expected[group] ** 2)
            scatter = np.sqrt(max(residual - shot, 0))
            rows.append([delta[group].mean(), delta_g[group].mean(), scatter])
    below = delta <= delta_max
    middle, mean, scatter = np.array(rows).T
    b_hat = float(delta_g[below] @ delta[below] / (delta[below] @ delta[below]))
    return Conditional(delta=middle, delta_g=mean, scatter=scatter, b_hat=b_hat)
