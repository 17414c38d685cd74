"""Weights that no object can have."""

import numpy as np

from engine.errors import InputError
from engine.false_alarms import FALSE_ALARM

_TAIL = 50  # weights below the largest that show how fast their distribution falls
_LEAST_LEAP = 200  # one over a completeness can leap by less; a placeholder such as 999 does not


def require_possible_weights(weights: np.ndarray | float, name: str = "weights") -> None:
    """Refuse weights that hold a placeholder for a missing value, such as NaN, -99 or 999.

    Weights that are negative, not finite or all zero are refused outright. For a large placeholder,
    the statistic is the leap from the other weights to the largest. It must be over 200-fold, which
    one over a completeness does not reach, and have a chance under `FALSE_ALARM`; see
    `_stands_alone`.

    `name` is what the message calls them, in the plural.
    """
    weights = np.atleast_1d(weights)
    if len(weights) == 0:
        return
    least, largest = weights.min(), weights.max()
    if not np.isfinite([least, largest]).all():
        raise InputError(f"the {name} hold NaN or infinity; remove those rows")
    if least < 0:
        raise InputError(
            f"{np.count_nonzero(weights < 0)} of the {len(weights)} {name} are negative, down to "
            f"{least:g}; if that marks a missing value, remove those rows"
        )
    if largest == 0:
        raise InputError(f"the {name} are all zero; they must be positive")
    if largest / _LEAST_LEAP > least and _stands_alone(weights, float(largest)):
        raise InputError(
            f"{np.count_nonzero(weights == largest)} of the {len(weights)} {name} are {largest:g}, "
            f"over {_LEAST_LEAP} times any other; if that marks a missing value, remove those rows"
        )


def _stands_alone(weights: np.ndarray, largest: float) -> bool:
    """Whether a few rows share a largest weight that is too far above the rest to be their tail.

    In a power-law tail of any slope, the leap in ln w to the largest exceeds x with the chance
    (1 + x/S)^-k, where S sums ln w over the next k weights, measured from the one below them.
    """
    if np.count_nonzero(weights > largest / _LEAST_LEAP) > np.count_nonzero(weights == largest):
        return False
    rest = weights[(weights > 0) & (weights < largest)]
    if len(rest) <= max(_TAIL, 0.9 * np.count_nonzero(weights)):
        return False
    tail = np.log(np.partition(rest, -_TAIL - 1)[-_TAIL - 1 :], dtype=float)
    leap, spread = np.log(largest) - tail.max(), np.sum(tail - tail.min())
    return bool((spread / (spread + leap)) ** _TAIL < FALSE_ALARM)
