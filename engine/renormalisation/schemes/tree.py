"""Scheme tree: renormalised b1R, b2R and bs2R, from correlations with the linear field's operators.

With delta1 the initial field, grown and cut at the cutoff, it solves over all modes and boxes

    <Z_a delta_h> = sum_b <Z_a X_b> c_b,      c = (b1R, bk2, b2R, bs2R),
    X = (delta, k^2 delta, delta1^2, s1^2),   Z = (delta1, k^2 delta1, delta1^2, s1^2).

delta holds the matter's own second order, so what is left for delta1^2 and s1^2 is Eulerian bias.
"""

import numpy as np

from engine.estimates import Estimate
from engine.fitting.jackknife import jackknife
from engine.renormalisation.counterterms import (
    Combination,
    coefficients,
    growth,
    has_scatter,
    mean_spectra,
    mode_covariance,
)
from engine.renormalisation.measurement import tracer_field
from engine.renormalisation.recommended import LARGEST_VARIANCE, recommend
from engine.renormalisation.results import Fit
from engine.renormalisation.schemes.interface import Findings, Problem
from engine.renormalisation.suite import Filtered

NAMES = ("b1R", "bk2", "b2R", "bs2R")

LEAST_GROWTH = 20  # initial particles have a second order of their own, smaller by this factor

# The modes of delta1^2 are not independent, and simulated boxes scatter so much more in b2R.
_COUPLING = np.array([1, 1, 1.5, 1])


def has_linear_field(suite: Filtered) -> bool:
    """Whether the initial conditions are early enough to stand for the linear field."""
    return suite.has_initial and (suite.gaussian_initial or growth(suite) >= LEAST_GROWTH)


def _fields(suite: Filtered, tracer: str) -> tuple[np.ndarray, np.ndarray]:
    """Z (4, B, F), and delta_h followed by X (5, B, F), as combinations of the measured fields."""
    squared = growth(suite) ** 2
    quadratic: list[Combination] = [{"linear2": squared}, {"linear_s2": squared}]
    z: list[Combination] = [{"linear": 1}, {"linear": suite.binned.k**2}, *quadratic]
    x = [{tracer_field(tracer): 1}, {"delta": 1}, {"k2_delta": 1}, *quadratic]
    first, second = (np.array([coefficients(suite.binned, f) for f in each]) for each in (z, x))
    return first, second


def _sums(suite: Filtered, tracer: str) -> tuple[np.ndarray, np.ndarray]:
    """<Z X> (4, 4) and <Z delta_h> (4,)."""
    sums = np.tensordot(suite.binned.modes, mean_spectra(suite.binned, *_fields(suite, tracer)), 1)
    return sums[:, 1:], sums[:, 0]


def _counting_covariance(suite: Filtered, tracer: str, values: np.ndarray) -> np.ndarray:
    """From the power of the field that the model leaves."""
    z, x = _fields(suite, tracer)
    per_bin = mode_covariance(suite.binned, z, np.tensordot(np.r_[1, -values], x, 1))
    inverse = _COUPLING[:, None] * np.linalg.inv(_sums(suite, tracer)[0])
    return inverse @ np.tensordot(suite.binned.modes**2.0, per_bin, 1) @ inverse.T


def tree_fit(suite: Filtered, tracer: str) -> Fit:
    """One tracer's coefficients, with errors from the jackknife or, for few boxes, by counting."""

    def solve(part: Filtered) -> np.ndarray:
        return np.linalg.solve(*_sums(part, tracer))

    values = solve(suite)
    if has_scatter(suite):
        source, covariance = "jackknife", jackknife(lambda k: solve(suite.subset(k)), suite.count)
    else:
        source, covariance = "modes", _counting_covariance(suite, tracer, values)
    errors = np.sqrt(abs(np.diag(covariance))).tolist()
    parameters = dict(zip(NAMES, map(Estimate, values.tolist(), errors), strict=True))
    return Fit(tracer, suite.cutoff, "tree", None, parameters, covariance, {source: errors[0]})


def fit(problem: Problem, tracer: str) -> Findings:
    """The coefficients at each cutoff that loops do not spoil. The next one shows their drift."""
    spectra = problem.spectra_of(tracer)
    if not spectra[-1].has_initial:
        return Findings()
    if not has_linear_field(spectra[-1]):
        reason = f"it needs initial conditions that grow {LEAST_GROWTH}-fold"
        return Findings(notes=[f"Scheme tree is left out: {reason}."])
    ladder = [tree_fit(each, tracer) for each in spectra]
    mild = [each.cutoff for each in problem.suite.filtered if each.variance <= LARGEST_VARIANCE]
    if not mild:
        advice = f"For b2R and bs2R add a cutoff at which the variance is under {LARGEST_VARIANCE}"
        return Findings(notes=[f"{advice}: beyond it, loops spoil scheme tree."])
    fits = [each for each in ladder if each.cutoff in mild]
    return Findings(fits, recommended=recommend(ladder, problem.suite))
