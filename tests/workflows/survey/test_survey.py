"""The `cells` commands and survey studies, from files."""

import numpy as np
import pytest
from astropy.table import Table

import biastui
from engine.cosmology.background import comoving_distance
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.directions import angles_of
from engine.formats.snapshots.gadget_hdf5 import write_snapshot
from tests.support.galaxy_box import BOX, RADIUS, GalaxyBox, in_spheres

FIELD = ("--rectangle", "345,15,-15,15", "--z-range", 0.07, 0.16)


@pytest.fixture(scope="module")
def universe():
    box = GalaxyBox(np.random.default_rng(16))
    return box, box.galaxies(20, gaps=False), float(in_spheres(box.matter).var())


@pytest.fixture(scope="module")
def catalogue(universe, tmp_path_factory):
    """The box seen from outside, with magnitudes, flags, and a completeness that drops in
    patches."""
    rng = np.random.default_rng(1)
    points = universe[1] + [180, -BOX / 2, -BOX / 2]
    distances = np.linalg.norm(points, axis=1)
    ra, dec = angles_of(points / distances[:, None])
    z = np.interp(distances, comoving_distance(grid := np.linspace(0, 0.3, 999), Cosmology()), grid)
    absolute = -18 - rng.exponential(1.2, len(z))
    completeness = np.where(np.sin(ra * np.pi / 6) * np.sin(dec * np.pi / 6) > 0, 1, 0.35)
    table = Table(
        {
            "ra": ra,
            "dec": dec,
            "z": z,
            "true_M": absolute,
            "r": absolute + 5 * np.log10(distances * (1 + z)) + 25,
            "quality": rng.choice([1, 4], len(z), p=[0.2, 0.8]),
            "c": completeness,
        }
    )
    table = table[(abs(dec) < 15.5) & ((ra > 344.5) | (ra < 15.5)) & (z > 0.065) & (z < 0.165)]
    folder = tmp_path_factory.mktemp("catalogue")
    table.write(folder / "complete.fits")
    table[rng.random(len(table)) < table["c"]].write(folder / "patchy.fits")
    table[table["r"] < 19.3].write(folder / "flux-limited.fits")
    table[::400].write(folder / "sparse.fits")
    table[rng.permutation(len(table))[::10]].write(folder / "small.fits")
    return folder


@pytest.fixture(scope="module")
def bias(command, universe):
    def run(path, *options):
        model = "--matter", "lognormal", "--matter-variance", universe[2], "--delta-max", "inf"
        return command.json("cells", "bias", path, "--radius", RADIUS, *model, *options)

    return run


@pytest.fixture(scope="module")
def complete(bias, catalogue):
    return bias(catalogue / "complete.fits", *FIELD)["results"][0]


def test_a_survey_finds_the_bias_of_the_box_that_it_looks_at(complete, universe):
    assert complete["b_hat"]["value"] == pytest.approx(
        universe[0].truth()[0], abs=2.5 * complete["b_hat"]["error"]
    )
    assert complete["b_hat"]["error"] < 0.07
    assert complete["mean"] == pytest.approx(20, rel=0.08)
    assert complete["delta_max"] is None


def test_a_column_of_any_name_can_be_a_completeness(bias, catalogue, complete):
    asked, ignored = (
        bias(catalogue / "patchy.fits", *FIELD, *more)["results"][0]
        for more in (["--completeness", "c"], [])
    )
    assert asked["b_hat"]["value"] == pytest.approx(complete["b_hat"]["value"], rel=0.03)
    assert asked["mean"] == pytest.approx(complete["mean"], rel=0.03)
    assert ignored["b_hat"]["value"] > 1.08 * complete["b_hat"]["value"]


def randoms_for(rng, count, completeness=lambda ra, dec: 1):
    ra = rng.uniform(-15, 15, count) % 360
    dec = np.degrees(np.arcsin(rng.uniform(-1, 1, count) * np.sin(np.radians(15))))
    return np.c_[ra, dec][rng.random(count) < completeness(ra, dec)]


@pytest.mark.slow
def test_the_same_sky_described_in_other_ways_gives_the_same_bias(
    bias, catalogue, complete, rng, tmp_path
):
    def saved(name, rows):
        (rows if isinstance(rows, Table) else Table(rows, names=["ra", "dec"])).write(
            tmp_path / name
        )
        return tmp_path / name

    table, redshifts = Table.read(catalogue / "complete.fits"), FIELD[2:]
    north, points = table["dec"] > 0, randoms_for(rng, 400_000)
    thinned = randoms_for(
        rng,
        600_000,
        lambda ra, dec: np.where(np.sin(ra * np.pi / 6) * np.sin(dec * np.pi / 6) > 0, 1, 0.35),
    )
    shell = table[
        (table["z"] > 0.07) & (table["z"] < 0.16) | (np.arange(len(table)) == table["z"].argmax())
    ]
    ways = {
        "sparse randoms": [
            catalogue / "complete.fits",
            "--randoms",
            saved("r.fits", points[:26_000]),
            *redshifts,
        ],
        "randoms of two densities": [
            *(catalogue / "complete.fits", *redshifts),
            *("--randoms", saved("rn.fits", points[points[:, 1] > 0])),
            *("--randoms", saved("rs.fits", points[points[:, 1] < 0][::2])),
        ],
        "fields of two depths": [
            saved("n.fits", table[north]),
            saved("s.fits", table[~north][::2]),
            *FIELD,
        ],
        "completeness given twice": [
            catalogue / "patchy.fits",
            "--randoms",
            saved("t.fits", thinned),
            "--completeness",
            "c",
            "--coverage",
            0.2,
            *redshifts,
        ],
        "a range wider than the data": [
            saved("shell.fits", shell),
            *FIELD[:2],
            "--z-range",
            0.02,
            0.2,
        ],
        "a stray galaxy, and no range": [tmp_path / "shell.fits", *FIELD[:2]],
    }
    found = {
        way: bias(*arguments)["results"][0]["b_hat"]["value"] for way, arguments in ways.items()
    }
    assert found == pytest.approx(dict.fromkeys(ways, complete["b_hat"]["value"]), rel=0.02)


def test_a_falling_density_is_divided_out(bias, catalogue, complete):
    result = bias(catalogue / "flux-limited.fits", *FIELD)
    assert result["samples"][0]["density_change"] > 2
    assert result["results"][0]["b_hat"]["value"] == pytest.approx(
        complete["b_hat"]["value"], rel=0.05
    )


def test_each_cut_says_what_it_removed(command, catalogue):
    table = Table.read(catalogue / "small.fits")
    steps = [
        table["quality"] == 4,
        ((table["ra"] > 345) | (table["ra"] < 15)) & (abs(table["dec"]) < 15),
        (table["z"] > 0.07) & (table["z"] < 0.16),
        table["true_M"] < -19 - table["z"],
    ]
    for magnitude in ("apparent=r", "absolute=true_M"):
        options = (
            "--columns",
            f"flag=quality,{magnitude}",
            "--flags",
            2,
            9.5,
            "--magnitude-cut",
            -19,
        )
        result = command.json(
            "cells", "count", catalogue / "small.fits", "--radius", 5, *FIELD, *options
        )
        left = [cut["left"] for cut in result["samples"][0]["cuts"][1:]]
        np.testing.assert_allclose(left, np.logical_and.accumulate(steps).sum(axis=1), atol=1)


def test_counts_around_given_centres(command, rng, tmp_path):
    points, centres = rng.uniform(0, 50, (2000, 3)), rng.uniform(0, 50, (40, 3))
    np.save(tmp_path / "points.npy", points)
    np.savetxt(tmp_path / "centres.txt", centres)
    arguments = (
        "cells",
        "count",
        tmp_path / "points.npy",
        "--box",
        50,
        "--centres",
        tmp_path / "centres.txt",
    )
    cells = command.json(*arguments, "--radius", 7, "--radius", 3)["cells"]
    distances = np.linalg.norm((points - centres[:, None] + 25) % 50 - 25, axis=2)
    for row, radius in zip(cells, (7, 3), strict=True):
        counts = (distances <= radius).sum(axis=1)
        assert (row["radius"], row["mean"], row["histogram"]) == (
            radius,
            counts.mean(),
            np.bincount(counts).tolist(),
        )
    assert f"{cells[0]['mean']:.5g}" in command(*arguments, "--radius", 7).stdout


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("sparse", [*FIELD, "--radius", 5], "too few; use a denser sample, or a radius of"),
        (
            "small",
            ["--rectangle", "345,15,0,0.7", "--z-range", 0.07, 0.16, "--radius", 6],
            "too thin",
        ),
        (
            "small",
            ["--rectangle", "345,15,-15,15", "--z-range", 0.1, 0.102, "--radius", 6],
            "too thin",
        ),
        ("small", ["--rectangle", "100,130,-15,15", "--radius", 6], "lie inside the footprint"),
        ("small", ["--radius", 6], "there is no footprint"),
        ("small", [*FIELD, "--radius", 6, "--magnitude-cut", -19], "no column of magnitudes"),
        ("small", [*FIELD, "--radius", 6, "--mask", "absent.ply"], "absent.ply: cannot be read"),
        ("small", [*FIELD, "--radius", -1], "`radii` = -1"),
        (
            "small",
            [*FIELD, "--radius", 6, "--radius", 8, "--matter-variance", 1],
            "once for each radius",
        ),
    ],
)
def test_what_cannot_work_is_refused_with_what_would(command, catalogue, name, options, cause):
    assert cause in command.refusal("cells", "bias", catalogue / f"{name}.fits", *options)


def test_points_need_a_box_or_randoms(command, rng, tmp_path):
    np.save(path := tmp_path / "points.npy", rng.uniform(0, 100, (20_000, 3)))
    assert "no footprint" in command.refusal("cells", "bias", path, "--radius", 5)
    assert "give --randoms" in command.refusal("cells", "bias", path, "--radius", 5, "--box", 200)
    assert "no clustering" in command.refusal(
        "cells", "bias", path, "--radius", 5, "--box", 100, "--matter-variance", 1
    )


def test_a_table_of_the_matter_pdf_and_another_sigma8(command, universe, tmp_path):
    np.save(path := tmp_path / "galaxies.npy", universe[1])
    pdf, edges = np.histogram(
        in_spheres(universe[0].matter), np.geomspace(0.02, 30, 200), density=True
    )
    np.savetxt(tmp_path / "pdf.txt", np.c_[np.sqrt(edges[1:] * edges[:-1]) - 1, pdf])
    options = (
        "--box",
        BOX,
        "--radius",
        RADIUS,
        "--matter",
        tmp_path / "pdf.txt",
        "--rescale-sigma8",
        0.9,
    )
    (row,) = command.json("cells", "bias", path, *options)["results"]
    assert row["b_hat"]["value"] == pytest.approx(universe[0].truth()[0], rel=0.02)
    assert 4 < row["delta_max"] < 40
    assert row["rescaled"]["b_hat"]["value"] == pytest.approx(row["b_hat"]["value"] * 0.816 / 0.9)
    assert (
        np.interp(row["delta_th"], row["function"]["delta"], row["function"]["delta_g"]["value"])
        < -0.85
    )
    shown = command("cells", "bias", path, *options).stdout
    assert f"{row['b_hat']['value']:.3f}±" in shown
    assert "skewed LN" in shown


@pytest.fixture(scope="module")
def gravity(planck, tmp_path_factory):
    """A snapshot at z = 0.5, and a random twentieth of its particles with their velocities."""
    folder = tmp_path_factory.mktemp("gravity")
    matter = biastui.simulate_box(box=300, particles=128, seed=8, redshift=0.5, power=planck).matter
    write_snapshot(folder / "snapshot.hdf5", matter, 300, 0.5, biastui.Cosmology())
    rows = np.random.default_rng(2).choice(matter.count, 100_000)
    Table({"pos": matter.positions[rows], "vel": matter.velocities[rows]}).write(
        folder / "tracers.fits"
    )
    return folder


@pytest.mark.parametrize(
    ("matter", "tolerance"),
    [
        ("snapshot.hdf5", 0.02),
        ("default", 0.07),
        pytest.param("simulation", 0.07, marks=pytest.mark.slow),
    ],
)
def test_unbiased_tracers_have_bias_one_in_both_spaces(
    command, gravity, monkeypatch, matter, tolerance
):
    monkeypatch.chdir(gravity)
    monkeypatch.setattr("engine.workflows.survey.matter._SIMULATED_BOXES", 1)
    options = "--box", 300, "--redshift", 0.5, "--space", "redshift", "--delta-max", "inf"
    (row,) = command.json(
        "cells", "bias", "tracers.fits", "--radius", 6, "--matter", matter, *options
    )["results"]
    real = row["real_space"]
    assert (row["b_hat"]["value"], real["b_hat"]["value"]) == pytest.approx((1, 1), abs=tolerance)
    assert row["redshift_space_shift"]["b_hat"] == pytest.approx(
        row["b_hat"]["value"] - real["b_hat"]["value"]
    )
    assert (row["conditional"] is not None) == (matter == "snapshot.hdf5")
    assert not row["nonlinear"]


@pytest.mark.parametrize(("count", "radius"), [(50**3, 8), (10**6, 40)])
def test_a_random_sample_of_the_matter_has_its_noise_removed(universe, count, radius):
    matter, galaxies = np.split(
        np.random.default_rng(3).permutation(universe[0].galaxies(50, gaps=False)), [count]
    )
    result = biastui.biasing_function(galaxies, radius, box=BOX, matter=matter, delta_max=np.inf)
    assert result.results[0].b_hat.value == pytest.approx(1, abs=0.015)
    assert (result.results[0].conditional is None) == (radius == 8)
    assert "random sample" in result.warnings[0]


def test_matter_of_another_time_is_refused(command, gravity):
    options = "--box", 300, "--radius", 6, "--redshift", 2, "--matter", gravity / "snapshot.hdf5"
    assert "is at z = 0.5" in command.refusal("cells", "bias", gravity / "tracers.fits", *options)


def test_mocks_give_the_errors(catalogue, tmp_path):
    """Each realistic mock is a fifth of one parent, so they differ only by shot noise."""
    table = Table.read(catalogue / "small.fits")["ra", "dec", "z"]
    for number in range(5):
        (folder := tmp_path / str(number)).mkdir()
        table.write(folder / "parent.fits")
        table[number::5].write(folder / "realistic.fits")
    (tmp_path / "study.toml").write_text(
        'kind = "survey"\nradii = 8\nspheres = 10000\nredshift_edges = [0.07, 0.16]\n'
        "[matter]\nvariance = 0.4\n"
        '[survey]\ncatalogue = "0/realistic.fits"\nrectangles = [345, 15, -15, 15]\n'
        '[survey.mocks]\nparent = "{id}/parent.fits"\nrealistic = "{id}/realistic.fits"\n'
    )
    errors = biastui.run_study(tmp_path).results[0].mocks["b_hat"]
    assert errors.cosmic_variance == pytest.approx(0, abs=1e-9)
    assert 0.003 < errors.random < 0.1
    assert abs(errors.systematic) < 2 * errors.random


@pytest.mark.slow
def test_the_demo_runs_a_grid_with_errors_from_mocks(command, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.workflows.survey.job.DEMO_PAIRS", 5)
    monkeypatch.setattr("engine.counts_in_cells.mocks.vipers.PARTICLES", 96)
    monkeypatch.setattr(
        "engine.counts_in_cells.spheres.placing.default_sphere_count", lambda *_: 30_000
    )
    shown = command("demo", "survey", "--out", tmp_path).stdout
    assert shown.count("●") == 6
    rows = biastui.run_study(tmp_path, radii=[8], magnitude_cuts=[-19.1, -19.9, -25]).results
    assert [(row.z_range[0], row.magnitude_cut) for row in rows] == [
        (z, m) for z in (0.5, 0.7, 0.9) for m in (-19.1, -19.9)
    ]
    assert len({row.delta_max for row in rows}) == 1
    for faint, bright in zip(rows[::2], rows[1::2], strict=True):
        assert bright.b_hat.value > faint.b_hat.value
        errors = faint.mocks["b_hat"]
        assert 0 < errors.cosmic_variance < 2 * errors.random < 0.4
        assert abs(errors.systematic) < 0.1
        assert faint.b_hat.error > errors.random
    data, truth = (Table.read(tmp_path / name) for name in ("catalogue.fits", "truth.fits"))
    assert len(data) / len(truth) == pytest.approx(0.35 * 0.75, rel=0.04)
    assert biastui.compare(tmp_path, tmp_path / "study-results").compared == 6 * 7
    study = tmp_path / "study.toml"
    study.write_text(study.read_text().replace("[4, 6, 8]", "[8]"))
    assert len(command.json("verify", study)["checks"]) == 12
