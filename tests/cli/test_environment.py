"""The command as a cluster runs it."""

import fcntl
import json
import os
import subprocess
import sys

import numpy as np
import pytest

import biastui
from tests.support.gadget_files import write_binary

PEAK = """
import json, resource, sys, biastui
biastui.measure_study(sys.argv[1], cutoffs=[0.02], mesh=16, output=sys.argv[2] + "/warm-up")
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
report = biastui.measure_study(sys.argv[2])
print(json.dumps([1e3 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before),
report.memory]))
"""


def snapshot_study(folder, count, rng):
    folder.mkdir()
    vectors = rng.random((2, count, 3), "f4") * 1000
    write_binary(
        folder / "snap", {1: vectors[0]}, {1: vectors[1]}, box=1000, masses={1: 8.3e9 / count}
    )
    (folder / "study.toml").write_text('cutoffs = [0.1]\nmesh = 192\n[suite]\nmatter = "snap"\n')
    return folder


def test_peak_memory_is_flat_in_the_particle_count_and_near_the_estimate(tmp_path, rng):
    tiny, *studies = (
        snapshot_study(tmp_path / str(n), n, rng) for n in (9000, 4_000_000, 16_000_000)
    )
    # A shell in between, or the child would inherit this process's peak.
    launch = ["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", PEAK, tiny]
    (small, estimate), (large, _) = (
        json.loads(subprocess.check_output([*launch, s])) for s in studies
    )
    assert large < small + 30e6  # the particles alone differ by 290 MB
    assert 0.6 < large / estimate < 1.3


def test_a_job_that_cannot_fit_is_refused_before_it_starts(tmp_path, rng):
    study = snapshot_study(tmp_path / "s", 9000, rng)
    with pytest.raises(biastui.InputError, match=r"needs about 2.2e\+03 GB"):
        biastui.measure_study(study, mesh=4096)
    assert not (study / "study-results").exists()


def test_it_runs_with_no_home_no_writable_cache_and_locked_inputs(simulated):
    """Permissions do not bind root, so the caches are put where nobody can create a directory."""
    snapshot = simulated / "boxes/0/snapshot.hdf5"
    environment = {key: value for key, value in os.environ.items() if key != "HOME"}
    environment |= dict.fromkeys(["XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], f"{os.devnull}/cache")
    environment["NUMBA_CACHE_LOCATOR_CLASSES"] = "UserProvidedCacheLocator,UserWideCacheLocator"
    code = (
        "import sys, biastui; from engine.spectrum import _shell_sums as kernel\n"
        "assert kernel.stats.cache_path is None\n"
        "biastui.linear_power(biastui.Cosmology())\n"
        "print(biastui.power(biastui.read(sys.argv[1]), box=300, mesh=8).power[0])"
    )
    with snapshot.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        printed = subprocess.check_output([sys.executable, "-c", code, snapshot], env=environment)
    expected = biastui.power(biastui.read(snapshot), box=300, mesh=8).power[0]
    np.testing.assert_allclose(float(printed), expected, rtol=1e-5)


def test_an_interrupt_that_lands_in_a_finaliser_still_stops_the_command():
    program = """
import signal, sys, time, weakref, biastui.cli
signal.signal(signal.SIGINT, signal.default_int_handler)

def work():
    weakref.finalize(set(), signal.raise_signal, signal.SIGINT)
    for _ in range(1000):
        time.sleep(0.01)
biastui.cli._COMMANDS += (work,)
biastui.cli.main()
"""
    ended = subprocess.run([sys.executable, "-c", program, "work"], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (130, "")
