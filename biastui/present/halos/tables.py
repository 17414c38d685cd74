"""Predicted, measured and drawn halo abundances as tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from biastui.present.numbers import cell, numbers_table
from biastui.present.parts import Paragraph, Part, Row, Table
from engine.estimates import Estimate

if TYPE_CHECKING:
    from engine.excursion_set.statistics import CountStatistics
    from engine.workflows.halos.results import HaloResult, Population, Prediction

MODEL_NAMES = {
    "linear": "linear",
    "second-order": "2nd order",
    "press-schechter": "PS",
    "hybrid": "hybrid",
    "fitted": "fitted",
    "calibration": "calibration",
}


def prediction_tables(result: "Prediction") -> Iterator[Part]:
    """The excess by mass, its Taylor coefficients, and the counts by bin."""
    cells = f"Cells of {result.cell_size:g} Mpc/h and {result.cell_mass:.3g} Msun/h on average"
    yield f"{cells}, at z = {result.redshift:g}"
    headings = {
        "delta": "delta",
        "delta_lin": "linear",
        "mass": "mass",
        "one_plus_delta_h": "1 + delta_h",
        "bias": "bias",
        "sigma_M_sq": "sigma_M^2",
        "sigma_cell_sq": "sigma_cell^2",
    }
    yield numbers_table(result.rows, headings, ".4g")
    one_a_mass = list({row["mass"]: row for row in result.rows}.values())
    headings = {name: name.replace("_", " ") for name in ("mass", "linear_bias", "b0", "b1", "b2")}
    yield numbers_table(one_a_mass, headings, ".4g")
    headings = {
        "name": "bin",
        "delta": "delta",
        "mean_count": "mean N",
        "collapsed_fraction": "f_coll",
        "active_fraction": "P(N > 0)",
        "active_mean_count": "N if > 0",
    }
    yield numbers_table(result.bins, headings, ".4g")
    yield Paragraph(result.convention, "dim")


def scores_table(result: "HaloResult") -> Table:
    """Each model's median error."""
    names = [name for name in MODEL_NAMES if any(name in row.models for row in result.counts)]
    rows: list[Row] = []
    for row in result.counts:
        errors = {name: cell(score.median_error, ".1%") for name, score in row.models.items()}
        rows.append([row.name, cell(row.cell_size, ".3g"), *(errors.get(n, "") for n in names)])
    headings = ["halos", "cell", *(MODEL_NAMES[name] for name in names)]
    return Table(headings, rows, title="Median error of each model's mean count", labels=2)


def counts_table(row: "CountStatistics") -> Table:
    """The mean count against density, beside the hybrid and the best model, and its scatter."""
    best = "calibration" if "calibration" in row.models else "fitted"
    models, rows = ("linear", "hybrid", best), []
    for index, delta in enumerate(row.delta):
        mean = Estimate(row.mean.value[index], row.mean.error[index])
        ratio = Estimate(row.ratio.value[index], row.ratio.error[index])
        predicted = (cell(row.models[name].mean[index], ".3g") for name in models)
        rows.append([cell(delta, ".2f"), cell(mean if mean.value else 0), *predicted, cell(ratio)])
    title = f"Halos per cell of {row.cell_size:.3g} Mpc/h ({row.name})"
    return Table(["delta", "measured", *models, "variance/mean"], rows, title=title, labels=0)


def scatter_table(result: "HaloResult") -> Table:
    """The counts' variance over their mean, and how much better than Poisson's each law does."""
    laws = "saslaw-hamilton", "sub-poisson"
    rows: list[Row] = []
    for row in result.counts:
        gains = (cell(row.log_likelihoods[name], ".1f") for name in laws)
        rows.append([row.name, cell(row.cell_size, ".3g"), cell(row.mean_ratio), *gains])
    headings = "halos", "cell", "variance/mean", "ln L Saslaw-H.", "ln L binomial"
    title = "Scatter at fixed density (ln L is above Poisson's)"
    return Table(headings, rows, title=title, labels=2)


def _mass_function_table(result: "HaloResult") -> Table:
    rows = [
        [
            *(cell(mass, ".3g") for mass in each.masses),
            cell(each.halos, "d"),
            cell(each.number_density, ".3g"),
            cell(each.number_density / max(each.model, 1e-300), ".3g"),
        ]
        for each in result.mass_function
    ]
    headings = "from [Msun/h]", "to", "halos", "n [(h/Mpc)^3]", "ratio"
    title = f"Mass function, against {result.calibration.mass_function}"
    return Table(headings, rows, title=title, labels=0)


def measurement_tables(result: "HaloResult") -> Iterator[Part]:
    """The mass function, the models' scores, the scatter and, for a few rows, the counts."""
    yield f"A box of {result.box:g} Mpc/h at z = {result.redshift:g}\n"
    yield _mass_function_table(result)
    yield scores_table(result)
    yield scatter_table(result)
    if len(result.counts) <= 3:
        yield from map(counts_table, result.counts)
    yield Paragraph(
        "Cells are in Mpc/h. --json also gives P(N | delta), beta and the sub-cell correlation.",
        "dim",
    )


def population_tables(result: "Population") -> Iterator[Part]:
    """The grid's mean beside the global mass function's."""
    quantity = "collapsed fraction" if result.output == "collapsed" else "halos per cell"
    rows = []
    for row in result.bins:
        numbers = row.masses[0], row.mean, row.mass_function, row.ratio
        rows.append([f"{row.redshift:g}", row.name, *(f"{each:.4g}" for each in numbers)])
    yield Table(["z", "bin", "from [Msun/h]", quantity, "mass function", "ratio"], rows, labels=2)
    first, *others = result.files
    written = f"{first} and {len(others)} more" if others else first
    yield f"Wrote {written}: {result.side}^3 cells of {result.cell_size:.4g} Mpc/h."
