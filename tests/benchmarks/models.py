"""WAIC of the eleven models, beside plain emcee with a scalar likelihood.

The suite is 40 boxes at a cutoff of 0.2 h/Mpc. Each chain starts at the least-squares fit, and
runs until it holds as many independent samples as ours of that model is worth.
"""

import tempfile

import emcee
import numpy as np
from scipy.special import logsumexp

import biastui
from engine.fitting.likelihoods import PerRealisation
from engine.fitting.posterior import quick_posterior
from engine.fitting.waic import waic
from engine.operators.table import models_of
from engine.renormalisation.spectrum_fit import design_of
from engine.workflows.studies import load_study
from engine.workflows.suite.fitting import stored_suite
from tests.benchmarks.timing import agree, compare

WALKERS = 16


def by_emcee(cross, wanted, rng):
    """`cross` is (realisations, bins, 1 + operators)."""

    def pointwise(beta):
        residuals = cross[..., 0] - cross[..., 1:] @ beta
        variance = residuals.var(axis=0, ddof=1)
        return -0.5 * (residuals**2 / variance + np.log(2 * np.pi * variance)).ravel()

    rows = (cross / cross[..., 0].std(axis=0)[:, None]).reshape(-1, cross.shape[-1])
    best = np.linalg.lstsq(rows[:, 1:], rows[:, 0])[0]
    sampler = emcee.EnsembleSampler(WALKERS, len(best), lambda beta: pointwise(beta).sum())
    state = sampler.run_mcmc(best * rng.normal(1, 0.01, (WALKERS, len(best))), 300)
    sampler.reset()
    while True:
        state = sampler.run_mcmc(state, 200)
        time = sampler.get_autocorr_time(tol=0).max()
        if WALKERS * sampler.iteration / time >= wanted:
            break
    points = np.array([*map(pointwise, sampler.get_chain(thin=int(time / 2), flat=True))])
    return -2 * (logsumexp(points, axis=0) - np.log(len(points)) - points.var(axis=0)).sum()


def main(folder):
    sample = {"cutoffs": [0.2], "number_densities": [1e-5]}
    report = biastui.simulate_suite(
        folder, box=300, particles=64, realisations=40, seed=1, steps=5, **sample
    )
    biastui.measure_study(report.study)
    (suite,) = stored_suite(load_study(report.study))[0].filtered
    design, rng = design_of(suite, "top 1e-5", models_of()[-1]), np.random.default_rng(1)

    def ours():
        likelihoods = [PerRealisation(design.restricted(model)) for model in models_of()]
        posteriors = [quick_posterior(each, rng) for each in likelihoods]
        return [
            (waic(a, b).by_variance, b.effective)
            for a, b in zip(likelihoods, posteriors, strict=True)
        ]

    def theirs():
        return [
            by_emcee(design.restricted(m).cross, n, rng)
            for m, (_, n) in zip(models_of(), worth, strict=True)
        ]

    worth = ours()
    expected, found = compare("eleven models", ours, emcee=theirs)
    agree("largest difference in WAIC", abs(np.array(found)[:, 0] - expected).max(), 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(name)
