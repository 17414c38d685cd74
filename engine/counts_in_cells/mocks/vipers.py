"""Pairs of mocks like the VIPERS survey, as Di Porto et al. (2016) use for their errors."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.cosmology.background import LIGHT_SPEED, comoving_distance
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.directions import angles_of, directions_of
from engine.counts_in_cells.footprint.masks import Mask, inside_masks, rectangles_mask
from engine.counts_in_cells.mocks.galaxies import local_density, observed, power_law_rates
from engine.counts_in_cells.mocks.recipe import MockRecipe
from engine.data import Particles

COSMOLOGY = Cosmology(omega_m=0.25, omega_b=0.045, h=0.7, sigma8=0.9, n_s=1.0)
FIELDS = ((30.0, 37.0, -0.5, 0.5), (330.0, 337.0, -0.5, 0.5))
EDGES = (0.5, 0.7, 0.9, 1.1)
_POINTING = 0.2  # degrees between the gaps

# Each class of galaxy: its range of M + z, its complete density in (h/Mpc)^3, and how much steeper
# than the faint one's its biasing function is.
_CLASSES = (((-19.1, -19.9), 6e-3, 0.0), ((-19.9, -21.0), 3e-3, 0.2))
MAGNITUDE_CUTS = [faintest for (faintest, _), _, _ in _CLASSES]

# A box holds a redshift bin's depth, and ten fields side by side along each of its three axes.
BOX, PARTICLES, _SLABS = 500.0, 160, 10
FIELDS_IN_A_BOX = 3 * _SLABS


def pointings(gaps: float) -> np.ndarray:
    """The rectangles (N, 4), in degrees, that this fraction of gaps leaves of the fields."""
    margin = _POINTING * (1 - np.sqrt(1 - gaps)) / 2
    return np.array(
        [
            [ra + margin, ra + _POINTING - margin, dec + margin, dec + _POINTING - margin]
            for west, east, south, north in FIELDS
            for ra in np.arange(west, east - 1e-9, _POINTING)
            for dec in np.arange(south, north - 1e-9, _POINTING)
        ]
    )


def _slices(
    matter: Particles, z_range: tuple[float, float], power: float, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Galaxies in each slab of a box that is seen along x, as rows (RA, Dec, z, M + z)."""
    density = local_density(matter, BOX, round(np.cbrt(matter.count)) // 2)
    rates = [
        power_law_rates(density, power + steeper, n * BOX**3 / matter.count)
        for _, n, steeper in _CLASSES
    ]
    middle = comoving_distance(np.array(z_range), COSMOLOGY).mean()
    thickness = BOX / _SLABS
    for turn in range(3):
        axes = np.roll(range(3), turn)
        slabs = (matter.positions[:, axes[2]] // thickness).astype(np.int8)
        for slab in range(_SLABS):
            members, rows = np.flatnonzero(slabs == slab), []
            shift = [*rng.uniform(0, BOX, 2), BOX / 2 - (slab + 0.5) * thickness]
            for rate, ((faintest, brightest), _, _) in zip(rates, _CLASSES, strict=True):
                hosts = np.repeat(members, rng.poisson(rate[members]))
                centred = (matter.positions[hosts][:, axes] + shift) % BOX - BOX / 2
                positions = centred + np.array([middle, 0, 0])
                velocities = np.asarray(matter.velocities)[hosts][:, axes]
                directions, z = observed(positions, velocities, sum(z_range) / 2, COSMOLOGY)
                magnitudes = rng.uniform(brightest, faintest, len(z))
                rows.append(np.column_stack([*angles_of(directions), z, magnitudes]))
            yield np.vstack(rows)


def mock_pairs(
    matter: Particles,
    fields: Sequence[Sequence[float]],
    z_range: tuple[float, float],
    recipe: MockRecipe,
    rng: np.random.Generator,
) -> Iterator[list[np.ndarray]]:
    """A parent and its realistic twin in each of up to `FIELDS_IN_A_BOX` fields, from one box.

    Each is rows (N, 4) of RA and Dec in degrees, the observed z, and M + z. A parent is complete
    and in redshift space. Its twin is sampled and has redshift errors, but as yet no gaps.
    """
    for field, rows in zip(fields, _slices(matter, z_range, recipe.power, rng), strict=False):
        rows[:, 0] = (rows[:, 0] + np.mean(field[:2])) % 360
        parent = rows_inside(rows, [rectangles_mask([field])])
        twin = parent[rng.random(len(parent)) < recipe.sampling]
        error = recipe.velocity_error * (1 + twin[:, 2]) / LIGHT_SPEED
        twin[:, 2] += error * rng.standard_normal(len(twin))
        low, high = z_range
        yield [each[(each[:, 2] > low) & (each[:, 2] <= high)] for each in (parent, twin)]


def rows_inside(rows: np.ndarray, masks: Sequence[Mask]) -> np.ndarray:
    """Those of a mock's rows that every mask lets through."""
    return rows[inside_masks(directions_of(rows[:, 0], rows[:, 1]), masks)]
