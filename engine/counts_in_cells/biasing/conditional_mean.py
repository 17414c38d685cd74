"""The bias measured sphere by sphere, where the matter is known in the galaxies' own spheres."""

import numpy as np
from scipy import special

from engine.counts_in_cells.biasing.results import Conditional


def conditional_mean(
    counts: np.ndarray, exposure: np.ndarray, density: np.ndarray, delta_max: float
) -> Conditional:
    """<delta_g | delta> in groups of spheres that are ranked by their matter density.

        delta_g = N/(Nbar exposure) - 1,   b_hat = sum delta_g delta/sum delta^2

    `counts`, `exposure` and the matter's `density`, of any mean, are all (kept,). The sums stop at
    `delta_max`. The scatter is that of delta_g about a straight line in each group, less its
    Poisson part.
    """
    delta, expected = density / density.mean() - 1, exposure * counts.sum() / exposure.sum()
    delta_g = counts / expected - 1
    cuts = (special.ndtr(np.linspace(-2, 3, 15)) * len(delta)).astype(int)
    rows = []
    for group in np.split(np.argsort(delta), cuts):
        if len(group) > 10:
            x, y = delta[group] - delta[group].mean(), delta_g[group] - delta_g[group].mean()
            residual = np.var(y - x * (x @ y) / max(x @ x, 1e-30))
            shot = np.mean(counts[group] / expected[group] ** 2)
            scatter = np.sqrt(max(residual - shot, 0))
            rows.append([delta[group].mean(), delta_g[group].mean(), scatter])
    below = delta <= delta_max
    middle, mean, scatter = np.array(rows).T
    b_hat = float(delta_g[below] @ delta[below] / (delta[below] @ delta[below]))
    return Conditional(delta=middle, delta_g=mean, scatter=scatter, b_hat=b_hat)
