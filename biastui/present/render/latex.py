"""Tables as LaTeX, in which users' names stay text."""

import re

from biastui.present.parts import Cell, Table

_ESCAPES = str.maketrans(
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


def _cell(cell: Cell | str) -> str:
    """Text with its signs escaped, or a number as mathematics."""
    text = " ".join(str(cell).split())
    if isinstance(cell, str) or cell.value is None:
        return text.translate(_ESCAPES)
    text = re.sub(r"e([-+])0*(\d+)", r"\\times10^{\1\2}", text).replace("{+", "{")
    return "$" + text.replace("±", r"\pm").replace("%", r"\%").replace("*", "^*") + "$"


def table_latex(table: Table, convention: str) -> str:
    """A tabular that needs no package, under comments that give its title and convention."""
    alignment = ("l" * table.labels).ljust(len(table.headings), "r")
    rows = table.headings, *table.rows, *table.footer
    head, *body = (" & ".join(map(_cell, row)) + r" \\" for row in rows)
    comments = [f"% {' '.join(line.split())}" for line in (table.title, convention) if line]
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([*comments, *lines, r"\end{tabular}", ""])
