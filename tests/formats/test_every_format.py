"""One simulation, written in each format and unit system, gives one answer."""

import sys

import numpy as np
import pytest

import biastui
from engine.formats.detect import open_source
from engine.formats.source import Hints
from engine.study.writing import toml_line
from tests.support import FIXTURES
from tests.support import simulation_files as files

BOX, A = 300.0, 0.5
COSMOLOGY = biastui.Cosmology(omega_m=files.OMEGA_M, h=files.H)


@pytest.fixture(scope="module")
def outputs(planck):
    box = biastui.simulate_box(box=BOX, particles=64, steps=4, seed=5, redshift=1, power=planck)
    rng = np.random.default_rng(5)
    # Particles in dense cells stand in for halos, of which so coarse a box has too few.
    cells = np.ravel_multi_index((box.matter.positions.T * (24 / BOX)).astype(int) % 24, (24,) * 3)
    density = np.bincount(cells)[cells].astype(float)
    rows = rng.choice(len(cells), 4000, replace=False, p=density / density.sum())
    positions, velocities = box.matter.positions % BOX, box.matter.velocities
    masses = np.where(rng.random(4000) < 0.7, 3e13, 5e12) * rng.uniform(1, 1.1, 4000)
    return (
        files.Output(BOX, A, positions, velocities),
        files.Output(BOX, A, positions[rows].astype(float), velocities[rows], masses),
    )


@pytest.fixture(scope="module")
def expected(outputs, planck):
    matter, halos = outputs
    measured = biastui.measure(
        biastui.Particles(matter.positions, matter.velocities),
        halos=biastui.Halos(halos.positions, halos.masses),
        mass_edges=[2.9e13, np.inf],
        box=BOX,
        cutoffs=[0.12],
        redshift=1,
    )
    return biastui.fit(measured, cosmology=COSMOLOGY, power=planck)


def run(folder, matter, halos, stated=""):
    (folder / "study.toml").write_text(
        f"cutoffs = [0.12]\nmass_edges = [2.9e13, inf]\n{stated}\n"
        f"cosmology = {{ h = {files.H}, omega_m = {files.OMEGA_M} }}\n"
        f"[suite]\n{toml_line('matter', matter)}\n{toml_line('halos', halos)}\n"
    )
    # The spectrum is given without its header, which states another cosmology.
    np.savetxt(folder / "pk.txt", np.loadtxt(FIXTURES / "pk_planck2015_z0.txt"))
    return biastui.run_study(folder, power=folder / "pk.txt")


def assert_same(result, expected):
    ours, theirs = (each.fit("M > 2.9e13", 0.12).parameters["b1R"] for each in (result, expected))
    # A file that says it is a subsample has shot noise subtracted, though ours hold every particle.
    if not any("shot noise" in note for note in result.warnings):
        assert ours.value == pytest.approx(theirs.value, rel=1e-4)
    ratios = [each.spectra[0].over_matter["tracer:M > 2.9e13"].value for each in (result, expected)]
    np.testing.assert_allclose(*ratios, rtol=1e-4)
    assert result.theta_over_delta == pytest.approx(expected.theta_over_delta, rel=2e-4)
    assert (result.box, result.redshift) == pytest.approx((BOX, 1), rel=1e-4)
    assert result.tracers[0].number_density == pytest.approx(
        expected.tracers[0].number_density, rel=2e-4
    )


@pytest.mark.parametrize("name", files.SNAPSHOTS)
def test_each_snapshot_gives_one_b1r(tmp_path, outputs, expected, name):
    (tmp_path / "halos").mkdir()
    halos = files.npy_table(tmp_path / "halos", outputs[1]) | {"path": "halos/halos.npy"}
    stated = f"box = {BOX}\nredshift = 1" * (name == "table")
    result = run(tmp_path, files.SNAPSHOTS[name](tmp_path, outputs[0]), halos, stated)
    assert_same(result, expected)
    assert biastui.measure_study(tmp_path).skipped == ["0"]


@pytest.mark.parametrize("name", files.CATALOGUES)
def test_each_catalogue_gives_one_b1r(tmp_path, outputs, expected, name):
    matter, halos = files.gadget(tmp_path, outputs[0]), files.CATALOGUES[name](tmp_path, outputs[1])
    result = run(tmp_path, matter, halos)
    assert_same(result, expected)
    assert result.mass_definition
    path = tmp_path / halos.pop("path")
    points = biastui.read(path, "other", box=BOX, redshift=1, h=files.H, **halos)
    np.testing.assert_allclose(points.velocities, outputs[1].velocities, rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize(
    ("writer", "lost"),
    [
        (files.SNAPSHOTS["SWIFT, virtual, cgs"], "box_0004.2.hdf5"),
        (files.abacus, "halos/z1.000/*/*_rv_A_001.asdf"),
        (files.abacus, "halos/z1.000/halo_rv_A/*"),
        (files.tipsy, "run.param"),
        (files.group_tab, "groups_002/group_tab_002.3"),
        (files.group_hdf5, "fof_subhalo_tab_002.1.hdf5"),
        (files.compaso, "halos/z1.000/halo_info/*000.asdf"),
    ],
)
def test_an_output_that_lacks_a_file_is_refused(tmp_path, outputs, writer, lost):
    path = tmp_path / writer(tmp_path, outputs[1])["path"]
    assert open_source(path, Hints()).files
    for file in tmp_path.glob(lost):
        file.unlink()
    with pytest.raises(biastui.InputError, match=r"missing|every slab|\.param"):
        open_source(path, Hints())


@pytest.mark.parametrize("writer", [files.tipsy, files.abacus])
def test_a_missing_extra_gives_the_command_that_installs_it(tmp_path, outputs, monkeypatch, writer):
    path = tmp_path / writer(tmp_path, outputs[1])["path"]
    for module in ("pynbody.snapshot.tipsy", "abacusnbody.data"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(biastui.InputError, match=r'pip install "\.\[formats\]"'):
        biastui.read(path)
