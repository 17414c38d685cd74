"""A catalogue of objects on the sky, with their positions and absolute magnitudes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from engine.cosmology.background import comoving_distance, luminosity_distance
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.directions import directions_of
from engine.data import require_shape
from engine.errors import InputError

_NEUTRAL = {"weights": 1.0, "zwarn": 0.0, "fields": 0.0}  # for a file that lacks the column

_ARRAYS = (
    *("ra", "dec", "redshift", "flags", "absolute", "apparent", "weights", "fields"),
    *("zwarn", "nz", "k_correction"),
)
_LARGEST_MEDIAN_REDSHIFT = 7

_MEDIANS = {"absolute": (-32, -5), "apparent": (0, 35), "kcorrection": (-5, 5)}


@dataclass(frozen=True)
class Galaxies:
    """A catalogue on the sky; every array is (N,), with NaN for a missing value.

    ra, dec: degrees. flags: of redshift quality, with any usual range of `good_flags`.
    absolute, apparent: magnitudes; `k_correction` is subtracted from apparent ones. weights: 1 over
    the completeness, made from the columns that `weights_from` spells out. fields: whole numbers.
    zwarn: other than 0 for a failed redshift. nz: the survey's mean density at each one's redshift.
    columns: any others by name, such as colours to cut on.
    """

    ra: np.ndarray
    dec: np.ndarray
    redshift: np.ndarray
    flags: np.ndarray | None = None
    absolute: np.ndarray | None = None
    apparent: np.ndarray | None = None
    weights: np.ndarray | None = None
    fields: np.ndarray | None = None
    good_flags: tuple[float, float] | None = None
    zwarn: np.ndarray | None = None
    nz: np.ndarray | None = None
    k_correction: np.ndarray | None = None
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    weights_from: str = ""

    def __post_init__(self) -> None:
        for name, values in (*self.arrays.items(), *self.columns.items()):
            require_shape(name, values, (len(self.ra),))
        if np.isinf(self.ra).any() or np.isinf(self.dec).any():
            raise InputError("has an infinite RA or Dec; mend or remove those rows")
        if (np.abs(self.dec) > 90).any() or (np.abs(self.ra) > 360).any():
            raise InputError(
                "has a Dec beyond 90 or an RA beyond 360 degrees; are the columns swapped?"
            )

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """The columns with a role that it has, by the names of their attributes."""
        return {name: values for name in _ARRAYS if (values := getattr(self, name)) is not None}

    @cached_property
    def directions(self) -> np.ndarray:
        """Unit vectors (N, 3)."""
        return directions_of(self.ra, self.dec)

    def __len__(self) -> int:
        return len(self.ra)

    def __getitem__(self, rows: np.ndarray) -> "Galaxies":
        def chosen(arrays: Mapping[str, np.ndarray]) -> dict:
            return {name: np.asarray(each)[rows] for name, each in arrays.items()}

        return replace(self, **chosen(self.arrays), columns=chosen(self.columns))


def median_of(values: np.ndarray) -> float:
    """The median of the values that are not missing, or NaN."""
    finite = np.asarray(values)[np.isfinite(values)]
    return float(np.median(finite)) if len(finite) else np.nan


def at_most_one(weights: np.ndarray) -> bool:
    """Whether weights vary, but none is over 1."""
    positive = weights[weights > 0]
    return len(positive) > 0 and positive.min() < positive.max() <= 1


def require_redshifts(values: np.ndarray, name: str) -> None:
    """Refuse a column whose values cannot be redshifts."""
    if not (median := median_of(values)) < _LARGEST_MEDIAN_REDSHIFT:
        raise InputError(
            f"the column {name} has median {median:.5g}, so it is not a redshift (a magnitude, or "
            "cz in km/s?); name the right one, as in --columns z=NAME or cz=NAME"
        )


def joined(catalogues: Sequence[Galaxies]) -> Galaxies:
    """Several files as one catalogue, in which no two of them share a field."""
    if len(catalogues) == 1:
        return catalogues[0]
    arrays: dict[str, Any] = {}
    for name in {name for each in catalogues for name in each.arrays}:
        in_all = all(name in each.arrays for each in catalogues)
        if name in ("flags", "k_correction") and not in_all:
            raise InputError(
                f"only some of the catalogues have a column of {name}; give them all one"
            )
        if in_all or name != "absolute":
            filler = _NEUTRAL.get(name, np.nan)
            parts = [each.arrays.get(name, np.full(len(each), filler)) for each in catalogues]
            arrays[name] = np.concatenate(parts)
    if len({each.good_flags for each in catalogues}) > 1:
        raise InputError("the catalogues' flags are on different scales; cut each on its own first")
    files = np.repeat(range(len(catalogues)), [*map(len, catalogues)])
    own = np.unique(arrays["fields"], return_inverse=True)[1] if "fields" in arrays else 0
    arrays["fields"] = files * (np.max(own) + 1) + own
    shared = [name for name in catalogues[0].columns if all(name in c.columns for c in catalogues)]
    return Galaxies(
        **arrays,
        good_flags=catalogues[0].good_flags,
        columns={name: np.concatenate([c.columns[name] for c in catalogues]) for name in shared},
        weights_from=" or ".join(dict.fromkeys(filter(None, (c.weights_from for c in catalogues)))),
    )


def comoving_positions(galaxies: Galaxies, cosmology: Cosmology) -> np.ndarray:
    """Positions (N, 3) in Mpc/h around the observer, taking each redshift for a distance."""
    return galaxies.directions * comoving_distance(galaxies.redshift, cosmology)[:, None]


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
