"""What one realisation is measured with: its box, epoch and cutoffs, and how it is painted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.choices import Assignment
from engine.cosmology.background import growth_between
from engine.cosmology.parameters import Cosmology
from engine.errors import InputError
from engine.field.modes import Painting
from engine.field.resolution import choose_painting
from engine.renormalisation.suite import FIRST_BIN

_LARGEST_RADIUS = 512


@dataclass(frozen=True)
class Setup:
    """The box in Mpc/h, its epoch, the cutoffs in h/Mpc, and any choices about painting.

    `further` is a cutoff that the mesh must also serve, for the recommended schemes.
    """

    box: float
    cutoffs: Sequence[float]
    redshift: float
    cosmology: Cosmology
    mesh: int | None = None
    assignment: Assignment | None = None
    interlace: bool | None = None
    initial_redshift: float | None = None
    scheme_field: bool = True
    further: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < self.box < np.inf:
            raise InputError(f"the box must be a positive length in Mpc/h, not {self.box}")
        if not self.cutoffs:
            raise InputError("give one or more cutoffs, in h/Mpc")
        k_f = 2 * np.pi / self.box
        if min(self.cutoffs) < FIRST_BIN * k_f:
            raise InputError(
                f"the cutoff {min(self.cutoffs):g} h/Mpc is below the first modes of a box of "
                f"{self.box:g} Mpc/h, which lie at {k_f:.3g} to {FIRST_BIN * k_f:.3g}; use cutoffs "
                f"of about {4 * k_f:.2g} or more"
            )
        if self.radius > _LARGEST_RADIUS:
            raise InputError(
                f"the cutoff {max(self.cutoffs):g} h/Mpc is over {_LARGEST_RADIUS} times the "
                f"fundamental frequency of a box of {self.box:g} Mpc/h; check the units of both"
            )

    @property
    def radius(self) -> float:
        """The largest cutoff in units of the fundamental frequency."""
        return max(self.cutoffs) * self.box / (2 * np.pi)

    @property
    def reach(self) -> float:
        """The same, or the `further` cutoff if that is larger."""
        return max(self.radius, self.further * self.box / (2 * np.pi))

    @property
    def stated_growth(self) -> float | None:
        """The linear growth since the initial conditions, if their redshift is known."""
        if self.initial_redshift is None:
            return None
        return growth_between(self.initial_redshift, self.redshift, self.cosmology)

    def painting(self, species: Sequence[int]) -> Painting:
        """How to paint the matter, which has these particles if any, and its tracers."""
        return choose_painting(
            self.box,
            self.reach,
            species,
            self.redshift,
            side=self.mesh,
            assignment=self.assignment,
            interlace=self.interlace,
        )

    def initial_painting(self, species: Sequence[int]) -> Painting:
        """How to paint initial particles, whose tiny displacements need the most careful way."""
        return choose_painting(
            self.box, self.reach, species, np.inf, assignment="tsc", interlace=True
        )
