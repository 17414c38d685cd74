"""A catalogue of objects on the sky."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from engine.counts_in_cells.directions import directions_of
from engine.data import require_shape
from engine.errors import InputError

ARRAYS = (
    *("ra", "dec", "redshift", "flags", "absolute", "apparent", "weights", "fields"),
    *("zwarn", "nz", "k_correction"),
)
_LARGEST_MEDIAN_REDSHIFT = 7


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
        return {name: values for name in ARRAYS if (values := getattr(self, name)) is not None}

    @cached_property
    def directions(self) -> np.ndarray:
        """Unit vectors (N, 3)."""
        return directions_of(self.ra, self.dec)

    def __len__(self) -> int:
        return len(self.ra)

    def __getitem__(self, rows: np.ndarray) -> "Galaxies":
        chosen: dict[str, Any] = {
            name: np.asarray(each)[rows] for name, each in self.arrays.items()
        }
        others = {name: np.asarray(each)[rows] for name, each in self.columns.items()}
        return replace(self, **chosen, columns=others)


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
