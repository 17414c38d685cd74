"""The range of redshifts that a survey really fills, since empty volume would pass for voids."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.cosmology.background import comoving_distance
from engine.counts_in_cells.catalogue.galaxies import Galaxies
from engine.counts_in_cells.selection import distance_steps
from engine.counts_in_cells.selection.nz_sources import NzSources
from engine.errors import InputError

# The factor by which a stated n(z) may differ from the median galaxy's, at the ends of the range.
_SPARSEST_BY_DEFAULT, _SPARSEST_IF_ASKED = 5.0, 100.0


def filled_edges(edges: Sequence[float], sources: NzSources, *, asked: bool) -> list[float]:
    """The `edges` of redshift bins, less the ends at which the galaxies or their n(z) peter out.

    Edges that the user `asked` for are narrowed less readily. The fields are taken together.
    """
    randoms = None if sources.randoms is None else _as_one_field(sources.randoms)
    sources = replace(sources, galaxies=_as_one_field(sources.galaxies), randoms=randoms)
    redshifts = np.linspace(edges[0], edges[-1], 4096)
    table = comoving_distance(redshifts, sources.cosmology)
    distances = comoving_distance(sources.galaxies.redshift, sources.cosmology)
    limits = _filled_range(distances, table[0], table[-1])
    steps, _ = distance_steps.radial_steps(*limits)
    if profiles := sources.profiles(steps):
        density, counts = profiles[0].density.sum(axis=0), np.histogram(distances, steps)[0]
        filled = np.flatnonzero(density > 0)
        if not len(filled) or counts[filled[0] : filled[-1] + 1].sum() < counts.sum() / 2:
            raise InputError(
                "most of its galaxies are at redshifts that their n(z) does not reach "
                f"({profiles[0].used[0].rstrip('.')}); give the right one, another `selection` "
                "(--selection) or a narrower range (--z-range)"
            )
        limits = _dense_range(density, steps, _SPARSEST_IF_ASKED if asked else _SPARSEST_BY_DEFAULT)
    low, high = np.interp(limits, table, redshifts).tolist()
    return [low, *(edge for edge in edges if low < edge < high), high]


def _as_one_field(points: Galaxies) -> Galaxies:
    return replace(points, fields=np.zeros(len(points), int))


def _dense_range(density: np.ndarray, edges: np.ndarray, factor: float) -> tuple[float, float]:
    """The outermost distances at which a density is within `factor` of the median galaxy's."""
    smooth = distance_steps.sphere_means(
        density, edges, distance_steps.middles(edges), distance_steps.SHELL
    )
    typical = np.quantile(
        smooth, 0.5, weights=density * distance_steps.step_volumes(edges), method="inverted_cdf"
    )
    kept = np.flatnonzero((density > 0) & (smooth * factor > typical) & (smooth < factor * typical))
    return float(edges[kept[0]]), float(edges[kept[-1] + 1])


def _filled_range(distances: np.ndarray, near: float, far: float) -> tuple[float, float]:
    """The limits, moved in to where the galaxies stop if they stop short.

    Up to 20 strays beyond the rest are ignored. A limit moves only if the volume that it gives up
    should hold 200 galaxies at the density just inside, so a void does not move it.
    """
    volumes = np.sort(distances[(distances >= near) & (distances <= far)]) ** 3
    if len(volumes) < 600:
        return near, far

    def end(inwards: np.ndarray, limit: float) -> float:
        spacing = abs(inwards[270] - inwards[20]) / 250
        strays = np.flatnonzero(abs(np.diff(inwards[:21])) > 100 * spacing)
        last = inwards[strays[-1] + 1 if len(strays) else 0]
        return last if abs(limit - last) > 200 * spacing else limit

    low, high = end(volumes, near**3), end(volumes[::-1], far**3)
    # A limit that has not moved is returned exactly as it was given.
    near = near if low == near**3 else float(np.cbrt(low))
    far = far if high == far**3 else float(np.cbrt(high))
    return near, far
