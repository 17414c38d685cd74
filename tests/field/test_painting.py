import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from engine.data import Particles, Snapshot
from engine.errors import InputError
from engine.field import fft
from engine.field.box_filling import extent_of
from engine.field.deposit import deposit
from engine.field.modes import Painting, modes_of
from engine.field.painting import Canvas
from engine.field.resolution import choose_painting
from engine.field.sphere import sphere_of
from engine.runtime.parallel import use_threads
from tests.support import brute_force


def painted(particles, box, side, scheme="cic"):
    canvas = Canvas(box, side, scheme, expected=particles.count)
    canvas.add(particles)
    return fft.meshes_of(canvas.cubes(side // 2)[0])[0]


def test_one_particle_shares_itself_as_worked_out_by_hand():
    point = Particles(np.array([[1.25, 2.0, 7.5]]))
    expected = np.zeros((8, 8, 8))
    expected[1, 2, [7, 0]], expected[2, 2, [7, 0]] = 0.375, 0.125
    np.testing.assert_allclose(painted(point, 8, 8), expected, atol=1e-6)
    along_x = painted(point, 8, 8, "tsc").sum(axis=(1, 2))
    np.testing.assert_allclose(along_x[:3], [1 / 32, 22 / 32, 9 / 32], atol=1e-6)


@pytest.mark.parametrize("scheme", ["cic", "tsc"])
@pytest.mark.parametrize(("side", "real", "threads"), [(15, "f4", 1), (16, "f8", 2), (17, "f4", 7)])
def test_painting_equals_brute_force(rng, scheme, side, real, threads):
    positions, weights = rng.uniform(-50, 50, (70_000, 3)).astype(real), rng.random(70_000)
    with use_threads(threads):
        mesh = painted(Particles(positions, weights=weights), 100, side, scheme)
    expected = brute_force.paint(positions, 100, side, scheme, weights)
    np.testing.assert_allclose(mesh, expected, rtol=2e-5)


@pytest.mark.parametrize("scheme", ["cic", "tsc"])
def test_points_on_the_edge_conserve_mass(scheme):
    edges = np.float32([0, 100, -1e-7, np.nextafter(np.float32(100), np.float32(0)), -0.0])
    positions = np.array(np.meshgrid(edges, edges, edges)).reshape(3, -1).T
    mesh = painted(Particles(positions), 100, 12, scheme)
    assert mesh.sum() == pytest.approx(125, rel=1e-5)
    assert mesh.argmax() == 0


@pytest.mark.parametrize("threads", [1, 4])
def test_more_particles_in_one_cell_than_single_precision_can_count(threads):
    count = 2**24 + 1000
    with use_threads(threads):
        mesh = painted(Particles(np.full((count, 3), np.float32(2))), 8, 8)
    assert mesh[2, 2, 2] == pytest.approx(count, abs=8)


def test_equal_fractions_drift_no_more_than_one_short_single_precision_sum_can():
    count = 2**24
    mesh = painted(Particles(np.full((count, 3), np.float32([2, 2, 2.1]))), 8, 8)
    bound = 10 * 1024 * np.finfo("f4").eps / 4
    np.testing.assert_allclose(mesh[2, 2, 2:4], [0.9 * count, 0.1 * count], rtol=bound)


@pytest.mark.parametrize(
    ("position", "weight", "cause"),
    [(np.nan, 1, "NaN"), (1e5, 1, "far outside"), (1, np.nan, "NaN"), (1, -1e6, "negative")],
)
def test_bad_points_are_refused(rng, position, weight, cause):
    positions, weights = rng.uniform(0, 100, (5000, 3)), np.ones(5000)
    positions[4321, 1], weights[17] = position, weight
    with pytest.raises(InputError, match=cause):
        modes_of(Particles(positions, weights=weights), 100, 4, Painting(8))


@pytest.mark.parametrize("side", [8, 44, 51, 91])
def test_a_lattice_and_unwrapped_particles_fill_their_box(rng, side):
    lattice = (np.indices((side,) * 3).reshape(3, -1).T + 0.5) * 440 / side
    for drift in (0.1, 8):
        assert extent_of(lattice + rng.normal(0, drift, lattice.shape)).shortfall(440) is None


def test_points_that_do_not_match_the_box_are_refused(rng):
    positions = rng.uniform(0, 100, (5000, 3))
    for box in (60, 95, 125, 200):
        with pytest.raises(InputError, match="check the box size"):
            modes_of(Particles(positions), box, 4, Painting(8))


@pytest.mark.parametrize(
    ("painting", "tolerance"),
    [(Painting(48), 0.03), (Painting(48, "tsc"), 4e-3), (Painting(47, "tsc", True), 5e-4)],
)
def test_modes_approach_the_exact_fourier_sum(rng, painting, tolerance):
    positions = rng.uniform(0, 250, (400, 3))
    modes = modes_of(Particles(positions), 250, 6, painting)
    exact = brute_force.direct_modes(positions, 250, sphere_of(6).n)
    assert np.std(modes.delta - exact) < tolerance * np.std(exact)


def test_chunks_and_threads_change_nothing_and_leave_the_input_alone(rng):
    positions = rng.uniform(-20, 80, (200_000, 3)).astype("f4")
    whole = Particles(positions.copy(), rng.standard_normal(positions.shape))
    parts = [whole[:7], whole[7:7], *(whole[i : i + 17_000] for i in range(7, 200_000, 17_000))]
    streamed = Snapshot([lambda _, part=part: part for part in parts], (whole.count,), True)
    with use_threads(1):
        one = modes_of(whole, 100, 6, Painting(20), flow_rate=1)
    with use_threads(6):
        other = modes_of(streamed, 100, 6, Painting(20), flow_rate=1)
    np.testing.assert_allclose(other.delta, one.delta, atol=1e-7)
    np.testing.assert_allclose(other.theta, one.theta, atol=1e-7)
    np.testing.assert_array_equal(whole.positions, positions)


@pytest.mark.parametrize("interlace", [False, True])
def test_theta_is_plus_delta_for_an_infalling_wave(interlace):
    q = (np.indices((32,) * 3).reshape(3, -1).T + 0.3) * 10
    psi = np.zeros_like(q)
    psi[:, 1] = -0.5 * np.sin(2 * np.pi * q[:, 1] / 320)
    modes = modes_of(
        Particles(q + psi, 52 * psi), 320, 2, Painting(32, "tsc", interlace), flow_rate=52
    )
    wave = abs(modes.delta).argmax()
    assert modes.delta[wave] == pytest.approx(0.25 * 2 * np.pi / 320, rel=0.01)
    assert modes.theta[wave] == pytest.approx(modes.delta[wave], rel=0.01)


def test_velocities_are_dropped_where_many_cells_are_empty(rng):
    points = Particles(rng.uniform(0, 1, (300, 3)), np.ones((300, 3)))
    modes = modes_of(points, 1, 3, Painting(16), flow_rate=1)
    assert modes.theta is None
    assert "empty" in modes.no_theta


def test_the_default_painting_respects_the_particle_lattice():
    assert choose_painting(1200, 38.2, [512**3], 0) == Painting(240)
    assert choose_painting(1200, 38.2, [512**3], 49) == Painting(256, "tsc", True)
    assert choose_painting(300, 19.1, [64**3], 0) == Painting(64, "tsc", True)
    assert choose_painting(1200, 38.2, [512**3], 0, side=256) == Painting(256)


def test_indices_on_a_mesh_of_1300_cubed_do_not_overflow(tmp_path):
    side = 1300
    padded = np.asarray(np.memmap(tmp_path / "sparse", "f4", "w+", shape=(side + 1,) * 3 + (1,)))
    assert padded.size > 2**31
    corner, one = np.full((1, 3), np.float32(1298.25)), np.float32(1)
    deposit(
        padded, (0, 0), None, corner, None, np.ones(1, "f4"), one, 0 * one, 1e9, np.empty((8, 4))
    )
    assert padded[1298, 1298, 1298, 0] == 0.75**3
    assert padded[1299, 1299, 1299, 0] == 0.25**3


@pytest.mark.parametrize(
    ("low", "high"),
    [((50, 0, 50), (100, 50, 100)), ((13, 31, 47), (43, 61, 77)), ((40, 0, 0), (51, 100, 100))],
)
def test_a_missing_subvolume_is_found(rng, low, high):
    points = rng.uniform(0, 100, (200_000, 3))
    kept = points[~((points > low) & (points < high)).all(axis=1)]
    assert extent_of(points).shortfall(100) is None
    assert "hole" in extent_of(kept).shortfall(100)
    assert "hole" in extent_of(kept - 50).shortfall(100)


@pytest.mark.parametrize("sigma", [0.5, 1.5, 3])
@pytest.mark.parametrize("count", [500, 5000, 100_000])
def test_voids_are_not_taken_for_holes(rng, sigma, count):
    for _ in range(8):
        field = gaussian_filter(rng.standard_normal((32,) * 3), 1.5, mode="wrap")
        weights = np.exp(sigma * field / field.std()).ravel()
        cells = rng.choice(32**3, count, p=weights / weights.sum())
        points = np.transpose(np.unravel_index(cells, (32,) * 3)) + rng.random((count, 3))
        assert "hole" not in (extent_of(points).shortfall(32) or "")


@pytest.mark.parametrize("options", [{}, {"velocities": True}, {"interlace": True}], ids=str)
def test_shuffled_particles_are_sorted_without_changing_the_mesh(rng, monkeypatch, options):
    positions, velocities = rng.uniform(-10, 110, (2, 70_001, 3))

    def painted():
        canvas = Canvas(100.0, 16, "tsc", expected=len(positions), **options)
        canvas.add(Particles(positions, velocities))
        return canvas._is_shuffled(positions), canvas.cubes(8)

    was_sorted, expected = painted()
    monkeypatch.setattr("engine.field.painting._CACHE", 0)
    is_sorted, found = painted()
    assert (was_sorted, is_sorted) == (False, True)
    np.testing.assert_allclose(found, expected, atol=1e-4)
