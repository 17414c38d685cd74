"""The matter's PDF in spheres: from a model, a table, a user's file or the built-in simulator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.cosmology.background import epochs_differ, growth_rate, scale_factor
from engine.cosmology.linear import halofit_power, tophat_window
from engine.cosmology.theory import Theory
from engine.counts_in_cells.biasing.conditional_mean import sampled_pdfs
from engine.counts_in_cells.biasing.measurement import Matter
from engine.counts_in_cells.pdf import distribution
from engine.counts_in_cells.pdf.counts import Counts
from engine.counts_in_cells.pdf.estimators import richardson_lucy
from engine.counts_in_cells.sample import Sample
from engine.counts_in_cells.spheres.counting import count_in_spheres, sphere_volume
from engine.counts_in_cells.spheres.jackknife import jackknife_regions
from engine.counts_in_cells.spheres.placing import default_sphere_count
from engine.data import Field, Mesh, Modes, Particles, Snapshot
from engine.errors import InputError, concerning
from engine.estimates import jackknife_error
from engine.field.box_filling import Extent
from engine.field.modes import Painting, modes_of, reach_of
from engine.field.resolution import shows_its_lattice
from engine.field.sphere import sphere_of
from engine.guards.pairing import are_related, harmless_offset
from engine.guards.points import require_sound
from engine.simulation.box import Recipe, simulate_box
from engine.tracers.redshift_space import distorted, in_redshift_space
from engine.workflows.suite.realisation import coarse_modes, species_of
from engine.workflows.survey.inputs import MatterBox
from engine.workflows.survey.schema import MatterTable

_S3, _MODEL_ERROR = 3.2, 0.03  # both from particle-mesh matter at R = 4-8 Mpc/h and z = 0-1
_SIMULATED_BOXES = 4


@dataclass(frozen=True)
class Epoch:
    """When the sample is, and whether it is in redshift space."""

    theory: Theory
    redshift: float
    distorted: bool

    def variance(self, radius: float) -> float:
        """Halofit's in real space; in redshift space, the linear one times the Kaiser factor.

        There, random motions cancel the nonlinear growth: halofit times Kaiser is far too large.
        """
        cosmology = self.theory.cosmology
        if not self.distorted:
            if self.theory.table:
                raise InputError(
                    "in real space the default matter model needs a cosmology, not a table; give "
                    "the matter's variance (--matter-variance), or use --matter simulation"
                )
            return float(halofit_power(cosmology, self.redshift).tophat_variance(radius))
        power = self.theory.power_at(self.redshift)
        power.require_range(0.05 / radius, 5 / radius)
        f = growth_rate(scale_factor(self.redshift), cosmology)
        return float(power.tophat_variance(radius)) * (1 + 2 * f / 3 + f**2 / 5)

    def positions(self, points: Particles) -> np.ndarray:
        """Where the points appear. Those with no velocities are taken to be there already."""
        if self.distorted and points.velocities is not None:
            return in_redshift_space(points, self.redshift, self.theory.cosmology)
        return points.positions


@dataclass(frozen=True)
class MatterInSpheres:
    """The matter for one radius. `densities` is there if it shares the galaxies' spheres."""

    matter: Matter
    densities: np.ndarray | None = None


def modelled(table: MatterTable, radii: Sequence[float], epoch: Epoch) -> list[Matter]:
    """A lognormal or skewed lognormal at each radius, of the given variance or the cosmology's."""
    variances = table.variance or [epoch.variance(radius) for radius in radii]
    error = 0.0 if table.variance else _MODEL_ERROR
    if table.model == "lognormal":
        return [Matter(distribution.lognormal(variance), error) for variance in variances]
    skewness = np.broadcast_to(table.skewness or _S3, len(radii))
    return [
        Matter(distribution.skewed(*pair), error) for pair in zip(variances, skewness, strict=True)
    ]


def densities_in_spheres(
    field: Field, box: float, centres: np.ndarray, radii: Sequence[float], epoch: Epoch
) -> np.ndarray:
    """The matter (radii, C) in spheres: in particles of the mean mass, or a mesh's 1 + delta."""
    if isinstance(field, Mesh | Modes):
        return _smoothed(field, box, centres, radii)
    totals, mass, extent = np.zeros((len(radii), len(centres))), 0.0, Extent(field.count)
    for chunk in field.chunks(epoch.distorted and field.has_velocities):
        weight = float(np.mean(chunk.weights, dtype=float))
        if np.std(chunk.weights) > 0.1 * weight:
            raise InputError(
                "its particles differ in mass; choose one of their `types`, or give a mesh"
            )
        totals += weight * count_in_spheres(epoch.positions(chunk), centres, radii, box)
        mass += weight * chunk.count
        extent.include(chunk.positions)
    extent.require_filling(box)
    return totals * (field.count / mass)


def _smoothed(
    field: Mesh | Modes, box: float, centres: np.ndarray, radii: Sequence[float]
) -> np.ndarray:
    from scipy.ndimage import map_coordinates

    reach = reach_of(field)
    if min(radii) < 0.99 * box / (2 * reach):
        raise InputError(
            f"its cells of {box / (2 * reach):.3g} Mpc/h are too coarse for spheres of "
            f"{min(radii):g}; use a finer mesh, particles, or a radius of a cell or more"
        )
    sphere, side = sphere_of(reach), int(np.ceil(2 * reach))
    delta = modes_of(field, box, reach, Painting(side)).delta
    k = 2 * np.pi / box * np.sqrt(sphere.n_sq)
    meshes = (sphere.meshes((delta * tophat_window(k * radius))[None], side)[0] for radius in radii)
    return np.maximum(
        [1 + map_coordinates(m, centres.T * (side / box), mode="grid-wrap") for m in meshes], 0
    )


def measured(densities: np.ndarray, *, sampled: bool, regions: np.ndarray | None = None) -> Matter:
    """The PDF of matter densities in spheres, and the same without each of the `regions`.

    If they are counts of a random sample of particles, the shot noise is taken out.
    """
    if not sampled:
        pdf, without = sampled_pdfs(densities, regions)
        return Matter(pdf, without=without)
    counts = Counts(np.rint(densities).astype(int), np.ones(len(densities)), regions)
    left_out = (None, *range(counts.regions if regions is not None else 0))
    pdf, *without = (richardson_lucy(counts.observed(each), counts.sampling) for each in left_out)
    return Matter(pdf, without=without)


def of_a_box(
    boxes: Sequence[MatterBox],
    epoch: Epoch,
    seed: int,
    sample: Sample,
    counts: Sequence[np.ndarray],
    regions: Sequence[np.ndarray],
) -> list[MatterInSpheres]:
    """From the user's box nearest in redshift.

    If it is the box that the galaxies are in, it is measured in their own spheres and jackknifed
    with them, so that the sample variance which they share cancels.
    """
    given = min(boxes, key=lambda each: abs((each.redshift or 0) - epoch.redshift))
    layout, radii = sample.layout, [cells.radius for cells in sample.layout.cells]
    alike, centres = bool(np.isclose(layout.box or 0, given.box)), layout.centres
    if not alike:
        count = default_sphere_count(given.box**3, min(radii))
        centres = np.random.default_rng(seed).uniform(0, given.box, (count, 3))
    with concerning(given.label):
        if given.redshift is not None and epochs_differ(given.redshift, epoch.redshift, 0.03):
            raise InputError(
                f"is at z = {given.redshift:.3g} but the galaxies are at {epoch.redshift:.3g}; "
                "give matter of their time"
            )
        require_sound(given.field)
        everywhere = densities_in_spheres(given.field, given.box, centres, radii, epoch)
    alike = alike and _is_their_box(given, sample, epoch)
    found = []
    for index, cells in enumerate(layout.cells):
        if alike and _correlated(
            ours := everywhere[index][cells.kept], counts[index], cells.independent
        ):
            matter = measured(ours, sampled=given.sampled, regions=regions[index])
            # Noise in the matter would dilute a regression on it.
            noisy = given.sampled and ours.mean() > 0.03 * ours.var()
            found.append(MatterInSpheres(matter, None if noisy else ours))
            continue
        parts = jackknife_regions(centres, given.box**3 / sphere_volume(cells.radius))
        own = measured(everywhere[index], sampled=given.sampled, regions=parts)
        variances = np.array([each.moment(2) for each in own.without])
        found.append(
            MatterInSpheres(
                Matter(own.pdf, float(jackknife_error(variances)) / own.pdf.moment(2) / 2)
            )
        )
    return found


def _is_their_box(given: MatterBox, sample: Sample, epoch: Epoch) -> bool:
    """Whether the matter is that of the galaxies' own box. Another box serves for a PDF, but their
    own is refused if it is turned, displaced or of another time."""
    field, box = given.field, given.box
    if epoch.distorted and isinstance(field, Particles | Snapshot) and field.has_velocities:
        field = distorted(field, box, epoch.redshift, epoch.theory.cosmology, 2)
    with concerning(f"against {given.label}"):
        matter, galaxies = coarse_modes([field, Particles(sample.positions % box)], box)
        timed = not shows_its_lattice(species_of(field), box, matter.radius, epoch.redshift)
        # Spheres of radius R respond most to k near 2/R.
        tolerance = harmless_offset(2 / min(cells.radius for cells in sample.layout.cells))
        return are_related(galaxies, matter, box, tolerance, timed=timed)


def _correlated(a: np.ndarray, b: np.ndarray, independent: float) -> bool:
    return (
        len(a) > 100
        and a.std() * b.std() > 0
        and np.corrcoef(a, b)[0, 1] > max(0.1, 5 / np.sqrt(independent))
    )


def simulated(radii: Sequence[float], epoch: Epoch, seed: int) -> list[Matter]:
    """From four boxes of 128^3 particles, with 20 in the smallest sphere."""
    box = float(np.clip(75 * min(radii), max(150, 8 * max(radii)), 2000))
    recipe, densities = Recipe(box, 128, 10, epoch.redshift, epoch.theory.cosmology), []
    centres = np.random.default_rng(seed).uniform(0, box, (200_000, 3))
    for index in range(_SIMULATED_BOXES):
        particles = simulate_box(recipe, epoch.theory.power, seed, index).matter
        densities.append(densities_in_spheres(particles, box, centres, radii, epoch))
    return [
        replace(measured(row, sampled=False), systematic=_MODEL_ERROR)
        for row in np.hstack(densities)
    ]
