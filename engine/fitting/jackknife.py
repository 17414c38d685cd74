"""The jackknife over realisations."""

from collections.abc import Callable

import numpy as np

from engine.estimates import jackknife_offsets

MOST_GROUPS = 64


def jackknife(estimate: Callable[[np.ndarray], np.ndarray], count: int) -> np.ndarray:
    """Covariance (d, d) of `estimate`, which maps a mask of the realisations kept to (d,).

    Large suites drop a 64th of themselves at a time, so the cost stays linear in their size.
    """
    groups = min(count, MOST_GROUPS)
    membership = np.arange(count) % groups
    estimates = np.array([estimate(membership != group) for group in range(groups)])
    offsets = jackknife_offsets(estimates)
    return offsets.T @ offsets
