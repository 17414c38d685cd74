"""What gaps and edges do to a sphere: its observed part is smaller, and so varies more.

<r^2> in any region is the mean of 1 + xi(s) over its pairs of points. Gaps remove more of the
distant pairs than of the close ones. Random points show by how much, and the galaxies give xi.
"""

from dataclasses import dataclass

import numpy as np

from engine.counts_in_cells.directions import tree_of
from engine.counts_in_cells.pdf.counts import Counts
from engine.counts_in_cells.sample import Sample
from engine.counts_in_cells.spheres.counting import sphere_volume
from engine.counts_in_cells.spheres.placing import Cells, Layout

_SEPARATIONS = np.linspace(0, 2, 11)  # in radii
_IN_A_WHOLE_SPHERE = np.diff(_SEPARATIONS**3 - 9 * _SEPARATIONS**4 / 16 + _SEPARATIONS**6 / 32)
# How many points to sample. Noise in the galaxies' pairs counts only as far as there are gaps.
_GALAXIES, _RANDOMS, _POINTS_A_SPHERE = 20_000, 120_000, 8
_PARTNERS = 6


@dataclass(frozen=True)
class GapCorrection:
    """The powers that raise <r^2> in the spheres' observed parts to that in whole spheres.

    The factorial `moments` weight a sphere by its pairs, and so favour the least cut. A fitted
    `pdf` weights it by its information, which levels off once shot noise is small.
    """

    moments: float = 1.0
    pdf: float = 1.0


def gap_correction(sample: Sample, index: int, counts: Counts) -> GapCorrection:
    """The correction to whole spheres, for a sample's `counts` at the radius with this `index`.

        p = 1 + ln(sum w_whole (1 + xi)/sum w_cut (1 + xi))/ln(1 + sigma^2)

    The sums are over bins of separation, and w is each bin's share of the pairs in a whole or a cut
    sphere. 1 + xi is the galaxies' share over the randoms', and sigma^2 is the observed variance.
    """
    layout, cells = sample.layout, sample.layout.cells[index]
    variance = counts.observed().variance
    if layout.randoms is None or not variance > 0:
        return GapCorrection()
    seen = _separations(*_members(sample.positions, _GALAXIES, layout, cells))
    sphere, offsets = _members(layout.randoms, _RANDOMS, layout, cells)
    expected = _separations(sphere, offsets)
    # With a mean count m, a sphere's information on the variance is m^2/(1 + m variance)^2.
    sizes, signal = np.bincount(sphere), counts.observed_mean * variance
    weight = ((1 + signal) / (1 + signal * sizes / sizes.mean())) ** 2
    fitted = _separations(sphere, offsets, weight)
    whole, *cut = np.array([_IN_A_WHOLE_SPHERE, expected, fitted]) @ (seen / expected)
    change = np.log(whole / np.array(cut)) / np.log1p(variance)
    # Only noise reaches these limits, in a sample that is all but unclustered.
    return GapCorrection(*np.clip(1 + change, 0.5, 1.5).tolist())


def _members(
    points: np.ndarray, most: int, layout: Layout, cells: Cells
) -> tuple[np.ndarray, np.ndarray]:
    """About `most` of the points in a sample of the spheres: which sphere each is in (M,), rising,
    and its offset (M, 3) from the centre in radii. Within a sphere they are in random order."""
    rng, box = np.random.default_rng(0), layout.box
    in_a_sphere = len(points) * sphere_volume(cells.radius) / layout.covered_volume
    thinned = min(in_a_sphere, _POINTS_A_SPHERE)
    points = _some(points, len(points) * thinned / in_a_sphere, rng)
    spheres = min(most / thinned, 4 * cells.independent)  # More would only repeat their pairs.
    centres = _some(layout.centres[cells.kept], spheres, rng)
    around, among = tree_of(centres, box), tree_of(points, box)
    members = around.sparse_distance_matrix(among, cells.radius, output_type="ndarray")
    members = members[members["v"] > 0]  # A random point may be the centre itself.
    members = members[np.argsort(members["i"] * len(points) + members["j"])]
    sphere, offsets = members["i"], points[members["j"]] - centres[members["i"]]
    if box:
        offsets -= box * np.round(offsets / box)
    return sphere, offsets / cells.radius


def _separations(
    sphere: np.ndarray, offsets: np.ndarray, weight: np.ndarray | float = 1.0
) -> np.ndarray:
    """The share of the pairs within spheres that lies between successive `_SEPARATIONS`.

    Each point is paired with only the next few, and those pairs stand for all in its sphere,
    times any `weight` (spheres,).
    """
    steps, sizes = np.arange(1, _PARTNERS + 1), np.bincount(sphere)
    taken = np.maximum(sizes[:, None] - steps, 0).sum(axis=1)
    weights = weight * sizes * (sizes - 1) / 2 / np.maximum(taken, 1)
    pairs = _IN_A_WHOLE_SPHERE.copy()  # one pair's worth, so that no share is zero
    for step in steps:
        first = np.flatnonzero(sphere[step:] == sphere[:-step])
        lengths = np.linalg.norm(offsets[first + step] - offsets[first], axis=1)
        pairs += np.histogram(lengths, len(pairs), (0, 2), weights=weights[sphere[first]])[0]
    return pairs / pairs.sum()


def _some(points: np.ndarray, count: float, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` of the points, in random order."""
    rows = rng.choice(len(points), min(int(count), len(points)), replace=False)
    return points[rows].astype(float)
