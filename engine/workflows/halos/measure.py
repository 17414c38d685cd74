"""`halos measure`: how many halos cells of a given density hold, and the model fitted to that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from threadpoolctl import threadpool_limits

from engine.data import Halos
from engine.errors import InputError, concerning
from engine.excursion_set import statistics
from engine.excursion_set.abundance import Abundance
from engine.excursion_set.sub_cells import sub_cells_of
from engine.formats.calibration import Calibration, CellModels
from engine.guards.masses import checked_halos
from engine.runtime.parallel import Progress, silent
from engine.workflows.halos.inputs import (
    BinnedHalos,
    HaloInputs,
    binned,
    overdensities,
    require_measurable,
    require_paired,
)
from engine.workflows.halos.recipe import HaloRecipe
from engine.workflows.halos.results import HaloResult


def _surprises(bins: Sequence[BinnedHalos], abundance: Abundance, box: float) -> Iterator[str]:
    """Notes on bins that are further from the mass function than fits and finders differ."""
    for each in bins:
        expected = abundance.mean_count(each.masses) * (box / abundance.cell) ** 3
        if not expected / 4 < each.count < 4 * expected:
            yield (
                f"The bin {each.masses.name} holds {each.count} halos, where the mass function at "
                f"z = {abundance.redshift:g} has {expected:.3g}. Check the redshift, the mass unit "
                "and the cosmology, and that the catalogue is whole."
            )


def measure_halos(
    inputs: HaloInputs,
    recipe: HaloRecipe,
    sides: Sequence[int],
    split: int = 25,
    progress: Progress = silent,
) -> HaloResult:
    """The statistics of each mass bin in side^3 cubes, for each of `sides`.

    Each cube is cut into split^3 sub-cells for the correlation function.
    """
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
        bins = list(binned(inputs, recipe))
        require_measurable(bins, abundances[-1])
    with concerning(inputs.matter_label):
        densities = overdensities(inputs.matter, box, sides)
    require_paired(inputs, bins, box / sides[-1])
    rows: list[statistics.CountStatistics] = []
    fitted: list[CellModels] = []
    earlier = recipe.calibration
    with concerning(inputs.halos_label), threadpool_limits(1):
        for side, abundance, delta in zip(sides, abundances, densities, strict=True):
            groups = statistics.Groups(delta)
            for each in bins:
                progress("Measuring", len(rows), len(sides) * len(bins))
                halos = sub_cells_of(each.field, box, side, split)
                model = earlier.model_for(each.masses, abundance.cell) if earlier else None
                rows.append(
                    statistics.count_statistics(abundance, each.masses, groups, halos, model)
                )
            models = [row.fitted for row in rows[-len(bins) :]]
            fitted.append(CellModels(abundance.cell, models))
    if earlier and not any("calibration" in row.models for row in rows):
        raise InputError(
            "the calibration has none of these cell sizes and mass bins, so it cannot be scored"
        )
    abundance, lightest = abundances[0], min(each.masses.low for each in bins)
    if isinstance(inputs.halos, Halos):
        mass_function = statistics.mass_function_rows(abundance, inputs.halos.masses, lightest, box)
    else:
        mass_function = [
            statistics.abundance_row(abundance, each.masses, each.count, box) for each in bins
        ]
    notes = [*recipe.notes([inputs.redshift], lightest), *_surprises(bins, abundance, box)]
    calibration = Calibration.relative_to(abundance, fitted)
    if calibration.fault:
        notes.append(f"This gives no calibration: {calibration.fault}.")
    return HaloResult(
        counts=rows,
        mass_function=mass_function,
        calibration=calibration,
        box=box,
        redshift=inputs.redshift,
        cosmology=recipe.cosmology,
        warnings=notes,
    )
