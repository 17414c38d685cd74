"""Any change to an input is noticed, and a copy is no change."""

import hashlib
import json
import os
import shutil
import tarfile
from dataclasses import replace

import numpy as np
import pytest

import biastui
from engine.runtime import digests
from engine.study.origins import Origin
from engine.study.store import Store
from engine.workflows.all_jobs import job_for
from engine.workflows.provenance import provenance, staleness
from engine.workflows.studies import load_study
from tests.support.gadget_files import write_binary
from tests.support.users_files import edit_unnoticeably, write_halo_study


@pytest.fixture(autouse=True)
def settled(monkeypatch):
    """Files count as old, so that the short cuts for untouched ones are taken."""
    monkeypatch.setattr(digests, "_TICK", -1.0)


@pytest.fixture
def large(tmp_path, rng):
    """A measured study of one mesh of 10 MB."""
    (study := tmp_path / "study").mkdir()
    np.save(study / "mesh.npy", 0.01 * rng.standard_normal((108,) * 3))
    (study / "study.toml").write_text(
        "cutoffs = [0.05]\nbox = 500\n"
        '[suite]\nmatter = { path = "mesh.npy", window = "none", holds = "delta" }\n'
    )
    assert biastui.measure_study(study).measured == ["0"]
    return study


def test_an_edit_in_the_middle_with_the_time_kept_is_noticed(large):
    edit_unnoticeably(large / "mesh.npy")
    with pytest.raises(biastui.InputError, match="since changed: 0"):
        biastui.fit_study(large)
    assert biastui.measure_study(large).measured == ["0"]


def test_a_copy_an_archive_and_a_new_name_need_no_measuring(large, tmp_path):
    shutil.copytree(large, tmp_path / "copy", copy_function=shutil.copyfile)
    with tarfile.open(tmp_path / "a.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        archive.add(large, "unpacked")
    with tarfile.open(tmp_path / "a.tar") as archive:
        archive.extraction_filter = lambda member, _: member
        archive.extractall(tmp_path)
    (large / "mesh.npy").rename(large / "new.npy")
    (large / "study.toml").write_text((large / "study.toml").read_text().replace("mesh.", "new."))
    for name in ("copy", "unpacked", "study"):
        assert biastui.measure_study(tmp_path / name).skipped == ["0"]


def test_an_untouched_input_is_digested_once(large, tmp_path, monkeypatch):
    copy = shutil.copytree(large, tmp_path / "copy")
    biastui.measure_study(copy)
    digests._kept_digest.cache_clear()
    monkeypatch.setattr(digests, "_read_digest", pytest.fail)
    assert biastui.measure_study(copy).skipped == ["0"]
    monkeypatch.setenv("XDG_CACHE_HOME", f"{os.devnull}/cache")
    assert biastui.measure_study(large).skipped == ["0"]


def test_every_block_counts_on_any_number_of_threads(tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "_BLOCK", 7)
    found = {}
    for place in range(30):
        (path := tmp_path / "file").write_bytes(bytes(place) + b"x" + bytes(29 - place))
        for threads in (1, 3):
            with biastui.use_threads(threads):
                assert found.setdefault(digests.digest_of(path), place) == place
    assert len(found) == 30


def test_a_version_1_digest_still_holds_and_is_then_made_whole(large):
    store, mesh = Store(large / "study-results"), large / "mesh.npy"
    data = mesh.read_bytes()
    known = f"{len(data)};{mesh.stat().st_mtime_ns};".encode() + data[: 2**16] + data[-(2**16) :]
    origins = {"matter": Origin("mesh.npy", ["mesh.npy"], hashlib.sha256(known).hexdigest())}
    store.save("0", replace(store.load("0"), origins=origins), store.load_fields("0"))
    assert biastui.measure_study(large).skipped == ["0"]
    edit_unnoticeably(mesh)
    assert biastui.measure_study(large).measured == ["0"]


def test_spectra_of_another_expansion_than_the_files_state_are_redone(large):
    store = Store(large / "study-results")
    store.save("0", replace(store.load("0"), cosmology={"w0": -0.7}), store.load_fields("0"))
    assert biastui.measure_study(large).measured == ["0"]


def test_a_suites_result_is_marked_once_a_realisation_changes(suite):
    store, study = Store(suite / "study-results"), load_study(suite)
    biastui.fit_study(suite)
    assert not job_for(study).open().stale
    with (suite / "boxes/3/halos.txt").open("a") as file:
        file.write("1 2 3 1e14 -1\n")
    assert "realisation 3" in job_for(study).open().stale
    assert not store.is_superseded


SURVEY = """radii = 8
power = "pk.txt"
[survey]
catalogue = ["north.txt", "south.txt"]
randoms = "randoms.txt"
mask = "mask.ply"
veto = "stars.reg"
selection = "nz.txt"
[survey.mocks]
parent = "mock{id}.txt"
realistic = "twin{id}.txt"
parent_mask = "whole.ply"
[matter]
source = "snap"
"""
FILES = "pk north south randoms nz mock1 mock2 twin1 twin2"


def test_every_file_of_a_survey_counts(tmp_path, rng):
    for name in [*(f"{stem}.txt" for stem in FILES.split()), "mask.ply", "whole.ply", "stars.reg"]:
        (tmp_path / name).write_text("1 2 3\n" * 9)
    header = {"masses": {1: 4e5}, "totals": [0, 20, 0, 0, 0, 0], "files": 2}
    for part, points in enumerate(100 * rng.random((2, 10, 3))):
        write_binary(tmp_path / f"snap.{part}", {1: points}, {1: points}, box=100, **header)
    files = sorted(tmp_path.iterdir())
    (tmp_path / "study.toml").write_text(SURVEY)
    then = json.loads(json.dumps(provenance(study := load_study(tmp_path))))
    for path in files:
        edit_unnoticeably(path)
        assert "has changed" in staleness(then, study), path
        edit_unnoticeably(path)
        assert not staleness(then, study)
    shutil.copy(tmp_path / "mock1.txt", tmp_path / "mock3.txt")
    assert "mock{id}.txt has changed" in staleness(then, study)


def test_an_input_that_is_edited_during_a_run_leaves_its_result_stale(tmp_path, rng):
    def edit(*_):
        with (tmp_path / "halos.txt").open("a") as file:
            file.write("1 2 3 1e8\n")

    biastui.run_study(write_halo_study(tmp_path, rng), edit)
    assert "halos.txt has changed" in job_for(load_study(tmp_path)).open().stale
    biastui.run_study(tmp_path)
    assert not job_for(load_study(tmp_path)).open().stale
