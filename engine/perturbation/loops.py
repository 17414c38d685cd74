"""One-loop spectra of the bias operators with the matter field, under a sharp-k filter."""

import numpy as np

from engine.cosmology.linear import LinearPower, log_quadrature
from engine.perturbation.kernels import f2, s2


def low_k_response(power: LinearPower, cutoff: float) -> dict[str, float]:
    """The k -> 0 limit of the windowed P31/P: the counterterm alpha of delta^2 and of s^2.

    alpha_delta2 = (68/21) sigma1^2 - Lambda^3 P(Lambda)/(6 pi^2), and alpha_s2 is 2/3 of it. The
    second term comes from the modes that a long wave moves across the filter's edge.
    """
    surface = cutoff**3 * float(power(cutoff)) / (6 * np.pi**2)
    alpha = 68 / 21 * power.variance_below(cutoff) - surface
    return {"delta2": alpha, "s2": 2 / 3 * alpha}


def responses(power: LinearPower, cutoff: float, k: np.ndarray) -> dict[str, np.ndarray]:
    """P31/P = 4 Int F2(-q, k) K P(q) over q and p = |k - q| below the cutoff, at each k (K,)."""
    k = k[:, None]
    panels = np.broadcast_to(
        np.geomspace(min(1e-3 * cutoff, k.min() / 4), cutoff, 25), (len(k), 25)
    )
    q, dq = log_quadrature(np.sort(np.hstack([panels, k, cutoff - k])), 6)
    limits = np.stack([np.maximum(abs(k - q), 1e-9 * k), np.minimum(k + q, cutoff)], axis=-1)
    p, dp = log_quadrature(limits, 12)
    radial = dq * q * power(q) / k / np.pi**2
    k, q = k[..., None], q[..., None]
    weights = radial[..., None] * p * dp * f2(q, k, (p**2 - k**2 - q**2) / (2 * k * q))
    tidal = s2((k**2 - q**2 - p**2) / (2 * q * p))
    return {"delta2": weights.sum(axis=(1, 2)), "s2": (weights * tidal).sum(axis=(1, 2))}
