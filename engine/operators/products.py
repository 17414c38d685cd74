"""The quadratic bias operators of a sharp-k filtered field (Werner & Porciani 2020)."""

import numpy as np

from engine.field import fft
from engine.field.sphere import Sphere
from engine.runtime.simd import kernel

AXIS_PAIRS = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))


def product_side(sphere: Sphere) -> int:
    """A mesh on which a product of two fields has no aliases inside their sphere.

    The product reaches twice as far as its factors, so the mesh must exceed three times the reach.
    """
    return fft.fast_size(3 * sphere.reach + 1)


def squares(values: np.ndarray, sphere: Sphere, side: int | None = None) -> np.ndarray:
    """Modes (2, M) of delta^2 and s^2 on the sphere, from the modes (M,) of delta.

    The field is filtered first and multiplied afterwards. The sphere has no n = 0, so the means are
    dropped.
    """
    return sphere.modes(square_meshes(values, sphere, side))


def square_meshes(values: np.ndarray, sphere: Sphere, side: int | None = None) -> np.ndarray:
    """delta^2 and s^2 = s_ij s_ij, (2, side, side, side); s_ij = (k_i k_j/k^2 - I_ij/3) delta."""
    side = side or product_side(sphere)
    n = sphere.n.astype(np.float32)
    potential = values / sphere.n_sq
    cube = sphere.scatter(np.stack([n[i] * n[j] * potential for i, j in AXIS_PAIRS]), side)
    products = np.empty((2, side, side, side), np.float32)

    def multiply(planes: slice, tensor: np.ndarray) -> None:
        _invariants(tensor.reshape(len(tensor), 6, -1), products.reshape(2, side, -1), planes.start)

    fft.backward(cube, multiply)
    return products


def gamma3(of_delta: np.ndarray, of_theta: np.ndarray) -> np.ndarray:
    """Gamma3 = (s^2 - (2/3) delta^2) - (p^2 - (2/3) theta^2), from the two fields' `squares`."""
    square, tidal = of_delta - of_theta
    return tidal - np.float32(2 / 3) * square


@kernel
def _invariants(tensor: np.ndarray, out: np.ndarray, first: int) -> None:
    """Squared trace, and square of the traceless part, of k_i k_j delta/k^2 in real space."""
    for plane in range(len(tensor)):
        t, square, tidal = tensor[plane], out[0, first + plane], out[1, first + plane]
        for i in range(len(square)):
            trace = t[0, i] + t[1, i] + t[2, i]
            diagonal = t[0, i] ** 2 + t[1, i] ** 2 + t[2, i] ** 2
            off_diagonal = t[3, i] ** 2 + t[4, i] ** 2 + t[5, i] ** 2
            square[i] = trace * trace
            tidal[i] = diagonal + np.float32(2) * off_diagonal - trace * trace * np.float32(1 / 3)
