"""Dropping the rows of a catalogue that are not usable galaxies, and refusing what is unsound."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.cosmology.background import LIGHT_SPEED, comoving_distance
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.catalogue.cuts import CutCatalogue, between
from engine.counts_in_cells.catalogue.galaxies import Galaxies, at_most_one, require_redshifts
from engine.counts_in_cells.directions import ARCSECOND, surface_density, tree_of
from engine.counts_in_cells.footprint.fields import unmingled
from engine.errors import InputError
from engine.guards.repeated_rows import require_distinct_rows
from engine.guards.weights import require_possible_weights

_LEAST_RANDOMS = 1000

_STELLAR = 0.002  # stars have redshifts under this, and galaxies no usable distance
_COARSEST = 0.8  # radii; rounding to such steps moves b_hat by about 2%

_MOST_PLACEHOLDERS = 3  # more values that stand out are a sign of rounding
_SAME_VELOCITY = 100  # km/s; two spectra of one galaxy mostly agree to this
_HARMLESS = 0.005  # repeats for each galaxy
_SAMPLE = 50_000


def _placeholder_redshifts(galaxies: Galaxies) -> list[float]:
    """Values that far more rows have than any others, all over the survey.

    The members of a group may share one redshift too, but they lie together.
    """
    values, counts = np.unique(galaxies.redshift, return_counts=True)
    if len(values) <= _MOST_PLACEHOLDERS:
        return []
    *commonest, usual = np.argsort(-counts)[: _MOST_PLACEHOLDERS + 1]

    def spread(rows: np.ndarray | slice) -> float:
        return float(galaxies.directions[rows].var(axis=0).sum())

    return [
        float(values[each])
        for each in commonest
        if counts[each] > 20 + 10 * counts[usual]
        and spread(galaxies.redshift == values[each]) > 0.01 * spread(slice(None))
    ]


def _require_single_spectra(galaxies: Galaxies) -> None:
    """Refuse a catalogue that lists galaxies again, at nearly the same position and redshift.

    True companions are as often found up to three times as far apart. Repeats are not.
    """
    rows = 10 * galaxies.dec % 1 < _SAMPLE / len(galaxies)  # stripes, so that pairs stay together
    velocities = LIGHT_SPEED * np.log1p(galaxies.redshift[rows]) / _SAME_VELOCITY
    points = np.column_stack([galaxies.directions[rows] / ARCSECOND, velocities])
    tree = tree_of(points)
    close, wider = np.diff(tree.count_neighbors(tree, [0, 1, 3])) / 2
    if close > max(10, _HARMLESS * len(points), 4 * wider):
        raise InputError(
            f"it has {100 * close / len(points):.2g} pairs in every 100 rows that agree to an "
            f"arcsecond and {_SAME_VELOCITY} km/s, as repeated spectra do, which would pass for "
            "clustering; keep one row for each galaxy, as with its primary spectrum"
        )


def usable(galaxies: Galaxies, flags: Sequence[float] | None) -> CutCatalogue:
    """The rows with a position, a true redshift and any weight.

    Redshifts have failed if their ZWARN is not 0, if their flag is outside the range `flags` or the
    catalogue's usual one, or if they are a placeholder. Stars are dropped, and repeats are refused.
    """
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
        catalogue = catalogue.cut(name, between(catalogue.galaxies.flags, *limits), as_failed=True)
    for value in _placeholder_redshifts(catalogue.galaxies):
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
    _require_single_spectra(left)
    return catalogue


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


def usable_randoms(randoms: Galaxies) -> Galaxies:
    """The randoms that have a direction and any weight.

    Those of separate `fields` are thinned to one density, and keep their fields. Those that share
    the sky are pooled.
    """
    randoms = randoms[np.isfinite(np.add(randoms.ra, randoms.dec))]
    if len(randoms) < _LEAST_RANDOMS:
        raise InputError(f"{len(randoms)} are too few to mark a footprint")
    if np.isfinite(randoms.redshift).any():
        require_redshifts(randoms.redshift, "of redshifts")
    if randoms.weights is not None:
        require_possible_weights(randoms.weights)
        randoms = randoms[randoms.weights > 0]
    require_distinct_rows([randoms.ra, randoms.dec, np.nan_to_num(randoms.redshift)])
    fields = None if randoms.fields is None else unmingled(randoms.directions, randoms.fields)
    if fields is None or not fields.any():
        return replace(randoms, fields=None)
    members = [fields == each for each in np.unique(fields)]
    densities = np.array([surface_density(randoms.directions[rows]) for rows in members])
    kept = np.random.default_rng(0).random(len(randoms)) < (densities.min() / densities)[fields]
    if (weights := randoms.weights) is not None:
        weights = weights / np.array([weights[rows].mean() for rows in members])[fields]
    return replace(randoms, weights=weights)[kept]
