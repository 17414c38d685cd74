"""Distributions of the count in a cell, given its mean and its variance over its mean.

A ratio of 1 is Poisson, more is Saslaw-Hamilton, and less is binomial.
"""

import numpy as np
from scipy import special


def beta_of(ratio: np.ndarray | float) -> np.ndarray:
    """Saslaw and Hamilton's beta = 1 - sqrt(mean/variance). The paper prints the ratio inverted."""
    return 1 - np.power(ratio, -0.5)


def ratio_of(beta: float) -> float:
    """variance/mean = 1/(1 - beta)^2."""
    return 1 / (1 - beta) ** 2


def _saslaw_hamilton(n: np.ndarray, mean: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """P(N) = a (a + N beta)^(N - 1) exp(-a - N beta)/N!, with a = mean (1 - beta)."""
    a = mean * (1 - beta)
    rate = a + n * beta
    return np.exp(np.log(a / rate) + n * np.log(rate) - rate - special.gammaln(n + 1))


def _binomial(n: np.ndarray, mean: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    """A mixture of the two whole numbers of trials around mean/(1 - ratio), both with this mean."""
    trials = np.clip(mean / (1 - ratio), np.ceil(mean), 1e9)
    fewer = np.floor(trials)
    share = (1 / trials - 1 / (fewer + 1)) * fewer * (fewer + 1)

    def of(size: np.ndarray) -> np.ndarray:
        k, p = np.minimum(n, size), mean / size
        ways = -np.log1p(size) - special.betaln(k + 1, size - k + 1)
        return np.where(
            n <= size, np.exp(ways + special.xlogy(k, p) + special.xlog1py(size - k, -p)), 0
        )

    return share * of(fewer) + (1 - share) * of(fewer + 1)


def probability(n: np.ndarray, mean: np.ndarray | float, ratio: np.ndarray | float) -> np.ndarray:
    """P(N = n); the arguments broadcast. Counts cannot scatter less than a coin's two values do."""
    n, mean, ratio = np.broadcast_arrays(np.asarray(n, float), np.maximum(mean, 1e-300), ratio)
    result, narrow = np.empty(n.shape), ratio < 1 - 1e-9
    result[narrow] = _binomial(n[narrow], mean[narrow], ratio[narrow])
    result[~narrow] = _saslaw_hamilton(
        n[~narrow], mean[~narrow], np.maximum(beta_of(ratio[~narrow]), 0)
    )
    return result


def active_fraction(mean: np.ndarray, ratio: np.ndarray | float) -> np.ndarray:
    """P(N >= 1), which for Saslaw-Hamilton is 1 - exp(-mean (1 - beta))."""
    wide = -np.expm1(-mean * (1 - beta_of(np.maximum(ratio, 1))))
    return np.where(
        np.less(ratio, 1),
        np.where(mean < 1e-8, mean, 1 - probability(np.zeros(1), mean, ratio)),
        wide,
    )
