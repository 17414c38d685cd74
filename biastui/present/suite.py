"""A suite's result as tables."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from biastui.present.style import table, with_error
from engine.fitting.waic import MODELS
from engine.renormalisation.results import SuiteResult, TracerSummary

_ALPHA_SOURCES = {
    "extrapolated": "measured, extrapolated to k = 0",
    "lowest-bin": "measured in the lowest bin",
    "theory": "windowed one-loop theory",
}


def suite_tables(result: SuiteResult) -> Iterator[RenderableType]:
    """The growth and counterterms, then each tracer's fits and comparison of models."""
    yield f"{result.realisations} box(es) of {result.box:g} Mpc/h at z = {result.redshift:.3g}"
    if result.mass_definition:
        yield f"Halo masses: {result.mass_definition}"
    if result.growth:
        linear = f" (linear theory: {result.growth_theory:.5g})" if result.growth_theory else ""
        yield f"Growth since the initial conditions: {with_error(result.growth)}{linear}"
    yield ""
    yield _alphas(result)
    for tracer in result.tracers:
        yield Text(_describe(tracer), "bold")
        yield _fits(result, tracer.name)
        yield _models(result, tracer.name)
    yield Text(result.convention, "dim")


def _alphas(result: SuiteResult) -> Table:
    title = f"Counterterms ({_ALPHA_SOURCES[result.alpha[0].method]})"
    rows = table(
        title, "cutoff", "variance", "linear", "alpha_delta2", "theory", "alpha_s2", "theory"
    )
    for alpha in result.alpha:
        cells = [f"{alpha.cutoff:g}"]
        for name in ("variance", "delta2", "s2"):
            cells += [with_error(getattr(alpha, name), "±"), f"{alpha.theory[name]:#.3g}"]
        rows.add_row(*cells)
    return rows


def _describe(tracer: TracerSummary) -> str:
    facts = [f"Tracer {tracer.name}"]
    if tracer.number_density:
        facts.append(f"{tracer.number_density:.3g} (h/Mpc)^3")
    if tracer.tinker_bias:
        facts.append(f"Tinker 2010 expects b1R = {tracer.tinker_bias:.2f}")
    return "; ".join(facts)


def _fits(result: SuiteResult, tracer: str) -> Table:
    rows = table("", "cutoff", "", "b1 or b1R", "bk2", "b2", "bs2", "chi2/dof", labels=2)
    for fit in result.fits:
        if fit.tracer == tracer:
            linear, *others = (with_error(each, "±") for each in fit.parameters.values())
            rows.add_row(
                f"{fit.cutoff:g}" if fit.scheme == "NR" else "",
                fit.scheme,
                Text(linear, "bold" if fit.scheme == "RNL" else ""),
                *others,
                f"{fit.goodness.chi2:.1f}/{fit.goodness.dof:.1f}",
            )
    return rows


def _models(result: SuiteResult, tracer: str) -> Table:
    scores = {
        (score.operators, score.cutoff): score.delta_waic
        for score in result.models
        if score.tracer == tracer and score.scheme == "RNL"
    }
    cutoffs = [alpha.cutoff for alpha in result.alpha]
    rows = table(
        "", "WAIC above the best (NR, RNL; 10 is strong)", *(f"{cutoff:g}" for cutoff in cutoffs)
    )
    for model in MODELS:
        excesses = [scores.get((model, cutoff)) for cutoff in cutoffs]
        if any(excess is not None for excess in excesses):
            cells = (
                Text("-" if e is None else f"{e:.1f}", "bold" if e == 0 else "") for e in excesses
            )
            rows.add_row(" + ".join(model), *cells)
    return rows
