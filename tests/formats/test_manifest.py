"""Every public file is read to the facts that its manifest lists, or refused for the right
reason."""

import json

import numpy as np
import pytest

import biastui


@pytest.fixture(scope="module")
def facts(data):
    listed = json.loads((data / "MANIFEST.json").read_text())["files"]
    return lambda *parts: [
        each["facts"] for each in listed if any(p in each["path"] for p in parts)
    ]


def assert_range(found, names, stated, scale=1.0, rows=None):
    """Compare with the ranges of one file, or of several that hold these numbers of rows."""
    stated = stated if isinstance(stated, list) else [stated]
    by_name = {each.name: each for each in found.ranges}
    for key, combine in (("min", np.min), ("max", np.max), ("mean", np.average)):
        options = {"weights": rows} if key == "mean" else {}
        expected = scale * combine([each[key] for each in stated], axis=0, **options)
        actual = [getattr(by_name[name], key) for name in names.split()]
        size = scale * np.abs([each["max"] for each in stated]).max()
        np.testing.assert_allclose(actual, np.ravel(expected), rtol=2e-6, atol=1e-7 * size)


@pytest.mark.parametrize(
    ("name", "box"),
    [
        ("gadget2-lcdm-gas-ics/lcdm_gas_littleendian.dat", 50),
        ("genpk-multifile/test_g2_snap", None),
    ],
)
def test_gadget_binaries(data, facts, name, box):
    parts, found = facts(name), biastui.inspect(data / "snapshots" / name, box=box)
    rows, header = [part["rows"] for part in parts], parts[0]["header"]
    assert (found.count, found.redshift, found.problems) == (sum(rows), header["redshift"], [])
    assert found.box == (box or header["box"] / 1000)
    assert_range(found, "x y z", [part["pos_raw"] for part in parts], 1e-3, rows)
    assert_range(
        found, "vx vy vz", [part["vel_raw"] for part in parts], header["time"] ** 0.5, rows
    )


@pytest.mark.parametrize("name", ["snapshot_000.hdf5", "snapshot_004.hdf5"])
@pytest.mark.parametrize("kind", [0, 1])
def test_gadget_4(data, facts, name, kind):
    (stated,), path = facts(name), data / "snapshots/gadget4-lcdm-gas" / name
    found, header = biastui.inspect(path, types=[kind]), stated["header"]
    assert (found.count, found.box, found.redshift) == (32768, 50, header["Redshift"])
    assert found.cosmology == {"omega_m": 0.3, "omega_b": 0.04, "h": 0.7, "omega_k": 0}
    assert_range(found, "x y z", stated[f"PartType{kind}"]["pos_raw"], 1e-3)
    (chunk,) = biastui.read(path, types=[kind]).chunks(True)
    spread = stated[f"PartType{kind}"]["vel_raw_std_1d"] * header["Time"] ** 0.5
    assert chunk.velocities.std() == pytest.approx(spread, rel=1e-4)


def test_tipsy(data, facts):
    (stated,), path = facts("tipsy/tiny.000640"), data / "snapshots/tangos-tipsy/tiny.000640"
    assert biastui.read(path).species == (stated["ngas"], stated["ndark"], stated["nstar"])
    found = biastui.inspect(path, types=[1])
    h = found.cosmology["h"]
    assert (h, 1 / (1 + found.redshift), found.box) == pytest.approx(
        (0.6727, stated["a"], 50 * h), 1e-4
    )
    assert_range(found, "x y z", stated["dark_pos_raw"], found.box)
    assert_range(found, "mass", stated["dark_mass_raw"], 1.57138e16 * h)


@pytest.mark.parametrize(
    ("name", "columns", "scale", "box", "redshift"),
    [
        ("tangos-ahf/tiny.000640.z2.964.AHF_halos", "Xc Yc Zc VXc Mvir", 1e-3, None, 2.964),
        ("tangos-rockstar/out_14.list", "X Y Z VX Mvir", 1, 50, 1 / 0.309249 - 1),
        ("halotools-hlist/dummy_halocat_0.07812.list", "x y z vx", 1, 250, 1 / 0.07812 - 1),
    ],
)
def test_halo_finders_text(data, facts, name, columns, scale, box, redshift):
    (stated,), found = facts(name), biastui.inspect(data / "halos" / name)
    assert (found.count, found.box, found.redshift) == (stated["rows"], box, redshift)
    assert len(found.headings) == stated["n_columns"]
    assert found.facts["host halos"] == stated.get("n_hosts_pid_minus1", stated["rows"])
    for ours, theirs in zip(["x", "y", "z", "vx", "mass"], columns.split(), strict=False):
        assert_range(found, ours, stated[theirs], scale if ours in "xyz" else 1)


def test_a_lone_chunk_of_groups(data, facts):
    path = data / "halos/gadget4-subfind-chunk/fof_subhalo_tab_264.19.hdf5"
    (stated,), found = facts(path.name), biastui.inspect(path)
    assert (found.count, found.box) == (stated["header"]["Ngroups_ThisFile"], 500)
    assert_range(found, "mass", stated["Group/GroupMass"], 1e10)
    assert_range(found, "x y z", stated["Group/GroupPos"])
    assert (
        biastui.inspect(path, mass="200m").facts["host halos"] == 1904 - stated["n_zero_M_Mean200"]
    )
    assert biastui.inspect(path, dataset="Subhalo").count == stated["header"]["Nsubhalos_ThisFile"]
    with pytest.raises(biastui.InputError, match=r"264\.0\.hdf5 is missing, as are 18 more"):
        biastui.read(path, "halos")


@pytest.mark.parametrize("columns", [None, {"mass": 1, "position": 5, "velocity": 8}])
def test_pinocchio(data, facts, columns):
    (stated,) = facts("catalog.out")
    found = biastui.inspect(
        next(data.glob("halos/pinocchio*/*catalog.out")), box=500, columns=columns
    )
    assert (found.count, found.redshift, found.problems) == (stated["rows"], 0, [])
    for names, key in (("x y z", "final_pos"), ("vx vy vz", "vel"), ("mass", "mass")):
        assert_range(found, names, stated[key])


@pytest.mark.parametrize(
    ("path", "parts", "keys"),
    [
        ("halos/z0.000", ["halo_info"], ("x_L2com_Mpc_h", "v_L2com_km_s")),
        ("halos/z0.000/halo_rv_A", ["_rv_A"], ("pos_Mpc_h", "vel_km_s")),
        ("halos/z0.000/field_rv_B/field_rv_B_001.asdf", ["_rv_B"], ("pos_Mpc_h", "vel_km_s")),
        ("slices/z0.000", ["pack9"], ("pos_Mpc_h", "vel_km_s")),
    ],
)
def test_abacus(data, facts, path, parts, keys):
    found, slabs = biastui.inspect(data / "matched/abacus-mini-n64-l32" / path), facts(*parts)
    rows = [slab["rows"] for slab in slabs]
    assert (found.count, found.box, found.redshift, found.problems) == (sum(rows), 32, 0, [])
    for names, key in zip(("x y z", "vx vy vz"), keys, strict=True):
        assert_range(found, names, [slab[key] for slab in slabs], rows=rows)
    if found.kind == "halos":
        assert_range(found, "mass", [slab["N"] for slab in slabs], 10882397390.0, rows)


def test_both_abacus_subsamples_are_the_matter_of_a_halo_directory(data, facts):
    matter = biastui.read(data / "matched/abacus-mini-n64-l32/halos/z0.000", "matter")
    assert matter.count == sum(slab["rows"] for slab in facts("_rv_"))


@pytest.mark.parametrize("name", ["lgadget_500_box.hdf5", "lgadget_500mpc_1024part_npe.hdf5"])
def test_meshes(data, facts, name):
    (stated,), path = facts(name), data / "matched/lgadget-500" / name
    meshes = {
        key: each for key, each in stated.items() if "shape" in each and len(each["shape"]) == 3
    }
    assert set(biastui.inspect(path).facts) >= set(meshes) != set()
    for dataset, each in meshes.items():
        found = biastui.inspect(path, dataset=dataset)
        assert found.count == np.prod(each["shape"])
        assert_range(found, "value", each)


def test_points_and_catalogues_on_the_sky(data, facts):
    (stated,) = facts("vast-gadget-wall")
    found = biastui.inspect(next(data.glob("boxes/vast*/*.dat")), box=100)
    assert (found.count, found.problems) == (stated["rows"], [])
    assert_range(found, "x y z", stated["per_column"])
    (stated,) = facts("rdcz.dat")
    found = biastui.inspect(next(data.glob("surveys/*/*rdcz.dat")), columns=["ra", "dec", "cz"])
    assert_range(found, "RA Dec", {key: each[:2] for key, each in stated["per_column"].items()})
    assert found.ranges[2].max * 299792.458 == pytest.approx(stated["per_column"]["max"][2])
    for name, columns in [
        ("Mr19_randoms_northonly.fits", "ra dec"),
        ("sdss.fits", "ra dec z"),
        ("vollim_dr7_cbp_102709.fits", "ra dec z"),
        ("VIPERS_W1_SPECTRO_PDR2.txt", "alpha delta zspec"),
        ("sdss_309.csv", "ra dec"),
        ("asu.tsv", "_RAJ2000 _DEJ2000"),
    ]:
        (stated,), found = facts(name), biastui.inspect(next(data.glob(f"*/*/{name}")))
        assert found.count == stated["rows"]
        assert any("redshift" in each for each in found.problems) == ("dialects" in str(found.path))
        for ours, theirs in zip(["RA", "Dec", "redshift"], columns.split(), strict=False):
            assert_range(found, ours, stated[theirs])


def test_masks(data, facts):
    found = {path.name: biastui.inspect(path) for path in data.glob("masks/*/*")}
    for name, each in found.items():
        (stated,) = facts(f"/{name}")
        assert each.count == (stated.get("polygons") or len(stated["shapes"]))
    (stated,), sdss = facts("DR8.SDSS.ply"), found["DR8.SDSS.ply"]
    assert sdss.facts["area, deg^2"] == pytest.approx(stated["sum_area_deg2"], rel=0.003)
    assert_range(sdss, "weight", stated["weight"])
    assert "not a completeness" in sdss.warnings[0]
    assert "it is a veto" in found["polygon.ply"].warnings[0]


@pytest.mark.parametrize("name", ["camb-planck", "class-z99", "music"])
def test_spectra(command, data, facts, name):
    (stated,), path = facts(f"pk/{name}"), next(data.glob(f"pk/{name}/*"))
    found, sigma8 = biastui.inspect(path), stated["sigma8_by_direct_integration_of_last_column"]
    assert (found.count, found.facts["k at the peak"]) == (stated["rows"], stated["k_at_peak"])
    assert found.facts["sigma8"] == pytest.approx(sigma8, rel=1e-3)
    theory = ("theory", "bias", "--mass", 1e14, "--power", path)
    if name != "camb-planck":
        assert "sigma8 = 0.0" in command.refusal(*theory)
    assert command(*theory, "--sigma8", 0.8).exit_code == 0


def test_a_transfer_function_is_not_a_spectrum(command, data):
    path = next(data.glob("pk/camb-transfer/*"))
    assert "transfer function" in command.refusal("theory", "loops", "--k", 0.1, "--power", path)
    assert "transfer function" in biastui.inspect(path).problems[0]
