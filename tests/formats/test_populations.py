"""The files that radiative-transfer codes give and take, read here as those codes read them."""

import h5py
import numpy as np
import pytest

import biastui
from engine.formats.meshes import grids

SIDE, BOX, N_BOX, H = 10, 12.0, 160, 0.7
COSMOLOGY = biastui.Cosmology(omega_m=0.27, h=H, sigma8=0.816)


@pytest.fixture(scope="module")
def model(planck, tmp_path_factory):
    """The options for `COSMOLOGY`, with a spectrum whose file states none of its own."""
    path = tmp_path_factory.mktemp("spectrum") / "pk.txt"
    np.savetxt(path, np.transpose([planck.k, planck.power]))
    return "--omega-m", 0.27, "--h", H, "--power", path


@pytest.fixture(scope="module")
def density():
    """In C2-Ray's grid masses, with a peak that no exchange of axes leaves in place."""
    values = np.exp(0.2 * np.random.default_rng(1).standard_normal((SIDE,) * 3))
    values[2, 5, 7] = 4
    return np.float32(values / values.sum() * N_BOX**3)


def save_for_c2ray(path, values, order="<"):
    path.write_bytes(
        np.array(values.shape, f"{order}i4").tobytes() + values.astype(f"{order}f4").tobytes("F")
    )
    return path


@pytest.fixture
def files(density, tmp_path):
    return [save_for_c2ray(tmp_path / f"{z:.3f}n_all.dat", density) for z in (12.048, 9.5)]


@pytest.fixture(scope="module")
def drawn(density, planck):
    """The mass in each cell, in Msun: (redshifts, low-mass and high-mass, x, y, z)."""
    options = {"holds": "density", "box": BOX, "cosmology": COSMOLOGY, "power": planck}
    masses, _ = biastui.populate_halos(density, redshifts=[12.048, 9.5], output="mass", **options)
    return masses[:, 1:] / H


def on_the_grid(cells, masses):
    grid = np.zeros((SIDE,) * 3)
    np.add.at(grid, tuple(np.transpose(cells)), masses)
    return grid


def read_as_tools21cm(path, column):
    """Every second line after the count; cells from 1; masses of the box's over n_box^3."""
    first, *lines = path.read_text().splitlines()
    rows = [lines[2 * row].split() for row in range(int(first))]
    grid_mass = 0.27 * 2.77536627e11 * H**2 * (BOX / H) ** 3 / N_BOX**3
    cells = [[int(word) - 1 for word in row[:3]] for row in rows]
    assert np.min(cells) >= 0
    return on_the_grid(cells, [float(row[column]) * grid_mass for row in rows])


def test_c2ray_lists_give_back_the_cells_and_masses(command, model, files, drawn, tmp_path):
    options = ("--holds", "density", "--box", BOX, "--output", "c2ray", "--out", tmp_path / "src")
    report = command.json("halos", "populate", *files, *options, *model)
    assert "n_box = 160" in report["warnings"][-1]
    for z, (light, heavy) in zip(("12.048", "9.500"), drawn, strict=True):
        path = tmp_path / f"src/{z}-coarsest_wsubgrid_sources.dat"
        np.testing.assert_allclose(read_as_tools21cm(path, 3), heavy, rtol=1e-5)
        np.testing.assert_allclose(read_as_tools21cm(path, 4), light, rtol=1e-5)
        count, *numbers = path.read_text().split()  # Fortran's free format sees only these
        assert (int(count), len(numbers)) == ((light + heavy > 0).sum(), 5 * int(count))


def test_pyc2ray_files_give_back_the_cells_and_masses(command, model, files, drawn, tmp_path):
    options = ("--holds", "density", "--box", BOX, "--output", "pyc2ray", "--out", tmp_path)
    for file in files[::-1]:
        command.json("halos", "populate", file, *options, *model)
    redshifts = np.loadtxt(tmp_path / "redshift_sources.txt", usecols=1)
    assert redshifts.tolist() == [12.048, 9.5]
    for z, expected in zip(redshifts, drawn.sum(axis=1), strict=True):
        with h5py.File(tmp_path / f"{z:.3f}-coarsest_wsubgrid_sources.hdf5") as file:
            by_cell = on_the_grid(file["sources_positions"][()], file["sources_mass"][()])
            positions, masses = (file[name][()] / file.attrs["h"] for name in ("pos", "mass"))
        by_halo, _ = np.histogramdd(positions, SIDE, [(0, BOX / H)] * 3, weights=masses)
        np.testing.assert_allclose([by_cell, by_halo], [expected] * 2, rtol=1e-5)
        assert masses.min() == pytest.approx(1e8, rel=0.01)


def test_the_api_writes_one_bin_under_any_name_and_a_list_with_no_sources(
    density, planck, tmp_path
):
    options = {"holds": "density", "box": BOX, "cosmology": COSMOLOGY, "power": planck}
    options |= {"mass_edges": [1e9, np.inf], "redshifts": [9, 50]}
    out, epochs = tmp_path / "{z}-coarser_sources.dat", [density, np.ones_like(density)]
    _, report = biastui.populate_halos(epochs, output="c2ray", n_box=N_BOX, out=out, **options)
    assert [path.name for path in report.files] == [f"{z}.000-coarser_sources.dat" for z in (9, 50)]
    expected = biastui.populate_halos(density, output="mass", **options)[0][0, 0] / H
    np.testing.assert_allclose(read_as_tools21cm(report.files[0], 3), expected, rtol=1e-5)
    assert not read_as_tools21cm(report.files[0], 4).any()
    assert report.files[1].read_text().split() == ["0"]


def test_fortran_order_is_read_however_it_is_stored(command, model, density, tmp_path, monkeypatch):
    monkeypatch.setattr(grids, "_SLAB_CELLS", 300)
    np.save(tmp_path / "plain.npy", density)
    save_for_c2ray(tmp_path / "sized.dat", density)
    save_for_c2ray(tmp_path / "big.dat", density, ">")
    save_for_c2ray(tmp_path / "sized_c.dat", density.T)
    (tmp_path / "bare").write_bytes(density.astype("f8").tobytes("F"))
    with h5py.File(tmp_path / "two.h5", "w") as file:
        file["rho"], file["other"] = density.T, density
    ways = (
        ("plain.npy",),
        ("sized.dat", "--raw", "f4", "--skip", 12),
        ("big.dat",),
        ("sized_c.dat", "--order", "c"),
        ("bare", "--raw", "f8", "--order", "Fortran"),
        ("two.h5", "--dataset", "rho", "--key", "grid.order=fortran"),
    )
    options = ("--holds", "density", "--box", BOX, "--redshift", 12, "--output", "sources", *model)
    tables = []
    for name, *keys in ways:
        edges = ("--mass-edge", 1e8, "--mass-edge", "inf", "--out", tmp_path / "s.txt")
        command.json("halos", "populate", tmp_path / name, *keys, *options, *edges)
        tables.append(np.loadtxt(tmp_path / "s.txt"))
        assert tables[-1][tables[-1][:, 4].argmax(), 1:4].tolist() == [2, 5, 7]
    np.testing.assert_allclose(tables[1:], tables[:1] * 5, rtol=1e-5)


@pytest.fixture
def stating(density, tmp_path):
    with h5py.File(path := tmp_path / "grid.h5", "w") as file:
        file["rho"] = density.T
        file["rho"].attrs.update(holds="density", order="F", window="CIC")
        file.attrs.update(BoxSize=1000 * BOX, length_unit="kpc/h", Redshift=9.0, Omega0=0.25)
    return path


def test_what_a_grid_states_is_used_and_recorded(stating, planck, tmp_path):
    options = {"power": planck.scaled(0.81), "mass_edges": ["1e4K", np.inf]}
    _, report = biastui.populate_halos(stating, out=tmp_path / "out.h5", output="mean", **options)
    with h5py.File(tmp_path / "out.h5") as file:
        recorded, low = dict(file.attrs), file["z=9"].attrs["masses_in_Msun_over_h"][0, 0]
        assert np.unravel_index(np.argmax(file["z=9/M > 1e4K"]), (SIDE,) * 3) == (2, 5, 7)
    assert any("cic window" in note for note in report.warnings)
    expected = {"omega_m": 0.25, "h": 0.677, "sigma8": 0.9 * 0.816, "w0": -1, "cell_size": 1.2}
    assert {name: recorded[name] for name in expected} == pytest.approx(expected, rel=1e-3)
    assert low == pytest.approx(1e8 * (1 / 1.98) ** 1.5 / 0.25**0.5, rel=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--cell-size", 1], "its box is 12 Mpc/h"),
        (["--redshift", 0.1], "is at z = 9, and not 0.1"),
        (["--omega-m", 0.31], "has omega_m = 0.25"),
        (["--holds", "delta"], "states that it holds density"),
        (["--order", "c"], "states that `order` is fortran"),
        (["--columns", "x,y,z"], "and not a grid"),
        (["--n-box", 100], "for the output c2ray alone"),
        (["--output", "c2ray", "--out", "sources.dat"], "name a directory"),
        (["--output", "c2ray"], "give `n_box` (--n-box)"),
        (["--output", "c2ray", *(f"--mass-edge=1e{n}" for n in range(7, 11))], "one or two mass"),
        (["--output", "pyc2ray", "--out", "{z}.h5"], "the ending .hdf5"),
        (["--output", "halos", "--redshift", 9, "--redshift", 9.0002], "differ by 0.001"),
        (["--out", "grid.h5", "--overwrite"], "is an input"),
    ],
)
def test_contradictions_are_refused_before_anything_is_written(
    command, model, stating, tmp_path, monkeypatch, options, cause
):
    monkeypatch.chdir(tmp_path)
    plain = ("--out", "out", *model[-2:])
    assert cause in command.refusal("halos", "populate", stating, *plain, *options)
    assert list(tmp_path.iterdir()) == [stating]


def test_c2ray_files_in_the_wrong_order_or_over_a_users_lists_are_refused(
    command, model, files, tmp_path
):
    options = ("--holds", "density", "--box", BOX, "--output", "c2ray", "--out", tmp_path, *model)
    swapped = ("--redshift", 9.5, "--redshift", 12.048)
    assert "is at z = 12.048" in command.refusal("halos", "populate", *files, *swapped, *options)
    assert "values are <f4" in command.refusal(
        "halos", "populate", *files, "--raw", ">f4", *options
    )
    (theirs := tmp_path / "9.500-coarsest_wsubgrid_sources.dat").write_text("1\n1 1 1 5 0\n")
    assert "--overwrite" in command.refusal("halos", "populate", *files, *options)
    assert sorted(tmp_path.iterdir()) == sorted([*files, theirs])
