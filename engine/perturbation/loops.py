"""One-loop spectra of the bias operators with the matter (Werner & Porciani 2020), by quadrature.

With p = |k - q|, Int = int d^3q/(2 pi)^3 = int q dq int p dp/(4 pi^2 k). A filter puts W(k) W(q)
W(p) in each integrand. Both integrals are Gauss-Legendre in the logarithm, on panels that end
wherever the integrand has a kink. P is zero outside its table. Wavenumbers are in h/Mpc.
"""

from collections.abc import Callable, Sequence

import numpy as np

from engine.cosmology.linear import LinearPower, log_quadrature
from engine.perturbation import kernels
from engine.perturbation.windows import Filter

UNFILTERED = Filter()
_PANELS_PER_DECADE = 24  # enough for the baryon wiggles


def radial_nodes(
    power: LinearPower, top: float, kinks: Sequence[float] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Nodes q (Q,) in h/Mpc and weights P(q) dq (Q,), for int f(q) P(q) dq.

    They run from the start of the table to `top` or its end, on panels that also end at `kinks`.
    """
    low, high = power.k[0], max(power.k[0], min(top, power.k[-1]))
    panels = np.geomspace(low, high, 2 + int(_PANELS_PER_DECADE * np.log10(high / low)))
    q, dq = log_quadrature(np.sort(np.append(panels, np.clip(kinks, low, high))))
    return q, dq * power(q)


def around(k: float) -> list[float]:
    """Panel edges that close in on the logarithmic singularity at q = k."""
    return [k * (1 + offset) for offset in (-0.02, -0.002, 0, 0.002, 0.02)]


def variance(power: LinearPower, window: Filter = UNFILTERED) -> float:
    """sigma1^2 = int q^2 P(q) W(q)^2 dq/(2 pi^2), the variance of the filtered linear field."""
    q, weights = radial_nodes(power, window.edge)
    return float(weights @ (q * window(q)) ** 2) / (2 * np.pi**2)


def _integrate(
    integrands: Callable[..., dict[str, np.ndarray]],
    k: float,
    radial: tuple[np.ndarray, np.ndarray],
    p_range: tuple[np.ndarray, np.ndarray],
    of_p: Callable[[np.ndarray], np.ndarray],
) -> dict[str, float]:
    """Int I(k, q, p) of_p(p) for each of the `integrands` I.

    `radial` holds the nodes q and their weights, and `p_range` the limits of p at each, all (Q,).
    """
    q, weights = radial
    low, high = p_range
    low = np.maximum(low, 1e-9 * k)
    edges = low[:, None] * np.maximum(high / low, 1)[:, None] ** np.linspace(0, 1, 7)
    p, dp = log_quadrature(edges)
    measure = (weights * q)[:, None] * p * dp * of_p(p) / (4 * np.pi**2 * k)
    terms = integrands(k, q[:, None], p)
    return {name: float(np.vdot(measure, values)) for name, values in terms.items()}


def responses(
    power: LinearPower, k: float, window: Filter = UNFILTERED, *, linear_only: bool = False
) -> dict[str, float]:
    """P31/P(k) of delta2, s2 and gamma3 at one k. It has no unit.

        P31/P(k) = Int I(k, q, p) P(q) W(k) W(q) W(p)

    I is `kernels.p31_integrands`. With `linear_only` the filter acts on the linear field alone, and
    not on the evolved one, so the windows are W(q)^2.
    """
    evolved = UNFILTERED if linear_only else window
    q, weights = radial_nodes(power, window.edge, [*around(k), abs(evolved.edge - k)])
    weights *= window(q) * (window(q) if linear_only else window(k))
    p_range = abs(k - q), np.minimum(k + q, evolved.edge)
    return _integrate(kernels.p31_integrands, k, (q, weights), p_range, evolved)


def couplings(power: LinearPower, k: float, window: Filter = UNFILTERED) -> dict[str, float]:
    """P22 of delta2, s2 and the matter itself at one k, in (Mpc/h)^3.

        P22 = Int I(k, q, p) P(q) P(p) W(k) W(q) W(p)

    I is `kernels.p22_integrands`. It is symmetric in q and p, so the half with p > q is doubled.
    """
    top = min(window.edge, power.k[-1])
    q, weights = radial_nodes(power, top, [k / 2, abs(top - k)])
    weights *= 2 * window(k) * window(q)
    p_range = np.maximum(q, k - q), np.minimum(k + q, top)
    return _integrate(
        kernels.p22_integrands, k, (q, weights), p_range, lambda p: power(p) * window(p)
    )


def tabulated(
    loop: Callable[[float], dict[str, float]], k: np.ndarray, nodes: int = 24
) -> dict[str, np.ndarray]:
    """Each term of a loop at rising k (K,), as arrays (K,).

    If there are more than `nodes`, they come from a spline through so many, even in sqrt k.
    """
    from scipy.interpolate import CubicSpline

    at = k if len(k) <= nodes else np.linspace(np.sqrt(k[0]), np.sqrt(k[-1]), nodes) ** 2
    rows = [loop(each) for each in np.clip(at, k[0], k[-1])]
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return columns if at is k else {name: CubicSpline(at, y)(k) for name, y in columns.items()}
