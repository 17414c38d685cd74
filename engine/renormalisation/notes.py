"""What a reader of a suite's result should be told."""

from collections.abc import Iterator

from engine.fitting.likelihoods import ModeByMode, ModeCounting
from engine.fitting.waic import LARGEST_SAFE_VARIANCE
from engine.operators.table import fittable, models_of
from engine.renormalisation.counterterms import THEORY_ERROR
from engine.renormalisation.results import Fit, ModelScore, SuiteResult
from engine.renormalisation.schemes.paper import RNL
from engine.renormalisation.suite import Suite

_PUBLISHED_ERROR = 0.2  # finders and definitions of mass move a bias by less than this fraction


def _cutoffs(rows: list[Fit] | list[ModelScore]) -> str:
    return ", ".join(f"{cutoff:g}" for cutoff in sorted({row.cutoff for row in rows}))


def _unlike_halos(result: SuiteResult) -> Iterator[str]:
    """Samples far from the published bias, as those are whose masses or abundance are wrong."""
    for tracer, quoted in zip(result.tracers, result.recommended, strict=True):
        found, usual = quoted.parameters["b1R"], tracer.tinker_bias
        if usual and abs(found.value - usual) > _PUBLISHED_ERROR * usual + 2 * found.error:
            yield (
                f"{tracer.name} has b1R = {found.value:.2f}, where halos of that abundance have "
                f"{usual:.2f} (Tinker 2010). Check the column of masses, the redshift, and that "
                "each catalogue is all of one box."
            )


def notes_on(suite: Suite, result: SuiteResult) -> Iterator[str]:
    """What was left out, assumed or widened."""
    widest = suite.filtered[-1]
    if not widest.has_initial:
        yield (
            "Without initial conditions only b1R is recommended, there is no growth factor or "
            "scheme RL, and the alphas are windowed one-loop theory at k -> 0, given an error of "
            f"{THEORY_ERROR:.0%}."
        )
    if result.amplitude != 1:
        yield (
            f"The matter has {result.amplitude:.3g} times the linear power at k < 0.1 h/Mpc that "
            "the cosmology and redshift imply, so theory uses the measured amplitude. Check sigma8 "
            "and the redshift."
        )
    yield from _unlike_halos(result)
    for kind in (ModeCounting, ModeByMode):
        if used := [fit for fit in result.fits if fit.likelihood == kind.method]:
            yield (
                f"The paper's fits of {result.realisations} realisation(s) at cutoff "
                f"{_cutoffs(used)} use the {kind.method} likelihood, whose errors assume "
                "Gaussian modes."
            )
    if widened := [fit for fit in result.fits if "likelihood" in fit.error_parts]:
        yield (
            f"At cutoff {_cutoffs(widened)} the per-realisation and suite-mean likelihoods "
            "disagree on some b1R; its error includes their difference."
        )
    if suite.matter_noise and result.tracers:
        yield (
            "The matter's particles look like a random sample, so their shot noise of "
            f"{suite.matter_noise:.3g} (Mpc/h)^3 is subtracted. More would cut the errors."
        )
    if poor := [
        f for f in result.fits if f.scheme == RNL.name and f.goodness and f.goodness.p_value < 1e-3
    ]:
        yield f"At cutoff {_cutoffs(poor)} four operators fit some tracer poorly (p < 0.001)."
    possible = len(models_of(fittable(widest.binned.names)))
    if len(result.models) < possible * sum(fit.likelihood is not None for fit in result.fits):
        yield "Some models are missing from the WAIC table: the data cannot constrain them."
    if shaky := [row for row in result.models if not row.reliable]:
        yield (
            f"WAIC is approximate at cutoff {_cutoffs(shaky)}: one point's ln L has a variance "
            f"above {LARGEST_SAFE_VARIANCE}."
        )
