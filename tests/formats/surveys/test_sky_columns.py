"""The names, units and weights in catalogues on the sky, and tables of n(z)."""

import numpy as np
import pytest

from engine.errors import InputError
from engine.formats.surveys.galaxies import read_galaxies, read_randoms
from engine.formats.surveys.redshift_tables import read_redshift_table


@pytest.fixture
def file(tmp_path):
    def holding(text):
        (path := tmp_path / "table.txt").write_text(text)
        return path

    return holding


@pytest.mark.parametrize(
    "text",
    [
        "TARGET_RA,TARGET_DEC,Z\n150,30,0.1\n",
        "RA [h],Dec [arcmin],z\n10,1800,0.1\n",
        "ra (radians),dec (rad),z [km/s]\n2.61799388,0.52359878,29979.2458\n",
        "ra,dec,cz [m/s]\n150,30,29979245.8\n",
        "ra,dec,cz\ndeg,deg,km/s\n150,30,29979.2458\n",
    ],
)
def test_names_and_units(file, text):
    found = read_galaxies(file(text))
    np.testing.assert_allclose([found.ra, found.dec, found.redshift], [[150], [30], [0.1]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("ra,dec,z [Mpc]\n150,30,0.1\n", "is in Mpc"), ("ra [kpc],dec,z\n150,30,0.1\n", "in degrees")],
)
def test_units_of_another_quantity_are_refused(file, text, cause):
    with pytest.raises(InputError, match=cause):
        read_galaxies(file(text))


@pytest.mark.parametrize(
    ("names", "values", "keys", "weight"),
    [
        ("WEIGHT WEIGHT_FKP WEIGHT_SYS", "3 0.2 1.5", {}, 3),
        ("WEIGHT_FKP", "0.2", {}, None),
        ("WEIGHT_SYSTOT WEIGHT_CP WEIGHT_NOZ", "1.1 2 3", {}, 4.4),
        ("WEIGHT_SYSTOT WEIGHT_CP WEIGHT_NOZ", "1.1 2 1.5", {}, 3.3),
        ("WEIGHT WEIGHT_SYSTOT WEIGHT_CP WEIGHT_NOZ", "7 1.1 2 3", {}, 7),
        ("WEIGHT", "3", {"weights": ["weight"]}, 3),
        ("WEIGHT c", "3 50", {"completeness": ["c"]}, 2),
        ("WEIGHT", "3", {"choice": {"weight": "none"}}, None),
        ("WEIGHT", "3", {"choice": ["ra", "dec", "z"]}, 3),
    ],
)
def test_which_columns_are_the_weight(file, names, values, keys, weight):
    found = read_galaxies(file(f"ra dec z {names}\n150 30 0.1 {values}\n"), **keys).weights
    assert found is None if weight is None else found == pytest.approx([weight])


def test_randoms_may_have_redshifts_and_weights(file):
    found = read_randoms(file("ra dec z weight\n150 30 0.1 0.5\n151 31 0.2 1\n"))
    np.testing.assert_allclose([found.redshift, found.weights], [[0.1, 0.2], [0.5, 1]])
    for text in "ra dec\n150 30\n151 31\n", "ra dec z\n150 30 1\n151 31 1\n":
        assert np.isnan(read_randoms(file(text)).redshift).all()


@pytest.mark.parametrize(
    "text",
    [
        "0.25 2e-4\n0.15 3e-4\n",
        "# effective area (deg^2), effective volume (Mpc/h)^3: 2860.4 9974012.6\n"
        "# zcen,zlow,zhigh,nbar,wfkp,shell_vol,total weighted gals\n"
        "0.15 0.1 0.2 3e-4 0.25 7e5 210\n0.25 0.2 0.3 2e-4 0.33 2e6 400\n",
        "#area is 100square degrees\n#zmid zlow zhigh n(z) Nbin Vol_bin\n"
        "0.15 0.1 0.2 3e-4 210 7e5\n0.25 0.2 0.3 2e-4 400 2e6\n",
        "z_min,z_max,NZ\n0.1,0.2,3e-4\n0.2,0.3,2e-4\n",
    ],
)
def test_tables_of_nz_as_surveys_write_them(file, text):
    np.testing.assert_allclose(read_redshift_table(file(text)), [[0.15, 0.25], [3e-4, 2e-4]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0.1 1 2\n0.2 2 3\n", "names z and nbar"),
        ("0.1 1\n0.2 -2\n", "must be a density"),
        ("0.1 1\n0.1 2\n", "each of another redshift"),
        ("300 1\n400 2\n", "not a redshift"),
    ],
)
def test_impossible_tables_of_nz_are_refused(file, text, cause):
    with pytest.raises(InputError, match=cause):
        read_redshift_table(file(text))
