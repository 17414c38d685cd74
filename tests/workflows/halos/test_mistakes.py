"""Slips that users of `halos` make, each beside the healthy input that it resembles."""

import json

import h5py
import numpy as np
import pytest

import biastui
from tests.support import FIXTURES

H = 0.7
MASS = np.geomspace(1e8, 1e11, 13)  # Msun/h
DENSITY = 2e9 / MASS  # dn/dlnM in (h/Mpc)^3, so that there are 18 halos from 1e8 to 1e9


@pytest.fixture
def count(planck, tmp_path):
    """The halos in a (Mpc/h)^3 of the mean density, by a table with this header."""

    def run(mass, density, header=None):
        table = (mass, density)
        if header is not None:
            np.savetxt(table := tmp_path / "table.txt", np.c_[mass, density], header=header)
        model = {"mass_function": table, "cosmology": biastui.Cosmology(h=H), "power": planck}
        found = biastui.predict_halos(
            cell_size=500, redshift=9, deltas=0, mass_edges=[1e8, 1e9], **model
        )
        return found.bins[0]["mean_count"] / 500**3

    return run


@pytest.mark.parametrize(
    ("mass", "density", "header"),
    [
        (MASS, DENSITY, ""),
        (MASS[::-1], DENSITY[::-1], None),
        (MASS, DENSITY, "z = 9.0, spectral index 0.96\nM dn/dlnM"),
        (MASS, DENSITY, "M [Msun/h]  M*dn/dM [(h/Mpc)^3]"),
        (MASS, DENSITY / MASS, "M [Msun/h]  dn/dM [h^4/Mpc^3/Msun]"),
        (MASS, DENSITY / MASS, "m dndm"),
        (MASS, DENSITY / MASS, "M in Msun/h, and dn/dM in h^4 Mpc^-3 Msun^-1"),
        (MASS, DENSITY * np.log(10), "mass dndlog10m"),
        (MASS / H, DENSITY * H**3, "M [Msun]  dn/dlnM [1/Mpc^3]"),
        (MASS / H, DENSITY * H**3, "Masses in Msun, densities in Mpc^-3\nM dndlnM"),
        (MASS / H, DENSITY * H**4 / MASS, "M [M_sun]  dn/dM"),
        (MASS / 0.5, DENSITY * 0.5**3, "h = 0.5\nM (Msun)  dn/dlnM (cMpc^-3)"),
        (MASS / 1e10, DENSITY * 1e9, "M [1e10 Msun/h]  dn/dlnM [(Gpc/h)^-3]"),
        (np.log10(MASS / H), DENSITY * H**3 * np.log(10), "log10(M/Msun)  phi [Mpc^-3 dex^-1]"),
    ],
)
def test_a_mass_function_is_read_as_its_header_says(count, mass, density, header):
    assert count(mass, density, header) == pytest.approx(18, rel=2e-3)


@pytest.mark.parametrize(
    ("mass", "density", "header", "cause"),
    [
        (MASS, DENSITY, "M n(>M)", "cumulative"),
        (MASS, DENSITY, "M dn/dlogM", "either base"),
        (MASS, DENSITY, "z = 6\nM dn/dlnM", "is at z = 6"),
        (MASS, DENSITY / MASS, "", "of all matter"),
        (MASS, DENSITY * 100**3, None, "of all matter"),
        (np.tile(MASS, 2), np.append(DENSITY, DENSITY / 2), "", "several values"),
        (MASS[MASS > 2e8], DENSITY[MASS > 2e8], "", "extend the table"),
        (MASS, DENSITY[1:], None, "for each M"),
    ],
)
def test_another_kind_of_table_is_refused(count, mass, density, header, cause):
    with pytest.raises(biastui.InputError, match=cause):
        count(mass, density, header)


def test_a_prediction_is_at_its_calibrations_redshift(planck):
    path = FIXTURES / "calibration-version-1.json"
    stored = json.loads(path.read_text())
    options = {"cell_size": stored["cells"][0]["cell_size"], "calibration": path, "power": planck}
    assert biastui.predict_halos(**options).redshift == stored["redshift"] > 0
    assert biastui.predict_halos(redshift=0, **options).redshift == 0


def lognormal(side, rms, seed=0):
    density = np.exp(rms * np.random.default_rng(seed).standard_normal((side,) * 3))
    return density / density.mean()


def test_grids_and_redshifts_in_different_orders_are_refused(planck):
    grids = [lognormal(12, 3.5 / (1 + z), seed=z) for z in (10, 12, 7, 8)]
    options = {"holds": "density", "cell_size": 1, "output": "mean", "power": planck}
    biastui.populate_halos(grids, redshifts=[10, 12, 7, 8], **options)
    with pytest.raises(biastui.InputError, match="in the order of the grids"):
        biastui.populate_halos(grids, redshifts=[7, 8, 10, 12], **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"length_unit": "Mpc"}, "states none"),
        ({"redshifts": ()}, "states no redshift"),
        ({"out": "{z}.npy"}, "all redshifts"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(planck, options, cause):
    usual = {"holds": "density", "box": 12, "redshifts": 9, "power": planck}
    with pytest.raises(biastui.InputError, match=cause):
        biastui.populate_halos(lognormal(12, 0.3), **usual | options)


def test_a_grid_may_be_open_in_the_callers_notebook(planck, tmp_path):
    options = {"holds": "density", "box": 12, "redshifts": 9, "power": planck, "output": "mean"}
    with h5py.File(path := tmp_path / "grid.h5", "w") as file:
        file["density"] = lognormal(12, 0.3)
    with h5py.File(path) as file:
        dataset = file["density"]
        from_file, _ = biastui.populate_halos(path, **options)
        np.testing.assert_array_equal(from_file, biastui.populate_halos(dataset[:], **options)[0])


@pytest.fixture(scope="module")
def box(planck):
    """The hybrid's own halos, and a function that measures those that are `kept`."""
    density = lognormal(16, 0.35)
    model = {"box": 16, "mass_edges": [2e8, np.inf], "power": planck}
    (halos,), _ = biastui.populate_halos(
        density, holds="density", redshifts=9, output="halos", **model
    )

    def measure(kept, redshift=9):
        matter = biastui.Mesh(density, "ngp", centred=True)
        some = biastui.Halos(halos.positions[kept], halos.masses[kept])
        return biastui.measure_halos(
            matter, some, redshift=redshift, cells=16, sub_cells=1, **model
        )

    return halos.positions, measure


@pytest.mark.parametrize(
    ("low", "high", "where"),
    [((0, 0, 15), (16, 16, 16), "z = 15 "), ((0, 5, 0), (16, 6, 16), "y = 5 ")],
)
def test_a_catalogue_that_lacks_a_slab_is_refused(box, low, high, where):
    positions, measure = box
    with pytest.raises(biastui.InputError, match=f"no halos around {where}"):
        measure(((positions < low) | (positions >= high)).any(axis=1))


def test_an_abundance_far_from_the_mass_function_is_pointed_out(box):
    _, measure = box
    assert not any("Check the redshift" in note for note in measure(...).warnings)
    assert any("Check the redshift" in note for note in measure(..., redshift=16).warnings)


def test_the_file_that_is_not_a_mesh_of_counts_is_the_one_named(box, tmp_path):
    positions, _ = box
    np.save(tmp_path / "density.npy", lognormal(16, 0.35))
    np.save(tmp_path / "light.npy", np.histogramdd(positions, 16, [(0, 16)] * 3)[0])
    np.savetxt(tmp_path / "heavy.txt", positions, header="x y z")
    (tmp_path / "study.toml").write_text("""kind = "halos"
box = 16
redshift = 9
[halos]
matter = { path = "density.npy", window = "ngp", centred = true }
counts.light = { path = "light.npy", masses = [2e8, 1e9] }
counts.heavy = { path = "heavy.txt", length_unit = "Mpc/h", masses = [1e9, inf] }
""")
    with pytest.raises(biastui.InputError, match=r"heavy\.txt: is not a mesh of counts"):
        biastui.run_study(tmp_path / "study.toml")
