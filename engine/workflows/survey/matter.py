"""Choosing the matter for a sample: a model, a table, a user's box or the built-in simulator."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from engine.cosmology.background import epochs_differ
from engine.cosmology.linear import halofit_power
from engine.cosmology.theory import Theory
from engine.counts_in_cells.pdf import matter
from engine.counts_in_cells.pdf.matter import Epoch, Matter
from engine.counts_in_cells.sample import Sample
from engine.counts_in_cells.spheres.placing import default_sphere_count
from engine.data import Particles
from engine.errors import InputError, concerning
from engine.field.lattices import species_of
from engine.field.resolution import shows_its_lattice
from engine.guards.paired_modes import coarse_modes
from engine.guards.pairing import are_related, harmless_offset
from engine.guards.points import require_sound
from engine.simulation.box import Recipe, simulate_box
from engine.tracers.redshift_space import distorted
from engine.workflows.survey.inputs import Inputs, MatterBox

_SIMULATED_BOXES = 4


def matter_source(inputs: Inputs, *, distorted: bool) -> Callable[[Sample], list[Matter]]:
    """A function that gives a sample's matter at each radius, in real or redshift space."""
    epoch_at = partial(Epoch, inputs.theory.cosmology, distorted=distorted)
    from_theory = cache(partial(_from_theory, inputs))

    def matter_of(sample: Sample) -> list[Matter]:
        redshift = round(sample.selection.redshift, 2)
        if not inputs.boxes:
            return from_theory(epoch_at(redshift))
        if inputs.is_undated and not redshift:
            redshift = inputs.boxes[0].redshift or 0.0
        nearest = min(inputs.boxes, key=lambda each: abs((each.redshift or 0) - redshift))
        return _of_a_box(nearest, sample, epoch_at(redshift), inputs.settings.seed)

    return matter_of


def _from_theory(inputs: Inputs, epoch: Epoch) -> list[Matter]:
    """From the simulator, the user's tables or a model."""
    settings, table = inputs.settings, inputs.settings.matter
    if table.model == "simulation":
        return _simulated(settings.radii, inputs.theory, epoch, settings.seed)
    if inputs.tables:
        return [*map(Matter, inputs.tables)]
    variances = table.variance or [_variance(inputs.theory, r, epoch) for r in settings.radii]
    pdfs = matter.model_pdfs(variances, table.skewness, lognormal=table.model == "lognormal")
    return [Matter(pdf, systematic=0.0 if table.variance else matter.MODEL_ERROR) for pdf in pdfs]


def _variance(theory: Theory, radius: float, epoch: Epoch) -> float:
    """The default model's variance, which in real space is halofit's."""
    if epoch.distorted:
        return matter.redshift_space_variance(theory.power_at(epoch.redshift), radius, epoch)
    if theory.table:
        raise InputError(
            "in real space the default matter model needs a cosmology, not a table; give the "
            "matter's variance (--matter-variance), or use --matter simulation"
        )
    return float(halofit_power(theory.cosmology, epoch.redshift).tophat_variance(radius))


def _simulated(radii: Sequence[float], theory: Theory, epoch: Epoch, seed: int) -> list[Matter]:
    """From four boxes of 128^3 particles, with 20 in the smallest sphere."""
    box = float(np.clip(75 * min(radii), max(150, 8 * max(radii)), 2000))
    recipe, densities = Recipe(box, 128, 10, epoch.redshift, theory.cosmology), []
    centres = np.random.default_rng(seed).uniform(0, box, (200_000, 3))
    for index in range(_SIMULATED_BOXES):
        particles = simulate_box(recipe, theory.power, seed, index).matter
        densities.append(matter.densities_in_spheres(particles, box, centres, radii, epoch))
    pdfs = [matter.histogram_pdfs(row, np.zeros(len(row), int))[0] for row in np.hstack(densities)]
    return [Matter(pdf, systematic=matter.MODEL_ERROR) for pdf in pdfs]


def _of_a_box(given: MatterBox, sample: Sample, epoch: Epoch, seed: int) -> list[Matter]:
    """From a user's box, and in the galaxies' own spheres if they are in that box."""
    box, radii, centres = given.box, sample.layout.radii, sample.layout.centres
    same_size = bool(np.isclose(sample.layout.box or 0, box))
    if not same_size:
        count = default_sphere_count(box**3, min(radii))
        centres = np.random.default_rng(seed).uniform(0, box, (count, 3))
    with concerning(given.label):
        if given.redshift is not None and epochs_differ(given.redshift, epoch.redshift, 0.03):
            raise InputError(
                f"is at z = {given.redshift:.3g} but the galaxies are at {epoch.redshift:.3g}; "
                "give matter of their time"
            )
        require_sound(given.field)
        densities = matter.densities_in_spheres(given.field, box, centres, radii, epoch)
    is_theirs, found = same_size and _is_their_box(given, sample, epoch), []
    for index, row in enumerate(densities):
        own = (
            matter.in_own_spheres(row, sample, index, sampled=given.sampled) if is_theirs else None
        )
        found.append(
            own or matter.in_another_box(row, centres, box, radii[index], sampled=given.sampled)
        )
    return found


def _is_their_box(given: MatterBox, sample: Sample, epoch: Epoch) -> bool:
    """Whether the matter is that of the galaxies' own box.

    Another box serves for a PDF, but their own is refused if it is turned, displaced or of another
    time.
    """
    field, box = given.field, given.box
    if epoch.distorted and given.particles and given.particles.has_velocities:
        field = distorted(given.particles, box, epoch.redshift, epoch.cosmology, 2)
    with concerning(f"against {given.label}"):
        modes, galaxies = coarse_modes([field, Particles(sample.positions % box)], box)
        timed = not shows_its_lattice(species_of(field), box, modes.radius, epoch.redshift)
        # Spheres of radius R respond most to k near 2/R.
        tolerance = harmless_offset(2 / min(sample.layout.radii))
        return are_related(galaxies, modes, box, tolerance, timed=timed)
