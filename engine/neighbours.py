"""A cell index for neighbour searches in a periodic box."""

from dataclasses import dataclass

import numpy as np

from engine.parallel import shares, spread
from engine.simd import kernel


@dataclass(frozen=True)
class Columns:
    """Points sorted into side^2 square columns along z, and by z inside each.

    xyz: (3, N), wrapped into the box. Column (i, j) holds starts[c]:starts[c + 1], with
    c = i side + j.
    """

    xyz: np.ndarray
    starts: np.ndarray
    side: int
    box: float


def columns_of(positions: np.ndarray, box: float, least_width: float) -> Columns:
    """Index points (N, 3) inside [0, box] in columns at least `least_width` wide."""
    side = max(1, min(int(box / least_width), int(np.sqrt(len(positions)))))
    xyz, starts = _group(np.ascontiguousarray(positions), side / box, side)
    spread(lambda part: _sort_along_z(xyz, starts[part.start : part.stop + 1]), shares(side**2))
    return Columns(xyz, starts, side, box)


@kernel
def _group(positions: np.ndarray, scale: float, side: int) -> tuple[np.ndarray, np.ndarray]:
    columns = np.empty(len(positions), np.uint32)
    cursor = np.zeros(side * side + 2, np.int64)
    for i in range(len(positions)):
        x, y = int(positions[i, 0] * scale), int(positions[i, 1] * scale)
        columns[i] = min(x, side - 1) * side + min(y, side - 1)
        cursor[columns[i] + 2] += 1
    cursor = np.cumsum(cursor)
    xyz = np.empty((3, len(positions)), positions.dtype)
    for i in range(len(positions)):
        at = cursor[columns[i] + 1]
        cursor[columns[i] + 1] += 1
        xyz[0, at], xyz[1, at], xyz[2, at] = positions[i, 0], positions[i, 1], positions[i, 2]
    return xyz, cursor[:-1]


@kernel
def _sort_along_z(xyz: np.ndarray, starts: np.ndarray) -> None:
    """Shell sort: most columns are short, and get a single pass of insertion."""
    x, y, z = xyz[0], xyz[1], xyz[2]
    for column in range(len(starts) - 1):
        first, end = starts[column], starts[column + 1]
        gap = 1
        while gap < (end - first) // 9:
            gap = 3 * gap + 1
        while gap > 0:
            for i in range(first + gap, end):
                moved = x[i], y[i], z[i]
                j = i
                while j - gap >= first and z[j - gap] > moved[2]:
                    x[j], y[j], z[j] = x[j - gap], y[j - gap], z[j - gap]
                    j -= gap
                x[j], y[j], z[j] = moved
            gap //= 3
