"""Suite-mean spectra, bare and renormalised, with their errors."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from engine.estimates import Curve, Estimate
from engine.fitting.jackknife import jackknife
from engine.operators.table import MEASURED
from engine.renormalisation.counterterms import (
    Combination,
    Counterterms,
    coefficients,
    growth,
    has_scatter,
    mode_covariance,
)
from engine.renormalisation.measurement import tracer_field
from engine.renormalisation.one_loop import expected_spectra
from engine.renormalisation.results import CutoffSpectra
from engine.renormalisation.suite import Filtered


def _counting_error(suite: Filtered, field: Combination, partner: str = "delta") -> np.ndarray:
    first, second = (coefficients(suite.binned, each) for each in (field, {partner: 1}))
    return np.sqrt(np.maximum(mode_covariance(suite.binned, first[None], second)[:, 0, 0], 0))


def _curve(
    suite: Filtered, estimate: Callable[[Filtered], np.ndarray], by_counting: np.ndarray
) -> Curve:
    """An estimate with its jackknife error or, in a small suite, the mode-counting one."""
    if not has_scatter(suite):
        return Curve(estimate(suite), by_counting)
    covariance = jackknife(lambda kept: estimate(suite.subset(kept)), suite.count)
    return Curve(estimate(suite), np.sqrt(np.diag(covariance)))


def _mean(suite: Filtered, a: str, b: str = "delta") -> np.ndarray:
    return suite.binned[a, b].mean(axis=0)


def _only(suite: Filtered, *names: str) -> Filtered:
    kept = [
        name for name in dict.fromkeys(("delta", "linear", *names)) if name in suite.binned.names
    ]
    return replace(suite, binned=suite.binned.among(kept))


def linear_spectrum(suite: Filtered) -> np.ndarray:
    """P_11 (N, B): the power of each realisation's initial field, grown to the output time."""
    return growth(suite) ** 2 * suite.binned["linear", "linear"]


def matter_variance(suite: Filtered) -> Estimate:
    """The variance of the filtered matter field."""
    weights = suite.binned.modes / suite.box**3
    counting = np.atleast_1d(np.linalg.norm(weights * _counting_error(suite, {"delta": 1})))
    curve = _curve(_only(suite), lambda s: np.array([s.variance]), counting)
    return Estimate(float(curve.value[0]), float(curve.error[0]))


def cutoff_spectra(
    suite: Filtered, counterterms: Counterterms, tracers: Sequence[str]
) -> CutoffSpectra:
    """All the spectra that a suite reports at one cutoff."""
    binned = suite.binned

    def bare(name: str) -> Curve:
        return _curve(
            _only(suite, name), lambda s: _mean(s, name), _counting_error(suite, {name: 1})
        )

    def renormalised(template: Callable[[Filtered], np.ndarray]) -> dict[str, Curve]:
        def one(index: int, name: str) -> Curve:
            def estimate(s: Filtered) -> np.ndarray:
                return _mean(s, name) - counterterms.values(s)[index] * template(s)

            field = {name: 1, "delta": -counterterms.values(suite)[index]}
            return _curve(_only(suite, name), estimate, _counting_error(suite, field))

        return {name: one(index, name) for index, name in enumerate(suite.quadratic)}

    def mean_linear(s: Filtered) -> np.ndarray:
        return linear_spectrum(s).mean(axis=0)

    def effective_growth(s: Filtered) -> np.ndarray:
        return _mean(s, "delta", "linear") / _mean(s, "linear", "linear")

    def over_matter(name: str, top: Callable[[Filtered], np.ndarray], error: np.ndarray) -> Curve:
        """A ratio of the same modes' spectra, in which their sample variance cancels."""
        return _curve(_only(suite, name), lambda s: top(s) / _mean(s, "delta"), error / matter)

    def bias(name: str) -> Curve:
        error = _counting_error(suite, {name: 1, "delta": -_mean(suite, name) / matter})
        return over_matter(name, partial(_mean, a=name), error)

    matter = _mean(suite, "delta")
    ratios = {field: bias(field) for field in map(tracer_field, tracers)}
    linear = growth_curve = uv_sensitive = renormalised_linear = None
    if suite.has_initial:
        error = _counting_error(suite, {"linear": growth(suite) ** 2}, "linear")
        linear = _curve(_only(suite), mean_linear, error)
        error = _counting_error(suite, {"delta": 1, "linear": -effective_growth(suite)}, "linear")
        growth_curve = _curve(
            _only(suite), effective_growth, error / _mean(suite, "linear", "linear")
        )
        alphas = counterterms.values(suite), np.sqrt(np.diag(counterterms.covariance(suite)))
        uv_sensitive = {
            name: Curve(alpha * linear.value, np.hypot(alpha * linear.error, spread * linear.value))
            for name, alpha, spread in zip(suite.quadratic, *alphas, strict=True)
        }
        renormalised_linear = renormalised(mean_linear)
        # A ratio of two auto spectra has the variance 4 (1 - r^2)/modes, r being their correlation.
        r_sq = _mean(suite, "linear") ** 2 / (matter * _mean(suite, "linear", "linear"))
        error = 2 * linear.value * np.sqrt(abs(1 - r_sq) / (suite.count * binned.modes))
        ratios["linear"] = over_matter("linear", mean_linear, error)
    return CutoffSpectra(
        cutoff=suite.cutoff,
        k=binned.k,
        edges=np.minimum(binned.edges, suite.cutoff),
        modes=binned.modes,
        tracers={name: bare(tracer_field(name)) for name in tracers},
        bare={name: bare(name) for name in MEASURED if name in binned.names},
        renormalised=renormalised(lambda s: _mean(s, "delta")),
        linear=linear,
        effective_growth=growth_curve,
        uv_sensitive=uv_sensitive,
        renormalised_linear=renormalised_linear,
        theory=expected_spectra(suite, counterterms),
        over_matter=ratios,
    )
