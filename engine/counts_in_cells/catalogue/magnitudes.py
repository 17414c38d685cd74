"""Absolute magnitudes, from whichever magnitudes a catalogue has."""

import numpy as np

from engine.cosmology.background import luminosity_distance
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.catalogue.galaxies import Galaxies, median_of
from engine.errors import InputError

_MEDIANS = {"absolute": (-32, -5), "apparent": (0, 35), "kcorrection": (-5, 5)}


def distance_modulus(redshift: np.ndarray | float, cosmology: Cosmology) -> np.ndarray:
    """The distance modulus with no K-correction, for the luminosity distance D_L in Mpc/h.

    m - (M - 5 log10 h) = 5 log10 D_L + 25
    """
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
    """The absolute magnitudes (N,) as they are given, or else from the apparent ones.

        M - 5 log10 h = m - K - distance modulus

    K is any K-correction. A missing magnitude is NaN.
    """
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
    return magnitudes - distance_modulus(galaxies.redshift, cosmology)
