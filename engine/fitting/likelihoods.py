"""Likelihoods of the bias coefficients beta when every spectrum has errors.

In each bin a realisation supplies y = (P_h,delta, P_O,delta ...). With w = (1, -beta), eq 63 of
Werner & Porciani 2020 is exactly a one-dimensional Gaussian in the residual r = w.y, of variance
w'Cw. C itself is never inverted: it can be singular. Each class is one way to get that variance.

`beta` is (S, d) where many are evaluated together, and (d,) elsewhere.
"""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np

from engine.choices import Method
from engine.fitting.design import Design

_ROUNDING = 1e-7  # fields are single precision: no residual is known better than this fraction
_LN_2PI = math.log(2 * math.pi)


def _residuals(rows: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """w.y for rows y (..., 1 + d); shaped (...) or (S, ...)."""
    w = np.concatenate([np.ones((*beta.shape[:-1], 1)), -beta], axis=-1)
    return (w @ rows.reshape(-1, rows.shape[-1]).T).reshape(*beta.shape[:-1], *rows.shape[:-1])


def _quadratic(roots: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """|R w|^2 in each bin, for square roots R (B, rows, 1 + d) of the matrices in w'Cw."""
    residuals = _residuals(roots, beta)
    return np.einsum("...r,...r->...", residuals, residuals)


class Likelihood(ABC):
    """The normalised likelihood of a design's coefficients."""

    method: ClassVar[Method]
    least_realisations: ClassVar[int] = 1

    def __init__(self, design: Design) -> None:
        self.design = design
        self.count, _, columns = design.cross.shape
        self.dimensions = columns - 1
        self.mean = design.cross.mean(axis=0)

    @staticmethod
    @abstractmethod
    def data_count(realisations: int, modes: np.ndarray) -> int:
        """Independent data in bins with these numbers of modes.

        The posterior's tails fall as |beta|^-count, so it has a variance only if this exceeds
        d + 2.
        """

    @abstractmethod
    def variance(self, beta: np.ndarray) -> np.ndarray:
        """The variance of one realisation's residual in each bin, (..., B)."""

    @abstractmethod
    def pointwise(self, beta: np.ndarray) -> np.ndarray:
        """ln L of each of WAIC's data points, (S, points)."""

    @abstractmethod
    def weighted_rows(self, beta: np.ndarray) -> np.ndarray:
        """Rows (..., 1 + d) with chi^2 = |rows w|^2, the variances being frozen at `beta`."""

    def total(self, beta: np.ndarray) -> np.ndarray:
        """ln L, (S,)."""
        return self.pointwise(beta).sum(axis=-1)

    def mean_residual(self, beta: np.ndarray) -> np.ndarray:
        """The residual averaged over realisations, (..., B)."""
        return _residuals(self.mean, beta)


class _FromScatter(Likelihood):
    """Variances from the scatter among realisations."""

    least_realisations = 8

    @cached_property
    def _scatter(self) -> np.ndarray:
        return np.asarray(np.linalg.qr((self.design.cross - self.mean).swapaxes(0, 1), mode="r"))

    @cached_property
    def _floor(self) -> np.ndarray:
        return _ROUNDING**2 * np.mean(self.design.cross[..., 0] ** 2, axis=0)

    def variance(self, beta: np.ndarray) -> np.ndarray:
        return _quadratic(self._scatter, beta) / (self.count - 1) + self._floor


class PerRealisation(_FromScatter):
    """lnL = -(1/2) sum_bins sum_j [r_j^2/v + ln(2 pi v)], with v the variance of r_j."""

    method = "per-realisation"

    @staticmethod
    def data_count(realisations: int, modes: np.ndarray) -> int:
        """One for each realisation and bin."""
        return realisations * len(modes)

    def pointwise(self, beta: np.ndarray) -> np.ndarray:
        """One point for each realisation and bin."""
        variance = self.variance(beta)[:, None]
        terms = _residuals(self.design.cross, beta)
        terms *= terms
        terms *= -0.5 / variance
        terms -= (_LN_2PI + np.log(variance)) / 2
        return terms.reshape(len(beta), -1)

    def total(self, beta: np.ndarray) -> np.ndarray:
        """The same sum, at a cost that does not grow with the suite."""
        variance = self.variance(beta)
        squares = (self.count - 1) * (variance - self._floor)
        squares += self.count * self.mean_residual(beta) ** 2
        return -0.5 * (squares / variance + self.count * (_LN_2PI + np.log(variance))).sum(axis=-1)

    def weighted_rows(self, beta: np.ndarray) -> np.ndarray:
        """The scatter and the mean of each bin."""
        rows = np.concatenate([self._scatter, np.sqrt(self.count) * self.mean[:, None]], axis=1)
        return rows / np.sqrt(self.variance(beta))[:, None, None]


class SuiteMean(_FromScatter):
    """Student's t for the mean residual of each bin, with V = v/N and N - 1 degrees of freedom.

    The ln V term is kept: without it the posterior is improper.
    """

    method = "suite-mean"

    @staticmethod
    def data_count(realisations: int, modes: np.ndarray) -> int:
        """One for each bin."""
        return len(modes)

    def pointwise(self, beta: np.ndarray) -> np.ndarray:
        """One point for each bin."""
        n = self.count
        spread = (n - 1) * self.variance(beta) / n
        norm = math.lgamma(n / 2) - math.lgamma((n - 1) / 2) - np.log(np.pi * spread) / 2
        return norm - n / 2 * np.log1p(self.mean_residual(beta) ** 2 / spread)

    def weighted_rows(self, beta: np.ndarray) -> np.ndarray:
        """The mean of each bin."""
        return self.mean * np.sqrt(self.count / self.variance(beta))[:, None]


class _FromModes(Likelihood):
    """Variances from the power P_rr of the residual field, for suites too small to scatter."""

    @cached_property
    def _roots(self) -> np.ndarray:
        power = self.design.power
        scale = np.sqrt(np.maximum(np.einsum("bii->bi", power), np.finfo(float).tiny))
        values, vectors = np.linalg.eigh(power / scale[:, None] / scale[:, :, None])
        return np.sqrt(np.maximum(values, 0))[..., None] * vectors.swapaxes(1, 2) * scale[:, None]

    def _residual_power(self, beta: np.ndarray) -> np.ndarray:
        return _quadratic(self._roots, beta) + _ROUNDING**2 * self.design.power[:, 0, 0]

    def variance(self, beta: np.ndarray) -> np.ndarray:
        """(P_rr P_dd + r^2)/modes."""
        matter = self.design.power[:, 1, 1]
        squares = self._residual_power(beta) * matter + self.mean_residual(beta) ** 2
        return squares / self.design.modes


class ModeCounting(_FromModes):
    """A Gaussian for the residual of each realisation and bin, with a mode-counting variance."""

    method = "mode-counting"
    data_count = staticmethod(PerRealisation.data_count)

    def pointwise(self, beta: np.ndarray) -> np.ndarray:
        """One point for each realisation and bin."""
        variance = self.variance(beta)[:, None]
        squares = _residuals(self.design.cross, beta) ** 2
        return -0.5 * (squares / variance + _LN_2PI + np.log(variance)).reshape(len(beta), -1)

    def weighted_rows(self, beta: np.ndarray) -> np.ndarray:
        """Each realisation's cross spectra."""
        return self.design.cross / np.sqrt(self.variance(beta))[:, None]


class ModeByMode(_FromModes):
    """Regression of the tracer's modes on the operators', with weights 1/P_rr.

    The residual modes of a bin are Gaussian with an unknown power, which is maximised out.
    """

    method = "mode-by-mode"

    @staticmethod
    def data_count(realisations: int, modes: np.ndarray) -> int:
        """One for each real number in the modes."""
        return realisations * int(modes.sum())

    def pointwise(self, beta: np.ndarray) -> np.ndarray:
        """One point for each bin."""
        modes = self.count * self.design.modes
        return -modes / 2 * (1 + _LN_2PI + np.log(self._residual_power(beta)))

    def weighted_rows(self, beta: np.ndarray) -> np.ndarray:
        """The square root of each bin's spectra."""
        weights = self.count * self.design.modes / self._residual_power(beta)
        return self._roots * np.sqrt(weights)[:, None, None]


LIKELIHOODS: dict[Method, type[Likelihood]] = {
    kind.method: kind for kind in (PerRealisation, SuiteMean, ModeCounting, ModeByMode)
}
