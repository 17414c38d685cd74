"""Tables and the data of views as CSV, in which users' names stay text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from biastui.present.parts import Cell, Table
from biastui.present.plots import Picture, Plot, plain_label
from biastui.present.view import View


def _spreadsheet_cell(cell: object) -> object:
    """Text that a spreadsheet would take for a formula is quoted, as spreadsheets themselves do."""
    if isinstance(cell, int | float):
        return "" if np.isnan(cell) else cell
    text = str(cell)
    is_formula = re.match(r"\s*[=+\-@\t\r]", text) and not re.fullmatch(r"[-+]?[\d.]*%?", text)
    return f"'{text}" if is_formula else text


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    """Rows of numbers, at full precision, and text."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_spreadsheet_cell, row) for row in rows)
    return text.getvalue()


def table_csv(table: Table) -> str:
    """A column of estimates becomes one of values and one of errors."""
    columns: list[Sequence[object]] = []
    for heading, *entries in zip(table.headings, *table.rows, *table.footer, strict=True):
        name = " ".join(str(heading).split())
        cells = [Cell(each) if isinstance(each, str) else each for each in entries]
        columns.append([name, *(each.text if each.value is None else each.value for each in cells)])
        errors = ["" if each.error is None else each.error for each in cells]
        if any(error != "" for error in errors):
            columns.append([f"{name} error", *errors])
    return as_csv(zip(*columns, strict=True))


def _panel_rows(panel: Plot | Picture) -> Iterator[tuple[object, ...]]:
    if isinstance(panel, Picture):
        places = (np.arange(len(panel.values)) * panel.box / len(panel.values)).tolist()
        for (i, j), value in np.ndenumerate(panel.values):
            yield plain_label(panel.title), places[i], places[j], float(f"{value:.6g}")
        return
    heading = plain_label(": ".join(filter(None, (panel.title, panel.y.label))))
    label = ""
    for series in panel.series:
        if series.label:
            label = plain_label(series.label)
        elif label:  # an unlabelled series is the model of the one before it
            label += ", model"
        errors = np.full(len(series.x), np.nan) if series.error is None else series.error
        for x, y, error in np.column_stack([series.x, series.y, errors]).tolist():
            named = [
                plain_label(axis.names[round(value)]) if axis.names else value
                for axis, value in ((panel.x, x), (panel.y, y))
            ]
            yield heading, label, plain_label(panel.x.label), *named, error


def view_csv(view: View) -> str:
    """Every number that a view draws, one point or pixel a row; of a posterior, its samples."""
    if view.chain:
        return as_csv([[*map(plain_label, view.chain.labels)], *view.chain.samples.tolist()])
    pictures = isinstance(view.panels[0], Picture)
    head = (
        ("field", "x", "y", "value") if pictures else ("panel", "series", "axis", "x", "y", "error")
    )
    return as_csv([head, *(row for panel in view.panels for row in _panel_rows(panel))])
