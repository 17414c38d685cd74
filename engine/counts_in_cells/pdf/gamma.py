"""The Gamma expansion of a density PDF (Bel et al. 2016)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special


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
