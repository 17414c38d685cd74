"""Filling one density grid with halos, a slab at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.excursion_set.box_means import BoxMean, Comparison
from engine.excursion_set.draw_counts import DENSITIES, CountTables, census_of
from engine.excursion_set.draw_masses import DrawnHalos, MassTables

Quantity = Literal["mean", "collapsed", "draw", "mass", "halos"]
"""What to give of each cell: [N], the mean collapsed fraction, drawn counts, the drawn halos' total
mass, or each drawn halo."""


@dataclass(frozen=True)
class Slab:
    """Some planes of x, which hold C cells.

    `values` (bins, C) are the quantity that was asked for, or for "halos" their counts. The masses
    of the `halos` are drawn only when they are used.
    """

    planes: slice
    values: np.ndarray
    halos: DrawnHalos


class Filling:
    """One grid at one redshift, and the sums over those of its slabs that have been filled.

    `keys` has a random key for each bin, and `wanted` lists the bins that are to be reported. The
    others are drawn too, because they take their share of each cell's mass.
    """

    def __init__(
        self, tables: CountTables, quantity: Quantity, keys: Sequence[int], wanted: Sequence[int]
    ) -> None:
        self.tables, self.quantity, self.keys, self.wanted = tables, quantity, keys, wanted
        self.mass_tables = MassTables(tables)
        self.census = np.zeros(len(DENSITIES), np.int64)
        self.totals = np.zeros(len(keys))
        self.lightened = 0

    def fill(self, planes: slice, density: np.ndarray, mean_density: float) -> Slab:
        """Fill some planes, whose 1 + delta is `density` (C,), float32, with z varying fastest.

        `mean_density` is the mean of 1 + delta over the whole grid.
        """
        first_cell = planes.start * len(density) // (planes.stop - planes.start)
        self.census += census_of(density)
        if self.quantity == "collapsed":
            values = self.tables.collapsed_fractions(density)
            self.totals += (values * density).sum(axis=1, dtype=float) / mean_density
        elif self.quantity == "mean":
            values = self.tables.means(density)
            self.totals += values.sum(axis=1, dtype=float)
        else:
            values = self.tables.draw(density, first_cell, self.keys)
            self.totals += values.sum(axis=1, dtype=np.uint64)
        halos = DrawnHalos(
            tables=self.mass_tables,
            density=density,
            counts=values,
            first_cell=first_cell,
            keys=self.keys,
            wanted=self.wanted,
            singly=self.quantity == "halos",
        )
        if self.quantity in ("mass", "halos"):
            self.lightened += halos.lightened
        if self.quantity == "mass":
            values = halos.totals.astype(np.float32)
        return Slab(planes, values, halos)

    def box_means(self) -> list[BoxMean]:
        """Each wanted bin's mean over the grid, beside the global mass function's."""
        means = (self.totals / self.census.sum()).tolist()
        drawn = self.quantity not in ("mean", "collapsed")
        comparison = Comparison(
            self.tables, self.census, by_mass=self.quantity == "collapsed", drawn=drawn
        )
        return [comparison.box_mean(index, means[index]) for index in self.wanted]

    def notes(self) -> Iterator[str]:
        """How many cells had too little mass for the halos that the model gave them."""
        at = f"At z = {self.tables.abundance.redshift:g}"
        if capped := self.tables.capped(self.census):
            yield f"{at} the halos are capped at the cell's mass in {capped} of the cells."
        if self.lightened:
            yield (
                f"{at} the halos in {self.lightened} of the cells drew more mass than the cell "
                "has, and were made lighter."
            )
