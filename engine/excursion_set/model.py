"""The hybrid model, fitted to a simulation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from engine.errors import InputError
from engine.excursion_set.abundance import Abundance, MassBin

_LIMITS = {"steepness": (0.01, 3.0), "tilt": (-2.0, 2.0)}  # of the fit
_LEAST_RATIO, _LARGEST_RATIO = 0.2, 400.0
_MOST_NODES, _LEAST_CELLS = 8, 100  # a variance from 100 cells is good to 14%


@dataclass(frozen=True)
class Model:
    """The halos of one mass bin in cells of one size. The defaults are the paper's hybrid.

    [N] = amplitude V int (dn/dM) (1 + delta)^(1 + tilt) L^steepness dM, with L the Lagrangian
    excess. Variance/mean is `ratios` at the mean counts `means`, linear in ln [N] between them and
    constant beyond, except that a ratio under 1 rises to 1 as [N] falls to zero.
    """

    masses: MassBin
    amplitude: float = 1.0
    steepness: float = 1.0
    tilt: float = 0.0
    means: tuple[float, ...] = (1e-30,)
    ratios: tuple[float, ...] = (1.0,)

    def __post_init__(self) -> None:
        if not 0 < len(self.means) == len(self.ratios) or np.diff([0, *self.means]).min() < 0:
            raise InputError("the scatter needs one ratio for each of some rising mean counts")

    @property
    def at_limits(self) -> list[str]:
        """The parameters that are at or beyond the limits of the fit, with their values."""
        inside = {
            name: low + 0.01 < getattr(self, name) < high - 0.01
            for name, (low, high) in _LIMITS.items()
        }
        inside["amplitude"] = 0 < self.amplitude < np.inf
        return [f"{name} {getattr(self, name):.3g}" for name in inside if not inside[name]]

    def in_cells(self, abundance: Abundance, delta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean count and mass in halos; see `Abundance.in_cells`."""
        counts, mass = abundance.in_cells(self.masses, delta, self.steepness)
        factor = self.amplitude * np.maximum(1 + delta, 1e-4) ** self.tilt
        return factor * counts, factor * mass

    def ratio(self, mean: np.ndarray) -> np.ndarray:
        """variance/mean at these mean counts."""
        ratio = np.interp(np.log(np.maximum(mean, 1e-300)), np.log(self.means), self.ratios)
        # Below the table a deficit fades with [N]; a fixed one would forbid a second halo.
        ratio = np.maximum(ratio, 1 + (ratio - 1) * np.minimum(mean / self.means[0], 1))
        return np.clip(ratio, _LEAST_RATIO, _LARGEST_RATIO)


def bin_means(
    abundance: Abundance, models: Sequence[Model], delta: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each bin's mean count and collapsed fraction, (bins, C), in the cells `delta` (C,).

    The hybrid is not normalised. Where it would put more mass in halos than a cell holds, all bins
    are divided alike, by the factor (C,) that is returned last.
    """
    counts, masses = np.array([model.in_cells(abundance, delta) for model in models]).swapaxes(0, 1)
    fractions = masses / np.maximum(abundance.mean_cell_mass * (1 + delta), 1e-300)
    excess = np.maximum(1, fractions.sum(axis=0) * (1 + 1e-5))
    return counts / excess, fractions / excess, excess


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
    """The likeliest steepness and tilt, and the amplitude that gives the counts' total."""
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
    best = optimize.minimize(
        misfit, simplex[0], method="Nelder-Mead", bounds=[*_LIMITS.values()], options=options
    ).x
    return Model(masses, float(counts.mean() / cells(shape(best)).mean()), *best.tolist())


def fit_scatter(model: Model, expected: np.ndarray, squares: np.ndarray) -> Model:
    """The model with variance/mean from each cell's [N] and squared residual, both (C,).

    The ratio can rise and then fall with [N], as clustering gives way to exclusion, so it is
    tabulated, in runs of cells that hold like numbers of halos.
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
