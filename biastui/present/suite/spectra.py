"""A suite's mean spectra beside theory."""

from dataclasses import replace

import numpy as np

from biastui.present.plots import Axis, Guide, Plot, Scale, Series, literal, model, points
from biastui.present.suite.choices import OPERATORS, WAVENUMBER, choose_cutoff, require_tracers
from biastui.present.suite.tables import alphas_table
from biastui.present.view import Chooser, NothingToShowError, View
from engine.estimates import Curve
from engine.renormalisation.measurement import tracer_field
from engine.renormalisation.results import CutoffSpectra
from engine.workflows.suite.opened import OpenedSuite

_POWER = Axis(r"$P_{Om}$ [(Mpc/$h$)$^3$]", "symlog")


def _wavenumber(choose: Chooser) -> Axis:
    scales: dict[str, Scale] = {"linear": "linear", "log": "log"}
    return replace(WAVENUMBER, scale=choose.one("k_scale", "x", scales, label="k axis"))


def tracers(opened: OpenedSuite, choose: Chooser) -> View:
    """P_hm/P_mm of every tracer."""
    result = opened.result
    require_tracers(result)
    spectra, series = choose_cutoff(result, choose), list[Series]()
    for colour, tracer in enumerate(result.tracers):
        fitted = np.sum([*result.fit(tracer.name, spectra.cutoff).terms.values()], axis=0)
        k, matter = spectra.k[: len(fitted)], spectra.bare["delta"].value[: len(fitted)]
        measured = spectra.over_matter[tracer_field(tracer.name)]
        series += [points(literal(tracer.name), spectra.k, measured, colour)]
        series += [model("", k, fitted / matter, colour)]
    return View(
        [Plot(_wavenumber(choose), Axis("$P_{hm}/P_{mm}$"), series)],
        "Each tracer's spectrum with the matter, over the matter's. Lines are the four-operator "
        "fits; the ratio tends to b1R as k goes to zero.",
    )


def matter(opened: OpenedSuite, choose: Chooser) -> View:
    """P_mm/P_11 and D_eff(k)."""
    spectra, growth = choose_cutoff(opened.result, choose), opened.result.growth
    if not (spectra.effective_growth and growth):
        raise NothingToShowError("without initial conditions there is no P_11 and no growth factor")
    axis, k, inverse = _wavenumber(choose), spectra.k, spectra.over_matter["linear"]
    ratio = Curve(1 / inverse.value, inverse.error / inverse.value**2)
    power = [points("measured", k, ratio), model("one loop", k, spectra.theory["matter"], 1)]
    propagator = [
        points("measured", k, spectra.effective_growth),
        model("one loop", k, growth.value * spectra.theory["growth"], 1),
    ]
    return View(
        [
            Plot(axis, Axis("$P_{mm}/P_{11}$"), power, [Guide(1)]),
            Plot(axis, Axis(r"$D_\mathrm{eff}$"), propagator, [Guide(growth.value, "$D$")]),
        ],
        "The matter's power over that of the same initial modes grown by D, and the growth "
        "D_eff = P_m1/P_11 of what still remembers them.",
    )


def _operator(
    axis: Axis, spectra: CutoffSpectra, name: str, renormalised: dict[str, Curve]
) -> Plot:
    k = spectra.k
    if name in renormalised:
        series = [points("bare", k, spectra.bare[name])]
        if spectra.uv_sensitive:
            series += [points(r"UV-sensitive $\alpha P_{11}$", k, spectra.uv_sensitive[name], 1)]
        series += [points("renormalised", k, renormalised[name], 2)]
    else:
        series = [points("measured", k, spectra.bare[name], 2)]
    series += [model("windowed theory", k, spectra.theory[name], 3)]
    return Plot(axis, _POWER, series, [Guide(0)], OPERATORS[name])


def operators(opened: OpenedSuite, choose: Chooser) -> View:
    """The bare, UV-sensitive and renormalised spectra of each operator."""
    spectra = choose_cutoff(opened.result, choose)
    schemes = {"RNL": spectra.renormalised, "RL": spectra.renormalised_linear}
    renormalised = choose.one("scheme", "s", {name: each for name, each in schemes.items() if each})
    axis = _wavenumber(choose)
    names = [name for name in spectra.bare if name in spectra.theory]
    return View(
        [_operator(axis, spectra, name, renormalised) for name in names],
        "Each operator's spectrum with the matter. Renormalising takes away alpha P_mm (RNL) or "
        "alpha P_11 (RL), the part that only rescales the linear bias.",
        [alphas_table(opened.result)],
    )
