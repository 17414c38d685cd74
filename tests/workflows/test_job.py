"""What every job does alike: with studies that are read-only, and with its imports."""

import shutil
import subprocess
import sys

import pytest

import biastui
from biastui.tui import jobs
from tests.support import FIXTURES
from tests.support.users_files import read_only, write_halo_study


def test_a_read_only_suite_is_fitted_viewed_and_reported(suite, command, tmp_path, monkeypatch):
    expected = biastui.plain(biastui.fit_study(suite, cutoffs=[0.1]).fits)
    monkeypatch.chdir(tmp_path)
    with read_only(suite):
        fitted = command.json("run", suite, "--cutoff", 0.1)
        assert fitted["fits"] == expected
        assert "read-only, so this result was not stored" in fitted["warnings"][-1]
        assert jobs.summary(suite).result
        assert "needs measuring" in command.refusal("run", suite, "--cutoff", 0.15)


def test_a_read_only_study_is_reported_where_it_can_be(tmp_path, command, rng, monkeypatch):
    monkeypatch.setattr(
        "biastui.present.render.files.rendered", lambda _, kinds: dict.fromkeys(kinds, b"")
    )
    (study := tmp_path / "theirs").mkdir()
    monkeypatch.chdir(tmp_path)
    with read_only(write_halo_study(study, rng)):
        assert "index.html" in command.json("report", study, "--out", "mine")["files"]
        assert command.json("report", study)["directory"] == "theirs-study-report"
        monkeypatch.chdir(study)
        assert "is read-only; give another --out" in command.refusal("report", study)


def test_the_interface_exports_by_the_same_rules(tmp_path, monkeypatch):
    study = shutil.copytree(FIXTURES / "results-version-1/survey", tmp_path / "theirs")
    monkeypatch.setattr(
        "biastui.present.render.files.rendered", lambda _, kinds: dict.fromkeys(kinds, b"")
    )
    monkeypatch.chdir(tmp_path)
    with read_only(study):
        figure, *_ = jobs.export(view := jobs.view("function", study, {}), study)
        figure.write_text("mine")
        with pytest.raises(biastui.InputError, match=r"has changed since .* move it away"):
            jobs.export(view, study)
    assert (figure.parts[0], figure.read_text()) == ("theirs-study-report", "mine")


def test_a_suites_run_imports_no_other_jobs_engine(suite):
    code = "import sys, biastui; biastui.run_study(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, suite], text=True).split()
    assert "engine.workflows.suite.job" in modules
    assert not {"engine.counts_in_cells", "engine.excursion_set", "tomlkit"} & set(modules)
