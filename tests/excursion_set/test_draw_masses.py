import numpy as np
import pytest
from scipy import optimize, stats
from scipy.integrate import cumulative_trapezoid

import biastui
from engine.excursion_set import draw_masses
from engine.formats.meshes import grids

EDS = biastui.Cosmology(omega_m=1.0)  # so that the growth is 1/(1 + z)
DENSITY = 2.77536627e11


@pytest.fixture
def populate(planck):
    def run(grid, **options):
        defaults = {"holds": "delta", "cell_size": 1.5, "redshifts": 8, "power": planck}
        return biastui.populate_halos(grid, **defaults | options)[0]

    return run


def linear_overdensity(delta):
    """From the top hat's parametric solution."""
    sine, cosine = (np.sin, np.cos) if delta > 0 else (np.sinh, np.cosh)
    angle = optimize.brentq(
        lambda t: 4.5 * (t - sine(t)) ** 2 / abs(1 - cosine(t)) ** 3 - 1 - delta, 0.01, 6.2
    )
    return np.sign(delta) * 0.15 * (6 * abs(angle - sine(angle))) ** (2 / 3)


def conditional_distribution(planck, redshift, cell, delta, edges, hybrid):
    """P(< M) of the first crossings of a walk that starts at the cell's density and variance."""
    cell_mass = DENSITY * cell**3 * (1 + delta)
    mass = np.geomspace(edges[0], min(edges[1], 0.999 * cell_mass), 500)
    radius = np.cbrt(3 * np.append(mass, cell_mass) / (4 * np.pi * DENSITY))
    *big_s, s = planck.extended(1e5, 0.967).tophat_variance(radius) / (1 + redshift) ** 2
    big_s, barrier = np.array(big_s), 1.686 - linear_overdensity(delta)
    per_variance = stats.levy.pdf(big_s - s, scale=barrier**2) / mass
    if hybrid:  # Sheth-Tormen over Press-Schechter
        nu_sq = 1.686**2 / big_s
        per_variance *= (1 + (0.707 * nu_sq) ** -0.3) * np.exp(0.293 * nu_sq / 2)
    lighter = cumulative_trapezoid(per_variance, -big_s, initial=0)
    return lambda m: np.interp(np.log(m), np.log(mass), lighter / lighter[-1])


@pytest.mark.parametrize(
    ("redshift", "delta", "edges", "side", "function"),
    [
        (5, 1.5, (1e9, np.inf), 5, "sheth-tormen"),
        (5, -0.4, (1e8, 1e9), 6, "press-schechter"),
        (20, 0.5, (1e7, np.inf), 4, "sheth-tormen"),
    ],
)
def test_masses_follow_the_cells_conditional_mass_function(
    populate, planck, redshift, delta, edges, side, function
):
    options = {"mass_edges": edges, "mass_function": function, "cosmology": EDS, "cell_size": 3}
    (halos,) = populate(np.full((side,) * 3, delta), redshifts=redshift, output="halos", **options)
    own, another_cells = (
        conditional_distribution(planck, redshift, 3, each, edges, function == "sheth-tormen")
        for each in (delta, delta + 0.6)
    )
    assert len(halos.masses) > 50_000
    assert stats.kstest(halos.masses, own).pvalue > 1e-3
    assert stats.kstest(halos.masses, another_cells).pvalue < 1e-3
    # The heaviest thousandth, which that test barely sees, emit much of the light.
    heaviest = (own(halos.masses) > 0.999).sum()
    assert stats.binomtest(heaviest, len(halos.masses), 0.001).pvalue > 1e-3


def test_the_drawn_mass_in_cells_of_any_density_averages_to_the_collapsed_fraction(populate, rng):
    density = np.exp(0.3 * rng.standard_normal((30,) * 3))
    options = {"holds": "one-plus-delta", "redshifts": 12}
    drawn, fractions = (populate(density, output=o, **options)[0] for o in ("mass", "collapsed"))
    expected = fractions * density * 0.3089 * DENSITY * 1.5**3
    for cells in (density < 1, density > 1):
        misses = (drawn - expected)[:, cells]
        assert (abs(misses.mean(axis=1)) < 3.5 * stats.sem(misses, axis=1)).all()


def test_a_crowded_cells_total_is_distributed_as_the_sum_of_its_halos(populate):
    grid, options = np.zeros((10,) * 3), {"cell_size": 1, "mass_edges": [1e6, np.inf]}
    (halos,), quick = (populate(grid, output=each, **options) for each in ("halos", "mass"))
    cells = np.ravel_multi_index(halos.positions.astype(int).T, grid.shape)
    assert np.bincount(cells).min() > 1000
    sums = np.bincount(cells, halos.masses)
    assert stats.skew(sums) > 1
    assert stats.ks_2samp(sums, quick.ravel()).pvalue > 1e-3


def test_a_catalogue_does_not_depend_on_threads_or_slabs(populate, rng, monkeypatch):
    grid = np.expm1(0.3 * rng.standard_normal((12,) * 3))
    with biastui.use_threads(1):
        (whole,) = populate(grid, output="halos")
    monkeypatch.setattr(grids, "_SLAB_CELLS", 800)
    monkeypatch.setattr(draw_masses, "_AT_ONCE", 777)
    with biastui.use_threads(3):
        (parts,) = populate(grid, output="halos")
    np.testing.assert_array_equal(parts.masses, whole.masses)
    np.testing.assert_array_equal(parts.positions, whole.positions)
    assert stats.kstest((whole.positions / 1.5 % 1).ravel(), "uniform").pvalue > 1e-3


def test_a_halo_keeps_its_place_and_grows(populate):
    options = {"output": "halos", "mass_edges": [1e9, np.inf], "redshifts": [9, 8.5]}
    early, late = populate(np.full((10,) * 3, 0.5), **options)
    later = dict(zip(map(tuple, late.positions), late.masses, strict=True))
    growth = [later[tuple(place)] for place in early.positions] / early.masses
    assert 1 <= growth.min() < growth.max() < 1.5


def test_cells_that_draw_too_much_mass_keep_their_halos_within_their_bins(populate):
    options = {"redshifts": 0, "mass_edges": [1e10, 1e11, np.inf], "cell_size": 2}
    grid = np.full((8,) * 3, 2.0)
    (halos,), (counts,) = (populate(grid, output=each, **options) for each in ("halos", "draw"))
    cells = np.ravel_multi_index((halos.positions // 2).astype(int).T, grid.shape)
    share = np.bincount(cells, halos.masses) / (3 * 0.3089 * DENSITY * 8)
    assert 0.999 < share.max() <= 1
    binned = np.histogram2d(halos.masses, cells, [[1e10, 1e11, 1e20], np.arange(513)])[0]
    np.testing.assert_array_equal(binned, counts.reshape(2, -1))
