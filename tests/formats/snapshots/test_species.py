"""Which particles are the matter: neutrinos, subsamples and types that were not written."""

import h5py
import numpy as np
import pytest

import biastui
from engine.errors import InputError
from engine.field.lattices import is_sampled
from engine.formats.detect import open_source
from engine.formats.source import Hints
from tests.support.gadget_files import write_binary, write_hdf5

BOX, OMEGA_M, H = 100.0, 0.3, 0.7
TOTAL = 27.75366 * OMEGA_M * BOX**3  # 1e10 Msun/h


def two_types(path, rng, share, speed, count=512, redshift=0.0, writer=write_binary, **options):
    """Type 2 has a `share` of the mass, and a dispersion `speed` besides that of type 1."""
    positions = {1: rng.uniform(0, BOX, (512, 3)), 2: rng.uniform(0, BOX, (count, 3))}
    spreads = {1: 330 / (1 + redshift) ** 0.5}
    spreads[2] = np.hypot(spreads[1], speed or 0)
    stored = {
        k: rng.normal(0, spreads[k] * (1 + redshift) ** 0.5, x.shape) for k, x in positions.items()
    }
    masses = {1: (1 - share) * TOTAL / 512, 2: share * TOTAL / count}
    stored = {} if speed is None else stored
    return writer(path, positions, stored, box=BOX, masses=masses, redshift=redshift, **options)


@pytest.mark.parametrize(("m_nu", "redshift"), [(0.1, 0), (0.4, 0), (0.4, 3), (1.0, 1), (0.2, 127)])
def test_neutrinos_of_type_2_are_left_out_and_weighed(tmp_path, rng, m_nu, redshift):
    share, speed = m_nu / 93.14 / H**2 / OMEGA_M, 313 * (1 + redshift) / m_nu
    path = two_types(tmp_path / "snap", rng, share, speed, redshift=redshift)
    found = biastui.inspect(path)
    assert (found.count, found.cosmology["m_nu"], found.cosmology["omega_m"]) == (512, m_nu, 0.3)
    assert "type 2" in found.origins["m_nu"]
    assert "neutrinos, and are left out, so bias is relative to cold" in found.warnings[0]
    both = open_source(path, Hints(types=[1, 2]))
    assert (both.species, both.cosmology["m_nu"]) == ((512, 512), m_nu)


def test_the_user_supplies_what_weighing_neutrinos_needs(tmp_path, rng):
    path = two_types(tmp_path / "snap", rng, 0.02, 1200, omega_m=0)
    assert "state `m_nu`" in open_source(path, Hints(box=BOX)).notes[-1]
    assert open_source(path, Hints(box=BOX, omega_m=0.3, h=H)).cosmology == {"m_nu": 0.274}


def test_an_omega_m_of_cold_matter_alone_gains_the_neutrinos(tmp_path, rng):
    stated = {"Omega0": 0.294, "OmegaLambda": 0.7, "HubbleParam": H}
    path = two_types(tmp_path / "s.h5", rng, 0.02, 1200, writer=write_hdf5, **stated)
    wanted = {"omega_m": 0.3, "h": H, "omega_k": 0, "m_nu": 0.274}
    assert open_source(path, Hints()).cosmology == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("share", "speed", "count"),
    [(0.99, 600, 2000), (0.1, 0, 8), (0.16, 0, 512), (0.02, 0, 512), (0.5, None, 512)],
    ids=["zoom", "zoom's shell", "baryons", "a second cold kind", "no velocities"],
)
def test_other_particles_of_type_2_are_matter(tmp_path, rng, share, speed, count):
    path = two_types(tmp_path / "s.h5", rng, share, speed, count, writer=write_hdf5, HubbleParam=H)
    source = open_source(path, Hints())
    assert (source.species, "m_nu" in source.cosmology) == ((512, count), False)


def test_a_type_2_that_may_be_neutrinos_must_be_chosen(tmp_path, rng):
    path = two_types(tmp_path / "s.h5", rng, 0.01, None, writer=write_hdf5)
    with pytest.raises(InputError, match=r"whether they are neutrinos; state `types`"):
        open_source(path, Hints())
    assert open_source(path, Hints(types=[1])).species == (512,)


def swift(path, rng, counts, fractions=None, unwritten=(), unplaced=()):
    """Particles of unit mass. A subsample's header counts only those that it kept."""
    totals = [counts.get(kind, 0) for kind in range(7)]
    with h5py.File(path, "w") as file:
        header = file.create_group("Header").attrs
        header.update(Code="SWIFT", BoxSize=[BOX / H] * 3, Redshift=[0.0], MassTable=np.zeros(7))
        header["NumPart_ThisFile"] = [0 if k in unwritten else n for k, n in enumerate(totals)]
        header["NumPart_Total"] = np.mod(totals, 2**32)
        header["NumPart_Total_HighWord"] = np.right_shift(totals, 32)
        header["CanHaveTypes"] = [int(kind in counts) for kind in range(7)]
        if fractions:
            header["SubSampleFractions"] = np.array([fractions.get(k, 1) for k in range(7)], "f4")
        file.create_group("Cosmology").attrs.update(h=[H], Omega_m=[OMEGA_M])
        units = {"length in cgs (U_L)": 3.0857e24, "mass in cgs (U_M)": 1.989e43}
        units["time in cgs (U_t)"] = 3.0857e19
        file.create_group("Units").attrs.update({f"Unit {k}": [v] for k, v in units.items()})
        for kind in set(counts) - set(unwritten):
            file[f"PartType{kind}/Masses"] = np.ones(counts[kind])
            if kind not in unplaced:
                file[f"PartType{kind}/Coordinates"] = rng.uniform(0, BOX / H, (counts[kind], 3))
    return path


def test_a_subsample_is_weighted_up_and_has_shot_noise(tmp_path, rng):
    path = swift(tmp_path / "s.h5", rng, {1: 1000, 4: 512, 6: 9}, {1: 0.01, 2: 0, 6: 0.5})
    source = open_source(path, Hints(role="matter"))
    dark, stars = (chunk.weights.sum() for chunk in source.load().chunks(False))
    assert (dark / H, stars / H) == pytest.approx((100_000, 512))
    assert is_sampled(source.load())
    assert not is_sampled(open_source(path, Hints(types=[4])).load())
    assert "1% of type 1" in source.notes[-1]
    assert "type 6 are neutrinos" in source.notes[0]


@pytest.mark.parametrize(
    ("options", "species"),
    [
        ({"unwritten": [5, 6]}, (300, 512, 40)),
        ({"unwritten": [0]}, (512,)),
        ({"unplaced": [4]}, (512,)),
        ({"unwritten": [0, 4, 5, 6]}, (512,)),
    ],
)
def test_types_that_were_switched_off(tmp_path, rng, options, species):
    path = swift(tmp_path / "s.h5", rng, {0: 300, 1: 512, 4: 40, 5: 3, 6: 64}, **options)
    source = open_source(path, Hints(role="matter"))
    assert source.species == species
    assert sum(chunk.count for chunk in source.load().chunks(False)) == sum(species)
    assert any("were not written" in note for note in source.notes)


@pytest.mark.parametrize(("dark", "fractions"), [(512, None), (2048**3, None), (0, {1: 0})])
def test_a_snapshot_without_its_dark_matter_is_not_the_matter(tmp_path, rng, dark, fractions):
    path = swift(tmp_path / "s.h5", rng, {0: 300, 1: dark, 4: 40}, fractions, unwritten=[1])
    with pytest.raises(InputError, match="dark matter was not written"):
        open_source(path, Hints(role="matter"))
    assert open_source(path, Hints(role="matter", types=[0])).species == (300,)
    assert open_source(path, Hints(role="tracer")).species == (300, 40)
