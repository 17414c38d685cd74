"""A sample's radial selection: what the files state, and any trend that gravity did not make."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.counts_in_cells.pdf.counts import Counts
from engine.counts_in_cells.selection.cosmic_variance import amplitude_of
from engine.counts_in_cells.selection.distance_steps import sphere_means
from engine.counts_in_cells.selection.nz_sources import Profile
from engine.counts_in_cells.selection.slab import FAINTEST, Slab
from engine.counts_in_cells.selection.trends import CONSTANT, Form, NullTest
from engine.counts_in_cells.spheres.jackknife import regions_of
from engine.errors import InputError
from engine.estimates import Estimate, jackknife_error

_RARE = 1e-3  # a trend that cosmic variance makes less often than this is selection
_PREFERENCE = 9.0  # the chi^2 by which an unusual reading of the files must fit better
_LARGEST_CHANGE = 10.0
_SPHERES = 40_000  # enough to measure a variance as well as a survey's volume allows


@dataclass(frozen=True)
class Radial:
    """A sample's density (fields, steps) over its mean, its kind, and how it was found.

    `change` is the factor by which it varies within a field, `levels` each field's mean if that
    was fitted, and `amplitude` that of the clustering by which trends were judged.
    """

    density: np.ndarray
    kind: str
    used: list[str]
    change: float
    levels: np.ndarray | None
    amplitude: float


@dataclass(frozen=True)
class Evidence:
    """A sample's galaxies, to hold against densities in its slab, and what is known beforehand.

    The galaxies have `positions` (N, 3), in Mpc/h, and `fields` (N,). `asked` is the source of n(z)
    that the user chose, and `least` is the form of trend that needs no evidence. The sample is
    `volume_limited` if a magnitude cut makes it so, and `shuffled` if the randoms have the
    galaxies' own redshifts. If `quiet`, nothing is asked or refused, as for a mock or plain counts.
    """

    slab: Slab
    positions: np.ndarray
    fields: np.ndarray
    asked: str | None
    least: Form
    volume_limited: bool
    shuffled: bool
    quiet: bool

    @cached_property
    def _counts(self) -> np.ndarray:
        """The number of galaxies (fields, steps)."""
        distances, edges = np.linalg.norm(self.positions, axis=1), self.slab.edges
        fields = range(len(self.slab.areas))
        return np.array([np.histogram(distances[self.fields == f], edges)[0] for f in fields])

    @property
    def own_density(self) -> np.ndarray:
        """The density (fields, steps) of the galaxies themselves, over its mean."""
        return self.slab.normalised(self._counts / self.slab.volumes)

    def null_test(self, density: np.ndarray, amplitude: float) -> NullTest:
        """The counts in shells against a density, for clustering of this amplitude."""
        counts, expected = (
            each.reshape(len(density), self.slab.shells, -1).sum(axis=2)
            for each in (self._counts, self.slab.volumes * density)
        )
        return NullTest(
            counts, expected * counts.sum() / expected.sum(), amplitude * self.slab.covariance
        )

    def fitted(self, density: np.ndarray, test: NullTest, form: Form) -> np.ndarray:
        """A density times the trend of some form that best fits its null `test`."""
        if form == CONSTANT:
            return density
        return self.slab.normalised(density * test.trend(form, density.shape[1]))

    @cached_property
    def _spheres(self) -> tuple[Slab, list[tuple[np.ndarray, np.ndarray]]]:
        """A slab of fewer spheres, and at each radius their counts and jackknife regions."""
        slab = self.slab.thinned(_SPHERES)
        return slab, [*zip(slab.layout.count(self.positions), regions_of(slab.layout), strict=True)]

    def variances(self, density: np.ndarray) -> dict[float, Estimate]:
        """The variance at each radius that is left when this density is divided out."""
        (slab, counted), found = self._spheres, {}
        for index, (counts, regions) in enumerate(counted):
            cells, factors = slab.layout.cells[index], slab.selection(density, index)
            seen = factors > FAINTEST
            if counts[seen].any() and len(np.unique(regions[seen])) > 1:
                exposure = (cells.exposure * factors)[seen]
                tally = Counts(counts[seen], exposure, regions[seen], scatter=cells.scatter)
                whole, *parts = (each.variance for each in tally.jackknife)
                found[cells.radius] = Estimate(whole, float(jackknife_error(np.array(parts))))
        return found

    def amplitude(self, density: np.ndarray) -> float:
        """The clustering's amplitude if this density is right, from the radius nearest to 8 Mpc/h.

        It is taken at the top of its error bar, since a small survey lacks the longest waves.
        """
        variances = self.variances(density)
        if not variances:
            return amplitude_of(1, 8)
        radius = min(variances, key=lambda each: abs(np.log(each / 8)))
        return amplitude_of(max(variances[radius].value + variances[radius].error, 0), radius)

    def shift(self, before: np.ndarray, after: np.ndarray) -> str | None:
        """How the variance differs between two densities, if by more than its error."""
        old, new = self.variances(before), self.variances(after)
        for radius in sorted(old.keys() & new.keys()):
            variance = old[radius]
            if abs(variance.value - new[radius].value) > variance.error:
                return (
                    f"the variance at R = {radius:g} from {variance.value:.3g} +- "
                    f"{variance.error:.2g} to {new[radius].value:.3g}"
                )
        return None


def radial_selection(
    evidence: Evidence, profiles: list[Profile], amplitude: float | None
) -> Radial:
    """The selection of some galaxies, given the readings of their files in `profiles`.

    The reading that fits them best is put to a null test against distance and field. A trend that
    is left is divided out only if cosmic variance cannot have made it. The `amplitude` of the
    clustering is measured unless it is given.
    """
    slab = evidence.slab
    profiles = [replace(each, density=slab.normalised(each.density)) for each in profiles]
    if amplitude is None:
        amplitude = min(evidence.amplitude(each.density) for each in profiles)
    tests = [evidence.null_test(each.density, amplitude) for each in profiles]
    misfits = np.array([test.misfit(evidence.least)[0] for test in tests])
    best = np.argmin(misfits + np.where([each.usual for each in profiles], 0, _PREFERENCE))
    profile, test = profiles[best], tests[best]
    form, verdict = _judged(evidence, profile, test)
    density = evidence.fitted(profile.density, test, form)
    if form.degree and test.chance_of_misfit(form) < _RARE:
        density = evidence.own_density
        verdict.append("No smooth curve follows it closely, so the galaxies' own n(z) is used.")
    kind = "fit" if profile.kind == "none" and form.degree else profile.kind
    change = _change(slab, density)
    if kind == "fit" and change > _LARGEST_CHANGE and not (evidence.shuffled or evidence.quiet):
        raise InputError(
            f"the sample's density changes by a factor of {change:.3g} across its redshift range, "
            "so it is not one kind of galaxy; narrow the range (--z-range), or make the sample "
            "volume-limited with a magnitude cut (--magnitude-cut)"
        )
    levels = np.average(density, axis=1, weights=slab.volumes) if form.own_levels else None
    used = [*profile.used, *verdict]
    return Radial(density, kind=kind, used=used, change=change, levels=levels, amplitude=amplitude)


def _judged(evidence: Evidence, profile: Profile, test: NullTest) -> tuple[Form, list[str]]:
    """The trend to divide out, and why. The `test` is that of the `profile`."""
    least, is_stated = evidence.least, profile.kind != "none"
    best, chance = test.best_form(least)
    if evidence.asked == "fit":
        several = len(evidence.slab.areas) > 1
        form = Form(max(best.degree, 2), own_levels=several, own_shapes=several)
        return form, ["n(z) is a smooth fit to the galaxies, as was asked."]
    if evidence.shuffled:
        return best, [
            "The randoms' redshifts are the galaxies' own and hold their structure, so n(z) is a "
            "smooth fit to them."
        ]
    if chance < _RARE and not evidence.asked:
        what = "What is left of the trend" if is_stated else "The trend"
        return best, [
            f"{what} with {_cause(best)} is beyond cosmic variance, so a smooth fit to the "
            "galaxies was divided out."
        ]
    if is_stated:
        said = []
    elif evidence.asked:
        said = ["n(z) is constant, as was asked."]
    elif evidence.volume_limited:
        said = ["n(z) is constant, since the magnitude cut makes the sample volume-limited."]
    else:
        said = ["n(z) is constant, since cosmic variance explains any trend."]
    is_open = not (is_stated or evidence.asked or evidence.volume_limited)
    if best == least or evidence.quiet or not (chance < _RARE or is_open):
        return least, said
    densities = (evidence.fitted(profile.density, test, form) for form in (least, best))
    if (shift := evidence.shift(*densities)) is None:
        return least, said
    if is_open:
        raise InputError(
            f"its density varies with {_cause(best)} in a way that may be structure or selection "
            f"(cosmic variance does as much with p = {chance:.1g}), and dividing that out moves "
            f"{shift}; say which with `selection` (--selection): none if the sample is "
            "volume-limited, or else fit or a table of n(z)"
        )
    fault = (
        f"a trend with {_cause(best)} is left that is beyond cosmic variance, and "
        f"dividing it out would move {shift}"
    )
    if is_stated:
        raise InputError(
            f"the galaxies do not follow the selection that was asked for: {fault}; give their "
            "own n(z), or fit, as `selection` (--selection)"
        )
    return least, [f"n(z) is constant, as was asked, though {fault}."]


def _cause(form: Form) -> str:
    """What a trend of this form depends on."""
    causes = {"distance": form.degree > 0, "field": form.own_levels}
    return " and ".join(name for name in causes if causes[name])


def _change(slab: Slab, density: np.ndarray) -> float:
    """The largest factor by which a field's density varies over the middle 94% of its volume."""
    means = np.average(density, axis=1, weights=slab.volumes)
    density, means = density[means > FAINTEST], means[means > FAINTEST]
    if not np.ptp(density, axis=1).any():
        return 1.0
    near, far = slab.edges[[0, -1]]
    bulk = np.cbrt(near**3 + (far**3 - near**3) * np.linspace(0.03, 0.97, 200))
    smooth = np.array([sphere_means(each, slab.edges, bulk, 8) for each in density])
    # The galaxies may all lie outside that middle, so the top is at least the mean.
    return float((smooth.max(axis=1).clip(means) / smooth.min(axis=1)).max())
