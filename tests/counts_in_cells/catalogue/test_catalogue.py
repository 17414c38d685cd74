"""Samples by magnitude and by other columns, and catalogues that cannot give the one asked for."""

from types import SimpleNamespace

import numpy as np
import pytest
from astropy.table import Table, vstack

from engine.counts_in_cells.catalogue.cleaning import usable
from engine.counts_in_cells.catalogue.galaxies import Galaxies
from engine.counts_in_cells.selection.radial import _change
from engine.formats.surveys.galaxies import read_galaxies
from tests.support.sky_survey import FIELD, Z_RANGE, dip, distance, uniform

QUICK = "--z-range", *Z_RANGE, "--radius", 6, "--spheres", 1000
UNEVOLVED = "--magnitude-evolution", 0


@pytest.fixture(scope="module")
def parent():
    """Galaxies brighter than M = -18, with a K-correction and a colour."""
    rng = np.random.default_rng(6)
    table = uniform(rng, 12_000)
    z = table["Z"]
    table["M"], table["K"] = -18 - rng.exponential(1.5, len(z)), 2 * z
    table["r"] = table["M"] + table["K"] + 5 * np.log10(distance(z) * (1 + z)) + 25
    table["g"], table["class"] = table["r"] + rng.random(len(z)), rng.integers(3, size=len(z))
    return table


@pytest.fixture
def arguments(tmp_path):
    def of(*tables):
        paths = [tmp_path / f"{number}.fits" for number in range(len(tables))]
        for table, path in zip(tables, paths, strict=True):
            Table(table).write(path, overwrite=True)
        return "cells", "count", *paths, *FIELD, *QUICK

    return of


def test_thresholds_bins_and_ranges_make_a_grid(command, arguments, parent):
    result = command.json(
        *arguments(parent),
        *("--columns", "apparent=r,kcorrection=K", *UNEVOLVED, "--magnitude-cut", -20),
        *("--magnitude-bin", "-19,-20", "--range", "class=1"),
        *("--range", "g-r=0,0.3", "--range", "g-r=0.3,inf"),
    )
    magnitude, blue = parent["M"], parent["g"] - parent["r"] < 0.3
    expected = [
        rows & colour & (parent["class"] == 1)
        for rows in (magnitude < -20, (magnitude > -20) & (magnitude < -19))
        for colour in (blue, ~blue)
    ]
    samples = result["samples"]
    np.testing.assert_allclose([s["galaxies"] for s in samples], np.sum(expected, axis=1), atol=1)
    medians = [np.median(magnitude[rows]) for rows in expected]
    np.testing.assert_allclose([each["magnitude"] for each in samples], medians, atol=0.01)
    last = result["cells"][-1]
    assert (last["bright_limit"], last["magnitude_cut"]) == (-20, -19)
    assert last["ranges"] == "class = 1, g-r = 0.3 to inf"


def test_a_part_of_a_catalogue_need_not_have_its_nz(command, arguments, parent):
    """Only the faint galaxies have a dip."""
    rng = np.random.default_rng(7)
    seen = parent[(parent["M"] < -20) | (rng.random(len(parent)) < dip(parent["Z"]))]
    options = *arguments(dict(seen) | {"NZ": 0.26 + 0.74 * dip(seen["Z"])}), *UNEVOLVED
    cuts = "--columns", "absolute=M", "--magnitude-cut", -18, "--magnitude-cut", -20
    assert [each["radial"] for each in command.json(*options, *cuts)["samples"]] == ["nz", "none"]


@pytest.mark.parametrize("columns", ["apparent=r,kcorrection=K", "absolute=M"])
def test_a_cut_below_the_flux_limit_is_refused(command, arguments, parent, columns):
    """At z = 0.16 the distance modulus is 38.64 and K is 0.32, so r < 19 reaches M = -19.96."""
    options = *arguments(parent[parent["r"] < 19]), "--columns", columns, *UNEVOLVED
    assert command.json(*options, "--magnitude-cut", -19.95)["samples"][0]["radial"] == "none"
    for cut in ("--magnitude-cut", -19.5), ("--magnitude-bin", "-21,-19"):
        assert "complete only to about -19.9" in command.refusal(*options, *cut)


def test_every_field_must_reach_the_cut(command, arguments, parent):
    east = parent["RA"] > 30
    fields = arguments(parent[east], parent[~east & (parent["r"] < 19)])
    options = "--columns", "absolute=M", *UNEVOLVED, "--magnitude-cut", -19
    assert "below the flux limit" in command.refusal(*fields, *options)


def with_one(value, among=1.0):
    return lambda table: np.where(np.arange(len(table)) == 5, value, among)


@pytest.mark.parametrize(
    ("name", "column", "options", "cause"),
    [
        ("Z", lambda t: t["Z"].round(2), [], "redshifts are rounded to 0.01"),
        ("Z", lambda t: np.where(t["class"], t["Z"], t["Z"].round(2)), [], "rounded to 0.01"),
        ("DEC", lambda t: t["DEC"].round(), [], "declinations are rounded to 1"),
        ("WEIGHT", with_one(-999), [], "are negative"),
        ("WEIGHT", with_one(9999), [], "are 9999"),
        ("w", with_one(-999), ["--weight", "w"], "are negative"),
        ("WEIGHT_FKP", with_one(0.5), ["--weight", "WEIGHT_FKP"], "is no completeness"),
        ("TSR", with_one(0.5), ["--weight", "TSR"], "are all 1 or less"),
        ("w", with_one(1.5), ["--completeness", "w"], "are all 1 or less"),
        ("ZWARN", with_one(0.3, 0), [], "ZWARN holds fractions"),
        ("NZ", with_one(-0.3), [], "so it is not a density"),
        ("absmag", lambda t: t["r"], ["--magnitude-cut", 19], "taken as `absolute` has median 1"),
        ("mag", lambda t: t["M"], ["--magnitude-cut", -19], "taken as `apparent` has median -"),
        ("ebv", lambda t: t["DEC"] % 5, ["--range", "ebv=0,2"], "picks parts of the sky"),
        ("u", lambda t: t["g"], ["--range", "u-i=0,2"], "has no column i among"),
        ("u", lambda t: t["g"], ["--range", "u=2,0"], "a lower and an upper limit"),
        ("u", lambda t: t["g"], ["--selection", "fit", "--selection", "nz"], "is one of"),
    ],
)
def test_impossible_columns_are_refused(command, arguments, parent, name, column, options, cause):
    table = dict(parent) | {name: column(parent)}
    assert cause in command.refusal(*arguments(table), *options)


def test_healthy_oddities_pass(command, arguments, parent):
    """Redshifts of three decimals, a weight of zero, and a placeholder in a row that failed."""
    weights, failed = with_one(0)(parent), np.arange(len(parent)) < 3
    odd = {"Z": parent["Z"].round(3), "ZWARN": 4 * failed, "WEIGHT": np.where(failed, -99, weights)}
    cuts = command.json(*arguments(dict(parent) | odd))["samples"][0]["cuts"]
    assert [cut["removed"] for cut in cuts[1:3]] == [3, 1]


def test_repeated_rows_are_refused(command, arguments, parent, tmp_path):
    for tables in [parent, parent], [vstack([parent, parent[::10]])]:
        assert "repeat an earlier one" in command.refusal(*arguments(*tables))
    parent.write(path := tmp_path / "randoms.fits")
    message = command.refusal(*arguments(parent), "--randoms", path, "--randoms", path)
    assert "in the randoms: 50.0% of the rows repeat" in message


def with_companions(parent, rng, velocity):
    """A twentieth of the galaxies again, a tenth of an arcsecond and some km/s away."""
    again = parent[::20].copy()
    again["RA"] += 3e-5
    again["Z"] += rng.normal(0, velocity / 3e5, len(again))
    return vstack([parent, again])


def test_repeated_spectra_are_refused_but_satellites_are_not(command, arguments, parent, rng):
    assert "repeated spectra" in command.refusal(*arguments(with_companions(parent, rng, 40)))
    assert command.json(*arguments(with_companions(parent, rng, 200)))["samples"]


@pytest.mark.parametrize(
    ("name", "bad", "good", "cause"),
    [
        ("Z", 1.0, None, "placeholder redshift 1"),
        ("Z", 0.1, None, "placeholder redshift 0.1"),
        ("Z", np.linspace(1e-5, 1e-3, 12_000), None, "as stars are"),
        ("NQ", 2, 4, "flag outside 3"),
        ("ZQUALITY", -1, 3, "flag outside 3"),
    ],
)
def test_rows_without_a_true_redshift_are_dropped(parent, tmp_path, name, bad, good, cause):
    column = np.where(np.arange(len(parent)) < 300, bad, good or parent["Z"])
    Table(dict(parent) | {name: column}).write(path := tmp_path / "galaxies.fits")
    (cut,) = (each for each in usable(read_galaxies(path), None).cuts if each.removed)
    assert cause in cut.name
    assert cut.removed == 300


def test_a_cluster_may_share_one_redshift(parent, rng):
    members = {"RA": rng.normal(30, 0.2, 200), "DEC": rng.normal(0, 0.2, 200), "Z": [0.1] * 200}
    galaxies = Galaxies(*(np.append(parent[name], members[name]) for name in members))
    assert len(usable(galaxies, None).galaxies) == len(galaxies)


def test_a_density_changes_if_all_its_galaxies_are_at_one_end():
    edges = np.linspace(100, 2000, 951)
    slab = SimpleNamespace(edges=edges, volumes=np.diff(edges**3)[None])
    density = np.where(edges[None, 1:] <= 200, 1000, 0.001)
    mean = 1000 * (200**3 - 100**3) / (2000**3 - 100**3)
    assert _change(slab, density) == pytest.approx(mean / 0.001, rel=0.01)
