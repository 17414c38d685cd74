"""VELOCIraptor's catalogues, as its WriteProperties lays them out, and Rockstar's bound masses."""

import h5py
import numpy as np
import pytest

import biastui
from engine.errors import InputError
from engine.formats.detect import open_source
from engine.formats.source import Hints

H, A, BOX = 0.7, 0.5, 100.0
POSITIONS = np.array([[10.0, 20, 30], [11, 20, 30], [40, 50, 60]])
MASSES, PARENTS = np.array([1e13, 1e12, 2e13]), np.array([-1, 1, -1])
PARTS = (slice(0, 2), slice(2, 2), slice(2, 3))


def properties(comoving):
    """The columns, and what the files of units and of the simulation hold."""
    length, mass = (1e3, 1e-10) if comoving else (1e3 * A / H, 1e-10 / H)
    columns = {"ID": np.arange(1, 4), "hostHaloID": PARENTS, "Mvir": MASSES * mass}
    columns |= {"Mass_200crit": 0.8 * MASSES * mass}
    columns |= dict(zip(("Xc", "Yc", "Zc"), POSITIONS.T * length, strict=True))
    columns |= dict(zip(("VXc", "VYc", "VZc"), POSITIONS.T, strict=True))
    units = {"Cosmological_Sim": 1, "Comoving_or_Physical": comoving, "Length_unit_to_kpc": 1.0}
    units |= {"Velocity_unit_to_kms": 2.0, "Mass_unit_to_solarmass": 1e10}
    run = {"ScaleFactor": A, "h_val": H, "Omega_m": 0.3, "Omega_Lambda": 0.7, "w_of_DE": -0.9}
    return columns, units, run | {"Period": BOX * length, "Hubble_unit": 0.1}


def in_hdf5(folder, comoving):
    columns, units, run = properties(comoving)
    for index, rows in enumerate(PARTS):
        with h5py.File(folder / f"snap.properties.{index}", "w") as file:
            file.update({name: values[rows] for name, values in columns.items()})
            file.update(File_id=[index], Num_of_files=[3], Total_num_of_groups=[3])
            file["Num_of_groups"] = [rows.stop - rows.start]
            file.attrs.update(units, Period=run["Period"], Time=A)
            for group, stated in (("UnitInfo", units), ("SimulationInfo", run)):
                texts = {name: np.bytes_(f"{value:f}") for name, value in stated.items()}
                file.create_group(group).attrs.update(texts)


def in_text(folder, comoving):
    columns, units, run = properties(comoving)
    names = " ".join(f"{name}({place})" for place, name in enumerate(columns, 1))
    for index, rows in enumerate(PARTS):
        header = f"{index} 3\n{rows.stop - rows.start} 3\n{names} "
        values = np.column_stack([*columns.values()])[rows]
        np.savetxt(folder / f"snap.properties.{index}", values, "%.10g", header=header, comments="")
    for ending, stated in (("units", units), ("siminfo", run)):
        lines = [f"{name} : {value}\n" for name, value in stated.items()]
        (folder / f"snap.{ending}").write_text("".join(lines))


@pytest.mark.parametrize("comoving", [0, 1])
@pytest.mark.parametrize("write", [in_hdf5, in_text])
def test_velociraptor(tmp_path, write, comoving):
    write(tmp_path, comoving)
    (tmp_path / "snap.catalog_groups.0").touch()
    for path in (tmp_path, tmp_path / "snap.properties", tmp_path / "snap.properties.1"):
        source = open_source(path, Hints(role="halos"))
        assert (source.box, source.redshift) == pytest.approx((BOX, 1))
    assert source.cosmology == pytest.approx({"omega_m": 0.3, "omega_k": 0, "h": H, "w0": -0.9})
    np.testing.assert_allclose(source.load().positions, POSITIONS[[0, 2]])
    np.testing.assert_allclose(source.load().masses, [1e13, 2e13])
    np.testing.assert_allclose(biastui.read(path, "halos", mass="200c").masses, [8e12, 1.6e13])
    np.testing.assert_allclose(biastui.read(path, "tracer").velocities, 2 * POSITIONS)
    with pytest.raises(InputError, match=r"you stated .*Mpc/h"):
        open_source(path, Hints(length_unit="Mpc/h"))
    (tmp_path / "snap.properties.2").unlink()
    with pytest.raises(InputError, match=r"snap\.properties\.2 is missing"):
        open_source(path, Hints())


def test_velociraptors_text_needs_its_units(tmp_path):
    in_text(tmp_path, 1)
    (tmp_path / "snap.units").unlink()
    with pytest.raises(InputError, match=r"copy the \.units"):
        open_source(tmp_path, Hints())


@pytest.mark.parametrize("version", ["Rockstar", "Rockstar-Galaxies"])
def test_rockstars_two_outputs_both_give_bound_masses(tmp_path, version):
    ending = f"#{version} Version: 0.99.9\n"
    (listed := tmp_path / "out_0.list").write_text(
        f"#ID DescID Mvir Vrms X Y Z Mvir_all\n{ending}1 -1 9e12 90 1 2 3 1e13\n"
    )
    (direct := tmp_path / "halos_0.0.ascii").write_text(
        f"#id num_p mvir mbound_vir x y z\n{ending}1 100 1e13 9e12 1 2 3\n"
    )
    for path, total in ((listed, "Mvir_all"), (direct, "mvir")):
        masses = [biastui.read(path, "halos", mass=name).masses[0] for name in (None, "vir", total)]
        assert masses == [9e12, 9e12, 1e13]
