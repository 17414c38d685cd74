"""Halos per cell in a range of mass: a mass function times the conditional excess.

This is the hybrid model of Ahn et al. 2015. Masses are in Msun/h and lengths in comoving Mpc/h. V
is the volume of a cell, rho the comoving mean density and delta a cell's real overdensity. In
shapes, C counts cells and K masses.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from engine.choices import MassFunction
from engine.cosmology.background import epochs_differ, matter_fraction, scale_factor
from engine.cosmology.linear import LinearPower, log_quadrature
from engine.cosmology.parameters import Cosmology
from engine.cosmology.published import COLLAPSE_THRESHOLD, multiplicity
from engine.errors import InputError
from engine.excursion_set import conditional
from engine.excursion_set.mass_bins import HEAVIEST, LIGHTEST, MassBin
from engine.excursion_set.tophat import linear_density

NEEDED_K = 1e5  # h/Mpc, for the variance of the lightest halos

_TABLE_MASSES = 1e-2 * LIGHTEST, 1e4 * HEAVIEST  # Msun/h: the range in which sigma^2 is tabulated


@dataclass(frozen=True, eq=False)
class MeasuredFunction:
    """A user's table of dn/dlnM in (h/Mpc)^3 against rising mass in Msun/h, both (rows,)."""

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
        """dn/dlnM at masses of any shape: a power law between the rows, and zero outside them."""
        logs = np.log(np.maximum(self.density, 1e-300))
        return np.exp(np.interp(np.log(mass), np.log(self.mass), logs, -np.inf, -np.inf))

    def require_covering(self, bins: Sequence[MassBin]) -> None:
        """Refuse a bin whose lightest halos, which are most of its count, lie below the table."""
        for each in bins:
            if 1.1 * each.low < self.mass[0] < each.high:
                raise InputError(
                    f"the bin {each.name} starts at {each.low:.3g} Msun/h, but the mass function's "
                    f"table only at {self.mass[0]:.3g}; raise the edge, or extend the table"
                )


@lru_cache(maxsize=8)
def _variance_spline(
    power: LinearPower, cosmology: Cosmology, redshift: float
) -> Callable[..., np.ndarray]:
    """A spline of ln sigma^2 at a redshift against ln M."""
    from scipy.interpolate import CubicSpline

    mass = np.geomspace(*_TABLE_MASSES, 200)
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
        if isinstance(self.mass_function, MeasuredFunction):
            self._require_possible(self.mass_function)

    def _require_possible(self, table: MeasuredFunction) -> None:
        """Refuse a table that states another redshift, or whose size no choice of fit explains."""
        z = self.redshift
        if table.redshift is not None and epochs_differ(table.redshift, z, 0.01):
            raise InputError(
                f"the mass function's table is at z = {table.redshift:g}, and not {z:g}; correct "
                "the redshift (--redshift), or give another table"
            )
        span = MassBin("", table.mass[0], table.mass[-1])
        found = self.mean_fraction(span)
        usual = replace(self, mass_function="sheth-tormen").mean_fraction(span)
        if not 1e-4 * usual <= found < 100:
            raise InputError(
                f"the mass function's table puts {found:.2g} of all matter in its halos, where "
                f"Sheth-Tormen at z = {z:g} has {usual:.2g}; give dn/dlnM in (h/Mpc)^3, or head "
                "the columns with what they hold, as in '# M [Msun]  dn/dM [1/Mpc^3/Msun]'"
            )

    @property
    def mean_cell_mass(self) -> float:
        """rho V, the mass of a cell at the mean density, Msun/h."""
        return self.cosmology.mean_density * self.cell**3

    @cached_property
    def threshold(self) -> float:
        """The linear overdensity dc at which a halo forms.

        It is 1.686, as in Ahn et al. 2015. If it evolves, it is 1.686 [1 + 0.0123 log10 Omega_m(z)]
        (Nakamura & Suto 1997).
        """
        if not self.evolving_threshold:
            return COLLAPSE_THRESHOLD
        fraction = matter_fraction(scale_factor(self.redshift), self.cosmology)
        return COLLAPSE_THRESHOLD * (1 + 0.0123 * np.log10(fraction))

    def _ln_variance(self, mass: np.ndarray | float, derivative: int = 0) -> np.ndarray:
        """ln S, or a derivative of it by ln M."""
        spline = _variance_spline(self.power, self.cosmology, self.redshift)
        return spline(np.log(np.clip(mass, *_TABLE_MASSES)), derivative)

    def variance(self, mass: np.ndarray | float) -> np.ndarray:
        """S = D(z)^2 sigma^2(M), for a top hat in real space, at masses of any shape in Msun/h."""
        return np.exp(self._ln_variance(mass))

    def cell_variance(self, delta: np.ndarray | float) -> np.ndarray:
        """s, the `variance` on the mass M_cell = rho V (1 + delta), in the shape of `delta`."""
        return self.variance(self.mean_cell_mass * np.add(1, delta))

    def number_density(self, mass: np.ndarray) -> np.ndarray:
        """The global mass function in (h/Mpc)^3, at masses of any shape in Msun/h.

            dn/dlnM = (rho/M) F(sigma) |dln sigma/dlnM|

        Here sigma^2 = S, and F is `published.multiplicity`. A table is interpolated instead.
        """
        if isinstance(self.mass_function, MeasuredFunction):
            return self.mass_function(mass)
        sigma = np.sqrt(self.variance(mass))
        # Watson's fits are in sigma alone. The others are in dc/sigma, with dc taken to be 1.686.
        if not self.mass_function.startswith("watson"):
            sigma = sigma * COLLAPSE_THRESHOLD / self.threshold
        fraction = multiplicity(self.mass_function, sigma, self.redshift)
        return self.cosmology.mean_density / mass * fraction * abs(self._ln_variance(mass, 1)) / 2

    def ln_lagrangian_excess(self, mass: np.ndarray, delta: np.ndarray) -> np.ndarray:
        """ln L of `conditional.ln_lagrangian_excess`. Masses, in Msun/h, and delta broadcast."""
        return conditional.ln_lagrangian_excess(
            self.variance(mass), self.cell_variance(delta), delta, self.threshold
        )

    def taylor_coefficients(self, mass: np.ndarray) -> np.ndarray:
        """(b0, b1, b2) of `conditional.taylor_coefficients`, (3, K), for masses (K,) in Msun/h."""
        s = float(self.cell_variance(0.0))
        # The cell's mass goes as 1 + delta, so these give ds/ddelta and its derivative.
        first, second = (float(self._ln_variance(self.mean_cell_mass, n)) for n in (1, 2))
        slope, curvature = s * first, s * (first**2 + second - first)
        return conditional.taylor_coefficients(
            self.variance(mass), s, slope, curvature, self.threshold
        )

    def _limits(self, masses: MassBin) -> tuple[float, float]:
        """The part of a bin in which the mass function is defined, Msun/h."""
        if not isinstance(self.mass_function, MeasuredFunction):
            return masses.limits
        low, high = np.clip(masses.limits, *self.mass_function.mass[[0, -1]])
        return low, high

    def quadrature(self, masses: MassBin) -> tuple[np.ndarray, np.ndarray]:
        """Nodes to integrate over a bin: masses (K,) in Msun/h, and V (dn/dM) dM at each (K,)."""
        low, high = self._limits(masses)
        mass, steps = log_quadrature(np.geomspace(low, high, 3 + int(12 * np.log10(high / low))), 4)
        return mass, self.cell**3 * self.number_density(mass) * steps / mass

    def mean_count(self, masses: MassBin) -> float:
        """V int (dn/dM) dM over a bin: the halos in a cell, by the global mass function."""
        return float(self.quadrature(masses)[1].sum())

    def mean_fraction(self, masses: MassBin) -> float:
        """int M (dn/dM) dM/rho over a bin: the fraction of all matter that is in its halos."""
        mass, counts = self.quadrature(masses)
        return float(mass @ counts / self.mean_cell_mass)

    def _conditional(
        self, mass: np.ndarray, counts: np.ndarray, delta: np.ndarray, steepness: float
    ) -> np.ndarray:
        """The global `counts` at K masses times (1 + delta) L^steepness, in C cells: (C, K)."""
        ln_counts = np.where(counts > 1e-250, np.log(np.maximum(counts, 1e-250)), -np.inf)
        exponent = ln_counts + steepness * self.ln_lagrangian_excess(mass, delta[:, None])
        return (1 + delta[:, None]) * np.exp(np.minimum(exponent, 500))

    def cell_panels(
        self, masses: MassBin, delta: np.ndarray, steepness: float, panels: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each cell's own mass function, V (dn/dM) (1 + delta) L^steepness, summed in panels.

        The overdensities (C,) must exceed -1. Returns the panels' edges (C, panels + 1) in Msun/h,
        the halos in each (C, panels), and their mass (C, panels) in Msun/h. Panels are even in
        ln[M/(M_cell - M)], because a dense cell has much of its mass in halos that are barely
        lighter than itself.
        """
        cell_mass = self.mean_cell_mass * (1 + delta[:, None])
        shares = np.minimum(self._limits(masses) / cell_mass, 1 - 1e-9)
        first, last = (shares / (1 - shares)).T
        edges = np.geomspace(first, last, panels + 1, axis=1)
        odds, steps = log_quadrature(edges, 2)
        mass = cell_mass * odds / (1 + odds)
        counts = self.cell**3 * self.number_density(mass) * abs(steps) / (odds * (1 + odds))
        counts = self._conditional(mass, counts, delta, steepness)
        # Each panel has two nodes, which are added.
        sums = (each[:, ::2] + each[:, 1::2] for each in (counts, counts * mass))
        return cell_mass * edges / (1 + edges), *sums

    def _is_peaked(self, masses: MassBin, delta: np.ndarray) -> np.ndarray:
        """Whether each cell's mass function peaks within the bin and within a factor e of M_cell.

        The peak is where S - s = (dc - x)^2/3. The nodes of `quadrature` are too coarse for it.
        """
        cell_mass, (low, high) = self.mean_cell_mass * (1 + delta), self._limits(masses)
        slope = self.variance(cell_mass) * abs(self._ln_variance(cell_mass, 1))
        height = self.threshold - linear_density(delta)
        return (height**2 < 3 * slope) & (low < cell_mass) & (cell_mass < 2 * high)

    def in_cells(
        self, masses: MassBin, delta: np.ndarray, steepness: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean count (C,) and mass in halos (C,), Msun/h, of cells with overdensities (C,).

            [N] = V int (dn/dM) (1 + delta) L^steepness dM

        The mass is the same integral with a factor M. L is the Lagrangian excess, so that with a
        steepness of 1 the integrand holds the 1 + delta_h of Ahn et al. 2015.
        """
        count, collapsed = np.empty((2, len(delta)))
        peaked = self._is_peaked(masses, delta)
        mass, counts = self.quadrature(masses)
        mass, counts = mass[counts > 0], counts[counts > 0]
        terms = self._conditional(mass, counts, delta[~peaked], steepness)
        count[~peaked], collapsed[~peaked] = terms.sum(axis=1), terms @ mass
        if peaked.any():
            _, *sums = self.cell_panels(masses, delta[peaked], steepness, 100)
            count[peaked], collapsed[peaked] = np.sum(sums, axis=2)
        return count, collapsed
