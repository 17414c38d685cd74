import json
import os
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest

import biastui
from biastui.present.numbers import with_error
from engine.estimates import Estimate
from engine.workflows.suite import demo
from tests.support import FIXTURES


@pytest.fixture(scope="module")
def result(command, simulated):
    return command.json("fit", simulated / "study.toml")


def b1r(result):
    return [fit["parameters"]["b1R"]["value"] for fit in result["fits"] if fit["scheme"] != "NR"]


def test_the_json_has_the_fixed_keys(result, simulated):
    assert set(result["growth"]) == {"value", "error"}
    assert [(a["cutoff"], set(a["delta2"]), set(a["s2"])) for a in result["alpha"]] == [
        (cutoff, {"value", "error"}, {"value", "error"}) for cutoff in (0.1, 0.2)
    ]
    fits = [(f["tracer"], f["cutoff"], f["scheme"], *f["parameters"]) for f in result["fits"]]
    assert {fit[2:] for fit in fits[6:]} == {
        ("regression", "b1R"),
        ("field", "b1R", "b2R", "bs2R", "b3R", "bGamma3R", "bk2R"),
    }
    (best,) = result["recommended"]
    assert set(best) >= {"covariance", "error_parts", "noise", "field_noise", "number_density"}
    assert best["masses"]["least"] < best["masses"]["mean"] < best["masses"]["greatest"]
    assert fits[:6] == [
        ("top 1e-5", cutoff, scheme, linear, "bk2", "b2", "bs2")
        for cutoff in (0.1, 0.2)
        for scheme, linear in (("NR", "b1"), ("RNL", "b1R"), ("RL", "b1R"))
    ]
    assert len(result["models"]) == 11 * 6
    assert {"tracer", "cutoff", "scheme", "operators", "delta_waic"} <= set(result["models"][0])
    assert (
        json.loads((simulated / "study-results/result.json").read_text())["fits"] == result["fits"]
    )


def test_simulated_halos_have_the_published_bias(result):
    expected = result["tracers"][0]["tinker_bias"]
    np.testing.assert_allclose(b1r(result)[2:], expected, rtol=0.1)


def test_gadget_files_give_what_the_modes_give(command, simulated, result):
    from_files = command.json("run", simulated / "snapshots.toml")
    np.testing.assert_allclose(b1r(from_files), b1r(result), rtol=0.005)
    ours, theirs = (each["recommended"][0]["parameters"] for each in (result, from_files))
    for name, each in ours.items():
        assert theirs[name]["value"] == pytest.approx(each["value"], abs=each["error"] / 2)
    for ours, theirs in zip(result["alpha"], from_files["alpha"], strict=True):
        for name in ("delta2", "s2"):
            assert theirs[name]["value"] == pytest.approx(ours[name]["value"], rel=0.02)


def test_the_api_gives_the_same_from_memory(result):
    boxes = (
        biastui.simulate_box(box=300, particles=64, steps=5, seed=11, realisation=i)
        for i in range(8)
    )
    options = {"box": 300, "cutoffs": [0.1, 0.2], "number_densities": [1e-5]}
    measured = (
        biastui.measure(b.matter, halos=b.halos, initial=b.linear, **options) for b in boxes
    )
    np.testing.assert_allclose(b1r(biastui.plain(biastui.fit(measured))), b1r(result), rtol=0.005)


def test_tables_show_the_numbers_and_keep_names_as_text(command, suite):
    with (suite / "study.toml").open("a") as file:
        file.write('[suite.tracers]\n"[bold]:star:[/x]" = "boxes/{id}/halos.txt"\n')
    shown = command("run", suite).stdout
    estimate = biastui.fit_study(suite).fit("top 1e-5", 0.1).parameters["b1R"]
    assert f"{estimate.value:.2f}±{estimate.error:.2f}" in shown
    assert "Tracer [bold]:star:[/x];" in shown
    assert "no factors of" in shown


def test_the_demo_ends_with_a_table_and_a_plot(command, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "REALISATIONS", 2)
    shown = command("demo", "--out", tmp_path / "demo", "--seed", 4).stdout
    again = command.json("demo", "suite", "--out", tmp_path / "demo", "--seed", 4)
    assert f"{again['fits'][-6]['parameters']['b1R']['value']:.2f} ±" in shown
    for each in again["recommended"][-1]["parameters"].values():
        assert with_error(Estimate(**each), "±") in shown.partition("Recommended")[2]
    assert shown.count("●") == 6
    assert "another seed" in command.refusal("demo", "--out", tmp_path / "demo", "--seed", 5)


def test_simulate_resumes_and_keeps_an_edited_study(command, tmp_path):
    options = ["--out", tmp_path, "--box", 150, "--particles", 32, "--steps", 3, "--seed", 2]
    options += ["--power", FIXTURES / "pk_planck2015_z0.txt"]
    assert command.json("simulate", *options, "--realisations", 2)["simulated"] == [0, 1]
    study = tmp_path / "study.toml"
    study.write_text(text := "# mine\n" + study.read_text())
    assert command.json("simulate", *options, "--realisations", 3)["simulated"] == [2]
    assert study.read_text() == text
    assert command.json("run", study)["realisations"] == 3


def test_power_of_a_snapshot_and_its_halos(command, simulated):
    box = simulated / "boxes/0"
    matter = command.json("power", box / "snapshot.hdf5", "--mesh", 32)
    cross = command.json("power", box / "halos.txt", box / "snapshot.hdf5", "--mesh", 32)
    assert (matter["modes"][0], cross["shot_noise"]) == (26, 0)
    assert matter["shot_noise"] == pytest.approx((300 / 64) ** 3)
    assert 1.8 < cross["power"][1] / matter["power"][1] < 3
    assert "102.997" in command("power", box / "snapshot.hdf5", "--mesh", 32).stdout


def replace_in(name, old, new):
    def damage(suite):
        assert old in (suite / name).read_text()
        (suite / name).write_text((suite / name).read_text().replace(old, new, 1))

    return damage


def truncate(name):
    return lambda suite: os.truncate(suite / name, (suite / name).stat().st_size // 2)


def mesh_without_a_box(suite):
    np.save(suite / "mesh.npy", np.ones((16,) * 3))
    (suite / "study.toml").write_text('[suite]\nmatter = { path = "mesh.npy", window = "cic" }')


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda suite: (suite / "boxes/7/halos.txt").unlink(), "7/halos.txt: no such file"),
        (lambda suite: (suite / "study.toml").unlink(), "study.toml: cannot be read"),
        (truncate("boxes/7/matter-modes.hdf5"), "matter-modes.hdf5: is damaged or truncated"),
        (truncate("boxes/7/halos.txt"), "truncated"),
        (replace_in("boxes/7/halos.txt", " -1\n", " -1\n1 2 nan 1e14 -1\n"), "line 7 has 'nan'"),
        (replace_in("boxes/7/halos.txt", "a = 1.0", "a = 0.5"), "is at z = 1"),
        (
            lambda suite: shutil.copytree(suite / "boxes/2", suite / "boxes/9"),
            "copy of realisation 2",
        ),
        (mesh_without_a_box, "no box size"),
        (
            replace_in("study.toml", "number_densities = [1e-5]", "mass_edges = [1e17, inf]"),
            "is empty",
        ),
        (replace_in("study.toml", "[1e-5]", "[0.01]"), "use densities up to"),
        (replace_in("study.toml", "[0.1, 0.2]", "[0.01, 0.2]"), "below the first modes"),
        (replace_in("study.toml", "[0.1, 0.2]", "[0.05, 0.2]"), "more parameters than"),
        (replace_in("study.toml", "[0.1, 0.2]", "[0.1, 0.5]"), "stored modes stop at"),
        (
            replace_in("study.toml", "cutoffs", "mesh = 16\ncutoffs"),
            "16^3 in a box of 300 Mpc/h resolves",
        ),
        (replace_in("study.toml", "cutoffs", "mesh = 4000\ncutoffs"), "GB"),
        (replace_in("study.toml", "boxes/{id}/matter", "nowhere/{id}/matter"), "no such file"),
    ],
)
def test_bad_input_stops_before_any_work_and_harms_nothing(command, suite, damage, cause):
    def stored():
        return {path: path.read_bytes() for path in (suite / "study-results").rglob("*.*")}

    before = stored()
    replace_in("boxes/0/halos.txt", "Friends", "friends")(suite)  # so that there is work to do
    damage(suite)
    assert cause in command.refusal("run", suite / "study.toml")
    assert stored() == before


def test_nan_among_particles_is_an_error_in_json_too(command, simulated, tmp_path):
    (path := tmp_path / "snapshot.hdf5").write_bytes(
        (simulated / "boxes/0/snapshot.hdf5").read_bytes()
    )
    with h5py.File(path, "r+") as file:
        file["PartType1/Coordinates"][1234, 0] = np.nan
    result = command("power", path, "--mesh", 16, "--json")
    assert result.exit_code == 2
    assert "snapshot.hdf5: the positions hold NaN" in json.loads(result.stdout)["error"]


def python(code, **options):
    return subprocess.check_output([sys.executable, "-c", code], text=True, **options).strip()


def test_a_usage_error_still_prints_json():
    arguments = [sys.executable, "-m", "biastui", "power", "file", "--mesh", "x", "--json"]
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert result.returncode == 2
    assert "--mesh" in json.loads(result.stdout)["error"]


def test_the_command_starts_without_the_heavy_libraries():
    code = (
        "import sys, biastui.cli; print({'numpy', 'numba', 'h5py', 'pydantic'} & set(sys.modules))"
    )
    assert python(code) == "set()"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_threads_come_from_the_job_not_the_node():
    code = "from engine.runtime.parallel import thread_count; print(thread_count())"
    one = {min(os.sched_getaffinity(0))}
    assert python(code, preexec_fn=lambda: os.sched_setaffinity(0, one)) == "1"
