"""A suite's result as tables."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from biastui.present.style import cell, table, with_error
from engine.fitting.waic import MODELS
from engine.renormalisation.results import Fit, SuiteResult, TracerSummary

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
    yield alphas_table(result)
    for tracer in result.tracers:
        yield Text(_describe(tracer), "bold")
        yield fits_table(result, tracer.name)
        yield models_table(result, tracer.name)
    if result.recommended:
        yield recommended_table(result)
    yield Text(result.convention, "dim")


def alphas_table(result: SuiteResult) -> Table:
    """The variance and the counterterms at each cutoff, beside theory."""
    title = f"Counterterms ({_ALPHA_SOURCES[result.alpha[0].method]})"
    rows = table(
        title, "cutoff", "variance", "linear", "alpha_delta2", "theory", "alpha_s2", "theory"
    )
    rows.padding = 0  # so that no number is folded at 80 columns
    for alpha in result.alpha:
        cells = [cell(alpha.cutoff)]
        for name in ("variance", "delta2", "s2"):
            cells += [cell(getattr(alpha, name)), cell(alpha.theory[name], "#.3g")]
        rows.add_row(*cells)
    return rows


def _describe(tracer: TracerSummary) -> str:
    facts = [f"Tracer {tracer.name}"]
    if tracer.number_density:
        facts.append(f"{tracer.number_density:.3g} (h/Mpc)^3")
    if tracer.tinker_bias:
        facts.append(f"Tinker 2010 expects b1R = {tracer.tinker_bias:.2f}")
    return "; ".join(facts)


def fits_table(result: SuiteResult, tracer: str) -> Table:
    """One tracer's four-operator model at each cutoff, in each scheme. In scheme tree, the
    second order is renormalised."""
    rows = table("", "cutoff", "scheme", "b1 or b1R", "bk2", "b2", "bs2", "chi2", "dof", labels=2)
    rows.padding = 0  # so that no number is folded at 80 columns
    for fit in result.fits:
        if fit.tracer == tracer:
            linear, *others = fit.parameters.values()
            goodness = (fit.goodness.chi2, fit.goodness.dof) if fit.goodness else (None, None)
            rows.add_row(
                cell(fit.cutoff, style="" if fit.scheme == "NR" else "dim"),
                fit.scheme,
                cell(linear, style="bold" if fit.scheme == "RNL" else ""),
                *map(cell, others),
                *(cell(each, ".1f") for each in goodness),
            )
    return rows


def recommended_table(result: SuiteResult) -> Table:
    """What to quote for each tracer."""
    names = list(result.recommended[0].parameters)
    title = "Recommended (errors include the drift across cutoffs)"
    rows = table(title, "tracer", "scheme", "cutoff", *names, labels=2)
    for each in result.recommended:
        values = (cell(each.parameters[name], style="bold") for name in names)
        rows.add_row(Text(each.tracer), each.scheme, cell(each.cutoff), *values)
    return rows


def parameters_table(fit: Fit) -> Table:
    """One fit of any model."""
    rows = table("", *fit.parameters, labels=0)
    linear, *others = fit.parameters.values()
    rows.add_row(cell(linear, style="bold"), *map(cell, others))
    return rows


def models_table(result: SuiteResult, tracer: str, scheme: str = "RNL") -> Table:
    """Each model's WAIC above the best, at each cutoff."""
    scores = {
        (score.operators, score.cutoff): score.delta_waic
        for score in result.models
        if score.tracer == tracer and score.scheme == scheme
    }
    cutoffs, schemes = [alpha.cutoff for alpha in result.alpha], "NR, " * (scheme == "RNL") + scheme
    heading = f"WAIC above the best ({schemes}; 10 is strong)"
    rows = table("", heading, *(f"{cutoff:g}" for cutoff in cutoffs))
    for model in MODELS:
        excesses = [scores.get((model, cutoff)) for cutoff in cutoffs]
        if any(excess is not None for excess in excesses):
            rows.add_row(" + ".join(model), *(cell(e, ".1f", "bold" * (e == 0)) for e in excesses))
    return rows
