"""Halos on a fine mesh of sub-cells, and their pairs within each cell (Ahn et al. 2015)."""

from dataclasses import dataclass

import numpy as np

from engine.data import Mesh, Particles
from engine.errors import InputError
from engine.excursion_set.cubes import cell_of
from engine.runtime.simd import kernel


@dataclass(frozen=True)
class SubCells:
    """The occupied sub-cells of side^3 cells, each of which is cut into split^3.

    `places` (N, 3) are their distinct indices on the whole fine mesh, and they hold `counts` (N,).
    """

    places: np.ndarray
    counts: np.ndarray
    side: int
    split: int

    @property
    def _cells(self) -> np.ndarray:
        """The flat index (N,) of the cell that each lies in."""
        return np.ravel_multi_index(tuple((self.places // self.split).T), (self.side,) * 3)

    def cell_counts(self) -> np.ndarray:
        """The number of halos in each cell, (side^3,)."""
        return np.bincount(self._cells, self.counts, self.side**3).astype(np.int64)

    def pairs(self, groups: np.ndarray) -> np.ndarray:
        """Ordered pairs of halos that share a cell, (groups, 3 (split - 1)^2 + 1).

        They are summed by the cell's label in `groups` (side^3,), and by the squared separation of
        their sub-cells. A sub-cell that holds N halos pairs with itself N (N - 1) times.
        """
        cells = self._cells
        order = np.argsort(cells, kind="stable")
        starts = np.searchsorted(cells[order], np.arange(self.side**3 + 1))
        if np.sum(np.diff(starts) ** 2.0) > 1e11:
            raise InputError(
                "the cells hold too many halos to pair; use smaller cells or fewer sub-cells"
            )
        pairs = np.zeros((groups.max() + 1, 3 * (self.split - 1) ** 2 + 1))
        within = (self.places[order] % self.split).astype(np.int32)
        _count_pairs(within, self.counts[order].astype(float), starts, groups, pairs)
        return pairs


def sub_cells_of(halos: Particles | Mesh, box: float, side: int, split: int) -> SubCells:
    """Put halos into side^3 cells of a box, Mpc/h, and into split^3 sub-cells of each.

    A mesh of counts has its own sub-cells, which take the place of `split`.
    """
    if isinstance(halos, Particles):
        shape = (side * split,) * 3
        places = np.ravel_multi_index(tuple(cell_of(halos.positions, box, side * split).T), shape)
        distinct, counts = np.unique(places, return_counts=True)
        return SubCells(np.transpose(np.unravel_index(distinct, shape)), counts, side, split)
    mesh = halos.values
    if len(mesh) % side:
        raise InputError(
            f"a mesh of {len(mesh)}^3 counts cannot be summed into {side}^3 cells; use a divisor"
        )
    return SubCells(np.argwhere(mesh), mesh[mesh > 0], side, len(mesh) // side)


def separations(split: int) -> np.ndarray:
    """The fraction of all ordered pairs of sub-cells at each squared separation, from 0 up.

    Along one axis, a fraction (split - |d|)/split^2 of the pairs lie d apart. The squares of the
    three axes add, so their distributions are convolved.
    """
    steps = np.arange(1 - split, split)
    along = np.bincount(steps**2, (split - abs(steps)) / split**2)
    return np.convolve(np.convolve(along, along), along)


@kernel
def _count_pairs(
    places: np.ndarray,
    counts: np.ndarray,
    starts: np.ndarray,
    groups: np.ndarray,
    pairs: np.ndarray,
) -> None:
    for cell in range(len(groups)):
        row = pairs[groups[cell]]
        for i in range(starts[cell], starts[cell + 1]):
            row[0] += counts[i] * (counts[i] - 1)
            for j in range(starts[cell], i):
                dx = places[i, 0] - places[j, 0]
                dy = places[i, 1] - places[j, 1]
                dz = places[i, 2] - places[j, 2]
                row[dx * dx + dy * dy + dz * dz] += 2 * counts[i] * counts[j]
