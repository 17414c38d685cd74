"""Whether the density of galaxies on the sky follows a completeness, allowing for clustering."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.counts_in_cells.spheres.jackknife import jackknife_regions

_REGIONS = 16  # few and large, so that their scatter holds the large structures too
_NEIGHBOURS = 4  # regions that are taken to vary together on the largest scales
_ODDS = 20  # by which the galaxies must favour a meaning that the files do not suggest
_WITHIN_FIELDS = 0.1  # of a pattern's variance; less may come from the fields' ragged borders
_MISFIT, _MISFIT_SIGMAS = 0.1, 4  # the rms error in a completeness that matters, if this sure
_SAME_PATTERN = 0.4  # how far from 1 the slope between two forms of one completeness may be


@dataclass(frozen=True)
class Places:
    """Directions (P, 3), each with a number of galaxies, a solid angle or both.

    Fields, if they are labelled, may each have their own mean density.
    """

    directions: np.ndarray
    counts: np.ndarray
    areas: np.ndarray
    fields: np.ndarray | None = None

    def within(self, kept: np.ndarray) -> "Places":
        """The places that are `kept` (P,)."""
        fields = None if self.fields is None else self.fields[kept]
        return Places(self.directions[kept], self.counts[kept], self.areas[kept], fields)

    @cached_property
    def _regions(self) -> np.ndarray:
        return jackknife_regions(self.directions, 100 * _REGIONS)

    def _field_means(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """At each place, the weighted mean of some values over its field."""
        fields = np.zeros(len(values), int) if self.fields is None else self.fields
        totals = np.maximum(np.bincount(fields, weights), 1e-300)
        return (np.bincount(fields, values * weights) / totals)[fields]

    def power(self, factor: np.ndarray, rest: np.ndarray) -> tuple[float, float]:
        """The power p with which the density follows rest * factor^p, and a cautious error.

        The galaxies' mean of ln(factor) is placed between what p = 0 and p = 1 predict. If the
        factor hardly varies within the fields, the error is infinite.
        """
        logs = np.log(factor) - self._field_means(np.log(factor), self.areas * rest)
        if logs.var() <= _WITHIN_FIELDS * np.log(factor).var():
            return 0.0, np.inf
        # Each prediction is scaled to have the right number of galaxies in every field.
        evenly = np.ones(len(logs))
        shares = self._field_means(self.counts, evenly)
        models = [self.areas * rest, self.areas * rest * factor]
        models = [m * shares / np.maximum(self._field_means(m, evenly), 1e-300) for m in models]

        def means(weights: np.ndarray) -> np.ndarray:
            """Of the logarithms without each region in turn, and then with them all."""
            sums = [np.bincount(self._regions, each) for each in (weights * logs, weights)]
            above, below = (each.sum() - np.append(each, 0) for each in sums)
            return above / np.maximum(below, 1e-300)

        seen, without, within = map(means, (self.counts, *models))
        if self._regions.max() == 0 or (within - without).min() < 1e-10:
            return 0.0, np.inf
        powers = (seen - without) / (within - without)
        # Neighbouring regions share structure, so a pattern wider than them sees fewer of them.
        wide = np.bincount(self._regions, logs) / np.bincount(self._regions)
        crowding = 1 + (_NEIGHBOURS - 1) * wide.var() / logs.var()
        return float(powers[-1]), float(powers[:-1].std() * np.sqrt((_REGIONS - 1) * crowding))

    def prefer(self, new: np.ndarray, old: np.ndarray) -> bool:
        """Whether the galaxies favour a new completeness (p = 1) well over an old one (p = 0).

        If they are far beyond both, something else is at work, and the old one stays.
        """
        power, error = self.power(new / old, old)
        return 0.5 + error**2 * np.log(_ODDS) < power < 2

    def misfit(self, factor: np.ndarray, completeness: np.ndarray, faintest: float = 0.0) -> float:
        """The further power of a factor that the density surely follows, if it matters; else 0.

        A factor whose logarithm varies by less than `faintest`, rms, is not judged.
        """
        excess, error = self.power(factor, completeness)
        logs = np.log(factor) - self._field_means(np.log(factor), self.areas)
        contrast = np.sqrt(np.average(logs**2, weights=self.areas))
        matters = abs(excess) > _MISFIT_SIGMAS * error and abs(excess) * contrast > _MISFIT
        return excess if matters and contrast > faintest else 0.0


def mismatch(holder: np.ndarray, part: np.ndarray, again: np.ndarray | None = None) -> float:
    """How far `holder` is from rising one for one with `part`; under 1 means that it holds it.

    If `part` is noisy, `again` is an independent measurement of it. Clustering has no say in this.
    """
    again = part if again is None else again
    variance = np.mean((part - part.mean()) * (again - again.mean()))
    if variance < 1e-10:
        return np.inf
    both = (part + again) / 2
    return float(abs(np.mean(holder * (both - both.mean())) / variance - 1) / _SAME_PATTERN)
