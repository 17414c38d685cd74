"""A cell index for neighbour searches in a periodic box."""

from dataclasses import dataclass

import numpy as np

from engine.parallel import shares, spread
from engine.simd import LANES, kernel


@dataclass(frozen=True)
class Columns:
    """Points sorted into side^2 square columns along z, each cut into `layers` cells.

    xyz: (3, N + LANES), padded for vector loads. Cell (i, j, l) holds starts[c]:starts[c + 1],
    with c = (i side + j) layers + l. order: (N,), where each point was before sorting.
    """

    xyz: np.ndarray
    starts: np.ndarray
    order: np.ndarray
    side: int
    layers: int
    box: float

    def sort_along_z(self) -> None:
        """Put the points of each cell in order of z. `order` no longer applies."""
        cells = shares(len(self.starts) - 1)
        spread(lambda part: _sort_along_z(self.xyz, self.starts[part.start : part.stop + 1]), cells)


def columns_of(
    positions: np.ndarray, box: float, side: int, layers: int = 1, real: type | None = None
) -> Columns:
    """Index points (N, 3) inside [0, box], keeping their precision unless `real` gives another."""
    xyz = np.zeros((3, len(positions) + LANES), real or positions.dtype)
    starts, order = _group(np.ascontiguousarray(positions), box, side, layers, xyz)
    return Columns(xyz, starts, order, side, layers, box)


@kernel
def _group(
    positions: np.ndarray, box: float, side: int, layers: int, xyz: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort by cell."""
    cells = np.empty(len(positions), np.uint32)
    across, along = side / box, layers / box
    for i in range(len(positions)):
        x, y = (
            min(int(positions[i, 0] * across), side - 1),
            min(int(positions[i, 1] * across), side - 1),
        )
        cells[i] = (x * side + y) * layers + min(int(positions[i, 2] * along), layers - 1)
    cursor = np.zeros(side * side * layers + 2, np.uint32)
    for cell in cells:
        cursor[cell + 2] += 1
    for i in range(1, len(cursor)):
        cursor[i] += cursor[i - 1]
    order = np.empty(len(positions), np.uint32)
    for i in range(len(positions)):
        order[cursor[cells[i] + 1]] = i
        cursor[cells[i] + 1] += 1
    for at in range(len(order)):
        i = order[at]
        xyz[0, at], xyz[1, at], xyz[2, at] = positions[i, 0], positions[i, 1], positions[i, 2]
    return cursor[:-1], order


@kernel
def _sort_along_z(xyz: np.ndarray, starts: np.ndarray) -> None:
    """Shell sort: most columns are short, and get a single pass of insertion."""
    x, y, z = xyz[0], xyz[1], xyz[2]
    for column in range(len(starts) - 1):
        first, end = np.int64(starts[column]), np.int64(starts[column + 1])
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
