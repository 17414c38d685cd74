"""Giving each drawn halo a mass from its cell's conditional mass function.

That function is the integrand of [N] (Ahn et al. 2015). A mass M is found from its survival,

    u(M) = int_M^high (dn/dM)(1 + delta_h) dM/int_low^high (dn/dM)(1 + delta_h) dM

which is the share of the bin's halos that are heavier, and is uniform from 0 to 1. M(u) is
tabulated for cells 4% apart in density. A halo's survival and its place in the cell are hashes of
the seed, the cell and its number there. So they do not depend on threads or slabs, and a halo keeps
both from one redshift to the next.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from engine.data import Halos
from engine.excursion_set.abundance import Abundance
from engine.excursion_set.draw_counts import DENSITIES, CountTables, hashed
from engine.excursion_set.model import Model
from engine.runtime.parallel import shares, spread
from engine.runtime.simd import kernel

# A float64's bits rise with its logarithm, so their top 17 index 32 steps in each octave.
_SHIFT, _STEPS, _OCTAVES = 47, 32, 48
_FIRST = int(np.float64(2.0**-_OCTAVES).view(np.int64))
_SURVIVALS = (_FIRST + (np.arange(_STEPS * _OCTAVES + 1) << _SHIFT)).view(float)
_NODES_PER_OCTAVE, _PANELS = 16, 400
_CROWD, _TAIL = 1000, 64  # see `_crowd_total`
_AT_ONCE = 1 << 20  # halos in a part of a catalogue


def _quantiles(abundance: Abundance, density: np.ndarray, model: Model) -> np.ndarray:
    """The mass (C, survivals), Msun/h, at each of `_SURVIVALS` in cells of these densities (C,)."""
    quantiles = np.full((len(density), len(_SURVIVALS)), model.masses.low)
    (hosts,) = np.nonzero(density * abundance.mean_cell_mass > model.masses.low)
    if len(hosts) == 0:
        return quantiles
    delta = density[hosts] - 1
    edges, counts, _ = abundance.cell_panels(model.masses, delta, model.steepness, _PANELS)
    for host, masses, heavier in zip(hosts, edges[:, ::-1], counts[:, ::-1].cumsum(1), strict=True):
        if heavier[-1] > 0:
            # No halo is above the top edge, but a logarithm needs a share that is not zero.
            survival = np.maximum(np.append(heavier[0] / 20, heavier) / heavier[-1], 1e-300)
            quantiles[host] = np.interp(np.log(_SURVIVALS), np.log(survival), masses)
    return quantiles


@dataclass(frozen=True)
class HaloTables(CountTables):
    """The counts of some mass bins at one redshift, and the masses of their halos.

    Masses are drawn in the bins `wanted` alone. The others are counted too, because they take their
    share of each cell's mass. If `singly`, even the most crowded cell's masses are drawn one by
    one, as a catalogue needs.
    """

    wanted: Sequence[int]
    singly: bool

    @cached_property
    def quantiles(self) -> np.ndarray:
        """Masses, Msun/h: (bins, nodes of density, survivals)."""
        nodes = np.arange(int(_node_of(self.top)) + 3)
        density = DENSITIES[0] * 2 ** (nodes / _NODES_PER_OCTAVE)
        return np.array(spread(partial(_quantiles, self.abundance, density), self.models))

    @cached_property
    def moments(self) -> np.ndarray:
        """<M> and <M^2> of all but the heaviest 2^-n of the halos: (2, bins, nodes, n)."""
        masses = (self.quantiles[..., 1:] + self.quantiles[..., :-1])[..., ::-1] / 2
        widths = np.diff(_SURVIVALS)[::-1]
        sums = np.cumsum([masses * widths, masses**2 * widths], axis=-1) / np.cumsum(widths)
        return np.concatenate([sums[..., :1], sums[..., _STEPS - 1 :: _STEPS]], axis=-1)


@dataclass(frozen=True)
class DrawnHalos:
    """The `counts` (bins, C) of the cells from `first_cell` on, with the 1 + delta in `density`."""

    tables: HaloTables
    density: np.ndarray
    counts: np.ndarray
    first_cell: int

    def _raw_totals(self, index: int) -> np.ndarray:
        """The mass drawn for one bin in each cell, (C,), Msun/h, before any is made lighter."""
        totals, key = np.zeros(len(self.density)), self.tables.keys[index]
        quantiles, moments = self.tables.quantiles[index], self.tables.moments[:, index].copy()

        def fill(part: slice) -> None:
            cells = self.density[part], self.counts[index, part], self.first_cell + part.start
            _add_up(quantiles, moments, *cells, key, self.tables.singly, totals[part])

        spread(fill, shares(len(totals)))
        return totals

    @cached_property
    def _fitted(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's total mass, and the factor that kept it within the cell's: (wanted, C).

        Every halo is sure of its bin's lightest mass. What the cell has beyond that goes to the
        heaviest bin first. If it is too little, it is shared in proportion to what was drawn.
        """
        lows, wanted = self.tables.lows, self.tables.wanted
        spare = self.density * np.float64(self.tables.abundance.mean_cell_mass * (1 - 1e-6))
        spare = np.maximum(spare - lows @ self.counts, 0)
        totals, factors = np.ones((2, len(wanted), len(spare)))
        for row in np.argsort(-lows[wanted], kind="stable"):
            index = wanted[row]
            least = lows[index] * self.counts[index]
            asked = self._raw_totals(index) - least
            np.divide(spare, asked, out=factors[row], where=asked > spare)
            given = np.clip(asked, 0, spare)
            totals[row], spare = least + given, spare - given
        return totals, factors

    @property
    def totals(self) -> np.ndarray:
        """The mass in each wanted bin's halos, (wanted, C), Msun/h."""
        return self._fitted[0]

    @property
    def lightened(self) -> int:
        """How many cells drew more mass than they hold."""
        return int((self._fitted[1] < 1).any(axis=0).sum())

    def occupied(self, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cells that hold wanted halos, in a grid of side^3.

        Returns their indices (N, 3), their counts (N, wanted) and masses (N, wanted) in Msun/h.
        """
        counts = self.counts[self.tables.wanted]
        occupied = np.flatnonzero(counts.any(axis=0))
        cells = np.unravel_index(self.first_cell + occupied, (side,) * 3)
        return np.transpose(cells), counts[:, occupied].T, self.totals[:, occupied].T

    def catalogue(self, side: int) -> Iterator[Halos]:
        """The halos in parts, by cell and then by bin, each at a random place in its cell.

        Positions are in Mpc/h and masses in Msun/h. Along each axis of the grid's side^3 cells,
        cell i runs from i to i + 1 times its size.
        """
        counts = self.counts[self.tables.wanted].T.ravel()
        ends, wanted = np.cumsum(counts, dtype=np.int64), np.array(self.tables.wanted)
        for start in range(0, ends[-1], _AT_ONCE):
            halos = np.arange(start, min(start + _AT_ONCE, ends[-1]))
            groups = np.searchsorted(ends, halos, "right")
            cells, rows = divmod(groups, len(wanted))
            numbers = halos - ends[groups] + counts[groups]
            bins, places = wanted[rows], self.first_cell + cells
            masses, offsets = _draw_each(
                self.tables.quantiles, self.density[cells], bins, places, numbers, self.tables.keys
            )
            lows = self.tables.lows[bins]
            corners = np.transpose(np.unravel_index(places, (side,) * 3))
            yield Halos(
                (corners + offsets) * self.tables.abundance.cell,
                lows + (masses - lows) * self._fitted[1][rows, cells],
            )


@kernel
def _node_of(density: float) -> float:
    """The fractional row of the tables for a cell of this 1 + delta."""
    return max(_NODES_PER_OCTAVE * math.log2(max(density, 1e-30) / DENSITIES[0]), 0.0)


@kernel
def _between(table: np.ndarray, node: float, column: int) -> float:
    """A column of a table, interpolated linearly to a fractional row."""
    row = int(node)
    return table[row, column] + (table[row + 1, column] - table[row, column]) * (node - row)


@kernel
def _uniform(stream: np.uint64, number: int) -> float:
    """A number above 0 and below 1."""
    return (np.int64(hashed(stream, number) >> np.uint64(12)) + 0.5) / 2.0**52


@kernel
def _mass(quantiles: np.ndarray, node: float, survival: float) -> float:
    """M(u), Msun/h, from one bin's `quantiles` (nodes, survivals), in a cell at this node."""
    offset = max(int(np.float64(survival).view(np.int64)) - _FIRST, 0)
    heavier = _between(quantiles, node, offset >> _SHIFT)
    lighter = _between(quantiles, node, (offset >> _SHIFT) + 1)
    return heavier + (lighter - heavier) * ((offset & (2**_SHIFT - 1)) / 2**_SHIFT)


@kernel
def _crowd_total(
    quantiles: np.ndarray, moments: np.ndarray, node: float, count: int, stream: np.uint64
) -> float:
    """The mass of over `_CROWD` halos, at the cost of about a hundred.

    The heaviest `_TAIL` to 2 `_TAIL`, which make the sum's distribution skew, are drawn one by one.
    Their number, and the sum of all the others, are normal deviates.
    """
    octave = int(math.log2(count / _TAIL))
    share = 2.0**-octave
    # The Box-Muller transform gives the two normal deviates.
    radius = math.sqrt(-2 * math.log(_uniform(stream, -2)))
    angle = 2 * math.pi * _uniform(stream, -3)
    heavy = round(count * share + math.sqrt(count * share * (1 - share)) * radius * math.cos(angle))
    mean, square = _between(moments[0], node, octave), _between(moments[1], node, octave)
    others = count - heavy
    total = others * mean + math.sqrt(others * max(square - mean**2, 0)) * radius * math.sin(angle)
    for number in range(heavy):
        total += _mass(quantiles, node, share * _uniform(stream, number))
    return total


@kernel
def _add_up(
    quantiles: np.ndarray,
    moments: np.ndarray,
    density: np.ndarray,
    counts: np.ndarray,
    first_cell: int,
    key: np.uint64,
    singly: bool,
    totals: np.ndarray,
) -> None:
    """Fill `totals` (C,) with the mass of one bin's halos in each cell, Msun/h."""
    for i in range(len(counts)):
        if counts[i] == 0:
            continue
        node, stream = _node_of(density[i]), hashed(key, first_cell + i)
        if counts[i] > _CROWD and not singly:
            totals[i] = _crowd_total(quantiles, moments, node, counts[i], stream)
            continue
        total = 0.0
        for number in range(counts[i]):
            total += _mass(quantiles, node, _uniform(stream, number))
        totals[i] = total


@kernel
def _draw_each(
    quantiles: np.ndarray,
    density: np.ndarray,
    bins: np.ndarray,
    cells: np.ndarray,
    numbers: np.ndarray,
    keys: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each halo's mass, and its place in its cell as fractions (3,) of the side.

    Places keep clear of the faces, so that single precision leaves every halo in its cell.
    """
    masses, offsets = np.empty(len(bins)), np.empty((len(bins), 3))
    for i in range(len(bins)):
        stream = hashed(keys[bins[i]], cells[i])
        masses[i] = _mass(quantiles[bins[i]], _node_of(density[i]), _uniform(stream, numbers[i]))
        for axis in range(3):
            offsets[i, axis] = 0.001 + 0.998 * _uniform(hashed(stream, numbers[i]), axis)
    return masses, offsets
