"""Symmetric tensor fields on a mesh, held as (6, side, side, side) in the order of `AXIS_PAIRS`."""

import numpy as np

from engine.field.sphere import Sphere
from engine.operators.products import AXIS_PAIRS


def tensor_of(
    values: np.ndarray, sphere: Sphere, side: int, *, traceless: bool = True
) -> np.ndarray:
    """k_i k_j/k^2 times the modes (M,), in real space. Made `traceless`, it is their tide s_ij."""
    n, third = sphere.n.astype(np.float32), np.float32(1 / 3 if traceless else 0)
    kernels = [n[i] * n[j] / sphere.n_sq - (third if i == j else 0) for i, j in AXIS_PAIRS]
    return sphere.meshes(np.stack(kernels) * values, side)


def contraction(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a_ij b_ij."""
    return np.einsum("i,i...,i...->...", np.array([1, 1, 1, 2, 2, 2], np.float32), a, b)


def determinant(a: np.ndarray) -> np.ndarray:
    """det a. For a traceless tensor it is a third of a_ij a_jk a_ki."""
    xx, yy, zz, xy, xz, yz = a
    return xx * (yy * zz - yz * yz) + xy * (2 * xz * yz - xy * zz) - yy * xz * xz


def minors(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(tr a tr b - a_ij b_ij)/2, the second invariant of a pair of tensors."""
    return (a[:3].sum(axis=0) * b[:3].sum(axis=0) - contraction(a, b)) / 2
