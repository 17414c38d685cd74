"""The schemes of Werner & Porciani 2020, which fit spectra with the matter: NR, RNL and RL.

NR (not renormalised) fits the bare spectra. RNL (renormalised with the nonlinear spectrum) fits
P_O - alpha P_mm. That only reparametrises NR, with b1R = b1 + sum alpha_O b_O, so the two share one
chain. RL (renormalised with the linear spectrum) fits P_O - alpha P_11, which is another model.

Their errors are statistical only, so they recommend no values.
"""

from dataclasses import replace

import numpy as np

from engine.choices import Method
from engine.errors import InputError, concerning
from engine.fitting.likelihoods import (
    LIKELIHOODS,
    Likelihood,
    ModeByMode,
    ModeCounting,
    PerRealisation,
)
from engine.operators.table import USUAL_MODEL
from engine.renormalisation.results import Fit, ModelScore
from engine.renormalisation.schemes.interface import Findings, Problem
from engine.renormalisation.spectrum_fit import SpectrumFit, Subtraction, has_enough_data
from engine.renormalisation.suite import Filtered

NR = Subtraction("NR")
RNL = Subtraction("RNL", of_matter=True)
RL = Subtraction("RL", of_linear=True)

NONLINEAR_VARIANCE = 0.25  # of the filtered field; past it, RL is not fitted mode by mode
_LEAST_BINS = 3
_LARGEST_REGRESSION_CUTOFF = 0.125  # h/Mpc


def fit(problem: Problem, tracer: str) -> Findings:
    """The usual model in each scheme and at each cutoff, and the WAIC of every model."""
    fits: list[Fit] = []
    models: list[ModelScore] = []
    for spectra in problem.spectra_of(tracer):
        job = _job(problem, spectra, tracer)
        with concerning(f"{tracer} at cutoff {spectra.cutoff:g}"):
            for schemes in _chains(job):
                rng = np.random.default_rng(problem.options.seed)
                fits += job.fits(schemes, rng)
                models += job.scores(schemes, rng)
    return Findings(fits, models)


def refit(
    problem: Problem, tracer: str, cutoff: float, scheme: str, operators: tuple[str, ...]
) -> Fit:
    """One fit of any model, with its chain."""
    spectra = next(each for each in problem.spectra_of(tracer) if each.cutoff == cutoff)
    job = replace(_job(problem, spectra, tracer), operators=operators)
    if not has_enough_data(job.kind, spectra.count, spectra.binned.modes, len(operators)):
        raise InputError("these bins cannot fix so many parameters; raise k_max")
    for schemes in _chains(job):
        if scheme in (names := [each.name for each in schemes]):
            rng = np.random.default_rng(problem.options.seed)
            return job.fits(schemes, rng)[names.index(scheme)]
    raise InputError(f"scheme {scheme} cannot be fitted at cutoff {cutoff:g}")


def _job(problem: Problem, spectra: Filtered, tracer: str) -> SpectrumFit:
    requested, modes = problem.options.likelihood, spectra.binned.modes
    kind = choose_likelihood(requested, spectra.count, spectra.cutoff, modes)
    return SpectrumFit(spectra, tracer, problem.counterterms[spectra.cutoff], kind)


def _chains(job: SpectrumFit) -> list[list[Subtraction]]:
    """The schemes that can be fitted, grouped by the chain that they share."""
    too_nonlinear = job.kind is ModeByMode and job.suite.variance > NONLINEAR_VARIANCE
    return [[NR, RNL], [RL]] if job.suite.has_initial and not too_nonlinear else [[NR, RNL]]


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
    if len(modes) < _LEAST_BINS or not has_enough_data(kind, count, modes, len(USUAL_MODEL)):
        raise InputError(
            f"at cutoff {cutoff:g} there are more parameters than the data can fix: {len(modes)} "
            f"bin(s) of k in {count} realisation(s), for {len(USUAL_MODEL)} parameters and the "
            f"{kind.method} likelihood; use a larger cutoff or k_max, or a larger box"
        )
    return kind
