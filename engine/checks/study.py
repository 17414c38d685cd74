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


def _pairs(result: SuiteResult, name: str) -> Iterator[tuple[Estimate, Estimate, str]]:
    """A coefficient of each tracer at the two cutoffs of its recommended scheme."""
    for best in result.recommended:
        own = [fit for fit in result.fits if (fit.tracer, fit.scheme) == (best.tracer, best.scheme)]
        for low, high in combinations(own, 2):
            if name in low.parameters:
                case = f"{best.tracer}, {low.cutoff:g} and {high.cutoff:g}"
                yield low.parameters[name], high.parameters[name], case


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
    """Each recommended b1R is the same at its scheme's two cutoffs, within three sigma or 1%."""
    for low, high, case in _pairs(result, "b1R"):
        yield _between(low, high, 0.01, case)


@CHECKS.add
def suite_rl_agrees_with_rnl(result: SuiteResult) -> Iterator[Reading]:
    """Schemes RL and RNL give one b1R, within three sigma or 1.5%."""
    for fit in result.fits:
        if fit.scheme == "RL":
            other = result.fit(fit.tracer, fit.cutoff).parameters["b1R"]
            yield _between(fit.parameters["b1R"], other, 0.015, f"{fit.tracer}, {fit.cutoff:g}")


@CHECKS.add
def suite_goodness_of_fit(result: SuiteResult) -> Iterator[Reading]:
    """At the lowest cutoff four operators fit each tracer: -log10 of the p-value is at most 3."""
    for tracer in result.tracers:
        if goodness := result.fit(tracer.name, result.alpha[0].cutoff).goodness:
            yield Reading(-math.log10(max(goodness.p_value, 1e-300)), 0, 3, tracer.name)


@CHECKS.add
def suite_field_agrees_with_regression(result: SuiteResult) -> Iterator[Reading]:
    """Scheme field and the regression on the matter give one b1R, within three sigma or 1%."""
    for best in result.recommended:
        if best.scheme == "field":
            own = [f for f in result.fits if (f.tracer, f.scheme) == (best.tracer, "regression")]
            yield _between(best.parameters["b1R"], own[-1].parameters["b1R"], 0.01, best.tracer)


@CHECKS.add
def suite_b2r_does_not_run(result: SuiteResult) -> Iterator[Reading]:
    """Each tracer's b2R is the same at scheme field's two cutoffs, within three sigma or 3%."""
    for low, high, case in _pairs(result, "b2R"):
        yield _between(low, high, 0.03, case)
