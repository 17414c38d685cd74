"""Halos per cell in a range of mass: a mass function times the conditional excess."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from engine.choices import MassFunction
from engine.cosmology.background import matter_fraction, scale_factor, virial_overdensity
from engine.cosmology.linear import LinearPower, log_quadrature
from engine.cosmology.parameters import Cosmology
from engine.cosmology.published import COLLAPSE_THRESHOLD, multiplicity
from engine.errors import InputError
from engine.excursion_set import conditional
from engine.excursion_set.tophat import linear_density

LIGHTEST, HEAVIEST = 1e3, 1e17  # Msun/h, of halos
NEEDED_K = 1e5  # h/Mpc, for the variance of the lightest
MINIHALOS = "minihalos"

_GRAVITY = 4.30092e-9  # Mpc (km/s)^2/Msun
_BOLTZMANN_OVER_PROTON = 8.25440e-3  # (km/s)^2/K


@dataclass(frozen=True)
class MassBin:
    """A named range of halo mass, in Msun/h. An edge that moves may leave it empty."""

    name: str
    low: float
    high: float

    def __post_init__(self) -> None:
        if not LIGHTEST <= self.low <= min(self.high, HEAVIEST):
            raise InputError(
                f"masses must rise, from between {LIGHTEST:g} and {HEAVIEST:g} Msun/h (not "
                f"logarithms), but a bin runs from {self.low:g} to {self.high:g}"
            )


def virial_mass(
    temperature: float, redshift: float, cosmology: Cosmology, mu: float | None = None
) -> float:
    """The mass, Msun/h, of a halo with this virial temperature in K (Barkana & Loeb 2001).

    k T = mu m_p G M/(2 r), where the sphere r holds the virial overdensity. By default the mean
    molecular weight `mu` is 0.6, for ionised gas, from 1e4 K up, and 1.22, for neutral gas, below.
    """
    mu = mu or (0.6 if temperature >= 1e4 else 1.22)
    a = scale_factor(redshift)
    density = virial_overdensity(a, cosmology) * cosmology.mean_density / a**3
    speed_squared = 2 * _BOLTZMANN_OVER_PROTON * temperature / mu
    return float((speed_squared / _GRAVITY) ** 1.5 / np.sqrt(4 * np.pi * density / 3))


def reionisation_bins(h: float) -> list[MassBin]:
    """Minihalos (1e5-1e8 Msun, no h), then low- (to 1e9) and high-mass atomic-cooling halos."""
    edges = 1e5 * h, 1e8 * h, 1e9 * h, np.inf
    return [*map(MassBin, (MINIHALOS, "low-mass", "high-mass"), edges, edges[1:])]


@dataclass(frozen=True, eq=False)
class MeasuredFunction:
    """dn/dlnM in (h/Mpc)^3 against mass in Msun/h: a power law between rows, and zero outside."""

    mass: np.ndarray
    density: np.ndarray
    redshift: float | None = None

    def __post_init__(self) -> None:
        if len(self.mass) < 2 or not (self.mass.min() >= LIGHTEST and self.density.min() >= 0):
            raise InputError(
                "a mass function needs rows of M in Msun/h and dn/dlnM, not logarithms"
            )
        if np.diff(self.mass).min() <= 0:
            raise InputError("the mass function has several values at one mass; keep one table")

    def __call__(self, mass: np.ndarray) -> np.ndarray:
        """dn/dlnM."""
        logs = np.log(np.maximum(self.density, 1e-300))
        return np.exp(np.interp(np.log(mass), np.log(self.mass), logs, -np.inf, -np.inf))


@lru_cache(maxsize=8)
def _ln_variance(power: LinearPower, cosmology: Cosmology, redshift: float) -> Any:
    """A spline of ln sigma^2 at a redshift against ln M."""
    from scipy.interpolate import CubicSpline

    mass = np.geomspace(1e-2 * LIGHTEST, 1e4 * HEAVIEST, 200)
    variance = power.grown(cosmology, redshift).tophat_variance(cosmology.lagrangian_radius(mass))
    return CubicSpline(np.log(mass), np.log(variance))


@dataclass(frozen=True)
class Abundance:
    """The halos of one epoch, in cubic cells of side `cell`, comoving Mpc/h.

    `power` is the linear spectrum at z = 0, reaching `NEEDED_K`. With the Press-Schechter mass
    function this is the conditional Press-Schechter model, and with any other the paper's hybrid.
    """

    power: LinearPower
    cosmology: Cosmology
    redshift: float
    cell: float
    mass_function: MassFunction | MeasuredFunction = "sheth-tormen"
    evolving_threshold: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.redshift <= 50:
            raise InputError(f"the redshift must lie between 0 and 50, not {self.redshift:g}")
        if not 1e-2 <= self.cell <= 1000:
            raise InputError(f"the cell size must be 0.01 to 1000 Mpc/h, not {self.cell:g}")

    @property
    def mean_cell_mass(self) -> float:
        """Msun/h."""
        return self.cosmology.mean_density * self.cell**3

    @cached_property
    def threshold(self) -> float:
        """1.686, or with its slight dependence on Omega_m(z) (Nakamura & Suto 1997)."""
        fraction = matter_fraction(scale_factor(self.redshift), self.cosmology)
        return COLLAPSE_THRESHOLD * (1 + 0.0123 * np.log10(fraction) * self.evolving_threshold)

    def _logarithmic(self, mass: np.ndarray | float, derivative: int) -> np.ndarray:
        spline = _ln_variance(self.power, self.cosmology, self.redshift)
        return spline(
            np.clip(np.log(np.maximum(mass, 1e-30)), spline.x[0], spline.x[-1]), derivative
        )

    def variance(self, mass: np.ndarray | float) -> np.ndarray:
        """D(z)^2 sigma^2(M), for a top hat in real space."""
        return np.exp(self._logarithmic(mass, 0))

    def cell_variance(self, delta: np.ndarray | float) -> np.ndarray:
        """The variance on the mass of a cell with this overdensity."""
        return self.variance(self.mean_cell_mass * np.add(1, delta))

    def number_density(self, mass: np.ndarray) -> np.ndarray:
        """The global dn/dlnM, in (h/Mpc)^3."""
        if isinstance(self.mass_function, MeasuredFunction):
            return self.mass_function(mass)
        sigma = np.sqrt(self.variance(mass))
        if not self.mass_function.startswith("watson"):
            sigma = sigma * COLLAPSE_THRESHOLD / self.threshold
        fraction = multiplicity(self.mass_function, sigma, self.redshift)
        return self.cosmology.mean_density / mass * fraction * abs(self._logarithmic(mass, 1)) / 2

    def ln_lagrangian_excess(self, mass: np.ndarray, delta: np.ndarray) -> np.ndarray:
        """See `conditional.ln_lagrangian_excess`; the arguments broadcast."""
        return conditional.ln_lagrangian_excess(
            self.variance(mass), self.cell_variance(delta), delta, self.threshold
        )

    def taylor_coefficients(self, mass: np.ndarray) -> np.ndarray:
        """(b0, b1, b2), with the half; see `conditional.taylor_coefficients`."""
        s = float(self.cell_variance(0.0))
        first, second = (float(self._logarithmic(self.mean_cell_mass, n)) for n in (1, 2))
        slope, curvature = s * first, s * (first**2 + second - first)
        return conditional.taylor_coefficients(
            self.variance(mass), s, slope, curvature, self.threshold
        )

    def _limits(self, masses: MassBin) -> tuple[float, float]:
        """The part of a bin in which the mass function is defined."""
        limits = masses.low, min(masses.high, HEAVIEST)
        if not isinstance(self.mass_function, MeasuredFunction):
            return limits
        low, high = np.clip(limits, self.mass_function.mass[0], self.mass_function.mass[-1])
        return low, high

    def quadrature(self, masses: MassBin) -> tuple[np.ndarray, np.ndarray]:
        """Masses across a bin, and the halos per cell of mean volume that each stands for."""
        low, high = self._limits(masses)
        mass, steps = log_quadrature(np.geomspace(low, high, 3 + int(12 * np.log10(high / low))), 4)
        return mass, self.cell**3 * self.number_density(mass) * steps / mass

    def mean_count(self, masses: MassBin) -> float:
        """V int (dn/dM) dM over a bin: the halos in a cell, by the global mass function."""
        return float(self.quadrature(masses)[1].sum())

    def _conditional(
        self, mass: np.ndarray, counts: np.ndarray, delta: np.ndarray, steepness: float
    ) -> np.ndarray:
        """Global `counts` at these masses, as they are in the cells `delta` (C,): (C, K)."""
        ln_counts = np.where(counts > 1e-250, np.log(np.maximum(counts, 1e-250)), -np.inf)
        exponent = ln_counts + steepness * self.ln_lagrangian_excess(mass, delta[:, None])
        return (1 + delta[:, None]) * np.exp(np.minimum(exponent, 500))

    def cell_panels(
        self, masses: MassBin, delta: np.ndarray, steepness: float, panels: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each cell's own mass function, for overdensities (C,) above -1.

        Returns the edges (C, panels + 1) of panels in mass, and the halos and their mass in each
        (C, panels). Panels are even in ln[M/(M_cell - M)], because a dense cell has much of its
        mass in halos that are barely lighter than itself.
        """
        cell_mass = self.mean_cell_mass * (1 + delta[:, None])
        shares = np.minimum(self._limits(masses) / cell_mass, 1 - 1e-9)
        first, last = (shares / (1 - shares)).T
        edges = np.geomspace(first, last, panels + 1, axis=1)
        odds, steps = log_quadrature(edges, 2)
        mass = cell_mass * odds / (1 + odds)
        counts = self.cell**3 * self.number_density(mass) * abs(steps) / (odds * (1 + odds))
        counts = self._conditional(mass, counts, delta, steepness)
        sums = (each[:, ::2] + each[:, 1::2] for each in (counts, counts * mass))
        return cell_mass * edges / (1 + edges), *sums

    def _is_peaked(self, masses: MassBin, delta: np.ndarray) -> np.ndarray:
        """Whether a cell's mass function peaks within the bin, and within a factor e of its mass.

        The peak is where S - s = (dc - x)^2/3.
        """
        cell_mass, (low, high) = self.mean_cell_mass * (1 + delta), self._limits(masses)
        slope = self.variance(cell_mass) * abs(self._logarithmic(cell_mass, 1))
        height = self.threshold - linear_density(delta)
        return (height**2 < 3 * slope) & (low < cell_mass) & (cell_mass < 2 * high)

    def in_cells(
        self, masses: MassBin, delta: np.ndarray, steepness: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean count [N], and mass in halos in Msun/h, of cells with these overdensities (C,).

        [N] = V int (dn/dM)(1 + delta_h) dM. A calibration raises the Lagrangian factor of
        1 + delta_h to the power `steepness`.
        """
        count, collapsed, peaked = *np.empty((2, len(delta))), self._is_peaked(masses, delta)
        mass, counts = self.quadrature(masses)
        mass, counts = mass[counts > 0], counts[counts > 0]
        terms = self._conditional(mass, counts, delta[~peaked], steepness)
        count[~peaked], collapsed[~peaked] = terms.sum(axis=1), terms @ mass
        if peaked.any():
            _, *sums = self.cell_panels(masses, delta[peaked], steepness, 100)
            count[peaked], collapsed[peaked] = np.sum(sums, axis=2)
        return count, collapsed
