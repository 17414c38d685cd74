"""The hybrid model, fitted to a simulation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from engine.excursion_set.abundance import Abundance, MassBin

_LEAST_RATIO, _LARGEST_RATIO = 0.2, 400.0


@dataclass(frozen=True)
class Model:
    """The halos of one mass bin in cells of one size. The defaults are the paper's hybrid.

    [N] = amplitude V int (dn/dM) (1 + delta)^(1 + tilt) L^steepness dM, with L the Lagrangian
    excess, and variance/mean = 1 + excess [N]^exponent.
    """

    masses: MassBin
    amplitude: float = 1.0
    steepness: float = 1.0
    tilt: float = 0.0
    excess: float = 0.0
    exponent: float = 0.0

    def in_cells(self, abundance: Abundance, delta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean count and mass in halos; see `Abundance.in_cells`."""
        counts, mass = abundance.in_cells(self.masses, delta, self.steepness)
        factor = self.amplitude * np.maximum(1 + delta, 1e-4) ** self.tilt
        return factor * counts, factor * mass

    def ratio(self, mean: np.ndarray) -> np.ndarray:
        """variance/mean at these mean counts."""
        return np.clip(1 + self.excess * mean**self.exponent, _LEAST_RATIO, _LARGEST_RATIO)


class Interpolator:
    """Evaluates a smooth function of delta on many cells, from its values at a few."""

    def __init__(self, delta: np.ndarray, nodes: int = 400) -> None:
        self._ln_density = np.log(np.maximum(1 + delta, 1e-4))
        self._at = np.linspace(self._ln_density.min() - 1e-6, self._ln_density.max() + 1e-6, nodes)
        self.delta = np.expm1(self._at)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """At every cell, from non-negative values at `self.delta`."""
        return np.exp(np.interp(self._ln_density, self._at, np.log(np.maximum(values, 1e-300))))

    def totals(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The number of cells, or their weights, nearest to each of `self.delta`."""
        nodes = np.rint((self._ln_density - self._at[0]) / (self._at[1] - self._at[0])).astype(int)
        return np.bincount(nodes, weights, len(self._at))


def fit_mean(
    abundance: Abundance, masses: MassBin, cells: Interpolator, counts: np.ndarray
) -> Model:
    """The steepness and tilt that make the counts likeliest, and the amplitude that gives their
    total."""
    sizes, halos = cells.totals(), cells.totals(counts)

    def shape(parameters: np.ndarray) -> np.ndarray:
        return Model(masses, 1, *parameters).in_cells(abundance, cells.delta)[0]

    def misfit(parameters: np.ndarray) -> float:
        means = shape(parameters)
        # The floor keeps a halo in a cell that the model calls too light from deciding the fit,
        # and the last term holds the tilt near zero where the counts cannot fix it.
        relative = means * sizes.sum() / max(means @ sizes, 1e-300) + 1e-6
        return -special.xlogy(halos, relative).sum() + 2 * parameters[1] ** 2

    simplex = [[1, 0], [0.8, 0], [1, 0.3]]
    options = {"initial_simplex": simplex, "xatol": 1e-4, "fatol": 1e-4}
    best = optimize.minimize(
        misfit, simplex[0], method="Nelder-Mead", bounds=[(0.01, 3), (-2, 2)], options=options
    ).x
    return Model(masses, float(counts.mean() / cells(shape(best)).mean()), *best.tolist())


def fit_scatter(
    mean_power: Callable[[float], np.ndarray], ratios: np.ndarray, errors: np.ndarray
) -> tuple[float, float]:
    """(excess, exponent) from variance/mean in groups of cells.

    `mean_power` gives each group's [N]^exponent, averaged over its halos. The exponent is 1 if
    halos cluster alike at every density, and is drawn towards that where the data cannot tell.
    """
    weights = errors**-2.0

    def fitted(exponent: float) -> tuple[float, float, float]:
        x = mean_power(exponent)
        excess = (weights * x) @ (ratios - 1) / max((weights * x) @ x, 1e-300)
        return (
            weights @ (ratios - 1 - excess * x) ** 2 + (exponent - 1) ** 2 / 0.25,
            excess,
            exponent,
        )

    _, excess, exponent = min(map(fitted, np.linspace(0, 1.5, 31)))
    return float(excess), float(exponent)
