"""Expansion and linear growth in flat LCDM, without radiation.

Radiation would lower D(0)/D(50) by 1%. N-body codes mostly leave it out, and so does this.
"""

from dataclasses import dataclass

import numpy as np

from engine.errors import InputError

CRITICAL_DENSITY = 2.77536627e11  # (Msun/h)/(Mpc/h)^3
LIGHT_SPEED = 299792.458  # km/s

_RANGES = {
    "omega_m": (0.02, 1.0),
    "omega_b": (0.005, 0.2),
    "h": (0.2, 1.5),
    "sigma8": (0.01, 5.0),
    "n_s": (0.3, 2.0),
}


@dataclass(frozen=True)
class Cosmology:
    """Flat LCDM with massless neutrinos. The defaults are Planck 2015."""

    omega_m: float = 0.3089
    omega_b: float = 0.0486
    h: float = 0.677
    sigma8: float = 0.816
    n_s: float = 0.967

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f"{name} must lie in [{low}, {high}], not {getattr(self, name):g}")
        if self.omega_b >= self.omega_m:
            raise InputError("omega_m counts the baryons too, so it must exceed omega_b")

    @property
    def mean_density(self) -> float:
        """Of matter, comoving (Msun/h)/(Mpc/h)^3."""
        return CRITICAL_DENSITY * self.omega_m

    def lagrangian_radius(self, mass: np.ndarray | float) -> np.ndarray:
        """Of the sphere that holds a mass in Msun/h at the mean density, Mpc/h."""
        return np.cbrt(3 * mass / (4 * np.pi * self.mean_density))


def scale_factor(redshift: float) -> float:
    """a = 1/(1 + z), for a redshift that a simulation can have."""
    if not -0.5 <= redshift <= 2000:
        raise InputError(f"the redshift must lie between -0.5 and 2000, not {redshift:g}")
    return 1 / (1 + redshift)


def epochs_differ(redshift: float, other: float, tolerance: float) -> bool:
    """Whether two scale factors differ by more than a fraction."""
    return not abs((1 + redshift) / (1 + other) - 1) <= tolerance


def expansion_rate(a: float, omega_m: float) -> float:
    """E = H/H0."""
    return float(np.sqrt(omega_m / a**3 + 1 - omega_m))


def matter_fraction(a: float, omega_m: float) -> float:
    """Omega_m(a)."""
    return omega_m / (omega_m + (1 - omega_m) * a**3)


def virial_overdensity(a: float, omega_m: float) -> float:
    """The mean density of a collapsed top hat over the matter's (Bryan & Norman 1998)."""
    x = matter_fraction(a, omega_m) - 1
    return (18 * np.pi**2 + 82 * x - 39 * x**2) / (1 + x)


def _growing_mode(a: float, omega_m: float) -> float:
    """The solution that tends to a at early times."""
    from scipy.special import hyp2f1

    return float(a * hyp2f1(1 / 3, 1, 11 / 6, a**3 * (1 - 1 / omega_m)))


def growth_factor(a: float, omega_m: float) -> float:
    """D, with D = 1 today."""
    return _growing_mode(a, omega_m) / _growing_mode(1, omega_m)


def growth_rate(a: float, omega_m: float) -> float:
    """f = dlnD/dlna."""
    return matter_fraction(a, omega_m) * (2.5 * a / _growing_mode(a, omega_m) - 1.5)


def comoving_distance(redshift: np.ndarray | float, omega_m: float) -> np.ndarray:
    """Mpc/h, from a table that is good to a part in 1e8."""
    from scipy.interpolate import CubicSpline

    z = np.linspace(0, max(np.max(redshift, initial=0), 0.1), 2048)
    rate = np.sqrt(omega_m * (1 + z) ** 3 + 1 - omega_m)
    return CubicSpline(z, LIGHT_SPEED / 100 / rate).antiderivative()(redshift)


def flow_rate(a: float, omega_m: float) -> float:
    """aHf: the peculiar velocity, in km/s, of a linear displacement of 1 Mpc/h."""
    return 100 * a * expansion_rate(a, omega_m) * growth_rate(a, omega_m)
