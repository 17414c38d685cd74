"""Checks of a user's suite. Each allows three sigma, plus what one loop cannot promise."""

import math
from collections.abc import Iterator
from itertools import combinations

from engine.checks.outcome import Checks, Reading
from engine.estimates import Estimate
from engine.renormalisation.results import SuiteResult

CHECKS = Checks[SuiteResult]()

_PERTURBATIVE = 0.6  # the largest variance at which theory is held to


def _against(estimate: Estimate, expected: float, fraction: float, case: str = "") -> Reading:
    return Reading(estimate.value, expected, 3 * estimate.error + fraction * abs(expected), case)


def _between(a: Estimate, b: Estimate, fraction: float, case: str) -> Reading:
    return Reading(
        a.value, b.value, max(3 * math.hypot(a.error, b.error), fraction * abs(b.value)), case
    )


def _against_rnl(result: SuiteResult, scheme: str, fraction: float) -> Iterator[Reading]:
    for fit in result.fits:
        if fit.scheme == scheme:
            other = result.fit(fit.tracer, fit.cutoff).parameters["b1R"]
            yield _between(fit.parameters["b1R"], other, fraction, f"{fit.tracer}, {fit.cutoff:g}")


@CHECKS.add
def suite_growth(result: SuiteResult) -> Iterator[Reading]:
    """The growth since the initial conditions is linear theory's, within 2%."""
    if result.growth and result.growth_theory:
        # Outside flat LCDM the theory has radiation. A run that has none grows more, by 2e-4 for
        # each unit of its initial redshift, which the growth gives to within a factor 1.3.
        start = 1.3 * result.growth_theory * (1 + result.redshift)
        radiation = 0 if result.cosmology.is_flat_lcdm else 2e-4 * start
        yield _against(result.growth, result.growth_theory, 0.02 + radiation)


@CHECKS.add
def suite_variance(result: SuiteResult) -> Iterator[Reading]:
    """At the lowest cutoff the matter has the variance of the stated cosmology, within 8%."""
    alpha = result.alpha[0]
    stated = alpha.theory["variance"] / result.amplitude
    if stated < _PERTURBATIVE:
        yield _against(alpha.variance, stated, 0.08)


@CHECKS.add
def suite_theta_equals_delta(result: SuiteResult) -> Iterator[Reading]:
    """On the largest scales theta is delta: within 5%, or 25% in a box under 250 Mpc/h."""
    if result.theta_over_delta is not None:
        yield Reading(result.theta_over_delta, 1, 0.05 if result.box >= 250 else 0.25)


@CHECKS.add
def suite_alpha(result: SuiteResult) -> Iterator[Reading]:
    """The measured counterterms are those of windowed theory, within 12%."""
    for alpha in result.alpha:
        if alpha.method != "theory" and alpha.theory["variance"] < _PERTURBATIVE:
            for name, estimate in alpha.counterterms.items():
                yield _against(estimate, alpha.theory[name], 0.12, f"{name}, {alpha.cutoff:g}")


@CHECKS.add
def suite_gamma3_counterterm(result: SuiteResult) -> Iterator[Reading]:
    """In a first bin far below the cutoff, Gamma3's spectrum is under 10% of that of delta^2."""
    for spectra in result.spectra:
        if "gamma3" in spectra.bare and spectra.k[0] < spectra.cutoff / 6:
            gamma3, scale = spectra.bare["gamma3"], abs(spectra.bare["delta2"].value[0])
            tolerance = 0.1 + 3 * gamma3.error[0] / scale
            yield Reading(gamma3.value[0] / scale, 0, tolerance, f"{spectra.cutoff:g}")


@CHECKS.add
def suite_b1r_does_not_run(result: SuiteResult) -> Iterator[Reading]:
    """Each tracer's b1R is the same at every pair of cutoffs, within three sigma or 3.5%."""
    for tracer in result.tracers:
        for cutoffs in combinations((alpha.cutoff for alpha in result.alpha), 2):
            low, high = (result.fit(tracer.name, cutoff).parameters["b1R"] for cutoff in cutoffs)
            yield _between(low, high, 0.035, f"{tracer.name}, {cutoffs[0]:g} and {cutoffs[1]:g}")


@CHECKS.add
def suite_rl_agrees_with_rnl(result: SuiteResult) -> Iterator[Reading]:
    """Schemes RL and RNL give one b1R, within three sigma or 1.5%."""
    yield from _against_rnl(result, "RL", 0.015)


@CHECKS.add
def suite_goodness_of_fit(result: SuiteResult) -> Iterator[Reading]:
    """At the lowest cutoff four operators fit each tracer: -log10 of the p-value is at most 3."""
    for tracer in result.tracers:
        if goodness := result.fit(tracer.name, result.alpha[0].cutoff).goodness:
            yield Reading(-math.log10(max(goodness.p_value, 1e-300)), 0, 3, tracer.name)


@CHECKS.add
def suite_tree_agrees_with_rnl(result: SuiteResult) -> Iterator[Reading]:
    """Schemes tree and RNL give one b1R, within three sigma or 3.5%."""
    yield from _against_rnl(result, "tree", 0.035)


@CHECKS.add
def suite_b2r_does_not_run(result: SuiteResult) -> Iterator[Reading]:
    """Each tracer's b2R is the same at every pair of cutoffs, within three sigma or 10%."""
    for low, high in combinations((fit for fit in result.fits if fit.scheme == "tree"), 2):
        if low.tracer == high.tracer:
            case = f"{low.tracer}, {low.cutoff:g} and {high.cutoff:g}"
            yield _between(low.parameters["b2R"], high.parameters["b2R"], 0.1, case)
