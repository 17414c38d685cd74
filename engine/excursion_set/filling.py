"""Filling one density grid with halos, a slab at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.excursion_set.box_means import Comparison
from engine.excursion_set.draw_masses import DrawnHalos, HaloTables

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
    """One grid at one redshift, and the sums over those of its slabs that have been filled."""

    def __init__(self, tables: HaloTables, quantity: Quantity) -> None:
        self.tables, self.quantity, self.lightened = tables, quantity, 0
        drawn = quantity not in ("mean", "collapsed")
        self.comparison = Comparison(tables, by_mass=quantity == "collapsed", drawn=drawn)

    def fill(self, planes: slice, density: np.ndarray) -> Slab:
        """Fill some planes, whose 1 + delta is `density` (C,), float32, with z varying fastest."""
        first_cell = planes.start * len(density) // (planes.stop - planes.start)
        if self.quantity == "collapsed":
            values = self.tables.collapsed_fractions(density)
        elif self.quantity == "mean":
            values = self.tables.means(density)
        else:
            values = self.tables.draw(density, first_cell)
        self.comparison.include(density, values)
        halos = DrawnHalos(self.tables, density, values, first_cell)
        if self.quantity in ("mass", "halos"):
            self.lightened += halos.lightened
        if self.quantity == "mass":
            values = halos.totals.astype(np.float32)
        return Slab(planes, values, halos)

    def notes(self) -> Iterator[str]:
        """How many cells had too little mass for the halos that the model gave them."""
        at = f"At z = {self.tables.abundance.redshift:g}"
        if capped := self.tables.capped(self.comparison.census):
            yield f"{at} the halos are capped at the cell's mass in {capped} of the cells."
        if self.lightened:
            yield (
                f"{at} the halos in {self.lightened} of the cells drew more mass than the cell "
                "has, and were made lighter."
            )
