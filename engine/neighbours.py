"""A cell index for neighbour searches in a periodic box."""

from dataclasses import dataclass

import numpy as np

from engine.runtime.parallel import shares, spread
from engine.runtime.simd import LANES, kernel, prefetch

_AHEAD = 24  # points between a prefetch and its use


@dataclass(frozen=True)
class Columns:
    """Points sorted into side^2 square columns along z, each cut into `layers` cells.

    xyz: (3, N + 2 LANES), padded for vector loads. Cell (i, j, l) holds starts[c]:starts[c + 1],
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
    """Index points (N, 3) inside [0, box], in the box's unit of length.

    They keep their precision, unless `real` gives another type.
    """
    positions, parts = np.ascontiguousarray(positions), shares(len(positions))
    cells = np.empty(len(positions), np.uint32)
    xyz = np.zeros((3, len(positions) + 2 * LANES), real or positions.dtype)
    spread(lambda part: _find_cells(positions[part], box, side, layers, cells[part]), parts)
    starts, order = _counting_sort(cells, side * side * layers)
    spread(lambda part: _gather(positions, order, part.start, part.stop, xyz), parts)
    return Columns(xyz, starts, order, side, layers, box)


@kernel
def _find_cells(
    positions: np.ndarray, box: float, side: int, layers: int, cells: np.ndarray
) -> None:
    """Fill `cells` (N,) with each point's cell. A point on a far face goes in the last one."""
    across, along = side / box, layers / box
    for i in range(len(positions)):
        x = min(int(positions[i, 0] * across), side - 1)
        y = min(int(positions[i, 1] * across), side - 1)
        cells[i] = (x * side + y) * layers + min(int(positions[i, 2] * along), layers - 1)


@kernel
def _counting_sort(cells: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each of `count` cells starts, (count + 1,), and the stable order (N,) by cell."""
    cursor = np.zeros(count + 2, np.uint32)
    for cell in cells:
        cursor[cell + 2] += 1
    for i in range(1, len(cursor)):
        cursor[i] += cursor[i - 1]
    order, last = np.empty(len(cells), np.uint32), len(cells) - 1
    for i in range(len(cells)):
        prefetch(cursor, cells[min(i + 2 * _AHEAD, last)] + 1)
        prefetch(order, cursor[cells[min(i + _AHEAD, last)] + 1])
        order[cursor[cells[i] + 1]] = i
        cursor[cells[i] + 1] += 1
    return cursor[:-1], order


@kernel
def _gather(
    positions: np.ndarray, order: np.ndarray, first: int, end: int, xyz: np.ndarray
) -> None:
    """Copy the points that are `first` to `end` in the order into the rows of `xyz`."""
    for at in range(first, end):
        prefetch(positions, 3 * np.int64(order[min(at + _AHEAD, end - 1)]))
        i = order[at]
        xyz[0, at], xyz[1, at], xyz[2, at] = positions[i, 0], positions[i, 1], positions[i, 2]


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
