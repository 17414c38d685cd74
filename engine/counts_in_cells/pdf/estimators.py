"""The galaxies' density PDF from their counts, with the shot noise taken out in four ways."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.polynomial.hermite_e import hermeval
from scipy import special

from engine.choices import Estimator
from engine.counts_in_cells.pdf.counts import Observed, Sampling
from engine.counts_in_cells.pdf.distribution import Distribution

_ITERATIONS = 50  # enough to mend the start where counts show it wrong; many more fit their noise


@dataclass(frozen=True)
class GammaSeries:
    """A PDF as a Gamma distribution times a series of Laguerre polynomials.

        pdf(r) = k g(z) sum_n c_n L_n^(k-1)(z),   z = k r,   g = z^(k-1) exp(-z)/Gamma(k)

    `shape` is k, and `coefficients` are c_n from n = 0.
    """

    shape: float
    coefficients: np.ndarray

    @staticmethod
    def from_moments(moments: np.ndarray) -> "GammaSeries":
        """The series with these moments <r^n>, for n = 0, 1, ...

            k = 1/(<r^2> - 1),   c_n = sum_i (-1)^i C(n, i) <r^i> k^i/(k)_i

        C is the binomial coefficient, and (k)_i is the rising factorial.
        """
        k, orders = 1 / max(moments[2] - 1, 1e-4), range(len(moments))
        scaled = [moments[i] * k**i / special.poch(k, i) for i in orders]
        c = [sum((-1) ** i * math.comb(n, i) * scaled[i] for i in range(n + 1)) for n in orders]
        return GammaSeries(shape=k, coefficients=np.array(c))

    def cumulative(self, r: np.ndarray, order: int) -> np.ndarray:
        """P(< r) = gammainc(k, z) + z g sum_{n >= 3} c_n L_(n-1)^k(z)/n. It need not rise."""
        k, z = self.shape, self.shape * r
        series = sum(
            self.coefficients[n] * special.eval_genlaguerre(n - 1, k, z) / n
            for n in range(3, order + 1)
        )
        z_g = np.exp(special.xlogy(k, z) - z - special.gammaln(k))
        return special.gammainc(k, z) + z_g * series

    def usable_order(self, r: np.ndarray) -> int:
        """The highest order whose negative probability is under 0.01.

        The series diverges for heavy tails, and clipping it biases b_hat by tens of percent.
        """
        for order in range(len(self.coefficients) - 1, 2, -1):
            if np.minimum(np.diff(self.cumulative(r, order)), 0).sum() > -0.01:
                return order
        return 2


def gamma(observed: Observed, sampling: Sampling) -> Distribution:
    """The Gamma expansion (Bel et al. 2016), to the highest usable order up to the sixth.

    `GammaSeries` has the formulas. Its cumulative distribution is made to rise, from 0 to 1.
    """
    series, grid = GammaSeries.from_moments(observed.moments), sampling.grid
    cumulative = series.cumulative(grid, series.usable_order(grid))
    return Distribution.normalised(grid, np.diff(np.clip(np.maximum.accumulate(cumulative), 0, 1)))


def _box_cox_masses(observed: Observed, sampling: Sampling) -> np.ndarray:
    """On the grid, the likeliest PDF for which some (r^power - 1)/power is Gaussian.

    A power of 0 is the lognormal, 1/3 nearly the Gamma distribution, and 1 the Gaussian. What
    would lie below r = 0 is empty space.
    """
    ln_variance = np.log1p(max(observed.variance, 1e-4))
    v = (np.log(sampling.grid[1:-1]) + ln_variance / 2) / np.sqrt(ln_variance)

    def masses(parameters: np.ndarray) -> np.ndarray:
        shift, ln_slope, bend = np.clip(parameters, -5, 5)
        gaussian = shift + np.exp(ln_slope) * v * special.exprel(np.minimum(bend * v, 100))
        return np.maximum(np.diff(special.ndtr(gaussian), prepend=0, append=1), 1e-30)

    def deviances(parameters: np.ndarray) -> np.ndarray:
        """Their sum of squares is least where the likelihood is greatest."""
        seen, model = observed.joint.ravel(), (sampling.kernel @ masses(parameters)).ravel()
        return np.sign(seen - model) * np.sqrt(abs(special.kl_div(seen, model)))

    return masses(scipy.optimize.leastsq(deviances, np.zeros(3), full_output=True)[0])


def richardson_lucy(observed: Observed, sampling: Sampling) -> Distribution:
    """The PDF by Richardson-Lucy deconvolution of the counts.

        p_j <- p_j sum_N K_Nj P_obs(N)/sum_l K_Nl p_l

    p_j is the probability of step j of the grid, and K is the sampling's kernel. Sparse counts
    hardly move the iteration, so it starts from a Box-Cox distribution that takes its skewness from
    them. A fixed shape would bias the result, by an amount that no resampling of the counts could
    show.
    """
    masses, seen = _box_cox_masses(observed, sampling), observed.joint.ravel()
    kernel, seen = sampling.kernel.reshape(len(seen), -1)[seen > 0], seen[seen > 0]
    for _ in range(_ITERATIONS):
        masses *= seen / np.maximum(kernel @ masses, 1e-300) @ kernel
    return Distribution.normalised(sampling.grid, masses)


def skewed_lognormal(observed: Observed, sampling: Sampling) -> Distribution:
    """The Edgeworth series in ln r (Colombi 1994) that makes the counts likeliest.

    With v = (ln r - mu)/s, pdf(v) = phi(v) [1 + g1 He3/6 + g2 He4/24 + g1^2 He6/72], clipped at
    zero. mu is fixed by <r> = 1. Where the series goes negative in the dense tail it ends for good:
    the lobe beyond would hardly show in the counts, yet would hold most of the variance.
    """
    edges = np.linspace(-6, 6, 361)
    v = (edges[:-1] + edges[1:]) / 2
    gaussian, hermite = np.exp(-(v**2) / 2), hermeval(v, np.eye(7))

    def model(parameters: np.ndarray) -> Distribution:
        ln_width, g1, g2 = parameters
        series = 1 + g1 * hermite[3] / 6 + g2 * hermite[4] / 24 + g1**2 * hermite[6] / 72
        series[np.cumsum((series < 0) & (v > 1)) > 0] = 0
        masses = gaussian * np.maximum(series, 1e-30)
        return Distribution.normalised(np.exp(np.exp(ln_width) * edges), masses)

    def cost(parameters: np.ndarray) -> float:
        return -np.sum(observed.joint * np.log(predicted_counts(model(parameters), sampling)))

    start = np.array([np.log(np.log1p(max(observed.variance, 1e-4))) / 2, 0, 0])
    simplex = start + 0.2 * np.vstack([np.zeros(3), -np.eye(3)])
    options = {"initial_simplex": simplex, "xatol": 1e-4, "fatol": 1e-11}
    bounds = [(-7, 1.5), (-2, 2), (-2, 4)]
    fit = scipy.optimize.minimize(cost, start, method="Nelder-Mead", bounds=bounds, options=options)
    return model(fit.x)


def direct(observed: Observed, sampling: Sampling) -> Distribution:
    """The PDF of r = N/Nbar (Di Porto et al. 2016, eq 4), with Nbar that of each stratum.

    It keeps the shot noise, so it is right only when the spheres hold hundreds of galaxies.
    """
    first, after = sampling.bins, np.append(sampling.bins[1:], sampling.bins[-1] + 1)
    edges = np.column_stack([first, after - 1 + 1e-6]).ravel()
    in_strata = edges / sampling.means[:, None]
    r = np.unique(in_strata)
    below = [
        np.interp(r, own, np.append(0, np.repeat(np.cumsum(row), 2)[:-1]))
        for own, row in zip(in_strata, observed.joint, strict=True)
    ]
    return Distribution.normalised(r, np.diff(np.sum(below, axis=0)))


def predicted_counts(density: Distribution, sampling: Sampling) -> np.ndarray:
    """P(stratum and count group), of shape (strata, groups), that a PDF of the density implies.

    P(N) = integral of P(N | Nbar r) pdf(r) dr
    """
    return sampling.kernel @ np.maximum(density.on(sampling.grid), 0)


ESTIMATORS: dict[Estimator, Callable[[Observed, Sampling], Distribution]] = {
    "richardson-lucy": richardson_lucy,
    "gamma": gamma,
    "skewed-lognormal": skewed_lognormal,
    "direct": direct,
}
