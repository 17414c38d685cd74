"""The checks that any points in a box get, whatever they are wanted for."""

import numpy as np

from engine.data import Field, Particles
from engine.errors import InputError
from engine.field.lattices import is_sampled
from engine.guards.repeated_rows import require_distinct_rows
from engine.guards.weights import require_possible_weights

_LARGE = 256**3


def require_sound(field: Field) -> None:
    """Refuse points in memory that have impossible weights, or that were listed twice.

    The tests are `require_possible_weights` and `require_distinct_rows`. A snapshot is spared them:
    its header counts its particles, and their masses are checked as they are painted. A whole
    lattice of 256^3 points or more is not searched for repeats, which would be slow; its count
    vouches for it.
    """
    if not isinstance(field, Particles):
        return
    require_possible_weights(field.weights)
    if field.count < _LARGE or is_sampled(field):
        weights = [np.asarray(field.weights)] if np.ndim(field.weights) else []
        require_distinct_rows([*field.positions.T, *weights], may_share=True)


def require_about_one_box(positions: np.ndarray, box: float) -> None:
    """Refuse positions (N, 3) whose unit or box is wrong, which wrapping would hide.

    The statistic is the range from the 5% to the 95% quantile along each axis, in up to 10,000
    rows. It is 0.9 boxes for points that fill theirs. It is refused beyond 1.1 boxes, or if it
    leaves the span from -1 to 2 boxes. So points need not fill the box, and a few may overhang it,
    as unwrapped particles do.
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
