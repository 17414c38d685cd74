"""What masks, vetoes, randoms and weights are taken to mean, given strongly clustered galaxies."""

import numpy as np
import pytest

from engine.counts_in_cells.directions import directions_of
from engine.counts_in_cells.footprint.mapping import map_footprint
from engine.counts_in_cells.footprint.mask_roles import interpret_masks
from engine.counts_in_cells.footprint.masks import completeness_of, inside_masks, rectangles_mask
from engine.errors import InputError
from engine.formats.surveys.masks import read_mask
from tests.support.mask_files import pixel_centres, rectangle, write_polygons, write_table

FIELD = (-16, 16, -12, 12)
AREA = 32 * 2 * np.degrees(np.sin(np.radians(12)))
SQUARES = [(ra, ra + 4, dec, dec + 4) for ra in range(-16, 16, 4) for dec in range(-12, 12, 4)]


def uniform(rng, count):
    sine = np.sin(np.radians(12))
    return rng.uniform(-16, 16, count), np.degrees(np.arcsin(rng.uniform(-sine, sine, count)))


def clustered(rng, count=8000):
    """A lognormal sky, whose two halves typically differ in density by a tenth."""
    k = np.hypot(*np.meshgrid(*[np.fft.fftfreq(128, 1 / 128)] * 2))
    field = np.fft.ifft2(np.fft.fft2(rng.standard_normal(k.shape)) / np.maximum(k, 1) ** 0.6).real
    ra, dec = uniform(rng, 8 * count)
    density = np.exp(0.6 * field / field.std())[
        (2 * ra + 64).astype(int), (2 * dec + 64).astype(int)
    ]
    rows = rng.choice(len(ra), count, replace=False, p=density / density.sum())
    return ra[rows], dec[rows]


def thinned(rng, sky, completeness):
    kept = rng.random(len(sky[0])) < completeness(*sky)
    return sky[0][kept], sky[1][kept]


def whole(ra, dec):
    return np.ones(np.shape(ra))


def halves(ra, dec):
    return np.where(ra < 0, 0.5, 1)


def bands(ra, dec):
    return np.where(dec % 8 < 4, 0.6, 1)


def both(ra, dec):
    return halves(ra, dec) * bands(ra, dec)


def faint(ra, dec):
    return np.where(ra < 0, 0.9, 0.97)


def labels(ra, dec):
    return 1 + (7 * ra + 13 * dec) % 47


def write_squares(path, pattern, scale=1):
    weights = [scale * pattern(west + 2, south + 2) for west, _, south, _ in SQUARES]
    return write_polygons(path, [rectangle(*each) for each in SQUARES], weights)


def write_map(path, values):
    ra, dec = pixel_centres(128)
    return write_table(path, {"T": values(ra, dec).astype("f4")}, NSIDE=128, ORDERING="NESTED")


@pytest.fixture(scope="module")
def sky():
    return clustered(np.random.default_rng(1))


@pytest.fixture(scope="module")
def probes():
    return uniform(np.random.default_rng(2), 10_000)


MAPS = {
    "fractions": (halves, [(halves, 1)]),
    "per cent": (halves, [(halves, 100)]),
    "per cent, too faint to see": (faint, [(faint, 100)]),
    "a scale of its own": (halves, [(halves, 5000)]),
    "labels that look like per cent": (whole, [(labels, 1)]),
    "large labels": (whole, [(labels, 1e4)]),
    "fractions of something else": (whole, [(bands, 1)]),
    "a footprint and a map": (halves, [(whole, 1), (halves, 100)]),
    "one map twice": (halves, [(halves, 1), (halves, 100)]),
    "a faint map twice": (faint, [(faint, 1), (faint, 100)]),
    "two causes": (both, [(halves, 1), (bands, 1)]),
    "one cause, and both": (both, [(halves, 1), (both, 1)]),
    "two causes of one pattern": (lambda *sky: bands(*sky) ** 2, [(bands, 1), (bands, 1)]),
}


def angular_completeness(masks, vetoes, *arguments, **keys):
    files = [{str(path): read_mask(path) for path in paths} for paths in (masks, vetoes)]
    return interpret_masks(*files, *arguments, **keys)


def map_error(case, rng, sky, probes, folder):
    """The largest error in the logarithm of the completeness that some maps give."""
    truth, files = MAPS[case]
    paths = [write_squares(folder / f"{i}.ply", *each) for i, each in enumerate(files)]
    found = angular_completeness(paths, [], [], directions_of(*thinned(rng, sky, truth)))
    return abs(np.log(completeness_of(directions_of(*probes), found.masks) / truth(*probes))).max()


@pytest.mark.parametrize("case", MAPS)
def test_the_completeness_is_what_the_galaxies_follow(case, rng, sky, probes, tmp_path):
    assert map_error(case, rng, sky, probes, tmp_path) < 1e-6


def test_a_map_that_the_galaxies_follow_backwards_is_refused(rng, sky, tmp_path):
    path = write_squares(tmp_path / "inverse.ply", lambda *sky: 1 / bands(*sky))
    with pytest.raises(InputError, match=r"inverse.ply to the power -[01]\.\d, where"):
        angular_completeness([path], [], [], directions_of(*thinned(rng, sky, bands)))


def test_fields_of_two_depths_do_not_speak_against_a_map(rng, sky, probes, tmp_path):
    ra, dec = thinned(rng, sky, lambda ra, dec: np.where(ra < 0, 1, 0.3) * faint(ra, dec))
    path = write_squares(tmp_path / "map.ply", faint)
    found = angular_completeness([path], [], [], directions_of(ra, dec), fields=1 * (ra < 0))
    np.testing.assert_allclose(found.masks[0](directions_of(*probes)), faint(*probes))


@pytest.fixture(scope="module")
def stars(tmp_path_factory):
    """Which directions miss some stars, and files that say so in several ways."""
    folder, angles = tmp_path_factory.mktemp("stars"), uniform(np.random.default_rng(3), 40)
    centres, cosine = directions_of(*angles), np.cos(np.radians(0.9))

    def clear(ra, dec):
        return (directions_of(ra, dec) @ centres.T).max(axis=1) < cosine

    holes, field = [[(*centre, 1 - cosine)] for centre in centres], rectangle(*FIELD)
    write_polygons(folder / "field.ply", [field])
    write_polygons(folder / "ones.ply", holes)
    write_polygons(folder / "zeros.ply", holes, 0)
    write_polygons(folder / "mixed.ply", holes, [0.98, 0, 0.7])
    write_polygons(folder / "on zero.ply", [field, *holes], [0] + [1] * 40)
    write_polygons(folder / "punched.ply", [[], *holes], [1] + [0] * 40)
    write_polygons(folder / "elsewhere.ply", [rectangle(100, 110, 0, 10)])
    write_map(folder / "bad.fits", lambda *sky: ~clear(*sky))
    write_map(folder / "good.fits", clear)
    circles = "".join(f"circle({ra},{dec},0.9)\n" for ra, dec in zip(*angles, strict=True))
    (folder / "circles.reg").write_text("fk5\n" + circles)
    return clear, folder


@pytest.mark.parametrize(
    "name",
    ["ones.ply", "zeros.ply", "mixed.ply", "on zero.ply", "punched.ply", "bad.fits", "circles.reg"],
)
def test_holes_are_holes_however_they_are_given(name, stars, rng, sky, probes):
    clear, folder = stars
    galaxies, field, path = (
        directions_of(*thinned(rng, sky, clear)),
        folder / "field.ply",
        folder / name,
    )
    for arguments in ([field, path], [], []), ([path], [], [FIELD]), ([], [path], [FIELD]):
        found = angular_completeness(*arguments, galaxies)
        values = completeness_of(directions_of(*probes), found.masks)
        assert np.mean(values != clear(*probes)) <= (0.03 if name.endswith("fits") else 0)
        assert found.bounded
        assert any(name in sentence for sentence in found.used)


def test_a_veto_removes_galaxies_but_not_most_of_them(stars, sky):
    clear, folder = stars
    galaxies = directions_of(*sky)
    found = angular_completeness([], [folder / "mixed.ply"], [], galaxies)
    np.testing.assert_array_equal(inside_masks(galaxies, found.masks), clear(*sky))
    assert f"hold {np.sum(~clear(*sky))} of the galaxies" in found.used[0]
    assert not found.bounded
    found = angular_completeness([folder / "field.ply", folder / "ones.ply"], [], [], galaxies)
    assert inside_masks(galaxies, found.masks).all()
    assert found.used[-1].startswith("ones.ply lies within the other masks")
    with pytest.raises(InputError, match=r"good.fits: as a veto it would remove \d\d%.*--mask"):
        angular_completeness([], [folder / "good.fits"], [FIELD], galaxies)


@pytest.mark.parametrize(("name", "rectangles"), [("ones.ply", []), ("elsewhere.ply", [FIELD])])
def test_a_mask_with_no_galaxies_and_nothing_to_veto_is_refused(name, rectangles, stars, rng, sky):
    clear, folder = stars
    with pytest.raises(InputError, match=f"none of the galaxies lie inside .*{name}.*--veto"):
        angular_completeness(
            [folder / name], [], rectangles, directions_of(*thinned(rng, sky, clear))
        )


def test_fields_are_united_however_sparse_and_overlaps_count_once(rng, sky, probes, tmp_path):
    sparse = directions_of(*thinned(rng, sky, lambda ra, dec: np.where(ra < 0, 0.05, 1)))
    for west, east, galaxies in (0, 0, sparse), (3, -3, directions_of(*sky)):
        paths = [
            write_polygons(tmp_path / "west.ply", [rectangle(-16, west, -12, 12)], 0.8),
            write_polygons(tmp_path / "east.ply", [rectangle(east, 16, -12, 12)], 0.8),
        ]
        found = angular_completeness(paths, [], [], galaxies)
        np.testing.assert_allclose(found.masks[0](directions_of(*probes)), 0.8)


def test_a_coarse_map_of_a_footprint_keeps_to_both(rng, sky, tmp_path):
    def values(ra, dec):
        return 100 * halves(ra, dec) * (ra > -15.5) * (ra < 20) * (abs(dec) < 14)

    paths = write_squares(tmp_path / "field.ply", whole), write_map(tmp_path / "map.fits", values)
    found = angular_completeness(paths, [], [], directions_of(*thinned(rng, sky, halves)))
    places = directions_of(np.array([-15.9, -8, 8, 16.5]), np.ones(4))
    assert found.masks[0](places).tolist() == [0, 0.5, 1, 0]
    assert "map.fits gives the footprint and its completeness, in per cent." in found.used


def inverse(pattern):
    return lambda ra, dec: 1 / pattern(ra, dec)


def scattered(pattern):
    """Weights that are doubled for a tenth of the points, as those of close pairs are."""
    return lambda ra, dec: (1 + (ra * 1e6 % 1 < 0.1)) / pattern(ra, dec)


# The true completeness; then a map, the galaxies' weights, and the randoms' density and weights.
SOURCES = {
    "a map and its weights": (halves, halves, inverse(halves), None, None),
    "a faint map and its weights": (faint, faint, scattered(faint), None, None),
    "a map, and weights for another cause": (both, halves, inverse(bands), None, None),
    "weights for the map and more": (both, halves, scattered(both), None, None),
    "a map of the weights and more": (both, both, inverse(bands), None, None),
    "randoms that follow the map": (halves, halves, None, halves, None),
    "randoms that do not": (halves, halves, None, whole, None),
    "randoms and weights for one cause": (halves, None, scattered(halves), halves, None),
    "randoms and weights for two": (both, None, scattered(bands), halves, None),
    "randoms weighted by the completeness": (halves, None, None, whole, halves),
    "those, and the galaxies' weights": (halves, None, inverse(halves), whole, halves),
    "weighted randoms that follow weighted galaxies": (
        halves, None, scattered(halves), halves, scattered(halves),
    ),
    "randoms with shuffled weights": (halves, None, inverse(halves), whole, scattered(whole)),
    "randoms with their neighbours' weights": (bands, None, inverse(bands), whole, inverse(bands)),
    "all at once": (halves, halves, inverse(halves), halves, None),
}  # fmt: skip


def source_error(case, rng, sky, probes, folder):
    """The largest error in the logarithm of the completeness, averaged in each kind of square."""
    truth, mapped, weights, density, random_weights = SOURCES[case]
    sky = thinned(rng, sky, truth)
    points = thinned(rng, uniform(rng, 40_000), density) if density else None
    galaxies, randoms = directions_of(*sky), directions_of(*points) if density else None
    weights = weights(*sky) if weights else None
    paths = [write_squares(folder / "map.ply", mapped)] if mapped else []
    masks = angular_completeness(paths, [], [FIELD], galaxies, weights, randoms).masks
    footprint = map_footprint(
        galaxies,
        masks,
        randoms,
        0.025,
        weights,
        random_weights(*points) if random_weights else None,
    )
    assert footprint.area == pytest.approx(AREA, rel=0.02) or density is halves
    if truth is faint:  # too near the weights' noise to show in the map
        assert "counted once" in footprint.used[0]
    ra, dec = probes
    values = footprint.map.values[footprint.map.pixels_of(directions_of(ra, dec)), 1]
    kinds, inner = both(ra, dec), (abs(dec % 4 - 2) < 1.2) & (abs(abs(ra) - 8) < 7)
    ratios = [(values / truth(ra, dec))[inner & (kinds == kind)].mean() for kind in set(kinds)]
    return np.ptp(np.log(ratios))


@pytest.mark.parametrize("case", SOURCES)
def test_nothing_is_counted_twice(case, rng, sky, probes, tmp_path):
    """Counting a strong pattern twice, or not at all, would give 0.51 or more."""
    assert source_error(case, rng, sky, probes, tmp_path) < 0.1


def test_randoms_may_be_denser_in_one_field(rng, sky):
    randoms = directions_of(*thinned(rng, uniform(rng, 100_000), lambda *sky: halves(*sky) ** 1.5))
    footprint = map_footprint(directions_of(*sky), [], randoms, 0.03, fields=1 * (sky[0] < 0))
    assert footprint.area == pytest.approx(AREA, rel=0.04)
    assert footprint.shares[sky[0] < 0].sum() / footprint.shares.sum() == pytest.approx(
        0.5, abs=0.02
    )


def test_randoms_that_are_not_the_catalogues_are_refused(rng, sky):
    galaxies, even = directions_of(*sky), directions_of(*uniform(rng, 40_000))
    banded = directions_of(*thinned(rng, uniform(rng, 100_000), lambda *sky: bands(*sky) ** 2))
    for data, randoms, cause in (
        (galaxies, banded, "this catalogue's randoms"),
        (even, directions_of(*clustered(rng, 40_000)), "swapped"),
        (galaxies, galaxies, "own positions"),
    ):
        with pytest.raises(InputError, match=cause):
            map_footprint(data, [], randoms, 0.03)


@pytest.mark.parametrize("power", [1, 2, -1])
def test_weights_applied_twice_or_upside_down_are_doubted(rng, sky, power):
    seen = thinned(rng, sky, bands)
    masks, weights = [rectangles_mask([FIELD])], bands(*seen) ** -power
    used = map_footprint(directions_of(*seen), masks, None, 0.025, weights).used
    assert any("Check the weights" in each for each in used) == (power != 1)


def test_a_footprint_larger_than_the_survey_leaves_no_empty_rim(sky):
    """A rim as wide as a circle of 50 galaxies would add a fifth."""
    footprint = map_footprint(
        directions_of(*sky), [rectangles_mask([(-30, 30, -25, 25)])], None, 0.03
    )
    assert footprint.area == pytest.approx(AREA, rel=0.03)


@pytest.mark.slow
def test_clustering_does_not_fool_the_decisions(probes, tmp_path):
    wrong = dict.fromkeys([*MAPS, *SOURCES], 0)
    for seed in range(30):
        rng = np.random.default_rng([seed, 7])
        given = rng, clustered(rng), probes, tmp_path
        for case in MAPS:
            try:
                wrong[case] += map_error(case, *given) > 1e-6
            except InputError:
                wrong[case] += 1
        for case in SOURCES:
            wrong[case] += source_error(case, *given) > 0.15
    print(sum(wrong.values()), "wrong of", 30 * len(wrong))
    assert max(wrong.values()) <= 1


def test_the_sdss_window_with_its_file_of_holes(data, rng):
    window, holes = (
        data / f"more/mangle-holes/{name}.dr6safe0.slice.ply" for name in ("window", "mask")
    )
    points = directions_of(rng.uniform(0, 360, 300_000), rng.uniform(-30, 60, 300_000))
    polygons = read_mask(holes).outline
    points = points[rng.random(len(points)) < read_mask(window).area(points)]
    clear = polygons(points) == 0
    found = angular_completeness([window, holes], [], [], points[clear])
    np.testing.assert_array_equal(inside_masks(points, found.masks), clear)
    assert np.mean(~clear) == pytest.approx(0.024, abs=0.006)
