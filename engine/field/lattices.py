"""Whether particles are all of a simulation's, or a random sample that has shot noise."""

import numpy as np

from engine.data import Field, Modes, Particles, Snapshot
from engine.errors import InputError
from engine.field.resolution import lattice_side


def species_of(field: Field) -> tuple[int, ...]:
    """The numbers of particles of each type in a field; none for a mesh or modes."""
    if isinstance(field, Snapshot):
        return field.species
    return (field.count,) if isinstance(field, Particles) else ()


def is_sampled(field: Field) -> bool:
    """Whether a field is a random sample of particles, and so has shot noise.

    A snapshot is whole if the number of some species is a cube. Samples come in round numbers, and
    a million is a cube too, so a table is taken to be a sample unless it has (16 n)^3 rows.
    """
    side = lattice_side(species_of(field))
    if isinstance(field, Snapshot):
        return field.sampled or side is None
    return isinstance(field, Particles) and (side is None or side % 16 != 0)


def shot_noise_of(field: Field, modes: Modes) -> float:
    """A field's Poisson power over L^3. A whole lattice has none, even as a mesh of counts."""
    if not modes.shot_noise:
        return 0.0
    if species_of(field):
        return modes.shot_noise if is_sampled(field) else 0.0
    return 0.0 if lattice_side([round(1 / modes.shot_noise)]) else modes.shot_noise


def require_below_nyquist(side: float, box: float, cutoff: float, remedy: str) -> None:
    """Refuse a cutoff, in h/Mpc, beyond the modes that a lattice of side^3 particles began with."""
    nyquist = np.pi * side / box
    if cutoff > nyquist * (1 + 1e-9):
        raise InputError(
            f"{side:.0f}^3 particles resolve k < {nyquist:.3g} h/Mpc, short of the cutoff "
            f"{cutoff:g}; {remedy}"
        )
