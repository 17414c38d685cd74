"""Halos that are missing from a part of their box, to judge by the matter that is there."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from engine.errors import InputError

_BLOCKS = 32  # along a side, at most
_FEWEST = 100  # cells that should hold halos; so many, because voids empty their cells together
_LEAST_SHARE = 1 / 600  # of all such cells


def require_covered(occupied: np.ndarray, chances: np.ndarray, box: float) -> None:
    """Refuse a catalogue that lacks a part of its box, as when one subvolume's file is lost.

    Both arrays are (n, n, n). `occupied` says whether a cell holds any halo, and `chances` is the
    share of cells of like density that do. The box is in Mpc/h.

    The statistic is the sum of `chances` over a slab, column or cube with no halo in it, which is
    the number of its cells that should hold some. The largest sum is refused if it exceeds both 100
    and 1/600 of all the occupied cells. Those margins are far above Poisson noise, because the
    cells of a void are empty together.
    """
    from scipy.ndimage import uniform_filter

    side = len(occupied)
    starts = np.unique(np.arange(_BLOCKS) * side // _BLOCKS)
    blocks = np.array([occupied, chances], np.float32)
    for axis in (1, 2, 3):
        blocks = np.add.reduceat(blocks, starts, axis, float)

    def worst_hole(shape: tuple[int, ...]) -> tuple[float, int, tuple[int, ...]]:
        found, expected = uniform_filter(blocks, (1, *shape), mode="wrap") * np.prod(shape)
        missing = np.where(found < 0.5, expected, 0)
        return missing.max(), int(missing.argmax()), shape

    missing, at, shape = max(map(worst_hole, _shapes(len(starts))))
    if missing > max(_FEWEST, _LEAST_SHARE * occupied.sum()):
        centre = starts[list(np.unravel_index(at, blocks.shape[1:]))] * box / side
        where = ", ".join(
            f"{name} = {place:.4g}"
            for name, place, width in zip("xyz", centre, shape, strict=True)
            if width < len(starts)
        )
        raise InputError(
            f"there are no halos around {where} Mpc/h, where the matter would put some in "
            f"{missing:.0f} cells; check that no part or subvolume is missing"
        )


def _shapes(side: int) -> Iterator[tuple[int, ...]]:
    """The sides of slabs, columns and cubes, from half of a grid's `side` down."""
    for halvings in range(1, side.bit_length()):
        yield from list(product((side >> halvings, side), repeat=3))[:-1]
