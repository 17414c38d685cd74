"""Bias against luminosity and redshift, and what was used, in tables and figures."""

import io
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from rich.console import Console

from biastui.present.build import build
from biastui.present.render.csv import view_csv
from biastui.present.render.terminal import renderable
from biastui.present.survey.tables import survey_tables
from biastui.present.view import NothingToShowError
from engine.counts_in_cells.biasing.results import Moments
from engine.counts_in_cells.sample import Cut
from engine.estimates import Estimate
from engine.workflows.all_jobs import job_for
from engine.workflows.studies import load_study
from tests.support import FIXTURES

REDSHIFTS = [(0.5, 0.7), (0.7, 0.9), (0.9, 1.1)]
BINS = [(-19.5, -20.25), (-20.25, -21.5)]
COLOURS = ["g-r = 0 to 0.7", "g-r = 0.7 to 2"]


@pytest.fixture(scope="module")
def released():
    """One sample at two radii, as version 1 stored it."""
    return job_for(load_study(FIXTURES / "results-version-1/survey/study.toml")).up_to_date()


def bias(z, magnitude, radius, ranges=""):
    return z - (magnitude + 19) / 10 + radius / 100 + 0.5 * (ranges == COLOURS[1])


def grid(opened, magnitudes, colours=("",), *, medians=True):
    samples, rows = [], []
    for z_range, (cut, bright), ranges in product(REDSHIFTS, magnitudes, colours):
        keys = {"z_range": z_range, "magnitude_cut": cut, "bright_limit": bright, "ranges": ranges}
        samples += [
            replace(
                opened.result.samples[0],
                **keys,
                redshift=z_range[0] + 0.11,
                magnitude=cut - 0.3 if medians else None,
                cuts=[Cut("with ZWARN other than 0", 12, 9000), Cut("outside", len(samples), 99)],
                used=["[red]a.ply gives the footprint.", f"n(z) is table {len(samples)}."],
            )
        ]
        rows += [
            replace(
                row,
                **keys,
                b_hat=Estimate(bias(z_range[0], cut, row.radius, ranges), 0.05),
                at_largest=Moments(40, row.b_hat, row.nonlinearity),
            )
            for row in opened.result.results
        ]
    return replace(opened, result=replace(opened.result, samples=samples, results=rows))


def printed(opened):
    console = Console(file=io.StringIO(), width=80)
    for part in survey_tables(opened.result):
        console.print(renderable(part))
    return console.file.getvalue()


def test_the_table_sets_luminosity_against_redshift_in_80_columns(released):
    text = printed(grid(released, BINS, COLOURS))
    lines = [" ".join(line.split()) for line in text.splitlines()]
    start = lines.index("b_hat against luminosity and redshift")
    assert lines[start + 2] == "R range M0 z 0.5-0.7 z 0.7-0.9 z 0.9-1.1"
    assert "8 g-r = 0.7 to 2 -21.5 to -20.25 1.205±0.050 1.405±0.050 1.605±0.050" in lines
    assert text.count("±0.050") == 2 * 24
    assert text.count("0.9-1.1  -21.5 to -20.25  g-r = 0.7 to 2  8") == 6


def test_what_all_samples_share_is_said_once(released):
    text = " ".join(printed(grid(released, BINS)).split())
    assert text.count("[red]a.ply gives the footprint.") == text.count("12 with ZWARN") == 1
    assert "Removed: 5 outside. n(z) is table 5." in text


def test_the_figures_join_samples_that_differ_in_one_thing(released):
    opened = grid(released, BINS, COLOURS)
    series = build("luminosity", opened, {"radius": "6"}, strict=True).panels[0].series
    assert (len(series), series[3].label) == (6, "z 0.7-0.9, g-r = 0.7 to 2")
    np.testing.assert_allclose([series[3].x, series[3].y], [[-20.55, -19.8], [1.385, 1.31]])
    series = build("redshift", opened, {}, strict=True).panels[0].series
    assert (len(series), series[0].label) == (4, "M0 -20.25 to -19.5, g-r = 0 to 0.7")
    np.testing.assert_allclose([series[0].x, series[0].y], [[0.61, 0.81, 1.01], [0.63, 0.83, 1.03]])


def test_thresholds_are_not_joined_to_bins(released):
    view = build("luminosity", grid(released, [*BINS, (-19.5, None)]), {}, strict=True)
    assert [(each.label, len(each.x)) for each in view.panels[0].series[:2]] == [
        ("z 0.5-0.7 bins", 2),
        ("z 0.5-0.7 thresholds", 1),
    ]


def test_results_of_version_1_are_shown(released):
    assert "1.355±0.060" in printed(released)
    for name in "luminosity", "redshift":
        with pytest.raises(NothingToShowError, match="needs several"):
            build(name, released, {}, strict=True)
    thresholds = grid(released, [(-19, None), (-20, None)], medians=False)
    drawn = view_csv(build("luminosity", thresholds, {}, strict=True))
    assert "b_hat,z 0.5-0.7,cut M0,-20.0,0.6" in drawn
