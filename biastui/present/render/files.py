"""A folder of exported files, whose names come from what they hold."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from biastui.present.parts import Table
from biastui.present.render.csv import table_csv, view_csv
from biastui.present.render.figures import rendered
from biastui.present.render.latex import table_latex
from biastui.present.view import View
from engine.runtime.atomic import replacing
from engine.runtime.outputs import require_writable

Files = dict[str, bytes]
"""Contents, by their paths within a folder."""


def _spelled(name: str) -> str:
    words = re.sub(r"(?<=\d)\.(?=\d)", "p", name).replace(" > ", " above ")
    return re.sub(r"[^A-Za-z0-9-]+", "-", words.replace(" -", " minus"))[:60].strip("-")


def slug(name: str, others: Iterable[str]) -> str:
    """A name as part of a file's, with a digest if it could be taken for another of its kind."""
    alike = [each for each in others if _spelled(each).lower() == _spelled(name).lower()]
    digest = hashlib.sha256(name.encode()).hexdigest()[:6]
    is_clear = len(alike) <= 1 and _spelled(name)
    return _spelled(name) if is_clear else f"{_spelled(name)}-{digest}"


def stem_of(view: View) -> str:
    """The name of a view's files: its own, what a report sweeps, and what is not the default."""
    parts = []
    for choice in view.choices:
        value = slug(choice.value, choice.options)
        if choice.sweeps:
            parts.append(value)
        elif choice.value != choice.default:
            parts.append(f"{choice.name}-{value}")
    return "_".join([view.name, *parts])


def table_files(stem: str, table: Table, convention: str = "") -> Files:
    """As CSV and LaTeX."""
    return {
        f"tables/{stem}.csv": table_csv(table).encode(),
        f"tables/{stem}.tex": table_latex(table, convention).encode(),
    }


def view_files(view: View) -> Files:
    """Its figure as PNG and PDF, then its data and its tables."""
    stem, figures = stem_of(view), rendered(view, ("png", "pdf"))
    files = {f"figures/{stem}.{suffix}": figure for suffix, figure in figures.items()}
    files[f"data/{stem}.csv"] = view_csv(view).encode()
    for number, table in enumerate(view.tables, 1):
        files |= table_files(stem if number == 1 else f"{stem}_{number}", table, view.convention)
    return files


def write_files(folder: Path, files: Files) -> list[Path]:
    """Write all of the files, or none if one would replace what it may not."""
    paths = [folder / name for name in files]
    require_writable(*paths, kind="report")
    for path, contents in zip(paths, files.values(), strict=True):
        with replacing(path, "report") as draft:
            draft.write_bytes(contents)
    return paths
