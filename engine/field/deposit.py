"""The compiled loops of mass assignment.

They work on a mesh padded by order - 1 cells at the top of each axis, so that no stencil wraps,
with density and momenta interleaved, so that one vector addition paints a stencil's row along z.
Particles go in blocks, whose cells come from a vectorised loop.

`stencil` is any tuple of length `order`. Its length is part of its type, which unrolls the loops.
"""

import numpy as np

from engine.runtime.simd import add_outer, kernel, prefetch

BLOCK = 256
_AHEAD = 16  # particles between a prefetch of the mesh and its use
# Neighbours in a snapshot share cells, and an addition to a cell must wait for the one before it.
_TURNS = np.arange(BLOCK + _AHEAD, dtype=np.uint32) * 37 % BLOCK
_ONE, _HALF = np.float32(1), np.float32(0.5)


@kernel
def locate(
    coordinates: np.ndarray,
    scale: np.floating,
    shift: np.floating,
    side: int,
    cells: np.ndarray,
    fractions: np.ndarray,
) -> bool:
    """Split each coordinate * scale + shift into a wrapped cell and a fraction.

    Returns False if any is NaN or more than a box outside the box.
    """
    wrap, low, high = np.int32(side), np.float32(-side), np.float32(2 * side)
    inside = True
    for i in range(len(coordinates)):
        u = coordinates[i] * scale + shift
        inside &= (u >= low) & (u < high)
        floor = np.floor(u)
        fractions[i] = u - floor
        cell = np.int32(floor)
        cell = np.int32(cell + wrap) if cell < 0 else cell
        cells[i] = np.int32(cell - wrap) if cell >= wrap else cell
    return inside


@kernel
def _taps(f: np.float32, order: int) -> tuple[np.float32, np.float32, np.float32]:
    """CIC (order 2) or TSC (order 3) weights of successive cells along one axis."""
    g = _ONE - f
    if order == 2:
        return g, f, np.float32(0)
    return _HALF * g * g, _HALF + f * g, _HALF * f * f


@kernel
def _pick(
    order: int, cells: np.ndarray, size: int, owned: np.ndarray | None, picked: np.ndarray
) -> int:
    """List, in their turns, the particles of a block whose stencils reach an owned plane."""
    count = 0
    for i in _TURNS[:BLOCK]:
        picked[count] = i
        if i < size:
            count += owned is None or owned[cells[3 * i]] | owned[cells[3 * i] + order - 1]
    return count


@kernel
def _spill(
    padded: np.ndarray,
    order: int,
    corner: np.ndarray,
    owned: np.ndarray | None,
    full: float,
    out: np.ndarray,
) -> int:
    """Empty one stencil's cells that hold more than `full` into rows (x, y, z, values) of `out`."""
    count = 0
    for x in range(corner[0], corner[0] + order):
        if owned is not None and not owned[x]:
            continue
        for y in range(corner[1], corner[1] + order):
            for z in range(corner[2], corner[2] + order):
                if abs(padded[x, y, z, 0]) > full:
                    out[count, 0], out[count, 1], out[count, 2] = x, y, z
                    for channel in range(padded.shape[3]):
                        out[count, 3 + channel] = padded[x, y, z, channel]
                        padded[x, y, z, channel] = 0
                    count += 1
    return count


@kernel
def deposit(
    padded: np.ndarray,
    stencil: tuple[int, ...],
    owned: np.ndarray | None,
    positions: np.ndarray,
    velocities: np.ndarray | None,
    weights: np.ndarray,
    scale: np.floating,
    shift: np.floating,
    full: float,
    spilled: np.ndarray,
) -> int:
    """Add particles to those x planes of `padded` (x, y, z, channels) that `owned` marks, or all.

    Threads that own different planes never collide. `weights` has one entry for each particle, or
    one for all. Single precision stops counting at 2^24, so one particle of each block has its
    cells inspected, and the full ones are moved to `spilled`, which is double precision.

    Returns the number of cells spilled, or -1 on meeting a position that `locate` rejects.
    """
    order = len(stencil)
    channels = 1 if velocities is None else 4
    row = padded.shape[2] * channels
    plane = padded.shape[1] * row
    mesh, coordinates = padded.reshape(-1), positions.reshape(-1)
    cells, fractions = np.empty(3 * BLOCK, np.int32), np.empty(3 * BLOCK, np.float32)
    common = np.full(BLOCK, weights[0])
    corners = np.zeros(BLOCK + _AHEAD, np.int64)
    picked = _TURNS.copy()
    spills = lottery = 0
    for start in range(0, len(positions), BLOCK):
        size = min(BLOCK, len(positions) - start)
        block = coordinates[3 * start : 3 * (start + size)]
        if not locate(block, scale, shift, len(padded) - order + 1, cells, fractions):
            return -1
        for i in range(size):
            corners[i] = cells[3 * i] * plane + cells[3 * i + 1] * row + cells[3 * i + 2] * channels
        masses = common[:size] if len(weights) == 1 else weights[start : start + size]

        every = owned is None and size == BLOCK
        for turn in range(BLOCK if every else _pick(order, cells, size, owned, picked)):
            i = picked[turn]
            corner, ahead = corners[i], corners[picked[turn + _AHEAD]]
            x, y = _taps(fractions[3 * i], order), _taps(fractions[3 * i + 1], order)
            taps = _taps(fractions[3 * i + 2], order)
            prefetch(coordinates, 3 * (start + turn + BLOCK))
            if velocities is not None:
                prefetch(velocities, 3 * (start + turn + BLOCK))
                p = np.uint64(start + i)
                values = (_ONE, velocities[p, 0], velocities[p, 1], velocities[p, 2])
            mass = masses[i]
            for dx in range(order):
                if owned is not None and not owned[cells[3 * i] + dx]:
                    continue
                for dy in range(order):
                    offset = dx * plane + dy * row
                    prefetch(mesh, ahead + offset)
                    part = mass * x[dx] * y[dy]
                    if velocities is None:
                        add_outer(mesh, corner + offset, stencil, taps, (_ONE,), part)
                    else:
                        add_outer(mesh, corner + offset, stencil, taps, values, part)

        lottery = (lottery * 1103515245 + 12345) % 2**31
        inspected = 3 * ((lottery >> 16) % size)
        spills += _spill(padded, order, cells[inspected:], owned, full, spilled[spills:])
    return spills


@kernel
def by_plane(
    positions: np.ndarray, values: np.ndarray, scale: np.floating, side: int, out: np.ndarray
) -> None:
    """Copy rows of three `values` in order of their particles' x planes: a counting sort."""
    planes, cursor = np.empty(len(positions), np.uint16), np.zeros(side + 1, np.uint32)
    for i in range(len(positions)):
        u = positions[i, 0] * scale
        planes[i] = np.uint16(u) if 0 <= u < side else 0
    for plane in planes:
        cursor[plane + 1] += 1
    cursor, flat = np.cumsum(cursor), out.reshape(-1)
    for i in range(len(positions)):
        at = np.uint64(cursor[planes[i]])
        cursor[planes[i]] += 1
        prefetch(flat, 3 * np.int64(at) + 32)
        out[at, 0], out[at, 1], out[at, 2] = values[i, 0], values[i, 1], values[i, 2]


@kernel
def fold(padded: np.ndarray, side: int) -> None:
    """Move the padding's values to the cells that it stands for.

    Zeros are not written, so that the part of a sheet that no particle reached takes no memory.
    """
    for x in range(len(padded)):
        for y in range(len(padded)):
            for z in range(side * (max(x, y) < side), len(padded)):
                for channel in range(padded.shape[3]):
                    value = padded[x, y, z, channel]
                    if value != 0:
                        padded[x % side, y % side, z % side, channel] += value
                        padded[x, y, z, channel] = 0


@kernel
def unpack(sheets: np.ndarray, first: int, divided: bool, out: np.ndarray) -> int:
    """Sum folded sheets into planes (planes, channels, side, side) of density and velocity.

    Velocity is momentum over density, and zero in empty cells, whose number is returned. Unless
    `divided`, the momentum is given as it is.
    """
    planes, channels, side, _ = out.shape
    line = np.empty(side * channels, np.float32)
    empty = 0
    for x in range(planes):
        for y in range(side):
            line[:] = 0
            for sheet in range(len(sheets)):
                values = sheets[sheet, first + x, y].reshape(-1)
                for i in range(len(line)):
                    line[i] += values[i]
            if channels == 1:
                for z in range(side):
                    out[x, 0, y, z] = line[z]
                continue
            for z in range(side):
                density = line[4 * z]
                inverse = _ONE / density if density > 0 else np.float32(0)
                inverse = inverse if divided else _ONE
                empty += density <= 0
                out[x, 0, y, z] = density
                for axis in range(1, 4):
                    out[x, axis, y, z] = line[4 * z + axis] * inverse
    return empty
