"""What a file states stays with the field that the API reads from it."""

import pickle

import numpy as np
import pytest
from astropy import units

import biastui
from biastui import Cosmology, InputError

COSMOLOGY = Cosmology(omega_m=0.28, w0=-0.8)
JOB = {"box": 200, "cutoffs": [0.2]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, planck):
    out = tmp_path_factory.mktemp("early")
    recipe = {"box": 200, "particles": 32, "steps": 3, "redshift": 0.5, "realisations": 1}
    biastui.simulate_suite(out, seed=4, snapshots=True, cosmology=COSMOLOGY, power=planck, **recipe)
    return out / "boxes" / "0"


@pytest.mark.parametrize("name", ["snapshot.hdf5", "matter-modes.hdf5"])
def test_the_redshift_and_cosmology_of_a_file_reach_the_fit(folder, planck, name):
    matter, initial = biastui.read(folder / name), biastui.read(folder / "ics.hdf5")
    measurement = pickle.loads(pickle.dumps(biastui.measure(matter, initial=initial, **JOB)))
    result = biastui.fit(measurement, power=planck)
    found = result.redshift, result.cosmology.omega_m, result.cosmology.w0
    assert found == pytest.approx((0.5, 0.28, -0.8))
    assert result.growth_theory == pytest.approx(result.growth.value, rel=0.05)
    with pytest.raises(InputError, match=r"omega_m = 0\.28, but you"):
        biastui.fit(measurement, cosmology=Cosmology(), power=planck)


def test_arguments_that_contradict_a_file_are_refused(folder):
    modes = biastui.read(folder / "matter-modes.hdf5")
    with pytest.raises(InputError, match="its box is 200 Mpc/h, not 400"):
        biastui.power(modes, box=400)
    with pytest.raises(InputError, match=r"is at z = 0\.5, but"):
        biastui.measure(modes, redshift=0, **JOB)
    with pytest.raises(InputError, match=r"ics\.hdf5: is at z = 127"):
        biastui.measure(modes, tracers={"early": biastui.read(folder / "ics.hdf5")}, **JOB)
    halos = biastui.read(folder / "halos.txt", "halos")
    with pytest.raises(InputError, match=r"is at z = 0\.5, but"):
        biastui.measure_halos(modes, halos, box=200, redshift=2, cells=4)
    with pytest.raises(InputError, match=r"is at z = 0\.5, but"):
        biastui.biasing_function(halos, 20, redshift=2)
    with pytest.raises(InputError, match=r"has w0 = -0\.8"):
        biastui.measure(modes, cosmology=Cosmology(omega_m=0.28, w0=-1.2), **JOB)


def test_redshift_space_is_the_same_in_the_api_and_the_command(command, folder):
    path = folder / "snapshot.hdf5"
    expected = command.json("power", path, "--mesh", 16, "--redshift-space")["quadrupole"]
    found = biastui.power(biastui.read(path), box=200, mesh=16, redshift_space=True)
    assert found.quadrupole == pytest.approx(expected, rel=1e-4)


def test_measurements_of_two_cosmologies_are_not_pooled(rng, planck):
    points = rng.uniform(0, 200, (2, 4096, 3))
    cosmologies = Cosmology(), Cosmology(sigma8=0.8)
    suite = [
        biastui.measure(x, cosmology=c, **JOB) for x, c in zip(points, cosmologies, strict=True)
    ]
    with pytest.raises(InputError, match="a suite shares one cosmology"):
        biastui.fit(suite, power=planck)


def test_units_and_masks_on_arrays_are_not_dropped(rng):
    positions, masses = rng.uniform(0, 200, (50, 3)), np.geomspace(1e13, 1e15)
    with pytest.raises(InputError, match="masses must carry no unit"):
        biastui.Halos(positions, masses * units.Msun)
    with pytest.raises(InputError, match="masses must have no masked values"):
        biastui.Halos(positions, np.ma.masked_greater(masses, 1e14))
    with pytest.raises(InputError, match="positions must carry no unit"):
        biastui.Particles(positions * units.Mpc)
    assert len(biastui.Halos(positions, np.ma.masked_invalid(masses)).masses) == 50


def test_a_wildcard_in_a_path_is_explained(command, tmp_path):
    assert "{id}" in command.refusal("inspect", tmp_path / "*" / "halos.txt")
