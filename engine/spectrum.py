"""Auto and cross power spectra, per shell of equal |n|^2 or in bins of k."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.field.sphere import Sphere
from engine.runtime.simd import kernel

_ON_EDGE = 1e-9  # a shell this close to a bin's edge belongs above it, whatever the rounding


@dataclass(frozen=True)
class Spectra:
    """Every spectrum among F named fields, in B shells or bins.

    k: (B,), the mean over modes, h/Mpc. edges: (B, 2). modes: (B,), counting both k and -k.
    power: (..., B, F, F), (Mpc/h)^3; a leading axis runs over realisations.
    """

    names: tuple[str, ...]
    k: np.ndarray
    edges: np.ndarray
    modes: np.ndarray
    power: np.ndarray

    def __getitem__(self, pair: tuple[str, str]) -> np.ndarray:
        return self.power[..., self.names.index(pair[0]), self.names.index(pair[1])]

    def among(self, names: Sequence[str]) -> "Spectra":
        """The spectra of these fields alone, in this order."""
        index = np.array([self.names.index(name) for name in names])
        return replace(self, names=tuple(names), power=self.power[..., index[:, None], index])

    def below(self, k_max: float) -> "Spectra":
        """The shells or bins with k < k_max."""
        end = np.searchsorted(self.k, k_max * (1 - _ON_EDGE))
        power = self.power[..., :end, :, :]
        return Spectra(self.names, self.k[:end], self.edges[:end], self.modes[:end], power)

    def binned(self, width: float) -> "Spectra":
        """Averages over the modes in bins [i, i + 1) width. Empty bins are dropped."""
        bins, starts = np.unique(bin_index(self.k, width), return_index=True)
        modes = np.add.reduceat(self.modes, starts)
        weights = self.modes / np.repeat(modes, np.diff(starts, append=len(self.k)))
        return Spectra(
            self.names,
            np.add.reduceat(weights * self.k, starts),
            width * (bins[:, None] + [0, 1]),
            modes,
            np.add.reduceat(weights[:, None, None] * self.power, starts, axis=-3),
        )


def bin_index(k: np.ndarray, width: float) -> np.ndarray:
    """Which bin of the given width, counted from zero, holds each k."""
    return np.floor(k / width + _ON_EDGE).astype(int)


def shells_of(sphere: Sphere, box: float) -> Spectra:
    """The shells of a sphere that hold any modes, with no fields yet."""
    sizes = np.diff(sphere.starts)
    k = 2 * np.pi / box * np.sqrt(np.flatnonzero(sizes))
    return Spectra((), k, np.stack([k, k], axis=1), 2 * sizes[sizes > 0], np.empty((len(k), 0, 0)))


def shell_spectra(fields: dict[str, np.ndarray], sphere: Sphere, box: float) -> Spectra:
    """P_ab = L^3 <Re a b*> in each shell, from each field's modes on the sphere or a larger one."""
    values = np.stack([modes[: len(sphere)] for modes in fields.values()], dtype=np.complex64)
    shells = shells_of(sphere, box)
    sums = _shell_sums(values.view(np.float32), 2 * np.unique(sphere.starts))
    power = sums * (2 * box**3 / shells.modes)[:, None, None]
    return replace(shells, names=tuple(fields), power=power)


def legendre_weighted(modes: np.ndarray, sphere: Sphere, order: int, axis: int) -> np.ndarray:
    """Modes times (2l + 1) L_l(mu): their cross spectrum with a field is its multipole l."""
    mu_sq = np.square(sphere.n[axis], dtype=np.float32) / sphere.n_sq
    in_mu_sq = np.polynomial.legendre.leg2poly([0] * order + [2 * order + 1])[::2]
    return modes * np.polynomial.polynomial.polyval(mu_sq, in_mu_sq.astype(np.float32))


def stack(realisations: Sequence[Spectra]) -> Spectra:
    """One set of spectra with a leading axis, from realisations that have the same fields."""
    (names,) = {each.names for each in realisations}
    power = np.stack([each.power for each in realisations])
    return replace(realisations[0], names=names, power=power)


@kernel
def _shell_sums(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Dot products, in double precision, of each pair of rows over each run of columns."""
    fields = len(values)
    sums = np.empty((len(starts) - 1, fields, fields))
    for shell in range(len(sums)):
        for a in range(fields):
            left = values[a, starts[shell] : starts[shell + 1]]
            for b in range(a + 1):
                right = values[b, starts[shell] : starts[shell + 1]]
                total = 0.0
                for i in range(len(left)):
                    total += np.float64(left[i]) * np.float64(right[i])
                sums[shell, a, b] = sums[shell, b, a] = total
    return sums
