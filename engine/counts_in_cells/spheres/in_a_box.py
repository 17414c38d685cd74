"""Spheres among points with Cartesian positions: a periodic box, or a volume that randoms mark."""

import numpy as np
from scipy import special

from engine.counts_in_cells.spheres import placing
from engine.counts_in_cells.spheres.counting import count_in_spheres, sphere_volume
from engine.counts_in_cells.spheres.placing import Layout, SphereRecipe, cells_of
from engine.errors import InputError

_LEAST_RANDOMS = 3  # in a whole sphere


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
        count = recipe.count or placing.default_sphere_count(volume, min(radii))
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
