"""Directions on the sky as unit vectors, their neighbours and their surface density."""

import numpy as np
import scipy

from engine.runtime.parallel import thread_count

SQUARE_DEGREES = (180 / np.pi) ** 2
ARCSECOND = np.radians(1 / 3600)


def directions_of(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    """Unit vectors (..., 3) from right ascensions and declinations (...), in degrees."""
    ra, dec = np.radians(ra, dtype=float), np.radians(dec, dtype=float)
    return np.stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)], axis=-1)


def angles_of(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Right ascensions (N,), from 0 to 360, and declinations (N,) of vectors, in degrees."""
    x, y, z = directions.T
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))


def tree_of(points: np.ndarray, box: float | None = None) -> "scipy.spatial.cKDTree":
    """A k-d tree of some points (N, D), which is periodic if there is a `box`."""
    # A tiny negative coordinate wraps to the box's side itself, so it is wrapped twice.
    wrapped = points % box % box if box else points
    return scipy.spatial.cKDTree(wrapped, balanced_tree=False, boxsize=box)


def nearest(
    among: np.ndarray, to: np.ndarray, count: int = 1, within: float = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """The distances to, and indices of, the `count` vectors of `among` nearest to each of `to`.

    Both are (N,) for one neighbour and (N, count) for more. A distance beyond `within` is infinite.
    Between directions the distance is the chord, which is nearly the angle in radians.
    """
    return tree_of(among).query(to, count, distance_upper_bound=within, workers=thread_count())


def local_densities(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sample (S, 3) of some directions, and how many (S,) there are per steradian around each.

    The density is k/(pi theta^2), where theta is the angle to the k-th neighbour and k is 200.
    """
    sample, neighbours = directions[:: len(directions) // 2000 + 1], min(200, len(directions) - 1)
    distances = nearest(directions, sample, neighbours + 1)[0][:, -1]
    return sample, neighbours / (np.pi * np.maximum(distances, 1e-9) ** 2)


def surface_density(directions: np.ndarray) -> float:
    """Points per steradian where there are any: the median around a sample of them."""
    return float(np.median(local_densities(directions)[1]))
