"""A real Dask scheduler with worker processes, on loopback."""

import os
import shutil
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster

import biastui
from engine.runtime import cluster
from engine.study.store import Store
from tests.support.gadget_files import write_binary

# Stand-ins for SLURM, which run a job's script on this machine.
SBATCH = (
    '#!/bin/bash\ncp "$1" "$0.job"\nsetsid bash "$0.job" &>"$0.log" &\necho "Submitted job $!"\n'
)
SCANCEL = '#!/bin/bash\nkill -- "-$1"\n'
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
}


@pytest.fixture(scope="module")
def dask(private_cache):
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


def spectra(results):
    store = Store(results)
    return {n: store.load(n).measurement.spectra[0.1].power for n in sorted(store.realisations())}


def test_a_worker_killed_in_mid_run_costs_nothing(dask, simulated, tmp_path, monkeypatch):
    shutil.copy(simulated / "snapshots.toml", tmp_path / "study.toml")
    (tmp_path / "boxes").symlink_to(simulated / "boxes")
    monkeypatch.chdir(tmp_path)  # not the workers' directory
    with biastui.use_threads(1):
        serial = biastui.run_study("study.toml", output="serial", cutoffs=[0.1])
    workers, killed = dask.run(os.getpid), []

    def progress(stage, done, total):
        if stage == "Measuring" and done >= 1 and not killed:
            killed.append(busy := next(w for w, tasks in dask.processing().items() if tasks))
            os.kill(workers[busy], signal.SIGKILL)

    table = {"scheduler": dask.scheduler.address}
    result = biastui.run_study("study.toml", progress, cluster=table, cutoffs=[0.1])
    assert killed[0] not in dask.nthreads()
    np.testing.assert_equal(spectra(tmp_path / "study-results"), spectra(tmp_path / "serial"))
    assert biastui.plain(result) == biastui.plain(serial)
    assert biastui.measure_study("study.toml", cutoffs=[0.1]).measured == []


@pytest.mark.parametrize("painting", ["", 'assignment = "tsc"\ninterlace = true\n'])
def test_the_parts_of_one_snapshot_are_shared_out(dask, command, planck, tmp_path, painting):
    matter = biastui.simulate_box(box=300, particles=48, steps=2, seed=2, power=planck).matter
    vectors = (np.split(each, 4) for each in (matter.positions, matter.velocities))
    for part, (x, v) in enumerate(zip(*vectors, strict=True)):
        header = {"masses": {1: 2032.8}, "totals": [0, 48**3, 0, 0, 0, 0], "files": 4}
        write_binary(tmp_path / f"snap.{part}", {1: x}, {1: v}, box=300, **header)
    (tmp_path / "study.toml").write_text(f'cutoffs = [0.1]\n{painting}[suite]\nmatter = "snap"\n')
    biastui.measure_study(tmp_path, output="serial")
    dask.wait_for_workers(2)
    before = sum(dask.run(lambda dask_worker: dask_worker.state.executed_count).values())
    command.json("measure", tmp_path, "--scheduler", dask.scheduler.address)
    assert (
        sum(dask.run(lambda dask_worker: dask_worker.state.executed_count).values()) == before + 2
    )
    found, expected = (spectra(tmp_path / name)["0"] for name in ("study-results", "serial"))
    scale = np.sqrt(np.einsum("kii,kjj->kij", expected, expected))
    assert abs((found - expected) / scale).max() < 1e-4


def test_boxes_are_simulated_on_workers(dask, command, tmp_path):
    recipe = "--box", 200, "--particles", 32, "--steps", 3, "--realisations", 3
    command.json("simulate", "--out", tmp_path / "a", *recipe, "--threads", 1)
    command.json(
        "simulate", "--out", tmp_path / "b", *recipe, "--scheduler", dask.scheduler.address
    )
    for name in ("study.toml", "boxes/0/halos.txt", "boxes/2/halos.txt"):
        assert (tmp_path / "a" / name).read_text() == (tmp_path / "b" / name).read_text()


def test_a_workers_refusal_names_its_cause(dask, command, suite):
    with (suite / "boxes/3/halos.txt").open("a") as file:
        file.write("1 2 nan 1e14\n")
    with (suite / "boxes/4/halos.txt").open("a") as file:
        file.write("\n")
    assert "3/halos.txt" in command.refusal("measure", suite, "--scheduler", dask.scheduler.address)
    assert "cannot reach" in command.refusal("measure", suite, "--scheduler", "nonsense://")


def test_a_wait_for_workers_says_so(suite, caplog, monkeypatch):
    def progress(stage, done, total):
        if stage == "Waiting for workers":
            raise KeyboardInterrupt

    monkeypatch.setattr(cluster, "_ROLL_CALL", 0)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty, pytest.raises(KeyboardInterrupt):
        biastui.measure_study(
            suite, progress, cutoffs=[0.15], cluster={"scheduler": empty.scheduler_address}
        )
    assert "Waiting for workers: the Dask scheduler at tcp://127.0.0.1" in caplog.text


def test_a_cluster_table_submits_its_jobs_and_ends_them(suite, tmp_path, monkeypatch):
    for name, script in (("sbatch", SBATCH), ("scancel", SCANCEL)):
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    expected = spectra(suite / "study-results")
    shutil.rmtree(suite / "study-results")
    with (suite / "study.toml").open("a") as file:
        file.write(
            '[cluster]\nkind = "SLURM"\nmemory = "4GB"\nwalltime = "0:10:00"\ncores = 2\n'
            'queue = "short"\ninterface = "lo"\ndirectives = "--qos=low"\n'
        )
    addresses = []

    def progress(stage, done, total):
        """Ask our scheduler and worker where their pages are, once the worker is at work."""
        if stage == "Measuring" and done and not addresses:
            client = cluster._cluster.get().client
            addresses.append(client.cluster.scheduler.http_server.address)
            addresses.extend(
                client.run(lambda dask_worker: dask_worker.http_server.address).values()
            )

    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    biastui.measure_study(suite, progress)
    assert addresses == ["127.0.0.1"] * 2
    job = (tmp_path / "sbatch.job").read_text()
    assert all(each in job for each in ("-p short", "#SBATCH --qos=low", "tls://127.0.0.1"))
    np.testing.assert_equal(spectra(suite / "study-results"), expected)
    assert not [each for each in (suite / "study-results").glob(".*") if each.is_dir()]
