"""The default mesh and assignment for particles."""

import math
from collections.abc import Sequence

from engine.choices import Assignment
from engine.field.fft import fast_size
from engine.field.modes import Painting

_DISPLACEMENT_TODAY = 6.0  # Mpc/h, rms along one axis


def lattice_side(species: Sequence[int]) -> int | None:
    """Particles along a side of the lattice that the most numerous cubic species started on."""
    sides = [side for count in species if (side := round(math.cbrt(count))) ** 3 == count]
    return max(sides, default=0) or None


def choose_painting(
    box: float,
    radius: float,
    species: Sequence[int],
    redshift: float,
    *,
    side: int | None = None,
    assignment: Assignment | None = None,
    interlace: bool | None = None,
) -> Painting:
    """How to paint particles for the modes |n| < radius, keeping whatever the caller has fixed.

    The usual choice is plain CIC with the Nyquist frequency at three times the cutoff. It gives
    way to interlaced TSC where CIC's aliases would matter: when the mesh is coarser than that, to
    leave few cells empty; and when particles are still near their lattice, whose harmonics a mesh
    aliases unless one of the two sides divides the other.
    """
    lattice = lattice_side(species)
    ordered = lattice is not None and _DISPLACEMENT_TODAY / (1 + redshift) < box / lattice
    if side is None:
        side = fast_size(6 * radius)
        if lattice and 3 * radius <= lattice < side:
            side = lattice
        elif lattice and ordered:
            side = _commensurate(lattice, side)
    careful = ordered or side < 5 * radius
    if interlace is None:
        interlace = careful and assignment is None
    return Painting(side, assignment or ("tsc" if careful else "cic"), interlace)


def shows_its_lattice(species: Sequence[int], box: float, radius: float, redshift: float) -> bool:
    """Whether particles are still near their lattice, and have hardly moved on the scale of the
    modes |n| < radius. Tracers picked from them on a mesh then depend on where they started."""
    lattice, moved = lattice_side(species), _DISPLACEMENT_TODAY / (1 + redshift)
    return lattice is not None and moved < min(box / lattice, box / radius / 5)


def _commensurate(lattice: int, target: int) -> int:
    """The divisor or multiple of `lattice` nearest to `target`, if one is within a factor 1.5."""
    sides = [
        side
        for side in range(math.ceil(target / 1.5), int(1.5 * target) + 1)
        if lattice % side == 0 or side % lattice == 0
    ]
    return min(sides, key=lambda side: abs(math.log(side / target)), default=target)
