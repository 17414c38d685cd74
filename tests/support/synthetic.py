"""Suites of synthetic spectra with known bias, in a box of 1200 Mpc/h.

Each mode of an operator is its one-loop response times delta, plus Gaussian noise with the
operator's own power. Halos add shot noise for n = 3e-5. In case A their scatter follows the true
coefficients; in case B it follows b2 + 1 and bs2 - 0.5.
"""

import numpy as np

from engine.renormalisation.suite import Filtered
from engine.spectrum import Spectra
from tests.support import REFERENCE

BOX = 1200.0
NAMES = ("tracer:h", "delta", "k2_delta", "delta2", "s2", "linear", "linear2", "linear_s2")
TRUTH = {  # b1, bk2, b2, bs2 of the paper's heaviest sample
    0.05: (3.26, 58.0, 2.92, -2.79),
    0.1: (2.94, 54.5, 1.87, -1.0),
    0.2: (2.35, 40.3, 1.07, -0.42),
}


def one_loop(power, cutoff, k, points=300):
    """P31/P (2,), P22 (2,) and the operators' own spectra (2, 2), by the midpoint rule."""
    q = (np.arange(points)[:, None] + 0.5) / points * cutoff
    lowest = np.maximum(-1, (k**2 + q**2 - cutoff**2) / (2 * k * q))
    mu = lowest + (1 - lowest) * (np.arange(points) + 0.5) / points
    volume = q**2 * cutoff * (1 - lowest) / points**2 / (4 * np.pi**2)
    p = np.sqrt(k**2 + q**2 - 2 * k * q * mu)
    c = (k * mu - q) / p
    kernels = np.array([np.ones_like(c), c**2 - 1 / 3])
    p31 = 4 * kernels * (5 / 7 - mu / 2 * (q / k + k / q) + 2 / 7 * mu**2) * power(q) * volume
    both = 2 * power(q) * power(p) * volume
    p22 = kernels * (5 / 7 + c / 2 * (q / p + p / q) + 2 / 7 * c**2) * both
    own = np.einsum("aij,bij,ij->ab", kernels, kernels, both)
    return p31.sum(axis=(1, 2)), p22.sum(axis=(1, 2)), own


class Synthetic:
    def __init__(self, power, cutoff, case="A"):
        self.cutoff = cutoff
        axis = np.arange(-39, 40) ** 2
        k = 2 * np.pi / BOX * np.sqrt(axis[:, None, None] + axis[:, None] + axis).ravel()
        k = k[(k > 0) & (k < cutoff)]
        index = (k * BOX / (2 * np.pi) + 1e-9).astype(int) - 1
        self.modes = np.bincount(index)
        self.k = np.bincount(index, k) / self.modes
        b1, bk2, *second = TRUTH[cutoff]
        scatter = np.add(second, (1, -0.5) if case == "B" else 0)
        self.b2 = second[0]
        (limit,) = (row for row in REFERENCE["low_k_limits"]["values"] if row["Lambda"] == cutoff)
        self.b1r = b1 + np.dot(second, [limit["alpha_delta2"], limit["alpha_s2"]])
        self.mixing = np.zeros((len(self.k), len(NAMES), 6))
        for each, mixing in zip(self.k, self.mixing, strict=True):
            p31, p22, own = one_loop(power, cutoff, each)
            delta, unit = np.sqrt(power(each)) * np.eye(6)[0], np.eye(6)
            noise = np.linalg.cholesky(own) @ unit[1:3]
            mean = np.outer(p31 + p22 / power(each), delta)
            halos = (b1 + bk2 * each**2) * delta + second @ mean + scatter @ noise
            unshared = 0.3 * np.linalg.cholesky(own) @ unit[3:5]
            of_linear = noise + unshared + np.outer(p22 / power(each), delta)
            mixing[:] = [
                halos + unit[5] / np.sqrt(3e-5),
                *(delta, each**2 * delta, *(mean + noise)),
                *(delta, *of_linear),
            ]

    def suite(self, count, rng):
        """Sample covariances of each bin's modes, by Bartlett's decomposition of the Wishart."""
        shape = (count, len(self.k), 6)
        root = np.tril(rng.standard_normal((*shape, 6)), -1)
        root[..., range(6), range(6)] = np.sqrt(
            rng.chisquare(self.modes[:, None] - range(6), shape)
        )
        root = self.mixing @ root
        power = root @ root.swapaxes(-1, -2) / self.modes[:, None, None]
        binned = Spectra(NAMES, self.k, np.stack([self.k] * 2, 1), self.modes, power)
        return Filtered(self.cutoff, BOX, binned, binned.below(self.cutoff / 2), True)
