from itertools import product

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
