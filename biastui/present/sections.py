"""The views of a result, which the terminal interface shows and `report` writes.

Each section is a module here, in which each view is a function of the opened study and a `Chooser`.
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
