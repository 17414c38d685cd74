"""Friends-of-friends groups in a periodic box."""

import numpy as np

from engine.errors import InputError
from engine.neighbours import columns_of
from engine.parallel import shares, spread
from engine.simd import kernel


def friends_of_friends(
    positions: np.ndarray, box: float, linking_length: float, least_members: int
) -> tuple[np.ndarray, np.ndarray]:
    """Centres of mass (G, 3) and sizes (G,) of the groups among points (N, 3) inside [0, box].

    Points closer than the linking length share a group. Groups come largest first.
    """
    if not linking_length < box / 2:
        raise InputError("the linking length must be less than half the box")
    index = columns_of(
        positions, box, max(1, int(min(box / linking_length, len(positions) ** 0.5)))
    )
    index.sort_along_z()
    starts = index.starts.astype(np.int64)
    parents = np.arange(len(positions), dtype=np.uint32)

    def link(first_row: int, end_row: int) -> None:
        _link(index.xyz, starts, index.side, box, linking_length, first_row, end_row, parents)

    # A row links to the next, so without its last row each share touches only its own points.
    parts = shares(index.side)
    spread(lambda part: link(part.start, part.stop - 1), parts)
    for part in parts:
        link(part.stop - 1, part.stop)
    centres, sizes = _groups(index.xyz, parents, box, least_members)
    order = np.argsort(-sizes, kind="stable")
    return centres[order] % box, sizes[order]


@kernel
def _root(parents: np.ndarray, i: int) -> int:
    while parents[i] != i:
        parents[i] = parents[parents[i]]
        i = parents[i]
    return i


@kernel
def _link(
    xyz: np.ndarray,
    starts: np.ndarray,
    side: int,
    box: float,
    length: float,
    first_row: int,
    end_row: int,
    parents: np.ndarray,
) -> None:
    """Join each point in these rows of columns to its friends in its own column and four others."""
    x, y, z = xyz[0], xyz[1], xyz[2]
    for row in range(first_row, end_row):
        for place in range(side):
            first, end = starts[row * side + place], starts[row * side + place + 1]
            if first == end:
                continue
            for down, across in ((0, 0), (0, 1), (1, -1), (1, 0), (1, 1)):
                wraps_x = row + down == side
                wraps_y = (place + across == side) - (place + across < 0)
                other = (row + down - side * wraps_x) * side + place + across - side * wraps_y
                last = starts[other + 1]
                for wraps_z in range(-(z[first] < length), 1 + (z[end - 1] > box - length)):
                    itself = down == across == wraps_z == 0
                    i, low = first, starts[other]
                    # Two sorted lists, merged: whichever is behind by a linking length moves on.
                    while i < end and low < last:
                        gap = z[low] + wraps_z * box - z[i]
                        if abs(gap) >= length:
                            low += gap < 0
                            i += gap > 0
                            continue
                        for j in range(i + 1 if itself else low, last):
                            dz = z[j] + wraps_z * box - z[i]
                            if dz >= length:
                                break
                            dx, dy = x[j] + wraps_x * box - x[i], y[j] + wraps_y * box - y[i]
                            if dx * dx + dy * dy + dz * dz < length * length:
                                a, b = _root(parents, i), _root(parents, j)
                                parents[max(a, b)] = min(a, b)
                        i += 1


@kernel
def _groups(
    xyz: np.ndarray, parents: np.ndarray, box: float, least: int
) -> tuple[np.ndarray, np.ndarray]:
    """Centres and sizes. A parent always precedes its children, so one pass finds every root."""
    members = np.zeros(len(parents), np.int32)
    for i in range(len(parents)):
        parents[i] = parents[parents[i]]
        members[parents[i]] += 1
    roots = np.flatnonzero(members >= least)
    sizes = members[roots]
    group_of = members
    group_of[:] = -1
    for group in range(len(roots)):
        group_of[roots[group]] = group
    centres = np.zeros((len(roots), 3))
    for i in range(len(parents)):
        group = group_of[parents[i]]
        if group >= 0:
            for axis in range(3):
                origin = np.float64(xyz[axis, parents[i]])
                offset = xyz[axis, i] - origin
                centres[group, axis] += (origin + offset - box * np.rint(offset / box)) / sizes[
                    group
                ]
    return centres, sizes
