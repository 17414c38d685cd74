"""Properties of the kernels and loops, for any smooth spectrum."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.cosmology.linear import LinearPower
from engine.operators.table import COUNTERTERMS
from engine.perturbation import closed_forms, loops
from engine.perturbation.kernels import f2, g2
from engine.perturbation.windows import Filter
from tests.support.spectra import bbks, table_of

lengths, cosines = st.floats(1e-3, 10), st.floats(-1, 1)
cutoffs, fractions = st.floats(0.02, 1), st.floats(0.02, 0.98)


@st.composite
def spectra(draw):
    shape, tilt = draw(st.floats(0.05, 0.6)), draw(st.floats(0.5, 1.5))
    amplitude = draw(st.floats(1e2, 1e8))
    ripple = draw(st.floats(0, 0.4))
    period = draw(st.floats(0, 4))
    return table_of(
        lambda k: bbks(k, shape, tilt, amplitude) * np.exp(ripple * np.sin(period * np.log(k)))
    )


@given(lengths, lengths, cosines)
def test_kernels_are_symmetric_and_scale_free(a, b, x):
    for kernel in (f2, g2):
        assert kernel(a, b, x) == pytest.approx(kernel(b, a, x), abs=1e-9)
        assert kernel(7 * a, 7 * b, x) == pytest.approx(kernel(a, b, x), abs=1e-9)


@given(lengths, lengths, cosines)
def test_kernels_obey_continuity(a, b, x):
    """At second order, 2 F2 - G2 is the symmetrised (a + b).a/a^2."""
    flux = ((a**2 + a * b * x) / a**2 + (b**2 + a * b * x) / b**2) / 2
    assert 2 * f2(a, b, x) - g2(a, b, x) == pytest.approx(flux, abs=1e-9)


@given(lengths, lengths)
def test_kernels_have_their_limits(a, b):
    for kernel in (f2, g2):
        assert kernel(a, a, -1) == pytest.approx(0, abs=1e-12)  # mass and momentum are conserved
        assert kernel(a, b, 1) == pytest.approx((a + b) ** 2 / (2 * a * b))  # Zel'dovich in 1D
    x, weights = np.polynomial.legendre.leggauss(4)
    means = [
        weights @ values / 2 for values in (f2(a, b, x), g2(a, b, x), COUNTERTERMS["s2"].kernel(x))
    ]
    assert means == pytest.approx([17 / 21, 13 / 21, 0], abs=1e-9)  # spherical collapse


@given(spectra(), cutoffs, fractions)
def test_68_21_and_136_63(power, cutoff, fraction):
    window, k = Filter(cutoff), fraction * cutoff
    response = loops.responses(power, k, window, linear_only=True)
    variance = loops.variance(power, window)
    finite = closed_forms.tidal_response(power, k, cutoff)
    assert response["delta2"] / variance == pytest.approx(68 / 21, rel=1e-6)
    assert (response["s2"] - finite) / variance == pytest.approx(136 / 63, rel=1e-5)
    assert finite < 0


@given(spectra(), cutoffs, fractions)
def test_the_windowed_closed_form_equals_quadrature(power, cutoff, fraction):
    response = loops.responses(power, fraction * cutoff, Filter(cutoff))
    closed = closed_forms.delta2_response(power, fraction * cutoff, cutoff)
    assert response["delta2"] == pytest.approx(
        closed, abs=1e-6 * loops.variance(power, Filter(cutoff))
    )


@given(spectra(), cutoffs)
def test_windowed_responses_reach_their_limits(power, cutoff):
    response = loops.responses(power, 1e-5 * cutoff, Filter(cutoff))
    limits = closed_forms.low_k_response(power, cutoff) | {"gamma3": 0}
    assert response == pytest.approx(limits, abs=1e-4 * loops.variance(power, Filter(cutoff)))


@given(
    spectra(),
    cutoffs,
    fractions,
    st.floats(0.1, 10),
    st.sampled_from(["sharp", "gaussian", "tophat"]),
)
def test_loops_do_not_depend_on_the_unit_of_length(power, cutoff, fraction, unit, shape):
    rescaled, k = LinearPower(power.k * unit, power.power / unit**3), fraction * cutoff
    before = (power, k, Filter(cutoff, shape))
    after = (rescaled, k * unit, Filter(cutoff * unit, shape))
    for loop, factor in ((loops.responses, 1), (loops.couplings, unit**3)):
        expected = np.array([*loop(*before).values()])
        measured = factor * np.array([*loop(*after).values()])
        np.testing.assert_allclose(measured, expected, atol=1e-4 * abs(expected).max())
