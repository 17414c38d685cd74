import numpy as np
import pytest
from scipy.integrate import quad

import biastui
from engine.cosmology.background import comoving_distance
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.directions import SQUARE_DEGREES, directions_of
from engine.counts_in_cells.footprint.mapping import map_footprint
from engine.counts_in_cells.footprint.masks import rectangles_mask
from engine.counts_in_cells.spheres.jackknife import jackknife_regions
from engine.counts_in_cells.spheres.placing import survey_centres


def brute_force(points, centres, radii, box):
    offsets = points.astype(float) - centres[:, None]
    offsets -= box * np.round(offsets / box) if box else 0
    return [((offsets**2).sum(axis=2) <= radius**2).sum(axis=1) for radius in radii]


@pytest.mark.parametrize("box", [40.0, None])
@pytest.mark.parametrize(
    ("count", "radii", "real"),
    [
        (5, [3], "f8"),
        (3000, [1, 6, 2.5], "f4"),
        (20_000, [19.9, 0.3, 8], "f8"),
        (900, np.arange(1, 12.0), "f8"),
    ],
)
def test_counts_equal_brute_force(rng, box, count, radii, real):
    points = (
        rng.choice(rng.uniform(-20, 20, (30, 3)), count) + rng.normal(0, 3, (count, 3))
    ).astype(real)
    centres = np.vstack([rng.uniform(-20, 20, (300, 3)), [[0, 0, 0], [40, 40, 40]], points[:5]])
    counts = biastui.count_in_spheres(points, centres, radii, box)
    np.testing.assert_array_equal(counts, brute_force(points, centres, radii, box))


def test_points_exactly_on_a_sphere_and_on_the_edge_of_the_box_count():
    lattice = np.indices((10, 10, 10)).reshape(3, -1).T + 1
    counts = biastui.count_in_spheres(lattice, lattice[::7], [1, 2, 3], 10)
    assert [set(row) for row in counts] == [{7}, {33}, {123}]


def test_distances_match_direct_integration():
    for z in (0.003, 0.5, 3):
        expected, _ = quad(lambda x: 2997.92458 / np.sqrt(0.25 * (1 + x) ** 3 + 0.75), 0, z)
        assert comoving_distance(z, Cosmology(0.25)) == pytest.approx(expected, rel=1e-8)


def on_the_sky(rng, count, west, east, south, north):
    sines = rng.uniform(*np.sin(np.radians([south, north])), count)
    return directions_of(rng.uniform(west, east, count), np.degrees(np.arcsin(sines)))


@pytest.mark.parametrize("field", [(-10, 10, -5, 8), (35, 55, 28, 42), (0, 360, 78, 90)])
@pytest.mark.parametrize("from_randoms", [False, True])
def test_coverage_equals_the_fraction_of_points_inside(rng, field, from_randoms):
    mask = rectangles_mask([field])
    masks, randoms = ([], on_the_sky(rng, 600_000, *field)) if from_randoms else ([mask], None)
    footprint = map_footprint(on_the_sky(rng, 5000, *field), masks, randoms, 6 / 200)
    area = np.radians(field[1] - field[0]) * np.ptp(np.sin(np.radians(field[2:]))) * SQUARE_DEGREES
    assert footprint.area == pytest.approx(area, rel=0.03)
    centres, _ = survey_centres(footprint.map, 100, 200, 6, 300, rng)
    ball = rng.uniform(-6, 6, (30_000, 3))
    ball = ball[np.linalg.norm(ball, axis=1) < 6]
    expected = []
    for points in centres[:, None] + ball:
        distances = np.linalg.norm(points, axis=1)
        expected.append(np.mean(mask(points / distances[:, None]) * (abs(distances - 150) < 50)))
    covered, _, _ = footprint.map.coverage(centres, 6, 100, 200)
    assert 0.1 < np.mean(np.array(expected) < 0.9) < 0.9
    assert np.std(covered - expected) < 0.025
    assert np.mean(covered) == pytest.approx(np.mean(expected), rel=0.03)


def test_a_mask_larger_than_its_sample_is_trimmed(rng):
    masks = [rectangles_mask([(0, 40, -5, 5), (200, 230, -5, 5)])]
    footprint = map_footprint(on_the_sky(rng, 100_000, 0, 20, -5, 5), masks, None, 0.02)
    assert (footprint.area, footprint.trimmed) == pytest.approx((200, 500), rel=0.04)


def test_jackknife_regions_are_equal_and_compact(rng):
    centres = rng.uniform(0, [400, 100, 100], (32_000, 3))
    labels = jackknife_regions(centres, 3200)
    assert set(np.bincount(labels)) == {1000}
    assert max(np.ptp(centres[labels == label], axis=0).max() for label in range(32)) < 60


@pytest.mark.parametrize(
    ("shape", "radii", "cause"),
    [
        ((3, 50), [2], "shape"),
        ((50, 2), [2], "shape"),
        ((50, 3), [-2], "positive"),
        ((50, 3), [], "radii"),
    ],
)
def test_arrays_of_another_shape_and_impossible_radii_are_refused(rng, shape, radii, cause):
    with pytest.raises(biastui.InputError, match=cause):
        biastui.count_in_spheres(rng.uniform(0, 10, shape), np.ones((1, 3)), radii, 10)
