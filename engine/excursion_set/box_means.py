"""A grid's mean abundance of halos beside the global mass function's, and why they differ.

The hybrid of Ahn et al. 2015 is not normalised, so nothing makes them agree. Their ratio is split
into a product of factors, by changing one thing after another:

    1. The draw is replaced by its mean.
    2. The grid is scaled to the universe's mean density.
    3. It is replaced by a lognormal one of the expected contrast, if its own is unlike that.
    4. The calibration is replaced by the plain hybrid.
    5. The cap at a cell's mass is lifted.

The factor that remains is the hybrid's own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.excursion_set.draw_counts import DENSITIES, CountTables, add_to_census
from engine.excursion_set.model import Model, bin_means

_FAR, _NOTABLE = 1.25, 1.1  # ratios, either way: one that needs explaining, and one that helps to
_UNLIKE = 1.15  # the ratio of two density contrasts beyond which they are taken to differ


@dataclass(frozen=True, kw_only=True)
class BoxMean:
    """A bin's mean over the grid at one redshift, beside the mass function's. Nothing is rescaled.

    `mean` is in halos per cell, or for collapsed fractions the mass fraction of the whole grid.
    `causes` explain a `ratio` that is far from 1, the largest first.
    """

    redshift: float
    name: str
    masses: tuple[float, float]
    mean: float
    mass_function: float
    ratio: float
    causes: list[str]


def _ratio(value: float, other: float) -> float:
    """value/other, kept finite and above zero, because both may be too small to represent."""
    return float(np.clip(max(value, 1e-200) / max(other, 1e-200), 1e-99, 1e99))


def _beyond(ratio: float, limit: float) -> bool:
    """Whether a ratio is further from 1 than a factor of `limit`, either way."""
    return not 1 / limit <= ratio <= limit


class Comparison:
    """Sums over a populated grid, all of which must be included before any `box_mean` is taken.

    Means are of the collapsed fraction if `by_mass`, and else of the count, which may be `drawn`.
    `census` counts the cells at each of `DENSITIES`.
    """

    def __init__(self, tables: CountTables, *, by_mass: bool, drawn: bool) -> None:
        self.tables, self.by_mass, self.drawn = tables, by_mass, drawn
        self.census = np.zeros(len(DENSITIES), np.int64)
        self._totals = np.zeros(len(tables.models))

    def include(self, density: np.ndarray, values: np.ndarray) -> None:
        """Add cells of 1 + delta (C,), and their counts or collapsed fractions (bins, C)."""
        add_to_census(density, self.census)
        self._totals += (values * density if self.by_mass else values).sum(axis=1, dtype=float)

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray]:
        """The values of 1 + delta that occur, and the share of the cells that has each."""
        return DENSITIES[self.census > 0], self.census[self.census > 0] / self.census.sum()

    def _averages(
        self, models: Sequence[Model], density: np.ndarray, shares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each bin's mean (bins,), with the cap at a cell's mass and without it.

        The cells have the values `density` (D,) of 1 + delta, in these `shares` (D,). Counts are
        averaged by volume, and collapsed fractions by mass.
        """
        counts, fractions, excess = bin_means(self.tables.abundance, models, density - 1)
        values = fractions * density / (density @ shares) if self.by_mass else counts
        return values @ shares, (values * excess) @ shares

    @cached_property
    def _stages(self) -> list[np.ndarray]:
        """Each bin's mean (bins,) after each of the five changes that the module lists."""
        models, (density, shares) = self.tables.models, self._cells
        as_given, _ = self._averages(models, density, shares)
        density = density / (density @ shares)
        normalised, _ = self._averages(models, density, shares)
        found, wanted = self._contrasts
        if _beyond(_ratio(found, wanted), _UNLIKE):
            deviates = np.linspace(-7, 7, 141)
            density, weights = np.exp(wanted * deviates - wanted**2 / 2), np.exp(-(deviates**2) / 2)
            shares = weights / weights.sum()
        typical, _ = self._averages(models, density, shares)
        hybrids = [Model(model.masses) for model in models]
        return [as_given, normalised, typical, *self._averages(hybrids, density, shares)]

    def _global(self, model: Model) -> tuple[np.ndarray, np.ndarray]:
        """Masses (K,) across the bin, Msun/h, and what each adds to the global mean (K,)."""
        abundance = self.tables.abundance
        mass, counts = abundance.quadrature(model.masses)
        return mass, counts * mass / abundance.mean_cell_mass if self.by_mass else counts

    def box_mean(self, index: int, mean_density: float) -> BoxMean:
        """The comparison of the bin with this index, in a grid of this mean 1 + delta."""
        model, weight = self.tables.models[index], mean_density if self.by_mass else 1
        mean = float(self._totals[index] / (weight * self.census.sum()))
        expected = float(self._global(model)[1].sum())
        return BoxMean(
            redshift=self.tables.abundance.redshift,
            name=model.masses.name,
            masses=(model.masses.low, model.masses.high),
            mean=mean,
            mass_function=expected,
            ratio=mean / max(expected, 1e-300),
            causes=self._causes(index, mean) if _beyond(_ratio(mean, expected), _FAR) else [],
        )

    def _causes(self, index: int, mean: float) -> list[str]:
        """The cause whose factor is furthest from 1, and then any others that are notable."""
        first, *others = sorted(self._factors(index, mean), key=lambda each: -abs(np.log(each[0])))
        return [
            f"{cause} (a factor of {factor if factor > 1e-99 else 0:.2g})"
            for factor, cause in [first, *(each for each in others if _beyond(each[0], _NOTABLE))]
        ]

    def _factors(self, index: int, mean: float) -> Iterator[tuple[float, str]]:
        """Factors whose product is the mean over the global one, and the cause of each."""
        model, (density, shares) = self.tables.models[index], self._cells
        as_given, normalised, typical, hybrid, uncapped = (stage[index] for stage in self._stages)
        mass, parts = self._global(model)
        # A cap that only holds back an excess is no cause of a deficit.
        uncapped = min(uncapped, max(hybrid, parts.sum()))
        capping = _ratio(hybrid, uncapped)
        halos, drawn = as_given * self.census.sum(), mean * self.census.sum()
        if self.drawn and abs(drawn - halos) < 4 * np.sqrt(halos * max(*model.ratios, 1)) + 2:
            yield _ratio(mean, as_given), f"chance, as the whole grid expects {halos:.3g} halos"
        elif self.drawn:
            capping *= _ratio(mean, as_given)
        yield capping, "no cell is given more mass in halos than it holds"
        overall = density @ shares
        yield _ratio(as_given, normalised), f"the grid has {overall:.3g} times the mean density"
        yield _ratio(normalised, typical), self._contrast_cause()
        yield _ratio(typical, hybrid), "the calibration corrects the model to follow its simulation"
        yield _ratio(uncapped, parts.sum()), self._model_cause(mass, parts)

    @cached_property
    def _contrasts(self) -> tuple[float, float]:
        """The rms of ln(1 + delta) in the grid, and sqrt ln(1 + s) for the linear variance s.

        The second is that of a lognormal field. Nearly empty cells, which few particles make, are
        taken to hold a hundredth of the mean.
        """
        density, shares = self._cells
        logs = np.log(np.maximum(density / (density @ shares), 0.01))
        found = np.sqrt(shares @ (logs - shares @ logs) ** 2)
        return float(found), float(np.sqrt(np.log1p(self.tables.abundance.cell_variance(0.0))))

    def _contrast_cause(self) -> str:
        found, wanted = self._contrasts
        if found < wanted:
            how, suspect = "smoother", "it was smoothed or its box is small"
        else:
            how, suspect = "more clustered", "it has shot noise"
        return (
            f"the grid is {how} than cells of {self.tables.abundance.cell:.3g} Mpc/h are at this "
            f"redshift, with an rms ln(1 + delta) of {found:.2g} where {wanted:.2g} is expected, "
            f"so check the redshift, the cell size and sigma8, and whether {suspect}"
        )

    def _model_cause(self, mass: np.ndarray, parts: np.ndarray) -> str:
        """Why the hybrid misses the global mean on a grid of the right contrast."""
        abundance = self.tables.abundance
        typical = mass[np.searchsorted(np.cumsum(parts), parts.sum() / 2)]
        if typical > abundance.mean_cell_mass / 10:
            return (
                f"the model fails for halos of about {typical:.2g} Msun/h when the mean cell has "
                f"only {abundance.mean_cell_mass:.2g}, so use larger cells for them"
            )
        peak = abundance.threshold / np.sqrt(abundance.variance(typical))
        return (
            f"the hybrid is not normalised, and its mean for peaks of {peak:.2g} sigma depends on "
            "the grid's densest cells, which a calibration can correct"
        )


def explanations(rows: Sequence[BoxMean]) -> Iterator[str]:
    """For each bin that is far from the mass function anywhere, the causes where it is furthest."""
    for name in dict.fromkeys(row.name for row in rows if row.causes):
        far = [row for row in rows if row.name == name and row.causes]
        worst = max(far, key=lambda row: (row.mean > 0, abs(np.log(max(row.ratio, 1e-300)))))
        note = (
            f"At z = {worst.redshift:g} the grid's mean for {name} is {worst.ratio:.2g} times the "
            f"global mass function's, and is not rescaled. Why: {'; '.join(worst.causes)}."
        )
        if len(far) > 1:
            note += f" The bin is far off at {len(far)} redshifts; the JSON has the causes at each."
        yield note
