"""The linearised fit, and goodness of fit."""

from dataclasses import dataclass

import numpy as np

from engine.errors import ConvergenceError
from engine.fitting.likelihoods import Likelihood


def linearised_fit(likelihood: Likelihood, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The solution, and a root A of its covariance A A', with the variances frozen at `beta`."""
    rows = likelihood.weighted_rows(beta).reshape(-1, 1 + likelihood.dimensions)
    scale = np.maximum(np.linalg.norm(rows[:, 1:], axis=0), np.finfo(float).tiny)
    left, singular, right = np.linalg.svd(rows[:, 1:] / scale, full_matrices=False)
    if len(singular) < likelihood.dimensions or singular[-1] < 1e-9 * singular[0]:
        raise ConvergenceError(
            f"the spectra of {', '.join(likelihood.design.operators)} cannot be told apart; "
            "use a larger cutoff or more realisations"
        )
    root = right.T / singular / scale[:, None]
    return root @ (left.T @ rows[:, 0]), root


def reweighted_fit(likelihood: Likelihood) -> tuple[np.ndarray, np.ndarray]:
    """The linearised fit, repeated with its own variances: a point near the posterior's peak."""
    beta = np.zeros(likelihood.dimensions)
    for _ in range(6):
        beta, root = linearised_fit(likelihood, beta)
    return beta, root


@dataclass(frozen=True)
class Goodness:
    """chi^2 of the mean residuals, its effective degrees of freedom, and the chance of a worse."""

    chi2: float
    dof: float
    p_value: float


def goodness_of_fit(likelihood: Likelihood, beta: np.ndarray) -> Goodness:
    """chi^2 = sum_bins N rbar^2/v.

    A fit that also learns from scatter spends less than one degree of freedom of the means on each
    parameter; the trace of the hat matrix says how much. Where v is itself estimated from scatter,
    each term is turned from Student's t into a Gaussian deviate for the p-value.
    """
    from scipy import special

    error = np.sqrt(likelihood.variance(beta) / likelihood.count)
    pulls = likelihood.mean_residual(beta) / error
    _, root = linearised_fit(likelihood, beta)
    dof = max(len(pulls) - np.sum((likelihood.mean[:, 1:] / error[:, None] @ root) ** 2), 0.5)
    deviates = pulls
    if likelihood.least_realisations > 1:
        deviates = special.ndtri(special.stdtr(likelihood.count - 1, -abs(pulls)))
    return Goodness(
        float(pulls @ pulls), float(dof), float(special.chdtrc(dof, deviates @ deviates))
    )
