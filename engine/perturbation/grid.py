"""Second-order perturbation theory, mode by mode, for one realisation of the linear field."""

import numpy as np

from engine.field import fft
from engine.field.sphere import Sphere
from engine.operators.products import product_side, squares


def second_order(linear: np.ndarray, sphere: Sphere) -> tuple[np.ndarray, np.ndarray]:
    """Modes (M,) of the second-order delta and theta on the sphere, from the linear delta's (M,).

        delta2 = (17/21) delta^2 - psi.grad delta + (2/7) s^2
        theta2 = (13/21) delta^2 - psi.grad delta + (4/7) s^2

    These are the kernels F2 and G2 in real space, with the displacement psi = i k delta/k^2. theta
    is the velocity divergence over -aHf, so that nothing has a unit.
    """
    side = product_side(sphere)
    gradient = sphere.n * (1j * linear)
    psi, slope = (sphere.meshes(each, side) for each in (gradient / sphere.n_sq, gradient))
    (advection,) = sphere.gather(
        fft.cube_of(np.einsum("i...,i...->...", psi, slope)[None], sphere.reach)
    )
    square, tidal = squares(linear, sphere)
    return (
        17 / 21 * square - advection + 2 / 7 * tidal,
        13 / 21 * square - advection + 4 / 7 * tidal,
    )
