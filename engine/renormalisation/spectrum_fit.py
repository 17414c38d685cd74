"""Fitting one tracer's spectrum with the matter by those of the operators, at one cutoff."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.errors import ConvergenceError
from engine.estimates import Curve, named_estimates
from engine.fitting.design import Design
from engine.fitting.jackknife import jackknife
from engine.fitting.least_squares import goodness_of_fit, linearised_fit
from engine.fitting.likelihoods import Likelihood, ModeByMode, PerRealisation, SuiteMean
from engine.fitting.posterior import Posterior, quick_posterior, sample_posterior
from engine.fitting.waic import LARGEST_SAFE_VARIANCE, waic
from engine.operators.table import MEASURED, OPERATORS, USUAL_MODEL, fittable, models_of
from engine.renormalisation.counterterms import Counterterms, coefficients, growth, has_scatter
from engine.renormalisation.mean_spectra import linear_spectrum
from engine.renormalisation.measurement import tracer_field
from engine.renormalisation.results import Fit, ModelScore
from engine.renormalisation.suite import Filtered

_SIGNIFICANT = 2.0  # sigmas
_LEAST_SIGNAL = 0.05  # the share of a bin's matter power that is taken not to be shot noise


@dataclass(frozen=True)
class Subtraction:
    """What a scheme takes from each quadratic operator's spectrum: alpha P_mm if `of_matter`,
    alpha P_11 if `of_linear`, or else nothing."""

    name: str
    of_matter: bool = False
    of_linear: bool = False

    @property
    def renormalises(self) -> bool:
        """Whether its linear coefficient is b1R."""
        return self.of_matter or self.of_linear


def has_enough_data(kind: type[Likelihood], count: int, modes: np.ndarray, parameters: int) -> bool:
    """Whether a posterior of so many parameters has a variance."""
    return kind.data_count(count, modes) > parameters + 2


def design_of(
    suite: Filtered, tracer: str, operators: Sequence[str], subtracted: np.ndarray | None = None
) -> Design:
    """The data of a fit. Given `subtracted` alphas, it is that of scheme RL.

    The stochastic term is a cross spectrum Upsilon k^2 with no scatter; as a field, k^2 delta/P_mm.
    """
    binned = suite.binned
    alphas = {} if subtracted is None else dict(zip(suite.quadratic, subtracted, strict=True))
    fields, cross = [], []
    for name in (tracer_field(tracer), *operators):
        if name in OPERATORS and name not in MEASURED:
            fields.append({"delta": binned.k**2 / binned["delta", "delta"].mean(axis=0)})
            cross.append(np.broadcast_to(binned.k**2, (suite.count, len(binned.k))))
        elif name in alphas:
            fields.append({name: 1, "linear": -alphas[name] * growth(suite)})
            cross.append(binned[name, "delta"] - alphas[name] * linear_spectrum(suite))
        else:
            fields.append({name: 1})
            cross.append(binned[name, "delta"] - suite.shot_noise(name))
    mixing = np.stack([coefficients(binned, field) for field in fields], axis=1)
    power = mixing @ binned.power.mean(axis=0) @ mixing.swapaxes(1, 2)
    return Design(tuple(operators), np.stack(cross, axis=-1), power, binned.modes)


def _undiluted(design: Design, suite: Filtered) -> Design:
    """For a regression on the modes, move the matter's shot noise from the matter to the tracer.

    Noise in a regressor lowers its coefficient, whereas b^2 times that noise in the tracer leaves
    the same residual and does no harm.
    """
    power, matter = design.power.copy(), design.power[:, 1, 1]
    signal = np.maximum(1 - suite.matter_noise / matter, _LEAST_SIGNAL)
    linear = np.array([False, *(suite.shot_noise(name).any() for name in design.operators)])
    power[:, np.outer(linear, linear)] *= signal[:, None]
    power[:, 0, 0] += power[:, 0, 1] ** 2 / matter * (1 - signal) / signal**2
    return replace(design, power=power)


@dataclass(frozen=True)
class SpectrumFit:
    """One tracer at one cutoff, with the model and the likelihood to fit it by."""

    suite: Filtered
    tracer: str
    counterterms: Counterterms
    kind: type[Likelihood]
    operators: tuple[str, ...] = USUAL_MODEL

    @property
    def _quadratic(self) -> np.ndarray:
        """The matrix that picks the quadratic operators' coefficients; zero for those left out."""
        return np.equal.outer(self.suite.quadratic, self.operators).astype(float)

    def _design(self, suite: Filtered, scheme: Subtraction, operators: Sequence[str]) -> Design:
        subtracted = self.counterterms.values(suite) if scheme.of_linear else None
        design = design_of(suite, self.tracer, operators, subtracted)
        return _undiluted(design, suite) if self.kind is ModeByMode else design

    def _reported(self, suite: Filtered, scheme: Subtraction) -> np.ndarray:
        """The matrix from the sampled coefficients to the scheme's parameters."""
        matrix = np.eye(len(self.operators))
        if scheme.of_matter:
            matrix[0] += self.counterterms.values(suite) @ self._quadratic
        return matrix

    def fits(self, schemes: Sequence[Subtraction], rng: np.random.Generator) -> list[Fit]:
        """The model in schemes that share a chain: NR and RNL, or RL."""
        likelihood = self.kind(self._design(self.suite, schemes[0], self.operators))
        posterior = sample_posterior(likelihood, rng)
        jackknives = self._jackknife_errors(schemes, posterior.mean)
        return [
            self._fit(scheme, likelihood, posterior, by_jackknife, rng)
            for scheme, by_jackknife in zip(schemes, jackknives, strict=True)
        ]

    def _jackknife_errors(self, schemes: Sequence[Subtraction], beta: np.ndarray) -> np.ndarray:
        """(schemes, d), from linearised fits with the alphas measured afresh; zero if too few."""

        def estimate(kept: np.ndarray) -> np.ndarray:
            suite = self.suite.subset(kept)
            likelihood = self.kind(self._design(suite, schemes[0], self.operators))
            solution, _ = linearised_fit(likelihood, beta)
            return np.concatenate([self._reported(suite, scheme) @ solution for scheme in schemes])

        if not has_scatter(self.suite):
            return np.zeros((len(schemes), len(beta)))
        return np.sqrt(np.diag(jackknife(estimate, self.suite.count))).reshape(-1, len(beta))

    def _fit(
        self,
        scheme: Subtraction,
        likelihood: Likelihood,
        sampled: Posterior,
        by_jackknife: np.ndarray,
        rng: np.random.Generator,
    ) -> Fit:
        suite, beta = self.suite, sampled.mean
        matrix = self._reported(suite, scheme)
        posterior = sampled.transformed(matrix)
        values, widths = posterior.mean, posterior.width
        errors = np.maximum(widths, by_jackknife)
        parts = {"posterior": float(widths[0])}
        if has_scatter(suite):
            parts["jackknife"] = float(by_jackknife[0])
        if scheme.renormalises:
            extra = self._further_errors(likelihood, matrix, beta, values[0], widths[0], rng)
            errors[0] = np.linalg.norm([errors[0], *extra.values()])
            parts |= extra
        stretch = errors / np.sqrt(np.diag(posterior.covariance))
        templates = likelihood.mean[:, 1:] @ np.linalg.inv(matrix)
        terms = dict(zip(self.operators, (templates * values).T, strict=True))
        names = [OPERATORS[name].coefficient for name in self.operators]
        if scheme.renormalises:
            names[0] = "b1R"
        has_ie = suite.has_initial and not scheme.renormalises
        return Fit(
            tracer=self.tracer,
            cutoff=suite.cutoff,
            scheme=scheme.name,
            likelihood=likelihood.method,
            parameters=named_estimates(names, values, errors),
            covariance=posterior.covariance * np.outer(stretch, stretch),
            error_parts=parts,
            goodness=goodness_of_fit(likelihood, beta),
            effective_samples=posterior.effective,
            terms=terms,
            residual=Curve(
                likelihood.mean_residual(beta), np.sqrt(likelihood.variance(beta) / suite.count)
            ),
            ie_terms=self._split_off_uv(terms, beta) if has_ie else None,
            samples=posterior.samples,
        )

    def _further_errors(
        self,
        likelihood: Likelihood,
        matrix: np.ndarray,
        beta: np.ndarray,
        b1r: float,
        width: float,
        rng: np.random.Generator,
    ) -> dict[str, float]:
        """What b1R's error must gain in quadrature.

        The alphas' error counts where no jackknife has seen it. And the per-realisation likelihood
        assumes that the scatter between boxes follows the same coefficients as their mean; where
        the suite-mean likelihood, which does not, disagrees significantly, their difference counts.
        """
        suite, extra = self.suite, {}
        if self.counterterms.method == "theory" or not has_scatter(suite):
            second = self._quadratic @ beta
            variance = second @ self.counterterms.covariance(suite) @ second
            extra["alpha"] = float(np.sqrt(max(variance, 0)))
        if self.kind is PerRealisation and has_enough_data(
            SuiteMean, suite.count, suite.binned.modes, len(beta)
        ):
            other = quick_posterior(SuiteMean(likelihood.design), rng).transformed(matrix)
            difference = abs(other.mean[0] - b1r)
            # Both use the same boxes, so their difference scatters less than the noisier one does.
            scatter = np.sqrt(max(other.width[0] ** 2 - width**2, other.width[0] ** 2 / 4))
            if difference > _SIGNIFICANT * scatter:
                extra["likelihood"] = float(difference)
        return extra

    def _split_off_uv(
        self, terms: dict[str, np.ndarray], beta: np.ndarray
    ) -> dict[str, np.ndarray]:
        linear = linear_spectrum(self.suite).mean(axis=0)
        pieces = np.outer(self._quadratic @ beta * self.counterterms.values(self.suite), linear)
        split = zip(self.suite.quadratic, pieces, strict=True)
        rest = {name: terms[name] - piece for name, piece in split if name in terms}
        return terms | rest | {"uv_sensitive": pieces.sum(axis=0)}

    def scores(self, schemes: Sequence[Subtraction], rng: np.random.Generator) -> list[ModelScore]:
        """WAIC of each model that the data can constrain, in schemes that share their fits."""
        suite = self.suite
        operators = fittable(suite.binned.names)
        design = self._design(suite, schemes[0], operators)
        table = {}
        for model in models_of(operators):
            if has_enough_data(self.kind, suite.count, design.modes, len(model)):
                likelihood = self.kind(design.restricted(model))
                try:
                    table[model] = waic(likelihood, quick_posterior(likelihood, rng))
                except ConvergenceError:
                    continue  # reported, with the other models that are missing, by the caller
        best = min(score.by_variance for score in table.values())
        best_by_mean = min(score.by_mean for score in table.values())
        rows = [
            ModelScore(
                tracer=self.tracer,
                cutoff=suite.cutoff,
                scheme=schemes[0].name,
                operators=model,
                waic=score.by_variance,
                delta_waic=score.by_variance - best,
                waic_by_mean=score.by_mean,
                delta_waic_by_mean=score.by_mean - best_by_mean,
                reliable=score.largest_variance <= LARGEST_SAFE_VARIANCE,
            )
            for model, score in table.items()
        ]
        return [replace(row, scheme=scheme.name) for scheme in schemes for row in rows]
