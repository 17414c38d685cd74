"""Drawing the number of halos in cells of known density, with the scatter of Ahn et al. 2015.

Everything depends on a cell only through its density, so it is tabulated: the means on a fine
logarithmic grid, and cumulative distributions at nodes so close that choosing at random between two
neighbours adds under 0.2% to the variance. A draw inverts a distribution at one uniform number,
which is a hash of the seed and the cell. So draws do not depend on threads or chunks, and a cell
that is lucky at one redshift stays lucky at the next.

A `density` is 1 + delta in C cells, (C,), and must be float32.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.errors import InputError
from engine.excursion_set import scatter
from engine.excursion_set.abundance import Abundance
from engine.excursion_set.model import Model, bin_means
from engine.runtime.parallel import shares, spread
from engine.runtime.simd import kernel

# A float32's bits rise with its logarithm, so their top 17 index 256 steps in each octave.
_SHIFT, _LOWEST, _OCTAVES = 15, 2.0**-14, 30
_FIRST = int(np.float32(_LOWEST).view(np.int32)) >> _SHIFT
_BITS = (_FIRST + np.arange(256 * _OCTAVES + 1, dtype=np.int32)) << _SHIFT
DENSITIES = _BITS.view(np.float32).astype(float)  # the fine grid of 1 + delta
LARGEST_DENSITY = float(DENSITIES[-2])
_MOST_NODES, _LARGEST_MEAN = 8192, 2e9


class _Distributions(NamedTuple):
    """Node i has P(N < first[i] + stride[i] (j + 1)) at cumulative[starts[i] + j].

    `nodes` gives the fractional node at each density of the fine grid.
    """

    nodes: np.ndarray
    first: np.ndarray
    stride: np.ndarray
    starts: np.ndarray
    cumulative: np.ndarray


def _tabulate(means: np.ndarray, model: Model) -> _Distributions:
    """The cumulative `scatter.probability` of a bin, whose [N] on the fine grid is `means`."""
    if means.max() > _LARGEST_MEAN:
        raise InputError(
            f"a cell would hold {means.max():.2g} {model.masses.name}, too many to draw, and their "
            "scatter is negligible; ask for the mean instead"
        )
    # Nodes lie within 1/20 in sqrt [N] and 1/50 in ln [N], unless that would take too many.
    steps = 20 * abs(np.diff(np.sqrt(means))) + 50 * abs(np.diff(np.log(means + 1e-12)))
    nodes = np.cumsum(np.append(0, steps + 1e-6))
    nodes *= min(1, _MOST_NODES / nodes[-1])
    mean = np.interp(np.arange(int(nodes[-1]) + 2), nodes, means)
    ratio = model.ratio(mean)
    sigma = np.sqrt(mean * np.maximum(ratio, 1))
    # A wide distribution is tabulated in strides of several counts, and out to its skewed tail.
    stride = np.maximum(1, np.minimum(sigma, mean / 8) // 30).astype(np.int64)
    first = np.maximum(0, mean - 7 * sigma).astype(np.int64)
    last = mean + 8 * sigma + 12 + 45 * (np.maximum(ratio, 1) - 1)
    sizes = ((last - first) // stride + 1).astype(np.int64)
    starts, node = np.append(0, np.cumsum(sizes)), np.repeat(np.arange(len(mean)), sizes)
    middles = first[node] + stride[node] * (np.arange(starts[-1]) - starts[node] + 0.5) - 0.5
    chances = scatter.probability(middles, mean[node], ratio[node])
    running = np.cumsum(chances / np.add.reduceat(chances, starts[:-1])[node])
    cumulative = running - np.append(0, running[starts[1:-1] - 1])[node]
    return _Distributions(nodes, first, stride, starts, cumulative)


@dataclass(frozen=True)
class CountTables:
    """The counts of some mass bins at one redshift, in cells of up to `top` times the mean density.

    The means are those of `model.bin_means`, so no cell has more mass in halos than it holds.
    `keys` has a random key for each bin, (bins,), uint64.
    """

    abundance: Abundance
    models: Sequence[Model]
    top: float
    keys: np.ndarray

    @cached_property
    def lows(self) -> np.ndarray:
        """Each bin's lightest mass, (bins,), Msun/h."""
        return np.array([model.masses.low for model in self.models])

    @cached_property
    def _grid(self) -> np.ndarray:
        """The fine grid of 1 + delta, as far as `top`."""
        return DENSITIES[: np.searchsorted(DENSITIES, self.top) + 2]

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What `bin_means` gives on the fine grid."""
        return bin_means(self.abundance, self.models, self._grid - 1)

    def capped(self, census: np.ndarray) -> int:
        """How many of the cells in a `census` have all their mass in halos."""
        return int(census[: len(self._grid)] @ (self._tables[2] > 1))

    def _looked_up(self, table: np.ndarray, density: np.ndarray) -> np.ndarray:
        values = np.empty((len(table), len(density)), np.float32)
        bits, parts = density.view(np.int32), shares(len(density))
        spread(lambda part: _look_up(table, bits, part.start, part.stop, values), parts)
        return values

    def means(self, density: np.ndarray) -> np.ndarray:
        """The mean count [N] of each bin in each cell, (bins, C), float32."""
        return self._looked_up(self._tables[0], density)

    def collapsed_fractions(self, density: np.ndarray) -> np.ndarray:
        """The mean fraction (bins, C) of each cell's mass that is in each bin's halos."""
        return self._looked_up(self._tables[1], density)

    @cached_property
    def _halo_masses(self) -> np.ndarray:
        """The mean mass of a halo, (bins, grid), in units of the mean cell's."""
        counts, fractions, _ = self._tables
        lightest = self.lows[:, None] / self.abundance.mean_cell_mass
        return np.maximum(fractions * self._grid / np.maximum(counts, 1e-300), lightest)

    @cached_property
    def _distributions(self) -> list[_Distributions]:
        return spread(lambda pair: _tabulate(*pair), zip(self._tables[0], self.models, strict=True))

    def draw(self, density: np.ndarray, first_cell: int) -> np.ndarray:
        """Counts (bins, C) of the cells numbered from `first_cell`.

        The heaviest halos are drawn first, and no more are kept than the cell's mass can make.
        """
        counts = np.empty((len(self.models), len(density)), np.uint32)
        left = density * np.float32(1 - 1e-6)
        bits, distributions, masses = density.view(np.int32), self._distributions, self._halo_masses

        def fill(part: slice) -> None:
            cells = bits[part], left[part], first_cell + part.start
            for i in np.argsort(-self.lows, kind="stable"):
                _draw(distributions[i], masses[i], self.keys[i], *cells, counts[i, part])

        spread(fill, shares(len(density)))
        return counts


@kernel
def _interpolated(table: np.ndarray, bits: int) -> float:
    """A table on the fine grid at the density with these bits; below it, the first value."""
    offset = max(bits - (_FIRST << _SHIFT), 0)
    step = np.uint64(offset >> _SHIFT)
    fraction = (offset & (2**_SHIFT - 1)) / 2**_SHIFT
    return table[step] + (table[step + np.uint64(1)] - table[step]) * fraction


@kernel
def _look_up(tables: np.ndarray, bits: np.ndarray, first: int, end: int, out: np.ndarray) -> None:
    """Interpolate tables (bins, grid) into `out` (bins, C), for the cells from `first` to `end`."""
    for row in range(len(tables)):
        table = tables[row]
        for i in range(first, end):
            out[row, i] = _interpolated(table, bits[i]) if bits[i] >= _FIRST << _SHIFT else 0


@kernel
def add_to_census(density: np.ndarray, census: np.ndarray) -> None:
    """Count each cell in the entry of a `census` whose value of `DENSITIES` is nearest to it."""
    for each in density.view(np.int32):
        census[max((each + 2 ** (_SHIFT - 1) >> _SHIFT) - _FIRST, 0)] += 1


@kernel
def hashed(key: np.uint64, cell: int) -> np.uint64:
    """SplitMix64's output for this place in the stream that starts at `key`."""
    x = key + np.uint64(cell + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def _draw(
    distributions: _Distributions,
    halo_masses: np.ndarray,
    key: np.uint64,
    bits: np.ndarray,
    left: np.ndarray,
    first_cell: int,
    counts: np.ndarray,
) -> None:
    """Fill one bin's `counts` (C,), and take their mass from what each cell has `left` (C,).

    Indices are unsigned, which spares numba the test for negative ones.
    """
    nodes, first, stride, starts, cumulative = distributions
    for i in range(len(bits)):
        # The hash's top 44 bits choose the count, and the other 20 one of two neighbouring nodes.
        random = hashed(key, first_cell + i)
        uniform = np.int64(random >> np.uint64(20)) / 2.0**44
        jitter = np.int64(random & np.uint64(2**20 - 1)) / 2.0**20
        node = np.uint64(_interpolated(nodes, bits[i]) + jitter)
        start = starts[node]
        at, size = start, starts[node + np.uint64(1)] - start
        if cumulative[np.uint64(at)] <= uniform:
            # This bisection multiplies by its test, because a branch would often be mispredicted.
            while size > 1:
                half = size >> 1
                at += half * (cumulative[np.uint64(at + half - 1)] <= uniform)
                size -= half
        count = first[node] + stride[node] * (at - start)
        if stride[node] > 1:
            below = cumulative[at - 1] if at > start else 0.0
            step = int(stride[node] * (uniform - below) / max(cumulative[at] - below, 1e-300))
            count += min(step, stride[node] - 1)
        if count:
            mass = _interpolated(halo_masses, bits[i])
            if count * mass > left[i]:
                count = max(int(left[i] / mass), 0)
            left[i] -= count * mass
        counts[i] = count
