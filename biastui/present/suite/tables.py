"""A suite's result as tables."""

from collections.abc import Iterator

from biastui.present.numbers import cell, with_error
from biastui.present.parts import Paragraph, Part, Row, Table
from engine.operators.table import OPERATORS, USUAL_MODEL, models_of
from engine.renormalisation.results import Fit, Recommended, SuiteResult, TracerSummary

_ALPHA_SOURCES = {
    "extrapolated": "measured, extrapolated to k = 0",
    "lowest-bin": "measured in the lowest bin",
    "theory": "windowed one-loop theory",
}


def suite_tables(result: SuiteResult) -> Iterator[Part]:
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
        yield Paragraph(_describe(tracer), "bold")
        yield fits_table(result, tracer.name)
        yield models_table(result, tracer.name)
        if (table := schemes_table(result, tracer.name)).rows:
            yield table
    if result.recommended:
        yield recommended_table(result)
    yield Paragraph(result.convention, "dim")


def alphas_table(result: SuiteResult) -> Table:
    """The variance and the counterterms at each cutoff, beside theory."""
    headings = ["cutoff", "variance", "linear"]
    for name in result.alpha[0].counterterms:
        headings += [f"alpha_{name}", "theory"]
    rows: list[Row] = []
    for alpha in result.alpha:
        row = [cell(alpha.cutoff)]
        for name, measured in ({"variance": alpha.variance} | alpha.counterterms).items():
            row += [cell(measured), cell(alpha.theory[name], "#.3g")]
        rows.append(row)
    title = f"Counterterms ({_ALPHA_SOURCES[result.alpha[0].method]})"
    return Table(headings, rows, title=title, tight=True)


def _describe(tracer: TracerSummary) -> str:
    facts = [f"Tracer {tracer.name}"]
    if tracer.number_density:
        facts.append(f"{tracer.number_density:.3g} (h/Mpc)^3")
    if tracer.tinker_bias:
        facts.append(f"Tinker 2010 expects b1R = {tracer.tinker_bias:.2f}")
    return "; ".join(facts)


def fits_table(result: SuiteResult, tracer: str) -> Table:
    """One tracer's usual model at each of the study's cutoffs, in each of the paper's schemes."""
    names = [OPERATORS[name].coefficient for name in USUAL_MODEL[1:]]
    rows = [_fit_row(fit) for fit in result.fits if fit.tracer == tracer and fit.likelihood]
    title = "Werner & Porciani (2020): statistical errors only"
    headings = "cutoff", "scheme", "b1 or b1R", *names, "chi2", "dof"
    return Table(headings, rows, title=title, labels=2, tight=True)


def schemes_table(result: SuiteResult, tracer: str) -> Table:
    """One tracer's coefficients in the schemes beyond the paper: a column for each cutoff."""
    own = [fit for fit in result.fits if fit.tracer == tracer and not fit.likelihood]
    names = dict.fromkeys(name for fit in own for name in fit.parameters)
    rows: list[Row] = [[name, *(cell(fit.parameters.get(name)) for fit in own)] for name in names]
    headings = "", *(f"{fit.scheme} {fit.cutoff:.3g}" for fit in own)
    return Table(headings, rows, title="Beyond the paper, by scheme and cutoff")


def _fit_row(fit: Fit) -> Row:
    linear, *others = fit.parameters.values()
    goodness = (fit.goodness.chi2, fit.goodness.dof) if fit.goodness else (None, None)
    return [
        cell(fit.cutoff, style="plain" if fit.scheme == "NR" else "dim"),
        fit.scheme,
        cell(linear, style="bold" if fit.scheme == "RNL" else "plain"),
        *map(cell, others),
        *(cell(each, ".1f") for each in goodness),
    ]


def recommended_table(result: SuiteResult) -> Table:
    """What to quote: a row for each coefficient of each tracer."""
    rows: list[Row] = []
    for each in result.recommended:
        noises = {"noise": each.noise, "field_noise": each.field_noise}
        for name, value in (each.parameters | noises).items():
            if value:
                source = (
                    [each.scheme, cell(each.cutoff, ".3g")] if name in each.parameters else ["", ""]
                )
                rows.append([each.tracer, name, cell(value, style="bold"), *source])
    headings = "tracer", "coefficient", "value", "scheme", "cutoff"
    return Table(headings, rows, title="Recommended", labels=2)


def errors_table(best: Recommended) -> Table:
    """One tracer's recommended values, with the parts of their errors."""
    parts = best.error_parts or {}
    rows: list[Row] = [
        [name, cell(value, style="bold"), *(cell(part[name], ".2g") for part in parts.values())]
        for name, value in best.parameters.items()
    ]
    return Table(["", "value", *parts], rows)


def parameters_table(fit: Fit) -> Table:
    """One fit of any model."""
    linear, *others = fit.parameters.values()
    return Table(list(fit.parameters), [[cell(linear, style="bold"), *map(cell, others)]], labels=0)


def models_table(result: SuiteResult, tracer: str, scheme: str = "RNL") -> Table:
    """Each model's WAIC above the best, at each cutoff."""
    scores = {
        (score.operators, score.cutoff): score.delta_waic
        for score in result.models
        if score.tracer == tracer and score.scheme == scheme
    }
    cutoffs = [alpha.cutoff for alpha in result.alpha]
    rows: list[Row] = []
    for model in models_of():
        excesses = [scores.get((model, cutoff)) for cutoff in cutoffs]
        if any(excess is not None for excess in excesses):
            cells = (cell(each, ".1f", "bold" if each == 0 else "plain") for each in excesses)
            rows.append([" + ".join(model), *cells])
    schemes = f"NR, {scheme}" if scheme == "RNL" else scheme
    heading = f"WAIC above the best ({schemes}; 10 is strong)"
    return Table([heading, *(f"{cutoff:g}" for cutoff in cutoffs)], rows)
