"""The galaxies' density PDF from their counts, with the shot noise taken out in four ways."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import scipy
from numpy.polynomial.hermite_e import hermeval

from engine.counts_in_cells.counts import Observed, Sampling
from engine.counts_in_cells.distribution import Distribution
from engine.counts_in_cells.gamma import GammaSeries

Estimator = Literal["richardson-lucy", "gamma", "skewed-lognormal", "direct"]

_ITERATIONS = 50  # fewer remember the start; 500 quadruple the scatter of b_tilde/b_hat


def _gamma_masses(observed: Observed, grid: np.ndarray, order: int | None = None) -> np.ndarray:
    series = GammaSeries.from_moments(observed.moments)
    cumulative = series.cumulative(grid, order or series.usable_order(grid))
    return np.diff(np.clip(np.maximum.accumulate(cumulative), 0, 1))


def gamma(observed: Observed, sampling: Sampling) -> Distribution:
    """The Gamma expansion, to the highest usable order up to the sixth."""
    return Distribution.normalised(sampling.grid, _gamma_masses(observed, sampling.grid))


def richardson_lucy(observed: Observed, sampling: Sampling) -> Distribution:
    """p_j <- p_j sum_N K_Nj P_obs(N)/sum_l K_Nl p_l, starting from the Gamma distribution."""
    kernel, masses = sampling.kernel, _gamma_masses(observed, sampling.grid, 2) + 1e-30
    for _ in range(_ITERATIONS):
        masses *= observed.probabilities / np.maximum(kernel @ masses, 1e-300) @ kernel
    return Distribution.normalised(sampling.grid, masses)


def skewed_lognormal(observed: Observed, sampling: Sampling) -> Distribution:
    """The Edgeworth series in ln r (Colombi 1994) that makes the counts likeliest.

    With v = (ln r - mu)/s, pdf(v) = phi(v) [1 + g1 He3/6 + g2 He4/24 + g1^2 He6/72], clipped at
    zero. mu is fixed by <r> = 1. Where the series goes negative in the dense tail it ends for good:
    the lobe beyond would hardly show in the counts, yet would hold most of the variance.
    """
    edges = np.linspace(-6, 6, 361)
    v = (edges[:-1] + edges[1:]) / 2
    gaussian, hermite = np.exp(-(v**2) / 2), hermeval(v, np.eye(7))

    def model(parameters: np.ndarray) -> Distribution:
        ln_width, g1, g2 = parameters
        series = 1 + g1 * hermite[3] / 6 + g2 * hermite[4] / 24 + g1**2 * hermite[6] / 72
        series[np.cumsum((series < 0) & (v > 1)) > 0] = 0
        masses = gaussian * np.maximum(series, 1e-30)
        return Distribution.normalised(np.exp(np.exp(ln_width) * edges), masses)

    def misfit(parameters: np.ndarray) -> float:
        return -observed.probabilities @ np.log(predicted_counts(model(parameters), sampling))

    start = np.array([np.log(np.log1p(max(observed.variance, 1e-4))) / 2, 0, 0])
    simplex = start + 0.2 * np.vstack([np.zeros(3), -np.eye(3)])
    options = {"initial_simplex": simplex, "xatol": 1e-4, "fatol": 1e-11}
    bounds = [(-7, 1.5), (-2, 2), (-2, 4)]
    return model(
        scipy.optimize.minimize(
            misfit, start, method="Nelder-Mead", bounds=bounds, options=options
        ).x
    )


def direct(observed: Observed, sampling: Sampling) -> Distribution:
    """The counts themselves, shot noise and all: right only when spheres hold hundreds."""
    first, after = sampling.bins, np.append(sampling.bins[1:], sampling.bins[-1] + 1)
    edges = np.column_stack([first, after - 1 + 1e-6]).ravel()
    masses = np.column_stack([observed.probabilities, np.zeros(len(first))]).ravel()[:-1]
    return Distribution.normalised(edges, masses)


def predicted_counts(density: Distribution, sampling: Sampling) -> np.ndarray:
    """P(count group) that a density PDF implies."""
    return sampling.kernel @ np.maximum(density.on(sampling.grid), 0)


ESTIMATORS: dict[Estimator, Callable[[Observed, Sampling], Distribution]] = {
    "richardson-lucy": richardson_lucy,
    "gamma": gamma,
    "skewed-lognormal": skewed_lognormal,
    "direct": direct,
}
