import numpy as np
import pytest

import biastui
from engine.excursion_set import cubes
from tests.support import brute_force


def test_a_cic_mesh_gives_the_counts_in_cubes(planck):
    positions = biastui.simulate_box(
        box=200, particles=64, steps=3, seed=1, power=planck
    ).matter.positions
    exact = np.histogramdd(positions, 7, [(0, 200)] * 3)[0].ravel()
    np.testing.assert_array_equal(cubes.sums_in_cubes(positions, 200, 7), exact)
    mesh = biastui.Mesh(brute_force.paint(positions, 200, 48), "cic")
    assert np.std(cubes.cubes_of_mesh(mesh, 7) * (48 / 7) ** 3 - exact) < 0.08 * exact.std()
    with pytest.raises(biastui.InputError, match="at most 24"):
        cubes.cubes_of_mesh(mesh, 48)
