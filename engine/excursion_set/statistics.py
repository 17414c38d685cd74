"""Halo counts against the density of their cells, and how well each model follows them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from engine.estimates import Curve, Estimate
from engine.excursion_set import conditional, scatter
from engine.excursion_set.abundance import Abundance, MassBin
from engine.excursion_set.cubes import separations
from engine.excursion_set.model import Interpolator, Model, fit_mean, fit_scatter

_LEAST_CELLS, _LEAST_HALOS = 20, 50  # in a group of cells, to exist and to be scored
_MOST_COUNTS = 200  # columns of P(N | delta)


@dataclass(frozen=True)
class Score:
    """A model's [N] in each group of cells, and its fractional errors in those with 50 halos."""

    mean: np.ndarray
    median_error: float
    largest_error: float


@dataclass(frozen=True)
class Correlation:
    """The halos' correlation within cells against `r`, Mpc/h: about [N] for each group of cells,
    and about the mean for all. Each `integral` is m^2 <xi>, which equals that variance less m."""

    r: np.ndarray
    conditional: np.ndarray
    integral: np.ndarray
    overall: np.ndarray
    overall_integral: float


@dataclass(frozen=True)
class CountStatistics:
    """One mass bin in cells of one size; docs/halos.md describes each field."""

    name: str
    masses: tuple[float, float]
    cell_size: float
    halos: int
    delta: np.ndarray
    delta_edges: np.ndarray
    cells: np.ndarray
    mean: Curve
    variance: np.ndarray
    excess_variance: np.ndarray
    ratio: Curve
    beta: np.ndarray
    mean_ratio: Estimate
    count_edges: np.ndarray
    probabilities: np.ndarray
    models: dict[str, Score]
    log_likelihoods: dict[str, float]
    fitted: Model
    calibrated_ratio: np.ndarray | None = None
    correlation: Correlation | None = None


class Groups:
    """Cells ranked by overdensity into groups, which are narrower in the dense tail."""

    def __init__(self, delta: np.ndarray) -> None:
        self.delta, self.interpolator = delta, Interpolator(delta)
        cuts = [0]
        for cut in (special.ndtr(np.arange(-2.4, 3.7, 0.35)) * len(delta)).astype(int):
            if cuts[-1] + _LEAST_CELLS <= cut <= len(delta) - _LEAST_CELLS:
                cuts.append(cut)
        order = np.argsort(delta, kind="stable")
        self.sizes = np.diff([*cuts, len(delta)])
        self.labels = np.empty(len(delta), np.int64)
        self.labels[order] = np.repeat(np.arange(len(cuts)), self.sizes)
        self.edges = delta[order[[*cuts, -1]]]

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The mean of each group's cells."""
        return np.bincount(self.labels, values) / self.sizes


def _predictions(
    abundance: Abundance, masses: MassBin, groups: Groups, total: float
) -> dict[str, np.ndarray]:
    """Each cell's [N]. All but Press-Schechter take the bin's measured mean abundance, `total`."""
    mass, counts = abundance.quadrature(masses)
    weights, delta, cells = counts / max(counts.sum(), 1e-300), groups.delta, groups.interpolator
    b0, b1, b2 = (abundance.taylor_coefficients(mass) + np.array([[1], [0], [0]])) @ weights
    plain = replace(abundance, mass_function="press-schechter")
    linear = weights @ conditional.linear_bias(abundance.variance(mass), abundance.threshold)
    hybrid = cells(abundance.in_cells(masses, cells.delta)[0])
    return {
        "linear": total * (1 + linear * delta),
        "second-order": total * (b0 + b1 * delta + b2 * delta**2 / 2),
        "press-schechter": cells(plain.in_cells(masses, cells.delta)[0]),
        "hybrid": total * hybrid / max(counts.sum(), 1e-300),
    }


def scored_groups(mean: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Which groups of cells hold enough halos to score a model on; the fullest always does."""
    halos = mean * sizes
    return halos >= min(_LEAST_HALOS, halos.max())


def _score(predicted: np.ndarray, measured: np.ndarray, sizes: np.ndarray) -> Score:
    scored = scored_groups(measured, sizes)
    errors = abs(predicted[scored] / measured[scored] - 1)
    return Score(predicted, float(np.median(errors)), float(errors.max()))


def _log_likelihoods(counts: np.ndarray, means: np.ndarray, ratios: np.ndarray) -> dict[str, float]:
    """Of each distribution about the measured mean, above Poisson's."""

    def total(ratio: np.ndarray | float) -> float:
        return float(np.log(np.maximum(scatter.probability(counts, means, ratio), 1e-12)).sum())

    poisson = total(1.0)
    others = {"saslaw-hamilton": np.maximum(ratios, 1), "sub-poisson": np.minimum(ratios, 1)}
    return {"poisson": 0.0} | {name: total(ratio) - poisson for name, ratio in others.items()}


def count_statistics(
    abundance: Abundance,
    masses: MassBin,
    groups: Groups,
    counts: np.ndarray,
    calibrated: Model | None = None,
) -> CountStatistics:
    """The statistics of one bin's counts (C,), with any earlier calibration scored beside the rest.

    A group spans a range of delta, over which [N] changes. That is not scatter, so variances are
    taken about the fitted [N](delta), rescaled to each group's measured mean.
    """
    cells, sizes, mean = groups.interpolator, groups.sizes, groups.mean(counts)
    fitted = fit_mean(abundance, masses, cells, counts)
    predictions = _predictions(abundance, masses, groups, counts.mean())
    predictions["fitted"] = trend = cells(fitted.in_cells(abundance, cells.delta)[0])
    if calibrated:
        predictions["calibration"] = cells(calibrated.in_cells(abundance, cells.delta)[0])
    expected = trend * (mean / groups.mean(trend))[groups.labels]
    squares = (counts - expected) ** 2 * (sizes / (sizes - 1))[groups.labels]
    variance, safe = groups.mean(squares), np.where(mean > 0, mean, np.nan)
    # The error is that of a variance, for Saslaw-Hamilton counts of the bin's typical ratio.
    typical = max(np.nanmedian(variance / safe), 0.5)
    ratio = Curve(
        variance / safe, typical * np.sqrt((2 + 6 * max(typical - 1, 0.02) / safe) / sizes)
    )
    fitted = fit_scatter(fitted, expected, squares)
    edges = np.unique(np.linspace(0, counts.max() + 1, _MOST_COUNTS + 1).astype(int))
    histogram, _, _ = np.histogram2d(groups.labels, counts, [np.arange(len(sizes) + 1), edges])
    overall = squares.sum() / counts.sum()
    return CountStatistics(
        masses.name,
        (masses.low, masses.high),
        abundance.cell,
        int(counts.sum()),
        groups.mean(groups.delta),
        groups.edges,
        sizes,
        Curve(mean, np.sqrt(variance / sizes)),
        variance,
        variance - mean,
        ratio,
        scatter.beta_of(np.maximum(ratio.value, 1)),
        Estimate(float(overall), float(np.linalg.norm(squares - overall * counts) / counts.sum())),
        edges,
        histogram / sizes[:, None],
        {name: _score(groups.mean(each), mean, sizes) for name, each in predictions.items()},
        _log_likelihoods(counts, expected, fitted.ratio(expected)),
        fitted,
        _ratio_of(calibrated, predictions["calibration"], groups) if calibrated else None,
    )


def _ratio_of(model: Model, means: np.ndarray, groups: Groups) -> np.ndarray:
    return groups.mean(means * model.ratio(means)) / groups.mean(means)


def correlation(
    pairs: np.ndarray, split: int, cell: float, groups: Groups, mean: np.ndarray
) -> Correlation:
    """xi in [N1 N2] = (m/V)^2 (1 + xi) dV1 dV2, from the pairs, in shells a sub-cell wide."""
    shares = separations(split)
    lengths = np.sqrt(np.arange(len(shares)))
    shells = np.unique(np.rint(lengths[shares > 0]))
    member = np.equal.outer(np.rint(lengths), shells)
    per_cell, fractions = pairs @ member / groups.sizes[:, None], shares @ member
    everywhere = np.average(per_cell, 0, groups.sizes)
    overall = np.average(mean, weights=groups.sizes)
    return Correlation(
        (lengths * shares) @ member / fractions * cell / split,
        per_cell / np.outer(np.where(mean > 0, mean, np.nan) ** 2, fractions) - 1,
        per_cell.sum(axis=1) - mean**2,
        everywhere / (overall**2 * fractions) - 1,
        float(everywhere.sum() - overall**2),
    )
