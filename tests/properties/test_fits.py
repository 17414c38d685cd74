"""Properties of the likelihoods and of the renormalised bias."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import biastui
from engine.data import Modes
from engine.field.gaussian import gaussian_modes
from engine.field.modes import Painting, modes_of
from engine.field.sphere import sphere_of
from engine.fitting.least_squares import reweighted_fit
from engine.fitting.likelihoods import LIKELIHOODS, PerRealisation
from engine.operators.products import squares
from engine.operators.table import USUAL_MODEL
from engine.renormalisation.counterterms import Counterterms
from engine.renormalisation.spectrum_fit import design_of
from engine.simulation.lpt import displacements
from engine.workflows.suite.gathering import gather_suite
from tests.support.synthetic import Synthetic


@cache
def synthetic_design(power):
    return design_of(Synthetic(power, 0.1).suite(10, np.random.default_rng(1)), "h", USUAL_MODEL)


@given(
    kind=st.sampled_from([*LIKELIHOODS.values()]),
    mixing=arrays(float, (3, 4), elements=st.floats(-0.3, 0.3)),
    scales=arrays(float, 3, elements=st.floats(1e-2, 1e2)),
    beta=arrays(float, 4, elements=st.floats(-5, 5)),
)
def test_likelihoods_survive_any_reparametrisation(planck, kind, mixing, scales, beta):
    """New operators are mixtures of the old, delta among them, as in scheme RNL."""
    design, matrix = synthetic_design(planck), np.eye(5)
    matrix[2:, 1:] += mixing
    matrix[2:] *= scales[:, None]
    mixed = replace(design, cross=design.cross @ matrix.T, power=matrix @ design.power @ matrix.T)
    new_beta = np.linalg.solve(matrix[1:, 1:].T, beta)
    np.testing.assert_allclose(
        kind(mixed).pointwise(new_beta[None]), kind(design).pointwise(beta[None]), rtol=1e-6
    )


@cache
def operator_suite(power):
    """2LPT boxes whose tracers are their own delta^2 and s^2 at a cutoff of 0.2 h/Mpc."""
    full, radius = sphere_of(32), 0.2 * 600 / (2 * np.pi)

    def measure(seed):
        linear = gaussian_modes(full, 600, power, np.random.default_rng(seed))
        particles = displacements(linear, full, 600, 64).particles(1, biastui.Cosmology(0.3))
        matter = modes_of(particles, 600, radius, Painting(64, "tsc", True))
        square, tidal = (Modes(radius, each) for each in squares(matter.delta, sphere_of(radius)))
        tracers = {"a": matter, "b": square, "c": tidal}
        initial = Modes(32, linear, gaussian=True)
        return biastui.measure(
            matter, box=600, tracers=tracers, initial=initial, scheme_field=False
        )

    suite = gather_suite((str(seed), measure(seed)) for seed in range(32))
    return [
        (each, Counterterms(each, power, "extrapolated").values(each)) for each in suite.filtered
    ]


@given(b1=st.floats(0.5, 5), b2=st.floats(-2, 2), bs2=st.floats(-2, 2))
def test_b1r_does_not_depend_on_the_cutoff(planck, b1, b2, bs2):
    suites = operator_suite(planck)
    expected = b1 + suites[-1][1] @ [b2, bs2]
    for suite, alphas in suites:
        mixing = np.eye(len(suite.binned.names))
        mixing[0, :3] = b1, b2, bs2
        built = replace(
            suite, binned=replace(suite.binned, power=mixing @ suite.binned.power @ mixing.T)
        )
        beta, _ = reweighted_fit(PerRealisation(design_of(built, "a", USUAL_MODEL)))
        # The tolerance is 0.07 for (b2, bs2) = (0.8, -0.4), and the error is linear in them.
        tolerance = 1e-5 + 0.07 * (abs(b2) + abs(bs2)) / 1.2
        assert beta[0] + alphas @ beta[2:] == pytest.approx(expected, abs=tolerance)
