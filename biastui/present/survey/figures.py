"""A survey's counts in cells, and its biasing function."""

import math
from collections import defaultdict
from functools import partial

import numpy as np

from biastui.present.numbers import cell
from biastui.present.parts import Row, Table
from biastui.present.plots import (
    GREY,
    Axis,
    Guide,
    Plot,
    Series,
    curve_of,
    literal,
    model,
    plain_label,
    points,
)
from biastui.present.survey.samples import keys_of, name_of, varying
from biastui.present.survey.tables import estimators_table, moments_tables, nonlinearity_cell
from biastui.present.view import Chooser, NothingToShowError, View, by_name
from engine.counts_in_cells.biasing.results import CellBias
from engine.estimates import Curve
from engine.workflows.survey.result import SurveyResult

_STARRED = "* marks a nonlinearity of over three sigma."
_DELTA = Axis(r"$\delta$")
_B_HAT, _NONLINEARITY = Axis(r"$\hat{b}$"), Axis(r"$\tilde{b}/\hat{b}$")


def _samples(result: SurveyResult) -> dict[str, list[CellBias]]:
    samples: dict[str, list[CellBias]] = {}
    for row in result.results:
        samples.setdefault(name_of(keys_of(row)) or "all", []).append(row)
    return samples


def _chosen(result: SurveyResult, choose: Chooser) -> CellBias:
    rows = choose.one("sample", "s", _samples(result), sweeps=True)
    return choose.one("radius", "c", {f"{row.radius:g}": row for row in rows}, -1, sweeps=True)


def _moment_plots(x: Axis, groups: dict[str, list[tuple[float, CellBias]]]) -> list[Plot]:
    """b_hat and the nonlinearity, with a series for each named group of (x, row)."""
    b_hat, nonlinearity = [], []
    for colour, (label, members) in enumerate(groups.items()):
        places, rows = zip(*sorted(members, key=lambda member: member[0]), strict=True)
        draw = partial(points, literal(label), places, colour=colour, joined=True)
        b_hat.append(draw(curve_of(row.b_hat for row in rows)))
        nonlinearity.append(draw(curve_of(row.nonlinearity for row in rows)))
    return [Plot(x, _B_HAT, b_hat), Plot(x, _NONLINEARITY, nonlinearity, [Guide(1)], legend=False)]


def moments(result: SurveyResult, choose: Chooser) -> View:
    """b_hat and the nonlinearity of every sample, against the radius."""
    samples, groups = _samples(result), {}
    radii = sorted({row.radius for row in result.results})
    for place, (label, rows) in enumerate(samples.items()):
        shift = 0.5 * (place - (len(samples) - 1) / 2) / max(len(samples), 4)
        groups[label] = [(radii.index(row.radius) + shift, row) for row in rows]
    return View(
        _moment_plots(Axis("$R$ [Mpc/$h$]", names=[f"{r:g}" for r in radii]), groups),
        f"{result.convention} {_STARRED}",
        moments_tables(result),
    )


def luminosity(result: SurveyResult, choose: Chooser) -> View:
    """The moments at one radius against magnitude: the median or, in older results, the cut."""
    samples = result.samples
    if "M0" not in varying(samples):
        raise NothingToShowError("the study needs several `magnitude_cuts` or `magnitude_bins`")
    places = [each.magnitude for each in samples if each.magnitude is not None]
    axis = Axis("median $M$")
    if len(places) < len(samples):
        places = [
            math.nan if each.magnitude_cut is None else each.magnitude_cut for each in samples
        ]
        axis = Axis("cut $M_0$")
    return _trend(result, choose, "M0", axis, places, "Brighter samples are to the left.")


def redshift(result: SurveyResult, choose: Chooser) -> View:
    """The moments at one radius against the samples' mean redshifts."""
    samples = result.samples
    if "z" not in varying(samples):
        raise NothingToShowError("the study needs several bins in `redshift_edges`")
    places = [each.redshift for each in samples]
    return _trend(result, choose, "z", Axis("mean $z$"), places, "")


def _trend(
    result: SurveyResult, choose: Chooser, key: str, axis: Axis, places: list[float], hint: str
) -> View:
    """The moments at each sample's place. Samples that differ only in one `key` are joined."""
    radii = sorted({row.radius for row in result.results})
    radius = choose.among("radius", "c", radii, -1, sweeps=True)
    place_of = {name_of(keys_of(each)): at for each, at in zip(result.samples, places, strict=True)}
    names, groups = varying(result.samples), defaultdict(list)
    rows = [row for row in result.results if row.radius == radius]
    mixed = len({row.bright_limit is None for row in rows}) > 1
    headings = *names, plain_label(axis.label), "b_hat", "nonlinearity"
    lines: list[Row] = []
    for row in rows:
        keys = keys_of(row)
        label, place = name_of({n: keys[n] for n in names if n != key}), place_of[name_of(keys)]
        if mixed and key == "M0":
            label += " thresholds" if row.bright_limit is None else " bins"
        groups[label.strip()].append((place, row))
        estimates = cell(row.b_hat, style="bold"), nonlinearity_cell(row)
        lines.append([*(keys[name] for name in names), cell(place, ".4g"), *estimates])
    shown = Table(headings, lines, title=f"R = {radius:g}", labels=len(names))
    caption = f"The moments in spheres of {radius:g} Mpc/h, with 68% intervals.", hint, _STARRED
    return View(_moment_plots(axis, groups), " ".join(filter(None, caption)), [shown])


def function(result: SurveyResult, choose: Chooser) -> View:
    """delta_g against delta, and the moments if they stop there."""
    row = _chosen(result, choose)
    curve = row.function
    finite = bool(np.isfinite(row.delta_max))
    kept = curve.delta <= (1.3 * row.delta_max if finite else np.inf)
    delta = curve.delta[kept]
    limit = [Guide(row.delta_max, r"$\delta_\mathrm{max}$", upright=True)] if finite else []
    series = [
        Series("biasing function", delta, curve.delta_g.value[kept], curve.delta_g.error[kept]),
        model(r"$\hat{b}\,\delta$", delta, row.b_hat.value * delta, 1, dashed=True),
    ]
    if direct := row.conditional:
        series += [
            Series(
                "sphere by sphere", direct.delta, direct.delta_g, None, "points", 2, follows=True
            )
        ]
    above, top = kept & (curve.delta > 0), Axis(r"upper limit of $\delta$")
    b_hat = Series("", curve.delta[above], curve.b_hat[above])
    nonlinearity = Series("", curve.delta[above], curve.nonlinearity[above])
    return View(
        [
            Plot(_DELTA, Axis(r"$\delta_g$"), series, limit),
            Plot(top, _B_HAT, [b_hat], limit),
            Plot(top, _NONLINEARITY, [nonlinearity], limit),
        ],
        "The galaxies' overdensity at each of the matter's, with its 68% band, and how the moments "
        "depend on where their averages stop.",
        moments_tables(result, [row]),
    )


def counts(result: SurveyResult, choose: Chooser) -> View:
    """The observed P(N) beside what each estimator's PDF implies."""
    row = _chosen(result, choose)
    pdfs = row.pdfs
    widths = np.diff(pdfs.counts, append=2 * pdfs.counts[-1] - pdfs.counts[-2])
    n, seen = pdfs.counts + (widths - 1) / 2, pdfs.observed.value > 0.1 / row.independent
    observed = Curve((pdfs.observed.value / widths)[seen], (pdfs.observed.error / widths)[seen])
    series = [points("observed", n[seen], observed)] + [
        model(name, n, each.counts / widths, colour)
        for colour, (name, each) in enumerate(pdfs.estimators.items(), 1)
    ]
    return View(
        [Plot(Axis("$N$"), Axis("$P(N)$", "log"), series)],
        f"Galaxies in {row.spheres} spheres, worth {row.independent:.0f} independent ones.",
        [estimators_table(row)],
    )


def pdfs(result: SurveyResult, choose: Chooser) -> View:
    """The galaxies' density PDF by each estimator, and the matter's."""
    row = _chosen(result, choose)
    edges, used = row.pdfs.edges, row.pdfs.estimators[result.estimator].density
    kept = (edges[:-1] > 0.02) & (np.maximum(used, row.pdfs.matter) > 1e-3 * used.max())
    density, widths = np.sqrt(edges[1:] * edges[:-1])[kept], np.diff(np.log(edges))[kept]
    series = [Series("matter", density, row.pdfs.matter[kept] / widths, None, "dashed", GREY)]
    for colour, (name, each) in enumerate(row.pdfs.estimators.items(), 1):
        follows = name != result.estimator
        if name == "direct" and follows:  # a comb, one tooth for each N
            continue
        series += [
            Series(name, density, each.density[kept] / widths, colour=colour, follows=follows)
        ]
    return View(
        [Plot(Axis(r"$1 + \delta$", "log"), Axis(r"probability per ln$(1 + \delta)$"), series)],
        f"The galaxies' density with shot noise removed. The result uses {result.estimator}.",
        [estimators_table(row)],
    )


VIEWS = by_name(moments, function, counts, pdfs, luminosity, redshift)
