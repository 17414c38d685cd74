"""Shards, simultaneous runs, kills at any moment and a full disk never leave a wrong result."""

import json
import multiprocessing
import resource
import shutil
import subprocess
import sys
import time

import pytest

import biastui
from engine.study.store import Store

OTHER = {"number_densities": [2e-5]}


def stored_fits(suite):
    return json.loads((suite / "study-results/result.json").read_text())["fits"]


def start(suite, *words, **options):
    command = [sys.executable, "-m", "biastui", words[0], suite, *words[1:]]
    return subprocess.Popen(command, stdout=-1, stderr=-1, text=True, **options)


@pytest.fixture(scope="module")
def expected(simulated, tmp_path_factory):
    result = biastui.run_study(simulated, output=tmp_path_factory.mktemp("expected"))
    return biastui.plain(result.fits)


@pytest.fixture
def fresh(suite):
    shutil.rmtree(suite / "study-results")
    return suite


def test_shards_write_side_by_side_and_fit_names_what_is_lacking(fresh, expected, command):
    shards = [start(fresh, "measure", "--shard", f"{i}/3", "--json") for i in (1, 3)]
    measured = [json.loads(each.communicate()[0])["measured"] for each in shards]
    assert measured == [["1", "4", "7"], ["0", "3", "6"]]
    assert "not measured, or damaged: 2, 5." in command.refusal("fit", fresh)
    biastui.measure_study(fresh, shard=(2, 3), **OTHER)
    assert "other settings: 2, 5." in command.refusal("fit", fresh)
    assert biastui.measure_study(fresh, shard=(0, 3)).measured == []
    assert biastui.measure_study(fresh, shard=(9, 20)).measured == []
    command.json("measure", fresh, "--shard", "2/3")
    assert command.json("fit", fresh)["fits"] == expected


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("measure 4/3", "no shard 4 of 3"),
        ("measure 0/0", "no shard"),
        ("measure 2", "as in 3/16"),
        ("run 1/2", "`measure"),
    ],
)
def test_a_shard_that_makes_no_sense_is_refused(suite, command, words, said):
    assert said in command.refusal(words.split()[0], suite, "--shard", words.split()[1])


def test_simultaneous_runs_give_the_result_or_stand_aside(fresh, expected):
    runs = [start(fresh, "run", "--json") for _ in range(2)]
    printed = [json.loads(each.communicate()[0]) for each in runs]
    assert all(p.get("fits") == expected or "another run" in p["error"] for p in printed)
    assert stored_fits(fresh) == expected


@pytest.mark.slow
def test_kills_at_random_moments_leave_only_whole_files(fresh, expected, rng):
    """Each run changes every realisation, so it is killed while it replaces them."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["biastui.api.studies"])
    biastui.run_study(fresh)
    store, interrupted = Store(fresh / "study-results"), 0
    for turn, delay in enumerate(rng.uniform(0, 0.08, 8)):
        keys, first = {"number_densities": [(1.1 + turn / 10) * 1e-5]}, store.path_of("0").stat()
        (run := context.Process(target=biastui.run_study, args=[fresh], kwargs=keys)).start()
        while store.path_of("0").stat().st_ino == first.st_ino and run.is_alive():
            time.sleep(0.001)
        time.sleep(delay)
        run.kill()
        run.join()
        records = [store.load(name) for name in store.realisations()]
        assert len(records) == 8
        assert stored_fits(fresh) == expected
        assert store.is_superseded
        if len({each.measurement.tracers[0].name for each in records}) > 1:
            interrupted += 1
            with pytest.raises(biastui.InputError, match="other settings"):
                biastui.fit_study(fresh, **keys)
    assert interrupted
    assert biastui.plain(biastui.run_study(fresh).fits) == expected


@pytest.mark.parametrize(
    ("room", "words"),
    [(3000, "run --cutoff 0.15"), (30_000, "fit --seed 1")],
)
def test_a_write_that_finds_no_room_loses_nothing(suite, expected, room, words):
    """A limit on the size of files fails a write part-way, as a full disk does."""
    biastui.fit_study(suite)
    run = start(
        suite,
        *words.split(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    (message,) = run.communicate()[1].splitlines()
    assert (run.returncode, message.split(": ")[-1]) == (2, "File too large")
    assert "study-results" in message
    assert stored_fits(suite) == expected
    assert not list(suite.rglob("*partial*"))
    assert biastui.plain(biastui.run_study(suite).fits) == expected
