"""Masks as their tools write them."""

import gzip

import numpy as np
import pytest
import regions
from astropy.coordinates import SkyCoord
from astropy.wcs import WCS
from scipy.spatial import cKDTree

from engine.counts_in_cells.directions import directions_of
from engine.counts_in_cells.footprint.masks import completeness_of, inside_masks
from engine.errors import InputError
from engine.formats.surveys.masks import covered_area, describe, read_masks
from tests.support.mask_files import pixel_centres, rectangle, write_polygons, write_table

UNSEEN = -1.6375e30


@pytest.fixture(scope="module")
def sky():
    rng = np.random.default_rng(4)
    return rng.uniform(-8, 8, 5000), rng.uniform(50, 60, 5000)


def values(path, sky):
    return completeness_of(directions_of(*sky), read_masks([path]))


def from_text(tmp_path, text, sky):
    (path := tmp_path / "mask.txt").write_text(text)
    return values(path, sky)


def test_later_polygons_override_earlier_ones(tmp_path, sky):
    ra, dec = sky
    shapes = [[], rectangle(-5, 5, 52, 58), rectangle(0, 7, 54, 56), rectangle(2, 3, 0, 80)]
    path = write_polygons(tmp_path / "m.ply", shapes, [0.3, 1, 0, 0.6])
    cases = (
        abs(ra - 2.5) < 0.5,
        (abs(ra - 3.5) < 3.5) & (abs(dec - 55) < 1),
        (abs(ra) < 5) & (abs(dec - 55) < 3),
    )
    np.testing.assert_array_equal(values(path, sky), np.select(cases, [0.6, 0, 1], 0.3))


def test_the_other_forms_of_mangle(tmp_path, sky):
    ra, dec = sky
    apart = SkyCoord(ra, dec, unit="deg").separation(SkyCoord(1, 55, unit="deg")).deg
    box = (abs(ra) < 4) & (abs(dec - 54) < 2)
    forms = {
        "circle\n1 55 2\n\n# a comment\n100 0 1\n": apart < 2,
        "1 polygons\nunit d\ncircle 7 ( 2 caps, 0.5 weight, 0.01 str):\n 1 55 3 1 55 -1\n": (
            0.5 * (abs(apart - 2) < 1)
        ),
        "unit m\ncircle 0 1 0.25\n60 3300 120\n": 0.25 * (apart < 2),
        "1 rectangles\nrectangle 0 ( 4 caps, 1 weight, 0.1 str):\n 356 4 52 56\n": box,
        "rectangle\n4 356 52 56\n0 360 58 90\n": (abs(dec - 54) < 2) & ~box | (dec > 58),
        "vertices 0 ( 3 vertices, 1 weight, 2 30 mid):\n0 0 4 0 0 90\n": abs(ra - 2) < 2,
        "vertices\nr 0 90 4 0 0 0\n": abs(ra - 2) < 2,
    }
    for text, expected in forms.items():
        np.testing.assert_array_equal(from_text(tmp_path, text, sky), expected, text)


@pytest.mark.parametrize("frame", ["fk5", "fk4", "galactic", "ecliptic"])
def test_ds9_shapes_are_those_of_the_regions_package(tmp_path, sky, frame):
    """The package is given the points in the regions' own frame, to which their angles refer."""
    astropy_frame = "barycentricmeanecliptic" if frame == "ecliptic" else frame
    turned = SkyCoord(*sky, unit="deg").transform_to(astropy_frame).spherical
    points = SkyCoord(turned.lon, turned.lat)
    centre = SkyCoord(1, 55, unit="deg").transform_to(astropy_frame).spherical
    x, y = centre.lon.deg, centre.lat.deg
    arrow = np.array([(-3, -2), (0, 0), (3, -2), (0, 3)]) + np.array([x, y])
    plane = WCS(naxis=2)
    plane.wcs.ctype, plane.wcs.crval = ["RA---TAN", "DEC--TAN"], [x, y]
    plane.wcs.cdelt = [-1e-4, 1e-4]
    for shape in (
        f"circle({x},{y},150')",
        f"annulus({x},{y},1,2,3)",
        f'ellipse({x},{y},3d,3600",30)',
        f"box {x} {y} 5 2 110",
        f"box({x},{y},2,1,6,3,20)",
        f"ellipse({x},{y},2,1,4,2,75)",
        f"polygon({','.join(map(str, arrow.ravel()))})",
    ):
        text = f"# Region file format: DS9\nglobal font='a; b'\n{frame}\n{shape} # text={{a; b}}\n"
        parts = regions.Regions.parse(f"icrs\n{shape}", format="ds9")
        expected = np.any([part.contains(points, plane) for part in parts], axis=0)
        assert np.sum(from_text(tmp_path, text, sky) != expected) < 0.01 * expected.sum(), shape


def test_ds9_positions_and_exclusions_as_people_write_them(tmp_path, sky):
    plain = from_text(tmp_path, "icrs\n-circle(1.5,55.25,2)", sky)
    assert 0.1 < np.mean(plain == 0) < 0.2
    for text in (
        'FK5; -Circle(00:06:00.0, +55:15:00, 7200")\npoint(1,2) # point=x',
        "j2000\r\ncircle 0h06m00s 55d15m00s 2d # include=0\r\n",
    ):
        np.testing.assert_array_equal(from_text(tmp_path, text, sky), plain)
    south = np.array([1.5, 1.5]), np.array([-0.5, 0.5])
    assert from_text(tmp_path, "fk5;circle(0:06:00,-00:30:00,0.1)", south).tolist() == [1, 0]


def test_many_holes(tmp_path, rng):
    stars, points = (rng.uniform(0, 10, (2, count)) for count in (10_000, 20_000))
    text = "fk5\n" + "".join(f"-circle({ra},{dec},2')\n" for ra, dec in stars.T)
    chords = cKDTree(directions_of(*stars)).query(directions_of(*points))[0]
    np.testing.assert_array_equal(from_text(tmp_path, text, points), chords > np.radians(2 / 60))


def healpix_files():
    """A band that is 0.5 in the west and 1 in the east, and tables that all describe it."""
    ra, dec = pixel_centres(8)
    full = np.where(ra < 0, 0.5, 1) * (abs(dec - 30) < 20)
    index = np.flatnonzero(full)[::-1]
    part, every, nested = full[index], np.arange(768), {"NSIDE": 8, "ORDERING": "NESTED"}
    explicit = nested | {"INDXSCHM": "EXPLICIT"}
    return full, {
        "any index name": ({"HPIX": index, "FRACGOOD": part}, explicit),
        "an unannounced index": ({"cell": index, "T": part}, nested),
        "an index of every pixel": ({"HPXPIXEL": every[::-1], "T": full[::-1]}, nested),
        "the index last": ({"T": part, "ipix": index * 1.0}, nested),
        "several columns": ({"PIXEL": index, "EBV": part[::-1], "FRACAREA": part}, explicit),
        "several maps": ({"I_STOKES": full, "Q_STOKES": 1 - full}, nested),
        "vector rows": ({"T": np.where(full, full, UNSEEN).reshape(3, -1)}, nested),
        "not numbers": ({"T": np.where(full, full, np.nan)}, nested),
        "a marker for no data": ({"T": np.where(full, full, 99)}, nested | {"BAD_DATA": 99}),
        "a range": ({"T": full[1:600]}, nested | {"FIRSTPIX": 1, "LASTPIX": 599}),
        "a frame in words": ({"T": full}, nested | {"COORDSYS": "Equatorial", "ORDERING": "nest"}),
        "DESI's keys": ({"HPXPIXEL": every, "FRACAREA": full}, {"HPXNSIDE": 8, "HPXNEST": True}),
    }


def test_healpix_tables(tmp_path):
    expected, files = healpix_files()
    for name, (columns, header) in files.items():
        path = write_table(tmp_path / "map.fits", columns, **header)
        np.testing.assert_array_equal(values(path, pixel_centres(8)), expected, name)
    path = write_table(path, {"PIX": np.flatnonzero(expected)}, NSIDE=8, ORDERING="NESTED")
    np.testing.assert_array_equal(values(path, pixel_centres(8)), expected > 0)


@pytest.mark.parametrize(
    ("stated", "frame"), [("GALACTIC", "galactic"), ("E", "barycentricmeanecliptic")]
)
def test_healpix_frames(tmp_path, stated, frame):
    longitude, latitude = pixel_centres(8, "ring")
    inside = (longitude > 20) & (latitude > 10)
    path = write_table(
        tmp_path / "m.fits", {"T": inside}, NSIDE=8, ORDERING="RING", COORDSYS=stated
    )
    centres = SkyCoord(longitude, latitude, unit="deg", frame=frame).icrs
    np.testing.assert_array_equal(values(path, (centres.ra.deg, centres.dec.deg)), inside)


def test_any_mask_may_be_gzipped(tmp_path, sky):
    (circle := tmp_path / "m.reg").write_text("icrs\ncircle(0,55,3)\n")
    polygons = write_polygons(tmp_path / "m.ply", [rectangle(0, 4, 52, 56)])
    pixels = write_table(
        tmp_path / "m.fits", {"T": pixel_centres(8)[0] > 0}, NSIDE=8, ORDERING="NEST"
    )
    for path in circle, polygons, pixels:
        (zipped := tmp_path / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        np.testing.assert_array_equal(values(zipped, sky), values(path, sky))
        assert describe(zipped).format == describe(path).format
        zipped.write_bytes(zipped.read_bytes()[:-20])
        with pytest.raises(InputError, match=r"truncated"):
            read_masks([zipped])


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("fk5\ncircle(1,2,3)\ncircle(1,2)\n", "line 3: 'circle.1,2.' is not a whole"),
        ("fk5\ncircle(1,2,3)\npanda(1,2,0,360,4,1,2,1)\n", "line 3"),
        ("fk5\ncircle(1,2,30p)\n", "sizes as angles"),
        ("fk5\ncircle(10,120,3)\n", "line 2"),
        ("circle(1,2,3)\n", "not in sky coordinates"),
        ("edges 0 ( 2 points/edge, 3 edges, 1 weight):\n0 0 1 0 2 0\n", "poly2poly"),
        ("polygon 5 ( 2 caps, 1 weight):\n0 0 1 0.5\n", "polygon 5 .* cut short"),
        ("ra dec z\n1 2 0.1\n", "is not a mask"),
        (({"UNIQ": [17, 99]}, {"PIXTYPE": "HEALPIX", "ORDERING": "NUNIQ"}), "ORDERING = NUNIQ"),
        (({"T": np.ones(12)}, {"NSIDE": 1}), "no ORDERING"),
        (({"T": np.ones(13)}, {"NSIDE": 1, "ORDERING": "RING"}), "holds 13 pixels"),
        (({"PIX": [1, 12], "T": [1.0, 1]}, {"NSIDE": 1, "ORDERING": "RING"}), "from 0 to 11"),
        (({"T": np.ones(12)}, {"NSIDE": 1, "ORDERING": "RING", "COORDSYS": "SGAL"}), "COORDSYS"),
    ],
)
def test_what_is_not_understood_is_refused(tmp_path, contents, cause):
    path = tmp_path / "mask"
    if isinstance(contents, str):
        path.write_text(contents)
    else:
        write_table(path, contents[0], **contents[1])
    with pytest.raises(InputError, match=cause):
        read_masks([path])


def test_a_catalogue_that_is_split_by_healpix_is_not_a_map(tmp_path):
    columns = {"RA": [1.0], "DEC": [2.0], "Z": [0.1]}
    assert describe(write_table(tmp_path / "g.fits", columns, HPXNSIDE=2, HPXNEST=True)) is None


def test_maps_that_healpy_wrote(data):
    longitude, latitude = pixel_centres(16)
    expected = (latitude > 30.001) & (longitude % 360 < np.degrees(2))
    clear = abs(latitude - 30) > 0.001
    paths = sorted(data.glob("more/healpy-maps/*"))
    assert len(paths) == 6
    for path in paths:
        frame = "galactic" if "_G" in path.name else "icrs"
        centres = SkyCoord(longitude, latitude, unit="deg", frame=frame).icrs
        found = inside_masks(directions_of(centres.ra.deg, centres.dec.deg), read_masks([path]))
        np.testing.assert_array_equal(found[clear], expected[clear], path.name)


def test_the_sky_less_the_vetoes_of_pscz(data):
    paths = [data / "more/mangle-holes" / name for name in ("allsky.pol", "hibpscz.exclude.pol")]
    assert covered_area(read_masks(paths)) == pytest.approx(29757, rel=1e-3)
