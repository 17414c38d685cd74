"""Moving the linear field's operators to where gravity takes them."""

import numpy as np

from engine.field.modes import carried_modes
from engine.field.sphere import Sphere
from engine.operators.lagrangian import WEIGHTS, LinearMeshes
from engine.operators.tensors import determinant, minors, tensor_of


def moved_lattice(linear: np.ndarray, sphere: Sphere, box: float, side: int) -> np.ndarray:
    """Positions (side^3, 3), in Mpc/h, of a lattice that the linear modes (M,) have displaced.

    This is third-order Lagrangian perturbation theory without its small transverse part. With A
    and B the tensors k_i k_j/k^2 of the first two orders of -div psi, and m the `minors`,

        -div psi = d + (3/7) m(A, A) + (10/9) m(A, B) - (1/3) det A.
    """
    first = tensor_of(linear, sphere, side, traceless=False)
    (second,) = sphere.modes(3 / 7 * minors(first, first)[None])
    mixed = minors(first, tensor_of(second, sphere, side, traceless=False))
    (third,) = sphere.modes((10 / 9 * mixed - determinant(first) / 3)[None])
    inverse_gradient = sphere.n * (np.float32(box / (2 * np.pi)) / sphere.n_sq)
    positions = sphere.meshes(inverse_gradient * (1j * (linear + second + third)), side)
    positions += np.indices((side,) * 3, np.float32) * np.float32(box / side)
    return np.ascontiguousarray(positions.reshape(3, -1).T)


def weight_modes(
    meshes: LinearMeshes, positions: np.ndarray, sphere: Sphere, box: float
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray], np.ndarray]:
    """For each of `WEIGHTS`: its modes (M,) where it stands, its modes once the lattice has carried
    it to `positions`, and its mean over the box."""
    unit, *others = WEIGHTS
    standing, means = {unit: np.zeros(len(sphere), np.complex64)}, [1.0]
    moved: dict[str, np.ndarray] = {}
    for start in range(0, len(others), 3):  # the painting carries three weights at a time
        names = others[start : start + 3]
        weights = np.stack([WEIGHTS[name].mesh(meshes) for name in (names * 3)[:3]])
        carried = carried_modes(positions, weights.reshape(3, -1).T, box, sphere, len(meshes.d))
        standing.update(zip(names, sphere.modes(weights), strict=False))
        moved.update(zip([unit, *names], carried, strict=False))
        means.extend(weights.mean(axis=(1, 2, 3), dtype=float)[: len(names)])
    return standing, moved, np.array(means)
