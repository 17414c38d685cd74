"""The linear matter power spectrum and its variances."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from importlib.metadata import version
from typing import Any

import numpy as np
import platformdirs

from engine.atomic import replacing
from engine.cosmology.background import Cosmology
from engine.errors import InputError

_K = np.geomspace(1e-5, 100, 2801)


@dataclass(frozen=True, eq=False)
class LinearPower:
    """A table of P in (Mpc/h)^3 against k in h/Mpc: a cubic spline in logs, and zero outside."""

    k: np.ndarray
    power: np.ndarray

    def __post_init__(self) -> None:
        table = np.array([self.k, self.power], float)
        if len(self.k) < 8 or not (np.isfinite(table) & (table > 0)).all():
            raise InputError("a linear spectrum needs 8 or more rows, all of positive k and P")
        if not (np.diff(self.k) > 0).all():
            raise InputError("k must rise from each row of a linear spectrum to the next")

    @cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import CubicSpline

        return CubicSpline(np.log(self.k), np.log(self.power))

    def __call__(self, k: np.ndarray | float) -> np.ndarray:
        """P(k)."""
        inside = np.clip(k, self.k[0], self.k[-1])
        return np.where(inside == k, np.exp(self._spline(np.log(inside))), 0.0)

    def scaled(self, factor: float) -> "LinearPower":
        """The spectrum times a constant, such as D^2."""
        return replace(self, power=self.power * factor)

    def extended(self, k_max: float, tilt: float) -> "LinearPower":
        """The table continued to k_max as cold dark matter's is: P ~ k^(tilt - 4) ln^2(k/k0).

        k0 is set by the slope over the table's last factor of two.
        """
        if self.k[-1] >= k_max:
            return self
        ends = self.k[-1] * np.array([0.5, 1])
        roots = np.sqrt(self(np.maximum(ends, self.k[0])) * ends ** (4 - tilt))
        k = np.geomspace(self.k[-1], k_max, 2 + int(40 * np.log10(k_max / self.k[-1])))[1:]
        root = roots[1] + max(roots[1] - roots[0], 0) * np.log2(k / ends[1])
        return LinearPower(np.append(self.k, k), np.append(self.power, root**2 * k ** (tilt - 4)))

    def require_range(self, k_min: float, k_max: float) -> None:
        """Refuse a table that does not cover these wavenumbers."""
        if self.k[0] > k_min or self.k[-1] < k_max:
            raise InputError(
                f"the linear spectrum covers k = {self.k[0]:.3g} to {self.k[-1]:.3g} h/Mpc, but "
                f"{k_min:.3g} to {k_max:.3g} is needed; give a longer table"
            )

    def slope(self, k: float) -> float:
        """dlnP/dlnk."""
        return float(self._spline(np.log(k), 1))

    @property
    def sigma8(self) -> float:
        """The rms in spheres of 8 Mpc/h."""
        return float(np.sqrt(self.tophat_variance(8.0)))

    def tophat_variance(self, radius: np.ndarray | float) -> np.ndarray:
        """sigma^2 in spheres of the given radii, Mpc/h."""
        k, weights = log_quadrature(np.geomspace(self.k[0], self.k[-1], 513))
        window = tophat_window(np.multiply.outer(radius, k))
        return window**2 @ (weights * k**2 * self(k)) / (2 * np.pi**2)


def tophat_window(x: np.ndarray) -> np.ndarray:
    """3 (sin x - x cos x)/x^3, the transform of a unit sphere."""
    safe = np.maximum(x, 1e-2)
    exact = 3 * (np.sin(safe) - safe * np.cos(safe)) / safe**3
    return np.where(x < 1e-2, 1 - x**2 / 10 + x**4 / 280, exact)


def log_quadrature(edges: np.ndarray, order: int = 8) -> tuple[np.ndarray, np.ndarray]:
    """Nodes x and weights for int f dx: Gauss-Legendre in ln x between edges (..., panels + 1)."""
    nodes, weights = _legendre(order)
    low = edges[..., :-1, None]
    half = np.log(edges[..., 1:, None] / low) / 2
    x = low * np.exp(half * (1 + nodes))
    shape = (*edges.shape[:-1], -1)
    return x.reshape(shape), (x * half * weights).reshape(shape)


_legendre = lru_cache(np.polynomial.legendre.leggauss)


def _cached(kind: str, key: object, compute: Callable[[], np.ndarray]) -> LinearPower:
    """A spectrum on the standard grid, from the user's cache directory if it is there."""
    digest = hashlib.sha256(repr((version("camb"), key)).encode()).hexdigest()[:24]
    path = platformdirs.user_cache_path("biastui") / f"{kind}-{digest}.npy"
    try:
        return LinearPower(_K, np.load(path).reshape(_K.shape))
    except (OSError, ValueError, EOFError):
        table = LinearPower(_K, compute())
    with suppress(OSError), replacing(path) as draft:
        np.save(draft, table.power)
    return table


def _at_default_amplitude(cosmology: Cosmology) -> tuple[LinearPower, float]:
    """CAMB's linear spectrum today, and the factor that gives it the cosmology's sigma8."""
    shape = _cached("linear", replace(cosmology, sigma8=1), lambda: _camb_power(cosmology))
    return shape, cosmology.sigma8**2 / float(shape.tophat_variance(8.0))


@lru_cache(maxsize=64)
def linear_power(cosmology: Cosmology) -> LinearPower:
    """CAMB's total-matter spectrum at z = 0, from 1e-5 to 100 h/Mpc."""
    shape, factor = _at_default_amplitude(cosmology)
    return shape.scaled(factor)


def halofit_power(cosmology: Cosmology, redshift: float) -> LinearPower:
    """A table of the nonlinear spectrum, by the halofit of Takahashi et al. 2012."""
    _, factor = _at_default_amplitude(cosmology)
    return _cached(
        "halofit", (cosmology, redshift), lambda: _camb_power(cosmology, redshift, factor)
    )


def _camb_power(
    cosmology: Cosmology, redshift: float = 0.0, halofit_at: float | None = None
) -> np.ndarray:
    """P on the standard grid: linear, or halofit for this multiple of the default amplitude."""
    import camb

    c = cosmology
    try:
        parameters = camb.set_params(
            H0=100 * c.h,
            ombh2=c.omega_b * c.h**2,
            omch2=(c.omega_m - c.omega_b) * c.h**2,
            mnu=0,
            num_massive_neutrinos=0,
            ns=c.n_s,
            As=2e-9 * (halofit_at or 1),
            redshifts=[redshift],
            kmax=1.1 * _K[-1] * c.h,
            WantCls=False,
            halofit_version="takahashi",
        )
        parameters.NonLinear = "NonLinear_pk" if halofit_at else "NonLinear_none"
        results = camb.get_results(parameters)
    except (camb.CAMBError, camb.CAMBValueError) as error:
        raise InputError(f"CAMB cannot compute {c} ({error}); give a linear spectrum") from None
    # CAMB starts at 5e-5/Mpc. Longer waves keep their primordial slope.
    k = _K[np.searchsorted(_K, 5.1e-5 / c.h) :]
    power = results.get_matter_power_spectrum(k[0], k[-1], len(k))[2][0]
    return np.concatenate([power[0] * (_K[: -len(k)] / k[0]) ** c.n_s, power])
