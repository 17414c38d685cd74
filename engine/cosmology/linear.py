"""The linear matter power spectrum and its variances."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from engine.cosmology import boltzmann
from engine.cosmology.background import growth_by_scale, scale_factor
from engine.cosmology.parameters import Cosmology
from engine.errors import InputError


@dataclass(frozen=True, eq=False)
class LinearPower:
    """A table of P in (Mpc/h)^3 against rising k in h/Mpc, both (rows,).

    It is a cubic spline of ln P in ln k, and is zero outside the table.
    """

    k: np.ndarray
    power: np.ndarray

    def __post_init__(self) -> None:
        table = np.array([self.k, self.power], float)
        if len(self.k) < 8 or not (np.isfinite(table) & (table > 0)).all():
            raise InputError("a linear spectrum needs 8 or more rows, all of positive k and P")
        if not (np.diff(self.k) > 0).all():
            raise InputError("k must rise from each row of a linear spectrum to the next")

    @cached_property
    def _spline(self) -> Callable[..., np.ndarray]:
        from scipy.interpolate import CubicSpline

        return CubicSpline(np.log(self.k), np.log(self.power))

    def __call__(self, k: np.ndarray | float) -> np.ndarray:
        """P in (Mpc/h)^3, at k of any shape in h/Mpc."""
        inside = np.clip(k, self.k[0], self.k[-1])
        return np.where(inside == k, np.exp(self._spline(np.log(inside))), 0.0)

    def scaled(self, factor: float) -> "LinearPower":
        """The spectrum times a constant, such as D^2."""
        return replace(self, power=self.power * factor)

    def grown(self, cosmology: Cosmology, redshift: float, *, since: float = 0.0) -> "LinearPower":
        """P(k) [D(k, z)/D(k, since)]^2: the spectrum at z, if this one is at z = `since`."""
        now, then = (growth_by_scale(scale_factor(z), cosmology, self.k) for z in (redshift, since))
        return replace(self, power=self.power * (now / then) ** 2)

    def extended(self, k_max: float, tilt: float) -> "LinearPower":
        """The table continued to `k_max`, h/Mpc, as cold dark matter's spectrum is on small scales.

            P ~ k^(tilt - 4) ln^2(k/k0)

        `tilt` is the primordial n_s, and k0 is set by the slope over the table's last factor of
        two.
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
        """n = dlnP/dlnk, at k in h/Mpc."""
        return float(self._spline(np.log(k), 1))

    @property
    def sigma8(self) -> float:
        """The rms overdensity in spheres of 8 Mpc/h; see `tophat_variance`."""
        return float(np.sqrt(self.tophat_variance(8.0)))

    def tophat_variance(self, radius: np.ndarray | float) -> np.ndarray:
        """The variance of the overdensity in spheres of radii R, Mpc/h, of any shape.

            sigma^2 = int k^2 P(k) W(k R)^2 dk/(2 pi^2)

        W is the `tophat_window`, and the integral runs over the table.
        """
        k, weights = log_quadrature(np.geomspace(self.k[0], self.k[-1], 513))
        window = tophat_window(np.multiply.outer(radius, k))
        return window**2 @ (weights * k**2 * self(k)) / (2 * np.pi**2)


def tophat_window(x: np.ndarray) -> np.ndarray:
    """W(x) = 3 (sin x - x cos x)/x^3, the Fourier transform of a sphere, at x = k R of any shape.

    Below x = 0.01, where those terms cancel, it is the series 1 - x^2/10 + x^4/280.
    """
    safe = np.maximum(x, 1e-2)
    exact = 3 * (np.sin(safe) - safe * np.cos(safe)) / safe**3
    return np.where(x < 1e-2, 1 - x**2 / 10 + x**4 / 280, exact)


def log_quadrature(edges: np.ndarray, order: int = 8) -> tuple[np.ndarray, np.ndarray]:
    """Nodes x and weights w, both (..., panels order), with int f dx = sum w f(x).

    The rule is Gauss-Legendre in ln x, on each panel between positive edges (..., panels + 1).
    """
    nodes, weights = _legendre(order)
    low = edges[..., :-1, None]
    half = np.log(edges[..., 1:, None] / low) / 2
    x = low * np.exp(half * (1 + nodes))
    shape = (*edges.shape[:-1], -1)
    return x.reshape(shape), (x * half * weights).reshape(shape)


_legendre = lru_cache(np.polynomial.legendre.leggauss)


def _amplitude(cosmology: Cosmology) -> float:
    """The factor on CAMB's spectra that gives all the matter the cosmology's sigma8."""
    total = LinearPower(boltzmann.POWER_K, boltzmann.linear_spectra(cosmology)[1])
    return cosmology.sigma8**2 / float(total.tophat_variance(8.0))


@lru_cache(maxsize=64)
def linear_power(cosmology: Cosmology) -> LinearPower:
    """CAMB's linear spectrum of cold matter at z = 0, from 1e-5 to 100 h/Mpc.

    It is scaled so that all the matter, neutrinos included, has the cosmology's sigma8.
    """
    cold = LinearPower(boltzmann.POWER_K, boltzmann.linear_spectra(cosmology)[0])
    return cold.scaled(_amplitude(cosmology))


def halofit_power(cosmology: Cosmology, redshift: float) -> LinearPower:
    """A table of the nonlinear spectrum, by the halofit of Takahashi et al. 2012."""
    power = boltzmann.halofit_spectrum(cosmology, redshift, _amplitude(cosmology))
    return LinearPower(boltzmann.POWER_K, power)
