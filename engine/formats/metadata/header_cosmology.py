"""The cosmology that a simulation's header states, in our terms."""

from collections.abc import Iterable, Mapping

import numpy as np

from engine.cosmology.background import scale_factor
from engine.errors import InputError

_POSITIVE = ("omega_m", "omega_b", "h", "sigma8", "n_s", "m_nu")
_NEGLIGIBLE = 2e-3  # of the critical density: rounding, radiation, or the lightest neutrinos
_MOST_RADIATION = 2e-4  # today, in a run whose header may leave it out


def stated_parameters(header: Mapping[str, float]) -> dict[str, float]:
    """Our parameters among a header's, which may also have omega_l and omega_r.

    Writers put zero for what they do not know. So a zero counts only where it is a possible value,
    and only beside an omega_m: omega_l = 0 is then an open universe.
    """
    if not np.isfinite(list(header.values())).all():
        raise InputError("the header's cosmology is not all numbers; it is damaged")
    found = {key: header[key] for key in _POSITIVE if header.get(key, 0) > 0}
    if "omega_m" not in found:
        return found
    if header.get("omega_r", 0) > _NEGLIGIBLE:
        raise InputError(f"its radiation, Omega_r = {header['omega_r']:g}, is not the CMB's")
    found |= {key: header[key] for key in ("w0", "wa", "m_nu") if key in header}
    if (omega_k := curvature(header)) is not None:
        found["omega_k"] = 0.0 if abs(omega_k) < _NEGLIGIBLE else round(omega_k, 7)
    return found


def curvature(header: Mapping[str, float]) -> float | None:
    """Omega_k as stated, or else as what the other densities leave of one."""
    if "omega_l" not in header:
        return header.get("omega_k")
    left = 1 - header["omega_m"] - header["omega_l"] - header.get("omega_r", 0)
    if abs(header.get("omega_k", left) - left) > _NEGLIGIBLE:
        raise InputError(
            f"the header has Omega_k = {header['omega_k']:g}, but its other densities leave "
            f"{left:.4g}; correct whichever is wrong"
        )
    return header.get("omega_k", left)


def require_expansion(header: Mapping[str, float], redshift: float, rates: Iterable[float]) -> None:
    """Refuse a header whose H/H0 is not that of its own parameters.

    With a = 1/(1 + z) and Omega_DE = 1 - Omega_m - Omega_k, these give

        (H/H0)^2 = Omega_m/a^3 + Omega_k/a^2 + Omega_DE a^(-3 (1 + w0 + wa)) exp(-3 wa (1 - a)).

    The header's must be within 0.4% of that, with room above for radiation. A header need not say
    what unit its H is in, so `rates` holds H/H0 for each possible one. It is empty if H is absent.
    """
    if not (rates := list(rates)) or not header.get("omega_m"):
        return
    a, omega_k = scale_factor(redshift), curvature(header) or 0
    w0, wa = header.get("w0", -1), header.get("wa", 0)
    dark = (1 - header["omega_m"] - omega_k) * a ** (-3 * (1 + w0 + wa)) * np.exp(-3 * wa * (1 - a))
    squared = header["omega_m"] / a**3 + omega_k / a**2 + dark
    low, high = 0.996 * squared, 1.004 * squared + _MOST_RADIATION / a**4
    if not any(low < rate**2 < high for rate in rates):
        nearest = min(rates, key=lambda rate: abs(rate**2 - squared) / (rate**2 + squared))
        raise InputError(
            f"the header has H/H0 = {nearest:.4g} at z = {redshift:.4g}, but its parameters give "
            f"{np.emath.sqrt(squared):.4g}; correct the header. Only matter, curvature and dark "
            "energy with w = w0 + wa (1 - a) are modelled"
        )
