"""Known bias in a box of 300 Mpc/h with 25% gaps."""

import numpy as np
import pytest

import biastui
from tests.support.galaxy_box import BOX, RADIUS, GalaxyBox, in_spheres, randoms

TOLERANCES = {0.3: (0.09, 0.03), 1: (0.05, 0.015), 5: (0.03, 0.008)}


def analysed(box, mean, filling, **keys):
    matter = biastui.Mesh(box.matter_mesh(), "none", "delta", centred=True)
    keys = {"matter": matter, "delta_max": np.inf} | keys
    (row,) = biastui.biasing_function(
        box.galaxies(mean), RADIUS, box=BOX, randoms=filling, **keys
    ).results
    return row


@pytest.mark.parametrize("trials", [1, pytest.param(20, marks=pytest.mark.slow)])
def test_known_bias_is_recovered(rng, trials):
    filling, misses = randoms(rng, 1_500_000), {mean: [] for mean in TOLERANCES}
    for _ in range(trials):
        box = GalaxyBox(rng)
        b_hat, ratio = box.truth()
        for mean, found in misses.items():
            row = analysed(box, mean, filling)
            found.append([row.b_hat.value / b_hat - 1, row.nonlinearity.value - ratio])
    for mean, found in misses.items():
        within = (np.abs(found) < TOLERANCES[mean]).all(axis=1).sum()
        print(f"mean count {mean}: {within} of {trials} within; worst {np.abs(found).max(axis=0)}")
        assert within >= 0.95 * trials


@pytest.mark.parametrize(
    ("trials", "means"), [(1, [0.3]), pytest.param(10, [*TOLERANCES], marks=pytest.mark.slow)]
)
def test_linear_bias_is_not_reported_as_nonlinear_but_a_steep_one_is(rng, trials, means):
    filling = randoms(rng, 1_500_000)
    for slope in np.resize([1, 0.7], trials):
        box = GalaxyBox(rng, lambda r, slope=slope: 1 + slope * (r - 1))
        for mean in means:
            row = analysed(box, mean, filling)
            assert not row.nonlinear
            assert row.nonlinearity.value - 1 < 3 * row.nonlinearity.error
    assert analysed(GalaxyBox(rng, lambda r: np.minimum(r, 1.5) ** 2), 5, filling).nonlinear


def test_sparse_randoms_do_not_bias_the_variance(rng):
    box = GalaxyBox(rng)
    galaxies = box.galaxies(5)
    keys = {"box": BOX, "matter": {"model": "lognormal", "variance": 0.4}}
    dense, sparse = (
        biastui.biasing_function(galaxies, RADIUS, randoms=randoms(rng, count), **keys).results[0]
        for count in (3_000_000, 300_000)
    )
    # With 10 randoms to a sphere, taking their counts at face value loses 15% of the variance.
    assert sparse.variance.value == pytest.approx(dense.variance.value, rel=0.04)
    assert sparse.mean == pytest.approx(dense.mean, rel=0.06)
    assert dense.mean == pytest.approx(5, rel=0.05)


def test_the_bias_sphere_by_sphere_is_the_one_put_in(rng):
    box = GalaxyBox(rng)
    row = analysed(box, 5, randoms(rng, 1_500_000))
    delta, delta_g = (in_spheres(each).ravel() - 1 for each in (box.matter, box.density))
    expected = [delta_g[abs(delta - each) < 0.02].mean() for each in row.conditional.delta[:-3]]
    np.testing.assert_allclose(row.conditional.delta_g[:-3], expected, rtol=0.04, atol=0.03)
    assert row.conditional.b_hat == pytest.approx(delta @ delta_g / (delta @ delta), rel=0.03)
    assert row.conditional.scatter[:8].max() < 0.2
    assert row.function.delta_g.value[20] == pytest.approx(
        delta_g[abs(delta - row.function.delta[20]) < 0.02].mean(), abs=0.06
    )
