"""Exact counts of points in spheres of several radii."""

from collections.abc import Sequence

import numpy as np

from engine.data import Particles, positive_numbers
from engine.errors import InputError
from engine.neighbours import Columns, columns_of
from engine.runtime.parallel import shares, spread, stream, thread_count
from engine.runtime.simd import LANES, count_within, kernel

_RADII_AT_ONCE = 8


def sphere_volume(radius: float) -> float:
    """The volume of a sphere, (4/3) pi R^3."""
    return 4 / 3 * np.pi * radius**3


def count_in_spheres(
    points: np.ndarray, centres: np.ndarray, radii: Sequence[float], box: float | None = None
) -> np.ndarray:
    """Counts (radii, C) of points (N, 3) at or within each radius of the centres (C, 3).

    Distances are worked out in double precision, and are periodic if there is a `box`.
    """
    points, centres = (Particles(np.asarray(each)).positions for each in (points, centres))
    radii = np.ravel(radii).tolist()
    if not (largest := max(positive_numbers(radii, "radii"), default=0)):
        raise InputError("give one or more radii, in Mpc/h")
    if box is not None and not largest < box / 2 < np.inf:
        raise InputError(
            f"a radius of {largest:g} Mpc/h does not fit a box of {box:g}; use under half"
        )
    counts = np.zeros((len(radii), len(centres)), np.int32)
    if len(points) == 0 or len(centres) == 0:
        return counts
    if box is None:  # In a box with a margin, nothing wraps.
        origin = np.floor(np.minimum(points.min(axis=0), centres.min(axis=0)), dtype=float)
        points, centres = points - origin, centres - origin
        box = float(max(points.max(), centres.max())) + 2.01 * largest
    # Columns a little wider than a sphere's radius; narrower where that saves enough distances.
    per_cube = len(points) * (largest / box) ** 3
    side = int(np.clip(box / largest / 1.0001 * (1 if per_cube < 30 else 2), 1, 512))
    layers = int(np.clip(4 * box / largest, 1, max(1, (len(points) + 2**20) / side**2)))
    index, spheres = stream(
        lambda job: columns_of(_wrapped(job[0], box), box, side, job[1], np.float64),
        [(points, layers), (centres, max(1, layers // 8))],
        at_once=2 if 1 / 3 < len(points) / len(centres) < 3 else 1,
    )
    for first in range(0, len(radii), _RADII_AT_ONCE):
        rows = slice(first, first + _RADII_AT_ONCE)
        limits = tuple(float(radius) ** 2 for radius in radii[rows])
        _count_all(index, spheres, limits, counts[rows])
    return counts


def _wrapped(positions: np.ndarray, box: float) -> np.ndarray:
    low, high = positions.min(), positions.max()
    if not np.isfinite([low, high]).all():
        raise InputError("the positions hold NaN or infinity; remove those rows")
    if positions.dtype not in (np.float32, np.float64):
        positions = positions.astype(float)
    return positions if low >= 0 and high <= box else np.mod(positions, box, dtype=float)


def _count_all(
    index: Columns, spheres: Columns, limits: tuple[float, ...], counts: np.ndarray
) -> None:
    """Fill `counts` (limits, C) with the points within each of some squared radii."""
    points = index.xyz, index.starts, index.side, index.layers, index.box
    zeros = (0,) * len(limits)

    def count(part: slice) -> None:
        _count(*points, spheres.xyz, spheres.order, part.start, part.stop, limits, zeros, counts)

    spread(count, shares(len(spheres.order), 4 * thread_count()))


@kernel
def _count(
    xyz: np.ndarray,
    starts: np.ndarray,
    side: int,
    layers: int,
    box: float,
    centres: np.ndarray,
    order: np.ndarray,
    first: int,
    end: int,
    limits: tuple[float, ...],
    zeros: tuple[int, ...],
    counts: np.ndarray,
) -> None:
    """Visit the cells of each periodic image that a sphere's bounding cube touches."""
    reach = np.sqrt(max(limits)) * (1 + 1e-9) + 1e-12 * box
    across, along = side / box, layers / box

    def cells(centre: float, scale: float, count: int) -> tuple[int, int]:
        return max(0, int((centre - reach) * scale)), min(count, int((centre + reach) * scale) + 1)

    for sphere in range(first, end):
        x, y, z = centres[0, sphere], centres[1, sphere], centres[2, sphere]
        totals = zeros
        for image_x in range(-(x + reach > box), 1 + (x < reach)):
            for image_y in range(-(y + reach > box), 1 + (y < reach)):
                for image_z in range(-(z + reach > box), 1 + (z < reach)):
                    centre = x + image_x * box, y + image_y * box, z + image_z * box
                    low_x, high_x = cells(centre[0], across, side)
                    low_y, high_y = cells(centre[1], across, side)
                    low_z, high_z = cells(centre[2], along, layers)
                    for i in range(low_x, high_x):
                        for j in range(low_y, high_y):
                            column = (i * side + j) * layers
                            at = np.int64(starts[np.uint64(column + low_z)])
                            stop = np.int64(starts[np.uint64(column + high_z)])
                            while at < stop:
                                totals = count_within(xyz, at, stop - at, centre, limits, totals)
                                at += LANES
        for row in range(len(limits)):
            counts[row, order[sphere]] = totals[row]
