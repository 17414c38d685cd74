"""Second-order kernels of two wave vectors, with lengths a and b and the cosine x between them."""

import numpy as np


def f2(a: np.ndarray, b: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The density kernel, 5/7 + (x/2)(a/b + b/a) + (2/7) x^2."""
    return 5 / 7 + x / 2 * (a / b + b / a) + 2 / 7 * x**2


def g2(a: np.ndarray, b: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The velocity-divergence kernel, 3/7 + (x/2)(a/b + b/a) + (4/7) x^2."""
    return 3 / 7 + x / 2 * (a / b + b / a) + 4 / 7 * x**2


def s2(x: np.ndarray) -> np.ndarray:
    """The tidal kernel, x^2 - 1/3."""
    return x**2 - 1 / 3


def _cosine(a: np.ndarray, b: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Between two vectors, from their lengths and that of their sum."""
    long, short = np.maximum(a, b), np.minimum(a, b)
    return ((total - long) * (total + long) - short**2) / (2 * a * b)


def p31_integrands(k: np.ndarray, q: np.ndarray, p: np.ndarray) -> dict[str, np.ndarray]:
    """What multiplies P(q) in each operator's P31/P(k), for the lengths of k, q and p = k - q.

    It is 4 F2(-q, k) K, with K = 1 for delta^2 and S2(q, p) for s^2. For Gamma3 it is
    4 [F2 - G2](-q, k) [S2(q, p) - 2/3].
    """
    x, tidal = _cosine(q, k, p), s2(_cosine(q, p, k))
    density = 4 * f2(q, k, x)
    return {
        "delta2": density,
        "s2": density * tidal,
        "gamma3": (density - 4 * g2(q, k, x)) * (tidal - 2 / 3),
    }


def p22_integrands(k: np.ndarray, q: np.ndarray, p: np.ndarray) -> dict[str, np.ndarray]:
    """What multiplies P(q) P(p) in each P22: 2 F2(q, p) K, with K = F2 for the matter itself."""
    x = _cosine(q, p, k)
    density = f2(q, p, x)
    return {"delta2": 2 * density, "s2": 2 * density * s2(x), "matter": 2 * density**2}
