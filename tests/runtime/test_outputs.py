"""No output replaces an input, nor a file that biastui did not write unless it is told to."""

import json
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import biastui
from engine.runtime.atomic import write_text
from engine.runtime.outputs import LEDGER, note_inputs, protecting
from engine.runtime.parallel import spread
from tests.support import FIXTURES
from tests.support.gadget_files import write_binary
from tests.support.users_files import contents, write_halo_study

POPULATE = "--holds one-plus-delta --cell-size 1 --redshift 10 --mass-edge 1e8 --mass-edge 1e9"
MEASURE = "halos measure density.npy halos.txt --window ngp --centred --cells 10 --box 10 "
MEASURE += "--redshift 10 --sub-cells 2"
VERIFY = "verify --check top-hat-map"


@pytest.fixture
def here(tmp_path, rng, monkeypatch):
    monkeypatch.chdir(write_halo_study(tmp_path, rng))
    return tmp_path


@pytest.fixture
def refusal(command):
    """The message with which a command line stops, having changed no file here."""

    def run(line):
        before = contents(Path())
        message = command.refusal(*line.split())
        assert contents(Path()) == before
        return message

    return run


@pytest.mark.parametrize("name", ["halos.txt", "sub/../halos.txt", "soft", "hard", "density.npy"])
def test_an_input_is_never_replaced_by_any_name(here, refusal, name):
    Path("sub").mkdir()
    Path("soft").symlink_to("halos.txt")
    Path("hard").hardlink_to("halos.txt")
    assert "is an input" in refusal(f"{MEASURE} --save {name} --overwrite")
    assert "is an input" in refusal(f"{MEASURE} --save {name}")


def test_nor_is_a_spectrum_a_calibration_or_a_study(here, refusal, command):
    shutil.copy(FIXTURES / "pk_planck2015_z0.txt", "pk.txt")
    command.json(*f"{MEASURE} --save fit.json".split())
    for line in (
        f"halos populate density.npy {POPULATE} --power pk.txt --out pk.txt",
        f"{MEASURE} --calibration fit.json --save fit.json",
        "verify study.toml --junit study.toml",
        "verify study.toml --junit halos.txt",
    ):
        assert "is an input" in refusal(f"{line} --overwrite")


def test_nor_is_another_part_of_a_snapshot(here, refusal, rng):
    header = {
        "masses": {1: 4.2865e-1},
        "totals": [0, 20_000, 0, 0, 0, 0],
        "files": 2,
        "redshift": 10,
    }
    for part, points in enumerate(10 * rng.random((2, 10_000, 3))):
        write_binary(here / f"snap.{part}", {1: points}, {1: points}, box=10, **header)
    line = "halos measure snap.0 halos.txt --cells 4 --save snap.1 --overwrite"
    assert "snap.1: is an input" in refusal(f"{line} --key matter.length_unit=Mpc/h")


def test_a_forgotten_file_name_does_not_cost_the_next_word(here, refusal):
    """The study and the snapshot are biastui's own, but not outputs of the same kind."""
    write_text(here / "written.toml", (here / "study.toml").read_text())
    write_text(here / "snapshot.hdf5", "simulated")
    shutil.copy("density.npy", "z10.npy")
    for line in (
        f"{VERIFY} --junit study.toml",
        f"{VERIFY} --junit written.toml",
        f"halos populate density.npy {POPULATE} --out snapshot.hdf5",
        f"halos populate {POPULATE} --out z10.npy density.npy",  # --out *.npy, by the shell
    ):
        assert "--overwrite" in refusal(line)


@pytest.mark.parametrize(
    "line",
    [
        f"halos populate density.npy {POPULATE} --out out.npy",
        f"halos populate density.npy {POPULATE} --out out.hdf5",
        f"halos populate density.npy {POPULATE} --output sources --out out.txt",
        f"{MEASURE} --save out.json",
        f"{VERIFY} --junit out.xml",
    ],
)
def test_our_own_output_is_replaced_until_it_is_edited(here, refusal, command, line):
    out, words = Path(line.split()[-1]), line.split()
    command.json(*words)
    command.json(*words)
    with out.open("ab") as file:
        file.write(b"\n")
    assert "has changed since biastui wrote it" in refusal(line)
    command.json(*words, "--overwrite")
    Path(LEDGER).unlink()  # as the release left them, so only the contents can tell
    assert command(*words).exit_code == (2 if out.suffix == ".npy" else 0)


def test_a_device_or_a_directory_is_not_replaced(here, refusal):
    os.mkfifo("pipe")
    Path("folder").mkdir()
    assert "a pipe" in refusal(f"{VERIFY} --junit pipe --overwrite")
    assert "a directory" in refusal(f"{VERIFY} --junit folder --overwrite")


def test_the_threads_of_a_job_share_its_inputs_and_its_leave(tmp_path):
    paths = [tmp_path / name for name in "abcd"]
    for path in paths:
        path.write_text("mine")
    with protecting(overwrite=True), biastui.use_threads(2):
        spread(note_inputs, paths[:2])
        spread(lambda path: write_text(path, "new"), paths[2:])
        with pytest.raises(biastui.InputError, match="is an input"):
            spread(lambda path: write_text(path, "new"), paths[:2])
    assert [path.read_text() for path in paths] == ["mine", "mine", "new", "new"]


@pytest.mark.parametrize("name", ["result.json", "calibration.json"])
def test_results_beside_a_users_files_leave_them(here, refusal, command, rng, name):
    write_halo_study(here, rng, top='output = "."')
    Path(name).write_text('{"mine": 1}')
    assert f"{name}: exists" in refusal("run study.toml")
    command.json("run", "study.toml", "--overwrite")
    command.json("run", "study.toml")
    Path(name).write_text('{"mine": 2}')
    assert f"{name}: has changed" in refusal("run study.toml")


def test_an_earlier_calibration_does_not_outlast_a_fit_that_fails(here, monkeypatch):
    biastui.run_study(here)
    assert Path("study-results/calibration.json").exists()
    monkeypatch.setattr("engine.formats.calibration.Calibration.fault", "at its limits")
    biastui.run_study(here)
    assert not Path("study-results/calibration.json").exists()


def test_a_suite_is_refused_before_any_of_it_is_measured(suite):
    (suite / "result.json").write_text("mine")
    (suite / "realisations").mkdir()
    with h5py.File(suite / "realisations/5.hdf5", "w") as file:
        file["mine"] = np.ones(3)
    before = contents(suite)
    with pytest.raises(biastui.InputError, match=r"result\.json: exists"):
        biastui.run_study(suite, output=".")
    with pytest.raises(biastui.InputError, match=r"5\.hdf5: exists"):
        biastui.measure_study(suite, output=".")
    assert contents(suite) == before


@pytest.mark.parametrize("text", ["[1, 2]", "7", "null", '{"mine": 1}', "[" * 5000, "\udcff"])
def test_anothers_simulation_json_is_refused(here, refusal, text):
    Path("simulation.json").write_bytes(os.fsencode(text))
    line = "simulate --out . --box 200 --particles 16 --realisations 1 --seed 1"
    assert "simulation.json: is damaged, or is not biastui's" in refusal(line)


def test_a_simulation_by_the_release_is_resumed(tmp_path, planck):
    recipe = {"box": 200, "particles": 16, "steps": 2, "realisations": 1, "seed": 1}
    biastui.simulate_suite(tmp_path, power=planck, **recipe)
    for ledger in list(tmp_path.rglob(LEDGER)):
        ledger.unlink()
    assert biastui.simulate_suite(tmp_path, power=planck, snapshots=True, **recipe).simulated == [0]


@pytest.fixture
def paper(here, monkeypatch):
    """Where a stored survey is reported, with quick stand-ins for its figures."""
    monkeypatch.setattr(
        "biastui.present.render.files.rendered", lambda _, kinds: dict.fromkeys(kinds, b"")
    )
    shutil.copytree(FIXTURES / "results-version-1/survey", "survey")
    return here / "paper"


def test_a_report_stops_short_of_a_users_files(paper, refusal, command):
    (figure, *_) = (name for name in biastui.report("survey").files[::-1] if name.endswith(".pdf"))
    for name in (figure, "report.json", "index.html"):
        (paper / name).parent.mkdir(parents=True, exist_ok=True)
        (paper / name).write_text(json.dumps({"files": ["thesis.tex"]}))
        (paper / "thesis.tex").write_text("mine")
        assert f"{name}: exists" in refusal("report survey --out paper")
    command.json("report", "survey", "--out", "paper", "--overwrite")
    assert (paper / "thesis.tex").read_text() == "mine"


@pytest.mark.parametrize("released", [False, True])
def test_a_report_deletes_only_its_own_stale_files(paper, monkeypatch, released):
    first = biastui.report("survey", out=paper).files
    edited, stale, *_ = (paper / name for name in first if name.startswith("figures/pdfs"))
    edited.write_text("mine")
    if released:
        os.utime(edited, (0, (paper / "report.json").stat().st_mtime + 60))
        for ledger in list(paper.rglob(LEDGER)):
            ledger.unlink()
    monkeypatch.setattr("biastui.present.report.names_for", lambda kind: ["function"])
    biastui.report("survey", out=paper)
    assert (edited.read_text(), stale.exists()) == ("mine", False)
