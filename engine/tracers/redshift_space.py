"""Points as they appear along a line of sight that is one of the box's axes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from engine.cosmology.background import expansion_rate, scale_factor
from engine.cosmology.parameters import Cosmology
from engine.data import Particles, Snapshot
from engine.errors import InputError

_STILL = "has no velocities to move it into redshift space"


def in_redshift_space(
    points: Particles, redshift: float, cosmology: Cosmology, axis: int = 2
) -> np.ndarray:
    """Positions moved along an axis by v/(aH), and not wrapped."""
    if points.velocities is None:
        raise InputError(_STILL)
    a = scale_factor(redshift)
    moved = points.positions.astype(np.result_type(points.positions, np.float32))
    moved[:, axis] += points.velocities[:, axis] / (100 * a * expansion_rate(a, cosmology))
    return moved


def distorted(
    field: Particles | Snapshot, box: float, redshift: float, cosmology: Cosmology, axis: int
) -> Particles | Snapshot:
    """The same points in redshift space, wrapped along the line of sight."""

    def move(points: Particles) -> Particles:
        positions = in_redshift_space(points, redshift, cosmology, axis)
        with np.errstate(invalid="ignore"):  # what is not finite is refused when it is painted
            positions[:, axis] %= box
        return replace(points, positions=positions, velocities=None)

    if isinstance(field, Particles):
        return move(field)
    if not field.has_velocities:
        raise InputError(_STILL)

    def moved(piece: Callable[[bool], Particles], _: bool) -> Particles:
        return move(piece(True))

    pieces = [partial(moved, piece) for piece in field.pieces]
    return replace(field, pieces=pieces, has_velocities=False)
