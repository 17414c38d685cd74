"""Shapes on the sky as mangle describes them, and which directions lie in them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.errors import InputError
from engine.runtime.parallel import shares, spread
from engine.runtime.simd import kernel

_FEW_TESTS = 256  # of one direction against one polygon; a group that needs no more is not split


@dataclass(frozen=True)
class Polygons:
    """Polygon p is the intersection of caps[starts[p] : starts[p + 1]], and has weights[p].

    A cap (x, y, z, cm) holds the directions with 1 - cos(angle to x, y, z) < cm or, if cm is
    negative, the others. A polygon with any corners[corner_starts[p] : corner_starts[p + 1]] is
    also confined by the great circles that join them. Where polygons overlap, the later one counts.
    """

    caps: np.ndarray
    starts: np.ndarray
    corners: np.ndarray
    corner_starts: np.ndarray
    weights: np.ndarray

    def __call__(self, directions: np.ndarray) -> np.ndarray:
        """The weight in each direction (N, 3), or 0 outside every polygon."""
        chords = np.sqrt(2 * abs(self.caps[:, 3]))
        shapes = self.caps, chords, self.starts, self.corners, self.corner_starts
        parts = [np.array(directions[part], float, order="C") for part in shares(len(directions))]
        found = np.concatenate(spread(lambda part: _last_holders(*shapes, part), parts))
        return np.append(self.weights, 0.0)[found]


def polygons_of(
    caps: Sequence[np.ndarray], weights: np.ndarray, corners: Sequence[np.ndarray] = ()
) -> Polygons:
    """Polygons from each one's caps (K, 4) and, if any has them, each one's corners (V, 3)."""
    sizes = [*map(len, corners)] if corners else np.zeros(len(caps), int)
    return Polygons(
        caps=np.concatenate([np.empty((0, 4)), *caps], dtype=float),
        starts=np.cumsum([0, *map(len, caps)]),
        corners=np.concatenate([np.empty((0, 3)), *corners]),
        corner_starts=np.cumsum([0, *sizes]),
        weights=np.asarray(weights, float),
    )


def circle_caps(centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Caps (..., 4) within some radii, in degrees, of unit vectors; beyond any negative radius."""
    heights = np.sign(radii) * 2 * np.sin(np.radians(radii) / 2) ** 2
    return np.concatenate([centres, heights[..., None]], axis=-1)


def rectangle_caps(west: float, east: float, south: float, north: float) -> np.ndarray:
    """The caps (4, 4) of a rectangle in degrees, which is at most 180 wide."""
    west, east, south, north = np.radians([west, east, south, north])
    meridians = (-np.sin(west), np.cos(west), 0, 1), (-np.sin(east), np.cos(east), 0, -1)
    parallels = (0, 0, 1, 1 - np.sin(south)), (0, 0, -1, 1 + np.sin(north))
    return np.array([*meridians, *parallels])


def bounding_caps(corners: np.ndarray) -> np.ndarray:
    """A cap (N, 1, 4) around each of some outlines (N, V, 3)."""
    centres = corners.sum(axis=1, keepdims=True)
    centres /= np.maximum(np.linalg.norm(centres, axis=2, keepdims=True), 1e-300)
    heights = ((corners - centres) ** 2).sum(axis=2, keepdims=True).max(axis=1, keepdims=True) / 2
    if heights.max() >= 1:
        raise InputError("has a polygon that is wider than a hemisphere; split it")
    return np.concatenate([centres, heights], axis=2)


@kernel
def _touches(
    caps: np.ndarray, chords: np.ndarray, first: int, last: int, point: np.ndarray, reach: float
) -> bool:
    """Whether each of caps[first:last] comes within a distance `reach` of a point."""
    for c in range(first, last):
        x, y, z = caps[c, 0] - point[0], caps[c, 1] - point[1], caps[c, 2] - point[2]
        distance = np.sqrt(x**2 + y**2 + z**2)
        if (distance - chords[c] if caps[c, 3] >= 0 else chords[c] - distance) > reach:
            return False
    return True


@kernel
def _encloses(corners: np.ndarray, point: np.ndarray) -> bool:
    """Whether an outline crosses a half circle from a point to its antipode an odd number of times.

    The half circle lies in the plane through the point that is normal to (nx, ny, 0).
    """
    x, y, z = point
    nx, ny = (-y, x) if x or y else (1.0, 0.0)
    inside = False
    for i in range(len(corners)):
        ax, ay, az = corners[i - 1, 0] - x, corners[i - 1, 1] - y, corners[i - 1, 2] - z
        bx, by, bz = corners[i, 0] - x, corners[i, 1] - y, corners[i, 2] - z
        side = nx * ax + ny * ay > 0
        if side != (nx * bx + ny * by > 0):
            turn = x * (ay * bz - az * by) + y * (az * bx - ax * bz) + z * (ax * by - ay * bx)
            inside ^= (turn > 0) == side
    return inside


@kernel
def _ball(points: np.ndarray, centre: np.ndarray) -> tuple[float, int]:
    """Find the centre of a box around some points; return its half diagonal and longest axis."""
    squared, longest, widest = 0.0, 0, 0.0
    for axis in range(3):
        low = high = points[0, axis]
        for i in range(len(points)):
            low, high = min(low, points[i, axis]), max(high, points[i, axis])
        centre[axis] = (low + high) / 2
        squared += (high - low) ** 2
        if high - low > widest:
            longest, widest = axis, high - low
    return np.sqrt(squared) / 2, longest


@kernel
def _split(points: np.ndarray, rows: np.ndarray, axis: int, limit: float) -> int:
    """Move the points below a limit on one axis to the front, with their rows, and count them."""
    below = 0
    for i in range(len(points)):
        if points[i, axis] < limit:
            rows[i], rows[below] = rows[below], rows[i]
            for k in range(3):
                points[i, k], points[below, k] = points[below, k], points[i, k]
            below += 1
    return below


@kernel
def _last_holders(
    caps: np.ndarray,
    chords: np.ndarray,
    starts: np.ndarray,
    corners: np.ndarray,
    corner_starts: np.ndarray,
    points: np.ndarray,
) -> np.ndarray:
    """The last polygon that holds each point, or -1. The points are reordered in place.

    Groups of points are halved again and again, and each keeps only the polygons that touch it, so
    the time grows with the sum of the two numbers and not their product.
    """
    found, rows, centre = np.full(len(points), -1), np.arange(len(points)), np.empty(3)
    groups = [(0, len(points), np.arange(len(starts) - 1))]
    while groups and len(points):
        first, last, given = groups.pop()
        reach, axis = _ball(points[first:last], centre)
        near, count = np.empty_like(given), 0
        for p in given:
            if _touches(caps, chords, starts[p], starts[p + 1], centre, reach + 1e-12):
                near[count] = p
                count += 1
        if count > 2 and count * (last - first) > _FEW_TESTS and reach > 1e-12:
            middle = first + _split(points[first:last], rows[first:last], axis, centre[axis])
            groups.append((first, middle, near[:count]))
            groups.append((middle, last, near[:count]))
            continue
        for p in near[:count]:
            outline = corners[corner_starts[p] : corner_starts[p + 1]]
            for i in range(first, last):
                if _touches(caps, chords, starts[p], starts[p + 1], points[i], 0.0) and (
                    len(outline) == 0 or _encloses(outline, points[i])
                ):
                    found[rows[i]] = p
    return found
