"""The matter and halos that are to be measured in cubes, and the checks on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.data import Field, Halos, Mesh, Modes, Particles
from engine.errors import InputError, concerning
from engine.excursion_set import cubes
from engine.excursion_set.abundance import Abundance
from engine.excursion_set.mass_bins import MassBin
from engine.field.box_filling import extent_of
from engine.field.lattices import is_sampled, species_of
from engine.field.resolution import shows_its_lattice
from engine.guards import pairing
from engine.guards.masses import require_filled, require_solar_masses
from engine.guards.points import require_sound
from engine.workflows.halos.recipe import HaloRecipe
from engine.workflows.suite.realisation import coarse_modes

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


def overdensities(matter: Field, box: float, sides: Sequence[int]) -> list[np.ndarray]:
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
class BinnedHalos:
    """The `count` halos of one mass bin, as points or as a mesh of counts."""

    masses: MassBin
    field: Particles | Mesh
    count: int


def binned(inputs: HaloInputs, recipe: HaloRecipe) -> Iterator[BinnedHalos]:
    """The halos of each mass bin."""
    halos = inputs.halos
    if not isinstance(halos, Halos):
        for masses, mesh in halos:
            if not (np.isfinite(mesh) & (mesh >= 0) & (mesh == np.rint(mesh))).all():
                raise InputError(
                    f"the mesh of {masses.name} must hold whole counts of halos in cubes"
                )
            counts = Mesh(np.asarray(mesh), "ngp", "counts", centred=True)
            yield BinnedHalos(masses, counts, int(np.asarray(mesh, int).sum()))
        return
    require_solar_masses(halos.masses)
    extent_of(halos.positions).require_filling(inputs.box)
    lightest = float(halos.masses.min())
    if recipe.calibration:
        bins = [model.masses for model in recipe.calibration.cells[0].models]
    elif len(recipe.mass_edges):
        bins = recipe.bins(inputs.redshift)
    else:
        bins = [MassBin("all", lightest, np.inf)]
    for masses in bins:
        # "all" claims only to start near the lightest halo, here or in a calibration's box.
        if masses.name != "all" or masses.low < 0.7 * lightest:
            require_filled(halos.masses, masses.low, masses.high, masses.name)
        positions = halos.positions[(halos.masses >= masses.low) & (halos.masses < masses.high)]
        yield BinnedHalos(masses, Particles(positions), len(positions))


def require_measurable(bins: Sequence[BinnedHalos], smallest: Abundance) -> None:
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


def require_paired(inputs: HaloInputs, bins: Sequence[BinnedHalos], cell: float) -> None:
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
