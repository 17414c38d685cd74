"""Expansion and linear growth.

Flat LCDM has closed forms, without radiation, as in most N-body codes. Any other cosmology takes
CAMB's expansion and growth, which include it. Radiation lowers D(0)/D(50) by 1%. Throughout, a is
the scale factor, which is 1 today.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from engine.cosmology import boltzmann
from engine.cosmology.parameters import Cosmology
from engine.errors import InputError

LIGHT_SPEED = 299792.458  # km/s

_HUBBLE_DISTANCE = LIGHT_SPEED / 100  # Mpc/h


def scale_factor(redshift: float) -> float:
    """a = 1/(1 + z), for a redshift that a simulation can have."""
    if not -0.5 <= redshift <= 2000:
        raise InputError(f"the redshift must lie between -0.5 and 2000, not {redshift:g}")
    return 1 / (1 + redshift)


def epochs_differ(redshift: float, other: float, tolerance: float) -> bool:
    """Whether the scale factors of two redshifts differ by more than the fraction `tolerance`."""
    return not abs((1 + redshift) / (1 + other) - 1) <= tolerance


@lru_cache(maxsize=64)
def _history_spline(cosmology: Cosmology) -> Callable[..., np.ndarray]:
    """A spline in ln a through the logarithm of `boltzmann.history`."""
    from scipy.interpolate import CubicSpline

    return CubicSpline(np.log(boltzmann.HISTORY_A), np.log(boltzmann.history(cosmology)), axis=1)


def _ln_history(a: np.ndarray | float, cosmology: Cosmology, derivative: int = 0) -> np.ndarray:
    """ln E and then ln D at each of CAMB's wavenumbers, or their derivatives by ln a."""
    if np.max(a) > 1.01:
        raise InputError("a negative redshift needs flat LCDM: CAMB does not compute the future")
    return _history_spline(cosmology)(np.log(a), derivative)


def _ln_growth(
    a: float, cosmology: Cosmology, k: np.ndarray | float, derivative: int = 0
) -> np.ndarray:
    """CAMB's ln D, or its derivative by ln a, interpolated to wavenumbers in h/Mpc."""
    nodes = np.log(boltzmann.growth_wavenumbers(cosmology))
    return np.interp(np.log(k), nodes, _ln_history(a, cosmology, derivative)[1:])


def _expansion(a: np.ndarray | float, cosmology: Cosmology) -> np.ndarray:
    """`expansion_rate`, at scale factors of any shape."""
    if cosmology.is_flat_lcdm:
        return np.sqrt(cosmology.omega_m / a**3 + 1 - cosmology.omega_m)
    return np.exp(_ln_history(a, cosmology)[0])


def expansion_rate(a: float, cosmology: Cosmology) -> float:
    """E = H/H0. In flat LCDM, E^2 = Omega_m/a^3 + 1 - Omega_m."""
    return float(_expansion(a, cosmology))


def matter_fraction(a: float, cosmology: Cosmology) -> float:
    """Omega_m(a) = Omega_m/(a^3 E^2), the matter's share of the critical density."""
    return cosmology.omega_m / (a**3 * expansion_rate(a, cosmology) ** 2)


def virial_overdensity(a: float, cosmology: Cosmology) -> float:
    """The mean density of a collapsed top hat over the matter's (Bryan & Norman 1998).

    With x = Omega_m(a) - 1 it is (18 pi^2 + 82 x - 39 x^2)/(1 + x). That is their fit for flat
    LCDM, which stands in for other cosmologies too.
    """
    x = matter_fraction(a, cosmology) - 1
    return (18 * np.pi**2 + 82 * x - 39 * x**2) / (1 + x)


def _growing_mode(a: float, omega_m: float) -> float:
    """a 2F1(1/3, 1; 11/6; a^3 (1 - 1/Omega_m)): the growth in flat LCDM that starts as a."""
    from scipy.special import hyp2f1

    return float(a * hyp2f1(1 / 3, 1, 11 / 6, a**3 * (1 - 1 / omega_m)))


def growth_by_scale(a: float, cosmology: Cosmology, k: np.ndarray | float) -> np.ndarray:
    """D = delta(k, a)/delta(k, 1) of cold matter in linear theory, at k of any shape in h/Mpc.

    In flat LCDM it is the ratio of `_growing_mode` at a to that today. Only massive neutrinos make
    it depend on k.
    """
    if cosmology.is_flat_lcdm:
        growth = _growing_mode(a, cosmology.omega_m) / _growing_mode(1, cosmology.omega_m)
        return np.full(np.shape(k), growth)
    return np.exp(_ln_growth(a, cosmology, k))


def growth_factor(a: float, cosmology: Cosmology) -> float:
    """The linear growth factor D of `growth_by_scale` at k = 0.1 h/Mpc, with D = 1 today."""
    return float(growth_by_scale(a, cosmology, boltzmann.GROWTH_K))


def growth_between(early: float, late: float, cosmology: Cosmology) -> float:
    """D(late)/D(early), for two redshifts."""
    then, now = (growth_factor(scale_factor(redshift), cosmology) for redshift in (early, late))
    return now / then


def growth_rate(a: float, cosmology: Cosmology) -> float:
    """f = dlnD/dlna of cold matter at k = 0.1 h/Mpc.

    In flat LCDM, f = Omega_m(a) [5 a/(2 g) - 3/2], where g is the `_growing_mode`.
    """
    if cosmology.is_flat_lcdm:
        return matter_fraction(a, cosmology) * (2.5 * a / _growing_mode(a, cosmology.omega_m) - 1.5)
    return float(_ln_growth(a, cosmology, boltzmann.GROWTH_K, derivative=1))


def flow_rate(a: float, cosmology: Cosmology) -> float:
    """aHf = 100 a E f: the peculiar velocity, in km/s, of a linear displacement of 1 Mpc/h."""
    return 100 * a * expansion_rate(a, cosmology) * growth_rate(a, cosmology)


def comoving_distance(redshift: np.ndarray | float, cosmology: Cosmology) -> np.ndarray:
    """chi = (c/H0) int_0^z dz/E along the line of sight, Mpc/h, at redshifts of any shape.

    It comes from a table that is good to a part in 1e8.
    """
    from scipy.interpolate import CubicSpline

    z = np.linspace(0, max(np.max(redshift, initial=0), 0.1), 2048)
    slope = _HUBBLE_DISTANCE / _expansion(1 / (1 + z), cosmology)
    return CubicSpline(z, slope).antiderivative()(redshift)


def luminosity_distance(redshift: np.ndarray | float, cosmology: Cosmology) -> np.ndarray:
    """d_L = (1 + z) sinh(K chi)/K in Mpc/h, at redshifts of any shape.

    K^2 = Omega_k (H0/c)^2 may be zero or negative, and chi is the `comoving_distance`.
    """
    distance = comoving_distance(redshift, cosmology)
    angle = np.emath.sqrt(-cosmology.omega_k) * distance / _HUBBLE_DISTANCE
    return (1 + redshift) * distance * np.sinc(angle / np.pi).real
