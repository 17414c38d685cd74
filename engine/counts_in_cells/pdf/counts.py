"""The distribution of counts, and how sampling makes it from a distribution of density."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

_GRID_POINTS = 300  # 50 would shift b_hat by 0.5%
HIGHEST_MOMENT = 6
_MOST_STRATA, _NARROWEST_STRATUM = 12, 0.2  # the second is in ln exposure


@dataclass(frozen=True)
class Sampling:
    """How spheres of density r get their counts, in strata of like exposure.

    `kernel` (strata, groups, steps) is P(stratum and count group | step of the grid), and `means`
    (strata,) are the mean counts. Counts are grouped between the integers `bins`, singly at first
    and then by up to 4%; the last group is open. Densities lie between the edges `grid`.
    """

    means: np.ndarray
    bins: np.ndarray
    grid: np.ndarray
    kernel: np.ndarray


def count_kernel(
    mean: float, bins: np.ndarray, grid: np.ndarray, dispersion: float | None = None
) -> np.ndarray:
    """P(count group | step of the grid), of shape (groups, steps).

    A sphere of density r has the mean count m = `mean` r. Its counts are Poisson or, with a
    `dispersion`, negative binomial with the variance m + m^2/dispersion. The groups start at the
    integers `bins` (groups,), and the steps lie between the densities `grid` (steps + 1,).
    """
    n, m = bins[1:, None].astype(float), mean * (grid[:-1] + grid[1:]) / 2
    if dispersion is None:
        at_least = special.gammainc(n, m)
    else:
        at_least = special.betainc(n, dispersion, m / (m + dispersion))
    return np.maximum(-np.diff(at_least, axis=0, prepend=1, append=0), 1e-300)


@dataclass(frozen=True)
class Observed:
    """What the estimators use of the counts.

    `joint` (strata, groups) is P(stratum and count group), and `moments` (7,) are <r^n> for n = 0
    to 6. The strata are kept apart, or a cluster seen at low exposure would read as a mild density.
    """

    joint: np.ndarray
    moments: np.ndarray

    @property
    def probabilities(self) -> np.ndarray:
        """P(count group)."""
        return self.joint.sum(axis=0)

    @property
    def variance(self) -> float:
        """The density's variance, <r^2> - 1, free of shot noise."""
        return float(self.moments[2] - 1)


class Counts:
    """Integer counts N in spheres, with each sphere's exposure f and jackknife region, all (kept,).

        F_n = sum N (N - 1) ... (N - n + 1)/sum f^n,   whose expectation is Nbar^n <r^n>

    These factorial moments are free of shot noise. Counts are never divided by the exposure, which
    would add variance. `mean` is Nbar, the mean count of a whole, complete sphere, and
    `observed_mean` is that of the counts as they are. `scatter` is the relative variance of the
    true exposures about those given, and `dispersion` is as in `count_kernel`.
    """

    def __init__(
        self,
        counts: np.ndarray,
        exposure: np.ndarray,
        regions: np.ndarray | None = None,
        dispersion: float | None = None,
        scatter: float = 0.0,
    ) -> None:
        regions = np.zeros(len(counts), int) if regions is None else regions
        self.mean, self.observed_mean = float(counts.sum() / exposure.sum()), float(counts.mean())
        self._bins, self._grid = _grids(counts, np.maximum(self.mean * exposure, 1e-9))
        self._dispersion = dispersion

        strata = _strata(exposure)
        members = np.bincount(strata)
        self._exposures = np.maximum(np.bincount(strata, exposure) / members, 1e-9)
        squares = np.bincount(strata, (exposure / self._exposures[strata]) ** 2) / members
        self._spreads = np.sqrt(np.clip(squares * (1 + scatter) - 1, 0, 1))

        groups = np.searchsorted(self._bins, counts, "right") - 1
        shape = int(regions.max()) + 1, len(members), len(self._bins)
        places = np.ravel_multi_index((regions, strata, groups), shape)
        self._histograms = np.bincount(places, minlength=np.prod(shape)).reshape(shape)

        falling, powers, sums = np.ones(len(counts)), np.ones(len(counts)), []
        for n in range(HIGHEST_MOMENT + 1):
            noise = (1 + scatter) ** (n * (n - 1) / 2)
            sums.append([np.bincount(regions, falling), noise * np.bincount(regions, powers)])
            falling *= counts - n
            powers *= exposure
        self._sums = np.swapaxes(sums, 0, 1)

    @property
    def regions(self) -> int:
        """The number of jackknife regions."""
        return len(self._histograms)

    def observed(self, without: int | None = None) -> Observed:
        """The histogram and moments of all the spheres, or of all but one region's."""
        kept = np.arange(self.regions) != without
        histogram = self._histograms[kept].sum(axis=0)
        falling, exposures = self._sums[..., kept].sum(axis=-1)
        factorial, orders = falling / exposures, np.arange(HIGHEST_MOMENT + 1)
        if size := self._dispersion:
            factorial /= special.poch(size, orders) / float(size) ** orders
        return Observed(histogram / histogram.sum(), factorial / max(factorial[1], 1e-30) ** orders)

    @cached_property
    def jackknife(self) -> list[Observed]:
        """From all the spheres, and then without each region in turn."""
        return [self.observed(region) for region in (None, *range(self.regions))]

    @cached_property
    def sampling(self) -> Sampling:
        """How these spheres get their counts.

        No fit depends on the strata's shares, so it serves for a part of the spheres too. Two
        exposures stand for each stratum's, with the same mean and variance.
        """

        def kernel(mean: float, spread: float) -> np.ndarray:
            means = {mean * (1 - spread), mean * (1 + spread)}
            each = [count_kernel(m, self._bins, self._grid, self._dispersion) for m in means]
            return np.mean(each, axis=0)

        means, members = self.mean * self._exposures, self._histograms.sum(axis=(0, 2))
        kernels = np.array([*map(kernel, means, self._spreads)])
        shares = members / members.sum()
        kernels *= shares[:, None, None]
        return Sampling(means=means, bins=self._bins, grid=self._grid, kernel=kernels)


def _grids(counts: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `bins` and `grid` of a `Sampling`, for counts and their means at r = 1.

    Both span only what the counts do, so that they stay finer than a narrow PDF.
    """
    bottom, top = max(counts.min() - 4 * np.sqrt(counts.min()), 1), int(counts.max()) + 1
    ceiling = top + 5 * np.sqrt(top)
    steps = 2 + int(max(np.log(ceiling / bottom) / np.log(1.04), 120))
    bins = np.unique(np.append(0, np.round(np.geomspace(bottom, ceiling, steps)))).astype(int)
    sparsest = max(1e-3, (bottom - 1) / expected.max())
    # The densest sphere need not be the fullest, if its exposure is low.
    densest = 2 * np.max((counts - np.sqrt(counts)) / expected)
    highest = max(ceiling / np.median(expected), densest, 2 * sparsest)
    return bins, np.append(0, np.geomspace(sparsest, highest, _GRID_POINTS))


def _strata(exposure: np.ndarray) -> np.ndarray:
    """Each sphere's stratum (kept,), numbered from 0, in equal steps of ln exposure.

    Exposures that are far below the rest share the last stratum.
    """
    depth = np.log(exposure.max() / np.maximum(exposure, 1e-9))
    width = max(np.quantile(depth, 0.98) / _MOST_STRATA, _NARROWEST_STRATUM)
    steps = np.minimum(depth // width, _MOST_STRATA).astype(int)
    return (np.cumsum(np.bincount(steps) > 0) - 1)[steps]
