"""A survey's selection function: what its files say is used, and what gravity made is kept."""

import numpy as np
import pytest
from astropy.table import Table, vstack

import biastui
from engine.counts_in_cells.footprint.completeness import success_rate
from tests.support.galaxy_box import BOX, RADIUS, GalaxyBox
from tests.support.sky_survey import (
    FIELD,
    RECTANGLE,
    Observer,
    dip,
    distance,
    patches,
    thinned,
    uniform,
    unit_vectors,
    wedge,
)

DEFAULT = "--radius", RADIUS, "--matter-variance", 0.5
QUICK = *DEFAULT, "--spheres", 30_000


@pytest.fixture(scope="module")
def box():
    rng = np.random.default_rng(16)
    return rng.permutation(GalaxyBox(rng).galaxies(4, gaps=False))


SIX_WAYS = {  # and what the output must say of each
    "dip_in_the_randoms": "n(z) is that of the randoms",
    "dip_in_nz": "the column NZ",
    "opposite_trends_in_two_fields": "distance and field",
    "weight": "weights: WEIGHT.",
    "per_cent_map_with_vetoes": "per cent",
    "zwarn": "ZWARN",
}
OTHER_WAYS = {
    "zwarn_in_patches": "rate of successful redshifts",
    "spurious_targets": "ZWARN",
    "dip_in_the_weights": "run with redshift was applied",
    "dip_given_twice": "WEIGHT",
    "dip_in_a_table_of_counts": "dN/dz",
    "dip_that_nothing_states": "beyond cosmic variance",
    "opposite_trends_in_one_file": "2 fields",
    "opposite_trends_in_the_randoms": "n(z) is that of the randoms",
    "unnamed_completeness": "follows TSR",
    "completeness_called_weight": "follows WEIGHT",
    "column_that_is_no_completeness": "no further trend with it: COMP",
    "boss_pair": "WEIGHT_SYSTOT x (WEIGHT_CP + WEIGHT_NOZ - 1)",
    "desi_pair": "randoms, with WEIGHT",
}
WAYS = [*SIX_WAYS, *(pytest.param(way, marks=pytest.mark.slow) for way in OTHER_WAYS)]


@pytest.fixture(scope="module")
def clustered(box, tmp_path_factory):
    return Observer(wedge(box), tmp_path_factory.mktemp("clustered"), np.random.default_rng(1))


@pytest.fixture(scope="module")
def unclustered(tmp_path_factory):
    rng = np.random.default_rng(2)
    return Observer(uniform(rng, 15_000), tmp_path_factory.mktemp("unclustered"), rng)


def b_hat(result):
    return result["results"][0]["b_hat"]["value"]


def test_six_selections_leave_the_bias_as_it_was(command, clustered):
    """delta_max is fixed, since its rule adds a scatter of 1% that no selection causes."""
    clustered.rng = np.random.default_rng(3)
    results = {
        way: command.json("cells", "bias", *getattr(clustered, way)(), *QUICK, "--delta-max", 5)
        for way in ("clean", *SIX_WAYS)
    }
    found = {way: b_hat(result) for way, result in results.items()}
    assert found == pytest.approx(dict.fromkeys(found, found["clean"]), rel=0.02)
    for way, said in SIX_WAYS.items():
        assert said in str(results[way]["samples"][0])


@pytest.mark.slow
def test_no_selection_shifts_the_bias_by_default(command, box, rng, tmp_path):
    ways, shifts = SIX_WAYS | OTHER_WAYS, []
    for _ in range(8):
        view = wedge(box[:, rng.permutation(3)] + rng.uniform(0, BOX, 3))
        observer = Observer(view, tmp_path, rng)
        clean, *results = (
            command.json("cells", "bias", *getattr(observer, way)(), *DEFAULT)
            for way in ("clean", *ways)
        )
        shifts.append([b_hat(each) / b_hat(clean) - 1 for each in results])
        for said, result in zip(ways.values(), results, strict=True):
            assert said in str(result["samples"][0])
    for way, shift in zip(ways, np.transpose(shifts), strict=True):
        print(f"{way}: {shift.mean():+.1%}, scatter {shift.std(ddof=1):.1%}")
    found = dict(zip(ways, np.mean(shifts, axis=0), strict=True))
    assert found == pytest.approx(dict.fromkeys(ways, 0), abs=0.02)


@pytest.mark.parametrize("way", WAYS)
def test_a_selection_does_not_pass_for_clustering(command, unclustered, way):
    unclustered.rng = np.random.default_rng(4)
    assert "no clustering" in command.refusal("cells", "bias", *getattr(unclustered, way)(), *QUICK)


def test_a_gentle_pattern_of_failed_redshifts_is_found(rng):
    table = uniform(rng, 60_000)
    failed = rng.random(len(table)) > 0.8 + 0.05 * np.sin(table["RA"] / 3)
    rate = success_rate(unit_vectors(table[~failed]), unit_vectors(table[failed]))
    found = np.polyfit(np.sin(table["RA"][~failed] / 3), rate, 1)
    assert found == pytest.approx([0.05, 0.8], abs=0.025)


def galaxies_of(table, **more):
    return biastui.Galaxies(*(np.array(table[name]) for name in ("RA", "DEC", "Z")), **more)


def measure(galaxies, **keys):
    keys = {"spheres": 10_000, "matter": {"variance": 0.5}} | keys
    return biastui.biasing_function(galaxies, RADIUS, **keys)


def test_the_api_and_a_study_do_as_the_command_does(command, clustered, tmp_path):
    seen = thinned(np.random.default_rng(5), clustered.patchy, dip(clustered.patchy["Z"]))[::2]
    columns = {"weights": 1 / patches(seen), "zwarn": np.arange(len(seen)) % 7 // 6}
    path = clustered.save(seen, WEIGHT=columns["weights"], ZWARN=columns["zwarn"])
    z = np.linspace(0, 0.2, 200)
    np.savetxt(table := tmp_path / "nz.txt", np.c_[z, dip(z)])
    (tmp_path / "study.toml").write_text(
        f'kind = "survey"\nradii = {RADIUS}\nspheres = 10000\n[matter]\nvariance = 0.5\n[survey]\n'
        f'catalogue = "{path}"\nrectangles = {list(RECTANGLE)}\nselection = "nz.txt"\n'
    )
    options = *FIELD, *QUICK, "--spheres", 10_000, "--selection", table
    expected = b_hat(command.json("cells", "bias", path, *options))
    in_memory = measure(galaxies_of(seen, **columns), rectangles=RECTANGLE, selection=table)
    for result in in_memory, biastui.run_study(tmp_path):
        assert result.samples[0].radial == "table"
        assert result.results[0].b_hat.value == pytest.approx(expected, rel=1e-6)


def test_the_user_says_which_selection_to_use(clustered):
    seen, keys = clustered.dipped[::2], {"rectangles": RECTANGLE}
    galaxies = galaxies_of(seen, nz=np.array(dip(seen["Z"])))
    found = {kind: measure(galaxies, selection=kind, **keys) for kind in ("nz", "fit", "none")}
    assert [each.samples[0].radial for each in found.values()] == [*found]
    stated, fitted, ignored = (each.results[0].variance.value for each in found.values())
    assert fitted == pytest.approx(stated, rel=0.06)
    assert ignored > 1.1 * stated
    assert "beyond cosmic variance" in found["none"].samples[0].used[-1]
    with pytest.raises(biastui.InputError, match="needs randoms with redshifts"):
        measure(galaxies, selection="randoms", **keys)
    with pytest.raises(biastui.InputError, match="do not follow the selection that was asked for"):
        measure(galaxies_of(seen, nz=np.array(1 / dip(seen["Z"]))), selection="nz", **keys)


def test_the_range_stops_where_a_stated_density_peters_out(rng):
    def density(z):
        return np.minimum(1, np.exp(-(z - 0.13) / 0.005))

    points, randoms = (uniform(rng, count) for count in (3000, 60_000))
    points, randoms = (thinned(rng, each, density(each["Z"])) for each in (points, randoms))
    twins = vstack([points, Table(dict(points) | {"Z": points["Z"] + 6e-4})])
    (sample,) = measure(galaxies_of(twins), randoms=galaxies_of(randoms)).samples
    assert sample.z_range == pytest.approx((0.07, 0.13 + 0.005 * np.log(5)), abs=0.002)
    with pytest.raises(biastui.InputError, match=r"redshifts that their n\(z\) does not reach"):
        measure(galaxies_of(twins), randoms=galaxies_of(randoms[randoms["Z"] < 0.1]))


def test_fields_of_unlike_depth_that_touch(clustered):
    """Spheres on the border see both fields, and those beyond the shallow one's end see nothing."""

    def seen(table):
        return table[(table["RA"] > 30) | (table["Z"] < 0.12)]

    points, randoms = seen(clustered.points), seen(clustered.randoms)
    files = galaxies_of(points, fields=np.array(points["RA"] > 30, int))
    found = measure(files, randoms=galaxies_of(randoms), delta_max=5).results[0].b_hat
    clean = measure(galaxies_of(clustered.points), rectangles=RECTANGLE, delta_max=5).results[0]
    assert found.value == pytest.approx(clean.b_hat.value, abs=2 * clean.b_hat.error)


@pytest.mark.parametrize("decimals", [4, 12])
def test_randoms_with_the_galaxies_own_redshifts_are_recognised(clustered, rng, decimals):
    points, randoms = clustered.points[::3], clustered.randoms[::3]
    redshifts = points["Z"].round(decimals)
    galaxies = galaxies_of(dict(points) | {"Z": redshifts})
    own, shuffled = (
        measure(galaxies, randoms=galaxies_of(dict(randoms) | {"Z": z})).samples[0]
        for z in (randoms["Z"].round(decimals), rng.choice(redshifts, len(randoms)))
    )
    assert (own.radial, shuffled.density_change) == ("randoms", 1)
    assert "the galaxies' own" in shuffled.used[-1]


def outcomes(tables, rectangles, z_range, radius):
    """For each volume-limited wedge, the kind of radial selection that was used, or "asked"."""
    for table, rectangle in zip(tables, rectangles, strict=True):
        keys = {"rectangles": rectangle, "redshift_edges": z_range, "spheres": 10_000}
        try:
            result = biastui.biasing_function(
                galaxies_of(table), radius, matter={"variance": 1}, **keys
            )
            yield result.samples[0].radial
        except biastui.InputError as error:
            yield "asked" if "say which" in str(error) else str(error)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rectangle", "z_range"), [((15, 45, -3, 3), (0.07, 0.16)), ((26, 34, -3, 3), (0.2, 0.29))]
)
def test_no_trend_is_removed_from_volume_limited_wedges(box, rng, rectangle, z_range):
    views = (box[:, rng.permutation(3)] + rng.uniform(0, BOX, 3) for _ in range(30))
    wedges = [wedge(each, rectangle, z_range) for each in views]
    found = list(outcomes(wedges, [rectangle] * 30, z_range, RADIUS))
    assert found.count("fit") <= 1
    assert found.count("none") >= 27


@pytest.mark.slow
def test_no_trend_is_removed_from_strips_of_the_sdss(data):
    table = Table.read(data / "surveys/sdss-dr7-volume-limited/vollim_dr7_cbp_102709.fits")
    table.rename_columns(["ra", "dec", "z"], ["RA", "DEC", "Z"])
    strips = [(ra, ra + 50, dec, dec + 4) for ra in (130, 180) for dec in range(0, 60, 4)]
    inside = [(table["DEC"] > south) & (table["DEC"] < north) for *_, south, north in strips]
    found = list(outcomes([table[rows] for rows in inside], strips, (0.03, 0.107), 4))
    assert found.count("fit") <= 1
    assert found.count("none") >= 27


def test_the_sloan_great_wall_is_not_divided_out(command, data):
    arguments = "cells", "bias", data / "surveys/sdss-dr7-equatorial/sdss.fits", "--radius", 4
    arguments += "--rectangle", "145,236,-2,2", "--z-range", 0.03, 0.085, "--matter-variance", 2
    arguments += "--columns", "apparent=r", "--magnitude-cut", -21, "--magnitude-evolution", 0
    result = command.json(*arguments)
    assert result["samples"][0]["density_change"] == 1
    assert result["results"][0]["variance"]["value"] == pytest.approx(3.36, rel=0.1)


def test_a_wall_that_may_be_selection_is_asked_about(data):
    table = Table.read(data / "surveys/sdss-dr7-equatorial/sdss.fits")
    table = table[(table["z"] > 0.03) & (table["z"] < 0.085)]
    table = table[table["r"] - 5 * np.log10(distance(table["z"]) * (1 + table["z"])) - 25 < -21]
    table.rename_columns(["ra", "dec", "z"], ["RA", "DEC", "Z"])
    assert list(outcomes([table], [(145, 236, -2, 2)], (0.03, 0.085), 4)) == ["asked"]
