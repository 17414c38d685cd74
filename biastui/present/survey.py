"""Counts in cells and biasing functions as tables."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from biastui.present.style import cell, table, with_error
from engine.workflows.survey.sample import Selection

if TYPE_CHECKING:
    from engine.counts_in_cells.results import CellBias, Moments
    from engine.workflows.survey.analysis import SurveyResult
    from engine.workflows.survey.run import CellCounts, CountsResult

_SHORT = {
    "richardson-lucy": "RL",
    "gamma": "Gamma",
    "skewed-lognormal": "skewed LN",
    "direct": "direct",
}
_MOST_COUNT_ROWS = 12


def _selections(samples: Sequence[Selection]) -> Iterator[str]:
    for each in samples:
        removed = "; ".join(f"{cut.removed} {cut.name}" for cut in each.cuts if cut.removed)
        kept = f"{each.galaxies} points, {each.number_density:.3g} (h/Mpc)^3."
        yield ": ".join(filter(None, [each.label, kept])) + f" Removed: {removed}." * bool(removed)


def _keyed(
    title: str, rows: Sequence["CellBias | CellCounts"], *headings: str
) -> tuple[Table, list[list[str]]]:
    """A table that starts with whichever of z, M0 and R tell its rows apart, and those cells."""
    columns = {
        "z": ["{:g}-{:g}".format(*row.z_range) if row.z_range else "" for row in rows],
        "M0": ["" if row.magnitude_cut is None else f"{row.magnitude_cut:g}" for row in rows],
    }
    columns = {name: cells for name, cells in columns.items() if len(set(cells)) > 1}
    columns["R"] = [f"{row.radius:g}" for row in rows]
    return table(title, *columns, *headings, labels=len(columns)), [
        *map(list, zip(*columns.values(), strict=True))
    ]


def counts_tables(result: "CountsResult") -> Iterator[RenderableType]:
    """The selection, then the counts' summary at each radius."""
    yield from _selections(result.samples)
    shown, keys = _keyed(
        "", result.cells, "spheres", "independent", "mean", "variance", "empty", "largest"
    )
    for key, row in zip(keys, result.cells, strict=True):
        variance = np.average(
            (np.arange(len(row.histogram)) - row.mean) ** 2, weights=row.histogram
        )
        numbers = (
            f"{row.independent:.0f}",
            f"{row.mean:.5g}",
            f"{variance:.5g}",
            f"{row.histogram[0] / row.spheres:.2%}",
        )
        shown.add_row(*key, str(row.spheres), *numbers, str(len(row.histogram) - 1))
    yield shown
    yield Text("R is in Mpc/h. --json gives the whole histogram.", "dim")


def survey_tables(result: "SurveyResult") -> Iterator[RenderableType]:
    """The selections, the table of moments and, for a single sample, its details."""
    yield from _selections(result.samples)
    yield ""
    yield moments_table(result)
    if any(row.mocks for row in result.results):
        yield _mock_errors(result.results)
    for name, title in (
        ("at_largest", "At the largest delta_max"),
        ("real_space", "In real space"),
        ("rescaled", "At the other sigma8"),
    ):
        if any(getattr(row, name) for row in result.results):
            yield _other_moments(
                title, result.results, [getattr(row, name) for row in result.results]
            )
    if len(result.samples) == 1:
        for row in result.results:
            yield from _details(row)
    facts = f"R is in Mpc/h, in {result.space} space; the matter's PDF: {result.matter}."
    yield Text(f"{facts} {result.convention} * marks a nonlinearity of over three sigma.", "dim")


def moments_table(result: "SurveyResult", rows: Sequence["CellBias"] = ()) -> Table:
    """b_hat and the nonlinearity of some rows, or of every sample and radius."""
    title = "" if rows else f"Moments of the biasing function ({result.estimator})"
    rows = rows or result.results
    shown, keys = _keyed(title, rows, "mean N", "variance", "delta_max", "b_hat", "nonlinearity")
    for key, row in zip(keys, rows, strict=True):
        shown.add_row(
            *key,
            cell(row.mean, ".3g"),
            cell(row.variance),
            cell(row.delta_max, ".3g"),
            cell(row.b_hat, style="bold"),
            cell(row.nonlinearity, mark=" *"[row.nonlinear]),
        )
    return shown


def estimators_table(row: "CellBias") -> Table:
    """The moments by each estimator of the galaxies' PDF."""
    shown = table("", "", *row.pdfs.estimators)
    for name, form in (("b_hat", ".3f"), ("nonlinearity", ".4f")):
        shown.add_row(name, *(cell(getattr(e, name), form) for e in row.pdfs.estimators.values()))
    return shown


def _mock_errors(rows: Sequence["CellBias"]) -> Table:
    headings = [
        f"{name}\n{kind}" for name in ("b_hat", "ratio") for kind in ("random", "cosmic", "system.")
    ]
    shown, keys = _keyed("Errors from the mocks", rows, *headings)
    for key, row in zip(keys, rows, strict=True):
        cells = [
            f"{value:{sign}.{digits}f}"
            for errors, digits in zip((row.mocks or {}).values(), (3, 4), strict=False)
            for value, sign in (
                (errors.random, ""),
                (errors.cosmic_variance, ""),
                (errors.systematic, "+"),
            )
        ]
        shown.add_row(*key, *cells)
    return shown


def _other_moments(
    title: str, rows: Sequence["CellBias"], others: Sequence["Moments | None"]
) -> Table:
    shown, keys = _keyed(title, rows, "delta_max", "b_hat", "shift", "nonlinearity", "shift")
    for key, row, other in zip(keys, rows, others, strict=True):
        if other:
            cells = [
                text
                for new, old in ((other.b_hat, row.b_hat), (other.nonlinearity, row.nonlinearity))
                for text in (with_error(new, "±"), f"{new.value - old.value:+.4f}")
            ]
            shown.add_row(*key, f"{other.delta_max:.3g}", *cells)
    return shown


def _details(row: "CellBias") -> Iterator[RenderableType]:
    yield Text(
        f"R = {row.radius:g}: {row.spheres} spheres, worth {row.independent:.0f} independent ones",
        "bold",
    )
    facts = [f"{name} = {with_error(getattr(row, name))}" for name in ("b_tilde", "b_var", "b_inv")]
    yield ", ".join(facts + ([] if row.delta_th is None else [f"delta_th = {row.delta_th:.2f}"]))
    if row.conditional:
        yield f"Sphere by sphere against the matter, b_hat = {row.conditional.b_hat:.3f}"
    pdfs = row.pdfs
    names = [
        _SHORT[name] + (f" {each.order}" if each.order else "")
        for name, each in pdfs.estimators.items()
    ]
    shown = table("", "N", "observed P(N)", *names)
    seen = np.flatnonzero(pdfs.observed.value > 0.3 / row.independent)
    for index in np.unique(
        seen[np.linspace(0, len(seen) - 1, _MOST_COUNT_ROWS).round().astype(int)]
    ):
        low, high = pdfs.counts[index], pdfs.counts[min(index + 1, len(pdfs.counts) - 1)] - 1
        value, error = pdfs.observed.value[index], pdfs.observed.error[index]
        observed = f"{value:.2e}±{error / value:.0%}"
        models = (f"{each.counts[index]:.2e}" for each in pdfs.estimators.values())
        shown.add_row(f"{low}-{high}" if high > low else str(low), observed, *models)
    shown.add_section()
    shown.add_row("b_hat", "", *(f"{each.b_hat:.3f}" for each in pdfs.estimators.values()))
    shown.add_row("ratio", "", *(f"{each.nonlinearity:.4f}" for each in pdfs.estimators.values()))
    yield shown
