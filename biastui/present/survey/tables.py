"""Counts in cells and biasing functions as tables."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from biastui.present.numbers import cell, with_error
from biastui.present.parts import Cell, Paragraph, Part, Row, Table
from biastui.present.survey.samples import (
    has_long_labels,
    keys_of,
    name_of,
    selection_lines,
    varying,
)
from engine.estimates import Estimate

if TYPE_CHECKING:
    from engine.counts_in_cells.biasing.results import CellBias, Moments
    from engine.workflows.survey.result import CellCounts, CountsResult, SurveyResult

_SHORT = {
    "richardson-lucy": "RL",
    "gamma": "Gamma",
    "skewed-lognormal": "skewed LN",
    "direct": "direct",
}
_TRENDS = {"M0": "luminosity", "z": "redshift"}
_MOST_COUNT_ROWS = 12
_MOST_COLUMNS = 3  # of estimates, beside their labels in 80 characters


def _by_sample(
    title: str, rows: Sequence["CellBias | CellCounts"], *columns: tuple[str, Row]
) -> Table:
    """Columns of a heading and a cell for each row, after the keys that tell the rows apart."""
    keys = [(name, [keys_of(row)[name] for row in rows]) for name in varying(rows)]
    keys.append(("R", [f"{row.radius:g}" for row in rows]))
    headings, cells = zip(*keys, *columns, strict=True)
    return Table(headings, list(zip(*cells, strict=True)), title=title, labels=len(keys))


def nonlinearity_cell(row: "CellBias") -> Cell:
    """The nonlinearity, with a star if it is over three sigma from 1."""
    return cell(row.nonlinearity, mark="*" if row.nonlinear else " ")


def counts_tables(result: "CountsResult") -> Iterator[Part]:
    """The selection, then the counts' summary at each radius."""
    rows = result.cells
    variances = [
        np.average((np.arange(len(row.histogram)) - row.mean) ** 2, weights=row.histogram)
        for row in rows
    ]
    yield from selection_lines(result.samples)
    yield _by_sample(
        "",
        rows,
        ("spheres", [cell(row.spheres, "d") for row in rows]),
        ("independent", [cell(row.independent, ".0f") for row in rows]),
        ("mean", [cell(row.mean, ".5g") for row in rows]),
        ("variance", [cell(variance, ".5g") for variance in variances]),
        ("empty", [cell(row.histogram[0] / row.spheres, ".2%") for row in rows]),
        ("largest", [cell(len(row.histogram) - 1, "d") for row in rows]),
    )
    yield Paragraph("R is in Mpc/h. --json gives the whole histogram.", "dim")


def survey_tables(result: "SurveyResult") -> Iterator[Part]:
    """The selections, the tables of moments and, for a single sample, its details."""
    yield from selection_lines(result.samples)
    yield ""
    yield from moments_tables(result)
    yield from trend_tables(result.results)
    if any(row.mocks for row in result.results):
        yield from _mock_errors(result.results)
    for title, others in (
        ("At the largest delta_max", [row.at_largest for row in result.results]),
        ("In real space", [row.real_space for row in result.results]),
        ("At the other sigma8", [row.rescaled for row in result.results]),
    ):
        pairs = zip(result.results, others, strict=True)
        if found := [(row, other) for row, other in pairs if other]:
            yield from _other_moments(title, found)
    if len(result.samples) == 1:
        for row in result.results:
            yield from _details(row)
    facts = f"R is in Mpc/h, in {result.space} space; the matter's PDF: {result.matter}."
    yield Paragraph(
        f"{facts} {result.convention} * marks a nonlinearity of over three sigma.", "dim"
    )


def moments_tables(result: "SurveyResult", rows: Sequence["CellBias"] = ()) -> list[Table]:
    """b_hat and the nonlinearity of some rows, or of every sample and radius.

    Bins of magnitude and ranges have long labels, so their counts get a table of their own.
    """
    title = "" if rows else f"Moments of the biasing function ({result.estimator})"
    rows = rows or result.results
    counts = [
        ("mean N", [cell(row.mean, ".3g") for row in rows]),
        ("variance", [cell(row.variance) for row in rows]),
        ("delta_max", [cell(row.delta_max, ".3g") for row in rows]),
    ]
    moments = [
        ("b_hat", [cell(row.b_hat, style="bold") for row in rows]),
        ("nonlinearity", [nonlinearity_cell(row) for row in rows]),
    ]
    if not has_long_labels(rows):
        return [_by_sample(title, rows, *counts, *moments)]
    return [_by_sample(title, rows, *moments), _by_sample("Counts in the spheres", rows, *counts)]


def trend_tables(rows: Sequence["CellBias"]) -> Iterator[Table]:
    """b_hat with the samples down the side, and their redshifts or the radii across the top."""
    names = varying(rows)
    if len({row.radius for row in rows}) > 1:
        names.append("R")
    if len(names) < 2:
        return
    across = "z" if "z" in names and names != ["z", "R"] else names[-1]
    down = [name for name in ("R", "range", "M0", "z") if name in names and name != across]
    keyed = [(keys_of(row) | {"R": f"{row.radius:g}"}, row) for row in rows]
    places = {name: list(dict.fromkeys(keys[name] for keys, _ in keyed)) for name in names}
    cells = {(*(keys[n] for n in down), keys[across]): cell(row.b_hat) for keys, row in keyed}
    trends = " and ".join(word for name, word in _TRENDS.items() if name in names) or "radius"
    for start in range(0, len(places[across]), _MOST_COLUMNS):
        columns = places[across][start : start + _MOST_COLUMNS]
        headings = [*down, *(name_of({across: text}) for text in columns)]
        shown: list[Row] = []
        for labels in product(*(places[name] for name in down)):
            found = [cells.get((*labels, text), Cell("")) for text in columns]
            if any(each.text for each in found):
                shown.append([*labels, *found])
        yield Table(headings, shown, title=f"b_hat against {trends}", labels=len(down))


def _estimator_rows(row: "CellBias", second: str, *gap: str) -> list[Row]:
    """b_hat by each estimator, and under the label `second`, the nonlinearity by each."""
    estimators = row.pdfs.estimators.values()
    return [
        ["b_hat", *gap, *(cell(each.b_hat, ".3f") for each in estimators)],
        [second, *gap, *(cell(each.nonlinearity, ".4f") for each in estimators)],
    ]


def estimators_table(row: "CellBias") -> Table:
    """The moments by each estimator of the galaxies' PDF."""
    return Table(["", *row.pdfs.estimators], _estimator_rows(row, "nonlinearity"))


def _mock_errors(rows: Sequence["CellBias"]) -> Iterator[Table]:
    def columns(moment: str, name: str, form: str) -> list[tuple[str, Row]]:
        errors = [row.mocks[moment] if row.mocks else None for row in rows]
        return [
            (f"{name}\nrandom", [cell(e.random, form) if e else "" for e in errors]),
            (f"{name}\ncosmic", [cell(e.cosmic_variance, form) if e else "" for e in errors]),
            (f"{name}\nsystem.", [cell(e.systematic, f"+{form}") if e else "" for e in errors]),
        ]

    b_hat, ratio = columns("b_hat", "b_hat", ".3f"), columns("nonlinearity", "ratio", ".4f")
    for each in [b_hat, ratio] if has_long_labels(rows) else [b_hat + ratio]:
        yield _by_sample("Errors from the mocks", rows, *each)


def _other_moments(title: str, pairs: Sequence[tuple["CellBias", "Moments"]]) -> Iterator[Table]:
    """Moments found in another way, and how far they are from each row's own."""

    def columns(name: str, estimates: list[tuple[Estimate, Estimate]]) -> list[tuple[str, Row]]:
        shifts = [cell(other.value - own.value, "+.4f") for own, other in estimates]
        return [(name, [cell(other) for _, other in estimates]), ("shift", shifts)]

    rows = [row for row, _ in pairs]
    limits = "delta_max", [cell(other.delta_max, ".3g") for _, other in pairs]
    b_hat = columns("b_hat", [(row.b_hat, other.b_hat) for row, other in pairs])
    ratio = columns("nonlinearity", [(row.nonlinearity, o.nonlinearity) for row, o in pairs])
    for each in [b_hat, ratio] if has_long_labels(rows) else [b_hat + ratio]:
        yield _by_sample(title, rows, limits, *each)


def _details(row: "CellBias") -> Iterator[Part]:
    yield Paragraph(
        f"R = {row.radius:g}: {row.spheres} spheres, worth {row.independent:.0f} independent ones",
        "bold",
    )
    estimates = {"b_tilde": row.b_tilde, "b_var": row.b_var, "b_inv": row.b_inv}
    facts = ", ".join(f"{name} = {with_error(each)}" for name, each in estimates.items())
    yield facts if row.delta_th is None else f"{facts}, delta_th = {row.delta_th:.2f}"
    if row.conditional:
        yield f"Sphere by sphere against the matter, b_hat = {row.conditional.b_hat:.3f}"
    pdfs = row.pdfs
    names = [
        _SHORT[name] + (f" {each.order}" if each.order else "")
        for name, each in pdfs.estimators.items()
    ]
    seen = np.flatnonzero(pdfs.observed.value > 0.3 / row.independent)
    evenly = np.linspace(0, len(seen) - 1, _MOST_COUNT_ROWS).round().astype(int)
    rows = []
    for index in np.unique(seen[evenly]):
        low, high = pdfs.counts[index], pdfs.counts[min(index + 1, len(pdfs.counts) - 1)] - 1
        value, error = pdfs.observed.value[index], pdfs.observed.error[index]
        observed = f"{value:.2e}±{error / value:.0%}"
        models = (f"{each.counts[index]:.2e}" for each in pdfs.estimators.values())
        rows.append([f"{low}-{high}" if high > low else str(low), observed, *models])
    yield Table(["N", "observed P(N)", *names], rows, footer=_estimator_rows(row, "ratio", ""))
