"""The cutoffs of the recommended schemes, which are chosen by the variance and not by the user."""

import numpy as np

from engine.cosmology.background import growth_factor, scale_factor
from engine.cosmology.linear import tophat_window
from engine.cosmology.parameters import Cosmology

_FIELD_VARIANCES = np.array([0.13, 0.32])
_REGRESSION_VARIANCES = np.array([0.05, 0.1])
_ROUNDING = 1.05  # the most that keeping two digits adds
_LEAST_STEP = 0.85  # cutoffs any closer would tell nothing of each other

# Radii are in units of the fundamental frequency.
_LARGEST_RADIUS = 40.0  # its lattice of 160^3 takes half a gigabyte
_LEAST_FIELD_RADIUS = 4.5  # about 400 modes
_LEAST_REGRESSION_RADIUS = 3.2  # nine shells
_AMPLE_RADIUS = 6.0  # about 900 modes


def _typical_cutoffs(variances: np.ndarray, redshift: float, cosmology: Cosmology) -> np.ndarray:
    """Where the linear field has these variances, h/Mpc, if sigma8 and the baryons are Planck's.

    A closed form (Bardeen et al. 1986) serves, since the cutoffs need only be about right. So they
    depend on omega_m, h and the growth alone, and a study's spectrum can change without new
    measurements.
    """
    k, planck = np.geomspace(1e-3, 1e3, 1000), Cosmology()
    q = k / (0.82 * cosmology.omega_m * cosmology.h)
    transfer = np.log1p(2.34 * q) / (2.34 * q)
    transfer /= (1 + 3.89 * q + (16.1 * q) ** 2 + (5.46 * q) ** 3 + (6.71 * q) ** 4) ** 0.25
    per_step = k ** (3 + planck.n_s) * transfer**2
    amplitude = planck.sigma8 * growth_factor(scale_factor(redshift), cosmology)
    per_step *= amplitude**2 / (per_step @ tophat_window(8 * k) ** 2)
    return np.interp(variances, per_step.cumsum(), k)


def _within(cutoffs: np.ndarray, least: float, largest: float) -> list[float]:
    """Two cutoffs, to two digits, moved between these limits. Only those that fit are kept."""
    low, high = cutoffs * min(1, largest / _ROUNDING / cutoffs[-1])
    low = max(low, least)
    kept = [low, high] if low < _LEAST_STEP * high else [high] if high >= least else []
    return [float(f"{cutoff:.2g}") for cutoff in kept]


def field_cutoffs(
    box: float, redshift: float, cosmology: Cosmology, resolved: float = np.inf
) -> list[float]:
    """Those of scheme field, h/Mpc, given the radius that the files resolve. A box that is too
    small has one, or none."""
    k_f = 2 * np.pi / box
    typical = _typical_cutoffs(_FIELD_VARIANCES, redshift, cosmology)
    return _within(typical, k_f * _LEAST_FIELD_RADIUS, k_f * min(resolved, _LARGEST_RADIUS))


def regression_cutoffs(
    box: float, redshift: float, cosmology: Cosmology, resolved: float = np.inf
) -> list[float]:
    """Those of the regression on the matter, h/Mpc. A small box has one, at its longest modes."""
    k_f = 2 * np.pi / box
    # At one variance the loops bias it more at earlier times, so there the variance is lowered with
    # the growth factor, as far as the box has modes to spare.
    growth = growth_factor(scale_factor(redshift), cosmology)
    most, wanted = (
        _typical_cutoffs(factor * _REGRESSION_VARIANCES, redshift, cosmology)
        for factor in (1, growth)
    )
    typical = wanted * max(1, min(most[-1], _AMPLE_RADIUS * k_f) / wanted[-1])
    usable = _within(typical, k_f * _LEAST_REGRESSION_RADIUS, k_f * min(resolved, _LARGEST_RADIUS))
    return usable or [float(f"{k_f * min(resolved, _LEAST_REGRESSION_RADIUS):.3g}")]
