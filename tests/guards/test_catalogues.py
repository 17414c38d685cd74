"""Repeated rows, weights and masses."""

import numpy as np
import pytest

import biastui
from engine.guards.masses import require_filled
from engine.guards.repeated_rows import require_distinct_rows
from engine.guards.weights import require_possible_weights


@pytest.mark.parametrize("count", [12, 3000, 300_000])
@pytest.mark.parametrize("may_share", [False, True])
def test_copies_are_refused_in_any_order(rng, count, may_share):
    rows = rng.uniform(0, 100, (count, 3)).astype("f4")
    require_distinct_rows(rows.T, may_share=may_share)
    copies = [np.tile(rows, (2, 1)), np.repeat(rows, 3, axis=0)]
    if count > 100:
        copies.append(np.vstack([rows, rows[: count // 100]]))
        copies.append(rng.permutation(np.vstack([rows, rows[: count // 5]])))
    for copied in copies:
        with pytest.raises(biastui.InputError, match="repeat an earlier one"):
            require_distinct_rows(copied.T, may_share=may_share)


@pytest.mark.parametrize("mean", [0.02, 0.5, 3])
def test_satellites_may_share_a_position_but_halos_may_not(rng, mean):
    hosts = rng.uniform(0, 100, (5000, 3))
    satellites = rng.poisson(mean * np.sort(rng.exponential(size=5000)))
    appended = np.vstack([hosts, np.repeat(hosts, satellites, axis=0)])
    for galaxies in (appended, np.repeat(hosts, 1 + satellites, axis=0)):
        require_distinct_rows(galaxies.T, may_share=True)
        for rows, may_share in ((galaxies, False), (np.tile(galaxies, (2, 1)), True)):
            with pytest.raises(biastui.InputError, match="given twice"):
                require_distinct_rows(rows.T, may_share=may_share)


def test_lattices_and_rounded_positions_are_not_copies(rng):
    require_distinct_rows(np.indices((50, 50, 50)).reshape(3, -1))
    for cells in (10, 40, 200):
        require_distinct_rows(rng.integers(0, cells, (3, 100_000)))


@pytest.mark.parametrize(
    ("value", "cause"),
    [(-999, "1 of the 3000 weights are negative"), (np.nan, "NaN"), (9999, "times any other")],
)
def test_one_placeholder_among_the_weights_is_refused(rng, value, cause):
    weights = rng.uniform(0.5, 2, 3000)
    weights[17] = value
    with pytest.raises(biastui.InputError, match=cause):
        require_possible_weights(weights)


def test_heavy_tails_two_species_and_zeros_are_possible_weights(rng):
    for _ in range(1000):
        require_possible_weights(1 / rng.random(200))
    require_possible_weights(np.repeat([1e-4, 1], 500))
    require_possible_weights(np.repeat([0, 1], [990, 10]))


def power_law(rng, count, lightest):
    return lightest / rng.random(count)


@pytest.mark.parametrize("count", [40, 100_000])
def test_a_bin_that_starts_below_its_catalogue_is_refused(rng, count):
    with pytest.raises(biastui.InputError, match=r"incomplete below about 7(\.\d+)?e\+13"):
        require_filled(power_law(rng, count, 7e13), 1e13, 1e14, "M")


def test_strays_and_a_cut_from_above_do_not_fill_a_bin(rng):
    masses = power_law(rng, 5000, 7e13)
    with pytest.raises(biastui.InputError, match="incomplete"):
        require_filled(np.append(masses, rng.uniform(1e13, 7e13, 50)), 1e13, 1e14, "M")
    with pytest.raises(biastui.InputError, match="cut off at 2e"):
        require_filled(masses[masses < 2e14], 7e13, 1e15, "M")


@pytest.mark.parametrize("count", [1, 3, 30, 30_000])
def test_few_halos_and_whole_particles_fill_their_bins(rng, count):
    for least in (2, 8, 20):
        masses = 1e12 * np.floor(power_law(rng, count, least))
        for edge in 1e12 * np.array([0, least - 0.7, least, least + 0.01, 3.5 * least]):
            require_filled(masses, edge, 9e15, "M")


def test_weights_that_counts_in_a_box_would_ignore_are_refused(rng):
    points = biastui.Particles(100 * rng.random((2000, 3)), weights=1 + rng.random(2000))
    with pytest.raises(biastui.InputError, match="take no weights"):
        biastui.biasing_function(points, 8, box=100)
