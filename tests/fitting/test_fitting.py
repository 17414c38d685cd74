import numpy as np
import pytest
from scipy import special, stats

from engine.errors import ConvergenceError
from engine.fitting.jackknife import jackknife
from engine.fitting.likelihoods import LIKELIHOODS, ModeByMode, PerRealisation, SuiteMean
from engine.fitting.posterior import quick_posterior, sample_posterior
from engine.fitting.waic import waic
from engine.operators.table import USUAL_MODEL, models_of
from engine.renormalisation.spectrum_fit import design_of
from tests.support.synthetic import TRUTH, Synthetic


@pytest.fixture(scope="module")
def suite(planck):
    return Synthetic(planck, 0.1).suite(12, np.random.default_rng(63))


@pytest.fixture(scope="module")
def design(suite):
    return design_of(suite, "h", USUAL_MODEL)


def test_there_are_eleven_distinct_models():
    assert len({frozenset(model) for model in models_of()}) == 11


def test_the_projected_likelihood_is_the_integral_over_true_spectra(design):
    """The paper's definition: a Gaussian in all spectra, integrated over the operators' true
    ones."""
    small, beta = design.restricted(["delta", "delta2"]), np.array([3.1, 1.4])
    lift = np.vstack([beta, np.eye(2)])
    total = 0
    for y in small.cross.swapaxes(0, 1):
        covariance = np.cov(y.T)
        precision = np.linalg.inv(covariance)
        curvature = lift.T @ precision @ lift
        best = np.linalg.solve(curvature, lift.T @ precision @ y.T).T @ lift.T
        total += stats.multivariate_normal(cov=covariance).logpdf(y - best).sum()
        total += len(y) * (np.log(2 * np.pi) - np.linalg.slogdet(curvature)[1] / 2)
    assert PerRealisation(small).total(beta[None])[0] == pytest.approx(total, rel=1e-8)


def test_the_suite_mean_likelihood_is_students_t(design):
    beta = np.array([3.0, 40, 1.5, -0.5])
    residuals = design.cross @ [1, *-beta]
    expected = stats.t(11, scale=stats.sem(residuals)).logpdf(residuals.mean(axis=0))
    np.testing.assert_allclose(SuiteMean(design).pointwise(beta[None])[0], expected, rtol=1e-8)


@pytest.mark.parametrize("kind", LIKELIHOODS.values())
def test_each_likelihood_recovers_the_truth(design, rng, kind):
    likelihood = kind(design)
    posterior = sample_posterior(likelihood, rng)
    assert posterior.effective >= 5000
    assert (abs(posterior.mean - TRUTH[0.1]) < 3.5 * posterior.width).all()
    some = posterior.samples[:5]
    np.testing.assert_allclose(likelihood.total(some), likelihood.pointwise(some).sum(axis=1))


def test_the_chain_matches_a_posterior_integrated_on_a_grid(design, rng):
    likelihood = SuiteMean(design.restricted(["delta", "k2_delta"]))
    posterior = sample_posterior(likelihood, rng)
    grid = np.stack(np.meshgrid(np.linspace(3, 3.8, 400), np.linspace(-20, 140, 400)), -1).reshape(
        -1, 2
    )
    weights = special.softmax(likelihood.total(grid))
    mean = weights @ grid
    spread = np.sqrt(weights @ (grid - mean) ** 2)
    assert (abs(posterior.mean - mean) < 0.06 * spread).all()
    np.testing.assert_allclose(np.sqrt(np.diag(posterior.covariance)), spread, rtol=0.05)


@pytest.mark.parametrize("kind", [PerRealisation, SuiteMean, ModeByMode])
def test_waic_by_importance_sampling_agrees_with_emcee(suite, rng, kind):
    quick, by_chain = [], []
    for model in (model for model in models_of() if "gamma3" not in model):
        likelihood = kind(design_of(suite, "h", model))
        score = waic(likelihood, quick_posterior(likelihood, rng))
        quick.append([score.by_variance, score.by_mean])
        terms = likelihood.pointwise(sample_posterior(likelihood, rng).samples)
        log_mean = special.logsumexp(terms, axis=0) - np.log(len(terms))
        penalties = terms.var(axis=0), 2 * (log_mean - terms.mean(axis=0))
        by_chain.append([-2 * (log_mean - penalty).sum() for penalty in penalties])
    # What the table shows is the excess over the best model, of which 5 is the least that matters.
    best = np.min(by_chain, axis=0)
    np.testing.assert_allclose(quick - best, by_chain - best, atol=1, rtol=0.05)


def test_a_chain_cut_short_fails_clearly(design, rng):
    with pytest.raises(ConvergenceError, match="did not converge"):
        sample_posterior(PerRealisation(design), rng, most_steps=30)


def test_one_seed_gives_one_chain_whatever_the_global_state(design):
    chains = []
    for global_seed in (1, 2):
        np.random.seed(global_seed)  # noqa: NPY002
        chains.append(sample_posterior(PerRealisation(design), np.random.default_rng(4)).samples)
    np.testing.assert_array_equal(*chains)


@pytest.mark.parametrize(("count", "tolerance"), [(20, 1e-12), (6400, 0.3)])
def test_the_jackknife_of_a_mean_is_its_standard_error(rng, count, tolerance):
    values = rng.standard_normal((count, 2))
    errors = np.sqrt(np.diag(jackknife(lambda kept: values[kept].mean(axis=0), count)))
    np.testing.assert_allclose(errors, stats.sem(values), rtol=tolerance)
