"""Checks of counts in cells: of the product, and of a user's survey."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from engine.checks.outcome import Checks, Reading, relative
from engine.choices import Estimator
from engine.counts_in_cells.biasing.function import Biasing
from engine.counts_in_cells.biasing.results import CellBias
from engine.counts_in_cells.pdf import distribution, estimators
from engine.counts_in_cells.pdf.counts import Counts
from engine.counts_in_cells.spheres import counting as spheres
from engine.workflows.survey.result import SurveyResult

CHECKS = Checks[int]()  # the subject is a seed
SURVEY_CHECKS = Checks[SurveyResult]()

_VARIANCE, _POWER = 0.36, 1.3
_FITTED: tuple[Estimator, ...] = "richardson-lucy", "skewed-lognormal"


def _lognormal_densities(cells: int, power: float = 1.0) -> np.ndarray:
    """(1 + delta)^power over its mean, for lognormal matter at evenly spaced ranks (cells,)."""
    width = power * np.sqrt(np.log1p(_VARIANCE))
    return np.exp(width * special.ndtri((np.arange(cells) + 0.5) / cells) - width**2 / 2)


def _power_law_counts(seed: int, mean: float, power: float) -> Counts:
    """Partly covered spheres of lognormal matter, with 1 + delta_g ~ (1 + delta)^power."""
    rng, density = np.random.default_rng(seed), _lognormal_densities(2_000_000, power)
    exposure = rng.uniform(0.6, 1, len(density))
    return Counts(rng.poisson(mean * exposure * density), exposure)


@CHECKS.add
def sphere_counts(seed: int) -> Iterator[Reading]:
    """Counts in periodic spheres equal those from every distance: none differ."""
    points, centres = np.split(np.random.default_rng(seed).uniform(0, 50, (4300, 3)), [4000])
    offsets = (points - centres[:, None] + 25) % 50 - 25
    expected = [((offsets**2).sum(axis=2) <= radius**2).sum(axis=1) for radius in (3, 7, 12)]
    yield Reading(
        np.sum(spheres.count_in_spheres(points, centres, [3, 7, 12], 50) != expected), 0, 0
    )


@CHECKS.add
def factorial_moments(seed: int) -> Iterator[Reading]:
    """Sparse counts in partly covered spheres give the density's variance, less shot noise."""
    yield relative(_power_law_counts(seed, 1, 1).observed().variance, _VARIANCE, 0.02)


@CHECKS.add
def known_biasing(seed: int) -> Iterator[Reading]:
    """Counts give the b_hat and nonlinearity of a power law, and of a threshold, of the matter."""
    counts, growth = _power_law_counts(seed, 5, _POWER), 1 + _VARIANCE
    b_hat = (growth**_POWER - 1) / _VARIANCE
    b_tilde = np.sqrt((growth ** (_POWER**2) - 1) / _VARIANCE)
    for name in _FITTED:
        yield from _recovered(counts, name, b_hat, b_tilde / b_hat, name)

    # Galaxies avoid the emptier half of space, so that no smooth start is like their PDF.
    delta = _lognormal_densities(400_000) - 1
    share_above = special.ndtr(np.sqrt(np.log1p(_VARIANCE)))
    delta_g = (1 + delta) * (delta > np.median(delta)) / share_above - 1
    counts = Counts(np.random.default_rng(seed).poisson(5 * (1 + delta_g)), np.ones(len(delta)))
    slope, ratio = delta_g @ delta / (delta @ delta), 1 / np.corrcoef(delta, delta_g)[0, 1]
    yield from _recovered(counts, "richardson-lucy", slope, ratio, "threshold")


def _recovered(
    counts: Counts, estimator: Estimator, b_hat: float, ratio: float, case: str
) -> Iterator[Reading]:
    """What an estimator makes of some counts, against their true `b_hat` and nonlinearity."""
    found = estimators.ESTIMATORS[estimator](counts.observed(), counts.sampling)
    ours = Biasing.between(found, distribution.lognormal(_VARIANCE)).moments(np.inf).tolist()
    yield relative(ours[0], b_hat, 0.01, f"b_hat, {case}")
    yield Reading(ours[1], ratio, 0.003, f"ratio, {case}")


@CHECKS.add
def linear_bias_stays_linear(seed: int) -> Iterator[Reading]:
    """Stopping the moments at delta_max leaves an unbiased tracer unbiased and linear."""
    matter = distribution.lognormal(1)
    b_hat, ratio = Biasing.between(matter, matter).moments(10).tolist()
    yield Reading(b_hat, 1, 1e-6, "b_hat")
    yield Reading(ratio, 1, 1e-6, "ratio")


def _case(row: CellBias) -> str:
    return ", ".join(filter(None, [row.label, f"R = {row.radius:g}"]))


@SURVEY_CHECKS.add
def survey_estimators_agree(result: SurveyResult) -> Iterator[Reading]:
    """Richardson-Lucy and the skewed lognormal give one b_hat, within three sigma or 3%."""
    for row in result.results:
        first, second = (row.pdfs.estimators[name].b_hat for name in _FITTED)
        parts = row.error_parts["b_hat"]
        tolerance = max(3 * parts.get("jackknife", parts.get("random", 0)), 0.03 * first)
        yield Reading(second, first, tolerance, _case(row))


@SURVEY_CHECKS.add
def survey_variance_recovered(result: SurveyResult) -> Iterator[Reading]:
    """The recovered PDF has the variance of the factorial moments, within 10% or two sigma."""
    for row in result.results:
        edges, mass = row.pdfs.edges, row.pdfs.estimators[result.estimator].density
        variance = mass @ ((edges[:-1] + edges[1:]) / 2 - 1) ** 2
        tolerance = max(0.1 * row.variance.value, 2 * row.variance.error)
        yield Reading(variance, row.variance.value, tolerance, _case(row))
