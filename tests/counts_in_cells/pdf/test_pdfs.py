import numpy as np
import pytest
from scipy import stats

from engine.counts_in_cells.biasing.function import Biasing
from engine.counts_in_cells.pdf import distribution
from engine.counts_in_cells.pdf.counts import Counts, count_kernel
from engine.counts_in_cells.pdf.estimators import ESTIMATORS, GammaSeries, predicted_counts
from engine.errors import InputError
from tests.support import REFERENCE


@pytest.mark.parametrize("row", REFERENCE["gamma_expansion"]["values"])
def test_the_gamma_series_matches_the_reference(row):
    factorial = np.array([1, *row["factorial_moments"]])
    series = GammaSeries.from_moments(factorial / factorial[1] ** np.arange(7))
    r = 1 + np.array(row["delta"])
    np.testing.assert_allclose(series.coefficients, row["c"], atol=1e-10)
    np.testing.assert_allclose(series.cumulative(r, 6), row["cdf"], atol=1e-10)
    grid = np.append(0, np.geomspace(1e-3, 80, 300))
    counts = count_kernel(factorial[1], np.arange(12), grid) @ np.diff(series.cumulative(grid, 6))
    np.testing.assert_allclose(counts[row["N"]], row["P_N"], atol=2e-4)


@pytest.mark.parametrize("row", REFERENCE["bias_moments"]["values"])
def test_moments_match_the_reference(row):
    variance = row["mass_variance"]
    galaxies = distribution.lognormal((1 + variance) ** row["power"] ** 2 - 1)
    moments = Biasing.between(galaxies, distribution.lognormal(variance)).moments(
        row["delta_max"] or np.inf
    )
    np.testing.assert_allclose(moments, [row["b_hat"], row["b_tilde"] / row["b_hat"]], rtol=1e-4)


@pytest.mark.parametrize(("variance", "s3"), [(0.02, 3.2), (0.5, 3.2), (2, 3.2), (1, 6)])
def test_the_skewed_model_has_its_moments(variance, s3):
    z = np.linspace(-6, 7, 20_001)
    delta = distribution.skewed(variance, s3).quantile(stats.norm.cdf(z)) - 1
    weights = stats.norm.pdf(z)
    second, third = (np.average(delta**n, weights=weights) for n in (2, 3))
    assert (second, third / second**2) == pytest.approx((variance, s3), rel=0.02)


def test_a_table_may_be_in_delta_or_density_but_not_in_logarithms():
    r = np.geomspace(0.01, 40, 300)
    pdf = stats.lognorm(0.6, scale=np.exp(-0.18)).pdf(r)
    for abscissa in (r, r - 1):
        assert distribution.tabulated(abscissa, pdf).moment(2) == pytest.approx(
            np.expm1(0.36), rel=2e-3
        )
    with pytest.raises(InputError, match="logarithms"):
        distribution.tabulated(np.log(r), pdf * r)


def moments_from(counts, name):
    pdf = ESTIMATORS[name](counts.observed(), counts.sampling)
    b_hat, _ = Biasing.between(pdf, distribution.lognormal(0.36)).moments(5)
    return b_hat, predicted_counts(pdf, counts.sampling).sum(axis=0)


@pytest.fixture
def density():
    width = 1.3 * np.sqrt(np.log(1.36))
    return stats.lognorm(width, scale=np.exp(-(width**2) / 2)).ppf((np.arange(4e5) + 0.5) / 4e5)


@pytest.mark.parametrize(
    ("name", "mean", "offset", "tolerance"),
    [  # offsets in b_hat measured independently for this set-up
        ("direct", 1, 0.55, 0.03),
        ("direct", 5, 0.15, 0.02),
        ("gamma", 1, -0.015, 0.04),
        ("richardson-lucy", 1, 0, 0.01),
        ("richardson-lucy", 400, 0, 0.01),
        ("skewed-lognormal", 1, 0.003, 0.01),
    ],
)
def test_each_estimator_behaves_as_known(rng, density, name, mean, offset, tolerance):
    counts = Counts(rng.poisson(mean * density), np.ones(len(density)))
    truth, _ = Biasing.between(
        distribution.lognormal(1.36**1.69 - 1), distribution.lognormal(0.36)
    ).moments(5)
    b_hat, model = moments_from(counts, name)
    assert b_hat / truth - 1 == pytest.approx(offset, abs=tolerance)
    assert (abs(model - counts.observed().probabilities).sum() < 0.04) == (name != "direct")


def test_negative_binomial_sampling_is_taken_out(rng, density):
    exposure = rng.uniform(0.6, 1.1, len(density))
    plain = Counts(rng.poisson(3 * exposure * density), exposure)
    noisy = rng.negative_binomial(4, 4 / (4 + 3 * exposure * density))
    told, untold = Counts(noisy, exposure, dispersion=4), Counts(noisy, exposure)
    assert told.observed().variance == pytest.approx(density.var(), rel=0.03)
    assert untold.observed().variance > 1.5 * density.var()
    assert moments_from(told, "richardson-lucy")[0] == pytest.approx(
        moments_from(plain, "richardson-lucy")[0], rel=0.02
    )


@pytest.mark.parametrize(
    ("name", "mean"), [("richardson-lucy", 1), ("skewed-lognormal", 20), ("direct", 2000)]
)
def test_exposures_may_span_a_wide_range(rng, name, mean):
    density = stats.lognorm(np.sqrt(np.log(1.36))).ppf((np.arange(1e5) + 0.5) / 1e5)
    exposure = 30 ** rng.random(len(density))
    counts = Counts(rng.poisson(mean * exposure / exposure.mean() * density), exposure)
    assert moments_from(counts, name)[0] == pytest.approx(1, abs=0.02)


def test_noise_in_the_exposures_is_not_taken_for_clustering(rng, density):
    given = rng.uniform(0.6, 1, len(density))
    true = given * rng.gamma(25, 1 / 25, len(density))
    counts = rng.poisson(5 * true * density)
    exact, told = Counts(counts, true), Counts(counts, given, scatter=1 / 25)
    assert told.observed().variance == pytest.approx(density.var(), rel=0.015)
    assert moments_from(told, "richardson-lucy")[0] == pytest.approx(
        moments_from(exact, "richardson-lucy")[0], rel=0.006
    )
