"""Tables and the data of views as CSV, LaTeX and HTML. Users' names stay text in each."""

import csv
import html
import io
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from rich.table import Table

from biastui.present.plots import Picture, Plot, plain_label
from biastui.present.style import Number
from biastui.present.view import View

_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"${sign}$" for sign in "<>|"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
    }
)


def _headings(table: Table) -> list[str]:
    return [" ".join(str(column.header).split()) for column in table.columns]


def _rows(table: Table) -> Iterator[tuple[object, ...]]:
    return zip(*(column.cells for column in table.columns), strict=True)


def _spreadsheet_cell(cell: object) -> object:
    """Text that a spreadsheet would take for a formula is quoted, as spreadsheets themselves do."""
    if isinstance(cell, int | float):
        return "" if np.isnan(cell) else cell
    risky = re.match(r"\s*[=+\-@\t\r]", text := str(cell)) and not re.fullmatch(
        r"[-+]?[\d.]*%?", text
    )
    return f"'{text}" if risky else text


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    """Rows of numbers, at full precision, and text."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_spreadsheet_cell, row) for row in rows)
    return text.getvalue()


def table_csv(table: Table) -> str:
    """A column of estimates becomes one of values and one of errors."""
    columns: list[Sequence[object]] = []
    for heading, column in zip(_headings(table), table.columns, strict=True):
        cells = list(column.cells)
        columns.append([heading, *(c.value if isinstance(c, Number) else c for c in cells)])
        errors = [c.error if isinstance(c, Number) and c.error is not None else "" for c in cells]
        if any(error != "" for error in errors):
            columns.append([f"{heading} error", *errors])
    return as_csv(zip(*columns, strict=True))


def _latex_cell(cell: object) -> str:
    text = " ".join(str(cell).split())
    if not isinstance(cell, Number):
        return text.translate(_LATEX)
    text = re.sub(r"e([-+])0*(\d+)", r"\\times10^{\1\2}", text).replace("{+", "{")
    return "$" + text.replace("±", r"\pm").replace("%", r"\%").replace("*", "^*") + "$"


def table_latex(table: Table, convention: str) -> str:
    """A tabular that needs no package, under comments that give its title and convention."""
    alignment = "".join("l" if column.justify == "left" else "r" for column in table.columns)
    head, *body = (
        " & ".join(map(_latex_cell, row)) + r" \\" for row in (_headings(table), *_rows(table))
    )
    title = [f"% {' '.join(str(line).split())}" for line in (table.title, convention) if line]
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([*title, *lines, r"\end{tabular}", ""])


def table_html(table: Table) -> str:
    """A table element."""

    def line(tag: str, cells: Iterable[object]) -> str:
        aligned = zip(cells, (column.justify for column in table.columns), strict=True)
        return "".join(
            f'<{tag} class="{side}">{html.escape(str(c))}</{tag}>' for c, side in aligned
        )

    title = f"<caption>{html.escape(str(table.title))}</caption>" if table.title else ""
    rows = [line("th", _headings(table)), *(line("td", row) for row in _rows(table))]
    return f"<table>{title}" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def _panel_rows(panel: Plot | Picture) -> Iterator[tuple[object, ...]]:
    if isinstance(panel, Picture):
        places = (np.arange(len(panel.values)) * panel.box / len(panel.values)).tolist()
        for (i, j), value in np.ndenumerate(panel.values):
            yield plain_label(panel.title), places[i], places[j], float(f"{value:.6g}")
        return
    heading = plain_label(": ".join(filter(None, (panel.title, panel.y.label))))
    label = ""
    for series in panel.series:
        label = plain_label(series.label) or (label and f"{label}, model")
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
