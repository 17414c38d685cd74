"""Counts in cells and biasing functions as tables."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from biastui.present.style import cell, table, with_error
from biastui.present.survey.samples import (
    has_long_labels,
    keys_of,
    name_of,
    selection_lines,
    varying,
)

if TYPE_CHECKING:
    from engine.counts_in_cells.biasing.results import CellBias, Moments
    from engine.workflows.survey.result import CellCounts, CountsResult, SurveyResult

_SHORT = {
    "richardson-lucy": "RL",
    "gamma": "Gamma",
    "skewed-lognormal": "skewed LN",
    "direct": "direct",
}
_MOCK_ERRORS = (
    ("random", "random", ""),
    ("cosmic", "cosmic_variance", ""),
    ("system.", "systematic", "+"),
)
_TRENDS = {"M0": "luminosity", "z": "redshift"}
_MOST_COUNT_ROWS = 12
_MOST_COLUMNS = 3  # of estimates, beside their labels in 80 characters


def _keyed(
    title: str, rows: Sequence["CellBias | CellCounts"], *headings: str
) -> tuple[Table, list[list[Text]]]:
    """A table that starts with R and the keys that tell its rows apart, and those cells."""
    names = varying(rows)
    cells = [[*(keys_of(row)[name] for name in names), f"{row.radius:g}"] for row in rows]
    shown = table(title, *names, "R", *headings, labels=len(names) + 1)
    return shown, [[*map(Text, each)] for each in cells]


def _filled(title: str, rows: Sequence["CellBias"], columns: dict[str, list[Text]]) -> Table:
    shown, keys = _keyed(title, rows, *columns)
    for key, *cells in zip(keys, *columns.values(), strict=True):
        shown.add_row(*key, *cells)
    return shown


def counts_tables(result: "CountsResult") -> Iterator[RenderableType]:
    """The selection, then the counts' summary at each radius."""
    yield from selection_lines(result.samples)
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
    """The selections, the tables of moments and, for a single sample, its details."""
    yield from selection_lines(result.samples)
    yield ""
    yield from moments_tables(result)
    yield from trend_tables(result.results)
    if any(row.mocks for row in result.results):
        yield from _mock_errors(result.results)
    for name, title in (
        ("at_largest", "At the largest delta_max"),
        ("real_space", "In real space"),
        ("rescaled", "At the other sigma8"),
    ):
        if pairs := [(row, other) for row in result.results if (other := getattr(row, name))]:
            yield from _other_moments(title, pairs)
    if len(result.samples) == 1:
        for row in result.results:
            yield from _details(row)
    facts = f"R is in Mpc/h, in {result.space} space; the matter's PDF: {result.matter}."
    yield Text(f"{facts} {result.convention} * marks a nonlinearity of over three sigma.", "dim")


def moments_tables(result: "SurveyResult", rows: Sequence["CellBias"] = ()) -> list[Table]:
    """b_hat and the nonlinearity of some rows, or of every sample and radius.

    Bins of magnitude and ranges have long labels, so their counts get a table of their own.
    """
    title = "" if rows else f"Moments of the biasing function ({result.estimator})"
    rows = rows or result.results
    counts = {
        "mean N": [cell(row.mean, ".3g") for row in rows],
        "variance": [cell(row.variance) for row in rows],
        "delta_max": [cell(row.delta_max, ".3g") for row in rows],
    }
    moments = {
        "b_hat": [cell(row.b_hat, style="bold") for row in rows],
        "nonlinearity": [cell(row.nonlinearity, mark=" *"[row.nonlinear]) for row in rows],
    }
    if has_long_labels(rows):
        return [_filled(title, rows, moments), _filled("Counts in the spheres", rows, counts)]
    return [_filled(title, rows, counts | moments)]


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
        headings = (name_of({across: text}) for text in columns)
        shown = table(f"b_hat against {trends}", *down, *headings, labels=len(down))
        for labels in product(*(places[name] for name in down)):
            found = [cells.get((*labels, text), Text()) for text in columns]
            if any(found):
                shown.add_row(*map(Text, labels), *found)
        yield shown


def estimators_table(row: "CellBias") -> Table:
    """The moments by each estimator of the galaxies' PDF."""
    shown = table("", "", *row.pdfs.estimators)
    for name, form in (("b_hat", ".3f"), ("nonlinearity", ".4f")):
        shown.add_row(name, *(cell(getattr(e, name), form) for e in row.pdfs.estimators.values()))
    return shown


def _mock_errors(rows: Sequence["CellBias"]) -> Iterator[Table]:
    def columns(moment: str, name: str, digits: int) -> dict[str, list[Text]]:
        errors = [row.mocks and row.mocks[moment] for row in rows]
        return {
            f"{name}\n{kind}": [
                cell(getattr(each, field) if each else None, f"{sign}.{digits}f") for each in errors
            ]
            for kind, field, sign in _MOCK_ERRORS
        }

    b_hat, ratio = columns("b_hat", "b_hat", 3), columns("nonlinearity", "ratio", 4)
    for each in (b_hat, ratio) if has_long_labels(rows) else (b_hat | ratio,):
        yield _filled("Errors from the mocks", rows, each)


def _other_moments(title: str, pairs: Sequence[tuple["CellBias", "Moments"]]) -> Iterator[Table]:
    """Moments found in another way, and how far they are from each row's own."""
    rows, names = [row for row, _ in pairs], ("b_hat", "nonlinearity")
    for part in [(name,) for name in names] if has_long_labels(rows) else [names]:
        headings = [heading for name in part for heading in (name, "shift")]
        shown, keys = _keyed(title, rows, "delta_max", *headings)
        for key, (row, other) in zip(keys, pairs, strict=True):
            cells = [cell(other.delta_max, ".3g")]
            for name in part:
                new, old = getattr(other, name), getattr(row, name)
                cells += [cell(new), cell(new.value - old.value, "+.4f")]
            shown.add_row(*key, *cells)
        yield shown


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
