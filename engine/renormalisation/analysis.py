"""From a suite's spectra to its result."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from engine.choices import AlphaMethod, Method
from engine.cosmology.background import growth_factor, scale_factor
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.cosmology.published import tinker_sample
from engine.errors import InputError, concerning
from engine.estimates import Estimate
from engine.fitting.likelihoods import (
    LIKELIHOODS,
    Likelihood,
    ModeByMode,
    ModeCounting,
    PerRealisation,
)
from engine.guards.growth import require_matter_amplitude
from engine.renormalisation.counterterms import Counterterms, growth, growth_error
from engine.renormalisation.curves import cutoff_spectra, matter_variance
from engine.renormalisation.expectations import expected_alphas
from engine.renormalisation.measurement import tracer_field
from engine.renormalisation.notes import notes_on
from engine.renormalisation.options import FitOptions
from engine.renormalisation.recommended import recommend
from engine.renormalisation.results import (
    Alpha,
    Fit,
    ModelScore,
    Scheme,
    SuiteResult,
    TracerSummary,
)
from engine.renormalisation.schemes import TracerFit, has_enough_data
from engine.renormalisation.suite import Filtered, Suite
from engine.renormalisation.tree import LARGEST_VARIANCE, has_linear_field, tree_fit
from engine.runtime.parallel import Progress, silent

_LEAST_BINS = 3
_LARGEST_REGRESSION_CUTOFF = 0.125  # h/Mpc


def choose_likelihood(
    requested: Method | None, count: int, cutoff: float, modes: np.ndarray
) -> type[Likelihood]:
    """The likelihood for `count` realisations whose fitted bins hold these numbers of modes."""
    kind: type[Likelihood]
    if requested:
        kind = LIKELIHOODS[requested]
    elif count >= PerRealisation.least_realisations:
        kind = PerRealisation
    elif count > 1 or (cutoff > _LARGEST_REGRESSION_CUTOFF and len(modes) >= 10):
        kind = ModeCounting
    else:
        kind = ModeByMode
    if count < kind.least_realisations:
        raise InputError(
            f"the {kind.method} likelihood needs {kind.least_realisations} realisations and there "
            f"are {count}; leave `likelihood` out to use mode counting"
        )
    if len(modes) < _LEAST_BINS or not has_enough_data(kind, count, modes, 4):
        raise InputError(
            f"at cutoff {cutoff:g} there are more parameters than the data can fix: {len(modes)} "
            f"bin(s) of k in {count} realisation(s), for 4 parameters and the {kind.method} "
            "likelihood; use a larger cutoff or k_max, or a larger box"
        )
    return kind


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
    method = _alpha_method(suite, options)

    def grown_to(redshift: float) -> float:
        return growth_factor(scale_factor(redshift), cosmology)

    excess = _excess_power(widest, power.grown(cosmology, suite.redshift))
    require_matter_amplitude(excess)
    power = power.scaled(excess)
    grown = power.grown(cosmology, suite.redshift)
    with threadpool_limits(1):  # the matrices are tiny
        counterterms = [Counterterms(each, grown, method) for each in suite.filtered]
        pairs = list(zip(suite.filtered, counterterms, strict=True))
        fits, spoiled, models = _fit_all(suite, pairs, options, progress)
        names = [tracer.name for tracer in suite.tracers]
        result = SuiteResult(
            suite.box,
            suite.redshift,
            widest.count,
            cosmology,
            options.seed,
            excess,
            suite.theta_over_delta,
            Estimate(growth(widest), growth_error(widest)) if widest.has_initial else None,
            None
            if suite.initial_redshift is None
            else grown_to(suite.redshift) / grown_to(suite.initial_redshift),
            [_alpha(*pair) for pair in pairs],
            _summaries(suite, cosmology, power),
            fits,
            models,
            [cutoff_spectra(*pair, names) for pair in pairs],
            [],
            suite.mass_definition,
        )
    recommended = [
        recommend(
            [f for f in fits if f.tracer == name],
            [f for f in spoiled if f.tracer == name],
            result.alpha,
        )
        for name in names
    ]
    result = replace(result, recommended=recommended)
    return replace(result, warnings=list(notes_on(suite, result)))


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
    delta2, s2 = map(Estimate, counterterms.values(suite).tolist(), errors.tolist())
    return Alpha(
        suite.cutoff,
        delta2,
        s2,
        counterterms.method,
        matter_variance(suite),
        expected_alphas(suite, counterterms),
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


def _job(
    suite: Suite, filtered: Filtered, counterterms: Counterterms, tracer: str, options: FitOptions
) -> TracerFit:
    others = {tracer_field(each.name) for each in suite.tracers if each.name != tracer}
    binned = filtered.binned.among([name for name in filtered.binned.names if name not in others])
    binned = binned.below(options.k_max or np.inf)
    kind = choose_likelihood(options.likelihood, filtered.count, filtered.cutoff, binned.modes)
    return TracerFit(replace(filtered, binned=binned), tracer, counterterms, kind)


def _alpha_method(suite: Suite, options: FitOptions) -> AlphaMethod:
    has_initial = suite.filtered[-1].has_initial
    method = options.alpha or ("extrapolated" if has_initial else "theory")
    if method != "theory" and not has_initial:
        raise InputError(f'alpha = "{method}" needs initial conditions; give them or leave it out')
    return method


def refit(
    suite: Suite,
    power: LinearPower,
    options: FitOptions,
    tracer: str,
    cutoff: float,
    scheme: Scheme,
    operators: tuple[str, ...],
) -> Fit:
    """One fit of any model. `power` is the linear spectrum at the suite's redshift."""
    filtered = next(each for each in suite.filtered if each.cutoff == cutoff)
    with threadpool_limits(1):
        counterterms = Counterterms(filtered, power, _alpha_method(suite, options))
        job = replace(_job(suite, filtered, counterterms, tracer, options), operators=operators)
        if not has_enough_data(job.kind, filtered.count, job.suite.binned.modes, len(operators)):
            raise InputError("these bins cannot fix so many parameters; raise k_max")
        schemes = next((chain for chain in job.chains if scheme in chain), None)
        if schemes is None:
            raise InputError(f"scheme {scheme} cannot be fitted at cutoff {cutoff:g}")
        return job.fits(schemes, np.random.default_rng(options.seed))[schemes.index(scheme)]


def _fit_all(
    suite: Suite,
    pairs: list[tuple[Filtered, Counterterms]],
    options: FitOptions,
    progress: Progress,
) -> tuple[list[Fit], list[Fit], list[ModelScore]]:
    """The fits, those of scheme tree that loops spoil, and the models' scores."""
    fits: list[Fit] = []
    spoiled: list[Fit] = []
    models: list[ModelScore] = []
    jobs = [(tracer.name, *pair) for tracer in suite.tracers for pair in pairs]
    for done, (tracer, filtered, counterterms) in enumerate(jobs):
        progress("Fitting", done, len(jobs))
        job = _job(suite, filtered, counterterms, tracer, options)
        with concerning(f"{tracer} at cutoff {filtered.cutoff:g}"):
            for schemes in job.chains:
                rng = np.random.default_rng(options.seed)
                fits += job.fits(schemes, rng)
                models += job.scores(schemes, rng)
            if has_linear_field(filtered):
                mild = filtered.variance <= LARGEST_VARIANCE
                (fits if mild else spoiled).append(tree_fit(job.suite, tracer))
        progress("Fitting", done + 1, len(jobs))
    return fits, spoiled, models
