"""Filling cells of known density with halos.

Everything depends on a cell only through its density, so it is tabulated: the means on a fine
logarithmic grid, and cumulative distributions at nodes so close that choosing at random between
two neighbours adds under 0.2% to the variance. A draw inverts a distribution at one uniform number,
which is a hash of the seed and the cell. So draws do not depend on threads or chunks, and a cell
that is lucky at one redshift stays lucky at the next.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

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
DENSITIES = (
    ((_FIRST + np.arange(256 * _OCTAVES + 1, dtype=np.int32)) << _SHIFT)
    .view(np.float32)
    .astype(float)
)
LARGEST_DENSITY = float(DENSITIES[-2])
_MOST_NODES, _LARGEST_MEAN = 8192, 2e9


def census_of(density: np.ndarray) -> np.ndarray:
    """How many of these cells, (C,) float32, lie nearest to each of `DENSITIES`."""
    counts = np.zeros(len(DENSITIES), np.int64)
    _count_nearest(density.view(np.int32), counts)
    return counts


@dataclass(frozen=True)
class _Distributions:
    """Node i has P(N < first[i] + stride[i] (j + 1)) at cumulative[starts[i] + j].

    `nodes` gives the fractional node at each density of the fine grid.
    """

    nodes: np.ndarray
    first: np.ndarray
    stride: np.ndarray
    starts: np.ndarray
    cumulative: np.ndarray


def _distributions(means: np.ndarray, model: Model) -> _Distributions:
    if means.max() > _LARGEST_MEAN:
        raise InputError(
            f"a cell would hold {means.max():.2g} {model.masses.name}, too many to draw, and their "
            "scatter is negligible; ask for the mean instead"
        )
    steps = 20 * abs(np.diff(np.sqrt(means))) + 50 * abs(np.diff(np.log(means + 1e-12)))
    nodes = np.cumsum(np.append(0, steps + 1e-6))
    nodes *= min(1, _MOST_NODES / nodes[-1])
    mean = np.interp(np.arange(int(nodes[-1]) + 2), nodes, means)
    ratio = model.ratio(mean)
    sigma = np.sqrt(mean * np.maximum(ratio, 1))
    stride = np.maximum(1, np.minimum(sigma, mean / 8) // 30).astype(np.int64)
    first = np.maximum(0, mean - 7 * sigma).astype(np.int64)
    sizes = (
        (mean + 8 * sigma + 12 + 45 * (np.maximum(ratio, 1) - 1) - first) // stride + 1
    ).astype(np.int64)
    starts, node = np.append(0, np.cumsum(sizes)), np.repeat(np.arange(len(mean)), sizes)
    middles = first[node] + stride[node] * (np.arange(starts[-1]) - starts[node] + 0.5) - 0.5
    masses = scatter.probability(middles, mean[node], ratio[node])
    running = np.cumsum(masses / np.add.reduceat(masses, starts[:-1])[node])
    cumulative = running - np.append(0, running[starts[1:-1] - 1])[node]
    return _Distributions(nodes, first, stride, starts, cumulative)


@dataclass(frozen=True)
class CountTables:
    """The halos of some mass bins at one redshift, in cells of up to `top` times the mean density.

    Where the models would put more mass in halos than a cell holds, all bins are scaled down alike.
    """

    abundance: Abundance
    models: Sequence[Model]
    top: float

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
        spread(
            lambda part: _look_up(table, density.view(np.int32), part.start, part.stop, values),
            shares(len(density)),
        )
        return values

    def means(self, density: np.ndarray) -> np.ndarray:
        """[N] (bins, C) of cells with 1 + delta = `density` (C,), float32."""
        return self._looked_up(self._tables[0], density)

    def collapsed_fractions(self, density: np.ndarray) -> np.ndarray:
        """The mean fraction (bins, C) of each cell's mass that is in each bin's halos."""
        return self._looked_up(self._tables[1], density)

    @cached_property
    def _halo_masses(self) -> np.ndarray:
        """The mean mass of a halo, (bins, grid), in units of the mean cell's."""
        counts, fractions, _ = self._tables
        lightest = (
            np.array([[model.masses.low] for model in self.models]) / self.abundance.mean_cell_mass
        )
        return np.maximum(fractions * self._grid / np.maximum(counts, 1e-300), lightest)

    @cached_property
    def _distributions(self) -> list[_Distributions]:
        return spread(
            lambda pair: _distributions(*pair), zip(self._tables[0], self.models, strict=True)
        )

    def draw(self, density: np.ndarray, first_cell: int, keys: Sequence[int]) -> np.ndarray:
        """Counts (bins, C) of the cells numbered from `first_cell`, from each bin's random key.

        The heaviest halos are drawn first, and no more are kept than the cell's mass can make.
        """
        counts = np.empty((len(self.models), len(density)), np.uint32)
        left = density * np.float32(1 - 1e-6)
        heaviest_first = sorted(
            range(len(self.models)), key=lambda index: -self.models[index].masses.low
        )
        distributions, masses = self._distributions, self._halo_masses

        def fill(part: slice) -> None:
            for index in heaviest_first:
                each, bits = distributions[index], density[part].view(np.int32)
                tables = (
                    each.nodes,
                    each.first,
                    each.stride,
                    each.starts,
                    each.cumulative,
                    masses[index],
                )
                _draw(
                    *tables,
                    bits,
                    first_cell + part.start,
                    np.uint64(keys[index]),
                    left[part],
                    counts[index, part],
                )

        spread(fill, shares(len(density)))
        return counts


@kernel
def _interpolated(table: np.ndarray, bits: int) -> float:
    """A table on the fine grid at the density with these bits; below it, the first value."""
    offset = max(bits - (_FIRST << _SHIFT), 0)
    step = np.uint64(offset >> _SHIFT)
    return table[step] + (table[step + np.uint64(1)] - table[step]) * (
        (offset & (2**_SHIFT - 1)) / 2**_SHIFT
    )


@kernel
def _look_up(tables: np.ndarray, bits: np.ndarray, first: int, end: int, out: np.ndarray) -> None:
    for row in range(len(tables)):
        table = tables[row]
        for i in range(first, end):
            out[row, i] = _interpolated(table, bits[i]) if bits[i] >= _FIRST << _SHIFT else 0


@kernel
def _count_nearest(bits: np.ndarray, counts: np.ndarray) -> None:
    for each in bits:
        counts[max((each + 2 ** (_SHIFT - 1) >> _SHIFT) - _FIRST, 0)] += 1


@kernel
def hashed(key: np.uint64, cell: int) -> np.uint64:
    """SplitMix64's output for this place in the stream that starts at `key`."""
    x = key + np.uint64(cell + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def _draw(
    nodes: np.ndarray,
    first: np.ndarray,
    stride: np.ndarray,
    starts: np.ndarray,
    cumulative: np.ndarray,
    halo_masses: np.ndarray,
    bits: np.ndarray,
    first_cell: int,
    key: np.uint64,
    left: np.ndarray,
    counts: np.ndarray,
) -> None:
    for i in range(len(bits)):
        random = hashed(key, first_cell + i)
        uniform = np.int64(random >> np.uint64(20)) / 2.0**44
        node = np.uint64(
            _interpolated(nodes, bits[i]) + np.int64(random & np.uint64(2**20 - 1)) / 2.0**20
        )
        start = starts[node]
        at, size = start, starts[node + np.uint64(1)] - start
        if cumulative[np.uint64(at)] <= uniform:
            while size > 1:
                half = size >> 1
                at += half * (cumulative[np.uint64(at + half - 1)] <= uniform)
                size -= half
        count = first[node] + stride[node] * (at - start)
        if stride[node] > 1:
            below = cumulative[at - 1] if at > start else 0.0
            count += min(
                int(stride[node] * (uniform - below) / max(cumulative[at] - below, 1e-300)),
                stride[node] - 1,
            )
        if count:
            mass = _interpolated(halo_masses, bits[i])
            if count * mass > left[i]:
                count = max(int(left[i] / mass), 0)
            left[i] -= count * mass
        counts[i] = count
