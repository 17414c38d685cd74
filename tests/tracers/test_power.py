import numpy as np
import pytest
from scipy.special import eval_legendre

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


def test_disjoint_samples_have_no_shot_noise_in_common(rng):
    first, second = rng.uniform(0, 100, (2, 20_000, 3))
    result = biastui.power(first, second, box=100, mesh=32)
    assert result.shot_noise == 0
    assert abs(result.power / (100**3 / 20_000) * np.sqrt(result.modes)).max() < 4


def test_single_and_double_precision_agree(rng):
    points = rng.uniform(0, 100, (20_000, 3))
    single, double = (biastui.power(points.astype(t), box=100, mesh=32) for t in ("f4", "f8"))
    np.testing.assert_allclose(single.power, double.power, rtol=1e-4)


@pytest.mark.parametrize("axis", ["x", "z"])
def test_multipoles_equal_those_of_a_full_transform(rng, axis):
    a, b = rng.standard_normal((2, 15, 15, 15))
    meshes = biastui.Mesh(a, "none"), biastui.Mesh(a + b, "none")
    result = biastui.power(*meshes, box=70, multipoles=True, axis=axis)
    n = np.stack(np.meshgrid(*[np.fft.fftfreq(15, 1 / 15)] * 3, indexing="ij"))
    mu = n["xyz".index(axis)] / np.maximum(np.linalg.norm(n, axis=0), 1)
    for order, found in ((2, result.quadrupole), (4, result.hexadecapole)):
        weighted = brute_force.transform(a) * (2 * order + 1) * eval_legendre(order, mu)
        _, _, expected = brute_force.binned_power(weighted, brute_force.transform(a + b), 70, 7.5)
        np.testing.assert_allclose(found, expected, atol=1e-4 * result.power.max())


def test_linear_flows_give_kaisers_multipoles(rng):
    """Zel'dovich displacements psi at z = 1 move with v = aHf psi; here Omega_m = 1, so f = 1."""
    side, box, a = 48, 480.0, 0.5
    n = np.stack(np.meshgrid(*[np.fft.fftfreq(side, 1 / side)] * 3, indexing="ij"))
    n_sq = (n**2).sum(axis=0)
    phases = np.exp(1j * np.angle(np.fft.fftn(rng.standard_normal((side,) * 3))))
    delta = 1e-4 * phases * ((n_sq > 0) & (n_sq < 100))
    k = 2 * np.pi / box
    psi = np.fft.ifftn(1j * n * delta / (k * np.maximum(n_sq, 1)), axes=(1, 2, 3)).real * side**3
    psi = psi.reshape(3, -1).T
    lattice = np.indices((side,) * 3).reshape(3, -1).T * box / side
    points = biastui.Particles(lattice + psi, 100 * a * a**-1.5 * psi)
    options = {"box": box, "mesh": side, "cosmology": biastui.Cosmology(omega_m=1), "redshift": 1}
    real = biastui.power(points, **options).power[6:9]
    moved = biastui.power(points, redshift_space=True, axis="y", **options)
    assert np.mean(moved.power[6:9] / real) == pytest.approx(1 + 2 / 3 + 1 / 5, rel=0.01)
    assert np.mean(moved.quadrupole[6:9] / real) == pytest.approx(4 / 3 + 4 / 7, rel=0.02)
    assert np.mean(moved.hexadecapole[6:9] / real) == pytest.approx(8 / 35, abs=0.08)
    with pytest.raises(biastui.InputError, match="no velocities"):
        biastui.power(lattice, redshift_space=True, **options)


def test_weights_and_masses_of_a_table(command, tmp_path, rng):
    points, masses = rng.uniform(0, 100, (3000, 3)), 10 ** rng.uniform(12, 14, 3000)
    w = rng.exponential(size=3000)
    np.savetxt(path := tmp_path / "t.txt", np.c_[points, masses, w], header="x y z Mvir weight")
    heavy = masses > 1e13
    for options, expected in [
        ([], biastui.Particles(points, weights=w)),
        (["--weights", "none"], points),
        (["--weights", "mass"], biastui.Particles(points, weights=masses)),
        (["--mass-range", 1e13, "inf"], biastui.Particles(points[heavy], weights=w[heavy])),
    ]:
        found = command.json("power", path, "--box", 100, "--mesh", 16, *options)
        result = biastui.power(expected, box=100, mesh=16)
        np.testing.assert_allclose(found["power"], result.power, rtol=1e-4)
        assert found["shot_noise"] == pytest.approx(result.shot_noise)
    assert "no column for" in command.refusal("power", path, "--box", 100, "--weights", "wfkp")
