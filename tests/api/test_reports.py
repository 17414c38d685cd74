"""`biastui report`."""

import base64
import csv
import json
import shutil
import subprocess
from html.parser import HTMLParser

import getdist
import numpy as np
import pytest

import biastui
from tests.support import FIXTURES

NAME = "=<b>[/x]$50%_&\\"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.words = [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.words.append(data)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def reported(simulated, tmp_path_factory):
    """A whole report of a tracer with an awkward name."""
    folder = tmp_path_factory.mktemp("report")
    boxes = simulated / "boxes/{id}"
    (folder / "study.toml").write_text(
        f"cutoffs = [0.2]\n[suite]\nmatter = '{boxes}/matter-modes.hdf5'\n"
        f"initial = '{boxes}/initial-modes.hdf5'\ntracers = {{ '{NAME}' = '{boxes}/halos.txt' }}\n"
    )
    return biastui.report(folder), biastui.fit_study(folder).fit(NAME, 0.2)


def test_every_view_is_there_or_is_said_to_be_left_out(reported):
    report, _ = reported
    for suffix, magic in (("pdf", b"%PDF"), ("png", b"\x89PNG")):
        figures = list(report.directory.glob(f"figures/*.{suffix}"))
        assert all(each.read_bytes().startswith(magic) for each in figures)
        views = "slices tracers matter operators running fit waic posterior relations errors"
        views += " loops limits"
        assert {each.stem.split("_")[0] for each in figures} == set(views.split())
    assert any("peaks is left out" in each for each in report.warnings)
    facts = json.loads((report.directory / "report.json").read_text())
    assert np.__version__ in facts["Versions"]
    assert "Werner" in facts["Cite"][0]


def test_getdist_finds_the_fit_in_the_chain(reported):
    report, fit = reported
    (chain,) = report.directory.glob("chains/*_RNL.txt")
    samples = getdist.loadMCSamples(str(chain.with_suffix("")), no_cache=True)
    b1r = fit.parameters["b1R"]
    assert samples.mean("b1R") == pytest.approx(b1r.value, abs=0.15 * b1r.error)
    covariance = rows(report.directory / "covariances" / f"{chain.stem}.csv")
    assert float(covariance[0]["b1R"]) == pytest.approx(b1r.error**2)


def test_tables_hold_the_fit_at_full_precision(reported):
    report, fit = reported
    (row,) = rows(*report.directory.glob("tables/fit_*.csv"))
    assert (float(row["b2"]), float(row["b2 error"])) == tuple(vars(fit.parameters["b2"]).values())


def test_the_page_stands_alone_and_names_stay_text(reported):
    report, _ = reported
    page = Page(report.directory / "index.html")
    images = [each["src"] for tag, each in page.tags if tag == "img"]
    assert len(images) == len(list(report.directory.glob("figures/*.png")))
    assert all(base64.b64decode(each.split("base64,")[1])[1:4] == b"PNG" for each in images)
    assert not {"script", "link"} & {tag for tag, _ in page.tags}
    assert any(NAME in each for each in page.words)
    cells = [
        c
        for path in report.directory.rglob("*.csv")
        for r in csv.reader(path.read_text().splitlines())
        for c in r
    ]
    assert any(NAME in each for each in cells)
    assert not any(each.startswith("=") for each in cells)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_sets_every_table(reported, tmp_path):
    tables = "\n\n".join(rf"\input{{{p}}}" for p in reported[0].directory.glob("tables/*.tex"))
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{tables}\end{{document}}"
    )
    assert (
        subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, input=b"").returncode
        == 0
    )


@pytest.mark.parametrize(("kind", "view"), [("survey", "function"), ("halos", "correlation")])
def test_a_stored_result_is_reported_without_its_inputs(kind, view, command, tmp_path):
    study = shutil.copytree(FIXTURES / "results-version-1" / kind, tmp_path / kind)
    files = command.json("report", study, "--out", tmp_path / "out")["files"]
    assert any(name.startswith(f"figures/{view}_") for name in files)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--view fit", "no view 'fit' here"),
        ("--view loops --set window=box", "one of sharp, gaussian, tophat"),
        ("--view loops --set colour=red", "has no 'colour'"),
        ("--view loops --set cutoff", "NAME=VALUE"),
        ("", "give a study"),
    ],
)
def test_a_choice_that_is_not_offered_is_refused(words, said, command, tmp_path):
    assert said in command.refusal("report", *words.split(), "--out", tmp_path)
