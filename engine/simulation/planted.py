"""Planted tracers, whose renormalised bias is known exactly.

Each particle is kept with a probability that depends on the linear field at its starting point,

    F = step(d > nu sqrt(S)) exp(-g s^2),

where d is smoothed with a Gaussian and has variance S. Whatever gravity does next, the tracer's
Lagrangian coefficients are those of F in Hermite polynomials.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.cosmology.linear import LinearPower
from engine.errors import InputError
from engine.field.sphere import sphere_of
from engine.operators.lagrangian import EULERIAN_NAMES, eulerian_bias
from engine.operators.products import square_meshes
from engine.spectrum import shells_of

SMOOTHING = 4.0  # Mpc/h
_LEAST_OBJECTS = 10


@dataclass(frozen=True)
class Planted:
    """A tracer with linear bias `b1`, the g of F as its `tide`, and a `density` in (h/Mpc)^3."""

    b1: float
    tide: float = 0.0
    density: float = 1e-4

    def __post_init__(self) -> None:
        if not (1.01 <= self.b1 <= 100 and 0 <= self.tide <= 100 and 0 < self.density < math.inf):
            raise InputError(
                "a planted tracer needs b1 from 1.01 to 100, a tide from 0 to 100 and a positive "
                f"density, not {self.b1:g}, {self.tide:g} and {self.density:g}"
            )

    @staticmethod
    def spelled(text: str) -> "Planted":
        """The tracer that "B1,TIDE,DENSITY" stands for. The last two may be left out."""
        try:
            return Planted(*map(float, text.replace(",", " ").split()))
        except (TypeError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f"--planted takes B1,TIDE,DENSITY, in numbers, not {text!r}") from None

    @property
    def name(self) -> str:
        """What a study calls it."""
        return f"planted {self.b1:g},{self.tide:g},{self.density:g}"

    def threshold(self, variance: float) -> float:
        """nu, from b1 - 1 = q/sqrt(S) with q = phi(nu)/(1 - Phi(nu))."""
        from scipy.optimize import brentq
        from scipy.special import erfcx

        wanted = (self.b1 - 1) * math.sqrt(variance)
        return float(
            brentq(lambda nu: math.sqrt(2 / math.pi) / erfcx(nu / 2**0.5) - wanted, -9, 1e4)
        )

    def truth(self, variance: float) -> dict[str, float]:
        """b1R, b2R, bs2R, b3R and bGamma3R, from the Hermite coefficients

        c2 = q nu/(2 S), cs2 = -g/(1 + 4 g S/15), c3 = q (nu^2 - 1)/(6 S^1.5), cds2 = c1 cs2.
        """
        nu, c1 = self.threshold(variance), self.b1 - 1
        c2, c3 = c1 * nu / (2 * math.sqrt(variance)), c1 * (nu**2 - 1) / (6 * variance)
        cs2 = -self.tide / (1 + 4 * self.tide * variance / 15)
        bias = eulerian_bias(np.array([c1, c2, cs2, c3, c1 * cs2, 0, 0]))
        return dict(zip(EULERIAN_NAMES, bias.tolist(), strict=True))

    def largest_probability(self, variance: float, box: float, side: int) -> float:
        """The factor on F that gives the density, in a box of side^3 particles."""
        above = math.erfc(self.threshold(variance) / 2**0.5) / 2
        most = (side / box) ** 3 * above * (1 + 4 * self.tide * variance / 15) ** -2.5
        if min(most, self.density) * box**3 < _LEAST_OBJECTS:
            remedy = "raise its density" if self.density < most else "lower its b1 or its tide"
            raise InputError(
                f"{self.name}: a box would hold under {_LEAST_OBJECTS} of them; {remedy}"
            )
        if self.density > most:
            raise InputError(
                f"{self.name}: these particles allow a density of at most {most:.2g} (h/Mpc)^3; "
                "lower its density or its b1, or use more particles"
            )
        return self.density / most


def smoothed_variance(power: LinearPower, box: float, side: int) -> float:
    """S, summed over the modes of a box with side^3 particles. `power` is of the output time."""
    shells = shells_of(sphere_of(side / 2), box)
    return float(shells.modes @ (power(shells.k) * np.exp(-((SMOOTHING * shells.k) ** 2)))) / box**3


def planted_rows(
    tracers: Sequence[Planted],
    linear: np.ndarray,
    variance: float,
    box: float,
    side: int,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Which of side^3 particles, in the lattice's order, each tracer keeps.

    `linear` (M,) holds the modes below the Nyquist frequency, grown to the output time.
    """
    sphere = sphere_of(side / 2)
    smooth = linear * np.exp(np.float32(-((2 * np.pi / box * SMOOTHING) ** 2) / 2) * sphere.n_sq)
    density = sphere.meshes(smooth[None], side).ravel()
    tide = square_meshes(smooth, sphere, side)[1].ravel()
    rows = {}
    for each in tracers:
        above = np.flatnonzero(density > each.threshold(variance) * math.sqrt(variance))
        chance = each.largest_probability(variance, box, side) * np.exp(-each.tide * tide[above])
        rows[each.name] = above[rng.random(len(above)) < chance]
    return rows
