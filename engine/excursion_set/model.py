"""The model of one mass bin: the hybrid of Ahn et al. 2015, with a calibration's corrections."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.errors import InputError
from engine.excursion_set.abundance import Abundance
from engine.excursion_set.mass_bins import MassBin

STEEPNESS_RANGE, TILT_RANGE = (0.01, 3.0), (-2.0, 2.0)  # the limits of a fit
_LEAST_RATIO, _LARGEST_RATIO = 0.2, 400.0


@dataclass(frozen=True)
class Model:
    """The halos of one mass bin in cells of one size. The defaults give the paper's hybrid.

        [N] = amplitude V int (dn/dM) (1 + delta)^(1 + tilt) L^steepness dM

    L is the Lagrangian excess. The variance over the mean is tabulated: it is `ratios` at the
    rising mean counts `means`.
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
        fitted = ("steepness", self.steepness, STEEPNESS_RANGE), ("tilt", self.tilt, TILT_RANGE)
        stuck = [
            f"{name} {value:.3g}"
            for name, value, (low, high) in fitted
            if not low + 0.01 < value < high - 0.01
        ]
        if not 0 < self.amplitude < np.inf:
            stuck.append(f"amplitude {self.amplitude:.3g}")
        return stuck

    def in_cells(self, abundance: Abundance, delta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[N] (C,) and the mass in halos (C,), Msun/h, of cells with overdensities (C,).

        They are those of `Abundance.in_cells` times amplitude (1 + delta)^tilt.
        """
        counts, mass = abundance.in_cells(self.masses, delta, self.steepness)
        factor = self.amplitude * np.maximum(1 + delta, 1e-4) ** self.tilt
        return factor * counts, factor * mass

    def ratio(self, mean: np.ndarray) -> np.ndarray:
        """The variance over the mean, at mean counts [N] of any shape.

        It is linear in ln [N] within the table and constant beyond it, except that a ratio under 1
        rises to 1 as [N] falls to zero.
        """
        ratio = np.interp(np.log(np.maximum(mean, 1e-300)), np.log(self.means), self.ratios)
        # Below the table a deficit fades with [N]; a fixed one would forbid a second halo.
        ratio = np.maximum(ratio, 1 + (ratio - 1) * np.minimum(mean / self.means[0], 1))
        return np.clip(ratio, _LEAST_RATIO, _LARGEST_RATIO)


def bin_means(
    abundance: Abundance, models: Sequence[Model], delta: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each bin's mean count [N] and collapsed fraction, both (bins, C), in cells `delta` (C,).

        f_coll = (the mass in the bin's halos)/[rho V (1 + delta)]

    The hybrid of Ahn et al. 2015 is not normalised. Where the fractions would add up to more than
    1, all bins are divided by that sum. The divisor (C,), which is otherwise 1, is returned last.
    """
    counts, masses = np.array([model.in_cells(abundance, delta) for model in models]).swapaxes(0, 1)
    fractions = masses / np.maximum(abundance.mean_cell_mass * (1 + delta), 1e-300)
    excess = np.maximum(1, fractions.sum(axis=0) * (1 + 1e-5))
    return counts / excess, fractions / excess, excess
