"""Whatever a table states of its units, box, time and cosmology is used or refused."""

import json

import h5py
import numpy as np
import pyarrow as pa
import pytest
from astropy import units as u
from astropy.io import fits
from astropy.table import QTable, Table
from pyarrow import parquet

import biastui
from engine.errors import InputError
from engine.formats.detect import open_source
from engine.formats.metadata.units import LENGTH, MASS, VELOCITY, named_unit
from engine.formats.source import Hints

H, REDSHIFT, BOX = 0.7, 1.0, 10.0
ROWS = np.array([[1.5, 2.5, 3.5, 1e13], [4.5, 5.5, 6.5, 2e13]])
IN_KPC = ROWS * [1e3, 1e3, 1e3, 1e-10]  # kpc/h and 1e10 Msun/h
WITHOUT_H = ROWS * [1e3, 1e3, 1e3, 1] / H  # kpc and Msun
PHYSICAL = WITHOUT_H * [0.5, 0.5, 0.5, 1]
LOGARITHMS = np.c_[ROWS[:, :3], np.log10(ROWS[:, 3])]
NAMES = ["x", "y", "z", "mass"]


def halos_in(path, **hints):
    halos = open_source(path, Hints(role="halos", **{"h": H} | hints)).load()
    return np.c_[halos.positions, halos.masses]


@pytest.fixture
def text(tmp_path):
    def write(header, rows=ROWS, separator=" "):
        np.savetxt(path := tmp_path / "t.txt", rows, "%.12g", separator, header=header, comments="")
        return path

    return write


@pytest.fixture
def hdf5(tmp_path):
    def write(rows, attributes):
        with h5py.File(path := tmp_path / "t.h5", "w") as file:
            file["run/halos/pos"], file["run/halos/mass"] = rows[:, :3], rows[:, 3]
            for place, stated in attributes.items():
                node = file[place] if place in file else file.create_group(place)
                node.attrs.update(stated)
        return path

    return write


@pytest.mark.parametrize(
    ("units", "size", "names"),
    [
        (LENGTH, 1, r"Mpc/h|h^-1 cMpc|Mpc h**-1|Mpc.h-1|$h^{-1}\,{\rm Mpc}$|Mpch|hinvMpc"),
        (LENGTH, 1, "Mpccm/h|Mpc / littleh|comoving Mpc/h|Mpc a h**-1|h⁻¹ Mpc"),
        (LENGTH, 0.7e-3, "kpc|ckpc|1e-3 Mpc|1000 pc|3.0857e21 cm|kiloparsecs"),
        (LENGTH, 1.4, "pMpc|physical Mpc|Mpc (proper)"),
        (LENGTH, 10, "box|box units|units of the box size|Lbox"),
        (MASS, 1e10, "1e10 Msun/h|10^10 h^-1 Msun|h^-1 10^{10} M_sun|10**10 Msol/h"),
        (MASS, 0.7e10, "1e+10 solMass|10+10solMass|1.989e43 g"),
        (MASS, 0.7, r"Msun|M_\odot|M☉|solar masses"),
        (MASS, 1 / 0.7, "h^-2 Msun|Msun/h^2"),
        (VELOCITY, 1, "km/s|km s-1|km.s**-1|kms|km / s (physical, peculiar)"),
        (VELOCITY, 1e-5, "cm/s"),
    ],
)
def test_units_as_they_are_spelt(units, size, names):
    for name in names.split("|"):
        found = named_unit(name, units, H, redshift=REDSHIFT, box=BOX)
        assert found.size == pytest.approx(size), name


@pytest.mark.parametrize("name", ["Mpc^3", "1/Mpc", "h/Mpc", "Msun", "Mpc/h70", "ly", "0 Mpc", ""])
def test_what_is_not_a_length(name):
    with pytest.raises(InputError, match="unknown unit of length"):
        named_unit(name, LENGTH, H)


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("x_kpc y_kpc z_kpc mass_Msun", WITHOUT_H),
        ("x_ckpc_h y_ckpc_h z_ckpc_h M_1e10Msunh", IN_KPC),
        ("x/kpc y/kpc z/kpc M/Msun", WITHOUT_H),
        ("x/(kpc/h) y/(kpc/h) z/(kpc/h) m/(1e10Msun/h)", IN_KPC),
        ("x[kpc/h] y[Mpc/h] z[Mpc] mass", ROWS * [1e3, 1, 1 / H, 1]),
        ("x y z [kpc/h] mass [1e10 Msun/h]", IN_KPC),
        ("x(1) [kpc] y(2) [kpc] z(3) [kpc] Mvir(4) [Msun]", WITHOUT_H),
        ("x y z mass\n[kpc] [kpc] [kpc] [Msun]", WITHOUT_H),
        ("x y z mass\n- - - Msun", ROWS / [1, 1, 1, H]),
        ("x y z mass\nkpc/h kpc/h kpc/h 1e10 Msun/h", IN_KPC),
        ("# x y z mass\n# Units: positions in kpc/h, masses in 1e10 Msun/h", IN_KPC),
        ("# Units: kpc/h, 1e10 Msun/h\n# x y z mass", IN_KPC),
        ("# x y z mass\n# x, y, z in kpc; mass in Msun", WITHOUT_H),
        ("# x y z mass\n# x,y,z: halo centre (kpc)\n# mass: virial mass (Msun)", WITHOUT_H),
        ("# length_unit = kpc/h\n# mass_unit = 1e10 Msun/h\n# x y z mass", IN_KPC),
        ("# UnitLength_in_cm = 3.085678e21\n# UnitMass_in_g = 1.989e43\nx y z m", IN_KPC),
        ("# All lengths are in kpc and all masses in solar masses.\nx y z mass", WITHOUT_H),
        ("# z = 1\nx[pkpc] y[pkpc] z[pkpc] mass[Msun]", PHYSICAL),
        ("# a = 0.5\n# Positions in kpc (physical), masses in Msun\nx y z mass", PHYSICAL),
        ("# a = 0.5. Positions are physical.\nx[kpc] y[kpc] z[kpc] mass[Msun]", PHYSICAL),
        ("# redshift 1\nx(physical) y(physical) z(physical) m", ROWS * [0.5, 0.5, 0.5, 1]),
        ("x(comoving) y(comoving) z(comoving) mass", ROWS),
        ("# Box size: 10 Mpc/h\n# positions in box units\nx y z m", ROWS / [10, 10, 10, 1]),
        ("# Lengths in Mpc/h, M in Msun\nx y z mass", ROWS / [1, 1, 1, H]),
        ("# i x y z mass\n# x y z in kpc/h", np.c_[[1, 2], ROWS * [1e3, 1e3, 1e3, 1]]),
        ("x_kpc x y z mass", np.c_[WITHOUT_H[:, 0], ROWS]),
        ("x y z log10M", LOGARITHMS),
        ("x y z log_Mvir", LOGARITHMS),
        ("x y z log10(M/Msun)", LOGARITHMS - [0, 0, 0, np.log10(H)]),
        ("x y z log(Mvir) [Msun/h]", LOGARITHMS),
        ("x y z mass[log10(Msun/h)]", LOGARITHMS),
        ("# masses in log10(Msun/h)\nx y z mass", LOGARITHMS),
    ],
)
def test_units_in_text(text, header, rows):
    np.testing.assert_allclose(halos_in(text(header, rows)), ROWS)


@pytest.mark.parametrize(
    "comment",
    [
        "Particle mass: 1e10 Msun/h",
        "Halos with M > 1e12 Msun/h, in a 1000 Mpc/h box",
        "mass cut (1e12 Msun/h)",
        "Softening length in kpc/h; stellar masses in Msun",
        "Force resolution = 5 kpc/h",
        "Units: Positions in Mpc/h\n# Units: Distances, Lengths, and Radii in kpc/h",
        "Radii in physical kpc",
        "RSD: False",
        "Units: Mpc/h; positions in real space, and s in redshift space",
        "k in h/Mpc, densities in Msun/Mpc^3, H0 in km/s/Mpc",
        "Positions are comoving, not physical",
        "Initial conditions at z = 99; z_init = 99",
        "columns: x=0 y=1 z=2",
        "Slice 0.2 < z < 0.4, or z = 0.2-0.4",
        "Written 2026-05-02 12:30, L = 3 levels, N = 512^3",
    ],
)
def test_other_comments_state_nothing(text, comment):
    path = text(f"# {comment}\n# x y z mass")
    source = open_source(path, Hints(role="halos"))
    assert (source.redshift, source.cosmology) == (None, {})
    np.testing.assert_allclose(halos_in(path), ROWS)


@pytest.mark.parametrize(
    ("header", "hints", "cause"),
    [
        ("x[kpc/h] y z mass", {"length_unit": "Mpc/h"}, "kpc/h according to .* you stated Mpc/h"),
        ("# masses in Msun/h\nx y z mass", {"mass_unit": "Msun"}, "leave out `mass_unit`"),
        ("x[ly] y[ly] z[ly] mass", {}, "unknown unit of length 'ly'"),
        ("# positions in code units\nx y z mass", {}, "unknown unit of length 'code units'"),
        ("# Units: positions in cubits\nx y z mass", {}, "unknown unit of length 'cubits'"),
        ("# Positions are in redshift space\nx y z mass", {}, "needs real-space positions"),
        ("# RSD: True\nx y z mass", {}, "needs real-space positions"),
        ("# positions in kpc\n# positions in Mpc\nx y z mass", {}, "'kpc or mpc'"),
        ("x[pMpc] y[pMpc] z[pMpc] mass", {}, "state `redshift`"),
        ("x y z mass", {"length_unit": "box"}, "state `box`"),
        ("# z = 1, a = 1\nx y z mass", {}, "both z = 1 and z = 0"),
        ("# Lbox = 20 Mpc/h\nx y z mass", {"box": 10}, "its box is 20"),
        ("# BoxSize = 20\nx y z mass", {"box": 10}, "BoxSize = 20"),
    ],
)
def test_what_cannot_be_used_is_refused(text, header, hints, cause):
    with pytest.raises(InputError, match=cause):
        halos_in(text(header), **hints)


def test_a_user_may_repeat_a_unit_explain_it_or_add_its_h(text):
    in_kpc = {"length_unit": "kpc/h", "mass_unit": "1e10 Msun/h"}
    for header in ("x[kpc/h] y z mass", "x[code] y z mass[code]", "x[kpc] y z mass"):
        np.testing.assert_allclose(halos_in(text(header, IN_KPC), **in_kpc), ROWS)
    assert "is over h" in open_source(text(header), Hints(length_unit="kpc/h")).notes[0]
    for header in ("x[pkpc] y z mass", "x(physical) y z mass"):
        path, stated = text(header, PHYSICAL), {"length_unit": "kpc", "mass_unit": "Msun"}
        np.testing.assert_allclose(halos_in(path, redshift=1, **stated), ROWS)
    logs = text("x y z mass", LOGARITHMS / [10, 10, 10, 1])
    stated = {"length_unit": "box", "box": 10, "mass_unit": "log10 Msun/h"}
    np.testing.assert_allclose(halos_in(logs, **stated), ROWS)


def test_renamed_columns_keep_their_units(text):
    path = text("a[kpc] b[kpc] c[kpc] d[Msun]", WITHOUT_H)
    for columns in (NAMES, {"position": 0, "mass": "d"}):
        np.testing.assert_allclose(halos_in(path, columns=columns), ROWS)
    path = text("x,y,z,m,r [kpc]", np.c_[ROWS, [1, 2]], ",")
    np.testing.assert_allclose(halos_in(path, columns=NAMES), ROWS)


@pytest.mark.parametrize(
    "header",
    ["x y z vx[m/s] vy[m/s] vz[m/s]", "# velocities in m/s\nx y z vx vy vz", "x y z vx_m/s vy vz"],
)
def test_velocities_have_units_too(text, header):
    points = biastui.read(text(header, [[1, 2, 3, 1e5, -2e5, 3e5]]))
    np.testing.assert_allclose(points.velocities, [[100, -200, 300]])


@pytest.mark.parametrize(
    ("rows", "attributes"),
    [
        (IN_KPC, {"run/halos/pos": {"Units": "kpc/h"}, "run/halos/mass": {"unit": "1e10 Msun/h"}}),
        (IN_KPC, {"run/halos": {"length_unit": "kpc/h", "MassUnits": np.bytes_("1e10 Msun/h")}}),
        (IN_KPC, {"run": {"units": "positions in kpc/h, masses in 1e10 Msun/h"}}),
        (IN_KPC, {"/": {"units": json.dumps({"pos": "kpc/h", "mass": "1e10 Msun/h"})}}),
        (IN_KPC, {"Units": {"length": "kpc/h", "mass": "1e10 Msun/h"}}),
        (IN_KPC, {"Header": {"UnitLength_in_cm": 3.085678e21, "UnitMass_in_g": 1.989e43}}),
        (
            WITHOUT_H,
            {
                "Units": {
                    "Unit length in cgs (U_L)": [3.0857e21],
                    "Unit mass in cgs (U_M)": 1.988e33,
                }
            },
        ),
        (
            IN_KPC,
            {
                "run/halos/pos": {"to_cgs": 3.085678e21, "h_scaling": -1.0, "a_scaling": 1.0},
                "run/halos/mass": {"CGSConversionFactor": 1.989e43, "h-scale-exponent": -1.0},
            },
        ),
        (
            PHYSICAL,
            {
                "run/halos/pos": {"description": "Centres, in kpc", "comoving": False},
                "run/halos/mass": {"units": "Msun"},
                "Header": {"ScaleFactor": 0.5},
            },
        ),
        (ROWS / [10, 10, 10, 1], {"run/halos/pos": {"units": "box"}, "/": {"Lbox": "10 Mpc/h"}}),
        (ROWS / [10, 10, 10, 1], {"run": {"box_units": True, "BoxSize": "10 Mpc/h"}}),
        (ROWS, {"run/halos/pos": {"units": "Mpc/h"}, "/": {"UnitLength_in_cm": 3.085678e21}}),
    ],
)
def test_units_in_hdf5_attributes(hdf5, rows, attributes):
    np.testing.assert_allclose(halos_in(hdf5(rows, attributes)), ROWS)


def test_a_user_may_overrule_a_copy_of_the_snapshots_header(hdf5):
    path = hdf5(ROWS, {"Header": {"UnitMass_in_g": 1.989e43}})
    with pytest.raises(InputError, match="state `mass_unit`"):
        halos_in(path)
    source = open_source(path, Hints(role="halos", mass_unit="Msun/h"))
    assert source.load().masses.tolist() == [1e13, 2e13]
    assert "as you stated, and not 1e10 Msun/h" in source.notes[0]


def test_attributes_may_name_the_columns_of_one_array(tmp_path):
    with h5py.File(path := tmp_path / "t.h5", "w") as file:
        file["halos"] = WITHOUT_H
        file["halos"].attrs.update(columns="x y z mass", units=["kpc", "kpc", "kpc", "Msun"])
    np.testing.assert_allclose(halos_in(path), ROWS)


FACTS = {"BoxSize": "10 Mpc/h", "Redshift": 1.0, "Omega_m": 0.3, "H0": 70.0, "w0": -0.9}
COSMOLOGY = {"omega_m": 0.3, "h": 0.7, "w0": -0.9}


def assert_states_the_facts(path, **hints):
    source = open_source(path, Hints(role="halos", **hints))
    assert (source.box, source.redshift) == pytest.approx((BOX, REDSHIFT)), path
    assert source.cosmology == pytest.approx(COSMOLOGY), path
    np.testing.assert_allclose(halos_in(path, h=None, **hints), ROWS, err_msg=path.name)


@pytest.mark.parametrize("name", ["t.ecsv", "t.fits", "t.hdf5", "t.parquet"])
@pytest.mark.filterwarnings("ignore:The unit .* could not be saved")
@pytest.mark.parametrize("kind", [Table, QTable])
def test_what_astropy_writes(tmp_path, name, kind):
    """FITS cannot spell h, so astropy keeps such a unit only for a column of quantities."""
    littleh = u.def_unit("littleh")
    rows, units = (
        (IN_KPC, [u.kpc / littleh] * 3 + [u.Unit(1e10 * u.Msun / littleh)])
        if kind is QTable
        else (WITHOUT_H, [u.kpc] * 3 + [u.Msun])
    )
    table = kind(rows, names=NAMES, units=units, meta=FACTS)
    options = {"path": "halos", "serialize_meta": True} if name == "t.hdf5" else {}
    table.write(tmp_path / name, **options)
    assert_states_the_facts(tmp_path / name)


def test_keywords_metadata_and_scalars(tmp_path, hdf5):
    from astropy.io.votable import from_table, tree

    table = Table(WITHOUT_H, names=NAMES, units=["kpc"] * 3 + ["solMass"])
    first = fits.PrimaryHDU()
    first.header.update(LBOX=(1e4, "[kpc/h] side"), ZSNAP=1.0, OMEGA_M=0.3, HUBBLE=0.7, W0=-0.9)
    others = fits.BinTableHDU(Table({"k": [1.0]}), name="OTHER")
    fits.HDUList([first, others, fits.BinTableHDU(table, name="HALOS")]).writeto(
        tmp_path / "t.fits"
    )
    assert_states_the_facts(tmp_path / "t.fits", dataset="halos")

    document = from_table(table)
    document.infos.extend(tree.Info(name=key, value=str(value)) for key, value in FACTS.items())
    document.to_xml(str(tmp_path / "t.vot"))
    np.savez(tmp_path / "t.npz", pos=IN_KPC[:, :3], mass=ROWS[:, 3], length_unit="kpc/h", **FACTS)
    schema = pa.schema(
        [
            pa.field("pos", pa.list_(pa.float64()), metadata={"unit": "kpc/h"}),
            pa.field("mass", pa.float64()),
            pa.field("name", pa.string()),
        ],
        metadata={"PANDAS_ATTRS": json.dumps(FACTS), "mass_unit": "1e10 Msun/h"},
    )
    columns = [IN_KPC[:, :3].tolist(), IN_KPC[:, 3], ["a", "b"]]
    parquet.write_table(pa.table(columns, schema), tmp_path / "t.parquet")
    for name in ("t.vot", "t.npz", "t.parquet"):
        assert_states_the_facts(tmp_path / name)
    for place in ("/", "Header", "run/Parameters", "run/halos", "run/halos/pos"):
        assert_states_the_facts(hdf5(ROWS, {place: FACTS}))


@pytest.mark.parametrize(
    "comments",
    [
        "# Halos from AHF at z = 1, L = 10 Mpc/h\n# Omega_m = 0.3, H0 = 70 km/s/Mpc, w0 = -0.9",
        "# boxsize [kpc/h]: 10000\n# scale factor: 0.5\n# Omega0: 0.3\n# h: 0.7\n# w_0: -0.9",
        "Box size 10 h^-1 Mpc, redshift 1.0 (started at z = 49)\nOm=0.3; h=0.7; w0=-0.9",
        "# A 10 Mpc/h box at z=1.\n# Ω_m = 0.3, h = 0.7, w0 = -0.9",
        "# BoxSize = 1.e1 Mpc/h, a = 5.e-1\n# Omega_m = 3.e-1, h = 0.7, w0 = -0.9",
    ],
)
def test_facts_in_comments(text, comments):
    assert_states_the_facts(text(f"{comments}\nx y z mass"))


@pytest.mark.parametrize(
    "stated",
    [
        {"cosmology": "{'Om0': 0.3, 'w': -0.9}"},
        {"Omega_cdm": 0.25, "Omega_b": 0.05, "w_0": -0.9, "redshift": [0, 0.5, 1]},
        {"Omega_m": 0.293, "Omega_nu_0": 0.007, "Omega_lambda": 0.7, "Omega_k": 0, "w0": -0.9},
    ],
)
def test_other_ways_to_state_a_cosmology(hdf5, stated):
    source = open_source(hdf5(ROWS, {"Cosmology": stated}), Hints())
    assert (source.cosmology["omega_m"], source.cosmology["w0"]) == pytest.approx((0.3, -0.9))


def test_a_bare_box_is_in_the_unit_of_comoving_positions(text):
    in_kpc = "# BoxSize = 10000, a = 0.5\nx[{}kpc/h] y z mass"
    assert open_source(text(in_kpc.format("c")), Hints()).box == BOX
    assert open_source(text(in_kpc.format("p")), Hints()).box is None


def test_curvature_is_what_a_header_leaves_over(text):
    path = text("#x y z mass\n#Om = 0.3; Ol = 0.000000; h = 0.7")
    assert open_source(path, Hints()).cosmology["omega_k"] == pytest.approx(0.7)


def test_a_constant_column_states_the_time(text, rng):
    rows = np.tile(ROWS, (100, 1))
    for name, value in (("redshift", 1), ("scale_factor", 0.5), ("a", 0.5)):
        path = text(f"x y z mass {name}", np.c_[rows, np.full(200, value)])
        assert open_source(path, Hints()).redshift == 1
    path = text("x y z mass redshift", np.c_[rows, rng.uniform(0.9, 1.1, 200)])
    assert open_source(path, Hints()).redshift is None
    for times in (np.repeat([1, 0], 100), np.tile([1, 0], 100)):
        with pytest.raises(InputError, match="several outputs"):
            halos_in(text("x y z mass redshift", np.c_[rows, times]))
    with pytest.raises(InputError, match="both z = 0 and z = 1"):
        halos_in(text("# z = 0\nx y z mass redshift", np.c_[rows, np.ones(200)]))


def test_a_tracer_from_another_redshift_is_caught(tmp_path, text, rng):
    text("# galaxies at z = 0.5\nx y z", rng.uniform(0, 500, (50, 3)))
    np.save(tmp_path / "matter.npy", rng.random((16, 16, 16)))
    (tmp_path / "study.toml").write_text(
        'box = 500\nredshift = 0\ncutoffs = [0.05]\n[suite]\ntracers = { galaxies = "t.txt" }\n'
        'matter = { path = "matter.npy", window = "cic" }\n'
    )
    with pytest.raises(InputError, match=r"t\.txt: is at z = 0\.5"):
        biastui.measure_study(tmp_path)


def test_a_damaged_parquet_file(tmp_path):
    columns = dict(zip(NAMES, ROWS.T, strict=True))
    parquet.write_table(pa.table(columns | {"y": [2.5, None]}), path := tmp_path / "t.parquet")
    with pytest.raises(InputError, match="row 2 holds NaN"):
        halos_in(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="truncated"):
        halos_in(path)


def test_parquet_columns_of_one_name_keep_their_places_but_cannot_be_read(tmp_path):
    x, y, z, mass = ROWS.T
    table = pa.table([x, y, z, x, y, mass, 2 * mass], names=[*"xyzqq", "first", "second"])
    parquet.write_table(table, path := tmp_path / "t.parquet")
    np.testing.assert_array_equal(halos_in(path, columns={"mass": 5}), ROWS)
    with pytest.raises(InputError, match="several columns are named 'q'; rename"):
        halos_in(path, columns={"mass": 3})
