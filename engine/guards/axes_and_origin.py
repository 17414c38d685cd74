"""Fields that are of one box, but with other axes or another origin."""

from collections.abc import Iterator
from itertools import permutations, product

import numpy as np

from engine.errors import InputError
from engine.false_alarms import sigmas
from engine.field.fft import cube_of, fast_size, frequencies
from engine.guards.paired_modes import Pair

_SEARCH_RADIUS = 12.0


def require_same_frame(pair: Pair, box: float) -> None:
    """Refuse a field whose axes are swapped or reflected, or whose origin is far from the matter's.

    The modes that such a change leaves alone still correlate, enough to pass for a weak tracer.

    The statistic is the correlation of the whitened fields over |n| < 12, in units of its scatter
    for unrelated fields. It is found for the cube's 48 symmetries, and for every shift by whole
    cells. The matter is clipped, so that a few points that fall on its highest peaks by chance
    prove nothing.

    The best frame must beat the given one by a margin of 1.3, and by `sigmas(trials)` in
    quadrature, which holds the chance over all the frames tried to `FALSE_ALARM`.
    """
    pair = pair.within(_SEARCH_RADIUS)
    side = fast_size(2 * pair.sphere.reach + 1)
    field, matter = pair.sphere.meshes(pair.whitened, side)
    if not field.std() * matter.std() > 0:
        return
    matter = np.tanh(matter / (2 * matter.std()))
    scale = np.sqrt(2 * len(pair.sphere)) / (side**3 * field.std() * matter.std())
    # A bias may change sign with scale, so each band counts for the frame as given, with either.
    (clipped,) = pair.sphere.gather(cube_of(matter[None], pair.sphere.reach))
    as_given = 2 * side**3 * abs(pair.power(pair.whitened[0], clipped)).sum() * scale

    def is_better(correlations: np.ndarray) -> bool:
        best = correlations.max() * scale
        return best > max(1.3 * as_given, np.hypot(as_given, sigmas(correlations.size)))

    turned = abs(np.array([np.vdot(each, matter) for each in _turned(field)]))
    product_of_modes = np.fft.rfftn(field) * np.fft.rfftn(matter).conj()
    shifted = np.fft.irfftn(product_of_modes, field.shape, axes=(0, 1, 2))
    if is_better(turned) and turned.max() >= abs(shifted).max():
        raise InputError(
            "it matches far better with its axes in another order or direction; index "
            'both [x, y, z] (a mesh from Fortran needs `order` = "fortran")'
        )
    if is_better(abs(shifted)):
        cells = np.array(np.unravel_index(abs(shifted).argmax(), shifted.shape))
        raise displaced_error(best_offset(pair, box, box * frequencies(side)[cells] / side))


def _turned(mesh: np.ndarray) -> Iterator[np.ndarray]:
    """A periodic mesh under each of the cube's 48 symmetries about its origin."""
    nodes = np.arange(len(mesh))
    for signs in product((1, -1), repeat=3):
        reflected = mesh[np.ix_(*(sign * nodes for sign in signs))]
        yield from (reflected.transpose(axes) for axes in permutations(range(3)))


def best_offset(pair: Pair, box: float, guess: np.ndarray) -> np.ndarray:
    """The offset (3,), in Mpc/h, near a `guess` at which the field matches the matter best."""
    from scipy.optimize import minimize

    cross = pair.whitened[0] * pair.whitened[1].conj()

    def mismatch(offset: np.ndarray) -> float:
        return -abs(np.mean(cross * np.exp(2j * np.pi / box * (offset @ pair.sphere.n))).real)

    step = box / (8 * pair.radius)
    options = {"initial_simplex": guess + step * np.eye(4, 3), "xatol": step / 100}
    return minimize(mismatch, guess, method="Nelder-Mead", options=options).x


def displaced_error(offset: np.ndarray) -> InputError:
    """The refusal of a field that is displaced from the matter by an offset (3,), in Mpc/h."""
    decimals = 1 - int(np.floor(np.log10(abs(offset).max())))
    along_axes = ", ".join(f"{each + 0:g}" for each in offset.round(max(decimals, 0)))
    return InputError(
        f"it lies about ({along_axes}) Mpc/h away; give "
        "both fields the same origin, and set `centred` on just those meshes whose "
        "values are at the centres of their cells"
    )
