import numpy as np
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from astropy_healpix import HEALPix

from engine.counts_in_cells.directions import directions_of
from engine.counts_in_cells.footprint.masks import inside_masks
from engine.errors import InputError
from engine.formats.surveys.galaxies import read_galaxies
from engine.formats.surveys.masks import read_masks, write_rectangles


@pytest.fixture
def sky(rng):
    """Right ascensions from -8 to 8, and declinations from 50 to 60."""
    return rng.uniform(-8, 8, 20_000), rng.uniform(50, 60, 20_000)


def inside(paths, sky):
    return inside_masks(directions_of(*sky), read_masks(paths))


def test_mangle_polygons(tmp_path, sky):
    ra, dec = sky
    write_rectangles(path := tmp_path / "m.ply", np.array([[-5, 2, 51, 53], [3, 4, 52, 59.5]]))
    expected = ((abs(ra + 1.5) < 3.5) & (abs(dec - 52) < 1)) | (
        (abs(ra - 3.5) < 0.5) & (abs(dec - 55.75) < 3.75)
    )
    np.testing.assert_array_equal(inside([path], sky), expected)
    path.write_text(path.read_text().replace("1 weight", "0.4 weight", 1))
    assert set(read_masks([path])[0](directions_of(*sky))) == {0, 0.4, 1}
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:6]))
    with pytest.raises(InputError, match="truncated"):
        read_masks([path])


def test_mangle_polygons_in_fits_honour_the_caps_in_use(tmp_path, sky):
    caps = [[[0, 0, 1], [0, 1, 0], [1, 0, 0], [0, 0, 0]]]
    columns = {"XCAPS": caps, "CMCAPS": [[1 - np.sin(np.radians(56)), 1e-9, -1 + 0.54, 0]]}
    Table(columns | {"NCAPS": [3], "WEIGHT": [1.0], "USE_CAPS": [0b101]}).write(
        path := tmp_path / "m.fits"
    )
    expected = (sky[1] > 56) & (directions_of(*sky)[:, 0] < 0.54)
    np.testing.assert_array_equal(inside([path], sky), expected)


def test_ds9_regions_and_vetoes(tmp_path, sky):
    (area := tmp_path / "a.reg").write_text('icrs\ncircle(0,55,3)\n-circle(359,55,1800")\n')
    (veto := tmp_path / "v.reg").write_text("icrs\n-polygon(1,54,3,54,3,56,1,56)\n")
    points = SkyCoord(*sky, unit="deg")
    far, near = (points.separation(SkyCoord(ra, 55, unit="deg")).deg for ra in (0, 359))
    expected = (far < 3) & (near > 0.5) & ~((abs(sky[0] - 2) < 1) & (abs(sky[1] - 55) < 1))
    assert np.mean(inside([area, veto], sky) != expected) < 2e-3
    area.write_text("image\ncircle(10,10,3)\n")
    with pytest.raises(InputError, match="sky coordinates"):
        read_masks([area])


@pytest.mark.parametrize(
    ("order", "frame", "partial"), [("ring", "C", False), ("nested", "G", True)]
)
def test_healpix_maps(tmp_path, sky, order, frame, partial):
    grid = HEALPix(256, order)
    centres = SkyCoord(
        *grid.healpix_to_lonlat(np.arange(grid.npix)), frame="galactic" if frame == "G" else "icrs"
    )
    middle = SkyCoord(0, 55, unit="deg")
    covered = centres.separation(middle) < 3 * units.deg
    columns = (
        {"PIXEL": np.flatnonzero(covered)[::-1], "SIGNAL": np.ones(covered.sum())}
        if partial
        else {"T": np.where(covered, 1, -1.6375e30).reshape(-1, 1024)}
    )
    Table(columns, meta={"NSIDE": 256, "ORDERING": order.upper(), "COORDSYS": frame}).write(
        path := tmp_path / "h.fits"
    )
    distance = SkyCoord(*sky, unit="deg").separation(middle).deg
    clear = abs(distance - 3) > 0.25
    np.testing.assert_array_equal(inside([path], sky)[clear], distance[clear] < 3)


def test_catalogues_in_text_and_fits(tmp_path):
    (text := tmp_path / "g.csv").write_text(
        "RA,Dec,z,zspec,tsr\n10,-5,17.2,0.5,0.25\n20,6,18.1,,0\n"
    )
    galaxies = read_galaxies(text, completeness=["tsr"])
    np.testing.assert_array_equal(
        [galaxies.redshift, galaxies.weights], [[0.5, np.nan], [4, np.nan]]
    )
    columns = [
        fits.Column("ALPHA", "1E", "rad", dim="(1)", array=np.radians([[10], [20]])),
        fits.Column("DELTA", "D", "deg", array=[-5, 6]),
        fits.Column("cz", "J", array=[29979, 59958]),
    ]
    fits.BinTableHDU.from_columns(columns).writeto(path := tmp_path / "g.fits")
    galaxies = read_galaxies(path)
    np.testing.assert_allclose(
        [galaxies.ra, galaxies.dec, galaxies.redshift], [[10, 20], [-5, 6], [0.1, 0.2]], rtol=1e-5
    )
    path.write_bytes(path.read_bytes()[:5770])
    with pytest.raises(InputError, match="truncated"):
        read_galaxies(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ra dec z\n10 5 12000\n", "not a redshift"),
        ("ra dec cz\n10 5 0.04\n", "not cz"),
        ("ra dec z\n5 170 0.1\n", "swapped"),
        ("ra dec z\n5 17 0.1\n5 17 about0.1\n", "line 3"),
        ("ra dec mag\n5 17 18\n", "no column of redshifts"),
    ],
)
def test_impossible_catalogues_are_refused(tmp_path, text, cause):
    (path := tmp_path / "g.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_galaxies(path)


def test_sexagesimal_angles(tmp_path):
    (path := tmp_path / "g.tsv").write_text(
        "Name\tRAJ2000\tDEJ2000\tz\nA\t12 30 00.0\t-00 30 36\t0.1\nB\t01:00:36\t+45:00:00\t0.2\n"
    )
    galaxies = read_galaxies(path)
    np.testing.assert_allclose([galaxies.ra, galaxies.dec], [[187.5, 15.15], [-0.51, 45]])
    path.write_text(path.read_text() + "C\t187.5\t3.2\t0.1\n")
    with pytest.raises(InputError, match="line 4"):
        read_galaxies(path)
