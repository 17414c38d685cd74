"""Public files, against values measured on them independently."""

import numpy as np
import pytest

import biastui
from engine.counts_in_cells.directions import directions_of
from engine.counts_in_cells.footprint.masks import inside_masks
from engine.formats.detect import open_source
from engine.formats.source import Hints
from engine.formats.surveys.galaxies import read_galaxies
from engine.formats.surveys.masks import read_masks

LGADGET = {
    "all_masses": (1.28, 0.03),
    "mass_bin_0": (1.12, 0.03),
    "mass_bin_1": (1.23, 0.05),
    "mass_bin_2": (1.51, 0.06),
    "mass_bin_3": (1.62, 0.08),
    "mass_bin_4": (2.16, 0.12),
    "mass_bin_5": (2.88, 0.21),
    "mass_bin_6": (3.51, 0.37),
}


def lgadget_study(data, path, centred):
    folder = data / "matched/lgadget-500"
    counts = f'path = "{folder}/lgadget_500mpc_1024part_npe.hdf5", holds = "counts", window = "ngp"'
    path.write_text(
        "box = 500.0\nredshift = 0.0\ncutoffs = [0.06, 0.1]\n[suite]\n"
        f'matter = {{ path = "{folder}/lgadget_500_box.hdf5", dataset = "overdensity_field", '
        'holds = "delta", window = "cic", centred = true }\n[suite.tracers]\n'
        + "".join(
            f'{name} = {{ {counts}, dataset = "halo_count_truth/{name}", centred = {centred} }}\n'
            for name in LGADGET
        )
    )
    return path


def test_lgadget_halos(command, data, tmp_path):
    result = command.json("run", lgadget_study(data, tmp_path / "study.toml", "true"))
    fits = [fit for fit in result["fits"] if (fit["cutoff"], fit["scheme"]) == (0.1, "RNL")]
    for fit, (name, (value, error)) in zip(fits, LGADGET.items(), strict=True):
        assert fit["tracer"] == name
        b1r = fit["parameters"]["b1R"]
        assert b1r["value"] == pytest.approx(value, abs=error)
        assert b1r["error"] == pytest.approx(error, rel=0.3)


def test_a_mesh_not_declared_centred_is_caught(command, data, tmp_path):
    assert "`centred`" in command.refusal(
        "run", lgadget_study(data, tmp_path / "study.toml", "false")
    )


@pytest.mark.parametrize(("snapshot", "growth"), [("000", 1.782), ("004", 6.74)])
def test_growth_from_gadget2_initial_conditions(command, data, tmp_path, snapshot, growth):
    (study := tmp_path / "study.toml").write_text(
        "cutoffs = [0.5]\n[suite]\n"
        f'matter = "{data}/snapshots/gadget4-lcdm-gas/snapshot_{snapshot}.hdf5"\n'
        f'initial = "{data}/snapshots/gadget2-lcdm-gas-ics/lcdm_gas_littleendian.dat"\n'
    )
    result = command.json("run", study)
    assert result["growth"]["value"] == pytest.approx(growth, rel=0.005)
    assert (result["fits"], len(result["alpha"])) == ([], 1)


def test_a_format_2_snapshot_in_two_files_with_junk_totals(data):
    source = open_source(data / "snapshots/genpk-multifile/test_g2_snap", Hints())
    assert (source.box, source.species) == (3, (4039, 4096, 57))
    mass = sum(np.broadcast_to(c.weights, c.count).sum() for c in source.load().chunks(False))
    assert mass == pytest.approx(16.70047 + 16.94691 + 4096 * 0.04061608, rel=1e-5)


def test_a_snapshot_that_is_not_cosmological_is_refused(command, data):
    path = data / "snapshots/gadget2-gassphere/gassphere_littleendian.dat"
    assert "no box size" in command.refusal("power", path, "--mesh", 16)


@pytest.mark.parametrize(
    ("name", "box", "first"),
    [
        ("tangos-rockstar/out_14.list", 50, [9.93615, 4.40202, 33.90779, 1.8774e13]),
        (
            "halotools-hlist/dummy_halocat_0.07812.list",
            250,
            [34.06759, 42.10438, 19.55492, 4.649e8],
        ),
        (
            "tangos-ahf/tiny.000640.z2.964.AHF_halos",
            None,
            [18.494386, 24.53041, 15.21932, 2.34068e11],
        ),
    ],
)
def test_halo_finders_tables(data, name, box, first):
    source = open_source(data / "halos" / name, Hints(role="halos"))
    halos = source.load()
    assert source.box == box
    np.testing.assert_allclose([*halos.positions[0], halos.masses[0]], first, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("tangos-ahf/tiny.000640.z2.964.AHF_halos", {"cNFW": 9.83503, "lambda": 0.030811}),
        ("tangos-rockstar/out_14.list", {"Rs": 148.221, "T/|U|": 0.6874}),
    ],
)
def test_properties_in_finders_tables(data, name, first):
    halos = biastui.read(data / "halos" / name, "halos", properties=[*first])
    assert {key: values[0] for key, values in halos.properties.items()} == first


def test_any_field_of_compaso_can_be_a_property(data):
    path, names = data / "matched/abacus-mini-n64-l32/halos/z0.000", ["r25_L2com", "r98_L2com", "N"]
    halos = biastui.read(path, "halos", properties=names)
    inner, outer, particles = halos.properties.values()
    assert ((inner > 0) & (inner < outer)).all()
    np.testing.assert_allclose(halos.masses / particles, halos.masses[0] / particles[0])


def test_rockstar_galaxies_gives_bound_masses(data):
    path = data / "more/rockstar-galaxies/halos_0.0.ascii"
    bound, total = (biastui.read(path, "halos", mass=name).masses for name in (None, "mvir"))
    assert (len(bound), np.mean(total > bound)) == pytest.approx((927, 0.247), abs=0.001)


def test_init_gives_a_length_unit_to_the_halos(command, data, tmp_path):
    folder = data / "matched/mp-gadget-500"
    files = "--matter", folder / "matter_z0.6.f4", "--halos", folder / "halos_z0.6.hdf5"
    keys = "--box", 500, "--raw", "f4", "--window", "cic", "--length-unit", "box"
    draft = command.json("init", *files, *keys, "--out", tmp_path / "study.toml")
    assert draft["text"].count('length_unit = "box"') == 1


def test_mp_gadget_halos_in_units_of_the_box(command, data, tmp_path):
    """Their cross spectrum with the matter is 3.55 times its own below k = 0.075 h/Mpc."""
    folder = data / "matched/mp-gadget-500"
    (tmp_path / "study.toml").write_text(
        "cutoffs = [0.075]\nmass_edges = [6.3e13, inf]\n[suite]\n"
        f'matter = {{ path = "{folder}/matter_z0.6.f4", raw = "f4", window = "cic" }}\n'
        f'halos = {{ path = "{folder}/halos_z0.6.hdf5", length_unit = "box" }}\n'
        f'initial = {{ path = "{folder}/linear_z0.f4", raw = "f4", window = "none", '
        'holds = "density" }\n'
    )
    result = command.json("run", tmp_path)
    assert (result["box"], result["redshift"]) == pytest.approx((500, 0.6))
    assert result["recommended"][0]["scheme"] == "field"
    for fit in result["fits"]:
        if b1r := fit["parameters"].get("b1R"):
            assert b1r["value"] == pytest.approx(3.55, abs=2 * b1r["error"])
    halos = biastui.read(folder / "halos_z0.6.hdf5", "tracer", length_unit="box")
    matter = biastui.read(folder / "matter_z0.6.f4", raw="f4", window="cic")
    cross, own = (biastui.power(matter, other, box=500, mesh=64) for other in (halos, None))
    weights = own.modes * (own.k < 0.075)
    assert weights @ cross.power / (weights @ own.power) == pytest.approx(3.55, rel=0.01)


@pytest.mark.parametrize(
    ("catalogue", "options", "expected"),
    [
        (
            "corrfunc-mr19-sdss-mock/Mr19_mock_northonly.rdcz.dat",
            "--columns ra,dec,cz --omega-m 0.25 --sigma8 0.8 --z-range 0.02 0.067 "
            "--randoms surveys/corrfunc-mr19-sdss-mock/Mr19_randoms_northonly.fits",
            [(4.05, 2.60, 1.157), (32.6, 1.14, 1.161)],
        ),
        (
            "sdss-dr7-volume-limited/vollim_dr7_cbp_102709.fits",
            "--mask masks/sdss-mangle/DR8.SDSS.ply --z-range 0.03 0.107",
            [(1.46, 3.13, 1.212), (11.6, 1.25, 1.187)],
        ),
    ],
)
def test_sdss_counts_in_cells(command, data, monkeypatch, catalogue, options, expected):
    monkeypatch.chdir(data)
    arguments = f"surveys/{catalogue} {options} --radius 4 --radius 8 --delta-max inf".split()
    rows = command.json("cells", "bias", *arguments)["results"]
    measured = [(row["mean"], row["variance"]["value"], row["b_hat"]["value"]) for row in rows]
    np.testing.assert_allclose(measured, expected, rtol=0.05)


def test_a_flux_limited_stripe_needs_magnitude_cuts(command, data):
    arguments = "cells", "bias", data / "surveys/sdss-dr7-equatorial/sdss.fits", "--radius", 4
    arguments += "--rectangle", "145,236,-2,2", "--mask", data / "masks/sdss-mangle/DR8.SDSS.ply"
    assert "--magnitude-cut" in command.refusal(*arguments, "--z-range", 0.02, 0.2)
    cuts = "--columns", "apparent=r", "--magnitude-cut", -19.8, "--magnitude-cut", -20.5
    faint, bright = command.json(*arguments, "--z-range", 0.04, 0.1, *cuts)["results"]
    assert 1 < faint["b_hat"]["value"] < bright["b_hat"]["value"] < 1.6


def test_the_vipers_extract(command, data):
    path = data / "surveys/vipers-pdr2-w1-head/VIPERS_W1_SPECTRO_PDR2.txt"
    galaxies = read_galaxies(path)
    means = [
        values.mean() for values in (galaxies.ra, galaxies.dec, galaxies.redshift, galaxies.flags)
    ]
    assert (len(galaxies), *means) == pytest.approx(
        (499, 30.7762095, -5.9195347, 0.7113894, 3.8280561)
    )
    strip = "--rectangle", "30.37,31.16,-5.98,-5.855", "--z-range", 0.5, 1.1
    cuts = command.json("cells", "count", path, "--radius", 1, *strip)["samples"][0]["cuts"]
    assert cuts[1]["left"] == np.sum(
        (galaxies.flags >= 2) & (galaxies.flags <= 9.5) & (galaxies.redshift > 0)
    )
    assert "too thin" in command.refusal("cells", "bias", path, "--radius", 4, *strip)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("skyserver-table1/sdss_309.csv", "not a redshift"),
        ("vizier-tsv/asu.tsv", "no column of redshifts"),
    ],
)
def test_tables_without_redshifts_are_refused(command, data, name, cause):
    assert cause in command.refusal("cells", "count", data / "dialects" / name, "--radius", 4)


def test_real_masks(data, rng):
    directions = rng.standard_normal((400_000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    inside = inside_masks(directions, read_masks([data / "masks/sdss-mangle/DR8.SDSS.ply"]))
    assert inside.mean() * 41253 == pytest.approx(8078, rel=0.015)
    regions = read_masks([data / "masks/pyregion-ds9/test01_fk5_degree.reg"])
    centres = directions_of(
        np.array([171.10096, 171.16339, 171.15816]), np.array([-59.250612, -59.281643, -59.263193])
    )
    assert inside_masks(centres, regions).tolist() == [True, True, False]


def test_the_hybrid_follows_lgadget_halos_and_heavy_ones_are_sub_poisson(command, data, tmp_path):
    folder = data / "matched/lgadget-500"
    counts = f'path = "{folder}/lgadget_500mpc_1024part_npe.hdf5", dataset = "halo_count_truth'
    (tmp_path / "study.toml").write_text(
        'kind = "halos"\nbox = 500\nredshift = 0\n[halos]\n'
        f'matter = {{ path = "{folder}/lgadget_500_box.hdf5", dataset = "overdensity_field", '
        'window = "cic", centred = true }\n[halos.counts]\n'
        f'all = {{ {counts}/all_masses", masses = [5e12, 2.506e15] }}\n'
        f'four = {{ {counts}/mass_bin_4", masses = [7.924e13, 1.581e14] }}\n'
    )
    every, four = command.json("run", tmp_path)["counts"]
    errors = np.divide(every["models"]["hybrid"]["mean"], every["mean"]["value"]) - 1
    within = (np.array(every["delta"]) > -0.55) & (np.array(every["delta"]) < 2.5)
    print(np.c_[every["delta"], errors][within].T, four["mean_ratio"], four["log_likelihoods"])
    assert abs(errors[within]).max() < 0.06
    assert four["mean_ratio"]["value"] + 3 * four["mean_ratio"]["error"] < 1
    assert four["log_likelihoods"]["sub-poisson"] > 10


@pytest.mark.parametrize(("output", "redshift"), [(9, 0), (2, 1), (0, 3)])
def test_published_bias_follows_aemulus(data, output, redshift):
    """To 6%, which is about as well as Tinker's fit follows its own simulations."""
    baryons, cold, _, n_s, _, hubble, _, sigma8 = np.loadtxt(
        data / "results/aemulus-hmf/test_box_cosmologies.txt"
    )[2]
    h = hubble / 100
    cosmology = biastui.Cosmology(
        omega_m=(baryons + cold) / h**2, omega_b=baryons / h**2, h=h, sigma8=sigma8, n_s=n_s
    )
    mass, _, bias, error, *_, box, epoch = np.loadtxt(
        data / "results/aemulus-bias/test_tinker_resids.txt"
    ).T
    kept = (box == 2) & (epoch == output) & (error < 0.05 * bias)
    table = biastui.published_bias(
        masses=mass[kept].tolist(), redshift=redshift, cosmology=cosmology
    )
    assert np.median([row["b1"] for row in table.rows] / bias[kept]) == pytest.approx(1, abs=0.06)
