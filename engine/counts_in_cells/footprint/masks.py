"""Masks: functions that give the completeness in any direction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.counts_in_cells.directions import angles_of

_LARGEST_FRACTION = 2
_PER_CENT = (20, 200)  # where the largest weight of a map in per cent lies

Mask = Callable[[np.ndarray], np.ndarray]
"""The completeness, from 0 to 1, in each direction (N, 3)."""


def rectangles_mask(rectangles: Sequence[Sequence[float]]) -> Mask:
    """The union of (RA from, RA to, Dec from, Dec to) in degrees. RA may run through zero."""

    def mask(directions: np.ndarray) -> np.ndarray:
        ra, dec = angles_of(directions)
        inside = np.zeros(len(ra), bool)
        for west, east, south, north in rectangles:
            width = (east - west) % 360 or 360
            inside |= ((ra - west) % 360 <= width) & (south <= dec) & (dec <= north)
        return inside.astype(float)

    return mask


def outside(holes: Mask) -> Mask:
    """A mask that is 0 in some holes and 1 elsewhere."""
    return lambda directions: (holes(directions) == 0).astype(float)


def completeness_of(directions: np.ndarray, masks: Sequence[Mask]) -> np.ndarray:
    """The product of some masks in each direction (N, 3)."""
    found = np.ones(len(directions))
    for mask in masks:
        inside = found > 0
        found[inside] *= mask(directions[inside])
    return found


def inside_masks(directions: np.ndarray, masks: Sequence[Mask]) -> np.ndarray:
    """Which directions (N, 3) every mask lets through."""
    return completeness_of(directions, masks) > 0


@dataclass(frozen=True)
class MaskFile:
    """A mask's format, and how many polygons, regions or pixels it lists, with any weights.

    `area` gives its weight in each direction, and 0 outside. `outline` is 1 in all its polygons,
    even those of no weight. `excluded` is 1 where the file itself says that nothing was observed.
    `column` names the weights, if the file had several columns of them. `name` is what notes call
    the file.
    """

    format: str
    count: int = 0
    weights: np.ndarray | None = None
    area: Mask | None = None
    outline: Mask | None = None
    excluded: Mask | None = None
    column: str | None = None
    name: str = ""

    @property
    def largest(self) -> float:
        """The largest weight."""
        return 1.0 if self.weights is None else float(self.weights.max(initial=0))

    @property
    def whole(self) -> float | None:
        """The weight of a complete area: 1, 100, or None if the weights look like neither."""
        if self.largest <= _LARGEST_FRACTION:
            return 1.0
        return 100.0 if _PER_CENT[0] <= self.largest <= _PER_CENT[1] else None

    @property
    def notes(self) -> list[str]:
        """How it is understood, unless as a footprint with a completeness from 0 to 1."""
        if not self.largest:
            return ["Every weight is zero, so it is a veto."]
        if self.whole == 100:
            return ["Its weights are taken for a completeness in per cent, if the galaxies agree."]
        if self.whole is None:
            return ["Its weights are not a completeness, unless the galaxies follow them."]
        return []
