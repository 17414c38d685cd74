"""The errors of b_hat and the nonlinearity cover the truth as often as they claim to."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage, stats

import biastui
from engine.counts_in_cells.biasing.measurement import Analysis, _longer_arm
from engine.counts_in_cells.pdf import distribution
from engine.counts_in_cells.pdf.matter import Matter
from engine.counts_in_cells.spheres.jackknife import jackknife_regions, widening
from engine.counts_in_cells.spheres.placing import Cells, Layout
from engine.estimates import Estimate
from tests.support.galaxy_box import BOX, RADIUS, GalaxyBox, moments, observed, randoms, ranked

MEANS = 0.3, 1, 5
MODEL = {"model": "lognormal", "variance": 0.4}


def lognormal_quantiles(count):
    """The model matter's 1 + delta, at evenly spaced ranks."""
    width = np.sqrt(np.log1p(MODEL["variance"]))
    return stats.lognorm(width, scale=np.exp(-(width**2) / 2)).ppf((np.arange(count) + 0.5) / count)


def analysis_of(counts, exposure, regions):
    """Of independent spheres, which lie far apart on a lattice."""
    side = int(np.cbrt(len(counts))) + 1
    centres = 10 * RADIUS * np.indices((side,) * 3).reshape(3, -1).T[: len(counts)]
    cells = Cells(RADIUS, np.ones(len(counts), bool), exposure, len(counts))
    volume = len(counts) * (10 * RADIUS) ** 3
    sample = SimpleNamespace(
        layout=Layout(centres, [cells], None, volume, volume),
        counts=[counts],
        regions=[regions],
        selection=None,
    )
    matter = Matter(distribution.lognormal(MODEL["variance"]))
    return Analysis(sample, 0, matter, [], "richardson-lucy", None)


@pytest.mark.parametrize(
    "bias", [lambda r: r**1.3, lambda r: 0.3 + 0.7 * r, lambda r: r * np.exp(-0.6 / r)]
)
def test_sparse_counts_without_noise_give_the_true_moments(bias):
    matter = lognormal_quantiles(20_000)
    density, n = bias(matter) / bias(matter).mean(), np.arange(20)
    spheres = np.rint(1e6 * stats.poisson.pmf(n[:, None], 0.3 * density).mean(axis=1)).astype(int)
    counts = np.repeat(n, spheres)
    found = analysis_of(counts, np.ones(len(counts)), np.arange(len(counts)) % 2).moments(5)
    b_hat, ratio = moments(matter - 1, density - 1, 5)
    assert found.b_hat.value == pytest.approx(b_hat, rel=0.004)
    assert found.nonlinearity.value == pytest.approx(ratio, abs=0.001)


def test_the_error_reaches_the_far_end_of_a_squared_departure():
    departure, error = 0.1, 0.03
    to_first_order = Estimate(1 + departure**2, 2 * departure * error)
    assert _longer_arm(to_first_order) == pytest.approx((departure + error) ** 2 - departure**2)


def test_regions_of_unlike_exposure_add_no_error(rng):
    exposure, regions = np.geomspace(0.1, 3, 64_000), np.arange(64_000)
    counts = rng.poisson(3 * exposure * rng.permutation(lognormal_quantiles(64_000)))
    unlike, alike = (
        analysis_of(counts, exposure, each).moments(5).b_hat
        for each in (regions // 1000, regions % 64)
    )
    assert 1 / 1.5 < unlike.error / alike.error < 1.5
    assert unlike.value == pytest.approx(1, abs=3 * unlike.error)


def test_gaps_do_not_add_to_the_variance_of_small_clumps(rng):
    clumps = np.repeat(rng.uniform(0, BOX, (60_000, 3)), rng.poisson(4, 60_000), axis=0)
    galaxies = (clumps + rng.normal(0, 0.7, clumps.shape)) % BOX
    keys = {"box": BOX, "matter": MODEL, "delta_max": np.inf}
    (whole,) = biastui.biasing_function(galaxies, RADIUS, **keys).results
    (cut,) = biastui.biasing_function(
        galaxies[observed(galaxies)], RADIUS, randoms=randoms(rng, 1_500_000), **keys
    ).results
    # The spheres' observed parts have a tenth more variance than whole ones.
    assert cut.variance.value == pytest.approx(whole.variance.value, rel=0.04)
    assert cut.b_hat.value == pytest.approx(whole.b_hat.value, rel=0.02)
    # The fitted PDF and the factorial moments weight the cut spheres differently, yet must agree.
    assert cut.b_tilde.value == pytest.approx(cut.b_var.value, rel=0.007)


@pytest.mark.parametrize("width", [1, 3])
def test_the_variance_that_a_jackknife_misses_is_restored(rng, width):
    centres, side = np.indices((32,) * 3).reshape(3, -1).T + 0.5, 8
    cells = Cells(1.0, np.ones(len(centres), bool), np.ones(len(centres)), 7800)
    layout = Layout(centres, [cells], 32, 32**3, 32**3)
    regions, factors = jackknife_regions(centres, cells.independent), []
    for _ in range(4):
        field = ndimage.uniform_filter(rng.standard_normal((32,) * 3), width, mode="wrap").ravel()
        factors.append(widening(field - field.mean(), regions, layout, cells))
    # Along each axis, a running mean correlates points that are this far apart on average.
    apart = (width**2 - 1) / (3 * width)
    assert np.mean(factors) == pytest.approx((1 - apart / side) ** -1.5, abs=0.06)


def trials(rng, boxes):
    """For each matter and mean count, the rows under default settings and their true moments.

    Against a box's own matter the truth is that box's. Against a model it is that of all boxes
    together, so that cosmic variance counts as error.
    """
    own, modelled = ({mean: [] for mean in MEANS} for _ in range(2))
    everywhere = []
    for _ in range(boxes):
        box, keys = GalaxyBox(rng, cosmic_variance=True), {"randoms": randoms(rng, 1_500_000)}
        mesh = biastui.Mesh(box.matter_mesh(), "none", "delta", centred=True)
        delta, delta_g = ranked(box.matter), ranked(box.density)
        everywhere.append(rng.choice(delta_g, 100_000, replace=False))
        for mean in MEANS:
            galaxies = box.galaxies(mean)
            first, second = (
                biastui.biasing_function(galaxies, RADIUS, box=BOX, matter=each, **keys).results[0]
                for each in (mesh, MODEL)
            )
            own[mean].append((first, moments(delta, delta_g, first.delta_max)))
            modelled[mean].append(second)
    delta_g = np.sort(np.concatenate(everywhere))[5::10]
    delta = lognormal_quantiles(len(delta_g)) - 1
    for mean in MEANS:
        yield f"own matter, mean count {mean}", own[mean]
        pairs = [(row, moments(delta, delta_g, row.delta_max)) for row in modelled[mean]]
        yield f"model matter, mean count {mean}", pairs


def summary(label, pairs):
    """How often the intervals of (b_hat, nonlinearity) cover, and their mean offsets in sigma."""
    found = [[(e.value, e.error) for e in (row.b_hat, row.nonlinearity)] for row, _ in pairs]
    values, errors = np.moveaxis(found, -1, 0)
    truth = np.array([true for _, true in pairs])
    misses = values - truth
    covered, scatter = np.mean(abs(misses) < errors, axis=0), misses.std(axis=0, ddof=1)
    print(
        f"{label}: truth {truth.mean(axis=0).round(4)}, offset {misses.mean(axis=0).round(4)}, "
        f"scatter {scatter.round(4)}, median error {np.median(errors, axis=0).round(4)}, "
        f"covered {covered}, within two sigma {np.mean(abs(misses) < 2 * errors, axis=0)}"
    )
    return covered, misses.mean(axis=0) / scatter


@pytest.mark.slow
def test_the_intervals_cover():
    rng = np.random.default_rng(2016)  # boxes that played no part in choosing the method
    covered, offsets = np.moveaxis([summary(*case) for case in trials(rng, 100)], 1, 0)
    assert ((covered >= 0.58) & (covered <= 0.8)).all()
    assert abs(offsets[:, 0]).max() < 0.4
