"""A suite's bias: against the cutoff, fit by fit, and beside published relations."""

import numpy as np

from biastui.present.plots import Axis, Chain, Guide, Plot, Series, curve_of, literal, model, points
from biastui.present.suite.choices import (
    OPERATORS,
    WAVENUMBER,
    choose_cutoff,
    choose_tracer,
    symbol_of,
)
from biastui.present.suite.recommended import chain_panels
from biastui.present.suite.tables import (
    fits_table,
    models_table,
    parameters_table,
    recommended_table,
    schemes_table,
)
from biastui.present.view import Chooser, NothingToShowError, View
from engine.cosmology import published
from engine.estimates import Curve
from engine.operators import table
from engine.operators.table import USUAL_MODEL, fittable, models_of
from engine.renormalisation.measurement import tracer_field
from engine.renormalisation.results import CutoffSpectra, Fit, Recommended, SuiteResult
from engine.workflows.suite.opened import OpenedSuite

_MOST_K_STEPS = 12


def _curve(fits: list[Fit] | list[Recommended], name: str) -> Curve:
    return curve_of(fit.parameters[name] for fit in fits)


def _against_cutoff(
    result: SuiteResult, tracer: str, names: tuple[str, ...]
) -> tuple[Axis, list[Series]]:
    """Each of the named parameters, in the paper's schemes and in the recommended one."""
    quoted = {each.scheme for each in result.recommended}
    own = [f for f in result.fits if f.tracer == tracer and (f.likelihood or f.scheme in quoted)]
    apart = 0.015 * max(fit.cutoff for fit in own)  # so that error bars do not hide each other
    wanted = []
    for name in names:
        schemes = list(dict.fromkeys(fit.scheme for fit in own if name in fit.parameters))
        # A bare coefficient is much the same in every scheme, so only the first one's is drawn.
        wanted += [(scheme, name) for scheme in (schemes if name.endswith("R") else schemes[:1])]
    series = []
    for colour, (scheme, name) in enumerate(wanted):
        fits = [fit for fit in own if fit.scheme == scheme]
        shift = apart * (colour - (len(wanted) - 1) / 2)
        places = [fit.cutoff + shift for fit in fits]
        label = f"{symbol_of(name)} ({scheme})"
        series.append(points(label, places, _curve(fits, name), colour, joined=True))
    return Axis(r"cutoff $\Lambda$ [$h$/Mpc]"), series


def running(opened: OpenedSuite, choose: Chooser) -> View:
    """b1 beside b1R, or the second order, bare and renormalised."""
    result = opened.result
    tracer = choose_tracer(result, choose)
    guides = [Guide(tracer.tinker_bias, "Tinker 2010")] if tracer.tinker_bias else []
    orders = {
        "linear": (("b1", "b1R"), guides),
        "quadratic": (("b2", "b2R", "bs2", "bs2R"), []),
    }
    order = choose.one("order", "o", {name: name for name in orders}, sweeps=True)
    names, guides = orders[order]
    axis, series = _against_cutoff(result, tracer.name, names)
    tables = [
        fits_table(result, tracer.name),
        recommended_table(result),
        schemes_table(result, tracer.name),
    ]
    return View(
        [Plot(axis, Axis(f"{order} bias"), series, guides, literal(tracer.name))],
        f"Bare values run with the cutoff, and renormalised ones should not. {result.convention}",
        [each for each in tables if each.rows],
    )


def _chosen_fit(opened: OpenedSuite, choose: Chooser, *, chain: bool) -> tuple[Fit, CutoffSpectra]:
    """The stored fit or, for another model or for want of its chain, a new one."""
    result = opened.result
    tracer, spectra = choose_tracer(result, choose).name, choose_cutoff(result, choose)
    own = [fit for fit in result.fits if (fit.tracer, fit.cutoff) == (tracer, spectra.cutoff)]
    schemes = {fit.scheme: (fit, len(fit.residual.value)) for fit in own if fit.residual}
    stored, bins = choose.one("scheme", "s", schemes, 1)
    tops = spectra.edges[2:bins, 1]
    steps = [float(f"{top:.4g}") for top in tops[:: -(len(tops) // _MOST_K_STEPS + 1)]]
    k_max = choose.number("k_max", "k", steps, steps[0])
    switched = [
        name
        for name in fittable(spectra.bare)[1:]
        if choose.switch(
            name, table.OPERATORS[name].key, OPERATORS[name], default=name in USUAL_MODEL
        )
    ]
    operators = ("delta", *switched)
    if (operators, k_max) == (USUAL_MODEL, steps[0]) and (len(stored.samples) or not chain):
        return stored, spectra
    limit = None if k_max == steps[0] else k_max
    return opened.fit(tracer, spectra.cutoff, stored.scheme, operators, limit), spectra


def fit(opened: OpenedSuite, choose: Chooser) -> View:
    """One fit's components and residuals."""
    chosen, spectra = _chosen_fit(opened, choose, chain=False)
    goodness = chosen.goodness
    assert chosen.residual is not None
    assert goodness is not None
    bins = len(chosen.residual.value)
    k, matter = spectra.k[:bins], spectra.bare["delta"].value[:bins]
    series = [
        points("measured", spectra.k, spectra.over_matter[tracer_field(chosen.tracer)]),
        Series("model", k, sum(chosen.terms.values()) / matter, colour=1),
    ]
    for name, term in chosen.terms.items():
        colour = 2 + list(OPERATORS).index(name)  # so that an operator keeps it in every model
        series.append(Series(OPERATORS[name], k, term / matter, kind="dashed", colour=colour))
    pulls = Curve(chosen.residual.value / chosen.residual.error, np.ones(len(k)))
    return View(
        [
            Plot(WAVENUMBER, Axis("$P_{hm}/P_{mm}$"), series),
            Plot(WAVENUMBER, Axis(r"residual [$\sigma$]"), [points("", k, pulls)], [Guide(0)]),
        ],
        f"Each operator's part of the model, and what is left. chi2 = {goodness.chi2:.1f} for "
        f"{goodness.dof:.1f} degrees of freedom (p = {goodness.p_value:.2g}), by the "
        f"{chosen.likelihood} likelihood.",
        [parameters_table(chosen)],
    )


def posterior(opened: OpenedSuite, choose: Chooser) -> View:
    """One fit's chain."""
    chosen, _ = _chosen_fit(opened, choose, chain=True)
    chain = Chain([*map(symbol_of, chosen.parameters)], chosen.samples)
    return View(
        chain_panels(chain),
        f"The posterior, from {chosen.effective_samples:.0f} independent samples; dashes hold 68%. "
        "A quoted error is the jackknife's where that is larger than the posterior's width.",
        [parameters_table(chosen)],
        chain,
    )


def waic(opened: OpenedSuite, choose: Chooser) -> View:
    """Each model's WAIC above the best."""
    result = opened.result
    tracer = choose_tracer(result, choose).name
    scores = [score for score in result.models if score.tracer == tracer]
    scheme = choose.one("scheme", "s", {s.scheme: s.scheme for s in scores if s.scheme != "NR"})
    scored = {score.operators for score in scores}
    models = [each for each in models_of()[::-1] if each in scored]
    series = []
    for colour, spectra in enumerate(result.spectra):
        rows = [s for s in scores if (s.cutoff, s.scheme) == (spectra.cutoff, scheme)]
        x, y = np.array([(s.delta_waic, models.index(s.operators)) for s in rows]).reshape(-1, 2).T
        series += [Series(rf"$\Lambda$ = {spectra.cutoff:g}", x, y, None, "points", colour)]
    names = ["+".join(OPERATORS[name] for name in each) for each in models]
    axes = Axis("WAIC above the best", "symlog"), Axis("", names=names)
    return View(
        [Plot(*axes, series, [Guide(10, "strong", upright=True)], literal(tracer))],
        "Which operators the data need at each cutoff. A model 10 above the best is rejected.",
        [models_table(result, tracer, scheme)],
    )


def peaks(opened: OpenedSuite, choose: Chooser) -> View:
    """Bias against peak height, beside published fits."""
    result = opened.result
    halos = {each.name: each.peak_height for each in result.tracers if each.peak_height}
    if not halos:
        raise NothingToShowError("only halos that are ranked by mass have a peak height")
    cutoff = choose_cutoff(result, choose).cutoff
    fits = [result.fit(name, cutoff) for name in halos]
    heights = list(halos.values())
    nu = np.linspace(0.75 * min(heights), 1.15 * max(heights), 40)
    relations = published.linear_bias_fits(nu, result.cosmology, result.redshift)
    linear = [
        points(f"{symbol_of('b1R')} (RNL)", heights, _curve(fits, "b1R")),
        *(Series(name, nu, b1, colour=i) for i, (name, b1) in enumerate(relations.items(), 1)),
    ]
    second = published.second_order_bias(relations["Tinker et al. 2010"])
    quadratic = [
        points(f"{symbol_of('b2')}, bare", heights, _curve(fits, "b2")),
        points(f"{symbol_of('bs2')}, bare", heights, _curve(fits, "bs2"), 1),
        Series("Lazeyras et al. 2016", nu, second["b2_lazeyras2016"]),
        model("local Lagrangian", nu, second["bs2_local_lagrangian"], 1, dashed=True),
    ]
    best = [r for name in halos for r in result.recommended if r.tracer == name]
    if best and "b2R" in best[0].parameters:
        quadratic[:2] = [
            points(symbol_of(name), heights, _curve(best, name), colour)
            for colour, name in enumerate(("b2R", "bs2R"))
        ]
    axis = Axis(r"peak height $\nu$")
    return View(
        [
            Plot(axis, Axis("linear bias"), linear),
            Plot(axis, Axis("second order"), quadratic, [Guide(0)]),
        ],
        "A sample's peak height is the mean of halos with its abundance. b2R and bs2R are the "
        "recommended values; bare ones depend on the cutoff, so they need not follow the published "
        "ones.",
    )
