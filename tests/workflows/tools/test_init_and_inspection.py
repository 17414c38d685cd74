import shutil
import tomllib

import h5py
import numpy as np
import pytest

import biastui
from tests.support import simulation_files as files


@pytest.fixture
def quijote(simulated, tmp_path, monkeypatch):
    """Three realisations laid out as Quijote's are, each with an earlier output too."""
    monkeypatch.chdir(tmp_path)
    for index, name in enumerate(["0", "1", "10"]):
        box, home = simulated / "boxes" / str(index), tmp_path / "sims" / name
        for source, folder, a in [
            ("snapshot", "snapdir_002", 1.0),
            ("snapshot", "snapdir_001", 0.5),
            ("ics", "ICs", 0.02),
        ]:
            (particles,) = biastui.read(box / f"{source}.hdf5").chunks(True)
            (home / folder).mkdir(parents=True)
            files.gadget(
                home / folder, files.Output(300, a, particles.positions, particles.velocities)
            )
            for part in (home / folder).glob("snap.*"):
                part.rename(part.with_stem(folder.replace("dir", "").lower()))
        halos = biastui.read(box / "halos.txt", "halos")
        files.group_tab(home, files.Output(300, 1, halos.positions, halos.positions, halos.masses))
        (earlier := home / "groups_001").mkdir()
        for part in (home / "groups_002").iterdir():
            shutil.copy(part, earlier / part.name.replace("002", "001"))
        (home / "notes.txt").write_text("run 3\n")
    return tmp_path


def test_from_a_directory_to_a_result(command, quijote):
    draft = command.json("init", "sims")
    assert draft["realisations"] == ["0", "1", "10"]
    assert tomllib.loads((quijote / "study.toml").read_text())["suite"] == {
        "matter": "sims/{id}/snapdir_002/snap_002",
        "initial": "sims/{id}/ICs/ics",
        "halos": "sims/{id}/groups_002/group_tab_002",
    }
    result = command.json("run", "study.toml")
    fit = next(each for each in result["fits"] if each["scheme"] == "RNL")
    b1r = fit["parameters"]["b1R"]
    assert abs(b1r["value"] - result["tracers"][0]["tinker_bias"]) < 3 * b1r["error"]
    assert result["mass_definition"] == "GroupMass (Gadget FoF groups)"
    assert "exists" in command.refusal("init", "sims")
    earlier = command.json("init", "sims", "--redshift", 1, "--out", "a/b.toml")["text"]
    assert '"../sims/{id}/groups_001/group_tab_001"' in earlier


def test_a_study_from_patterns_keeps_what_it_was_told(command, quijote):
    folder = (quijote / "sims").rename(quijote / 'my "sims" #1')
    for home in folder.iterdir():
        halos = biastui.read(home / "groups_002", "halos")
        rows = np.c_[halos.masses / 1e10, halos.positions * 1e3]
        np.savetxt(home / "halos.csv", rows, delimiter=",")
    patterns = (
        "--matter",
        f"{folder.name}/*/snapdir_002",
        "--halos",
        f"{folder.name}/{{id}}/halos.csv",
    )
    assert "no column for" in command.refusal("init", *patterns)
    assert not (quijote / "study.toml").exists()
    command.json("init", *patterns, "--columns", "mass,x,y,z", "--mass-unit", "1e10 Msun/h")
    assert 'length_unit = "kpc/h"' in (quijote / "study.toml").read_text()
    assert command.json("measure", "study.toml")["measured"] == ["0", "1", "10"]
    assert "no file matches" in command.refusal("init", "--matter", "x/*/snap", "--out", "b.toml")


def test_a_study_of_a_catalogue(command, tmp_path, rng, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, count in (("galaxies.txt", 20_000), ("randoms.txt", 60_000)):
        rows = rng.uniform([10, -5, 0.05**3], [30, 5, 0.1**3], (count, 3)) ** [1, 1, 1 / 3]
        np.savetxt(name, rows, header="RA Dec z")
    assert "no footprint" in command.refusal("init", "galaxies.txt")
    assert command.json("init", "galaxies.txt", "--randoms", "randoms.txt")["kind"] == "survey"
    assert tomllib.loads((tmp_path / "study.toml").read_text())["redshift_edges"] == pytest.approx(
        np.cbrt(0.05**3 + np.array([0.02, 0.98]) * (0.1**3 - 0.05**3)), rel=0.01
    )


def test_inspect_says_where_each_fact_came_from(command, quijote):
    found = command.json("inspect", "sims/0/snapdir_001")
    assert (found["count"], found["box"], found["redshift"], found["files"]) == (64**3, 300, 1, 3)
    assert found["units"]["length"] == {
        "logarithmic": False,
        "size": 1e-3,
        "name": "kpc/h",
        "origin": "it matches the mean density",
    }
    assert found["memory"]["bytes"] > 32 * found["memory"]["mesh"] ** 3
    assert "kpc/h  (it matches the mean density)" in command("inspect", "sims/0/snapdir_001").stdout
    assert "no such file" in command.refusal("inspect", "sims/7")


def test_inspect_reports_a_hole_and_nan_and_keeps_names_as_text(command, tmp_path, rng):
    points = rng.uniform(0, 100, (5000, 3))
    rows = np.c_[points, np.full(5000, 1e13), np.ones(5000)][~(points > 50).all(axis=1)]
    np.savetxt(
        path := tmp_path / "[red]halos.txt", rows, header="x,y,z,mass,[/b]odd", delimiter=","
    )
    (problem,) = command.json("inspect", path, "--box", 100)["problems"]
    assert "hole" in problem
    assert "x = 50 to 100, y = 50 to 100, z = 50 to 100" in problem
    assert "[/b]odd" in command("inspect", path).stdout
    points[7, 1] = np.nan
    files.gadget(tmp_path, files.Output(100, 1, points, points))
    assert "1 values of y are NaN" in command.json("inspect", tmp_path / "snap")["problems"][0]


def test_halos_of_another_output_are_not_paired_with_the_matter(command, quijote):
    assert "not of the same output" in command.refusal(
        "init", "sims", "--halos", "sims/*/groups_001"
    )
    for home in (quijote / "sims").iterdir():
        halos = biastui.read(home / "groups_002", "halos")
        for name in ("halos_z0.txt", "halos_z2.txt"):
            np.savetxt(home / name, np.c_[halos.positions, halos.masses], header="x y z mass")
        shutil.rmtree(home / "groups_002")
    assert "several files could be the halos" in command.refusal("init", "sims")
    draft = command.json("init", "sims", "--halos", "sims/*/halos_z0.txt")
    assert any("state no redshift" in note for note in draft["warnings"])


def test_realisations_may_be_named_in_their_files_but_share_a_cosmology(
    command, simulated, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for index in (0, 1):
        (home := tmp_path / f"sims/run{index}").mkdir(parents=True)
        shutil.copy(simulated / f"boxes/{index}/snapshot.hdf5", home / f"run{index}_snap.hdf5")
    assert "sims/{id}/{id}_snap.hdf5" in command.json("init", "sims")["text"]
    with h5py.File(home / "run1_snap.hdf5", "r+") as file:
        file["Parameters"].attrs["Omega0"] = 0.45
    assert "shares one cosmology" in command.refusal("run", "study.toml")


def test_options_reach_the_files_that_need_them(command, tmp_path, rng, monkeypatch):
    monkeypatch.chdir(tmp_path)
    positions = rng.uniform(0, 300, (32**3, 3))
    files.gadget(tmp_path, files.Output(300, 1, positions, positions))
    with h5py.File("halos.h5", "w") as file:
        for group in ("hosts", "subs"):
            file[f"{group}/pos"], file[f"{group}/mass"] = positions[:900] / 0.7, np.full(900, 1e13)
    command.json(
        "init",
        "--matter",
        "snap",
        "--halos",
        "halos.h5",
        "--dataset",
        "hosts",
        "--length-unit",
        "Mpc",
    )
    assert tomllib.loads((tmp_path / "study.toml").read_text())["suite"] == {
        "matter": "snap",
        "halos": {"path": "halos.h5", "length_unit": "Mpc", "dataset": "hosts"},
    }
    shutil.copy("snap.0", "ics.0")
    assert "holds halos, ics, snap" in command.refusal("power", ".", "--mesh", 8)


def test_the_type_of_a_raw_mesh_is_not_applied_to_the_halos(tmp_path, rng):
    rng.random((16, 16, 16), "f4").tofile(mesh := tmp_path / "matter.f4")
    rows = np.c_[500 * rng.random((3000, 3)), 10 ** rng.uniform(13, 14, 3000)]
    np.savetxt(halos := tmp_path / "halos.txt", rows, header="x y z mass")
    keys = {"raw": "f4", "window": "cic", "holds": "density", "box": 500}
    draft = biastui.init(matter=mesh, halos=halos, out=tmp_path / "study.toml", **keys)
    suite = tomllib.loads(draft.text)["suite"]
    assert suite["matter"]["raw"] == "f4"
    assert suite["halos"] == str(halos)
