"""Whether quoted errors are right, over many synthetic suites."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from engine.fitting.likelihoods import ModeByMode, ModeCounting, PerRealisation, SuiteMean
from engine.renormalisation.counterterms import Counterterms
from engine.renormalisation.schemes.paper import RNL
from engine.renormalisation.spectrum_fit import SpectrumFit
from tests.support.synthetic import Synthetic


def fits(model, power, trials, count, kinds, rng):
    """For each trial, the RNL fit by each likelihood."""
    counterterms = Counterterms(model.suite(count, rng), power, "extrapolated")
    with threadpool_limits(1):
        return [
            [SpectrumFit(suite, "h", counterterms, kind).fits([RNL], rng)[0] for kind in kinds]
            for suite in (model.suite(count, rng) for _ in range(trials))
        ]


def coverage(trials, name, truth):
    found = [fit.parameters[name] for fit, *_ in trials]
    return np.mean([abs(each.value - truth) < each.error for each in found])


def full(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(("cutoff", "trials"), [full(0.05, 500), full(0.1, 500), full(0.2, 500)])
def test_default_intervals_cover_the_truth(planck, rng, cutoff, trials):
    model = Synthetic(planck, cutoff)
    results = fits(model, planck, trials, 32, [PerRealisation], rng)
    covered = coverage(results, "b1R", model.b1r), coverage(results, "b2", model.b2)
    p_values = np.array([fit.goodness.p_value for (fit,) in results])
    print(
        f"case A, cutoff {cutoff}: b1R and b2 covered {covered}; p < 0.1 in "
        f"{np.mean(p_values < 0.1)}"
    )
    assert all(0.60 <= each <= 0.82 for each in covered)
    assert 0.04 < np.mean(p_values < 0.1) < 0.17


@pytest.mark.parametrize(
    ("cutoff", "trials"), [(0.2, 12), full(0.05, 500), full(0.1, 500), full(0.2, 500)]
)
def test_b1r_survives_scatter_that_follows_other_coefficients(planck, rng, cutoff, trials):
    model = Synthetic(planck, cutoff, case="B")
    results = fits(model, planck, trials, 32, [PerRealisation, SuiteMean], rng)
    default, mean = ([trial[i].parameters["b1R"] for trial in results] for i in (0, 1))
    offsets = np.array([each.value / model.b1r - 1 for each in default])
    disputes = [
        abs(a.value - b.value) / a.error
        for a, b, (fit, _) in zip(default, mean, results, strict=True)
        if abs(a.value - b.value) > 2 * np.hypot(fit.error_parts["posterior"], b.error)
    ]
    print(
        f"case B, cutoff {cutoff}: b1R off by {offsets.mean():.2%}, at worst "
        f"{abs(offsets).max():.2%}; covered {coverage(results, 'b1R', model.b1r)}; {len(disputes)} "
        f"disputes, difference over error at most {max(disputes, default=0):.3f}"
    )
    assert abs(offsets.mean()) < 0.02
    assert max(disputes, default=0) <= 1


@pytest.mark.parametrize(
    ("kind", "count", "trials"),
    [full(SuiteMean, 32, 300), full(ModeCounting, 4, 300), full(ModeByMode, 1, 300)],
)
def test_the_other_likelihoods_cover_the_truth(planck, rng, kind, count, trials):
    model = Synthetic(planck, 0.1)
    results = fits(model, planck, trials, count, [kind], rng)
    covered = coverage(results, "b1R", model.b1r), coverage(results, "b2", model.b2)
    print(f"{kind.method}, {count} boxes: b1R and b2 covered {covered}")
    assert all(0.58 <= each <= 0.88 for each in covered)
