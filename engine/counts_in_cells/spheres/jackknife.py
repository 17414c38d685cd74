"""Jackknife regions, and the part of the error that they miss since they share their borders."""

import numpy as np

from engine.counts_in_cells.directions import tree_of
from engine.counts_in_cells.spheres.counting import sphere_volume
from engine.counts_in_cells.spheres.placing import Cells, Layout

_MOST_BLOCKS = 20_000
_REACH = 2.5  # in blocks, each at least a sphere across


def variance_influence(counts: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """What each sphere adds to F_2/F_1^2 to first order, up to a common factor.

        influence = F_1 (N (N - 1) - F_2 f^2) - 2 F_2 (N - F_1 f)

    N are the `counts` and f the `exposure`, both (kept,), and F_n are their factorial moments. The
    influences (kept,) add to zero.
    """
    pairs = counts * (counts - 1.0)
    first, second = counts.sum() / exposure.sum(), pairs.sum() / (exposure @ exposure)
    return first * (pairs - second * exposure**2) - 2 * second * (counts - first * exposure)


def widening(influence: np.ndarray, regions: np.ndarray, layout: Layout, cells: Cells) -> float:
    """The true error of a sum over spheres, over that from a jackknife of these `regions`.

    The sum's variance is that of the products of `influence` (kept,) over all correlated pairs of
    spheres, but a jackknife sees only the pairs within one region. Here both are summed over the
    pairs that are near, with the spheres gathered into blocks.
    """
    centres = layout.centres[cells.kept]
    volume = cells.kept.mean() * layout.volume
    side = max(2 * cells.radius, np.cbrt(volume / _MOST_BLOCKS))
    indices = np.vstack([regions, ((centres - centres.min(axis=0)) // side).T]).astype(int)
    keys = np.ravel_multi_index(tuple(indices), indices.max(axis=1) + 1)
    _, one_member, block = np.unique(keys, return_index=True, return_inverse=True)
    members, sums = np.bincount(block), np.bincount(block, influence)
    middles = np.column_stack([np.bincount(block, each) / members for each in centres.T])
    # Pairs that span more than a region's volume would add mostly noise.
    reach = min(_REACH * side, np.cbrt(volume / (regions.max() + 1) / sphere_volume(1)))
    first, second = tree_of(middles, layout.box).query_pairs(reach, output_type="ndarray").T
    together = regions[one_member[first]] == regions[one_member[second]]

    def over_pairs(values: np.ndarray) -> np.ndarray:
        """The sums of products over all the near pairs, and over those within a region."""
        products = 2 * values[first] * values[second]
        return values @ values + np.array([products.sum(), products[together].sum()])

    # The influences add to zero, which takes from each sum the variance times its share of pairs.
    (near, within), shares = over_pairs(sums), over_pairs(members / members.sum())
    variance = near / (1 - shares[0])
    seen = within + shares[1] * variance
    return float(np.sqrt(variance / seen)) if variance > seen > 0 else 1.0


def jackknife_regions(centres: np.ndarray, independent: float) -> np.ndarray:
    """Labels (C,) that divide the `centres` (C, 3) into 8 to 64 compact regions of equal numbers.

    Each region is halved along its longest axis for as long as the halves would hold 100 of the
    `independent` spheres. Under 100 centres make one region.
    """
    parts = [np.arange(len(centres))]
    if len(centres) < 100:
        return np.zeros(len(centres), np.int64)
    for _ in range(int(np.clip(np.log2(independent / 100), 3, 6))):
        halves = []
        for part in parts:
            axis = centres[part[:: len(part) // 2000 + 1]].var(axis=0).argmax()
            middle = len(part) // 2
            halves += np.split(part[np.argpartition(centres[part, axis], middle)], [middle])
        parts = halves
    labels = np.empty(len(centres), np.int64)
    for label, part in enumerate(parts):
        labels[part] = label
    return labels


def regions_of(layout: Layout) -> list[np.ndarray]:
    """For each radius, the jackknife region (kept,) of each kept sphere."""
    return [jackknife_regions(layout.centres[each.kept], each.independent) for each in layout.cells]
