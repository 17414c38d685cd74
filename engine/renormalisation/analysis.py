"""From a suite's spectra to its result."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from engine.cosmology.background import growth_between
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.cosmology.published import tinker_sample
from engine.errors import InputError
from engine.estimates import Estimate, named_estimates
from engine.guards.growth import require_matter_amplitude
from engine.renormalisation.counterterms import Counterterms, growth, growth_error
from engine.renormalisation.mean_spectra import cutoff_spectra, matter_variance
from engine.renormalisation.notes import notes_on
from engine.renormalisation.one_loop import expected_alphas
from engine.renormalisation.options import FitOptions
from engine.renormalisation.results import Alpha, SuiteResult, TracerSummary
from engine.renormalisation.schemes.interface import Findings, Problem
from engine.renormalisation.schemes.regression import noise_of
from engine.renormalisation.schemes.table import SCHEMES
from engine.renormalisation.suite import Filtered, Suite
from engine.runtime.parallel import Progress, silent


def analyse(
    suite: Suite,
    cosmology: Cosmology,
    power: LinearPower,
    options: FitOptions,
    progress: Progress = silent,
) -> SuiteResult:
    """Renormalise and fit a suite. `power` is the linear spectrum at z = 0."""
    widest = suite.filtered[-1]
    power.require_range(2 * np.pi / suite.box, widest.cutoff)
    excess = _excess_power(widest, power.grown(cosmology, suite.redshift))
    require_matter_amplitude(excess)
    power = power.scaled(excess)
    names = [tracer.name for tracer in suite.tracers]
    with threadpool_limits(1):  # the matrices are tiny
        problem = problem_of(suite, cosmology, power.grown(cosmology, suite.redshift), options)
        pairs = [(each, problem.counterterms[each.cutoff]) for each in suite.filtered]
        found = _run_schemes(problem, progress)
        result = SuiteResult(
            box=suite.box,
            redshift=suite.redshift,
            realisations=widest.count,
            cosmology=cosmology,
            seed=options.seed,
            amplitude=excess,
            theta_over_delta=suite.theta_over_delta,
            growth=Estimate(growth(widest), growth_error(widest)) if widest.has_initial else None,
            growth_theory=None
            if suite.initial_redshift is None
            else growth_between(suite.initial_redshift, suite.redshift, cosmology),
            alpha=[_alpha(*pair) for pair in pairs],
            tracers=_summaries(suite, cosmology, power),
            fits=[fit for each in found for fit in each.fits],
            models=[model for each in found for model in each.models],
            spectra=[cutoff_spectra(*pair, names) for pair in pairs],
            warnings=[],
            mass_definition=suite.mass_definition,
            recommended=[each.recommended for each in found if each.recommended],
        )
    notes = [
        *suite.notes,
        *(note for each in found for note in each.notes),
        *notes_on(suite, result),
    ]
    return replace(result, warnings=list(dict.fromkeys(notes)))


def _excess_power(suite: Filtered, power: LinearPower) -> float:
    """Measured over linear power at k < 0.1, if it is clearly not 1.

    Few files state sigma8, and some no redshift, so theory must not rely on their defaults.
    """
    long = suite.binned.below(0.1)
    if len(long.k) == 0:
        return 1.0
    clustered = long["delta", "delta"].mean(axis=0) - suite.matter_noise
    ratio = max(np.average(clustered / power(long.k), weights=long.modes), 1e-12)
    tolerance = max(0.1, 4 * np.sqrt(2 / (suite.count * long.modes.sum())))
    return float(ratio) if abs(np.log(ratio)) > tolerance else 1.0


def _alpha(suite: Filtered, counterterms: Counterterms) -> Alpha:
    errors = np.sqrt(abs(np.diag(counterterms.covariance(suite))))
    return Alpha(
        cutoff=suite.cutoff,
        method=counterterms.method,
        variance=matter_variance(suite),
        theory=expected_alphas(suite, counterterms),
        **named_estimates(suite.quadratic, counterterms.values(suite), errors),
    )


def _summaries(suite: Suite, cosmology: Cosmology, power: LinearPower) -> list[TracerSummary]:
    def expected(rank: tuple[float, float] | None) -> list[float | None]:
        """A published fit is only for comparison, so one that cannot be had is left out."""
        if rank is None or power.k[-1] < 1:
            return [None, None]
        try:
            means = tinker_sample(np.array(rank), power, cosmology, suite.redshift)
        except InputError:  # the spectrum's table is too short
            return [None, None]
        return [float(mean) if np.isfinite(mean) else None for mean in means]

    return [TracerSummary(each.name, each.density, *expected(each.rank)) for each in suite.tracers]


def problem_of(
    suite: Suite, cosmology: Cosmology, power: LinearPower, options: FitOptions
) -> Problem:
    """What the schemes are given. `power` is the linear spectrum at the suite's redshift."""
    has_initial = suite.filtered[-1].has_initial
    method = options.alpha or ("extrapolated" if has_initial else "theory")
    if method != "theory" and not has_initial:
        raise InputError(f'alpha = "{method}" needs initial conditions; give them or leave it out')
    counterterms = {each.cutoff: Counterterms(each, power, method) for each in suite.filtered}
    return Problem(suite, cosmology, power, counterterms, options)


def _run_schemes(problem: Problem, progress: Progress) -> list[Findings]:
    """For each tracer, what all the schemes find."""
    tracers, merged = problem.suite.tracers, []
    for done, tracer in enumerate(tracers):
        progress("Fitting", done, len(tracers))
        found = [scheme(problem, tracer.name) for scheme in SCHEMES]
        best = [each.recommended for each in found if each.recommended][-1]
        merged.append(
            Findings(
                fits=[fit for each in found for fit in each.fits],
                models=[model for each in found for model in each.models],
                recommended=replace(best, noise=noise_of(problem, tracer.name)),
                notes=[note for each in found for note in each.notes],
            )
        )
        progress("Fitting", done + 1, len(tracers))
    return merged
