"""bk2R: what the other coefficients leave for the k^2 term of the one-loop P_hm.

By eqs 39-40 of Werner & Porciani 2020, with the unwindowed loops,

    P_hm = (b1R + bk2R k^2) P_mm + b2R P22_delta2 + bs2R (P22_s2 + B_s2) + bGamma3R B_gamma3.

Both sides are multiplied by k^2 and summed over the modes below the cutoff. P_mm is the boxes' own.
"""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from engine.cosmology.linear import LinearPower
from engine.field.sphere import sphere_of
from engine.perturbation.halo_matter import unwindowed_loops
from engine.perturbation.loops import tabulated
from engine.renormalisation.field_equations import MATTER, FieldSums
from engine.spectrum import shells_of


@dataclass(frozen=True)
class K2Term:
    """One box's sums over modes, each divided by the volume, for the rows k^2 and k^4.

    loops: (2, 3), of the terms in b2R, bs2R and bGamma3R, if the linear field has this `variance`.
    noise: (2, 3), of the matter's shot noise times 1, k^2 and k^4.
    """

    loops: np.ndarray
    noise: np.ndarray
    variance: float

    @staticmethod
    @lru_cache(maxsize=4)
    def of(power: LinearPower, box: float, cutoff: float, matter_noise: float) -> "K2Term":
        """For the linear spectrum at the output time, and a shot noise in (Mpc/h)^3."""
        shells = shells_of(sphere_of(cutoff * box / (2 * np.pi)), box)
        loops = tabulated(partial(unwindowed_loops, power), shells.k, 12)
        linear = power(shells.k)
        terms = [
            loops["P22_delta2"],
            loops["P22_s2"] + linear * loops["B_s2_over_P11"],
            linear * loops["B_gamma3_over_P11"],
        ]
        powers_of_k = np.vander(shells.k**2, 3, increasing=True)
        rows = powers_of_k[:, 1:].T * shells.modes / box**3
        variance = float(linear @ shells.modes) / box**3
        return K2Term(rows @ np.transpose(terms), matter_noise * rows @ powers_of_k, variance)

    def fitted(
        self, sums: FieldSums, kept: np.ndarray, column: int, bias: np.ndarray, powers: int
    ) -> float:
        """bk2R in (Mpc/h)^2, given b1R, b2R, bs2R, b3R and bGamma3R. With two `powers` of k^2, a
        k^4 term is fitted too."""
        parts_a_box = len(kept) / len(sums.spectra.power)
        mean = sums.products[kept, -2:].mean(axis=0) * parts_a_box
        matter = mean[:, MATTER : MATTER + 3] - self.noise
        # The loops are quadratic in the linear power, whose amplitude the boxes themselves give.
        amplitude = sums.moments[kept, 0].mean() / self.variance
        left = (
            mean[:, column] - bias[0] * matter[:, 0] - amplitude**2 * self.loops @ bias[[1, 2, 4]]
        )
        return float(np.linalg.solve(matter[:powers, 1 : 1 + powers], left[:powers])[0])
