"""The matter and halos that are to be measured in cubes, and the checks on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.data import Field, Halos, Mesh, Modes, Particles
from engine.errors import InputError, concerning
from engine.excursion_set import cubes
from engine.excursion_set.abundance import MassBin
from engine.field.box_filling import Extent, extent_of
from engine.field.resolution import shows_its_lattice
from engine.guards import pairing
from engine.guards.masses import require_filled, require_solar_masses
from engine.guards.points import require_sound
from engine.workflows.halos.recipe import HaloRecipe
from engine.workflows.suite.realisation import coarse_modes, is_sampled, species_of

_LEAST_PARTICLES = 100  # in a mean cell


@dataclass(frozen=True)
class HaloInputs:
    """A box's matter, and its halos as a catalogue or as meshes of counts in cubes."""

    matter: Field
    halos: Halos | Sequence[tuple[MassBin, np.ndarray]]
    box: float
    redshift: float
    matter_label: object = "matter"
    halos_label: object = "halos"


def overdensities(matter: Field, box: float, sides: Sequence[int]) -> list[np.ndarray]:
    """delta in the cubes of each size, flattened."""
    if isinstance(matter, Modes):
        raise InputError("holds only long modes; give particles or a mesh")
    if isinstance(matter, Mesh):
        sums = [cubes.cubes_of_mesh(matter, side) for side in sides]
        if not np.isfinite(sums[0]).all():
            raise InputError("the mesh holds NaN or infinity")
        holds = matter.holds or ("delta" if matter.values.min() < 0 else "density")
        if (holds == "delta") != (abs(sums[0].mean()) < 0.1 and matter.values.min() < 0):
            raise InputError(
                f"has mean {sums[0].mean():.3g}, so it does not hold {holds}; correct `holds`"
            )
        return [
            np.maximum(each if holds == "delta" else each / each.mean() - 1, -1) for each in sums
        ]
    needed = _LEAST_PARTICLES * (10 if is_sampled(matter) else 1)
    if matter.count < needed * max(sides) ** 3 / 4:
        raise InputError(
            f"{matter.count} particles are too few for {max(sides)}^3 cells: their shot noise "
            "would pass for scatter in the halos; use at most "
            f"{int(np.cbrt(4 * matter.count / needed))} cells a side"
        )
    require_sound(matter)
    sums, extent = [np.zeros(side**3) for side in sides], Extent(matter.count)
    for chunk in matter.chunks(False):
        extent.include(chunk.positions)
        for total, side in zip(sums, sides, strict=True):
            total += cubes.sums_in_cubes(
                chunk.positions, box, side, np.broadcast_to(chunk.weights, chunk.count)
            )
    extent.require_filling(box)
    return [each / each.mean() - 1 for each in sums]


@dataclass(frozen=True)
class BinnedHalos:
    """One mass bin's halos, as positions or as a mesh of counts."""

    masses: MassBin
    positions: np.ndarray | None = None
    mesh: np.ndarray | None = None

    @property
    def count(self) -> int:
        """Of halos."""
        return (
            len(self.positions)
            if self.positions is not None
            else int(np.asarray(self.mesh, int).sum())
        )

    @property
    def field(self) -> Field:
        """The halos, unweighted."""
        if self.positions is not None:
            return Particles(self.positions)
        return Mesh(np.asarray(self.mesh), "ngp", "counts", centred=True)

    def sub_cells(self, box: float, side: int, split: int) -> tuple[np.ndarray, np.ndarray, int]:
        """The occupied sub-cells, their counts, and how many there are along a cell."""
        if self.positions is not None:
            shape = (side * split,) * 3
            places = np.ravel_multi_index(
                tuple(cubes.cell_of(self.positions, box, side * split).T), shape
            )
            distinct, counts = np.unique(places, return_counts=True)
            return np.transpose(np.unravel_index(distinct, shape)), counts, split
        mesh = np.asarray(self.mesh)
        if len(mesh) % side:
            raise InputError(
                f"a mesh of {len(mesh)}^3 counts cannot be summed into {side}^3 cells; use a "
                "divisor"
            )
        return np.argwhere(mesh), mesh[mesh > 0], len(mesh) // side


def binned(inputs: HaloInputs, recipe: HaloRecipe) -> Iterator[BinnedHalos]:
    """The halos of each mass bin."""
    halos = inputs.halos
    if not isinstance(halos, Halos):
        for masses, mesh in halos:
            if not (np.isfinite(mesh) & (mesh >= 0) & (mesh == np.rint(mesh))).all():
                raise InputError(
                    f"the mesh of {masses.name} must hold whole counts of halos in cubes"
                )
            yield BinnedHalos(masses, mesh=mesh)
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
        yield BinnedHalos(
            masses, halos.positions[(halos.masses >= masses.low) & (halos.masses < masses.high)]
        )


def require_paired(inputs: HaloInputs, populations: Sequence[BinnedHalos], cell: float) -> None:
    """Refuse halos that are not the matter's. Any offset passes for scatter in their counts."""
    box = inputs.box
    modes = coarse_modes([inputs.matter, *(each.field for each in populations)], box)
    with concerning(inputs.matter_label):
        pairing.require_structure(matter := next(modes))
    timed = not shows_its_lattice(species_of(inputs.matter), box, matter.radius, inputs.redshift)
    with concerning(inputs.halos_label):
        evidence = [
            pairing.require_tracer_of(each, matter, box, cell / 50, halos=True, timed=timed)
            for each in modes
        ]
        # Each mesh of counts is a file of its own, but the bins of a catalogue stand together.
        for group in [evidence] if isinstance(inputs.halos, Halos) else zip(evidence):
            pairing.require_detected(group, halos=True)
