"""Placing spheres in a box or a survey, finding their exposures, and refusing too few of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from engine.counts_in_cells.footprint.sky_map import SkyMap
from engine.counts_in_cells.spheres.counting import count_in_spheres, sphere_volume
from engine.errors import InputError

_LEAST_INDEPENDENT = 100  # spheres that do not overlap, for a PDF
_LEAST_RANDOMS = 3  # in a whole sphere


@dataclass(frozen=True)
class SphereRecipe:
    """Which spheres to count in.

    `radii` are in Mpc/h. A sphere is kept if more than the fraction `coverage` of it is observed.
    Unless the `centres` (C, 3) are given, `count` of them are drawn at random from the `seed`. The
    default count grows with the volume.
    """

    radii: Sequence[float]
    coverage: float
    seed: int
    count: int | None = None
    centres: np.ndarray | None = None


@dataclass(frozen=True)
class Cells:
    """The spheres of one radius, in Mpc/h, that are covered well enough to use.

    `kept` (C,) says which of all the centres they are. `exposure` (kept,) is each one's expected
    count over that of a whole, complete sphere. It is never clipped at 1, which would inflate the
    mean count. `independent` is how many such spheres the volume of their centres would hold.
    `scatter` is the relative variance of the true exposures about these, which the noise of random
    points leaves.
    """

    radius: float
    kept: np.ndarray
    exposure: np.ndarray
    independent: float
    scatter: float = 0.0


@dataclass(frozen=True)
class Layout:
    """Centres (C, 3), the spheres at each radius, and the box if it is periodic.

    The centres sample `volume`, in (Mpc/h)^3, of which `covered_volume` is inside the footprint.
    `randoms` (N, 3) are spread evenly over what is observed, unless the spheres are whole.
    """

    centres: np.ndarray
    cells: list[Cells]
    box: float | None
    volume: float
    covered_volume: float
    randoms: np.ndarray | None = None

    @property
    def radii(self) -> list[float]:
        """The spheres' radii, in Mpc/h."""
        return [each.radius for each in self.cells]

    def count(self, points: np.ndarray) -> list[np.ndarray]:
        """For each radius, the number (kept,) of the `points` (N, 3) in each kept sphere."""
        counts = count_in_spheres(points, self.centres, self.radii, self.box)
        return [row[each.kept] for row, each in zip(counts, self.cells, strict=True)]


def default_sphere_count(volume: float, radius: float) -> int:
    """Enough spheres to cover the volume four times over, between 1e5 and 1e6."""
    return int(np.clip(4 * volume / sphere_volume(radius), 1e5, 1e6))


def cells_of(
    radius: float, kept: np.ndarray, volume: float, exposure: np.ndarray, variance: float = 0.0
) -> Cells:
    """The `kept` (C,) spheres among centres that sample a `volume`, in (Mpc/h)^3.

    `variance` is that of the true exposures about those given.
    """
    independent = min(kept.sum(), kept.mean() * volume / sphere_volume(radius))
    scatter = float(variance / np.mean(exposure**2)) if variance else 0.0
    return Cells(radius, kept=kept, exposure=exposure, independent=independent, scatter=scatter)


def require_room(layout: Layout, cells: Cells, recipe: SphereRecipe, *, for_a_pdf: bool) -> None:
    """Refuse a radius at which too few spheres fit.

    A PDF also needs most of the volume to take them. In a slab thinner than the spheres, the few
    that count as covered are flattened, and have more variance than whole ones.
    """
    share = cells.kept.mean() * layout.volume / layout.covered_volume
    thin = share < 0.6 and recipe.coverage <= 0.6 and recipe.centres is None
    if for_a_pdf and len(cells.kept) < (least := 10 * _LEAST_INDEPENDENT):
        raise InputError(f"{len(cells.kept)} centres are too few for a PDF; give {least} or more")
    if not cells.kept.any() or (for_a_pdf and (thin or cells.independent < _LEAST_INDEPENDENT)):
        raise InputError(
            f"the volume is too thin or too small for spheres of {cells.radius:g} Mpc/h: "
            f"{min(share, 1):.0%} of it has room for one, enough for {cells.independent:.0f} "
            f"independent ones; use a radius of about {cells.radius / 2:.2g} or less, or a wider "
            "survey (or, if it is full of small gaps, a lower --coverage)"
        )


def box_layout(
    points: np.ndarray, box: float | None, randoms: np.ndarray | None, recipe: SphereRecipe
) -> Layout:
    """Spheres for some `points` (N, 3), in a periodic `box` or else around the `randoms` (M, 3).

    Lengths are in Mpc/h. Without randoms every sphere is whole. With them, its covered fraction is
    its count of randoms over that of a whole sphere.
    """
    low, high = np.zeros(3), np.full(3, box or 0.0)
    if box is None and randoms is not None:
        low, high = randoms.min(axis=0), randoms.max(axis=0)
    volume, centres, radii = float(np.prod(high - low, dtype=float)), recipe.centres, recipe.radii
    if not volume > 0:
        raise InputError("the randoms fill no volume")
    if centres is None:
        count = recipe.count or default_sphere_count(volume, min(radii))
        centres = np.random.default_rng([recipe.seed, 4]).uniform(low, high, (count, 3))
    if randoms is None:
        kept, exposure = np.ones(len(centres), bool), np.ones(len(centres))
        cells = [cells_of(radius, kept, volume, exposure) for radius in radii]
        return Layout(centres, cells, box, volume=volume, covered_volume=volume)
    _require_overlap(points, randoms, volume, box)
    density, cells = _typical_density(randoms, volume, box), []
    for radius, counts in zip(radii, count_in_spheres(randoms, centres, radii, box), strict=True):
        whole = density * sphere_volume(radius)
        if whole < _LEAST_RANDOMS:
            raise InputError(
                f"a sphere of {radius:g} Mpc/h holds only {whole:.2g} randoms; use "
                f"{2 * _LEAST_RANDOMS / whole:.0f} times as many, or a larger radius"
            )
        least = int(recipe.coverage * whole) + 1
        cells.append(cells_of(radius, counts >= least, volume, *_denoised(counts, whole, least)))
    covered = len(randoms) / density
    return Layout(centres, cells, box, volume=volume, covered_volume=covered, randoms=randoms)


def _require_overlap(
    points: np.ndarray, randoms: np.ndarray, volume: float, box: float | None
) -> None:
    """Refuse points that have no random within a sphere that should hold ten."""
    reach = min(np.cbrt(10 * volume / len(randoms) / sphere_volume(1)), 0.49 * (box or np.inf))
    sample = points[:: len(points) // 5000 + 1]
    if (inside := np.mean(count_in_spheres(randoms, sample, [reach], box) > 0)) < 0.97:
        raise InputError(
            f"only {inside:.0%} of the points lie among the randoms; check that both cover the "
            "same volume and have the same gaps, in the same units"
        )


def _typical_density(randoms: np.ndarray, volume: float, box: float | None) -> float:
    """The randoms' density between the gaps, in (h/Mpc)^3.

    Gaps lower the mean density around a random in proportion to the radius. So that is measured at
    two radii and extrapolated to zero.
    """
    sample, density = randoms[:: len(randoms) // 100_000 + 1], len(randoms) / volume
    for _ in range(2):
        radius = min(np.cbrt(2 / density / sphere_volume(1)), 0.24 * (box or np.inf))
        near, far = count_in_spheres(randoms, sample, [radius, 2 * radius], box).mean(axis=1) - 1
        density = max((2 * near - far / 8) / sphere_volume(radius), len(randoms) / volume)
    return float(density)


def _denoised(counts: np.ndarray, whole: float, least: int) -> tuple[np.ndarray, float]:
    """The covered fractions (kept,) of the spheres, and the variance of the true ones about them.

    `counts` (C,) are of randoms. A whole sphere holds `whole` on average, and one is kept if it
    holds at least `least`. Poisson noise would pass for variance in the coverage, and choosing by
    it favours upward noise. So the distribution of the fractions is deconvolved, and each sphere
    gets the mean of those that would give its count.
    """
    kept = counts[counts >= least]
    if len(kept) < 2 or whole > 3000:
        return kept / whole, 0.0
    observed = np.bincount(counts) / len(counts)
    fullest = max(1.05, np.quantile(counts, 0.99) / whole - 3 / np.sqrt(whole))
    fractions = np.linspace(0, fullest, 200)
    means, n = whole * fractions, np.arange(len(observed))[:, None]
    kernel = np.exp(special.xlogy(n, means) - means - special.gammaln(n + 1))
    masses = np.full(len(fractions), 1 / len(fractions))
    for _ in range(1000):
        masses *= observed / np.maximum(kernel @ masses, 1e-300) @ kernel
    chances = np.maximum(kernel @ masses, 1e-300)
    mean, square = ((kernel @ (masses * fractions**power) / chances)[kept] for power in (1, 2))
    return np.maximum(mean, 1e-3), float(np.mean(square - mean**2))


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
    count = count or default_sphere_count(volume, radius)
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
