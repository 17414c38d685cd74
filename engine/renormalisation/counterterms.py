"""The growth factor and the counterterms alpha, measured against the initial conditions.

Each is a ratio of cross spectra with the linear field, summed over modes and realisations. (The
paper's eq 52 averages ratios of single modes instead, whose variance diverges.)
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from engine.choices import AlphaMethod
from engine.cosmology.linear import LinearPower
from engine.fitting.jackknife import jackknife
from engine.fitting.likelihoods import PerRealisation
from engine.operators.table import COUNTERTERMS
from engine.perturbation.closed_forms import low_k_response
from engine.perturbation.loops import responses, tabulated
from engine.perturbation.windows import Filter
from engine.renormalisation.suite import FIRST_BIN, Filtered
from engine.spectrum import Spectra

THEORY_ERROR = 0.05  # one-loop alphas lie 3-4% above those of simulated suites

Combination = Mapping[str, np.ndarray | float]
"""A sum of fields, each with one coefficient or one for each shell."""


def has_scatter(suite: Filtered) -> bool:
    """Whether there are enough realisations for errors to come from their scatter."""
    return suite.count >= PerRealisation.least_realisations


def coefficients(spectra: Spectra, combination: Combination) -> np.ndarray:
    """A combination as an array (B, F) over the bins and fields of `spectra`."""
    array = np.zeros((len(spectra.k), len(spectra.names)))
    for name, coefficient in combination.items():
        array[:, spectra.names.index(name)] = coefficient
    return array


def mean_spectra(spectra: Spectra, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The suite-mean spectra (B, A, C) between combinations (A, B, F) and (C, B, F)."""
    return left.swapaxes(0, 1) @ spectra.power.mean(axis=0) @ right.transpose(1, 2, 0)


def mode_covariance(spectra: Spectra, fields: np.ndarray, partner: np.ndarray) -> np.ndarray:
    """Covariance (B, A, A) of the suite-mean spectra of combinations (A, B, F) with one (B, F).

    For Gaussian modes it is (P_ab P_pp + P_ap P_bp)/modes.
    """
    p = partner[None]
    cross = mean_spectra(spectra, fields, p)
    products = mean_spectra(spectra, fields, fields) * mean_spectra(spectra, p, p)
    products += cross * cross.swapaxes(1, 2)
    return products / (len(spectra.power) * spectra.modes)[:, None, None]


@dataclass(frozen=True)
class _Ratios:
    """A ratios sum(P_top,linear)/sum(P_bottom,linear); `tops` and `bottoms` are (A, B, F)."""

    spectra: Spectra
    tops: np.ndarray
    bottoms: np.ndarray

    @staticmethod
    def of(spectra: Spectra, *pairs: tuple[Combination, Combination]) -> "_Ratios":
        arrays = np.array([[coefficients(spectra, part) for part in pair] for pair in pairs])
        return _Ratios(spectra, arrays[:, 0], arrays[:, 1])

    def _sum(self, fields: np.ndarray) -> np.ndarray:
        cross = self.spectra.power[..., self.spectra.names.index("linear")].mean(axis=0)
        return np.einsum("abf,bf,b->a", fields, cross, self.spectra.modes)

    @property
    def values(self) -> np.ndarray:
        return self._sum(self.tops) / self._sum(self.bottoms)

    @property
    def covariance(self) -> np.ndarray:
        """By mode counting, from the power that the ratios leave unexplained."""
        residuals = self.tops - self.values[:, None, None] * self.bottoms
        residuals /= self._sum(self.bottoms)[:, None, None]
        per_bin = mode_covariance(
            self.spectra, residuals, coefficients(self.spectra, {"linear": 1})
        )
        return np.einsum("bac,b->ac", per_bin, self.spectra.modes**2.0)


def _first_bin(suite: Filtered) -> Spectra:
    return suite.low.below(FIRST_BIN * 2 * np.pi / suite.box)


def _growth_ratio(suite: Filtered) -> _Ratios:
    return _Ratios.of(_first_bin(suite), ({"delta": 1}, {"linear": 1}))


def growth(suite: Filtered) -> float:
    """D = sum Re(delta conj(delta_IC))/sum |delta_IC|^2, over |n|^2 <= 3."""
    return float(_growth_ratio(suite).values[0])


def growth_error(suite: Filtered) -> float:
    """The error of `growth`."""
    if has_scatter(suite):
        variance = jackknife(lambda kept: _growth_ratio(suite.subset(kept)).values, suite.count)
    else:
        variance = _growth_ratio(suite).covariance
    return float(np.sqrt(max(variance[0, 0], 0)))


class Counterterms:
    """Estimates alpha, the part of each quadratic operator that just rescales delta.

    "extrapolated" divides P_O,delta1 by P_delta,delta1 over k < cutoff/2, allowing for the shape
    P31(k)/P31(0) of windowed theory, and so does not depend on the box. "lowest-bin" is the paper's
    P_O,delta1/P_11 in the first bin. "theory" is the windowed k -> 0 value for `power`, the linear
    spectrum at the suite's redshift.
    """

    def __init__(self, suite: Filtered, power: LinearPower, method: AlphaMethod) -> None:
        self.method, self.power = method, power
        self.theory = low_k_response(power, suite.cutoff)
        if method == "extrapolated":
            response = tabulated(lambda k: responses(power, k, Filter(suite.cutoff)), suite.low.k)
            self._shapes = {name: response[name] / self.theory[name] for name in suite.quadratic}

    def _ratios(self, suite: Filtered) -> _Ratios:
        # The linear field's own operators have no mean cross spectrum with it, but share the
        # noise, so subtracting them cuts the error. Initial particles, though, have been evolving:
        # their operators hold 1/D of the signal, which the subtraction takes away as well.
        d = growth(suite)
        subtracted = 1.0 if suite.gaussian_initial or d > 1.25 else 0.0
        left = 1.0 if suite.gaussian_initial else 1 - subtracted / d
        tops: list[Combination] = [
            {name: 1 / left, COUNTERTERMS[name].linear: -subtracted * d**2 / left}
            for name in suite.quadratic
        ]
        if self.method == "lowest-bin":
            return _Ratios.of(_first_bin(suite), *((top, {"linear": d}) for top in tops))
        bottoms: list[Combination] = [{"delta": self._shapes[name]} for name in suite.quadratic]
        return _Ratios.of(suite.low, *zip(tops, bottoms, strict=True))

    def values(self, suite: Filtered) -> np.ndarray:
        """Each quadratic operator's alpha, for the suite or any subset of it."""
        if self.method == "theory":
            return np.array([self.theory[name] for name in suite.quadratic])
        return self._ratios(suite).values

    def covariance(self, suite: Filtered) -> np.ndarray:
        """That of the `values`. A small suite's includes the sample variance of sigma^2, which
        scales them all."""
        squares = np.outer(self.values(suite), self.values(suite))
        if self.method == "theory":
            return THEORY_ERROR**2 * squares
        if has_scatter(suite):
            return jackknife(lambda kept: self.values(suite.subset(kept)), suite.count)
        modes, power = suite.binned.modes, suite.binned["delta", "delta"].mean(axis=0)
        sample_variance = 2 * (modes @ power**2) / (modes @ power) ** 2 / suite.count
        return self._ratios(suite).covariance + sample_variance * squares
