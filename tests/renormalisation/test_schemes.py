"""Tracers with known coefficients, built on gravitationally evolved fields."""

import numpy as np
import pytest

import biastui
from engine.cosmology.background import growth_factor
from engine.cosmology.parameters import MATTER_ONLY, Cosmology
from engine.data import Modes
from engine.field.gaussian import gaussian_modes
from engine.field.modes import Painting, modes_of
from engine.field.sphere import sphere_of
from engine.operators.products import squares
from engine.perturbation.grid import second_order
from engine.simulation.lpt import displacements
from tests.support import REFERENCE

BOX, CUTOFFS, BUILT = 600.0, [0.05, 0.1, 0.2], (1.5, 0.8, -0.4)
RADIUS = 0.2 * BOX / (2 * np.pi)


def lpt_box(power, seed, box=BOX, **options):
    sphere = sphere_of(32)
    linear = gaussian_modes(sphere, box, power, np.random.default_rng(seed), **options)
    return Modes(32, linear, gaussian=True), displacements(linear, sphere, box, 64)


@pytest.fixture(scope="module")
def measurements(planck):
    def measure(seed):
        linear, lattice = lpt_box(planck, seed)
        matter = modes_of(lattice.particles(1, Cosmology()), BOX, RADIUS, Painting(64, "tsc", True))
        tracer = np.float32(BUILT) @ np.vstack(
            [matter.delta, squares(matter.delta, sphere_of(RADIUS))]
        )
        tracers = {"built": Modes(RADIUS, tracer), "matter": matter}
        return biastui.measure(matter, box=BOX, cutoffs=CUTOFFS, tracers=tracers, initial=linear)

    return [measure(seed) for seed in range(16)]


@pytest.fixture(scope="module")
def result(measurements, planck):
    return biastui.fit(measurements, power=planck)


def values(fit):
    return [each.value for each in fit.parameters.values()]


def test_the_coefficients_come_back_at_the_cutoff_they_were_built_at(result):
    b1, bk2, b2, bs2 = values(result.fit("built", 0.2, "NR"))
    np.testing.assert_allclose([b1, b2, bs2, 0.2**2 * bk2], [*BUILT, 0], atol=1e-5)


def test_the_matter_has_bias_one_in_every_scheme(result):
    for fit in (fit for fit in result.fits if fit.tracer == "matter"):
        np.testing.assert_allclose(values(fit), np.eye(len(fit.parameters))[0], atol=1e-4)


def test_b1_runs_and_b1r_does_not(result):
    alpha = result.alpha[-1]
    expected = np.dot(BUILT, [1, alpha.delta2.value, alpha.s2.value])
    bare = [values(result.fit("built", cutoff, "NR"))[0] for cutoff in CUTOFFS]
    assert bare[0] > bare[1] + 0.1 > bare[2] + 0.3
    for cutoff in CUTOFFS:
        assert values(result.fit("built", cutoff))[0] == pytest.approx(expected, abs=0.07)


def test_rnl_only_reparametrises_nr(result):
    for alpha in result.alpha:
        bare, renormalised = (result.fit("built", alpha.cutoff, scheme) for scheme in ("NR", "RNL"))
        b1, _, b2, bs2 = values(bare)
        assert values(renormalised)[0] == pytest.approx(
            b1 + alpha.delta2.value * b2 + alpha.s2.value * bs2
        )
        assert values(renormalised)[1:] == pytest.approx(values(bare)[1:])


def test_every_view_of_a_fit_adds_up_to_the_measured_spectrum(result):
    spectra = result.spectra[1]
    fits = [result.fit("built", 0.1, scheme) for scheme in ("NR", "RNL", "RL")]
    for fit, terms in [*((fit, fit.terms) for fit in fits), (fits[0], fits[0].ie_terms)]:
        np.testing.assert_allclose(
            sum(terms.values()) + fit.residual.value, spectra.tracers["built"].value
        )
    for fit, curves in zip(
        fits, (spectra.bare, spectra.renormalised, spectra.renormalised_linear), strict=True
    ):
        np.testing.assert_allclose(fit.terms["s2"], values(fit)[3] * curves["s2"].value)


def test_waic_needs_the_operators_that_the_tracer_has(result):
    scores = [s for s in result.models if (s.tracer, s.cutoff, s.scheme) == ("built", 0.2, "RNL")]
    assert len(scores) == 9  # no velocities, so no Gamma3
    for score in scores:
        assert (score.delta_waic < 100) == ({"delta2", "s2"} <= set(score.operators))


def test_effective_growth_starts_at_the_growth_factor_and_falls(result):
    assert result.growth.value == pytest.approx(1, abs=0.015)
    curve = result.spectra[-1].effective_growth.value
    assert curve[0] == pytest.approx(result.growth.value)
    assert 0.4 < curve[-1] < 0.7


def test_few_boxes_and_one_box_say_which_method_they_use(measurements, planck):
    for count, methods in [
        (3, ["mode-counting"] * 3),
        (1, ["mode-by-mode"] * 2 + ["mode-counting"]),
    ]:
        result = biastui.fit(measurements[:count], power=planck)
        assert [result.fit("built", cutoff).likelihood for cutoff in CUTOFFS] == methods
        assert any(methods[0] in warning for warning in result.warnings)
        assert values(result.fit("built", 0.2, "NR"))[2] == pytest.approx(BUILT[1], abs=1e-4)


def test_regression_on_modes_leaves_out_rl_where_the_field_is_nonlinear(measurements, planck):
    result = biastui.fit(measurements[0], power=planck, likelihood="mode-by-mode")
    assert [fit.cutoff for fit in result.fits if (fit.tracer, fit.scheme) == ("built", "RL")] == [
        0.05,
        0.1,
    ]


@pytest.fixture(scope="module")
def weak_boxes(planck):
    """Fields a tenth as strong as today's, where one-loop theory is exact."""
    return [lpt_box(planck.scaled(0.01), seed, 1200, fixed_amplitude=True) for seed in range(8)]


@pytest.mark.parametrize("initial_a", [None, 0.02, 0.3])
def test_alphas_match_one_loop_theory_however_late_the_initial_conditions(
    weak_boxes, planck, initial_a
):
    measurements = [
        biastui.measure(
            biastui.Particles(lattice.particles(1, MATTER_ONLY).positions),
            initial=lattice.particles(initial_a, MATTER_ONLY) if initial_a else linear,
            box=1200,
            cutoffs=[0.1],
            mesh=128,
            assignment="tsc",
            interlace=True,
        )
        for linear, lattice in weak_boxes
    ]
    result = biastui.fit(measurements, power=planck)
    limit = REFERENCE["low_k_limits"]["values"][1]
    assert result.alpha[0].delta2.value == pytest.approx(0.01 * limit["alpha_delta2"], rel=0.02)
    assert result.alpha[0].s2.value == pytest.approx(0.01 * limit["alpha_s2"], rel=0.02)
    assert result.growth.value == pytest.approx(1 / (initial_a or 1), rel=2e-3)


def test_the_lowest_bin_alpha_is_lower(measurements, planck, result):
    lowest = biastui.fit(measurements, power=planck, alpha="lowest-bin")
    assert 0.75 < lowest.alpha[0].delta2.value / result.alpha[0].delta2.value < 0.95


@pytest.mark.parametrize("stated_redshift", [1.0, 0.0])
def test_theory_alphas_follow_the_matter_even_if_the_redshift_is_wrong(
    planck, rng, stated_redshift
):
    growth = growth_factor(0.5, Cosmology())
    modes = gaussian_modes(sphere_of(20), 1200, planck.scaled(growth**2), rng)
    measurement = biastui.measure(
        Modes(20, modes), box=1200, cutoffs=[0.1], redshift=stated_redshift
    )
    result = biastui.fit(measurement, power=planck)
    expected = growth**2 * REFERENCE["low_k_limits"]["values"][1]["alpha_delta2"]
    assert result.alpha[0].delta2.value == pytest.approx(expected, rel=0.03)
    assert result.growth is None
    assert any("measured amplitude" in each for each in result.warnings) == (stated_redshift == 0)


def test_theory_beside_the_spectra_is_what_weak_fields_show(planck):
    power, sphere = planck.scaled(growth_factor(1 / 9, Cosmology()) ** 2), sphere_of(30)

    def pair(seed):
        """A field and its negative, whose leading noise cancels."""
        linear = gaussian_modes(
            sphere, 1200, power, np.random.default_rng(seed), fixed_amplitude=True
        )
        second, _ = second_order(linear, sphere)
        for field in (linear, -linear):
            initial = Modes(30, field, gaussian=True)
            yield biastui.measure(
                Modes(30, field + second), box=1200, cutoffs=0.1, initial=initial, redshift=8
            )

    result = biastui.fit((each for seed in range(8) for each in pair(seed)), power=planck)
    (spectra,), (alpha,) = result.spectra, result.alpha
    assert alpha.variance.value == pytest.approx(alpha.theory["variance"], rel=0.01)
    np.testing.assert_allclose(spectra.linear.value, spectra.theory["linear"], rtol=2e-3)
    for name in ("delta2", "s2"):
        assert getattr(alpha, name).value == pytest.approx(alpha.theory[name], rel=0.02)
        scale = alpha.theory[name] * spectra.linear.value
        assert abs(spectra.theory[name] / scale).max() > 0.5
        assert abs((spectra.renormalised[name].value - spectra.theory[name]) / scale).max() < 0.06
