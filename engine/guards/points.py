"""The checks that any points in a box get, whatever they are wanted for."""

import numpy as np

from engine.data import Field, Particles
from engine.errors import InputError
from engine.field.resolution import is_whole_lattice
from engine.guards.repeated_rows import require_distinct_rows
from engine.guards.weights import require_possible_weights

_LARGE = 256**3


def require_sound(field: Field) -> None:
    """Refuse points in memory that have impossible weights, or that repeat as a copy does.

    A snapshot's header counts its particles, and their masses are checked as they are painted.
    The count of a large, whole lattice vouches for it too, and to search it would be slow.
    """
    if not isinstance(field, Particles):
        return
    require_possible_weights(field.weights)
    if field.count < _LARGE or not is_whole_lattice([field.count], from_snapshot=False):
        weights = [np.asarray(field.weights)] if np.ndim(field.weights) else []
        require_distinct_rows([*field.positions.T, *weights], may_share=True)


def require_about_one_box(positions: np.ndarray, box: float) -> None:
    """Refuse positions (N, 3) that are too spread out to be wrapped into a periodic box.

    They need not fill it, and a few may overhang it, as unwrapped particles do.
    """
    if len(positions) == 0:
        return
    sample = positions[:: len(positions) // 10_000 + 1]
    low, high = np.quantile(sample, [0.05, 0.95], axis=0)
    if (high - low).max() > 1.1 * box or low.min() < -box or high.max() > 2 * box:
        raise InputError(
            f"the positions run from {sample.min():.6g} to {sample.max():.6g}, far outside the box "
            f"of {box:g} Mpc/h; check the box size and the length unit, or wrap them"
        )
