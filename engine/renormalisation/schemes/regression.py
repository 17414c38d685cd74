"""The regression of a tracer's longest modes on the matter's, which needs no initial conditions.

Mode by mode, delta_h = (b1R + bk2 k^2) delta_m + r. The next term is k^4 delta_m. The power of r as
k -> 0, which is P_hh - P_hm^2/P_mm, is the tracer's noise.
"""

from collections.abc import Callable

import numpy as np

from engine.estimates import Estimate
from engine.renormalisation.cutoffs import regression_cutoffs
from engine.renormalisation.error_budget import LEAST_BOXES, Budget, budget_of, chosen_cutoff
from engine.renormalisation.measurement import tracer_field
from engine.renormalisation.schemes.interface import Findings, Problem
from engine.renormalisation.schemes.recommending import findings_of
from engine.spectrum import Spectra

_LARGEST_VARIANCE = 0.6  # beyond it, the box has no linear scales


def fit(problem: Problem, tracer: str) -> Findings:
    """b1R at the regression's own cutoffs."""
    budgets = {
        cutoff: _budget(problem, tracer, cutoff, "b1R", _bias) for cutoff in _cutoffs(problem)
    }
    long = problem.suite.long.below(min(budgets))
    variance = long["delta", "delta"].mean(axis=0) @ long.modes / problem.suite.box**3
    notes = []
    if variance > _LARGEST_VARIANCE:
        notes.append(
            f"The box's longest modes have a variance of {variance:.2g}, so they are not linear, "
            "and b1R is not the bias on large scales. Use a larger box or an earlier output."
        )
    return findings_of(
        problem, tracer, "regression", budgets, cutoff=chosen_cutoff(budgets, 1), notes=notes
    )


def noise_of(problem: Problem, tracer: str) -> Estimate | None:
    """n (P_hh - P_hm^2/P_mm) as k -> 0, which is 1 for Poisson, if the density n is known."""
    if not (density := problem.suite.tracer(tracer).density):
        return None
    power = _budget(problem, tracer, max(_cutoffs(problem)), "noise", _noise).estimates["noise"]
    return Estimate(density * power.value, density * power.error)


def _cutoffs(problem: Problem) -> list[float]:
    suite = problem.suite
    stored = np.sqrt((suite.long.k[-1] * suite.box / (2 * np.pi)) ** 2 + 0.5)
    return regression_cutoffs(suite.box, suite.redshift, problem.cosmology, stored)


def _budget(
    problem: Problem,
    tracer: str,
    cutoff: float,
    name: str,
    quantity: Callable[[np.ndarray, np.ndarray, np.ndarray], float],
) -> Budget:
    """The jackknife leaves out boxes or, if those are few, shells of modes."""
    shells: Spectra = problem.suite.long.among(["delta", tracer_field(tracer)]).below(cutoff)
    power = shells.power - np.diag([problem.suite.matter_noise, 0])
    boxes, count = power.shape[:2]
    by_box = boxes >= LEAST_BOXES
    powers_of_k = np.vander((shells.k / cutoff) ** 2, 3, increasing=True)

    def estimate(kept: np.ndarray) -> np.ndarray:
        modes = np.broadcast_to(kept.reshape(boxes, -1), (boxes, count)) * shells.modes
        sums = np.einsum("ns,nsij->sij", modes, power)
        return np.array(
            [[quantity(powers_of_k[:, :terms], sums, modes.sum(axis=0))] for terms in (2, 3)]
        )

    return budget_of([name], estimate, boxes if by_box else boxes * count)


def _polynomial(basis: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """The least-squares coefficients of `basis` (S, terms) for sums/weights, in S shells."""
    return np.linalg.lstsq(basis.T * weights @ basis, basis.T @ sums)[0]


def _bias(basis: np.ndarray, sums: np.ndarray, _modes: np.ndarray) -> float:
    """`sums` (S, 2, 2) are the spectra of the matter and the tracer, summed over each shell."""
    return float(_polynomial(basis, sums[:, 0, 0], sums[:, 0, 1])[0])


def _noise(basis: np.ndarray, sums: np.ndarray, modes: np.ndarray) -> float:
    bias = basis @ _polynomial(basis, sums[:, 0, 0], sums[:, 0, 1])
    residual = sums[:, 1, 1] - 2 * bias * sums[:, 0, 1] + bias**2 * sums[:, 0, 0]
    return float(_polynomial(basis, modes, residual)[0])
