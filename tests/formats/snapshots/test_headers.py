"""The cosmology and units that snapshots state."""

import h5py
import numpy as np
import pytest

import biastui
from engine.cosmology.parameters import Cosmology
from engine.data import Particles
from engine.errors import InputError
from engine.formats.detect import open_source
from engine.formats.snapshots.gadget_hdf5 import write_snapshot
from engine.formats.source import Hints
from tests.support import simulation_files as files
from tests.support.gadget_files import write_binary, write_hdf5

BOX, A, H, KPC, MSUN = 200.0, 0.5, files.H, files.KPC, files.MSUN
GRID = (np.indices((16,) * 3).reshape(3, -1).T + 0.5) * BOX / 16
WAVE = np.sin(2 * np.pi * GRID / BOX) * [0, 0, 100]
OUT = files.Output(BOX, A, GRID, WAVE)


def restated(folder, group, stated):
    for path in folder.glob("*.h*5"):
        with h5py.File(path, "r+") as file:
            if group in file:
                file[group].attrs.update(stated)


def gadget(path, length=1e-3, mass=1e10, speed=A**0.5, datasets=(), **stated):
    """`datasets` has the attributes of the positions, velocities and masses."""
    masses = {1: np.full(len(GRID), OUT.particle_mass / mass)}
    options = {"box": BOX / length, "masses": masses, "redshift": 1.0, "HubbleParam": H}
    options |= {"Omega0": files.OMEGA_M} | stated
    write_hdf5(path, {1: GRID / length}, {1: WAVE / speed}, **options)
    with h5py.File(path, "r+") as file:
        for name, attributes in zip(
            ("Coordinates", "Velocities", "Masses"), datasets, strict=False
        ):
            file["PartType1"][name].attrs.update(attributes)
    return path


def gizmo(path, cm, grams, mass=1e10):
    stated = {"UnitLength_In_CGS": cm, "UnitMass_In_CGS": grams, "UnitVelocity_In_CGS": 1e7}
    stated |= {"Omega_Matter": 0.25, "Omega_Lambda": 0.75, "Omega_Baryon": 0.045}
    gadget(path, mass=mass, speed=100 * A**0.5, GIZMO_version=2022, **stated)
    with h5py.File(path, "r+") as file:
        del file["Header"].attrs["Omega0"]
    return path


def assert_in_our_units(path, **hints):
    source = open_source(path, Hints(**hints))
    (points,) = source.load().chunks(True)
    assert source.box == pytest.approx(BOX, rel=1e-5)
    np.testing.assert_allclose(points.positions, GRID, rtol=1e-5)
    np.testing.assert_allclose(points.velocities, WAVE, rtol=1e-5)
    np.testing.assert_allclose(points.weights, OUT.particle_mass / 1e10, rtol=1e-3)


def assert_distorted_by(command, path, expansion):
    """The first bin's power in redshift space, against a direct sum."""
    moved = GRID[:, 2] + WAVE[:, 2] / (100 * A * expansion)
    wanted = 2 * BOX**3 * abs(np.exp(-2j * np.pi * moved / BOX).mean()) ** 2
    found = command.json("power", path, "--mesh", 32, "--redshift-space", "--assignment", "tsc")
    assert found["power"][0] * found["modes"][0] == pytest.approx(wanted, rel=0.01)


@pytest.mark.parametrize("mass", [1.0, 1e10])
@pytest.mark.parametrize("divisor", [H, 1.0])
def test_gizmo_with_or_without_h_in_its_units(tmp_path, mass, divisor):
    path = gizmo(tmp_path / "g.hdf5", KPC / divisor, mass * MSUN / divisor, mass)
    assert_in_our_units(path)
    found = biastui.inspect(path)
    assert found.format == "GIZMO HDF5"
    assert found.cosmology == {"omega_m": 0.25, "omega_b": 0.045, "h": H, "omega_k": 0}


def test_headers_set_the_expansion_in_redshift_space(tmp_path, command):
    assert_distorted_by(
        command, gizmo(tmp_path / "g.h5", KPC, 1e10 * MSUN), (0.25 * 8 + 0.75) ** 0.5
    )
    open_universe = gadget(tmp_path / "o.h5", Omega0=0.3, OmegaLambda=0.0)
    assert_distorted_by(command, open_universe, (0.3 * 8 + 0.7 * 4) ** 0.5)
    files.swift(tmp_path, OUT)
    restated(tmp_path, "Cosmology", {"w_0": -0.7, "w_a": 0.0})
    assert_distorted_by(command, tmp_path / "box_0004", (0.3089 * 8 + 0.6911 * 2**0.9) ** 0.5)


@pytest.mark.parametrize(
    ("stated", "wanted"),
    [
        ({"OmegaLambda": 0.0}, {"omega_k": 0.7}),
        ({"OmegaLambda": 0.75}, {"omega_k": -0.05}),
        ({"OmegaLambda": 0.6991}, {"omega_k": 0}),
        ({"OmegaLambda": 0.7, "DarkEnergyParam": -0.8}, {"omega_k": 0, "w0": -0.8}),
        ({"E(z)": 3.1**0.5, "H(z)": 3.1**0.5 * 2.2685e-18}, {}),
    ],
)
def test_curvature_and_dark_energy_in_gadgets_header(tmp_path, stated, wanted):
    found = open_source(gadget(tmp_path / "s.h5", Omega0=0.3, **stated), Hints()).cosmology
    assert found == pytest.approx({"omega_m": 0.3, "h": H} | wanted)


def test_binary_headers_state_curvature_unless_they_are_all_zeros(tmp_path):
    def written(omega_m):
        options = {"box": BOX, "masses": {1: 1.0}, "omega_m": omega_m}
        return write_binary(tmp_path / "snap", {1: GRID}, {1: WAVE}, **options)

    assert open_source(written(0), Hints(box=BOX)).cosmology == {}
    whole = written(0.3).read_bytes()
    (tmp_path / "snap").write_bytes(whole[: 4 + 144] + bytes(8) + whole[4 + 152 :])
    assert open_source(tmp_path / "snap", Hints(box=BOX)).cosmology["omega_k"] == 0.7


@pytest.mark.parametrize(
    ("dark_energy", "wanted"),
    [
        ("dLambda = 0.6", {"omega_k": 0.0911}),
        ("", {"omega_k": 0.6911}),
        ("dQuintess = 0.6911", {"omega_k": 0, "w0": -0.5}),
        ("dOmegaDE = 0.6911\nw0 = -0.9\nwa = 0.1", {"omega_k": 0, "w0": -0.9, "wa": 0.1}),
    ],
)
def test_tipsys_parameters(tmp_path, dark_energy, wanted):
    pytest.importorskip("pynbody")
    path = tmp_path / files.tipsy(tmp_path, OUT)["path"]
    lines = (tmp_path / "run.param").read_text().splitlines()
    lines = [dark_energy if line.startswith("dLambda") else line for line in lines]
    (tmp_path / "run.param").write_text("\n".join(lines))
    found = open_source(path, Hints()).cosmology
    assert found == pytest.approx({"omega_m": 0.3089, "h": H} | wanted, abs=1e-4)


def test_swifts_neutrinos_count_as_matter_and_its_radiation_is_not_curvature(tmp_path):
    path = tmp_path / files.swift(tmp_path, OUT)["path"]
    stated = {"Omega_m": 0.3089, "Omega_nu_0": 0.00526, "M_nu_eV": [0.08], "deg_nu": [3.0]}
    stated |= {"Omega_r": 5e-5, "Omega_lambda": 0.58579, "Omega_k": 0.1, "w_0": -0.9, "w_a": 0.2}
    restated(tmp_path, "Cosmology", stated)
    wanted = {"omega_m": 0.31416, "omega_b": 0.05, "h": H, "omega_k": 0.1, "m_nu": 0.24}
    assert open_source(path, Hints()).cosmology == pytest.approx(wanted | {"w0": -0.9, "wa": 0.2})
    restated(tmp_path, "Cosmology", {"Omega_k": 0.0})
    with pytest.raises(InputError, match=r"other densities leave 0\.1"):
        open_source(path, Hints())


def test_an_expansion_rate_that_is_not_the_headers_own_is_refused(tmp_path):
    path = tmp_path / files.swift(tmp_path, OUT)["path"]
    rate = 100 * H * (0.3089 * 8 + 0.6911 * 2**0.9) ** 0.5  # for w = -0.7
    restated(tmp_path, "Cosmology", {"H [internal units]": rate})
    for wrong in (path, gadget(tmp_path / "s.h5", **{"H(z)": rate})):
        with pytest.raises(InputError, match=r"H/H0 = 1\.939 at z = 1, but .* 1\.778"):
            open_source(wrong, Hints())
    restated(tmp_path, "Cosmology", {"w_0": -0.7})
    assert open_source(path, Hints()).cosmology["w0"] == -0.7


def test_abacus_states_dark_energy_and_neutrinos(tmp_path):
    pytest.importorskip("abacusnbody.data")
    # The header of AbacusSummit's cosmology c002 at z = 0.5.
    stated = {"H0": 62.78, "Omega_M": 0.362858, "Omega_DE": 0.637142, "Omega_K": 0.0, "w0": -0.7}
    stated |= {"wa": -0.5, "Omega_Smooth": 0.001634, "omega_b": 0.02237, "HubbleNow": 1.43117757}
    out, path = files.Output(BOX, 2 / 3, GRID, WAVE), tmp_path / "halo_info/halo_info_000.asdf"

    def opened(**changed):
        files.abacus_file(path, out, {"x_L2com": GRID}, **stated | changed)
        return open_source(path, Hints(role="halos"))

    wanted = {"omega_m": 0.362858, "h": 0.6278, "omega_b": 0.056757, "omega_k": 0, "m_nu": 0.06}
    assert opened().cosmology == pytest.approx(wanted | {"w0": -0.7, "wa": -0.5}, rel=1e-4)
    assert not any("LCDM" in note for note in opened().notes)
    with pytest.raises(InputError, match=r"H/H0 = 1\.431"):
        opened(wa=0.0)


def test_our_snapshots_keep_their_whole_cosmology(tmp_path):
    beyond = {"w0": -0.8, "wa": 0.1, "omega_k": 0.05, "m_nu": 0.2}
    write_snapshot(tmp_path / "s.h5", Particles(GRID), BOX, 1.0, Cosmology(**beyond))
    assert open_source(tmp_path / "s.h5", Hints()).cosmology.items() >= beyond.items()


def scaled(*rows, names=("to_cgs", "h_scaling", "a_scaling")):
    return [dict(zip(names, row, strict=True)) for row in rows]


EAGLE = ("CGSConversionFactor", "h-scale-exponent", "aexp-scale-exponent")
FREE_OF_H = scaled((1e3 * KPC, 0, 1), (1e5, 0, 0), (MSUN, 0, 0))


@pytest.mark.parametrize(
    "options",
    [
        {
            "length": 1e-6,
            "mass": 1,
            "datasets": scaled((KPC / 1e3, -1, 1), (1e5, 0, 0.5), (MSUN, -1, 0)),
        },
        {"length": H, "mass": H, "speed": 1, "datasets": FREE_OF_H},
        {"length": H, "mass": H, "speed": 1, "datasets": FREE_OF_H, "UnitLength_in_cm": 1e3 * KPC},
        {
            "length": 2,
            "speed": A / 1e3,
            "datasets": scaled((1e3 * KPC, -1, 0), (100, 0, 1), names=EAGLE),
        },
        {
            "length": H / 1e3,
            "speed": A**0.5 / 1e3,
            "datasets": [{"units": "kpc"}, {"units": "m/s"}],
        },
    ],
)
def test_units_that_datasets_state(tmp_path, options):
    assert_in_our_units(gadget(tmp_path / "s.h5", **options))


def test_units_that_the_file_contradicts_are_refused(tmp_path):
    path = gadget(tmp_path / "s.h5", UnitLength_in_cm=KPC, datasets=FREE_OF_H)
    with pytest.raises(InputError, match="kpc/h by UnitLength_in_cm, but Mpc by the datasets"):
        open_source(path, Hints())
    gadget(path, length=H / 1e3, mass=1e10 * H, UnitLength_in_cm=KPC)
    with pytest.raises(InputError, match="mean density is that of units without h"):
        open_source(path, Hints())
    assert_in_our_units(path, length_unit="kpc", mass_unit="1e10 Msun")


def test_positions_in_units_of_the_box(tmp_path):
    path = gadget(tmp_path / "s.h5", length=BOX)
    assert_in_our_units(path, length_unit="box", box=BOX)
    with pytest.raises(InputError, match="state `box`"):
        open_source(path, Hints(length_unit="box"))
    restated(tmp_path, "Header", {"BoxSize": 1e3 * BOX})
    assert_in_our_units(path, length_unit="box", box=BOX)
    with pytest.raises(InputError, match="box is 200000, not 100"):
        open_source(path, Hints(length_unit="box", box=100))
    restated(tmp_path, "Header", {"UnitLength_in_cm": KPC})
    restated(tmp_path, "PartType1/Coordinates", {"units": "box"})
    assert_in_our_units(path)
