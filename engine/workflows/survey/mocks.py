"""Pairs of VIPERS-like mock catalogues, and a study that analyses one more as the data."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from engine.cosmology.linear import linear_power
from engine.counts_in_cells.mocks import vipers
from engine.counts_in_cells.mocks.recipe import MockRecipe
from engine.errors import InputError
from engine.formats.surveys.masks import read_masks, write_rectangles
from engine.runtime.atomic import replacing, write_text
from engine.runtime.cluster import farm, use_cluster
from engine.runtime.parallel import Advance, Progress, Tally, silent
from engine.simulation.box import Recipe, simulate_box
from engine.study.writing import toml_table
from engine.workflows.simulated_directory import claimed
from engine.workflows.survey.result import MockReport


def _write_catalogue(path: Path, rows: np.ndarray) -> None:
    from astropy.table import Table

    ra, dec, z, magnitude = rows.T
    table = Table({"ra": ra, "dec": dec, "z": z, "absmag": np.float32(magnitude - z)})
    with replacing(path) as draft:
        table.write(draft, format="fits")


_Task = tuple[int, tuple[tuple[float, float], Sequence[tuple[int, Sequence[float]]]]]
"""A box's number, its range of redshift, and the mock and field that each of its slabs is for."""


def _pairs_in_a_box(
    recipe: MockRecipe, seed: int, task: _Task, advance: Advance
) -> list[list[np.ndarray]]:
    """Simulate one box, and cut from it one range of redshift of some fields of some mocks."""
    number, (z_range, wanted) = task
    box = Recipe(vipers.BOX, vipers.PARTICLES, 8, float(np.mean(z_range)), vipers.COSMOLOGY)
    matter = simulate_box(box, linear_power(vipers.COSMOLOGY), seed, number, advance=advance).matter
    rng = np.random.default_rng([seed, number, 1])
    return [*vipers.mock_pairs(matter, [field for _, field in wanted], z_range, recipe, rng)]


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
        wanted = [(index, field) for index in range(pairs + 1) for field in vipers.FIELDS]
        boxes = [
            (z, wanted[first : first + vipers.FIELDS_IN_A_BOX])
            for z in pairwise(vipers.EDGES)
            for first in range(0, len(wanted), vipers.FIELDS_IN_A_BOX)
        ]
        made: dict[int, list[list[np.ndarray]]] = {}
        tally = Tally(progress, "Simulating", len(boxes))
        with use_cluster(scheduler, directory):
            work = partial(_pairs_in_a_box, recipe, seed)
            farm(work, list(enumerate(boxes)), made.__setitem__, tally, at_once=1)
        pieces = defaultdict(list)
        for number, (_, slabs) in enumerate(boxes):
            for (index, _), pair in zip(slabs, made[number], strict=True):
                pieces[index].append(pair)
        write_rectangles(directory / "mask.ply", vipers.pointings(recipe.gaps))
        masks = read_masks([directory / "mask.ply"])
        for index, own in pieces.items():
            parent, twin = map(np.vstack, zip(*own, strict=True))
            names = f"mocks/{index}/parent.fits", f"mocks/{index}/realistic.fits"
            if index == 0:
                names = "truth.fits", "catalogue.fits"
            _write_catalogue(directory / names[0], parent)
            _write_catalogue(directory / names[1], vipers.rows_inside(twin, masks))
        write_text(study, _study_text())
    return MockReport(study, pairs, [])


def _study_text() -> str:
    return f"""kind = "survey"
radii = [4, 6, 8]  # Mpc/h
redshift_edges = {list(vipers.EDGES)}
magnitude_cuts = {vipers.MAGNITUDE_CUTS}  # M < cut - z

{toml_table("cosmology", vipers.COSMOLOGY.parameters)}

[survey]
catalogue = "catalogue.fits"
rectangles = {[list(field) for field in vipers.FIELDS]}
mask = "mask.ply"

[survey.mocks]
parent = "mocks/{{id}}/parent.fits"
realistic = "mocks/{{id}}/realistic.fits"
"""
