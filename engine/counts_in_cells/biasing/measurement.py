"""The moments of one sample at one radius, where they stop (delta_MAX), and their errors."""

import math
from functools import cached_property, partial

import numpy as np

from engine.choices import Estimator
from engine.counts_in_cells.biasing import results
from engine.counts_in_cells.biasing.function import (
    Biasing,
    conditional_mean,
    linear_tracer,
    nonlinearity_of_noise,
)
from engine.counts_in_cells.biasing.results import CellBias, Moments
from engine.counts_in_cells.pdf.counts import HIGHEST_MOMENT, Counts, Observed
from engine.counts_in_cells.pdf.distribution import Distribution
from engine.counts_in_cells.pdf.estimators import ESTIMATORS, GammaSeries, predicted_counts
from engine.counts_in_cells.pdf.matter import Matter
from engine.counts_in_cells.sample import Sample
from engine.counts_in_cells.spheres.gap_correction import gap_correction
from engine.counts_in_cells.spheres.jackknife import variance_influence, widening
from engine.errors import InputError
from engine.estimates import Curve, Estimate, jackknife_error
from engine.runtime.parallel import spread

_LEAST_MEAN_COUNT = 0.1
_MOMENTS = ("b_hat", "nonlinearity")

MockCounts = list[tuple[Sample, list[Counts | None], list[Counts | None]]]
"""Each parent mock, with its counts at each radius and those of its realistic twin."""


def count_mocks(sample: Sample, dispersion: float | None) -> MockCounts:
    """Count a sample's mocks in their spheres. A radius at which all are empty has None."""

    def counts_of(mock: Sample) -> list[Counts | None]:
        pairs = zip(mock.layout.count(mock.positions), mock.layout.cells, strict=True)
        return [
            Counts(n, cells.exposure, None, dispersion, cells.scatter) if n.any() else None
            for n, cells in pairs
        ]

    return spread(lambda pair: (pair[0], counts_of(pair[0]), counts_of(pair[1])), sample.mocks)


class Analysis:
    """A sample's counts at the radius with this `index`, and their biasing function.

    `dispersion` is r of negative binomial sampling, whose variance is m + m^2/r about a mean m.
    Without it the sampling is Poisson. Counts that are too sparse, or that show no clustering, are
    refused. The sample's positions are not kept, so a whole grid of analyses fits in memory.

    Of the attributes, `mocks` are the counts of pairs of (parent, realistic) mocks. `gaps` corrects
    the sample and its realistic mocks to whole spheres, and `parent_gaps` corrects their parents.
    `widening` is the factor by which the jackknife's errors fall short because its regions are
    correlated.
    """

    def __init__(
        self,
        sample: Sample,
        index: int,
        matter: Matter,
        mocks: MockCounts,
        estimator: Estimator,
        dispersion: float | None,
    ) -> None:
        cells, n, regions = sample.layout.cells[index], sample.counts[index], sample.regions[index]
        self.selection, self.cells = sample.selection, cells
        self.matter, self.estimator = matter, estimator
        self.counts = Counts(n, cells.exposure, regions, dispersion, cells.scatter)
        influence = variance_influence(n, cells.exposure)
        self.widening = widening(influence, regions, sample.layout, cells)
        self._conditional = None
        if matter.densities is not None:
            self._conditional = partial(conditional_mean, n, cells.exposure, matter.densities)
        self.gaps = self.parent_gaps = gap_correction(sample, index, self.counts)
        self.mocks: list[tuple[Counts, Counts]] = []
        for parent, of_parent, of_twin in mocks:
            if (complete := of_parent[index]) and (realistic := of_twin[index]):
                if not self.mocks:  # The parents share a footprint, so the first will do.
                    self.parent_gaps = gap_correction(parent, index, complete)
                self.mocks.append((complete, realistic))
        self._require_clustering()

    def _require_clustering(self) -> None:
        mean, radius = self.counts.observed_mean, self.cells.radius
        if mean < _LEAST_MEAN_COUNT:
            raise InputError(
                f"a sphere of {radius:g} Mpc/h holds {mean:.2g} galaxies on average, too few; use "
                f"a denser sample, or a radius of {radius * np.cbrt(0.3 / max(mean, 1e-6)):.3g} or "
                "more"
            )
        if not self.variance.value > 2 * self.variance.error:
            advice = "use more galaxies or volume"
            if self.variance.value < -4 * self.variance.error:
                advice = "as it is negative, check that any weights or randoms are these points'"
            raise InputError(
                f"in spheres of {radius:g} Mpc/h no clustering shows above the shot noise "
                f"(variance {self.variance.value:.2g} +- {self.variance.error:.2g}); {advice}"
            )

    @cached_property
    def _matters(self) -> list[Distribution]:
        """The matter's PDF, and then the one that goes with leaving out each region."""
        return [self.matter.pdf, *(self.matter.without or [self.matter.pdf] * self.counts.regions)]

    @cached_property
    def _functions(self) -> list[Biasing]:
        """The biasing function from all the spheres, and then without each region in turn."""
        estimate, sampling = ESTIMATORS[self.estimator], self.counts.sampling
        return [
            Biasing.between(estimate(observed, sampling).smoothed(self.gaps.pdf), matter)
            for observed, matter in zip(self.counts.jackknife, self._matters, strict=True)
        ]

    @cached_property
    def _reconstructions(self) -> dict[Estimator, Distribution]:
        """Each estimator's PDF in the spheres' observed parts."""
        observed, sampling = self.counts.jackknife[0], self.counts.sampling
        return {name: estimate(observed, sampling) for name, estimate in ESTIMATORS.items()}

    def _moments_of(self, galaxies: Distribution, delta_max: float) -> list[float]:
        """b_hat and the nonlinearity, for galaxies with this PDF."""
        return Biasing.between(galaxies, self.matter.pdf).moments(delta_max).tolist()

    @cached_property
    def _mock_functions(self) -> list[list[Biasing]]:
        """For each pair of mocks, the parent's biasing function and the realistic mock's."""

        def function(counts: Counts, power: float) -> Biasing:
            pdf = ESTIMATORS[self.estimator](counts.observed(), counts.sampling)
            return Biasing.between(pdf.smoothed(power), self.matter.pdf)

        powers = self.parent_gaps.pdf, self.gaps.pdf
        return spread(lambda pair: [*map(function, pair, powers)], self.mocks)

    @cached_property
    def _variances(self) -> np.ndarray:
        return (
            np.array([each.moments[2] for each in self.counts.jackknife]) ** self.gaps.moments - 1
        )

    @cached_property
    def variance(self) -> Estimate:
        """The variance of the galaxies' density in whole spheres, free of shot noise.

            sigma_g^2 = (F_2/F_1^2)^p - 1

        F_n are the factorial moments of the counts, and p, which is near 1, corrects for gaps.
        """
        error = self.widening * jackknife_error(self._variances[1:])
        return Estimate(float(self._variances[0]), float(error))

    def _error(self, left_out: np.ndarray) -> np.ndarray:
        """The error of a bias, from its values (regions, ...) without each region.

        It is not widened if the matter is in the same spheres, since the structure that the regions
        share then cancels.
        """
        return jackknife_error(left_out) * (1 if self.matter.without else self.widening)

    def _estimate(self, values: np.ndarray) -> Estimate:
        """A value and its error, from the whole sample's value followed by the jackknife's."""
        return Estimate(float(values[0]), float(self._error(values[1:])))

    @cached_property
    def _observed_counts(self) -> Curve:
        """P(N), with the scatter among realistic mocks if there are any, else the jackknife's."""
        whole, *others = (each.probabilities for each in self.counts.jackknife)
        if not self.mocks:
            return Curve(whole, jackknife_error(np.array(others)))
        mocks = np.zeros((len(self.mocks), len(whole)))
        for row, (_, realistic) in zip(mocks, self.mocks, strict=True):
            probabilities = realistic.observed().probabilities
            below = np.cumsum(probabilities) - probabilities
            regrouped = np.interp(self.counts.sampling.bins, realistic.sampling.bins, below)
            row[:] = np.diff(regrouped, append=1)
        return Curve(whole, mocks.std(axis=0, ddof=1))

    def largest_trusted_delta(self) -> float:
        """delta_MAX, the matter overdensity up to which the recovered PDF can be trusted.

            delta_g(delta_MAX) = N_MAX/Nbar - 1

        N_MAX is the first count at which the model's P(N) misses the observed one by twice the
        scatter, or by half. The 1 is subtracted as eq 4 of Di Porto et al. (2016) demands. The rule
        is about the tail, and any group of counts can miss by chance, so only the fullest 1% of the
        spheres are searched.
        """
        sampling, observed = self.counts.sampling, self._observed_counts
        pdf = self._reconstructions[self.estimator]
        model = predicted_counts(pdf, sampling).sum(axis=0)
        missed = abs(model - observed.value) > np.minimum(2 * observed.error, observed.value / 2)
        missed &= np.cumsum(observed.value) - observed.value > 0.99
        count = sampling.bins[np.append(missed[:-1], True)][0]
        return Biasing.between(pdf, self.matter.pdf).inverse(count / self.counts.observed_mean - 1)

    def _linear_nonlinearity(self, b_hat: float, delta_max: float) -> tuple[float, float]:
        """A linear tracer's true nonlinearity, and what it shows with this sampling and noise.

        The first exceeds 1 if b_hat does, since the density cannot fall below zero in voids.
        """
        sampling, tracer = self.counts.sampling, linear_tracer(self.matter.pdf, b_hat, delta_max)
        moments = tracer.r ** np.arange(HIGHEST_MOMENT + 1)[:, None] @ tracer.mass
        noiseless = Observed(predicted_counts(tracer, sampling), moments)
        found = ESTIMATORS[self.estimator](noiseless, sampling)
        true, shown = (self._moments_of(each, delta_max)[1] for each in (tracer, found))
        return true, shown + nonlinearity_of_noise(self._functions[1:], delta_max)

    def _mock_errors(self, delta_max: float) -> dict[str, results.MockErrors] | None:
        """The paper's three errors of b_hat and of the nonlinearity, if there are mocks."""
        if not self.mocks:
            return None
        pairs = self._mock_functions
        values = [[each.moments(delta_max) for each in pair] for pair in pairs]
        parent, realistic = np.transpose(values, (1, 2, 0))
        return {
            name: results.MockErrors(
                random=seen.std(ddof=1),
                cosmic_variance=true.std(ddof=1),
                systematic=(seen - true).mean(),
            )
            for name, true, seen in zip(_MOMENTS, parent, realistic, strict=True)
        }

    def moments(self, delta_max: float) -> Moments:
        """Just b_hat and the nonlinearity, with their whole errors."""
        return self._error_budget(delta_max)[0]

    def _jackknifed_moments(self, delta_max: float) -> np.ndarray:
        """b_hat and the nonlinearity (2, 1 + regions), in all and then less each region."""
        return np.transpose([each.moments(delta_max) for each in self._functions])

    def _error_budget(self, delta_max: float) -> tuple[Moments, dict[str, dict[str, float]], float]:
        """The moments, the parts of their errors, and the nonlinearity that a linear tracer shows.

        The parts add in quadrature. Mocks, if there are any, replace the jackknife.
        """
        b_hat, ratio = map(self._estimate, self._jackknifed_moments(delta_max))
        true_floor, floor = self._linear_nonlinearity(b_hat.value, delta_max)
        parts = {
            "b_hat": {"jackknife": b_hat.error},
            "nonlinearity": {"jackknife": _longer_arm(ratio)},
        }
        for name, errors in (self._mock_errors(delta_max) or {}).items():
            parts[name] = {"random": errors.random, "systematic": abs(errors.systematic)}
        parts["b_hat"]["matter"] = self.matter.systematic * b_hat.value
        if self.estimator == "richardson-lucy":
            other = self._reconstructions["skewed-lognormal"].smoothed(self.gaps.pdf)
            difference = abs(self._moments_of(other, delta_max)[0] - b_hat.value)
            if difference > max(3 * b_hat.error, 0.03 * b_hat.value):
                parts["b_hat"]["estimator"] = difference
        # The other parts already grow with the noise that bends a linear tracer, so the two are not
        # added: the error is only raised to that bending where it would be smaller.
        so_far = sum(part**2 for part in parts["nonlinearity"].values())
        parts["nonlinearity"]["linear"] = float(np.sqrt(max((floor - true_floor) ** 2 - so_far, 0)))
        b_hat = Estimate(b_hat.value, math.hypot(*parts["b_hat"].values()))
        ratio = Estimate(ratio.value, math.hypot(*parts["nonlinearity"].values()))
        return Moments(delta_max, b_hat, ratio), parts, floor

    def result(self, delta_max: float, largest: float) -> CellBias:
        """Everything, with the moments stopped at `delta_max`, and again at any `largest` above it.

            b_tilde = b_hat nonlinearity,   b_inv = b_tilde^2/b_hat,   b_var = sigma_g/sigma

        The two sigmas have no upper limit. delta_TH is the matter's delta at which delta_g = -0.9.
        """
        moments, parts, floor = self._error_budget(delta_max)
        b_hat, ratio = self._jackknifed_moments(delta_max)
        variance_ratios = self._variances / [each.moment(2) for each in self._matters]
        # What the matter model and the mocks add to b_hat's error applies to its relatives too.
        added = math.sqrt(max(moments.b_hat.error**2 - self._estimate(b_hat).error ** 2, 0))

        def relative(values: np.ndarray) -> Estimate:
            own = self._estimate(values)
            return Estimate(own.value, math.hypot(own.error, added))

        function = self._functions[0]
        return CellBias(
            radius=self.cells.radius,
            mean=self.counts.mean,
            spheres=len(self.cells.exposure),
            independent=self.cells.independent,
            variance=self.variance,
            matter_variance=self.matter.pdf.moment(2),
            delta_max=delta_max,
            b_hat=moments.b_hat,
            b_tilde=relative(b_hat * ratio),
            nonlinearity=moments.nonlinearity,
            b_var=relative(np.sqrt(np.maximum(variance_ratios, 0))),
            b_inv=relative(b_hat * ratio**2),
            delta_th=function.inverse(-0.9) if function.delta_g[0] < -0.9 else None,
            linear_nonlinearity=floor,
            nonlinear=moments.nonlinearity.value - floor > 3 * moments.nonlinearity.error,
            error_parts=parts,
            function=self._curve(delta_max),
            pdfs=self._pdfs(delta_max),
            **self.selection.sample_keys,
            mocks=self._mock_errors(delta_max),
            at_largest=self.moments(largest) if largest > delta_max else None,
            conditional=self._conditional(delta_max) if self._conditional else None,
        )

    def _curve(self, delta_max: float) -> results.BiasingCurve:
        """The biasing function at 40 overdensities, over the range that the spheres sample."""
        low, high = self.matter.pdf.quantile(np.array([1e-3, 1 - 0.1 / self.cells.independent]))
        top = max(high, 1 + delta_max) if np.isfinite(delta_max) else high
        delta = np.geomspace(max(low, 1e-2), min(top, 1 + self._functions[0].delta[-1]), 40) - 1
        whole, *others = (each(delta) for each in self._functions)
        delta_g = Curve(whole, self._error(np.array(others)))
        b_hat, ratio = self._functions[0].moments(delta)
        return results.BiasingCurve(delta=delta, delta_g=delta_g, b_hat=b_hat, nonlinearity=ratio)

    def _pdfs(self, delta_max: float) -> results.Pdfs:
        """The observed P(N), and what each estimator makes of it."""
        sampling, estimators = self.counts.sampling, {}
        edges, series = (
            sampling.grid[::5],
            GammaSeries.from_moments(self.counts.jackknife[0].moments),
        )
        for name, seen in self._reconstructions.items():
            pdf = seen.smoothed(self.gaps.pdf)
            b_hat, ratio = self._moments_of(pdf, delta_max)
            estimators[name] = results.Reconstruction(
                b_hat=b_hat,
                nonlinearity=ratio,
                density=pdf.on(edges),
                counts=predicted_counts(seen, sampling).sum(axis=0),
                order=series.usable_order(sampling.grid) if name == "gamma" else None,
            )
        return results.Pdfs(
            counts=sampling.bins,
            observed=self._observed_counts,
            edges=edges,
            matter=self.matter.pdf.on(edges),
            estimators=estimators,
        )


def _longer_arm(nonlinearity: Estimate) -> float:
    """How far above a nonlinearity its 68% interval reaches, from its error to first order.

    The nonlinearity is 1 + v^2 for a departure v from a straight line, and it is v whose errors
    are symmetric. So a value that is low by chance would also get too small an error.
    """
    error, square = nonlinearity.error, max(nonlinearity.value - 1, 1e-30)
    # The first order says nothing of v's error as v vanishes, so the second is kept below it.
    return error + min(error**2 / (4 * square), error)
