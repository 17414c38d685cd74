"""Fitting the model of a mass bin to the counts in a simulation's cells."""

from dataclasses import replace

import numpy as np
from scipy import optimize, special

from engine.excursion_set.abundance import Abundance
from engine.excursion_set.mass_bins import MassBin
from engine.excursion_set.model import STEEPNESS_RANGE, TILT_RANGE, Model

_MOST_NODES, _LEAST_CELLS = 8, 100  # a variance from 100 cells is good to 14%


class Interpolator:
    """Evaluates a smooth function of delta in many cells (C,), from its values at a few nodes.

    The nodes, `self.delta`, are even in ln(1 + delta), and the function's logarithm is taken to be
    linear between them.
    """

    def __init__(self, delta: np.ndarray, nodes: int = 400) -> None:
        self._ln_density = np.log(np.maximum(1 + delta, 1e-4))
        self._at = np.linspace(self._ln_density.min() - 1e-6, self._ln_density.max() + 1e-6, nodes)
        self.delta = np.expm1(self._at)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """The function in every cell (C,), from non-negative values (nodes,) at `self.delta`."""
        return np.exp(np.interp(self._ln_density, self._at, np.log(np.maximum(values, 1e-300))))

    def totals(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The number of cells that lie nearest to each node, or the sum of their `weights` (C,)."""
        nodes = np.rint((self._ln_density - self._at[0]) / (self._at[1] - self._at[0])).astype(int)
        return np.bincount(nodes, weights, len(self._at))


def fit_mean(
    abundance: Abundance, masses: MassBin, cells: Interpolator, counts: np.ndarray
) -> Model:
    """The model whose [N] best follows the `counts` (C,) in some cells.

    The amplitude gives the counts' total. The steepness and tilt maximise the Poisson likelihood at
    that total, with a Gaussian prior of width 0.5 about the hybrid's 1 and 0:

        sum N ln([N]/<[N]>) - 2 (steepness - 1)^2 - 2 tilt^2

    The sum and the mean <[N]> run over cells. Ahn et al. 2015 make no such fit.
    """
    sizes, halos = cells.totals(), cells.totals(counts)

    def shape(parameters: np.ndarray) -> np.ndarray:
        return Model(masses, 1, *parameters).in_cells(abundance, cells.delta)[0]

    def misfit(parameters: np.ndarray) -> float:
        means = shape(parameters)
        # The floor keeps a halo in a cell that the model calls too light from deciding the fit,
        # and the last term holds the model near the hybrid where the counts cannot fix it.
        relative = means * sizes.sum() / max(means @ sizes, 1e-300) + 1e-6
        return -special.xlogy(halos, relative).sum() + 2 * np.sum((parameters - [1, 0]) ** 2)

    simplex = [[1, 0], [0.8, 0], [1, 0.3]]
    options = {"initial_simplex": simplex, "xatol": 1e-4, "fatol": 1e-4}
    bounds = [STEEPNESS_RANGE, TILT_RANGE]
    best = optimize.minimize(misfit, [1, 0], method="Nelder-Mead", bounds=bounds, options=options).x
    return Model(masses, float(counts.mean() / cells(shape(best)).mean()), *best.tolist())


def fit_scatter(model: Model, expected: np.ndarray, squares: np.ndarray) -> Model:
    """Add a table of variance/mean to a model, from each cell's [N] and (N - [N])^2, both (C,).

    The ratio can rise and then fall with [N], as clustering gives way to exclusion. So the cells
    are sorted by [N] into runs that hold like numbers of halos, and each run gives one row:

        mean = exp(sum [N] ln [N]/sum [N]),   ratio = sum (N - [N])^2/sum [N]
    """
    order = np.argsort(expected)
    expected, squares, halos = expected[order], squares[order], np.cumsum(expected[order])
    starts = [0]
    for start in np.searchsorted(halos, halos[-1] * np.arange(1, _MOST_NODES) / _MOST_NODES):
        if starts[-1] + _LEAST_CELLS <= start <= len(halos) - _LEAST_CELLS:
            starts.append(start)
    totals, logs, variances = np.add.reduceat(
        [expected, special.xlogy(expected, expected), squares], starts, axis=1
    )
    means, ratios = np.exp(logs / totals), variances / totals
    return replace(model, means=tuple(means.tolist()), ratios=tuple(ratios.tolist()))
