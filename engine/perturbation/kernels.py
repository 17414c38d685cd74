"""The kernels of second-order perturbation theory, as Werner & Porciani 2020 use them.

Two wave vectors have the lengths a and b, in any one unit, and the cosine x between them. The
kernels have no unit, and the arguments broadcast.
"""

import numpy as np

from engine.operators.table import COUNTERTERMS


def f2(a: np.ndarray, b: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The density kernel, F2 = 5/7 + (x/2)(a/b + b/a) + (2/7) x^2."""
    return 5 / 7 + x / 2 * (a / b + b / a) + 2 / 7 * x**2


def g2(a: np.ndarray, b: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The velocity-divergence kernel, G2 = 3/7 + (x/2)(a/b + b/a) + (4/7) x^2."""
    return 3 / 7 + x / 2 * (a / b + b / a) + 4 / 7 * x**2


def _cosine(a: np.ndarray, b: np.ndarray, total: np.ndarray) -> np.ndarray:
    """x = (total^2 - a^2 - b^2)/(2 a b), from the lengths of two vectors and of their sum.

    The difference of squares is factored, which keeps its digits when one vector is short.
    """
    long, short = np.maximum(a, b), np.minimum(a, b)
    return ((total - long) * (total + long) - short**2) / (2 * a * b)


def p31_integrands(k: np.ndarray, q: np.ndarray, p: np.ndarray) -> dict[str, np.ndarray]:
    """I in P31/P(k) = Int I P(q) for each operator, from the lengths of k, q and p = k - q.

    delta2:  4 F2(-q, k)
    s2:      4 F2(-q, k) S2(q, p)
    gamma3:  4 [F2 - G2](-q, k) [S2(q, p) - 2/3]
    """
    x, between = _cosine(q, k, p), _cosine(q, p, k)
    density = 4 * f2(q, k, x)
    quadratic = {name: density * each.kernel(between) for name, each in COUNTERTERMS.items()}
    return quadratic | {
        "gamma3": (density - 4 * g2(q, k, x)) * (COUNTERTERMS["s2"].kernel(between) - 2 / 3)
    }


def p22_integrands(k: np.ndarray, q: np.ndarray, p: np.ndarray) -> dict[str, np.ndarray]:
    """I in P22 = Int I P(q) P(p) for each operator, from the lengths of k, q and p = k - q.

        delta2:  2 F2(q, p)
        s2:      2 F2(q, p) S2(q, p)
        matter:  2 F2(q, p)^2

    Gamma3 is of third order, and has no P22.
    """
    x = _cosine(q, p, k)
    density = f2(q, p, x)
    quadratic = {name: 2 * density * each.kernel(x) for name, each in COUNTERTERMS.items()}
    return quadratic | {"matter": 2 * density**2}
