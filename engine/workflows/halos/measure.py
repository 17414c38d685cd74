"""`halos measure`: how many halos cells of a given density hold, and the model fitted to that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from engine.data import Field, Halos, Mesh, Modes, Particles
from engine.errors import InputError, concerning
from engine.excursion_set import cubes, statistics
from engine.excursion_set.abundance import Abundance
from engine.excursion_set.mass_bins import MassBin
from engine.excursion_set.sub_cells import sub_cells_of
from engine.field.box_filling import extent_of
from engine.field.lattices import is_sampled, species_of
from engine.field.resolution import shows_its_lattice
from engine.formats.calibration import Calibration, CellModels
from engine.guards import pairing
from engine.guards.masses import checked_halos, require_filled, require_solar_masses
from engine.guards.paired_modes import coarse_modes
from engine.guards.points import require_sound
from engine.runtime.parallel import Progress, silent
from engine.workflows.halos.recipe import HaloRecipe
from engine.workflows.halos.results import HaloResult

_LEAST_PARTICLES, _LEAST_SAMPLED = 25, 250  # in a mean cell, of all the particles or of a sample
_LEAST_HALOS = 30  # in a mass bin


@dataclass(frozen=True)
class HaloInputs:
    """A box's matter, and its halos as a catalogue or as meshes of counts in cubes.

    The box is in Mpc/h. The labels are what an error calls the matter and the halos.
    """

    matter: Field
    halos: Halos | Sequence[tuple[MassBin, np.ndarray]]
    box: float
    redshift: float
    matter_label: object = "matter"
    halos_label: object = "halos"


def _overdensities(matter: Field, box: float, sides: Sequence[int]) -> list[np.ndarray]:
    """delta in the cubes of each size, (side^3,), from matter that is fit to give it."""
    if isinstance(matter, Modes):
        raise InputError("holds only long modes; give particles or a mesh")
    if isinstance(matter, Mesh):
        return cubes.mesh_overdensities(matter, sides)
    needed = _LEAST_SAMPLED if is_sampled(matter) else _LEAST_PARTICLES
    if matter.count < needed * max(sides) ** 3:
        raise InputError(
            f"{matter.count} particles are too few for {max(sides)}^3 cells: their shot noise "
            "would pass for scatter in the halos; use at most "
            f"{int(np.cbrt(matter.count / needed))} cells a side"
        )
    require_sound(matter)
    return cubes.particle_overdensities(matter, box, sides)


@dataclass(frozen=True)
class _BinnedHalos:
    """The `count` halos of one mass bin, as points or as a mesh of counts."""

    masses: MassBin
    field: Particles | Mesh
    count: int


def _binned(inputs: HaloInputs, recipe: HaloRecipe) -> Iterator[_BinnedHalos]:
    """The halos of each mass bin."""
    halos = inputs.halos
    if not isinstance(halos, Halos):
        for masses, mesh in halos:
            if not (np.isfinite(mesh) & (mesh >= 0) & (mesh == np.rint(mesh))).all():
                raise InputError(
                    f"the mesh of {masses.name} must hold whole counts of halos in cubes"
                )
            counts = Mesh(np.asarray(mesh), "ngp", "counts", centred=True)
            yield _BinnedHalos(masses, counts, int(np.asarray(mesh, int).sum()))
        return
    require_solar_masses(halos.masses)
    extent_of(halos.positions).require_filling(inputs.box)
    lightest = float(halos.masses.min())
    if recipe.calibration:
        bins = [model.masses for model in recipe.calibration.cells[0].models]
    elif recipe.edges:
        bins = recipe.bins(inputs.redshift)
    else:
        bins = [MassBin("all", lightest, np.inf)]
    for masses in bins:
        # "all" claims only to start near the lightest halo, here or in a calibration's box.
        if masses.name != "all" or masses.low < 0.7 * lightest:
            require_filled(halos.masses, masses.low, masses.high, masses.name)
        positions = halos.positions[(halos.masses >= masses.low) & (halos.masses < masses.high)]
        yield _BinnedHalos(masses, Particles(positions), len(positions))


def _require_measurable(bins: Sequence[_BinnedHalos], smallest: Abundance) -> None:
    """Refuse a bin of too few halos, or of halos far too heavy for the `smallest` cells."""
    for each in bins:
        if each.count < _LEAST_HALOS:
            raise InputError(
                f"the bin {each.masses.name} holds {each.count} halos, too few; it needs "
                f"{_LEAST_HALOS}"
            )
        if each.masses.low > 10 * smallest.mean_cell_mass:
            raise InputError(
                f"the halos of {each.masses.name} far outweigh a cell of {smallest.cell:.3g} "
                "Mpc/h; use larger cells"
            )


def _require_paired(inputs: HaloInputs, bins: Sequence[_BinnedHalos], cell: float) -> None:
    """Refuse halos that are not the matter's. Any offset passes for scatter in their counts."""
    box = inputs.box
    modes = coarse_modes([inputs.matter, *(each.field for each in bins)], box)
    with concerning(inputs.matter_label):
        pairing.require_structure(matter := next(modes))
    timed = not shows_its_lattice(species_of(inputs.matter), box, matter.radius, inputs.redshift)
    with concerning(inputs.halos_label):
        evidence = [
            pairing.require_tracer_of(each, matter, box, cell / 50, halos=True, timed=timed)
            for each in modes
        ]
        # Each mesh of counts is a file of its own, but the bins of a catalogue stand together.
        groups = [evidence] if isinstance(inputs.halos, Halos) else [[each] for each in evidence]
        for group in groups:
            pairing.require_detected(group, halos=True)


def _surprises(bins: Sequence[_BinnedHalos], abundance: Abundance, box: float) -> Iterator[str]:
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
        bins = list(_binned(inputs, recipe))
        _require_measurable(bins, abundances[-1])
    with concerning(inputs.matter_label):
        densities = _overdensities(inputs.matter, box, sides)
    _require_paired(inputs, bins, box / sides[-1])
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
