"""Rows of a catalogue on the sky that are not galaxies of their own: placeholders and repeats."""

import numpy as np

from engine.cosmology.background import LIGHT_SPEED
from engine.counts_in_cells.catalogue.galaxies import Galaxies
from engine.counts_in_cells.directions import ARCSECOND
from engine.errors import InputError

_MOST_PLACEHOLDERS = 3  # more values that stand out are a sign of rounding
_SAME_VELOCITY = 100  # km/s; two spectra of one galaxy mostly agree to this
_HARMLESS = 0.005  # repeats for each galaxy
_SAMPLE = 50_000


def placeholder_redshifts(galaxies: Galaxies) -> list[float]:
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


def require_single_spectra(galaxies: Galaxies) -> None:
    """Refuse a catalogue that lists galaxies again, at nearly the same position and redshift.

    True companions are as often found up to three times as far apart. Repeats are not.
    """
    from scipy.spatial import cKDTree

    rows = 10 * galaxies.dec % 1 < _SAMPLE / len(galaxies)  # stripes, so that pairs stay together
    velocities = LIGHT_SPEED * np.log1p(galaxies.redshift[rows]) / _SAME_VELOCITY
    points = np.column_stack([galaxies.directions[rows] / ARCSECOND, velocities])
    tree = cKDTree(points, balanced_tree=False)
    close, wider = np.diff(tree.count_neighbors(tree, [0, 1, 3])) / 2
    if close > max(10, _HARMLESS * len(points), 4 * wider):
        raise InputError(
            f"it has {100 * close / len(points):.2g} pairs in every 100 rows that agree to an "
            f"arcsecond and {_SAME_VELOCITY} km/s, as repeated spectra do, which would pass for "
            "clustering; keep one row for each galaxy, as with its primary spectrum"
        )
