"""The values to quote: their joint errors, and each against b1 beside published relations."""

import numpy as np

from biastui.present.plots import Axis, Chain, Guide, Plot, Series, curve_of, points
from biastui.present.suite.choices import choose_tracer, require_tracers, symbol_of
from biastui.present.suite.tables import errors_table, recommended_table
from biastui.present.view import Chooser, NothingToShowError, View
from engine.cosmology.published import bias_relations
from engine.renormalisation.error_budget import samples_of
from engine.workflows.suite.opened import OpenedSuite

_CLOUD = 1500  # samples drawn in a terminal


def chain_panels(chain: Chain) -> list[Plot]:
    """For a terminal: each parameter's distribution, then each against the first."""
    labels, samples, panels = chain.labels, chain.samples, []
    for label, values in zip(labels, samples.T, strict=True):
        density, edges = np.histogram(values, 30, tuple(np.quantile(values, [0.001, 0.999])))
        shape = Series("", (edges[1:] + edges[:-1]) / 2, density / density.max())
        guides = [Guide(at, upright=True) for at in np.quantile(values, [0.159, 0.841])]
        panels.append(Plot(Axis(label), Axis("density"), [shape], guides))
    inner = (abs(samples - np.median(samples, 0)) <= 4 * samples.std(axis=0)).all(axis=1)
    cloud = samples[inner][:: max(1, inner.sum() // _CLOUD)].T
    for label, values in zip(labels[1:], cloud[1:], strict=True):
        scatter = Series("", cloud[0], values, None, "cloud", 1)
        panels.append(Plot(Axis(labels[0]), Axis(label), [scatter]))
    return panels


def errors(opened: OpenedSuite, choose: Chooser) -> View:
    """The covariance of one tracer's recommended values."""
    result = opened.result
    tracer = choose_tracer(result, choose).name
    best = next((each for each in result.recommended if each.tracer == tracer), None)
    if best is None or best.covariance is None:
        raise NothingToShowError("this result is from before they were kept; fit the study again")
    values = curve_of(best.parameters.values()).value
    chain = Chain(
        [*map(symbol_of, best.parameters)], samples_of(values, best.covariance, result.seed)
    )
    return View(
        chain_panels(chain)[: len(values)],
        f"Gaussian draws from the covariance of {tracer}'s recommended values, from scheme "
        f"{best.scheme} at cutoff {best.cutoff:g}. Dashes hold 68%. An error is its statistical "
        "and truncation parts in quadrature.",
        [errors_table(best)],
        chain,
    )


def relations(opened: OpenedSuite, _choose: Chooser) -> View:
    """Each recommended coefficient against b1R."""
    result = opened.result
    require_tracers(result)
    rows = [each.parameters for each in result.recommended if "b2R" in each.parameters]
    if not rows:
        raise NothingToShowError("only scheme field gives more than b1R, and it was left out")
    linear = curve_of(row["b1R"] for row in rows).value
    b1 = np.linspace(linear.min() - 0.4, linear.max() + 0.4, 40)
    published, panels = bias_relations(b1), []
    for name in list(rows[0])[1:]:
        series = [points("", linear, curve_of(row[name] for row in rows))]
        for colour, (source, values) in enumerate(published.get(name, {}).items(), 1):
            series.append(Series(source, b1, values, colour=colour))
        unit = " [(Mpc/$h$)$^2$]" if name == "bk2R" else ""
        panels.append(
            Plot(Axis(symbol_of("b1R")), Axis(symbol_of(name) + unit), series, [Guide(0)])
        )
    return View(
        panels,
        "Each tracer's recommended values; the table has b1R's errors. The lines are "
        "published relations for halos, in our convention; that for b3R takes bGamma3R from "
        "local Lagrangian bias.",
        [recommended_table(result)],
    )
