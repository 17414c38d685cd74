"""Measuring how many halos cells of a given density hold, and calibrating the model on it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from engine.data import Halos
from engine.errors import InputError, concerning
from engine.excursion_set import cubes
from engine.excursion_set.abundance import HEAVIEST, Abundance, MassBin
from engine.excursion_set.model import Model
from engine.excursion_set.statistics import CountStatistics, Groups, correlation, count_statistics
from engine.formats.calibration import CellModels
from engine.guards.masses import checked_halos
from engine.guards.missing_halos import require_covered
from engine.runtime.parallel import Progress, silent
from engine.workflows.halos.inputs import (
    BinnedHalos,
    HaloInputs,
    binned,
    overdensities,
    require_paired,
)
from engine.workflows.halos.recipe import HaloRecipe
from engine.workflows.halos.results import AbundanceRow, HaloResult

_LEAST_HALOS = 30  # in a mass bin


def _mass_function(
    inputs: HaloInputs, populations: Sequence[BinnedHalos], abundance: Abundance
) -> list[AbundanceRow]:
    counts = [(each.masses, each.count) for each in populations]
    if isinstance(inputs.halos, Halos):
        low, top = min(each.masses.low for each in populations), inputs.halos.masses.max()
        edges = low * 10 ** (0.2 * np.arange(2 + int(5 * np.log10(top / low))))
        counts = [
            *zip(
                map(MassBin, [""] * len(edges), edges, edges[1:]),
                np.histogram(inputs.halos.masses, edges)[0].tolist(),
                strict=True,
            )
        ]
    return [
        AbundanceRow(
            masses=(masses.low, masses.high),
            halos=count,
            number_density=count / inputs.box**3,
            model=abundance.quadrature(masses)[1].sum() / abundance.cell**3,
        )
        for masses, count in counts
    ]


def _surprises(
    populations: Sequence[BinnedHalos], abundance: Abundance, box: float
) -> Iterator[str]:
    """The bins whose abundance is further from the mass function than fits and finders differ."""
    for each in populations:
        expected = abundance.quadrature(each.masses)[1].sum() * (box / abundance.cell) ** 3
        if not expected / 4 < each.count < 4 * expected:
            yield (
                f"The bin {each.masses.name} holds {each.count} halos, where the mass function at "
                f"z = {abundance.redshift:g} has {expected:.3g}. Check the redshift, the mass unit "
                "and the cosmology, and that the catalogue is whole."
            )


def _calibrated(recipe: HaloRecipe, masses: MassBin, cell: float) -> Model | None:
    models = recipe.calibration.models_for(cell) if recipe.calibration else None
    return next(
        (
            m
            for m in models or ()
            if np.allclose(
                [m.masses.low, min(m.masses.high, HEAVIEST)],
                [masses.low, min(masses.high, HEAVIEST)],
            )
        ),
        None,
    )


def measure_halos(
    inputs: HaloInputs,
    recipe: HaloRecipe,
    sides: Sequence[int],
    split: int = 25,
    progress: Progress = silent,
) -> HaloResult:
    """The statistics of each mass bin in side^3 cubes, for each of `sides`."""
    box, sides = inputs.box, sorted(set(sides))
    if not sides or not 4 <= sides[0] <= sides[-1] <= 256:
        raise InputError(
            "give cells (--cells or --cell-size) that divide the box's side into 4 to 256"
        )
    if split < 1:
        raise InputError(f"sub_cells must be 1 or more, not {split}")
    abundances = [recipe.abundance(inputs.redshift, box / side) for side in sides]
    with concerning(inputs.halos_label):
        if isinstance(inputs.halos, Halos):
            inputs = replace(inputs, halos=checked_halos(inputs.halos, box))
        populations = list(binned(inputs, recipe))
        if sparse := [each for each in populations if each.count < _LEAST_HALOS]:
            raise InputError(
                f"the bin {sparse[0].masses.name} holds {sparse[0].count} halos, too few; it needs "
                f"{_LEAST_HALOS}"
            )
        # A box with no halo of the bin in reach of its cells has nothing to model.
        if heavy := [
            each for each in populations if each.masses.low > 10 * abundances[-1].mean_cell_mass
        ]:
            raise InputError(
                f"the halos of {heavy[0].masses.name} far outweigh a cell of {box / sides[-1]:.3g} "
                "Mpc/h; use larger cells"
            )
    with concerning(inputs.matter_label):
        densities = overdensities(inputs.matter, box, sides)
    require_paired(inputs, populations, box / sides[-1])
    rows: list[CountStatistics] = []
    with concerning(inputs.halos_label), threadpool_limits(1):
        for side, abundance, delta in zip(sides, abundances, densities, strict=True):
            groups = Groups(delta)
            for population in populations:
                progress("Measuring", len(rows), len(sides) * len(populations))
                places, occupants, along = population.sub_cells(box, side, split)
                counts = cubes.sums_in_cubes(places // along + 0.5, side, side, occupants).astype(
                    np.int64
                )
                occupied = (counts > 0).reshape((side,) * 3)
                chances = groups.mean(counts > 0)[groups.labels]
                require_covered(occupied, chances.reshape(occupied.shape), box)
                row = count_statistics(
                    abundance,
                    population.masses,
                    groups,
                    counts,
                    _calibrated(recipe, population.masses, abundance.cell),
                )
                if along > 1:
                    pairs = cubes.pairs_by_separation(places, occupants, side, along, groups.labels)
                    row = replace(
                        row,
                        correlation=correlation(
                            pairs, along, abundance.cell, groups, row.mean.value
                        ),
                    )
                rows.append(row)
    fitted = [
        CellModels(a.cell, [row.fitted for row in rows if row.cell_size == a.cell])
        for a in abundances
    ]
    notes = recipe.notes([inputs.redshift], min(each.masses.low for each in populations))
    if recipe.calibration and not any("calibration" in row.models for row in rows):
        raise InputError(
            "the calibration has none of these cell sizes and mass bins, so it cannot be scored"
        )
    notes += _surprises(populations, abundances[0], box)
    calibration = recipe.calibrated(abundances[0], fitted)
    if calibration.fault:
        notes.append(f"This gives no calibration: {calibration.fault}.")
    return HaloResult(
        counts=rows,
        mass_function=_mass_function(inputs, populations, abundances[0]),
        calibration=calibration,
        box=box,
        redshift=inputs.redshift,
        cosmology=recipe.cosmology,
        warnings=notes,
    )
