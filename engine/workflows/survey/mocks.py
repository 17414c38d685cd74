"""Pairs of VIPERS-like mock catalogues, and a study that analyses one more as the data."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from engine.cosmology.background import LIGHT_SPEED, comoving_distance
from engine.cosmology.linear import linear_power
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.directions import angles_of, directions_of
from engine.counts_in_cells.footprint.masks import inside_masks, rectangles_mask
from engine.counts_in_cells.mocks.galaxies import local_density, observed, power_law_rates
from engine.data import Particles
from engine.errors import InputError
from engine.formats.surveys.masks import read_masks, write_rectangles
from engine.runtime.atomic import replacing, write_text
from engine.runtime.cluster import farm, use_cluster
from engine.runtime.parallel import Advance, Progress, Tally, silent
from engine.simulation.box import Recipe, simulate_box
from engine.study.writing import toml_table
from engine.workflows.simulated_directory import claimed

COSMOLOGY = Cosmology(omega_m=0.25, omega_b=0.045, h=0.7, sigma8=0.9, n_s=1.0)
_FIELDS = ((30.0, 37.0, -0.5, 0.5), (330.0, 337.0, -0.5, 0.5))
_EDGES = (0.5, 0.7, 0.9, 1.1)
_POINTING = 0.2  # degrees between the gaps

# Each class of galaxy: its range of M + z, its complete density in (h/Mpc)^3, and how much steeper
# than the faint one's its biasing function is.
_CLASSES = (((-19.1, -19.9), 6e-3, 0.0), ((-19.9, -21.0), 3e-3, 0.2))

# A box holds a redshift bin's depth, and ten fields side by side along each of its three axes.
_BOX, _PARTICLES, _SLABS = 500.0, 160, 10

_Pieces = list[tuple[tuple[int, str], np.ndarray]]  # rows of galaxies, by mock and kind


@dataclass(frozen=True)
class MockRecipe:
    """What a realistic mock loses, and the exponent of the faint galaxies' biasing function.

    `velocity_error` is in km/s, and grows as 1 + z.
    """

    gaps: float = 0.25
    sampling: float = 0.35
    velocity_error: float = 141.0
    power: float = 1.2

    def __post_init__(self) -> None:
        if not (0 <= self.gaps <= 0.9 and 0.01 <= self.sampling <= 1):
            raise InputError("gaps must lie between 0 and 0.9, and sampling between 0.01 and 1")
        if not (0 <= self.velocity_error <= 500 and 0.2 <= self.power <= 2.5):
            raise InputError("the velocity error must be 0 to 500 km/s, and the power 0.2 to 2.5")


@dataclass(frozen=True)
class MockReport:
    """The study that was written, and how many pairs it has."""

    study: Path
    pairs: int
    warnings: list[str]


def _pointings(gaps: float) -> np.ndarray:
    """The rectangles (N, 4) that are left of the fields."""
    margin = _POINTING * (1 - np.sqrt(1 - gaps)) / 2
    return np.array(
        [
            [ra + margin, ra + _POINTING - margin, dec + margin, dec + _POINTING - margin]
            for west, east, south, north in _FIELDS
            for ra in np.arange(west, east - 1e-9, _POINTING)
            for dec in np.arange(south, north - 1e-9, _POINTING)
        ]
    )


def _slices(
    matter: Particles, z_range: tuple[float, float], power: float, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Galaxies in each slab of a box that is seen along x, as rows (RA, Dec, z, M + z)."""
    density = local_density(matter, _BOX, _PARTICLES // 2)
    rates = [
        power_law_rates(density, power + steeper, n * _BOX**3 / matter.count)
        for _, n, steeper in _CLASSES
    ]
    middle = comoving_distance(np.array(z_range), COSMOLOGY).mean()
    thickness = _BOX / _SLABS
    for turn in range(3):
        axes = np.roll(range(3), turn)
        slabs = (matter.positions[:, axes[2]] // thickness).astype(np.int8)
        for slab in range(_SLABS):
            members, rows = np.flatnonzero(slabs == slab), []
            shift = [*rng.uniform(0, _BOX, 2), _BOX / 2 - (slab + 0.5) * thickness]
            for rate, (magnitudes, _, _) in zip(rates, _CLASSES, strict=True):
                hosts = np.repeat(members, rng.poisson(rate[members]))
                positions = (
                    (matter.positions[hosts][:, axes] + shift) % _BOX - _BOX / 2 + [middle, 0, 0]
                )
                velocities = np.asarray(matter.velocities)[hosts][:, axes]
                directions, z = observed(positions, velocities, sum(z_range) / 2, COSMOLOGY)
                rows.append(
                    np.column_stack(
                        [
                            *angles_of(directions),
                            z,
                            rng.uniform(magnitudes[1], magnitudes[0], len(z)),
                        ]
                    )
                )
            yield np.vstack(rows)


def _pair(
    rows: np.ndarray,
    field: tuple[float, ...],
    z_range: tuple[float, float],
    recipe: MockRecipe,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """One field and redshift bin of a parent, then of its twin before the gaps are cut."""
    rows[:, 0] = (rows[:, 0] + np.mean(field[:2])) % 360
    rows = rows[rectangles_mask([field])(directions_of(*rows.T[:2])) > 0]
    twin = rows[rng.random(len(rows)) < recipe.sampling]
    twin[:, 2] += (
        recipe.velocity_error * (1 + twin[:, 2]) / LIGHT_SPEED * rng.standard_normal(len(twin))
    )
    for version in (rows, twin):
        yield version[(version[:, 2] > z_range[0]) & (version[:, 2] <= z_range[1])]


def _write_catalogue(path: Path, rows: np.ndarray) -> None:
    from astropy.table import Table

    ra, dec, z, magnitude = rows.T
    with replacing(path) as draft:
        Table({"ra": ra, "dec": dec, "z": z, "absmag": np.float32(magnitude - z)}).write(
            draft, format="fits"
        )


def _pieces_of_box(
    recipe: MockRecipe, seed: int, task: tuple[int, Any], advance: Advance
) -> _Pieces:
    """One range of redshift, in each of some fields of some mocks."""
    number, (z_range, wanted) = task
    box = Recipe(_BOX, _PARTICLES, 8, float(np.mean(z_range)), COSMOLOGY)
    matter = simulate_box(box, linear_power(COSMOLOGY), seed, number, advance=advance).matter
    rng = np.random.default_rng([seed, number, 1])
    slices = zip(wanted, _slices(matter, z_range, recipe.power, rng), strict=False)
    return [
        ((index, kind), version)
        for (index, field), rows in slices
        for kind, version in zip(
            ("parent", "realistic"), _pair(rows, field, z_range, recipe, rng), strict=True
        )
    ]


def make_mocks(
    directory: Path,
    recipe: MockRecipe,
    pairs: int,
    seed: int,
    progress: Progress = silent,
    scheduler: str | None = None,
) -> MockReport:
    """Write `pairs` parent and realistic mocks, one more as the data and its truth, and a study.

    A parent is complete and in redshift space. Its twin adds gaps, sampling and redshift errors.
    """
    if not 5 <= pairs <= 300 or seed < 0:
        raise InputError("give 5 to 300 pairs, and a seed that is not negative")
    study = directory / "study.toml"
    with claimed(directory, asdict(recipe) | {"pairs": pairs, "seed": seed}, "mocks"):
        if study.exists():
            return MockReport(study, pairs, [f"{directory} already holds these mocks."])
        wanted = [(index, field) for index in range(pairs + 1) for field in _FIELDS]
        boxes = [
            (z, wanted[first : first + 3 * _SLABS])
            for z in pairwise(_EDGES)
            for first in range(0, len(wanted), 3 * _SLABS)
        ]
        made: dict[int, _Pieces] = {}
        tally = Tally(progress, "Simulating", len(boxes))
        with use_cluster(scheduler, directory):
            work = partial(_pieces_of_box, recipe, seed)
            farm(work, list(enumerate(boxes)), made.__setitem__, tally, at_once=1)
        parts: defaultdict[tuple[int, str], list[np.ndarray]] = defaultdict(list)
        for key, rows in (piece for task in sorted(made) for piece in made[task]):
            parts[key].append(rows)
        write_rectangles(directory / "mask.ply", _pointings(recipe.gaps))
        masks = read_masks([directory / "mask.ply"])
        for (index, kind), pieces in parts.items():
            rows = np.vstack(pieces)
            rows = rows[
                inside_masks(directions_of(*rows.T[:2]), masks if kind == "realistic" else [])
            ]
            name = (
                f"mocks/{index}/{kind}.fits"
                if index
                else {"parent": "truth.fits"}.get(kind, "catalogue.fits")
            )
            _write_catalogue(directory / name, rows)
        write_text(study, _study_text())
    return MockReport(study, pairs, [])


def _study_text() -> str:
    return f"""kind = "survey"
radii = [4, 6, 8]  # Mpc/h
redshift_edges = {list(_EDGES)}
magnitude_cuts = {[faintest for (faintest, _), _, _ in _CLASSES]}  # M < cut - z

{toml_table("cosmology", COSMOLOGY.parameters)}

[survey]
catalogue = "catalogue.fits"
rectangles = {[list(field) for field in _FIELDS]}
mask = "mask.ply"

[survey.mocks]
parent = "mocks/{{id}}/parent.fits"
realistic = "mocks/{{id}}/realistic.fits"
"""
