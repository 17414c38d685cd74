"""Scheme field and the regression, on planted tracers whose bias is known exactly."""

import shutil
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

import biastui
from biastui import Planted
from engine.cosmology.background import growth_between
from engine.data import Modes
from engine.field.gaussian import gaussian_modes
from engine.field.modes import Painting, modes_of
from engine.field.sphere import sphere_of
from engine.renormalisation.error_budget import budget_of, chosen_cutoff
from engine.renormalisation.schemes import field, regression
from engine.simulation.lpt import displacements
from engine.simulation.planted import smoothed_variance
from tests.support import FIXTURES
from tests.support.planted import planted_boxes, problem_of, pulls

TRACERS = [Planted(2.0, 0, 1.5e-3), Planted(2.6, 0.5, 4e-4)]
NAMES = ["b1R", "b2R", "bs2R", "b3R", "bGamma3R"]


@pytest.fixture(scope="module")
def planted(planck):
    return planted_boxes(planck, TRACERS, 8, seed=18)


@pytest.fixture(scope="module")
def box(planck):
    recipe = {"box": 400, "particles": 64, "steps": 4, "force_mesh": 3}
    return biastui.simulate_box(**recipe, planted=TRACERS[:1], power=planck, seed=19)


def quoted(box, planck, **changes):
    given = {"tracers": box.planted, "initial": box.linear, "cutoffs": [0.1]} | changes
    measurement = biastui.measure(given.pop("matter", box.matter.positions), box=400, **given)
    return field.fit(problem_of([measurement], planck), TRACERS[0].name).recommended


def sigmas_apart(one, other):
    pairs = ((one.parameters[name], other.parameters[name]) for name in NAMES)
    return max(abs(a.value - b.value) / a.error for a, b in pairs)


@pytest.mark.parametrize(
    ("tracer", "expected"),
    [
        (Planted(2.019), [2.019, 0.194, -0.291, -0.237, 0.558]),
        (Planted(2.947, 0.6), [2.947, 1.614, -1.103, -0.347, 2.432]),
        (Planted(4.030, 0.3), [4.030, 4.446, -1.152, 0.374, 2.374]),
    ],
)
def test_the_truth_is_that_of_an_independent_calculation(planck, tracer, expected):
    truth = tracer.truth(smoothed_variance(planck, 600, 128))
    np.testing.assert_allclose(list(truth.values()), expected, atol=0.01)


def test_a_planted_tracer_has_the_density_that_was_asked_for(planted):
    boxes, _ = planted
    densities = np.mean([[each.density for each in box.tracers] for box in boxes], axis=0)
    np.testing.assert_allclose(densities, [each.density for each in TRACERS], rtol=0.03)


@pytest.mark.parametrize("size", [1, 4, 8])
def test_both_schemes_give_the_truth(planted, planck, size):
    boxes, truth = planted
    for scheme in (field.fit, regression.fit):
        found = pulls(boxes, size, planck, scheme, truth)
        assert abs(found).max() < 4
        assert np.sqrt(np.mean(found**2)) < 1.6


def test_the_result_holds_one_covariance_that_matches_its_errors(planted, planck):
    result = biastui.fit(planted[0], power=planck)
    best = result.recommended[0]
    assert (best.scheme, best.realisations, best.redshift) == ("field", 8, 0)
    assert list(best.parameters) == [*NAMES, "bk2R"]
    errors = np.array([each.error for each in best.parameters.values()])
    assert errors[0] < 0.02
    assert errors[1] < 0.03
    np.testing.assert_allclose(np.sqrt(np.diag(best.covariance)), errors)
    parts = np.array([list(part.values()) for part in best.error_parts.values()])
    np.testing.assert_allclose(np.hypot(*parts), errors)
    samples = result.fit(best.tracer, best.cutoff, "field").samples
    np.testing.assert_allclose(samples.std(axis=0), errors, rtol=0.05)


def test_the_studys_cutoffs_change_nothing(box, planck):
    low, high = (quoted(box, planck, cutoffs=cutoffs) for cutoffs in ([0.07], [0.1, 0.25]))
    assert low.cutoff == high.cutoff
    assert sigmas_apart(low, high) < 0.1
    for name in NAMES:
        assert low.parameters[name].error == pytest.approx(high.parameters[name].error, rel=0.1)


@pytest.mark.parametrize("redshift", [127, 49, 15])
def test_initial_particles_serve_as_the_linear_field_does(box, planck, redshift):
    cosmology = biastui.Cosmology()
    today = box.linear.delta * np.float32(growth_between(127, 0, cosmology))
    early = displacements(today, sphere_of(32), 400, 64).particles(1 / (1 + redshift), cosmology)
    assert sigmas_apart(quoted(box, planck), quoted(box, planck, initial=early.positions)) < 0.3


def test_late_initial_particles_are_not_taken_for_the_linear_field(box, planck):
    today = box.linear.delta * np.float32(growth_between(127, 0, biastui.Cosmology()))
    late = displacements(today, sphere_of(32), 400, 64).particles(0.2, biastui.Cosmology())
    measurement = biastui.measure(
        box.matter.positions, tracers=box.planted, initial=late.positions, box=400, cutoffs=[0.1]
    )
    result = biastui.fit(measurement, power=planck)
    assert result.recommended[0].scheme == "regression"
    assert any("Scheme field is left out" in each for each in result.warnings)


@pytest.mark.parametrize("stated", [127, 124, 30, 0])
def test_a_wrong_initial_redshift_does_not_pass_into_the_bias(box, planck, stated):
    initial = replace(box.linear, stated=replace(box.linear.stated, redshift=stated))
    assert sigmas_apart(quoted(box, planck), quoted(box, planck, initial=initial)) < 0.3


def test_a_random_sample_of_the_matter_is_unbiased_and_poisson(box, planck, rng):
    points = rng.choice(box.matter.positions, 20_000)
    measurement = biastui.measure(
        box.matter.positions, tracers={"t": points}, initial=box.linear, box=400, cutoffs=[0.1]
    )
    (best,) = biastui.fit(measurement, power=planck).recommended
    found = [*best.parameters.values(), best.noise, best.field_noise]
    for each, expected in zip(found, [1, 0, 0, 0, 0, 0, 1, 1], strict=True):
        assert abs(each.value - expected) < 3.5 * each.error
    assert best.field_noise.error < 0.1


@pytest.mark.parametrize("rows", [32**3, 30_000, 64**3])
def test_the_matter_shows_whether_it_is_a_sample_and_the_noises_allow_for_it(
    box, planck, rng, rows
):
    def noises(matter):
        given = {"tracers": box.planted, "initial": box.linear, "box": 400, "cutoffs": [0.1]}
        measurement = biastui.measure(matter, **given)
        problem, name = problem_of([measurement], planck), TRACERS[0].name
        found = regression.noise_of(problem, name), field.fit(problem, name).recommended.field_noise
        return measurement.matter_noise, found

    subtracted, found = noises(rng.choice(box.matter.positions, rows, replace=False))
    assert subtracted == pytest.approx(0 if rows == 64**3 else 400**3 / rows)
    for ours, whole in zip(found, noises(box.matter.positions)[1], strict=True):
        # A sample drawn from the tracer's own particles has an eighth less noise than Poisson's.
        assert abs(ours.value - whole.value) < 3 * ours.error + 0.4


def test_a_simulation_too_fine_for_its_noise_to_show_is_not_taken_for_a_sample(box):
    # These are the modes of a coarse box, stated to come from 2048^3 particles.
    painted = modes_of(box.matter, 400, 20, Painting(64, "tsc", interlace=True))
    matter = replace(painted, shot_noise=2048.0**-3)
    given = {"tracers": box.planted, "initial": box.linear, "box": 400, "cutoffs": [0.1]}
    measurement = biastui.measure(matter, **given)
    assert measurement.field
    assert measurement.matter_noise == 0


def test_a_tracer_too_large_for_either_cutoff_is_noted(planck):
    boxes, truth = planted_boxes(planck, [Planted(2, 0, 5e-2)], 4, seed=3, box=50, redshift=3)
    (note,) = field.fit(problem_of(boxes, planck), *truth).notes
    assert "has not converged" in note


def test_bk2r_is_the_coefficient_of_k2_delta(box, planck):
    sphere = sphere_of(20)
    matter = modes_of(box.matter, 400, 20, Painting(64, "tsc", interlace=True))
    tracer = Modes(20, matter.delta * (1 + 3 * (2 * np.pi / 400) ** 2 * sphere.n_sq))
    best = quoted(box, planck, matter=matter, tracers={TRACERS[0].name: tracer})
    found = best.parameters["bk2R"]
    assert abs(found.value - 3) < 2 * found.error < 3


def test_the_matters_shot_noise_is_subtracted(planck, rng):
    """This much noise in the matter would lower every b1R by a quarter."""
    sphere, noise, boxes = sphere_of(24), 6000.0, []
    for _ in range(8):
        matter = gaussian_modes(sphere, 1500, planck, rng)
        white = (gaussian_modes(sphere, 1500, lambda k: noise + 0 * k, rng) for _ in range(2))
        sampled = Modes(24, matter + next(white), shot_noise=noise / 1500**3)
        tracers = {"t": Modes(24, 2 * matter + next(white))}
        boxes.append(biastui.measure(sampled, tracers=tracers, box=1500, cutoffs=[0.05]))
    for likelihood in ("per-realisation", "mode-counting", "mode-by-mode"):
        result = biastui.fit(boxes, power=planck, likelihood=likelihood)
        for fit in (fit for fit in result.fits if "b1R" in fit.parameters):
            assert fit.parameters["b1R"].value == pytest.approx(2, abs=0.1)


def test_truncation_is_the_shift_that_noise_does_not_explain(rng):
    data = rng.standard_normal((64, 2))
    data = (data - data.mean(axis=0)) / data.std(axis=0, ddof=1)  # each mean has an error of 1/8

    def budget(shift):
        def estimate(kept):
            value, noise = data[kept].mean(axis=0)
            return np.array([[value], [value + noise - shift]])

        return budget_of(["b"], estimate, 64)

    small, middling, large = map(budget, (0.1, 0.25, 1.0))
    assert small.estimates["b"].error == pytest.approx(1 / 8)
    assert middling.parts["truncation"]["b"] == pytest.approx(np.sqrt(0.25**2 - 1 / 64))
    assert chosen_cutoff({0.1: small, 0.2: middling}, 1) == 0.2
    assert chosen_cutoff({0.1: small, 0.2: large}, 1) == 0.1


def test_a_store_of_version_1_gives_b1r_without_its_files(tmp_path):
    study = shutil.copytree(FIXTURES / "results-version-1/suite", tmp_path / "suite")
    result = biastui.fit_study(study)
    assert {fit.scheme for fit in result.fits} == {"NR", "RNL", "RL", "regression"}
    assert list(result.recommended[0].parameters) == ["b1R"]
    assert any("measuring again" in each for each in result.warnings)


@pytest.mark.parametrize(
    ("planted", "message"),
    [
        ("2,0,1", "at most"),
        ("2,0,1e-9", "raise its density"),
        ("0.5", "b1 from"),
        ("2,x", "B1,TIDE,DENSITY"),
        ("1,2,3,4", "B1,TIDE"),
    ],
)
def test_an_impossible_planted_tracer_is_refused(command, tmp_path, planted, message):
    options = "--out", tmp_path / "out", "--box", 300, "--particles", 32, "--planted", planted
    assert message in command.refusal("simulate", *options)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_intervals_cover_the_truth(planck):
    """Each size of suite is judged over both redshifts, since one has too few suites of 32."""
    dense = [Planted(1.5, 0.1, 1.2e-3), Planted(2.2, 0, 1e-3), Planted(2.8, 0.3, 3e-4)]
    sparse = [Planted(1.8, 0.6, 4e-5), Planted(2.7, 0.1, 2e-5), Planted(3.8, 0.4, 1e-5)]
    trials = defaultdict(list)
    for redshift, count in ((0, 640), (1, 320)):
        boxes, truth = planted_boxes(planck, dense + sparse, count, seed=2027, redshift=redshift)
        for size, used in ((1, 160), (8, count), (32, count)):
            found = [pulls(boxes[:used], size, planck, s.fit, truth) for s in (field, regression)]
            covered = abs(np.concatenate(found, axis=2)) < 1
            for kind, some in zip(("dense", "sparse"), np.split(covered, 2, axis=1), strict=True):
                trials[size, kind].extend(some)
                shares = some.mean(axis=(0, 1)).round(2)
                print(f"z = {redshift}, {len(some)} suites of {size}, {kind}:", shares)
    shares = [np.mean(each, axis=(0, 1)) for each in trials.values()]
    assert 0.55 <= np.min(shares) <= np.max(shares) <= 0.85
