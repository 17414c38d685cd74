"""Making the map of a survey's completeness, and trimming what it never looked at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.counts_in_cells.directions import (
    ARCSECOND,
    SQUARE_DEGREES,
    directions_of,
    local_densities,
    nearest,
    surface_density,
)
from engine.counts_in_cells.footprint import double_counting
from engine.counts_in_cells.footprint.density_on_the_sky import Places
from engine.counts_in_cells.footprint.double_counting import product
from engine.counts_in_cells.footprint.masks import Mask, completeness_of, inside_masks
from engine.counts_in_cells.footprint.sky_map import TILE, SkyMap, blank_map
from engine.errors import InputError

_EXPECTED_IN_A_HOLE = 50  # galaxies; an area this empty is taken to be unobserved
_LEAST_RANDOMS = 40  # across the smallest sphere


@dataclass(frozen=True)
class Footprint:
    """A map, with its area and the area that was trimmed from it, in square degrees.

    `inside` (N,) says whether each galaxy is in the map. `shares` (N,) is the solid angle, times
    the completeness, that is nearest to each, in steradians. `used` tells the user what it was
    made from, and what was left out so as not to count it twice. `radial_weights` (N,) is the part
    of any weights of the galaxies that runs with distance, and so is not in the map.
    """

    map: SkyMap
    area: float
    trimmed: float
    inside: np.ndarray
    shares: np.ndarray
    used: list[str]
    radial_weights: np.ndarray | None = None


def empty_angle(density: float, expected: float = _EXPECTED_IN_A_HOLE) -> float:
    """The radius, in radians, of a circle that should hold so many points of this density."""
    return float(np.sqrt(expected / np.pi / density))


def _field_densities(randoms: np.ndarray, galaxies: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """Randoms per steradian in each of the galaxies' fields."""
    sample, densities = local_densities(randoms)
    labels = fields[nearest(galaxies, sample)[1]]
    found = [densities[labels == field] for field in range(fields.max() + 1)]
    return np.array([np.median(each if len(each) >= 20 else densities) for each in found])


def map_footprint(
    galaxies: np.ndarray,
    masks: Sequence[Mask],
    randoms: np.ndarray | None,
    smallest_angle: float,
    weights: np.ndarray | None = None,
    random_weights: np.ndarray | None = None,
    fields: np.ndarray | None = None,
) -> Footprint:
    """The overlap of some masks and any `randoms` (M, 3), around the `galaxies` (N, 3).

        completeness = masks x weighted density of the randoms/mean of the nearest galaxies' weights

    A factor that repeats another is counted once. `weights` and `fields` are (N,), and
    `random_weights` is (M,). Galaxies in different fields may differ in density. Pixels resolve a
    sphere whose radius spans `smallest_angle` radians. A mask larger than its sample fakes voids,
    so pixels with no galaxy within an angle that should hold 50 are dropped.
    """
    fields = np.zeros(len(galaxies), int) if fields is None else fields
    pixel, mapped = smallest_angle / 8, completeness_of(galaxies, masks)
    inside = mapped > 0
    if randoms is not None:
        densities = _field_densities(randoms, galaxies, fields)
        if (across := densities.min() * np.pi * smallest_angle**2) < _LEAST_RANDOMS:
            raise InputError(
                f"only {across:.0f} randoms lie on the sky across the smallest sphere; use "
                f"{_LEAST_RANDOMS / max(across, 1e-3):.1f} times as many, a mask, or a larger "
                "radius"
            )
        pixel = max(pixel, np.sqrt(4 / densities.min()))
        reach = empty_angle(densities.min(), 12)
        apart = nearest(randoms, galaxies, within=reach)[0]
        if np.mean(apart < ARCSECOND / 10) > 0.5:
            raise InputError(
                "the randoms lie at the galaxies' own positions, which would divide out their "
                "clustering; give random points that fill the survey"
            )
        inside &= np.isfinite(apart)
    sky = blank_map(galaxies, pixel, 2 * empty_angle(surface_density(galaxies)))
    graded = completeness_of(sky.directions(), masks)
    tallies = None if randoms is None else _tallies(sky, randoms, random_weights)
    pixels: np.ndarray = np.flatnonzero(graded if tallies is None else graded * tallies[1])
    if inside.sum() < max(10, 0.005 * len(galaxies)) or not len(pixels):
        raise InputError(
            f"only {inside.sum()} of {len(galaxies)} galaxies lie inside the footprint; check that "
            "both are the same field, in equatorial degrees, and that RA and Dec are not swapped"
        )

    # Trim the pixels that the survey never looked at.
    rows, directions = np.flatnonzero(inside), sky.directions(pixels)
    distances, neighbours = nearest(galaxies[rows], directions, 1 if weights is None else 8)
    distances, neighbours = (each.reshape(len(pixels), -1) for each in (distances, neighbours))
    areas, field = sky.solid_angles(directions), fields[rows[neighbours[:, 0]]]
    observed = areas if tallies is None else tallies[0, pixels] / densities[field]
    holes = _hole_angles(observed, graded[pixels], field, fields[rows])
    kept = ~_unobserved(directions, distances[:, 0], holes)
    trimmed = observed[~kept].sum()
    # What the footprint has far from every galaxy was never mapped, so sample it.
    probes = _whole_sky() if randoms is None else randoms
    each_area = 4 * np.pi / len(probes) if randoms is None else 1 / np.median(densities)
    trimmed += each_area * inside_masks(probes[sky.pixels_of(probes) < 0], masks).sum()
    pixels, neighbours, observed = pixels[kept], neighbours[kept], observed[kept]

    # Gather what may make up the completeness, and let the galaxies judge each factor.
    covered, noise, factors = observed / areas[kept], np.zeros(len(pixels)), {}
    if tallies is not None:
        counts, totals, signed = tallies[:, pixels]
        noise = covered * signed / totals
        factors = double_counting.random_factors(densities[field[kept]], totals / counts)
    factors["masks"] = double_counting.mask_factor(graded[pixels], covered * product(factors))
    if weights is not None:
        at_galaxies = mapped[rows] if factors["masks"].applied else np.ones(len(rows))
        so_far = covered * product(factors)
        factors |= double_counting.weight_factors(weights[rows], at_galaxies, neighbours, so_far)
    completeness = product(factors)
    used: list[str] = []
    if randoms is not None or weights is not None:
        blocks, places = _blocks(sky, pixels, areas[kept], galaxies[rows], field[kept])
        number = np.inf if tallies is None else tallies[0, pixels].sum()
        completeness, used = double_counting.settle(factors, observed, blocks, places, number)

    values = np.zeros_like(sky.values)
    values[pixels] = np.column_stack([covered, covered * completeness, noise * completeness])
    return Footprint(
        map=replace(sky, values=values),
        area=float(observed.sum() * SQUARE_DEGREES),
        trimmed=float(trimmed * SQUARE_DEGREES),
        inside=inside,
        shares=np.bincount(rows[neighbours[:, 0]], observed * completeness, len(galaxies)),
        used=used,
    )


def _tallies(sky: SkyMap, randoms: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Three sums (3, P) over each pixel's randoms: their number, their weight, and their noise.

    The noise is the weight of a random half of them less that of the other half.
    """
    places = sky.pixels_of(randoms) + 1
    weights = np.ones(len(randoms)) if weights is None else weights / weights.mean()
    signs = np.random.default_rng(0).choice([-1.0, 1.0], len(randoms))
    sums = None, weights, signs * weights
    return np.array([np.bincount(places, each, len(sky.values) + 1)[1:] for each in sums])


def _hole_angles(
    areas: np.ndarray, completeness: np.ndarray, pixel_fields: np.ndarray, fields: np.ndarray
) -> np.ndarray:
    """The angle around each pixel that should hold 50 of the galaxies, which are in `fields`."""
    area = np.bincount(pixel_fields, areas)[pixel_fields]
    sparseness = np.clip(np.average(completeness, weights=areas) / completeness, 1, 4)
    galaxies = np.bincount(fields)[pixel_fields]
    return np.sqrt(_EXPECTED_IN_A_HOLE / np.pi * sparseness * area / galaxies)


def _unobserved(directions: np.ndarray, distances: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """Which pixels, at these `distances` from the nearest galaxy, the survey never looked at.

    They are the centres of empty circles as wide as the `holes`. A circle half as wide again is no
    void, so all of it goes, and no empty rim is left around the survey.
    """
    empty, centres = distances >= holes, distances >= 1.5 * holes
    if centres.any():
        reach = 1.5 * holes[centres]
        apart, which = nearest(directions[centres], directions[~empty], within=reach.max())
        empty[~empty] = apart < np.append(reach, 0)[which]
    return empty


def _blocks(
    sky: SkyMap, pixels: np.ndarray, areas: np.ndarray, galaxies: np.ndarray, fields: np.ndarray
) -> tuple[np.ndarray, Places]:
    """Each pixel's block of 8 by 8, and the blocks with their galaxies, `areas` and `fields`."""

    def block_of(pixels: np.ndarray) -> np.ndarray:
        row, column = np.divmod(pixels, TILE)
        return row // 8 * TILE + column // 8

    names, first, blocks = np.unique(block_of(pixels), return_index=True, return_inverse=True)
    held = sky.pixels_of(galaxies)
    counts = np.bincount(block_of(held[held >= 0]), minlength=names[-1] + 1)[names]
    directions = sky.directions(pixels[first])
    return blocks, Places(directions, counts, np.bincount(blocks, areas), fields[first])


def _whole_sky(count: int = 50_000) -> np.ndarray:
    """Evenly spread directions."""
    steps = np.arange(count) + 0.5
    golden_angle = 180 * (3 - np.sqrt(5))
    return directions_of(golden_angle * steps, np.degrees(np.arcsin(2 * steps / count - 1)))
