"""Whatever tracer is planted, its bias comes back."""

from functools import cache

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import biastui
from engine.cosmology.background import growth_between
from engine.renormalisation.schemes import field, regression
from engine.simulation.planted import Planted, planted_rows, smoothed_variance
from tests.support.planted import problem_of


@cache
def simulated(power):
    return biastui.simulate_box(box=400, particles=64, steps=4, force_mesh=3, power=power, seed=7)


@settings(max_examples=max(8, settings().max_examples // 10))
@given(b1=st.floats(1.1, 3.5), tide=st.floats(0, 0.8), density=st.floats(2e-5, 1e-4))
def test_every_coefficient_of_a_planted_tracer_is_within_its_error(planck, b1, tide, density):
    box, tracer = simulated(planck), Planted(b1, tide, density)
    variance = smoothed_variance(planck, 400, 64)
    linear = box.linear.delta * np.float32(growth_between(127, 0, biastui.Cosmology()))
    rows = planted_rows([tracer], linear, variance, 400, 64, np.random.default_rng(7))
    points = box.matter.positions
    measurement = biastui.measure(
        points, tracers={"t": points[rows[tracer.name]]}, initial=box.linear, box=400, cutoffs=[0.1]
    )
    truth = tracer.truth(variance)
    for scheme in (field.fit, regression.fit):
        found = scheme(problem_of([measurement], planck), "t").recommended.parameters
        for name in found.keys() & truth.keys():
            assert abs(found[name].value - truth[name]) < 4.5 * found[name].error
