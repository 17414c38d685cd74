"""What a mask file holds, whatever its format."""

from dataclasses import replace
from functools import cache

import numpy as np

from engine.counts_in_cells.footprint.masks import MaskFile
from engine.counts_in_cells.footprint.polygons import Polygons


def observed(weights: np.ndarray) -> np.ndarray:
    """Weights with 0 for those that mark no data: NaN, infinite, negative or HEALPix's UNSEEN."""
    return np.where(np.isfinite(weights) & (weights > 0), weights, 0)


def mangle_file(name: str, count: int, polygons: Polygons) -> MaskFile:
    """A file of polygons. If none has any weight, they are holes."""
    weights = observed(polygons.weights)
    outline = replace(polygons, weights=np.ones(len(weights)))
    if not weights.any():
        return MaskFile(name, count, weights, excluded=outline)
    area = replace(polygons, weights=weights)
    return MaskFile(name, count, weights, area, None if weights.all() else outline)


@cache
def equatorial_axes(frame: str) -> np.ndarray:
    """The axes of one of astropy's frames, as rows: `vectors @ axes` are equatorial."""
    if frame == "icrs":
        return np.eye(3)
    from astropy.coordinates import SkyCoord

    return SkyCoord([0, 90, 0], [0, 0, 90], unit="deg", frame=frame).icrs.cartesian.xyz.value.T
