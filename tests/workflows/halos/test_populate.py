from itertools import product

import h5py
import numpy as np
import pytest
from scipy import stats

import biastui
from engine.excursion_set import scatter
from engine.formats.meshes import grids


@pytest.fixture(scope="module")
def delta():
    return np.float32(np.exp(0.5 * np.random.default_rng(5).standard_normal((48,) * 3) - 0.125) - 1)


@pytest.fixture
def populate(planck):
    def run(grid, **options):
        defaults = {"holds": "delta", "cell_size": 1.5, "redshifts": 10, "power": planck}
        return biastui.populate_halos(grid, **defaults | options)[0]

    return run


def test_means_are_the_predicted_ones(populate, planck, delta):
    cells = delta.ravel()[:200]
    rows = biastui.predict_halos(cell_size=1.5, redshift=10, deltas=cells, power=planck).bins
    for output, key in (("mean", "mean_count"), ("collapsed", "collapsed_fraction")):
        values = populate(delta, output=output).reshape(3, -1)[:, :200]
        np.testing.assert_allclose(values.ravel(), [row[key] for row in rows], rtol=1e-3, atol=1e-9)


@pytest.mark.parametrize(
    "ratio", [1, *(pytest.param(each, marks=pytest.mark.slow) for each in (2.5, 0.6))]
)
def test_draws_follow_their_distribution(populate, delta, rng, ratio):
    """Each count's place in its own cell's distribution is uniform: for means from 1e-6 to 1e5."""
    options = {"variance_ratio": ratio, "cell_size": 2.0}
    (counts,) = populate(delta, seed=3, **options)
    (means,) = populate(delta, output="mean", **options)
    for n, mean in zip(
        counts.reshape(3, -1)[:, :6000], means.reshape(3, -1)[:, :6000].astype(float), strict=True
    ):
        if ratio == 1:
            below, at = stats.poisson.cdf(n - 1.0, mean), stats.poisson.pmf(n, mean)
        else:
            spread = np.arange(int(9 * np.sqrt(mean.max() * ratio)) + 30)
            lower = n[:, None] - spread.astype(float)
            terms = scatter.probability(np.maximum(lower[:1500], 0), mean[:1500, None], ratio) * (
                lower[:1500] >= 0
            )
            below, at = terms[:, 1:].sum(axis=1), terms[:, 0]
        places = below + at * rng.random(len(at))
        assert stats.chisquare(np.histogram(places, np.linspace(0, 1, 21))[0]).pvalue > 1e-3


@pytest.mark.parametrize(
    ("options", "law"),
    [({}, stats.poisson), ({"beta": 0.4}, None), ({"variance_ratio": 0.5}, None)],
)
def test_a_uniform_grid_passes_a_chi_square_test(populate, options, law):
    grid, options = np.full((100,) * 3, 0.8), options | {"mass_edges": [3e8, 3e9]}
    counts = populate(grid, **options).ravel()
    mean = float(populate(grid[:2, :2, :2], output="mean", **options).max())
    ratio = options.get("variance_ratio", 1 / (1 - options.get("beta", 0)) ** 2)
    n = np.arange(counts.max() + 1)
    expected = len(counts) * (law.pmf(n, mean) if law else scatter.probability(n, mean, ratio))
    observed = np.bincount(counts)[expected > 10]
    assert stats.chisquare(observed, expected[expected > 10], sum_check=False).pvalue > 1e-3
    assert (counts.mean(), counts.var()) == pytest.approx((mean, ratio * mean), rel=0.01)


def test_draws_do_not_depend_on_threads_or_slabs(populate, delta, monkeypatch):
    with biastui.use_threads(1):
        whole = populate(delta, seed=9)
    monkeypatch.setattr(grids, "_SLAB_CELLS", 5000)
    with biastui.use_threads(5):
        np.testing.assert_array_equal(populate(np.asfortranarray(delta), seed=9), whole)
    assert (populate(delta, seed=10) != whole).mean() > 0.3


def test_sources_do_not_flicker_unless_asked_to(populate, delta):
    heavy = {"redshifts": [12, 11.8], "mass_edges": [7e8, np.inf]}

    def lost(**options):
        early, late = populate(delta, **heavy, **options)[:, 0] > 0
        return (early & ~late).sum() / early.sum()

    assert lost() < 0.01
    early, late = populate(delta, output="mean", **heavy)[:, 0]
    by_chance = np.average(np.exp(-late), weights=-np.expm1(-early))
    assert lost(independent=True) == pytest.approx(by_chance, rel=0.1)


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


@pytest.mark.slow
@pytest.mark.parametrize("function", ["sheth-tormen", "press-schechter", "watson", "watson-so"])
def test_no_epoch_or_cosmology_overfills_a_cell(populate, function):
    density = np.append(0, np.geomspace(1e-3, 60, 63)).reshape(4, 4, 4)
    for omega_m, redshift in product((0.1, 0.3, 1), (0, 0.001, 1.1, 5.5, 15, 30)):
        options = {"cosmology": biastui.Cosmology(omega_m=omega_m), "mass_function": function}
        options |= {"holds": "one-plus-delta", "redshifts": redshift}
        for output, most in (
            ("collapsed", 1),
            ("mass", density * omega_m * 2.77536627e11 * 1.5**3),
        ):
            (values,) = populate(density, output=output, **options)
            assert values.min() >= 0
            assert (values.sum(axis=0, dtype=float) <= most).all()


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
