import re

import numpy as np
import pytest

import biastui


@pytest.fixture(scope="module")
def grid(planck):
    """1 + delta of a simulated box at z = 9, in cells of 2 Mpc/h."""
    matter = biastui.simulate_box(
        box=24, particles=48, steps=2, redshift=9, seed=1, power=planck
    ).matter
    counts = np.histogramdd(matter.positions, 12, [(0, 24)] * 3)[0]
    return counts / counts.mean()


def report(grid, planck, **options):
    defaults = {"holds": "one-plus-delta", "cell_size": 2, "redshifts": 9, "output": "mean"}
    defaults |= {"mass_edges": [1e9, np.inf], "power": planck}
    return biastui.populate_halos(grid, **defaults | options)[1]


def test_a_simulated_grid_needs_no_explaining(grid, planck):
    result = report(grid, planck)
    assert result.bins[0].ratio == pytest.approx(1, abs=0.25)
    assert not any("mass function" in note for note in result.warnings)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda d: 1.3 * d, {}, "the grid has 1.3 times the mean density"),
        (lambda d: 0.7 + 0.3 * d, {"output": "collapsed"}, "the grid is smoother"),
        (lambda d: d, {"redshifts": 16}, "the grid is more clustered"),
        (lambda d: d, {"cell_size": 8}, "the grid is more clustered"),
        (lambda d: d, {"mass_edges": [1e12, np.inf]}, "use larger cells"),
        (lambda d: d, {"mass_edges": [5e10, 5.01e10], "output": "draw"}, "chance"),
        (
            lambda d: d,
            {"mass_function": (np.array([1e9, 1e10]), np.array([100, 10]))},
            "more mass in halos than it holds",
        ),
    ],
)
def test_a_mean_far_from_the_mass_function_is_given_its_cause(grid, planck, change, options, cause):
    result = report(change(grid), planck, **options)
    (row,) = result.bins
    assert cause in row.causes[0]
    assert any(row.causes[0] in note for note in result.warnings)
    factors = [float(re.search(r"factor of (\S+)\)", each)[1]) for each in row.causes]
    assert np.prod(factors) == pytest.approx(row.ratio, rel=0.25)
