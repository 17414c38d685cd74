"""The loops of Werner & Porciani 2020 in a finite box, where Int is L^-3 times a sum over modes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.cosmology.linear import LinearPower
from engine.field.sphere import sphere_of
from engine.perturbation import kernels


@dataclass(frozen=True)
class Lattice:
    """The modes q = 2 pi n/L with 0 < |q| < `cutoff`, h/Mpc, of a box of side L = `box`, Mpc/h.

    A shell is all the modes that have one value of the whole number |n|^2.
    """

    power: LinearPower
    box: float
    cutoff: float

    @cached_property
    def _n(self) -> np.ndarray:
        """The whole vectors n, (3, modes), of both signs."""
        half = sphere_of(self.cutoff * self.box / (2 * np.pi)).n.astype(np.int32)
        return np.hstack([half, -half])

    @cached_property
    def _n_sq(self) -> np.ndarray:
        return (self._n**2).sum(axis=0)

    @cached_property
    def _mode_variance(self) -> np.ndarray:
        """P/L^3 for each |n|^2 up to the largest."""
        return self.power(self.k_of(np.arange(self._n_sq.max() + 1))) / self.box**3

    def k_of(self, n_sq: np.ndarray | int) -> np.ndarray:
        """k = 2 pi |n|/L in h/Mpc, for |n|^2 of any shape."""
        return 2 * np.pi / self.box * np.sqrt(n_sq)

    def nearest_shell(self, k: float) -> int:
        """|n|^2 of the shell of modes closest to k."""
        return int(self._n_sq[abs(self.k_of(self._n_sq) - k).argmin()])

    @property
    def variance(self) -> float:
        """sigma1^2 = sum P(q)/L^3, the variance of the filtered linear field."""
        return float(self._mode_variance[self._n_sq].sum())

    def _distinct(self, n_sq: int) -> tuple[np.ndarray, np.ndarray]:
        """A shell's wave vectors up to the cube's symmetries, and the share of each."""
        vectors = np.sort(abs(self._n[:, self._n_sq == n_sq].T), axis=1)
        distinct, counts = np.unique(vectors, axis=0, return_counts=True)
        return distinct, counts / counts.sum()

    def _shell_mean(self, n_sq: int, *, p22: bool, windowed: bool = True) -> dict[str, float]:
        """The sum for P22, or else for P31/P, averaged over the wave vectors k of a shell.

        The terms with p = k - q = 0 are left out, and if `windowed` those with p beyond the cutoff.
        """
        integrands = kernels.p22_integrands if p22 else kernels.p31_integrands
        totals: dict[str, float] = {}
        for n, share in zip(*self._distinct(n_sq), strict=True):
            p_sq = ((n[:, None] - self._n) ** 2).sum(axis=0)
            kept = (p_sq > 0) & (p_sq <= (self._n_sq.max() if windowed else np.inf))
            q_sq, p_sq = self._n_sq[kept], p_sq[kept]
            weights = share * self._mode_variance[q_sq]
            if p22:
                weights *= self._mode_variance[p_sq] * self.box**3
            for name, values in integrands(np.sqrt(n_sq), np.sqrt(q_sq), np.sqrt(p_sq)).items():
                totals[name] = totals.get(name, 0) + float(weights @ values)
        return totals

    def responses(self, n_sq: int, *, linear_only: bool = False) -> dict[str, float]:
        """P31/P = sum I P(q)/L^3, averaged over a shell. It has no unit; see `loops.responses`."""
        return self._shell_mean(n_sq, p22=False, windowed=not linear_only)

    def couplings(self, n_sq: int) -> dict[str, float]:
        """P22 = sum I P(q) P(p)/L^3 in (Mpc/h)^3, averaged over a shell; see `loops.couplings`."""
        return self._shell_mean(n_sq, p22=True)

    def first_bin_response(self, largest_n_sq: int = 3) -> dict[str, float]:
        """sum P31/sum P over the modes 0 < |n|^2 <= `largest_n_sq`, for each operator.

        This is what the paper's counterterm alpha measures in its lowest bin of k.
        """
        shells, modes = np.unique(self._n_sq[self._n_sq <= largest_n_sq], return_counts=True)
        rows = [self.responses(shell) for shell in shells]
        weights = modes * self._mode_variance[shells]
        return {
            name: float(np.average([row[name] for row in rows], weights=weights))
            for name in rows[0]
        }
