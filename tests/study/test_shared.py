"""Shared machines: studies that are read-only, file systems with no locks, and killed writers."""

import errno
import fcntl
import os
import shutil
import subprocess
import sys

import pytest

import biastui
from biastui.tui import jobs
from engine.runtime.atomic import write_text
from engine.study.store import Store
from tests.support import FIXTURES
from tests.support.users_files import read_only, write_halo_study

WRITER = """
import sys, pathlib, engine.atomic
with engine.atomic.replacing(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    print(flush=True)
    input()
"""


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


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_no_lock_outlives_its_run(tmp_path, monkeypatch, code):
    def missing(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", missing)
    (tmp_path / ".lock").write_text("1\nanother-host\n")  # as a killed release left it
    with Store(tmp_path).exclusive(), Store(tmp_path).exclusive():
        write_text(tmp_path / "file", "written")
    assert (tmp_path / "file").read_text() == "written"


def test_the_next_writer_clears_a_killed_ones_draft_and_not_a_living_ones(tmp_path):
    arguments = [sys.executable, "-c", WRITER, tmp_path / "grid.npy"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        (draft,) = tmp_path.glob("*partial*")
        os.utime(draft, (0, 0))
        write_text(tmp_path / "other.txt", "")
        assert draft.exists()
        writer.kill()
    write_text(tmp_path / "other.txt", "")
    assert not draft.exists()
