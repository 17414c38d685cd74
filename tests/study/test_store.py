"""Resuming, redoing what changed, and surviving damage and death."""

import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import h5py
import numpy as np
import pytest

import biastui
from engine.runtime.atomic import replacing
from engine.study.store import Store
from tests.support import FIXTURES

EVERY = [str(index) for index in range(8)]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_rerun_redoes_only_what_changed(suite):
    assert biastui.measure_study(suite).skipped == EVERY
    edit(suite / "boxes/3/halos.txt", "Friends", "friends")
    stored = suite / "study-results/realisations"
    (stored / "5.hdf5").unlink()
    damaged = bytearray((stored / "6.hdf5").read_bytes())
    damaged[-5000] ^= 1
    (stored / "6.hdf5").write_bytes(damaged)
    with pytest.raises(biastui.InputError, match="changed: 3; not measured, or damaged: 5, 6"):
        biastui.fit_study(suite)
    assert biastui.measure_study(suite).measured == ["3", "5", "6"]
    assert biastui.measure_study(suite, fit={"bin_width": 0.025}).measured == []
    with pytest.raises(biastui.InputError, match="other settings"):
        biastui.fit_study(suite, number_densities=[2e-5])
    assert biastui.measure_study(suite, number_densities=[2e-5]).measured == EVERY


def test_a_box_from_before_an_operator_is_noted_and_measured_again(suite):
    store = Store(suite / "study-results")
    record = store.load("4")
    new = record.measurement
    spectra = {
        cutoff: each.among([name for name in each.names if name != "gamma3"])
        for cutoff, each in new.spectra.items()
    }
    operators = tuple(name for name in new.operators if name != "gamma3")
    old = replace(new, spectra=spectra, operators=operators)
    store.save("4", replace(record, measurement=old))
    result = biastui.fit_study(suite)
    assert "gamma3" not in result.spectra[0].bare
    assert any("gamma3" in note and "biastui run" in note for note in result.warnings)
    assert biastui.measure_study(suite).measured == ["4"]


def test_each_output_keeps_its_own_measurements(suite):
    only, early = Store(suite / "study-results"), Store(suite / "study-results", "2")
    early.save("0", only.load("5"))
    assert (early.realisations(), sorted(only.realisations())) == (["0"], EVERY)
    signatures = [each.measurement.signature for each in (early.load("0"), only.load("5"))]
    np.testing.assert_array_equal(*signatures)
    assert only.load("0").measurement.signature[0] != signatures[0][0]


def test_a_fit_needs_no_inputs(suite):
    before = biastui.plain(biastui.fit_study(suite))
    shutil.rmtree(suite / "boxes")
    after = biastui.plain(biastui.fit_study(suite))
    assert after["fits"] == before["fits"]
    assert any("Inputs are gone" in warning for warning in after["warnings"])


def test_a_fit_does_not_pass_off_old_spectra_for_a_file_that_was_never_there(suite):
    edit(suite / "study.toml", "halos.txt", "rockstar.txt")
    with pytest.raises(biastui.InputError, match="since changed"):
        biastui.fit_study(suite)


def test_some_of_the_stored_cutoffs_need_no_new_measurement(suite):
    assert biastui.measure_study(suite, cutoffs=(0.1,)).measured == []
    some, every = biastui.fit_study(suite, cutoffs=np.array([0.1])), biastui.fit_study(suite)
    assert biastui.plain(some.fits) == biastui.plain(every.fits[:3] + every.fits[6:])
    assert biastui.plain(some.recommended) == biastui.plain(every.recommended)


def test_a_newer_format_is_not_overwritten(suite):
    with h5py.File(suite / "study-results/realisations/0.hdf5", "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(biastui.InputError, match="newer biastui"):
        biastui.measure_study(suite)


def test_format_version_1_still_opens():
    record = Store(FIXTURES / "store-version-1").load("0")
    spectra = record.measurement.spectra[0.1]
    assert (record.measurement.box, record.settings["cutoffs"]) == (300, [0.1])
    assert record.measurement.tracers[0].density == pytest.approx(1e-5)
    assert spectra.modes[:3].tolist() == [6, 12, 8]
    np.testing.assert_allclose(
        spectra["k2_delta", "s2"], spectra.k**2 * spectra["s2", "delta"], rtol=1e-3
    )


def test_a_second_writer_is_turned_away(suite):
    with (
        Store(suite / "study-results").exclusive(),
        pytest.raises(biastui.InputError, match="another run"),
    ):
        biastui.measure_study(suite, cutoffs=[0.15])


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_killed_run_loses_only_what_was_in_flight(simulated, tmp_path, how, status):
    study = tmp_path / "study.toml"
    study.write_text("mesh = 200\n" + (simulated / "snapshots.toml").read_text())
    (tmp_path / "boxes").symlink_to(simulated / "boxes")
    store = Store(tmp_path / "study-results")
    arguments = [sys.executable, "-m", "biastui", "measure", study, "--threads", "1"]
    with subprocess.Popen(
        arguments,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(store.realisations()) < 2 and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(how)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == status
    finished = sorted(store.realisations())
    report = biastui.measure_study(study)
    assert report.skipped == finished
    assert 2 <= len(finished) < 8
    assert len(store.realisations()) == 8


def test_a_dead_writers_draft_is_cleared_and_a_living_shards_is_not(suite):
    old, new = (suite / f"study-results/realisations/.{c * 32}.partial.hdf5" for c in "ab")
    for draft in (old, new):
        draft.touch()
    os.utime(old, (0, time.time() - 7200))
    biastui.fit_study(suite)
    assert (old.exists(), new.exists()) == (False, True)


def test_a_failure_while_writing_names_the_file_at_fault(tmp_path):
    with pytest.raises(FileNotFoundError, match="input"), replacing(tmp_path / "output"):
        (tmp_path / "input").read_bytes()
    with pytest.raises(FileNotFoundError, match="output"), replacing(tmp_path / "output") as draft:
        draft.read_bytes()
