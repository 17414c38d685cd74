import numpy as np
import pytest

from engine.data import Mesh
from engine.errors import InputError
from engine.field import fft
from engine.field.modes import Painting, modes_of
from engine.field.sphere import sphere_of
from engine.operators.products import squares
from engine.spectrum import shell_spectra
from tests.support import brute_force
from tests.support.recipes import RECIPES, gaussian_field


@pytest.mark.parametrize(("side", "reach"), [(15, 7), (16, 8), (17, 3), (60, 11)])
def test_pruned_transforms_equal_numpy(rng, side, reach):
    meshes = rng.standard_normal((2, side, side, side))
    full = np.fft.rfftn(meshes, axes=(1, 2, 3), norm="forward")
    cube = fft.cube_of(meshes, reach)
    rows = fft.kept_rows(side, reach)
    np.testing.assert_allclose(cube, full.swapaxes(1, 2)[:, rows, :, : reach + 1], atol=1e-7)
    full[..., reach + 1 :] = 0
    full[:, :, reach + 1 : side - reach] = 0
    expected = np.fft.irfftn(full, meshes.shape[1:], axes=(1, 2, 3), norm="forward")
    np.testing.assert_allclose(fft.meshes_of(cube), expected, atol=3e-6)


def test_a_sphere_lists_one_of_each_pair_and_is_a_prefix_of_a_larger_one():
    n = sphere_of(5).n
    both = {tuple(vector) for vector in np.hstack([n, -n]).T}
    cube = np.indices((11,) * 3).reshape(3, -1).T - 5
    assert both == {tuple(vector) for vector in cube if 0 < vector @ vector < 25}
    assert len(both) == 2 * n.shape[1]
    np.testing.assert_array_equal(sphere_of(9.3).n[:, : n.shape[1]], n)


def test_the_order_of_modes_is_the_one_that_files_rely_on():
    first = [[0, 0, 1], [1, 0, 0], [0, 1, 0], [0, -1, 1], [-1, 0, 1], [1, 0, 1], [-1, 1, 0]]
    assert sphere_of(2).n.T[:7].tolist() == first


@pytest.mark.parametrize("radius", [4.0, 5.1, 7.9])
def test_squares_equal_those_on_a_generous_mesh(rng, radius):
    full = brute_force.transform(rng.standard_normal((40,) * 3))
    sphere = sphere_of(radius)
    expected = [each[tuple(sphere.n)] for each in brute_force.squares(full, radius)]
    measured = squares(full[tuple(sphere.n)], sphere)
    np.testing.assert_allclose(measured, expected, atol=1e-5 * np.std(expected))


@pytest.mark.parametrize("name", RECIPES)
def test_a_seeded_gaussian_field_has_its_spectrum_and_stays_the_same(planck, name):
    modes, sphere, box = gaussian_field(name, planck)
    spectra = shell_spectra({"d": modes}, sphere, box)
    ratio = np.average(spectra["d", "d"] / planck(spectra.k), weights=spectra.modes)
    scatter = 1e-6 if RECIPES[name]["fixed_amplitude"] else 1 / np.sqrt(len(sphere))
    assert ratio == pytest.approx(1, abs=4 * scatter)
    assert modes[0] == pytest.approx(complex(*RECIPES[name]["first_mode"]), rel=1e-5)


@pytest.mark.parametrize("side", [15, 16, 17])
@pytest.mark.parametrize("centred", [False, True])
def test_a_plane_wave_keeps_its_amplitude_and_phase(side, centred):
    x = (np.arange(side) + 0.5 * centred) / side
    wave = np.broadcast_to(0.2 * np.cos(2 * np.pi * 3 * x + 0.7)[:, None, None], (side,) * 3)
    averaged = 5 * (1 + wave * np.sinc(3 / side))
    modes = modes_of(Mesh(averaged, "ngp", centred=centred), 1, 7.5, Painting(4)).delta
    expected = np.where((sphere_of(7.5).n.T == [3, 0, 0]).all(axis=1), 0.1 * np.exp(0.7j), 0)
    np.testing.assert_allclose(modes, expected, atol=1e-6)


def test_meshes_that_are_not_what_they_claim_are_refused(rng):
    delta = 0.3 * rng.standard_normal((8, 8, 8))
    for mesh, cause in [
        (Mesh(delta + 2, "none", "delta"), "not an overdensity"),
        (Mesh(delta, "none", "counts"), "not counts"),
        (Mesh(np.where(delta > 0.5, np.nan, delta), "none"), "NaN"),
        (Mesh(delta[:6, :6, :6], "none"), "resolves"),
    ]:
        with pytest.raises(InputError, match=cause):
            modes_of(mesh, 100, 4, Painting(8))
