"""Halo counts in cells of a given density."""

import numpy as np

from biastui.present.halos.tables import MODEL_NAMES, counts_table, scatter_table, scores_table
from biastui.present.plots import Axis, Guide, Plot, Series, model, points
from biastui.present.view import Chooser, NothingToShowError, View, by_name
from engine.estimates import Curve
from engine.excursion_set.scatter import probability
from engine.excursion_set.statistics import CountStatistics, scored_groups
from engine.workflows.halos.results import HaloResult

_DENSITY = Axis(r"$1 + \delta$", "log")


def _chosen(result: HaloResult, choose: Chooser) -> CountStatistics:
    rows = result.counts
    name = choose.one("bin", "m", {row.name: row.name for row in rows}, sweeps=True)
    sizes = {f"{row.cell_size:.4g}": row for row in rows if row.name == name}
    return choose.one("cell", "c", sizes, -1, sweeps=True)


def _group(row: CountStatistics, choose: Chooser) -> int:
    """A group of cells of like density: by default a large one that is well filled."""
    options = {f"{delta:.3g}": index for index, delta in enumerate(row.delta)}
    fullest = f"{row.delta[np.argmax(np.minimum(row.mean.value, 3) * row.cells)]:.3g}"
    return choose.one("delta", "d", options, [*options].index(fullest), label=r"$\delta$")


def abundance(result: HaloResult, choose: Chooser) -> View:
    """[N] against the density, beside each model."""
    row = _chosen(result, choose)
    x, mean, kept = 1 + row.delta, row.mean, scored_groups(row.mean.value, row.cells)
    counts = [points("measured", x, mean)]
    unity = Curve(np.ones(kept.sum()), (mean.error / mean.value)[kept])
    ratios = [points("measured", x[kept], unity)]
    for colour, (name, label) in enumerate(MODEL_NAMES.items(), 1):
        if score := row.models.get(name):
            counts += [model(label, x, score.mean, colour)]
            ratio = (score.mean / mean.value)[kept]
            is_far_off = abs(ratio - 1).max() > 1
            ratios += [Series(label, x[kept], ratio, colour=colour, follows=is_far_off)]
    return View(
        [
            Plot(_DENSITY, Axis("[N]", "log"), counts),
            Plot(_DENSITY, Axis("model/measured"), ratios, legend=False),
        ],
        "The mean number of halos in cells of each density. Models are scored on the groups of "
        "cells that hold 50 halos.",
        [scores_table(result), counts_table(row)],
    )


def distribution(result: HaloResult, choose: Chooser) -> View:
    """P(N | delta) beside Poisson's, and the distribution of the measured variance."""
    row = _chosen(result, choose)
    group = _group(row, choose)
    edges = row.count_edges
    cells = row.cells[group]
    mean = row.mean.value[group]
    ratio = row.ratio.value[group]
    widths, found = np.diff(edges), row.probabilities[group]
    n, seen = edges[:-1] + (widths - 1) / 2, found > 0
    measured = Curve((found / widths)[seen], (np.sqrt(found / cells) / widths)[seen])
    series = [points("measured", n[seen], measured)]
    laws = {"Poisson": 1.0, "Saslaw-Hamilton" if ratio > 1 else "binomial": ratio} if mean else {}
    for colour, (name, each) in enumerate(laws.items(), 1):
        law = probability(np.arange(edges[-1]), np.full(edges[-1], mean), each)
        series += [model(name, n, np.add.reduceat(law, edges[:-1]) / widths, colour)]
    low, high = row.delta_edges[group : group + 2]
    return View(
        [Plot(Axis("$N$"), Axis(r"$P(N | \delta)$", "log"), series)],
        f"The {cells} cells with delta from {low:.3g} to {high:.3g}, where [N] = {mean:.3g} and "
        f"variance/mean = {ratio:.3g}. That range of delta widens the points, but not the lines.",
    )


def scatter(result: HaloResult, choose: Chooser) -> View:
    """variance/mean against the density."""
    row = _chosen(result, choose)
    x, kept = 1 + row.delta, scored_groups(row.mean.value, row.cells)
    series = [
        points("measured", x[kept], Curve(row.ratio.value[kept], row.ratio.error[kept])),
        model("fitted", x, row.fitted.ratio(row.mean.value), 1),
    ]
    if row.calibrated_ratio is not None:
        series += [model("calibration", x, row.calibrated_ratio, 2)]
    return View(
        [Plot(_DENSITY, Axis("variance/mean"), series, [Guide(1, "Poisson")])],
        "The scatter of the counts about [N] at fixed density.",
        [scatter_table(result)],
    )


def correlation(result: HaloResult, choose: Chooser) -> View:
    """The halos' correlation within a cell."""
    row = _chosen(result, choose)
    if (found := row.correlation) is None:
        raise NothingToShowError("these cells are not split, so they have no correlation within")
    group = _group(row, choose)
    near = found.r <= row.cell_size  # only the corners of a cube are further apart
    series = [
        Series("all cells", found.r[near], found.overall[near]),
        Series(r"at this $\delta$", found.r[near], found.conditional[group][near], colour=1),
    ]
    return View(
        [Plot(Axis("$r$ [Mpc/$h$]"), Axis(r"$\xi$", "symlog"), series, [Guide(0)])],
        "Pairs of halos within one cell, about the mean count of all cells or of these. In these, "
        f"they add {found.integral[group]:.3g} to the variance of N beyond Poisson's.",
    )


VIEWS = by_name(abundance, distribution, scatter, correlation)
