"""The whole error of a recommended value: statistical plus truncation, both from the data.

The statistical part is a jackknife. The truncation is how far a value moves when its model gains
the next terms, less what noise explains; the same jackknife gives that shift's noise.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.estimates import Estimate, named_estimates
from engine.fitting.jackknife import MOST_GROUPS, jackknife

LEAST_BOXES = 8  # with fewer, the jackknife leaves out parts of boxes
SAMPLES = 5000
_THREE_SIGMA = 0.00135  # the chance of exceeding it, on one side


@dataclass(frozen=True)
class Budget:
    """Named values (d,), their statistical covariance (d, d), and their signed truncation (d,).

    `settled` (d,) says of each that the next terms do not move it by three sigma.
    """

    names: Sequence[str]
    values: np.ndarray
    statistical: np.ndarray
    truncation: np.ndarray
    settled: np.ndarray

    @property
    def covariance(self) -> np.ndarray:
        """(d, d). The truncation moves all of the values together."""
        return self.statistical + np.outer(self.truncation, self.truncation)

    @property
    def estimates(self) -> dict[str, Estimate]:
        """Each value with its whole error."""
        return named_estimates(self.names, self.values, np.sqrt(np.diag(self.covariance)))

    @property
    def parts(self) -> dict[str, dict[str, float]]:
        """The two parts of each error, which add in quadrature."""
        errors = {
            "statistical": np.sqrt(np.diag(self.statistical)),
            "truncation": abs(self.truncation),
        }
        return {
            part: dict(zip(self.names, each.tolist(), strict=True)) for part, each in errors.items()
        }


def budget_of(
    names: Sequence[str], estimate: Callable[[np.ndarray], np.ndarray], parts: int
) -> Budget:
    """The budget of an `estimate` from so many independent parts of the data.

    Given a mask of the parts that are kept, it returns (2, d): the values in the model, and in the
    model with the next terms.
    """
    from scipy.special import stdtrit

    def values_and_shifts(kept: np.ndarray) -> np.ndarray:
        values, further = estimate(kept)
        return np.concatenate([values, values - further])

    size = len(names)
    values, shifts = np.split(values_and_shifts(np.ones(parts, bool)), 2)
    covariance = jackknife(values_and_shifts, parts)
    noise = np.diag(covariance)[size:]
    limit = stdtrit(min(parts, MOST_GROUPS) - 1, 1 - _THREE_SIGMA)
    return Budget(
        names=names,
        values=values,
        statistical=covariance[:size, :size],
        truncation=np.sign(shifts) * np.sqrt(np.maximum(shifts**2 - noise, 0)),
        settled=shifts**2 <= limit**2 * noise,
    )


def samples_of(values: np.ndarray, covariance: np.ndarray, seed: int) -> np.ndarray:
    """Gaussian draws (SAMPLES, d), for corner plots."""
    return np.random.default_rng(seed).multivariate_normal(values, covariance, SAMPLES, "ignore")


def chosen_cutoff(
    budgets: Mapping[float, Budget], judged: int, doubted: Collection[float] = ()
) -> float:
    """The largest cutoff that is not `doubted`, and at which the first `judged` values are settled.
    If there is none, the smallest is used."""
    settled = {cutoff for cutoff, each in budgets.items() if each.settled[:judged].all()}
    return max(settled - set(doubted), default=min(budgets))
