"""A folder of exported files, whose names come from what they hold."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from rich.table import Table

from biastui.export.figures import write_figure
from biastui.export.tables import as_csv, table_csv, table_latex, view_csv
from biastui.views.suite import PARAMETERS
from biastui.views.view import View
from engine.atomic import replacing, write_text
from engine.renormalisation.results import Fit


def _spelled(name: str) -> str:
    words = re.sub(r"(?<=\d)\.(?=\d)", "p", name).replace(" > ", " above ")
    return re.sub(r"[^A-Za-z0-9-]+", "-", words.replace(" -", " minus"))[:60].strip("-")


def slug(name: str, others: Iterable[str]) -> str:
    """A name as part of a file's, with a digest if it could be taken for another of its kind."""
    alike = [each for each in others if _spelled(each).lower() == _spelled(name).lower()]
    digest = hashlib.sha256(name.encode()).hexdigest()[:6]
    return _spelled(name) + f"-{digest}" * (len(alike) > 1 or not _spelled(name))


def stem_of(view: View) -> str:
    """The name of a view's files: its own, what a report sweeps, and what is not the default."""
    parts = [
        f"{choice.name}-" * (not choice.sweeps) + slug(choice.value, choice.options)
        for choice in view.choices
        if choice.sweeps or choice.value != choice.default
    ]
    return "_".join([view.name, *parts])


def write_table(folder: Path, stem: str, table: Table, convention: str = "") -> list[Path]:
    """As CSV and LaTeX."""
    texts = {"csv": table_csv(table), "tex": table_latex(table, convention)}
    for suffix, text in texts.items():
        write_text(folder / f"tables/{stem}.{suffix}", text)
    return [folder / f"tables/{stem}.{suffix}" for suffix in texts]


def write_view(folder: Path, view: View) -> list[Path]:
    """Its figure as PNG and PDF, then its data and its tables."""
    stem = stem_of(view)
    paths = [folder / f"figures/{stem}.{suffix}" for suffix in ("png", "pdf")]
    write_figure(view, paths)
    write_text(data := folder / f"data/{stem}.csv", view_csv(view))
    stems = [stem + f"_{index + 1}" * bool(index) for index in range(len(view.tables))]
    tables = [
        write_table(folder, *each, view.convention) for each in zip(stems, view.tables, strict=True)
    ]
    return [*paths, data, *(path for pair in tables for path in pair)]


def write_fit(folder: Path, fit: Fit, tracers: Iterable[str]) -> list[Path]:
    """Its chain as GetDist reads it, and its covariance. The likelihood's column is left zero."""
    stem = "_".join([slug(fit.tracer, tracers), _spelled(f"{fit.cutoff:g}"), fit.scheme])
    names = list(fit.parameters)
    covariance = folder / f"covariances/{stem}.csv"
    write_text(covariance, as_csv([names, *fit.covariance.tolist()]))
    if not len(fit.samples):
        return [covariance]
    chain, listing = folder / f"chains/{stem}.txt", folder / f"chains/{stem}.paramnames"
    with replacing(chain) as draft:
        np.savetxt(draft, np.insert(fit.samples, [0, 0], [1, 0], axis=1), "%.7g")
    write_text(listing, "".join(f"{name}\t{PARAMETERS[name].strip('$')}\n" for name in names))
    return [covariance, chain, listing]
