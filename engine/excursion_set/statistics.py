"""Halo counts against the density of their cells, and how well each model follows them."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import special

from engine.estimates import Curve, Estimate
from engine.excursion_set import conditional, scatter
from engine.excursion_set.abundance import Abundance
from engine.excursion_set.fit import Interpolator, fit_mean, fit_scatter
from engine.excursion_set.mass_bins import MassBin
from engine.excursion_set.model import Model
from engine.excursion_set.sub_cells import SubCells, separations
from engine.guards.missing_halos import require_covered

_LEAST_CELLS, _LEAST_HALOS = 20, 50  # in a group of cells, to exist and to be scored
_MOST_COUNTS = 200  # columns of P(N | delta)


@dataclass(frozen=True)
class Score:
    """A model's [N] in each group of cells, and its fractional errors in those with 50 halos."""

    mean: np.ndarray
    median_error: float
    largest_error: float


@dataclass(frozen=True, kw_only=True)
class Correlation:
    """The halos' correlation function xi within cells, against `r` (shells,) in Mpc/h.

    `conditional` (groups, shells) is taken about each group's mean count m, and `overall` (shells,)
    about the mean of all cells. Each integral is m^2 times the mean of xi over a cell's pairs of
    points, which equals the variance less m.
    """

    r: np.ndarray
    conditional: np.ndarray
    integral: np.ndarray
    overall: np.ndarray
    overall_integral: float


@dataclass(frozen=True, kw_only=True)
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


@dataclass(frozen=True, kw_only=True)
class AbundanceRow:
    """The number density of a range of mass, (h/Mpc)^3: measured, and by the mass function."""

    masses: tuple[float, float]
    halos: int
    number_density: float
    model: float


class Groups:
    """Cells ranked by their overdensity (C,) into groups, which are narrower in the dense tail.

    The cuts are at even steps of a normal deviate. `labels` (C,) gives each cell's group, `sizes`
    (groups,) the number of cells in each, and `edges` (groups + 1,) their limits in delta.
    """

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
        """The mean (groups,) of some values (C,) over each group's cells."""
        return np.bincount(self.labels, values) / self.sizes


def _predictions(
    abundance: Abundance, masses: MassBin, groups: Groups, total: float
) -> dict[str, np.ndarray]:
    """Each cell's [N], (C,), in each of the models of Ahn et al. 2015.

        linear:        [N] = total (1 + b delta)
        second order:  [N] = total (1 + b0 + b1 delta + b2 delta^2/2)

    The coefficients are averaged over the bin's mass function, and `total` is the measured mean
    count of a cell. The hybrid is scaled to that abundance too, but Press-Schechter is not.
    """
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
    """Which groups, of these mean counts and sizes (groups,), hold enough halos to score a model.

    The fullest group always does.
    """
    halos = mean * sizes
    return halos >= min(_LEAST_HALOS, halos.max())


def _score(predicted: np.ndarray, measured: np.ndarray, sizes: np.ndarray) -> Score:
    scored = scored_groups(measured, sizes)
    errors = abs(predicted[scored] / measured[scored] - 1)
    return Score(
        mean=predicted, median_error=float(np.median(errors)), largest_error=float(errors.max())
    )


def _log_likelihoods(counts: np.ndarray, means: np.ndarray, ratios: np.ndarray) -> dict[str, float]:
    """sum ln P(N) of each distribution, less Poisson's, for counts, means and ratios (C,)."""

    def total(ratio: np.ndarray | float) -> float:
        return float(np.log(np.maximum(scatter.probability(counts, means, ratio), 1e-12)).sum())

    poisson = total(1.0)
    others = {"saslaw-hamilton": np.maximum(ratios, 1), "sub-poisson": np.minimum(ratios, 1)}
    return {"poisson": 0.0} | {name: total(ratio) - poisson for name, ratio in others.items()}


def count_statistics(
    abundance: Abundance,
    masses: MassBin,
    groups: Groups,
    halos: SubCells,
    calibrated: Model | None = None,
) -> CountStatistics:
    """The mean and scatter of one bin's counts N against delta, as in Ahn et al. 2015.

    A group spans a range of delta, over which [N] changes. That is not scatter, so variances are
    taken about the fitted [N](delta), rescaled to each group's measured mean. For n cells,

        variance = sum (N - [N])^2/(n - 1),   beta = 1 - sqrt(mean/variance)

    An earlier model that is `calibrated` is scored beside the rest. Halos that leave a part of the
    box empty, where the density should have put some, are refused.
    """
    cells, sizes, counts = groups.interpolator, groups.sizes, halos.cell_counts()
    occupied, shape = counts > 0, (halos.side,) * 3
    chances = groups.mean(occupied)[groups.labels]
    require_covered(occupied.reshape(shape), chances.reshape(shape), abundance.cell * halos.side)

    mean, fitted = groups.mean(counts), fit_mean(abundance, masses, cells, counts)
    predictions = _predictions(abundance, masses, groups, counts.mean())
    predictions["fitted"] = trend = cells(fitted.in_cells(abundance, cells.delta)[0])
    calibrated_ratio = None
    if calibrated:
        predictions["calibration"] = means = cells(calibrated.in_cells(abundance, cells.delta)[0])
        calibrated_ratio = groups.mean(means * calibrated.ratio(means)) / groups.mean(means)

    expected = trend * (mean / groups.mean(trend))[groups.labels]
    squares = (counts - expected) ** 2 * (sizes / (sizes - 1))[groups.labels]
    variance, overall = groups.mean(squares), squares.sum() / counts.sum()
    overall_error = np.linalg.norm(squares - overall * counts) / counts.sum()
    ratio = _variance_ratio(variance, mean, sizes)
    fitted = fit_scatter(fitted, expected, squares)
    edges = np.unique(np.linspace(0, counts.max() + 1, _MOST_COUNTS + 1).astype(int))
    histogram, _, _ = np.histogram2d(groups.labels, counts, [np.arange(len(sizes) + 1), edges])
    return CountStatistics(
        name=masses.name,
        masses=(masses.low, masses.high),
        cell_size=abundance.cell,
        halos=int(counts.sum()),
        delta=groups.mean(groups.delta),
        delta_edges=groups.edges,
        cells=sizes,
        mean=Curve(mean, np.sqrt(variance / sizes)),
        variance=variance,
        excess_variance=variance - mean,
        ratio=ratio,
        beta=scatter.beta_of(np.maximum(ratio.value, 1)),
        mean_ratio=Estimate(float(overall), float(overall_error)),
        count_edges=edges,
        probabilities=histogram / sizes[:, None],
        models={name: _score(groups.mean(each), mean, sizes) for name, each in predictions.items()},
        log_likelihoods=_log_likelihoods(counts, expected, fitted.ratio(expected)),
        fitted=fitted,
        calibrated_ratio=calibrated_ratio,
        correlation=_correlation(halos, abundance.cell, groups, mean) if halos.split > 1 else None,
    )


def _variance_ratio(variance: np.ndarray, mean: np.ndarray, sizes: np.ndarray) -> Curve:
    """variance/mean in groups of these sizes, all (groups,). It is NaN where there are no halos.

    Its error is that of a variance from n Saslaw-Hamilton counts of mean m, at the bin's typical
    ratio R: R sqrt[(2 + 6 (R - 1)/m)/n].
    """
    mean = np.where(mean > 0, mean, np.nan)
    typical = max(np.nanmedian(variance / mean), 0.5)
    error = typical * np.sqrt((2 + 6 * max(typical - 1, 0.02) / mean) / sizes)
    return Curve(variance / mean, error)


def _correlation(halos: SubCells, cell: float, groups: Groups, mean: np.ndarray) -> Correlation:
    """xi within cells of side `cell`, Mpc/h, in shells a sub-cell wide (Ahn et al. 2015).

        [N1 N2] = (m/V)^2 (1 + xi) dV1 dV2

    N1 and N2 are the counts of two sub-cells, and m (groups,) is the `mean` count of a cell.
    """
    shares = separations(halos.split)
    lengths = np.sqrt(np.arange(len(shares)))
    shells = np.unique(np.rint(lengths[shares > 0]))
    member = np.equal.outer(np.rint(lengths), shells)
    per_cell = halos.pairs(groups.labels) @ member / groups.sizes[:, None]
    fractions = shares @ member
    everywhere = np.average(per_cell, 0, groups.sizes)
    overall = np.average(mean, weights=groups.sizes)
    return Correlation(
        r=(lengths * shares) @ member / fractions * cell / halos.split,
        conditional=per_cell / np.outer(np.where(mean > 0, mean, np.nan) ** 2, fractions) - 1,
        integral=per_cell.sum(axis=1) - mean**2,
        overall=everywhere / (overall**2 * fractions) - 1,
        overall_integral=float(everywhere.sum() - overall**2),
    )


def abundance_row(abundance: Abundance, masses: MassBin, halos: int, box: float) -> AbundanceRow:
    """The number density of so many halos in a box, Mpc/h, beside int (dn/dM) dM over their bin."""
    return AbundanceRow(
        masses=(masses.low, masses.high),
        halos=halos,
        number_density=halos / box**3,
        model=abundance.mean_count(masses) / abundance.cell**3,
    )


def mass_function_rows(
    abundance: Abundance, masses: np.ndarray, lightest: float, box: float
) -> list[AbundanceRow]:
    """The abundance of halos of masses (N,), Msun/h, in steps of 0.2 dex from `lightest` up."""
    edges = lightest * 10 ** (0.2 * np.arange(2 + int(5 * np.log10(masses.max() / lightest))))
    counts = np.histogram(masses, edges)[0].tolist()
    return [
        abundance_row(abundance, MassBin("", low, high), count, box)
        for (low, high), count in zip(pairwise(edges), counts, strict=True)
    ]
