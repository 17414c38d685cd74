"""The loops of a finite box, where Int becomes L^-3 times a sum over its modes."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.cosmology.linear import LinearPower
from engine.field.sphere import sphere_of
from engine.perturbation import kernels


@dataclass(frozen=True)
class Lattice:
    """The modes 0 < |q| < cutoff, h/Mpc, of a box of side `box`, Mpc/h."""

    power: LinearPower
    box: float
    cutoff: float

    @cached_property
    def _n(self) -> np.ndarray:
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
        """The wavenumber of a shell."""
        return 2 * np.pi / self.box * np.sqrt(n_sq)

    def nearest_shell(self, k: float) -> int:
        """|n|^2 of the shell of modes closest to k."""
        return int(self._n_sq[abs(self.k_of(self._n_sq) - k).argmin()])

    @property
    def variance(self) -> float:
        """sigma1^2."""
        return float(self._mode_variance[self._n_sq].sum())

    def _legs(self, n: np.ndarray, *, windowed: bool) -> tuple[np.ndarray, np.ndarray]:
        """|n|^2 of q and of p = k - q, for each term of the sum."""
        p_sq = ((n[:, None] - self._n) ** 2).sum(axis=0)
        kept = (p_sq > 0) & (p_sq <= (self._n_sq.max() if windowed else np.inf))
        return self._n_sq[kept], p_sq[kept]

    def _distinct(self, n_sq: int) -> tuple[np.ndarray, np.ndarray]:
        """A shell's wave vectors up to the cube's symmetries, and the share of each."""
        vectors = np.sort(abs(self._n[:, self._n_sq == n_sq].T), axis=1)
        distinct, counts = np.unique(vectors, axis=0, return_counts=True)
        return distinct, counts / counts.sum()

    def _shell_mean(self, n_sq: int, *, p22: bool, windowed: bool = True) -> dict[str, float]:
        integrands = kernels.p22_integrands if p22 else kernels.p31_integrands
        totals: dict[str, float] = {}
        for n, share in zip(*self._distinct(n_sq), strict=True):
            q_sq, p_sq = self._legs(n, windowed=windowed)
            weights = share * self._mode_variance[q_sq]
            if p22:
                weights *= self._mode_variance[p_sq] * self.box**3
            for name, values in integrands(
                np.array(math.sqrt(n_sq)), np.sqrt(q_sq), np.sqrt(p_sq)
            ).items():
                totals[name] = totals.get(name, 0) + float(weights @ values)
        return totals

    def responses(self, n_sq: int, *, linear_only: bool = False) -> dict[str, float]:
        """P31/P averaged over a shell; see `loops.responses`."""
        return self._shell_mean(n_sq, p22=False, windowed=not linear_only)

    def couplings(self, n_sq: int) -> dict[str, float]:
        """P22 averaged over a shell; see `loops.couplings`."""
        return self._shell_mean(n_sq, p22=True)

    def first_bin_response(self, largest_n_sq: int = 3) -> dict[str, float]:
        """sum P31/sum P over 0 < |n|^2 <= largest_n_sq: what the paper's alpha measures."""
        shells, modes = np.unique(self._n_sq[self._n_sq <= largest_n_sq], return_counts=True)
        rows = [self.responses(shell) for shell in shells]
        weights = modes * self._mode_variance[shells]
        return {
            name: float(np.average([row[name] for row in rows], weights=weights))
            for name in rows[0]
        }
