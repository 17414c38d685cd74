"""The PDF of the matter's density in spheres: from a model, or measured in a box."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from engine.cosmology.background import growth_rate, scale_factor
from engine.cosmology.linear import LinearPower, tophat_window
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.pdf import distribution
from engine.counts_in_cells.pdf.counts import Counts
from engine.counts_in_cells.pdf.distribution import Distribution
from engine.counts_in_cells.pdf.estimators import richardson_lucy
from engine.counts_in_cells.sample import Sample
from engine.counts_in_cells.spheres.counting import count_in_spheres, sphere_volume
from engine.counts_in_cells.spheres.jackknife import jackknife_regions
from engine.data import Field, Mesh, Modes, Particles
from engine.errors import InputError
from engine.estimates import jackknife_error
from engine.field.box_filling import Extent
from engine.field.modes import Painting, modes_of, reach_of
from engine.field.sphere import sphere_of
from engine.tracers.redshift_space import in_redshift_space

# Both are from particle-mesh matter at R = 4-8 Mpc/h and z = 0-1. The second is the fractional
# error in b_hat that a model, or the built-in simulator, leaves.
_S3, MODEL_ERROR = 3.2, 0.03
_STEPS = 400  # of a histogram of densities


@dataclass(frozen=True)
class Matter:
    """The matter's PDF at one radius, and the fractional error that it leaves in b_hat.

    If it was measured in the galaxies' own spheres, `without` holds the PDF less each jackknife
    region, and `densities` (kept,) holds the density in each sphere, unless that is too noisy.
    """

    pdf: Distribution
    systematic: float = 0.0
    without: Sequence[Distribution] = ()
    densities: np.ndarray | None = None


@dataclass(frozen=True)
class Epoch:
    """When a sample is, and whether it is `distorted` into redshift space."""

    cosmology: Cosmology
    redshift: float
    distorted: bool

    def positions(self, points: Particles) -> np.ndarray:
        """Where the points appear (N, 3). Any without velocities are taken to be there already."""
        if self.distorted and points.velocities is not None:
            return in_redshift_space(points, self.redshift, self.cosmology)
        return points.positions


def redshift_space_variance(power: LinearPower, radius: float, epoch: Epoch) -> float:
    """The matter's variance in spheres of this radius, in Mpc/h, in redshift space.

        sigma^2 = (1 + 2 f/3 + f^2/5) sigma_linear^2(R)

    `power` is the linear spectrum at the epoch, and f is the growth rate. Random motions cancel
    the nonlinear growth, so halofit's variance times this Kaiser factor would be far too large.
    """
    power.require_range(0.05 / radius, 5 / radius)
    f = growth_rate(scale_factor(epoch.redshift), epoch.cosmology)
    return float(power.tophat_variance(radius)) * (1 + 2 * f / 3 + f**2 / 5)


def model_pdfs(
    variances: Sequence[float], skewness: Sequence[float], *, lognormal: bool
) -> list[Distribution]:
    """A lognormal or skewed lognormal of each variance.

    `skewness` is S3 = <delta^3>/<delta^2>^2: one for all, one for each, or none for the default.
    """
    if lognormal:
        return [*map(distribution.lognormal, variances)]
    return [*map(distribution.skewed, variances, np.broadcast_to(skewness or _S3, len(variances)))]


def densities_in_spheres(
    field: Field, box: float, centres: np.ndarray, radii: Sequence[float], epoch: Epoch
) -> np.ndarray:
    """The matter (radii, C) in spheres around the `centres` (C, 3) in a periodic box.

    Lengths are in Mpc/h. Particles are counted in units of their mean mass, after any move into
    redshift space. A mesh gives 1 + delta.
    """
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
    """1 + delta (radii, C) at the centres, with delta(k) multiplied by the top-hat window W(kR)."""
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
    places = centres.T * (side / box)
    found = [scipy.ndimage.map_coordinates(mesh, places, mode="grid-wrap") for mesh in meshes]
    return np.maximum(1 + np.array(found), 0)


def histogram_pdfs(densities: np.ndarray, regions: np.ndarray) -> list[Distribution]:
    """The PDF of `densities` (C,) in spheres, and then the same without each of the `regions` (C,).

    The densities may have any mean. If all are in one region, there is only the first PDF.
    """
    lowest = max(densities.min(), 1e-3 * densities.mean())
    edges = np.append(0, np.geomspace(lowest, 1.0001 * densities.max(), _STEPS))
    steps = np.clip(np.searchsorted(edges, densities, "right") - 1, 0, _STEPS - 1)
    histograms = np.bincount(regions * _STEPS + steps, minlength=(regions.max() + 1) * _STEPS)
    histograms = histograms.reshape(-1, _STEPS)
    total = histograms.sum(axis=0)
    others = total - histograms if len(histograms) > 1 else ()
    return [Distribution.normalised(edges, each) for each in (total, *others)]


def _measured_pdfs(densities: np.ndarray, regions: np.ndarray, sampled: bool) -> list[Distribution]:
    """As `histogram_pdfs`, but less the shot noise if the particles are a random sample."""
    if not sampled:
        return histogram_pdfs(densities, regions)
    counts = Counts(np.rint(densities).astype(int), np.ones(len(densities)), regions)
    return [richardson_lucy(each, counts.sampling) for each in counts.jackknife]


def in_own_spheres(
    densities: np.ndarray, sample: Sample, index: int, *, sampled: bool
) -> Matter | None:
    """The matter of the galaxies' own box, at the radius with this `index`.

    `densities` (C,) are at all of the sample's centres. The matter is jackknifed with the galaxies,
    so that the sample variance which they share cancels. Returns None if the two are uncorrelated.
    """
    cells, counts = sample.layout.cells[index], sample.counts[index]
    densities = densities[cells.kept]
    if len(counts) <= 100 or not densities.std() * counts.std() > 0:
        return None
    if not np.corrcoef(densities, counts)[0, 1] > max(0.1, 5 / np.sqrt(cells.independent)):
        return None
    pdf, *without = _measured_pdfs(densities, sample.regions[index], sampled)
    # Noise in the matter would dilute a regression on it.
    noisy = sampled and densities.mean() > 0.03 * densities.var()
    return Matter(pdf, without=without, densities=None if noisy else densities)


def in_another_box(
    densities: np.ndarray, centres: np.ndarray, box: float, radius: float, *, sampled: bool
) -> Matter:
    """The matter of a box that the galaxies are not in, from its `densities` (C,) at `centres`.

    Lengths are in Mpc/h. Since b_hat goes as 1/sigma, its fractional error is half that of the
    box's variance, which comes from a jackknife.
    """
    regions = jackknife_regions(centres, box**3 / sphere_volume(radius))
    pdf, *without = _measured_pdfs(densities, regions, sampled)
    error = float(jackknife_error(np.array([each.moment(2) for each in without])))
    return Matter(pdf, systematic=error / pdf.moment(2) / 2)
