import numpy as np
import pytest

import biastui
from tests.support import brute_force


@pytest.mark.parametrize("side", [15, 16, 17])
def test_binning_equals_that_of_a_full_transform(rng, side):
    a, b = rng.standard_normal((2, side, side, side))
    result = biastui.power(biastui.Mesh(a, "none"), biastui.Mesh(a + b, "none"), box=70)
    full = map(brute_force.transform, (a, a + b))
    k, modes, power = brute_force.binned_power(*full, 70, side / 2)
    np.testing.assert_array_equal(result.modes, modes)
    np.testing.assert_allclose(result.k, k)
    np.testing.assert_allclose(result.power, power, rtol=1e-4)
    assert result.shot_noise == 0


def test_mode_counts_do_not_depend_on_the_box(rng):
    mesh = biastui.Mesh(rng.standard_normal((32,) * 3), "none")
    first, *others = (biastui.power(mesh, box=box).modes.tolist() for box in (1, 1000, 1200, 0.7))
    assert first[:3] == [26, 66, 158]
    assert others == [first] * 3


@pytest.mark.parametrize("assignment", ["cic", "tsc"])
@pytest.mark.parametrize("interlace", [False, True])
def test_weighted_poisson_points_are_flat_at_their_shot_noise(rng, assignment, interlace):
    weights = rng.exponential(size=50_000)
    points = biastui.Particles(rng.uniform(0, 200, (50_000, 3)), weights=weights)
    result = biastui.power(points, box=200, mesh=64, assignment=assignment, interlace=interlace)
    assert result.shot_noise == pytest.approx(200**3 * (weights @ weights) / weights.sum() ** 2)
    pulls = (result.power / result.shot_noise - 1) * np.sqrt(result.modes / 2)
    assert abs(pulls[: None if interlace and assignment == "tsc" else 15]).max() < 4


def test_moving_the_origin_leaves_the_spectrum_alone(rng):
    points = rng.uniform(0, 100, (3000, 3))
    spectra = [biastui.power(points + shift, box=100, mesh=16).power for shift in (0, -50)]
    np.testing.assert_allclose(*spectra, rtol=1e-5)


def test_points_that_fill_half_the_box_are_reported(rng):
    result = biastui.power(rng.uniform(0, [50, 100, 100], (3000, 3)), box=100, mesh=16)
    assert "no part is missing" in result.warnings[0]
