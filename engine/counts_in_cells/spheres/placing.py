"""Spheres placed in a box or a survey, with the fraction of each that is observed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.counts_in_cells.footprint.sky_map import SkyMap
from engine.counts_in_cells.spheres.counting import count_in_spheres, sphere_volume
from engine.errors import InputError

_LEAST_RANDOMS = 3  # in a whole sphere


@dataclass(frozen=True)
class Cells:
    """Spheres of one radius that are covered well enough to use.

    kept: (C,), which of all the centres they are. exposure: (kept,), each one's expected count
    over that of a whole, complete sphere; it is never clipped at 1. independent: how many such
    spheres the volume of their centres would hold. scatter: the relative variance of the true
    exposures about these, which the noise of random points leaves.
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

    def count(self, points: np.ndarray) -> list[np.ndarray]:
        """The counts in each radius's kept spheres."""
        counts = count_in_spheres(
            points, self.centres, [each.radius for each in self.cells], self.box
        )
        return [row[each.kept] for row, each in zip(counts, self.cells, strict=True)]


def default_sphere_count(volume: float, radius: float) -> int:
    """Enough spheres to cover the volume four times over, between 1e5 and 1e6."""
    return int(np.clip(4 * volume / sphere_volume(radius), 1e5, 1e6))


def _cells(
    radius: float, kept: np.ndarray, volume: float, exposure: np.ndarray, variance: float = 0.0
) -> Cells:
    """`variance` is that of the true exposures about those given."""
    independent = min(kept.sum(), kept.mean() * volume / sphere_volume(radius))
    scatter = variance / np.mean(exposure**2) if variance else 0.0
    return Cells(radius, kept, exposure, independent, float(scatter))


def box_layout(
    centres: np.ndarray,
    radii: Sequence[float],
    volume: float,
    box: float | None,
    randoms: np.ndarray | None,
    least_coverage: float,
) -> Layout:
    """Spheres in Cartesian space: whole, or covered as far as `randoms` (N, 3) fill them."""
    if randoms is None:
        everywhere = np.ones(len(centres), bool)
        return Layout(
            centres,
            [_cells(r, everywhere, volume, np.ones(len(centres))) for r in radii],
            box,
            volume,
            volume,
        )
    density, cells = _typical_density(randoms, volume, box), []
    for radius, counts in zip(radii, count_in_spheres(randoms, centres, radii, box), strict=True):
        whole = density * sphere_volume(radius)
        if whole < _LEAST_RANDOMS:
            raise InputError(
                f"a sphere of {radius:g} Mpc/h holds only {whole:.2g} randoms; use "
                f"{2 * _LEAST_RANDOMS / whole:.0f} times as many, or a larger radius"
            )
        least = int(least_coverage * whole) + 1
        cells.append(_cells(radius, counts >= least, volume, *_denoised(counts, whole, least)))
    return Layout(centres, cells, box, volume, len(randoms) / density, randoms)


def _typical_density(randoms: np.ndarray, volume: float, box: float | None) -> float:
    """The density between the gaps: that around the randoms, extrapolated to no distance."""
    sample, density = randoms[:: len(randoms) // 100_000 + 1], len(randoms) / volume
    for _ in range(2):
        radius = min(np.cbrt(2 / density / sphere_volume(1)), 0.24 * (box or np.inf))
        near, far = count_in_spheres(randoms, sample, [radius, 2 * radius], box).mean(axis=1) - 1
        density = max((2 * near - far / 8) / sphere_volume(radius), len(randoms) / volume)
    return float(density)


def _denoised(counts: np.ndarray, whole: float, least: int) -> tuple[np.ndarray, float]:
    """Covered fractions for the spheres with at least `least` randoms, of `whole` in a whole one,
    and the variance of the true fractions about them.

    Poisson noise in the randoms would pass for variance in the coverage, and choosing by it favours
    upward noise. So the distribution of the fractions is deconvolved, and each sphere gets the mean
    of those that would give its count.
    """
    kept = counts[counts >= least]
    if len(kept) < 2 or whole > 3000:
        return kept / whole, 0.0
    observed = np.bincount(counts) / len(counts)
    fractions = np.linspace(
        0, max(1.05, np.quantile(counts, 0.99) / whole - 3 / np.sqrt(whole)), 200
    )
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
    """Centres spread evenly over the footprint and its gaps, and the volume that they sample."""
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


def survey_layout(
    centres: np.ndarray,
    radii: Sequence[float],
    volume: float,
    sky: SkyMap,
    near: float,
    far: float,
    least_coverage: float,
) -> Layout:
    """Spheres in a survey that spans the distances from `near` to `far`, Mpc/h."""
    cells = []
    for radius in radii:
        covered, exposure, noise = sky.coverage(centres, radius, near, far)
        kept = covered > least_coverage
        exposure, variance = exposure[kept], 0.0
        if kept.any() and (excess := np.mean(noise[kept] ** 2)):  # it would pass for real variation
            real = 1 - excess / max(exposure.var(), excess)
            exposure = exposure.mean() + real * (exposure - exposure.mean())
            variance = real * excess
        cells.append(_cells(radius, kept, volume, exposure, variance))
    return Layout(centres, cells, None, volume, sky.area * (far**3 - near**3) / 3)
