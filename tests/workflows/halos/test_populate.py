import h5py
import numpy as np
import pytest


@pytest.fixture(scope="module")
def delta():
    return np.float32(np.exp(0.5 * np.random.default_rng(5).standard_normal((48,) * 3) - 0.125) - 1)


def test_no_cell_holds_more_halo_mass_than_it_has(command, tmp_path):
    density = np.geomspace(1e-7, 3e3, 20**3).reshape(20, 20, 20)
    density[0, 0, 0], density[:15] = 0, density[:15] * 0.02
    np.save(grid := tmp_path / "grid.npy", density)
    options = (
        "halos",
        "populate",
        grid,
        "--holds",
        "density",
        "--cell-size",
        0.3,
        "--redshift",
        12,
        "--beta",
        0.6,
    )
    report = command.json(*options, "--output", "collapsed", "--out", tmp_path / "f.npy")
    fractions = np.load(tmp_path / "f.npy")[0]
    assert 0.999 < fractions.sum(axis=0).max() <= 1
    assert fractions.min() == 0
    assert "capped" in report["warnings"][-1]
    command.json(*options, "--output", "sources", "--out", tmp_path / "sources.txt")
    command.json(*options, "--out", tmp_path / "counts.h5")
    rows = np.loadtxt(tmp_path / "sources.txt")
    cells = tuple(rows[:, 1:4].astype(int).T)
    available = density[cells] / density.mean() * 0.3089 * 2.77536627e11 * 0.3**3
    assert 0.99 < (rows[:, 7:].sum(axis=1) / available).max() <= 1
    with h5py.File(tmp_path / "counts.h5") as file:
        assert file["z=12/low-mass"][()][cells].tolist() == rows[:, 5].tolist()
        assert file["z=12/low-mass"][()].sum() == rows[:, 5].sum()


def test_every_format_and_convention_gives_the_same_means(command, delta, tmp_path):
    np.save(tmp_path / "a.npy", delta)
    (tmp_path / "b.bin").write_bytes(bytes(12) + (7 * (1 + delta)).astype(">f8").tobytes())
    with h5py.File(tmp_path / "c.h5", "w") as file:
        file["rho"] = 1 + delta
    ways = (
        ("a.npy", "delta"),
        ("b.bin", "density", "--raw", ">f8", "--skip", 12),
        ("c.h5", "one-plus-delta"),
    )
    ratios = []
    for name, *holds in ways:
        arguments = (
            tmp_path / name,
            "--holds",
            *holds,
            "--box",
            72,
            "--redshift",
            10,
            "--output",
            "mean",
        )
        report = command.json("halos", "populate", *arguments, "--out", tmp_path / "out.npy")
        means = np.load(tmp_path / "out.npy").mean(axis=(0, 2, 3, 4), dtype=float)
        np.testing.assert_allclose([row["mean"] for row in report["bins"]], means)
        ratios.append([row["ratio"] for row in report["bins"]])
    np.testing.assert_allclose(ratios[1:], ratios[:1] * 2, rtol=0.02)
    assert 0.5 < ratios[0][0] < 2


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda d: d, [], "say what the grid holds"),
        (lambda d: d, ["--holds", "density"], "negative density"),
        (lambda d: 3 * d, ["--holds", "delta"], "negative density"),
        (lambda d: 1 + d, ["--holds", "delta"], "does not hold delta"),
        (lambda d: np.where(d > 3, np.nan, d), ["--holds", "delta"], "NaN"),
        (lambda d: d[:, :5], ["--holds", "delta"], "not a cubic mesh"),
        (lambda d: d, ["--holds", "delta", "--beta", 1], "beta, from 0"),
        (lambda d: d, ["--holds", "delta", "--mass-edge", 8, "--mass-edge", 9], "not logarithms"),
    ],
)
def test_bad_grids_are_refused_and_the_old_output_kept(
    command, delta, tmp_path, change, options, cause
):
    np.save(grid := tmp_path / "grid.npy", change(delta))
    (out := tmp_path / "out.h5").write_text("earlier")
    assert cause in command.refusal(
        "halos",
        "populate",
        grid,
        "--out",
        out,
        "--box",
        72,
        "--redshift",
        9,
        "--overwrite",
        *options,
    )
    assert (out.read_text(), len(list(tmp_path.iterdir()))) == ("earlier", 2)
