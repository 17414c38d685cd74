"""The cuts that make samples of a catalogue on the sky, and the checks that it can bear them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product

import numpy as np

from engine.cosmology.background import comoving_distance, luminosity_distance
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.catalogue.cleaning import placeholder_redshifts, require_single_spectra
from engine.counts_in_cells.catalogue.galaxies import (
    Galaxies,
    at_most_one,
    median_of,
    require_redshifts,
)
from engine.counts_in_cells.directions import nearest
from engine.counts_in_cells.sample import Cut, sample_label
from engine.errors import InputError
from engine.guards.repeated_rows import require_distinct_rows
from engine.guards.weights import require_possible_weights
from engine.workflows.survey.schema import SurveySettings

_STELLAR = 0.002  # stars have redshifts under this, and galaxies no usable distance
_LEAST_GALAXIES = 100
_COARSEST = 0.8  # radii; rounding to such steps moves b_hat by about 2%
_MEDIANS = {"absolute": (-32, -5), "apparent": (0, 35), "kcorrection": (-5, 5)}


@dataclass(frozen=True)
class CutCatalogue:
    """Galaxies, the cuts that have left them, and the directions (N, 3) of failed redshifts."""

    galaxies: Galaxies
    cuts: tuple[Cut, ...] = ()
    failed: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))

    def cut(self, name: str, kept: np.ndarray, *, as_failed: bool = False) -> "CutCatalogue":
        """Keep some rows, and refuse if too few are left."""
        cuts = (*self.cuts, Cut(name, int((~kept).sum()), int(kept.sum())))
        if kept.sum() < _LEAST_GALAXIES:
            removed = "; ".join(f"{each.removed} {each.name}" for each in cuts if each.removed)
            raise InputError(
                f"only {kept.sum()} galaxies are left, too few (removed: {removed or 'none'}); "
                f"loosen the cuts, or give {_LEAST_GALAXIES} or more"
            )
        lost = self.galaxies[~kept].directions if as_failed else np.empty((0, 3))
        failed = np.vstack([self.failed, lost[np.isfinite(lost).all(axis=1)]])
        return CutCatalogue(self.galaxies if kept.all() else self.galaxies[kept], cuts, failed)


def usable(galaxies: Galaxies, flags: Sequence[float] | None) -> CutCatalogue:
    """The rows with a position, a positive redshift that did not fail, and any weight."""
    require_redshifts(galaxies.redshift, "of redshifts")
    found = np.isfinite([galaxies.ra, galaxies.dec, galaxies.redshift]).all(axis=0)
    found &= np.greater(galaxies.redshift, 0)
    catalogue = CutCatalogue(galaxies[np.ones(len(galaxies), bool)])
    catalogue = catalogue.cut("without a position or a positive redshift", found, as_failed=True)
    if (zwarn := catalogue.galaxies.zwarn) is not None:
        if (zwarn % 1 > 0).any():
            raise InputError(
                "its ZWARN holds fractions, so it is not a set of warning bits; name the right "
                "column or none, as in --columns zwarn=none"
            )
        catalogue = catalogue.cut("with ZWARN other than 0", zwarn == 0, as_failed=True)
    if limits := flags or galaxies.good_flags:
        if catalogue.galaxies.flags is None:
            raise InputError("has no column of flags to cut on; name it, as in --columns flag=NAME")
        name = "with a flag outside {:g} to {:g}".format(*limits)
        catalogue = catalogue.cut(name, _between(catalogue.galaxies.flags, *limits), as_failed=True)
    for value in placeholder_redshifts(catalogue.galaxies):
        kept = catalogue.galaxies.redshift != value
        catalogue = catalogue.cut(f"with the placeholder redshift {value:g}", kept, as_failed=True)
    if not (far := catalogue.galaxies.redshift > _STELLAR).all():
        catalogue = catalogue.cut(f"at z < {_STELLAR}, as stars are", far)
    if (weights := catalogue.galaxies.weights) is not None:
        name = f"weights in {galaxies.weights_from}" if galaxies.weights_from else "weights"
        require_possible_weights(weights[~np.isnan(weights)], name)
        if at_most_one(weights):
            raise InputError(
                f"the {name} are all 1 or less, so they are not 1 over a completeness; swap "
                "`weights` (--weight) and `completeness` (--completeness), or invert them. If they "
                "are right, scale them to a mean of 1"
            )
        catalogue = catalogue.cut("without a positive weight", weights > 0)
    left = catalogue.galaxies
    require_distinct_rows([left.ra, left.dec, left.redshift], may_share=True)
    require_single_spectra(left)
    return catalogue


def _between(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Limits included. Single precision lets a limit equal a value that was stored so."""
    values = values.astype(np.float32)
    return (values >= np.float32(low)) & (values <= np.float32(high))


def _rounding_step(values: np.ndarray) -> float:
    """The least gap between the commonest values, if those few hold a quarter of all; else 0."""
    distinct, counts = np.unique(values, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    commonest = order[: max(8, 1 + np.searchsorted(np.cumsum(counts[order]), len(values) / 4))]
    commonest = commonest[counts[commonest] >= 5]
    if len(commonest) < 2 or counts[commonest].sum() < len(values) / 4:
        return 0.0
    return float(np.diff(np.sort(distinct[commonest])).min())


def require_fine_positions(galaxies: Galaxies, radius: float, cosmology: Cosmology) -> None:
    """Refuse coordinates so rounded that the galaxies lie in sheets, which pass for clustering."""
    z = float(np.median(galaxies.redshift))
    here, further = comoving_distance(np.array([z, z + 1e-3]), cosmology)
    for name, values, length in (
        ("redshifts", galaxies.redshift, (further - here) / 1e-3),
        ("right ascensions", galaxies.ra, np.radians(here)),
        ("declinations", galaxies.dec, np.radians(here)),
    ):
        if (step := _rounding_step(values)) * length > _COARSEST * radius:
            raise InputError(
                f"its {name} are rounded to {step:.2g}, or {step * length:.3g} Mpc/h, which would "
                f"pass for clustering in spheres of {radius:g}; give them with more digits, or use "
                f"a radius over {step * length / _COARSEST:.3g}"
            )


def _distance_modulus(redshift: np.ndarray | float, cosmology: Cosmology) -> np.ndarray:
    """m - (M - 5 log10 h), with no K-correction."""
    return 5 * np.log10(luminosity_distance(redshift, cosmology)) + 25


def _magnitudes(values: np.ndarray, role: str) -> np.ndarray:
    """A column of magnitudes, with NaN for marks such as -99, unless it cannot have this role."""
    low, high = _MEDIANS[role]
    known = np.where(abs(values) < 40, values, np.nan)
    if not low < (median := median_of(known)) < high:
        raise InputError(
            f"the column taken as `{role}` has median {median:.3g}, outside {low} to {high}; name "
            "the right one, as in --columns absolute=NAME or apparent=NAME,kcorrection=NAME"
        )
    return known if role == "kcorrection" else np.where(known * median > 0, known, np.nan)


def absolute_magnitudes(galaxies: Galaxies, cosmology: Cosmology) -> np.ndarray:
    """Those given, or else M - 5 log10 h from the apparent ones, less any K-correction."""
    if galaxies.absolute is not None:
        return _magnitudes(galaxies.absolute, "absolute")
    if galaxies.apparent is None:
        raise InputError(
            "has no column of magnitudes to cut on; name one, as in --columns absolute=NAME or "
            "apparent=NAME"
        )
    magnitudes = _magnitudes(galaxies.apparent, "apparent")
    if galaxies.k_correction is not None:
        magnitudes = magnitudes - _magnitudes(galaxies.k_correction, "kcorrection")
    return magnitudes - _distance_modulus(galaxies.redshift, cosmology)


@dataclass(frozen=True)
class SampleCuts:
    """What sets one sample apart: its redshifts, its limits on M + `evolution` z, and the (name,
    low, high) of other columns."""

    z_range: tuple[float, float]
    magnitude_cut: float | None = None
    bright_limit: float | None = None
    evolution: float = 0.0
    ranges: tuple[tuple[str, float, float], ...] = ()

    @property
    def ranges_text(self) -> str:
        """The ranges in words."""
        return ", ".join(_range_text(*each) for each in self.ranges)

    @property
    def label(self) -> str:
        """What the sample is called."""
        return sample_label(
            self.z_range, self.magnitude_cut, self.ranges_text, bright_limit=self.bright_limit
        )

    def select(self, catalogue: CutCatalogue, cosmology: Cosmology) -> CutCatalogue:
        """The sample's galaxies, unless the catalogue is too shallow for its magnitudes."""
        redshift = catalogue.galaxies.redshift
        inside = (redshift > self.z_range[0]) & (redshift <= self.z_range[1])
        catalogue = catalogue.cut("outside {:g} < z < {:g}".format(*self.z_range), inside)
        if self.magnitude_cut is not None:
            galaxies = catalogue.galaxies
            magnitudes = absolute_magnitudes(galaxies, cosmology)
            fields = np.zeros(len(galaxies)) if galaxies.fields is None else galaxies.fields
            for rows in (np.isfinite(magnitudes) & (fields == each) for each in np.unique(fields)):
                if rows.sum() >= _LEAST_GALAXIES:
                    own = magnitudes[rows], galaxies.redshift[rows]
                    self._require_depth(self.magnitude_cut, *own, cosmology)
            evolved = magnitudes + self.evolution * galaxies.redshift
            kept = evolved < self.magnitude_cut
            run = f" - {self.evolution:g} z" if self.evolution else ""
            name = f"not brighter than M = {self.magnitude_cut:g}{run}"
            if self.bright_limit is not None:
                kept &= evolved >= self.bright_limit
                name += f", or brighter than {self.bright_limit:g}{run}"
            catalogue = catalogue.cut(name, kept)
        for name, low, high in self.ranges:
            if name not in catalogue.galaxies.columns:
                raise InputError(f"has no column {name} to cut on; add it to the `columns`")
            kept = _between(catalogue.galaxies.columns[name], low, high)
            if _is_by_direction(catalogue.galaxies.directions, kept):
                raise InputError(
                    f"{_range_text(name, low, high)} picks parts of the sky, not a kind of galaxy, "
                    "so the rest would pass for voids; leave those parts out with a mask (--mask), "
                    "a veto (--veto) or limits (--rectangle)"
                )
            catalogue = catalogue.cut(f"without {_range_text(name, low, high)}", kept)
        return catalogue

    def _require_depth(
        self, cut: float, magnitudes: np.ndarray, redshifts: np.ndarray, cosmology: Cosmology
    ) -> None:
        """Refuse a cut that is fainter than a field reaches at the far end of the sample.

        The faintest of the farthest quarter mark the limit, whether it was set in flux or in M.
        """
        far = np.argsort(redshifts)[-max(len(redshifts) // 4, _LEAST_GALAXIES) :]
        limit = np.quantile(magnitudes[far] + _distance_modulus(redshifts[far], cosmology), 0.995)
        z = np.linspace(max(self.z_range[0], 1e-4), self.z_range[1], 500)
        reach = limit - _distance_modulus(z, cosmology) + self.evolution * z
        # Few galaxies are both the faintest and the farthest, so they fall short of a limit in M.
        if cut <= reach[-1] + 0.12 + 2 / np.sqrt(len(far)):
            return
        nearer = z[reach >= cut]
        is_flux_limited = len(nearer) and (magnitudes + self.evolution * redshifts > cut).any()
        raise InputError(
            f"the cut at M0 = {cut:g} is below the flux limit: at z = {z[-1]:.3g} the catalogue is "
            f"complete only to about {reach[-1]:.1f}; cut there or brighter"
            + (f", or stop at z = {nearer[-1]:.3g} (--z-range)" if is_flux_limited else "")
        )


def _is_by_direction(directions: np.ndarray, kept: np.ndarray) -> bool:
    """Whether neighbours on the sky share their fate, far more than those of one colour do."""
    some = slice(None, None, len(kept) // 5000 + 1)
    differ = kept[some] != kept[nearest(directions, directions[some], 2)[1][:, 1]]
    by_chance = 2 * kept.mean() * (1 - kept.mean())
    return bool(by_chance > 0.01 and differ.mean() < 0.3 * by_chance)


def _range_text(name: str, low: float, high: float) -> str:
    return f"{name} = {low:g}" if low == high else f"{name} = {low:g} to {high:g}"


def grid_of(edges: Sequence[float], settings: SurveySettings) -> Iterator[SampleCuts]:
    """Each redshift bin with each threshold and bin of magnitude, faintest first, and with each
    choice of one range for every column."""
    magnitudes: list[tuple[float | None, float | None]] = [
        *((cut, None) for cut in sorted(settings.magnitude_cuts, reverse=True)),
        *sorted(((max(each), min(each)) for each in settings.magnitude_bins), reverse=True),
    ]
    columns = [
        [(name, low, high) for low, high in ranges] for name, ranges in settings.ranges.items()
    ]
    for z_range, limits, ranges in product(
        pairwise(edges), magnitudes or [(None, None)], product(*columns)
    ):
        yield SampleCuts(z_range, *limits, settings.magnitude_evolution, ranges)
