"""Matter and halos in cubic cells. Both must be plain sums over the same cubes: a smoother window
on the matter would pass for scatter in the halos."""

import numpy as np

from engine.data import WINDOW_ORDER, Mesh
from engine.errors import InputError
from engine.runtime.simd import kernel


def cell_of(positions: np.ndarray, box: float, side: int) -> np.ndarray:
    """The indices (N, 3) of the cubes that hold some points."""
    if not (np.isfinite(positions).all() and abs(positions).max(initial=0) < 2 * box):
        raise InputError(f"the positions hold NaN or lie far outside the box of {box:g} Mpc/h")
    return np.floor(positions * (side / box)).astype(np.int32) % side


def sums_in_cubes(
    positions: np.ndarray, box: float, side: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """The number of points, or their weight, in each of side^3 cubes, flattened."""
    return np.bincount(
        np.ravel_multi_index(tuple(cell_of(positions, box, side).T), (side,) * 3), weights, side**3
    )


def cubes_of_mesh(mesh: Mesh, side: int) -> np.ndarray:
    """A mesh's mean in each of side^3 cubes, flattened.

    Plain counts in cubes that nest are summed. Otherwise the mesh's window is exchanged for the
    cubes', which needs it to be at least twice as fine.
    """
    fine = len(mesh.values)
    if mesh.window == "ngp" and mesh.centred and fine % side == 0:
        matrix = np.kron(np.eye(side), np.full(fine // side, side / fine))
    elif fine >= 2 * side:
        n = np.arange(1, (fine + 1) // 2)
        offsets = (np.arange(side)[:, None] + 0.5) / side - (
            np.arange(fine) + 0.5 * mesh.centred
        ) / fine
        exchange = np.sinc(n / side) / np.sinc(n / fine) ** WINDOW_ORDER[mesh.window]
        matrix = (
            np.array([1 + 2 * np.cos(2 * np.pi * row[:, None] * n) @ exchange for row in offsets])
            / fine
        )
    else:
        raise InputError(
            f"a mesh of {fine}^3 with window {mesh.window} cannot give the density in {side}^3 "
            f"cubes; use at most {fine // 2} cells a side, the particles, or a centred ngp mesh "
            "that the cubes divide"
        )
    planes = np.array([matrix @ np.asarray(plane, float) @ matrix.T for plane in mesh.values])
    return np.tensordot(matrix, planes, 1).ravel()


def pairs_by_separation(
    sub_cells: np.ndarray, counts: np.ndarray, side: int, split: int, groups: np.ndarray
) -> np.ndarray:
    """Ordered pairs of halos within one cell, (groups, 3 (split - 1)^2 + 1), by the group of the
    cell and the squared separation of their sub-cells.

    `sub_cells` (N, 3) are distinct places on the mesh of (side * split)^3, holding `counts`. A
    sub-cell pairs with itself N (N - 1) times.
    """
    cells = np.ravel_multi_index(tuple((sub_cells // split).T), (side,) * 3)
    order = np.argsort(cells, kind="stable")
    starts = np.searchsorted(cells[order], np.arange(side**3 + 1))
    if np.sum(np.diff(starts) ** 2.0) > 1e11:
        raise InputError(
            "the cells hold too many halos to pair; use smaller cells or fewer sub-cells"
        )
    pairs = np.zeros((groups.max() + 1, 3 * (split - 1) ** 2 + 1))
    _count_pairs(
        (sub_cells[order] % split).astype(np.int32),
        counts[order].astype(float),
        starts,
        groups,
        pairs,
    )
    return pairs


def separations(split: int) -> np.ndarray:
    """The fraction of all ordered pairs of sub-cells at each squared separation."""
    steps = np.arange(1 - split, split)
    along = np.bincount(steps**2, (split - abs(steps)) / split**2)
    return np.convolve(np.convolve(along, along), along)


@kernel
def _count_pairs(
    places: np.ndarray,
    counts: np.ndarray,
    starts: np.ndarray,
    groups: np.ndarray,
    pairs: np.ndarray,
) -> None:
    for cell in range(len(groups)):
        row = pairs[groups[cell]]
        for i in range(starts[cell], starts[cell + 1]):
            row[0] += counts[i] * (counts[i] - 1)
            for j in range(starts[cell], i):
                dx = places[i, 0] - places[j, 0]
                dy = places[i, 1] - places[j, 1]
                dz = places[i, 2] - places[j, 2]
                row[dx * dx + dy * dy + dz * dz] += 2 * counts[i] * counts[j]
