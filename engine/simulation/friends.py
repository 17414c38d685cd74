"""Friends-of-friends groups in a periodic box."""

import numpy as np

from engine.errors import InputError
from engine.neighbours import columns_of
from engine.runtime.parallel import shares, spread
from engine.runtime.simd import LANES, kernel, lowest_bit, new_friends

_SHORT = 4 * LANES  # points that are quicker to try than to search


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
    parents = np.arange(index.xyz.shape[1], dtype=np.uint32)

    def link(first_row: int, end_row: int) -> None:
        _link(index.xyz, starts, index.side, box, linking_length, first_row, end_row, parents)

    # A row links to the next, so without its last row each share touches only its own points.
    parts = shares(index.side)
    spread(lambda part: link(part.start, part.stop - 1), parts)
    for part in parts:
        link(part.stop - 1, part.stop)
    centres, sizes = _groups(index.xyz, parents[: len(positions)], box, least_members)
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

    def join(first: int, end: int, low: int, high: int) -> None:
        """The points first:end with low:high, which is one column or else short."""
        searched, own, window = high - low > _SHORT, low == first, low
        for i in range(first, end):
            j, top = low, np.inf
            if searched and length < z[i] < box - length:
                while window < high and z[window] < z[i] - length:
                    window += 1
                j, top = window, z[i] + length
            j, root = i + 1 if own else j, parents[i]
            while j < high and z[j] <= top:
                centre = x[i], y[i], z[i]
                bits = new_friends(xyz, parents, j, high - j, centre, box, length**2, root)
                while bits:
                    friend = j + lowest_bit(bits)
                    a, b = _root(parents, root), _root(parents, friend)
                    parents[i] = parents[friend] = parents[max(a, b)] = root = min(a, b)
                    bits &= bits - 1
                j += 2 * LANES

    for row in range(first_row, end_row):
        here, below = row * side, (row + 1) % side * side
        for place in range(side):
            first, end = starts[here + place], starts[here + place + 1]
            for base, least in ((here, 0), (below, -1)):
                # Neighbouring columns of a row follow one another in memory.
                if 0 < place < side - 1:
                    low, high = starts[base + place + least], starts[base + place + 2]
                    if high - low <= _SHORT:
                        join(first, end, low, high)
                        continue
                for across in range(least, 2):
                    other = base + (place + across) % side
                    join(first, end, starts[other], starts[other + 1])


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
                nearest = origin + offset - box * np.rint(offset / box)
                centres[group, axis] += nearest / sizes[group]
    return centres, sizes
