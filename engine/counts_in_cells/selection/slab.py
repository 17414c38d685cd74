"""The part of a survey between two distances, and how a radial selection enters its spheres."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.counts_in_cells.footprint.sky_map import SkyMap
from engine.counts_in_cells.selection.cosmic_variance import shell_covariance
from engine.counts_in_cells.selection.distance_steps import sphere_means, step_volumes
from engine.counts_in_cells.spheres.placing import Cells, Layout

FAINTEST = 0.1  # of the mean density; a sphere that sees less says little, and trusts n(z) most


def field_shares(
    sky: SkyMap, labels: np.ndarray, centres: np.ndarray, radius: float, edges: np.ndarray
) -> np.ndarray:
    """Each field's share (C, F) of some spheres' exposure. `labels` are the pixels' fields."""
    fields = int(labels.max()) + 1
    if fields == 1:
        return np.ones((len(centres), 1), "f4")

    def means(values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Of two values (2, pixels), weighted by the completeness."""
        weighted = np.c_[np.ones(len(labels)), values.T] * sky.values[:, 1:2]
        totals = replace(sky, values=weighted.astype("f4")).coverage(among, radius, *edges[[0, -1]])
        return totals[1:] / np.maximum(totals[0], 1e-30)

    first, second = means(np.array([labels, labels**2]), centres)
    shares = np.eye(fields, dtype="f4")[np.rint(first).astype(int)]
    if (mixed := second - first**2 > 1e-3).any():
        for field in range(0, fields, 2):
            pair = means(np.array([labels == field, labels == field + 1]), centres[mixed])
            shares[mixed, field : field + 2] = pair[: fields - field].T
    return shares


@dataclass(frozen=True)
class Slab:
    """Spheres whose exposures have only their angular part, and the shape of the volume.

    `shares` holds, for each radius, the `field_shares` of its kept spheres. `edges` (steps + 1,)
    are the distances that bound the steps, in Mpc/h, and the steps make up `shells` equal groups.
    `areas` (fields,) are each field's solid angle times its completeness, in steradians. `outlines`
    are directions (N, 3) that fill each field evenly.
    """

    layout: Layout
    shares: Sequence[np.ndarray]
    edges: np.ndarray
    shells: int
    areas: np.ndarray
    outlines: Sequence[np.ndarray]

    @cached_property
    def covariance(self) -> np.ndarray:
        """The covariance of the overdensity in each field's shells, at unit amplitude."""
        edges = np.linspace(self.edges[0], self.edges[-1], self.shells + 1)
        return shell_covariance(self.outlines, edges)

    @property
    def volumes(self) -> np.ndarray:
        """The volume (fields, steps) of each step times its completeness, in (Mpc/h)^3."""
        return np.outer(self.areas, step_volumes(self.edges))

    def normalised(self, density: np.ndarray) -> np.ndarray:
        """A density (fields, steps) over its mean. It is kept above zero, for its logarithm."""
        return np.maximum(density / np.average(density, weights=self.volumes), 1e-3)

    def selection(self, density: np.ndarray, index: int) -> np.ndarray:
        """The mean (kept,) of a `density` (fields, steps) in the spheres of one radius."""
        cells = self.layout.cells[index]
        if not np.ptp(density):
            return np.full(len(cells.exposure), density.flat[0])
        distances = np.linalg.norm(self.layout.centres[cells.kept], axis=1)
        means = [sphere_means(each, self.edges, distances, cells.radius) for each in density]
        return np.einsum("cf,fc->c", self.shares[index], means)

    def selected(self, density: np.ndarray) -> Layout:
        """The spheres with a density multiplied into their exposures, less any that it empties."""
        cells = []
        for index, each in enumerate(self.layout.cells):
            factors = self.selection(density, index)
            seen = _some(replace(each, exposure=each.exposure * factors), factors > FAINTEST)
            left = len(seen.exposure) / max(len(factors), 1)
            cells.append(replace(seen, independent=each.independent * left))
        left = np.average(density > FAINTEST, weights=self.volumes)
        return replace(self.layout, cells=cells, covered_volume=self.layout.covered_volume * left)

    def thinned(self, most: int) -> "Slab":
        """The same with at most so many spheres at each radius."""
        chosen = [np.arange(len(each)) % (len(each) // most + 1) == 0 for each in self.shares]
        cells = [*map(_some, self.layout.cells, chosen)]
        used = np.any([each.kept for each in cells], axis=0)
        cells = [replace(each, kept=each.kept[used]) for each in cells]
        layout = replace(self.layout, centres=self.layout.centres[used], cells=cells)
        shares = [each[rows] for each, rows in zip(self.shares, chosen, strict=True)]
        return replace(self, layout=layout, shares=shares)


def _some(cells: Cells, chosen: np.ndarray) -> Cells:
    """Those of the kept spheres that are `chosen` (kept,)."""
    kept = cells.kept.copy()
    kept[kept] = chosen
    return replace(cells, kept=kept, exposure=cells.exposure[chosen])
