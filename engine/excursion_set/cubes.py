"""Matter and halos in cubic cells.

Both must be plain sums over the same cubes: a smoother window on the matter would pass for scatter
in the halos. Cube (i, j, k) of side^3 starts at (i, j, k) box/side, and flattened arrays have z
varying fastest.
"""

from collections.abc import Sequence

import numpy as np

from engine.data import WINDOW_ORDER, Mesh, Particles, Snapshot
from engine.errors import InputError
from engine.field.box_filling import Extent


def cell_of(positions: np.ndarray, box: float, side: int) -> np.ndarray:
    """The indices (N, 3) of the cubes that hold points (N, 3) of a periodic box, in Mpc/h."""
    if not (np.isfinite(positions).all() and abs(positions).max(initial=0) < 2 * box):
        raise InputError(f"the positions hold NaN or lie far outside the box of {box:g} Mpc/h")
    return np.floor(positions * (side / box)).astype(np.int32) % side


def sums_in_cubes(
    positions: np.ndarray, box: float, side: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """The number of points (N, 3), or the sum of their weights (N,), in each cube: (side^3,)."""
    cubes = np.ravel_multi_index(tuple(cell_of(positions, box, side).T), (side,) * 3)
    return np.bincount(cubes, weights, side**3)


def cubes_of_mesh(mesh: Mesh, side: int) -> np.ndarray:
    """A mesh's mean in each cube, (side^3,), in the mesh's own unit.

    Plain counts in cubes that nest are summed. Otherwise the mesh's window is exchanged for the
    cubes', which needs the mesh to be at least twice as fine. Along each axis, wave n is multiplied
    by

        sinc(n/side)/sinc(n/fine)^p,   sinc(x) = sin(pi x)/(pi x)

    where the mesh has fine^3 values and a window of order p.
    """
    fine = len(mesh.values)
    if mesh.window == "ngp" and mesh.centred and fine % side == 0:
        matrix = np.kron(np.eye(side), np.full(fine // side, side / fine))
    elif fine >= 2 * side:
        n = np.arange(1, (fine + 1) // 2)
        nodes = (np.arange(fine) + (0.5 if mesh.centred else 0.0)) / fine
        offsets = (np.arange(side)[:, None] + 0.5) / side - nodes
        exchange = np.sinc(n / side) / np.sinc(n / fine) ** WINDOW_ORDER[mesh.window]
        waves = np.array([np.cos(2 * np.pi * row[:, None] * n) @ exchange for row in offsets])
        matrix = (1 + 2 * waves) / fine
    else:
        raise InputError(
            f"a mesh of {fine}^3 with window {mesh.window} cannot give the density in {side}^3 "
            f"cubes; use at most {fine // 2} cells a side, the particles, or a centred ngp mesh "
            "that the cubes divide"
        )
    planes = np.array([matrix @ np.asarray(plane, float) @ matrix.T for plane in mesh.values])
    return np.tensordot(matrix, planes, 1).ravel()


def mesh_overdensities(mesh: Mesh, sides: Sequence[int]) -> list[np.ndarray]:
    """delta = rho/<rho> - 1 in the cubes of each size, (side^3,), from a mesh.

    Exchanging windows can leave an empty cube slightly negative, so delta is kept from below -1.
    """
    means = [cubes_of_mesh(mesh, side) for side in sides]
    if not np.isfinite(means[0]).all():
        raise InputError("the mesh holds NaN or infinity")
    is_signed, mean = mesh.values.min() < 0, means[0].mean()
    holds = mesh.holds or ("delta" if is_signed else "density")
    if (holds == "delta") != (is_signed and abs(mean) < 0.1):
        raise InputError(f"has mean {mean:.3g}, so it does not hold {holds}; correct `holds`")
    return [np.maximum(each if holds == "delta" else each / each.mean() - 1, -1) for each in means]


def particle_overdensities(
    matter: Particles | Snapshot, box: float, sides: Sequence[int]
) -> list[np.ndarray]:
    """delta = rho/<rho> - 1 in the cubes of each size, (side^3,), in one pass over the particles.

    They must fill the box, whose side is in Mpc/h.
    """
    sums, extent = [np.zeros(side**3) for side in sides], Extent(matter.count)
    for chunk in matter.chunks(False):
        extent.include(chunk.positions)
        weights = np.broadcast_to(chunk.weights, chunk.count)
        for total, side in zip(sums, sides, strict=True):
            total += sums_in_cubes(chunk.positions, box, side, weights)
    extent.require_filling(box)
    return [each / each.mean() - 1 for each in sums]
