"""The views of a result, which the terminal interface shows and `report` writes.

Only their names and titles are here, so that the interface can list them without the engine. The
function that makes each one is in `VIEWS`, in the figures.py of its job.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Section:
    """The kind of study that it needs, if any, and its views' titles by name."""

    kind: str | None
    views: dict[str, str]


SECTIONS = {
    "fields": Section("suite", {"slices": "Slices"}),
    "spectra": Section(
        "suite", {"tracers": "Tracers", "matter": "Matter", "operators": "Operators"}
    ),
    "bias": Section(
        "suite",
        {
            "running": "Against the cutoff",
            "fit": "Fit",
            "waic": "WAIC",
            "posterior": "Posterior",
            "relations": "Against b1",
            "errors": "Errors",
            "peaks": "Peak height",
        },
    ),
    "cells": Section(
        "survey",
        {
            "moments": "Moments",
            "function": "Biasing function",
            "counts": "P(N)",
            "pdfs": "PDFs",
            "luminosity": "Luminosity",
            "redshift": "Redshift",
        },
    ),
    "halos": Section(
        "halos",
        {
            "abundance": "Mean count",
            "distribution": "P(N | δ)",
            "scatter": "Scatter",
            "correlation": "Sub-cell correlation",
        },
    ),
    "theory": Section(None, {"loops": "Loops", "limits": "Limits"}),
}

SECTION_OF = {view: name for name, section in SECTIONS.items() for view in section.views}
