"""The widely applicable information criterion."""

from dataclasses import dataclass

import numpy as np

from engine.fitting.likelihoods import Likelihood
from engine.fitting.posterior import Posterior

LARGEST_SAFE_VARIANCE = 0.4


@dataclass(frozen=True)
class Waic:
    """WAIC under each penalty, and the largest variance of any one point's ln L."""

    by_variance: float
    by_mean: float
    largest_variance: float


def waic(likelihood: Likelihood, posterior: Posterior) -> Waic:
    """-2 sum_i [ln mean(L_i) - penalty_i], with means and variances over the posterior.

    The penalty is var(ln L_i), or else 2 [ln mean(L_i) - mean(ln L_i)].
    """
    reference = likelihood.pointwise(posterior.mean[None])[0]
    first, second, mean_ratio = np.zeros((3, len(reference)))
    batch = max(16, 2**16 // len(reference))
    for start in range(0, len(posterior.samples), batch):
        weights = posterior.weights[start : start + batch]
        offsets = likelihood.pointwise(posterior.samples[start : start + batch])
        offsets -= reference
        first += weights @ offsets
        second += weights @ offsets**2
        mean_ratio += weights @ np.exp(np.minimum(offsets, 600, out=offsets), out=offsets)
    variance, log_mean = second - first**2, np.log(mean_ratio)
    fit = (reference + log_mean).sum()
    return Waic(
        float(-2 * (fit - variance.sum())),
        float(-2 * (fit - 2 * (log_mean - first).sum())),
        float(variance.max()),
    )
