"""Distributions of the count N in a cell, given its mean and the ratio variance/mean.

A ratio of 1 gives Poisson's distribution. A larger one gives that of Saslaw & Hamilton 1984, as in
Ahn et al. 2015, and a smaller one a binomial. Nothing has a unit, and the arguments broadcast.
"""

import numpy as np
from scipy import special


def beta_of(ratio: np.ndarray | float) -> np.ndarray:
    """Saslaw and Hamilton's beta = 1 - sqrt(mean/variance), from the ratio variance/mean.

    Ahn et al. 2015 print the ratio under the root inverted, which would make beta negative.
    """
    return 1 - np.power(ratio, -0.5)


def ratio_of(beta: float) -> float:
    """variance/mean = 1/(1 - beta)^2, for Saslaw and Hamilton's distribution."""
    return 1 / (1 - beta) ** 2


def _saslaw_hamilton(n: np.ndarray, mean: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """P(N) = a (a + N beta)^(N - 1) exp(-a - N beta)/N!, with a = mean (1 - beta)."""
    a = mean * (1 - beta)
    rate = a + n * beta
    return np.exp(np.log(a / rate) + n * np.log(rate) - rate - special.gammaln(n + 1))


def _binomial(n: np.ndarray, mean: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    """P(N) = C(T, N) p^N (1 - p)^(T - N), for T = mean/(1 - ratio) trials and p = mean/T.

    T must be whole, so the two whole numbers around it are mixed, in the shares that give this
    variance. Both have the same mean.
    """
    trials = np.clip(mean / (1 - ratio), np.ceil(mean), 1e9)
    fewer = np.floor(trials)
    share = (1 / trials - 1 / (fewer + 1)) * fewer * (fewer + 1)

    def with_trials(size: np.ndarray) -> np.ndarray:
        k, p = np.minimum(n, size), mean / size
        ways = -np.log1p(size) - special.betaln(k + 1, size - k + 1)
        logs = ways + special.xlogy(k, p) + special.xlog1py(size - k, -p)
        return np.where(n <= size, np.exp(logs), 0)

    return share * with_trials(fewer) + (1 - share) * with_trials(fewer + 1)


def probability(n: np.ndarray, mean: np.ndarray | float, ratio: np.ndarray | float) -> np.ndarray:
    """P(N = n), by `_saslaw_hamilton` for ratios from 1 up and by `_binomial` below.

    A binomial needs at least T = ceil(mean) trials, so a ratio below 1 - mean/T is raised to that.
    """
    n, mean, ratio = np.broadcast_arrays(np.asarray(n, float), np.maximum(mean, 1e-300), ratio)
    result, narrow = np.empty(n.shape), ratio < 1 - 1e-9
    result[narrow] = _binomial(n[narrow], mean[narrow], ratio[narrow])
    beta = np.maximum(beta_of(ratio[~narrow]), 0)
    result[~narrow] = _saslaw_hamilton(n[~narrow], mean[~narrow], beta)
    return result


def active_fraction(mean: np.ndarray, ratio: np.ndarray | float) -> np.ndarray:
    """P(N >= 1), the fraction of cells that Ahn et al. 2015 call active.

    For Saslaw and Hamilton's distribution it is 1 - exp[-mean (1 - beta)].
    """
    wide = -np.expm1(-mean * (1 - beta_of(np.maximum(ratio, 1))))
    narrow = np.where(mean < 1e-8, mean, 1 - probability(np.zeros(1), mean, ratio))
    return np.where(np.less(ratio, 1), narrow, wide)
