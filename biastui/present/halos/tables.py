"""Predicted, measured and drawn halo abundances as tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from biastui.present.style import cell, numbers_table, table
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


def prediction_tables(result: "Prediction") -> Iterator[RenderableType]:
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
    once = {row["mass"]: row for row in result.rows}.values()
    yield numbers_table(
        [*once],
        {name: name.replace("_", " ") for name in ("mass", "linear_bias", "b0", "b1", "b2")},
        ".4g",
    )
    headings = {
        "name": "bin",
        "delta": "delta",
        "mean_count": "mean N",
        "collapsed_fraction": "f_coll",
        "active_fraction": "P(N > 0)",
        "active_mean_count": "N if > 0",
    }
    yield numbers_table(result.bins, headings, ".4g")
    yield Text(result.convention, "dim")


def scores_table(result: "HaloResult") -> Table:
    """Each model's median error."""
    names = [name for name in MODEL_NAMES if any(name in row.models for row in result.counts)]
    shown = table(
        "Median error of each model's mean count",
        "halos",
        "cell",
        *(MODEL_NAMES[name] for name in names),
        labels=2,
    )
    for row in result.counts:
        errors = (
            cell(row.models[name].median_error, ".1%") if name in row.models else ""
            for name in names
        )
        shown.add_row(Text(row.name), cell(row.cell_size, ".3g"), *errors)
    return shown


def counts_table(row: "CountStatistics") -> Table:
    """The mean count against density, beside the hybrid and the best model, and its scatter."""
    best = "calibration" if "calibration" in row.models else "fitted"
    title = f"Halos per cell of {row.cell_size:.3g} Mpc/h ({row.name})"
    shown = table(title, "delta", "measured", "linear", "hybrid", best, "variance/mean", labels=0)
    for index in range(len(row.delta)):
        mean, ratio = (
            Estimate(curve.value[index], curve.error[index]) for curve in (row.mean, row.ratio)
        )
        models = (cell(row.models[name].mean[index], ".3g") for name in ("linear", "hybrid", best))
        shown.add_row(
            cell(row.delta[index], ".2f"),
            cell(mean if mean.value else 0),
            *models,
            cell(ratio),
        )
    return shown


def scatter_table(result: "HaloResult") -> Table:
    """The counts' variance over their mean, and how much better than Poisson's each law does."""
    shown = table(
        "Scatter at fixed density (ln L is above Poisson's)",
        "halos",
        "cell",
        "variance/mean",
        "ln L Saslaw-H.",
        "ln L binomial",
        labels=2,
    )
    for row in result.counts:
        gains = (
            cell(row.log_likelihoods[name], ".1f") for name in ("saslaw-hamilton", "sub-poisson")
        )
        shown.add_row(Text(row.name), cell(row.cell_size, ".3g"), cell(row.mean_ratio), *gains)
    return shown


def measurement_tables(result: "HaloResult") -> Iterator[RenderableType]:
    """The mass function, the models' scores, the scatter and, for a few rows, the counts."""
    yield f"A box of {result.box:g} Mpc/h at z = {result.redshift:g}\n"
    shown = table(
        f"Mass function, against {result.calibration.mass_function}",
        "from [Msun/h]",
        "to",
        "halos",
        "n [(h/Mpc)^3]",
        "ratio",
        labels=0,
    )
    for each in result.mass_function:
        ratio = each.number_density / max(each.model, 1e-300)
        shown.add_row(
            *(f"{mass:.3g}" for mass in each.masses),
            str(each.halos),
            f"{each.number_density:.3g}",
            f"{ratio:.3g}",
        )
    yield shown
    yield scores_table(result)
    yield scatter_table(result)
    if len(result.counts) <= 3:
        yield from map(counts_table, result.counts)
    yield Text(
        "Cells are in Mpc/h. --json also gives P(N | delta), beta and the sub-cell correlation.",
        "dim",
    )


def population_tables(result: "Population") -> Iterator[RenderableType]:
    """The grid's mean beside the global mass function's."""
    quantity = "collapsed fraction" if result.output == "collapsed" else "halos per cell"
    shown = table("", "z", "bin", "from [Msun/h]", quantity, "mass function", "ratio", labels=2)
    for row in result.bins:
        shown.add_row(
            f"{row.redshift:g}",
            Text(row.name),
            *(f"{x:.4g}" for x in (row.masses[0], row.mean, row.mass_function, row.ratio)),
        )
    yield shown
    first, *others = result.files
    written = f"{first} and {len(others)} more" if others else first
    yield f"Wrote {written}: {result.side}^3 cells of {result.cell_size:.4g} Mpc/h."
