"""The independent Fourier modes inside a sphere, as one list sorted by |n|^2.

Of each pair n, -n only one is listed, and n = 0 is not, so every mode has the same weight. A
smaller sphere is a prefix of a larger one, which makes the sharp-k filter a slice.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from engine.data import largest_n_sq
from engine.field import fft
from engine.runtime.simd import kernel


@dataclass(frozen=True, eq=False)
class Sphere:
    """Wave vectors k = 2 pi n/L, for integers n (3, M); starts[s]:starts[s + 1] have n^2 = s."""

    n: np.ndarray
    starts: np.ndarray

    def __len__(self) -> int:
        return self.n.shape[1]

    @property
    def reach(self) -> int:
        """The largest |n_i|."""
        return math.isqrt(len(self.starts) - 2)

    @cached_property
    def n_sq(self) -> np.ndarray:
        """|n|^2 of each mode, (M,)."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.float32), np.diff(self.starts))

    def gather(self, cube: np.ndarray, factors: np.ndarray | None = None) -> np.ndarray:
        """The modes (fields, M) of a cube, times factors[n_x] factors[n_y] factors[n_z].

        `factors` is in FFT order. The cube's mesh must have its Nyquist frequency beyond the reach.
        """
        factors = np.ones(cube.shape[2]) if factors is None else factors
        return _gather(cube, self.n, factors.astype(np.complex64))

    def meshes(self, values: np.ndarray, side: int) -> np.ndarray:
        """The real fields (fields, side, side, side) that have just the modes (fields, M)."""
        return fft.meshes_of(self.scatter(values, side))

    def modes(self, meshes: np.ndarray) -> np.ndarray:
        """The modes (fields, M) of real fields (fields, side, side, side)."""
        return self.gather(fft.cube_of(meshes, self.reach))

    def scatter(self, values: np.ndarray, side: int) -> np.ndarray:
        """The cube that has the modes (fields, M) and no others."""
        cube = np.zeros((len(values), 2 * self.reach + 1, side, self.reach + 1), np.complex64)
        _scatter(np.ascontiguousarray(values, np.complex64), self.n, cube)
        return cube


def sphere_of(radius: float) -> Sphere:
    """The modes with 0 < |n| < radius."""
    n_sq = largest_n_sq(radius)
    return _small_sphere(n_sq) if radius < 130 else Sphere(*_enumerate(n_sq))


@lru_cache(maxsize=16)
def _small_sphere(n_sq: int) -> Sphere:
    return Sphere(*_enumerate(n_sq))


@kernel
def _enumerate(largest: int) -> tuple[np.ndarray, np.ndarray]:
    """Counting sort by |n|^2, then by n_y, n_x, n_z. Stored modes depend on this order."""
    reach = int(math.sqrt(largest))
    cursor = np.zeros(largest + 2, np.int64)
    n = np.empty((3, 0), np.int16)
    for placing in (False, True):
        for y in range(-reach, reach + 1):
            for x in range(-reach, reach + 1):
                for z in range(0 if y > 0 or (y == 0 and x > 0) else 1, reach + 1):
                    n_sq = x * x + y * y + z * z
                    if n_sq > largest:
                        break
                    if placing:
                        n[0, cursor[n_sq]], n[1, cursor[n_sq]], n[2, cursor[n_sq]] = x, y, z
                    cursor[n_sq + (not placing)] += 1
        if not placing:
            starts = np.cumsum(cursor)
            cursor = starts.copy()
            n = np.empty((3, starts[-1]), np.int16)
    return n, starts


@kernel
def _gather(cube: np.ndarray, n: np.ndarray, factors: np.ndarray) -> np.ndarray:
    values = np.empty((len(cube), n.shape[1]), np.complex64)
    for field in range(len(cube)):
        for i in range(n.shape[1]):
            x, y, z = n[0, i], n[1, i], n[2, i]
            values[field, i] = cube[field, y, x, z] * factors[x] * factors[y] * factors[z]
    return values


@kernel
def _scatter(values: np.ndarray, n: np.ndarray, cube: np.ndarray) -> None:
    for field in range(len(cube)):
        for i in range(n.shape[1]):
            x, y, z = n[0, i], n[1, i], n[2, i]
            cube[field, y, x, z] = values[field, i]
            if z == 0:
                cube[field, -y, -x, 0] = np.conj(values[field, i])
