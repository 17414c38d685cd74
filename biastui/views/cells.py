"""A survey's counts in cells, and its biasing function."""

from dataclasses import replace

import numpy as np

from biastui.present.plots import GREY, Axis, Guide, Plot, Series, model, points
from biastui.present.survey import estimators_table, moments_table
from biastui.views.view import Chooser, View
from engine.counts_in_cells.results import CellBias
from engine.estimates import Curve
from engine.workflows.stored import Opened

_DELTA = Axis(r"$\delta$")
_B_HAT, _NONLINEARITY = Axis(r"$\hat{b}$"), Axis(r"$\tilde{b}/\hat{b}$")


def _samples(opened: Opened) -> dict[str, list[CellBias]]:
    samples: dict[str, list[CellBias]] = {}
    for row in opened.result.results:
        redshifts = "z {:g}-{:g}".format(*row.z_range) if row.z_range else ""
        cut = "" if row.magnitude_cut is None else f"M0 {row.magnitude_cut:g}"
        samples.setdefault(" ".join(filter(None, [redshifts, cut])) or "all", []).append(row)
    return samples


def _chosen(opened: Opened, choose: Chooser) -> CellBias:
    rows = choose.one("sample", "s", _samples(opened), sweeps=True)
    return choose.one("radius", "c", {f"{row.radius:g}": row for row in rows}, -1, sweeps=True)


def moments(opened: Opened, choose: Chooser) -> View:
    """b_hat and the nonlinearity of every sample, against the radius."""
    samples = _samples(opened)
    radii = sorted({row.radius for row in opened.result.results})

    def plot(name: str, axis: Axis, *guides: Guide) -> Plot:
        series = []
        for colour, (label, rows) in enumerate(samples.items()):
            shift = 0.5 * (colour - (len(samples) - 1) / 2) / max(len(samples), 4)
            values = np.array([[getattr(r, name).value, getattr(r, name).error] for r in rows])
            series += [
                points(
                    label,
                    [radii.index(r.radius) + shift for r in rows],
                    Curve(*values.T),
                    colour,
                    joined=True,
                )
            ]
        return Plot(Axis("$R$ [Mpc/$h$]", names=[f"{r:g}" for r in radii]), axis, series, guides)

    return View(
        [
            plot("b_hat", _B_HAT),
            replace(plot("nonlinearity", _NONLINEARITY, Guide(1)), legend=False),
        ],
        f"{opened.result.convention} * marks a nonlinearity of over three sigma.",
        [moments_table(opened.result)],
    )


def function(opened: Opened, choose: Chooser) -> View:
    """delta_g against delta, and the moments if they stop there."""
    row = _chosen(opened, choose)
    curve = row.function
    finite = bool(np.isfinite(row.delta_max))
    kept = curve.delta <= (1.3 * row.delta_max if finite else np.inf)
    delta = curve.delta[kept]
    limit = [Guide(row.delta_max, r"$\delta_\mathrm{max}$", upright=True)] * finite
    series = [
        Series("biasing function", delta, curve.delta_g.value[kept], curve.delta_g.error[kept]),
        model(r"$\hat{b}\,\delta$", delta, row.b_hat.value * delta, 1, dashed=True),
    ]
    if direct := row.conditional:
        series += [
            Series("sphere by sphere", direct.delta, direct.delta_g, None, "points", 2, True)
        ]
    above, top = kept & (curve.delta > 0), Axis(r"upper limit of $\delta$")
    return View(
        [
            Plot(_DELTA, Axis(r"$\delta_g$"), series, limit),
            Plot(top, _B_HAT, [Series("", curve.delta[above], curve.b_hat[above])], limit),
            Plot(
                top,
                _NONLINEARITY,
                [Series("", curve.delta[above], curve.nonlinearity[above])],
                limit,
            ),
        ],
        "The galaxies' overdensity at each of the matter's, with its 68% band, and how the moments "
        "depend on where their averages stop.",
        [moments_table(opened.result, [row])],
    )


def counts(opened: Opened, choose: Chooser) -> View:
    """The observed P(N) beside what each estimator's PDF implies."""
    row = _chosen(opened, choose)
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


def pdfs(opened: Opened, choose: Chooser) -> View:
    """The galaxies' density PDF by each estimator, and the matter's."""
    row = _chosen(opened, choose)
    edges, used = row.pdfs.edges, row.pdfs.estimators[opened.result.estimator].density
    kept = (edges[:-1] > 0.02) & (np.maximum(used, row.pdfs.matter) > 1e-3 * used.max())
    density, widths = np.sqrt(edges[1:] * edges[:-1])[kept], np.diff(np.log(edges))[kept]
    series = [Series("matter", density, row.pdfs.matter[kept] / widths, None, "dashed", GREY)]
    for colour, (name, each) in enumerate(row.pdfs.estimators.items(), 1):
        follows = name != opened.result.estimator
        if name == "direct" and follows:  # a comb, one tooth for each N
            continue
        series += [
            Series(name, density, each.density[kept] / widths, colour=colour, follows=follows)
        ]
    return View(
        [Plot(Axis(r"$1 + \delta$", "log"), Axis(r"probability per ln$(1 + \delta)$"), series)],
        "The galaxies' density with shot noise removed. The result uses "
        f"{opened.result.estimator}.",
        [estimators_table(row)],
    )
