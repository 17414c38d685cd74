"""Matter that is known in the galaxies' own spheres: its PDF, and the bias in each."""

import numpy as np
from scipy import special

from engine.counts_in_cells.biasing.results import Conditional
from engine.counts_in_cells.pdf.distribution import Distribution

_STEPS = 400


def sampled_pdfs(
    density: np.ndarray, regions: np.ndarray | None = None
) -> tuple[Distribution, list[Distribution]]:
    """The PDF of densities in spheres, and the same without each region in turn."""
    regions = np.zeros(len(density), int) if regions is None else regions
    edges = np.append(
        0, np.geomspace(max(density.min(), 1e-3 * density.mean()), 1.0001 * density.max(), _STEPS)
    )
    steps = np.clip(np.searchsorted(edges, density, "right") - 1, 0, _STEPS - 1)
    histograms = np.bincount(
        regions * _STEPS + steps, minlength=(regions.max() + 1) * _STEPS
    ).reshape(-1, _STEPS)
    total = histograms.sum(axis=0)
    others = total - histograms if len(histograms) > 1 else ()
    return Distribution.normalised(edges, total), [
        Distribution.normalised(edges, each) for each in others
    ]


def conditional_mean(
    counts: np.ndarray, exposure: np.ndarray, density: np.ndarray, delta_max: float
) -> Conditional:
    """<delta_g | delta> in groups of spheres ranked by their matter density.

    The scatter is that of the galaxy density about a straight line in each group, less the Poisson
    part.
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
            rows.append(
                [delta[group].mean(), delta_g[group].mean(), np.sqrt(max(residual - shot, 0))]
            )
    below = delta <= delta_max
    middle, mean, scatter = np.array(rows).T
    return Conditional(
        middle, mean, scatter, float(delta_g[below] @ delta[below] / (delta[below] @ delta[below]))
    )
