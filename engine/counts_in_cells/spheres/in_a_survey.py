"""Spheres in a survey, between two distances and over its footprint."""

from functools import partial

import numpy as np

from engine.counts_in_cells.footprint.sky_map import SkyMap
from engine.counts_in_cells.spheres import placing
from engine.counts_in_cells.spheres.placing import Layout, SphereRecipe, cells_of


def survey_centres(
    sky: SkyMap, near: float, far: float, radius: float, count: int | None, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Centres (C, 3) spread evenly over the footprint and its gaps, and the volume that they
    sample.

    They lie between the distances `near` and `far`, in Mpc/h. Without a `count`, there are enough
    for spheres of this `radius`.
    """
    blocks = sky.values[:, 0].reshape(-1, 4, 8, 4, 8).max(axis=(2, 4), keepdims=True)
    pixels = np.flatnonzero(np.broadcast_to(blocks, (len(blocks), 4, 8, 4, 8)))
    areas = np.cumsum(sky.solid_angles(sky.directions(pixels)))
    volume = areas[-1] * (far**3 - near**3) / 3
    count = count or placing.default_sphere_count(volume, radius)
    chosen = pixels[np.searchsorted(areas, np.sort(rng.uniform(0, areas[-1], count)))]
    distances = np.cbrt(rng.uniform(near**3, far**3, count))
    return sky.directions(chosen, rng.random((2, count))) * distances[:, None], volume


def observed_points(points: np.ndarray, sky: SkyMap, rng: np.random.Generator) -> np.ndarray:
    """Those of some points (N, 3) that are inside the footprint, which may fill part of a pixel."""
    pixels = sky.pixels_of(points)
    return points[(pixels >= 0) & (rng.random(len(points)) < sky.values[pixels, 0])]


def survey_layout(sky: SkyMap, near: float, far: float, recipe: SphereRecipe) -> Layout:
    """Spheres in a survey that spans the distances from `near` to `far`, in Mpc/h.

    A sphere's exposure is the mean over its volume of the angular completeness, which is taken to
    be zero beyond those distances.
    """
    rng = np.random.default_rng([recipe.seed, 4])
    place = partial(survey_centres, sky, near, far, min(recipe.radii), rng=rng)
    points, volume = place(recipe.count)
    centres, cells = points if recipe.centres is None else recipe.centres, []
    for radius in recipe.radii:
        covered, exposure, noise = sky.coverage(centres, radius, near, far)
        kept = covered > recipe.coverage
        exposure, variance = exposure[kept], 0.0
        # The noise of randoms would pass for variation, so the exposures shrink to their mean.
        if kept.any() and (excess := np.mean(noise[kept] ** 2)):
            real = 1 - excess / max(exposure.var(), excess)
            exposure = exposure.mean() + real * (exposure - exposure.mean())
            variance = real * excess
        cells.append(cells_of(radius, kept, volume, exposure, variance))
    randoms = observed_points(place(None)[0] if recipe.count else points, sky, rng)
    filled = sky.area * (far**3 - near**3) / 3
    return Layout(centres, cells, None, volume=volume, covered_volume=filled, randoms=randoms)
