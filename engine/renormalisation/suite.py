"""The realisations of a suite at one cutoff, reduced to what the fits use."""

from dataclasses import dataclass, replace

import numpy as np

from engine.operators.table import COUNTERTERMS
from engine.renormalisation.field_equations import FieldSums
from engine.renormalisation.measurement import Tracer
from engine.spectrum import Spectra

FIRST_BIN = 2.0  # in units of k_f: the 26 modes with |n|^2 <= 3


@dataclass(frozen=True)
class Filtered:
    """All realisations' spectra at one cutoff: `binned`, and per shell at `low` k for alphas."""

    cutoff: float
    box: float
    binned: Spectra
    low: Spectra
    gaussian_initial: bool
    matter_noise: float = 0.0

    @property
    def count(self) -> int:
        """The number of realisations."""
        return len(self.binned.power)

    @property
    def has_initial(self) -> bool:
        """Whether initial conditions were measured."""
        return "linear" in self.low.names

    @property
    def quadratic(self) -> list[str]:
        """The operators that were measured and have a counterterm."""
        return [name for name in COUNTERTERMS if name in self.low.names]

    @property
    def variance(self) -> float:
        """The mean variance of the matter field in the bins."""
        return float(self.binned["delta", "delta"].mean(axis=0) @ self.binned.modes) / self.box**3

    def shot_noise(self, operator: str) -> np.ndarray:
        """What the matter's own shot noise adds to an operator's spectrum with it, (B,)."""
        response = {"delta": 1.0, "k2_delta": self.binned.k**2}.get(operator, 0.0)
        return self.matter_noise * np.broadcast_to(response, self.binned.k.shape)

    def subset(self, kept: np.ndarray) -> "Filtered":
        """Only the realisations marked in `kept`."""
        binned, low = (replace(s, power=s.power[kept]) for s in (self.binned, self.low))
        return replace(self, binned=binned, low=low)


@dataclass(frozen=True)
class Suite:
    """A suite at each of the study's cutoffs, with its tracers averaged over realisations.

    `long` and `field` are those of its measurements, joined.
    """

    box: float
    redshift: float
    filtered: tuple[Filtered, ...]
    long: Spectra
    field: dict[float, FieldSums]
    tracers: tuple[Tracer, ...]
    notes: tuple[str, ...]
    theta_over_delta: float | None
    initial_redshift: float | None
    mass_definition: str | None = None

    @property
    def matter_noise(self) -> float:
        """The shot noise of the matter's particles, (Mpc/h)^3."""
        return self.filtered[0].matter_noise

    def tracer(self, name: str) -> Tracer:
        """The tracer of this name."""
        return next(each for each in self.tracers if each.name == name)


def default_bin_width(box: float) -> float:
    """0.005 h/Mpc, or the fundamental frequency if that is wider."""
    return max(0.005, 2 * np.pi / box)


def usual_cutoffs(box: float, side: float) -> list[float]:
    """Up to three of 0.05, 0.1, 0.2, ... h/Mpc that hold four bins, and that a lattice or mesh with
    `side` points along the box resolves."""
    k_f = 2 * np.pi / box
    ladder = [0.05 * 2**rung for rung in range(12)]
    usable = [cutoff for cutoff in ladder if 4 * k_f < cutoff <= k_f * side / 3]
    return usable[:3] or [float(f"{k_f * min(4.5, 0.45 * side):.2g}")]
