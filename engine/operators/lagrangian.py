"""The one table of the operators that are built from the linear field, for scheme field.

Let d be the linear field at the output time, cut at the cutoff, and s_ij its tide. A prime
multiplies a field's modes by k^2. Each operator is Wick-ordered: its projections on lower orders
are taken away, which is what makes its coefficient independent of the cutoff. Those projections
depend on the moments <d d> and <d d'> of the whole suite. So each box measures the plain
products, here called weights, and `wick_matrix` orders them afterwards.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.field.sphere import Sphere, sphere_of
from engine.operators.tensors import contraction, determinant, tensor_of


class LinearMeshes:
    """The linear field's modes (M,) on a sphere, as meshes with more than 4 |n| nodes a side."""

    def __init__(self, modes: np.ndarray, sphere: Sphere, box: float, side: int) -> None:
        k_sq = np.float32((2 * np.pi / box) ** 2) * sphere.n_sq
        derivatives = np.stack([modes, k_sq * modes])
        self.d, self.d1 = sphere.meshes(derivatives, side)
        tide = tensor_of(modes, sphere, side)
        self.s_s = contraction(tide, tide)
        self.s_s1 = contraction(tide, tensor_of(derivatives[1], sphere, side))
        self.s_s_s = 3 * determinant(tide)
        # A product of two fields reaches twice as far as they do, and none of it is cut.
        wide = sphere_of(np.sqrt(4 * sphere.n_sq[-1] + 0.5))
        (source,) = wide.modes((self.d**2 - 1.5 * self.s_s)[None])
        self.tide_of_tide = 8 / 21 * contraction(tide, tensor_of(source, wide, side))


@dataclass(frozen=True)
class Weight:
    """A product of `order` linear fields, and its `projections`: for each lower weight, the factor
    and the moment (0 for <d d>, 1 for <d d'>) that it is subtracted with."""

    order: int
    mesh: Callable[[LinearMeshes], np.ndarray]
    projections: Sequence[tuple[str, float, int]] = ()


WEIGHTS = {
    "1": Weight(0, lambda f: np.ones_like(f.d)),
    "d": Weight(1, lambda f: f.d),
    "d d": Weight(2, lambda f: f.d * f.d, [("1", 1, 0)]),
    "s s": Weight(2, lambda f: f.s_s, [("1", 2 / 3, 0)]),
    "d d d": Weight(3, lambda f: f.d * f.d * f.d, [("d", 3, 0)]),
    "d s s": Weight(3, lambda f: f.d * f.s_s, [("d", 2 / 3, 0)]),
    "s s s": Weight(3, lambda f: f.s_s_s),
    "td": Weight(3, lambda f: f.tide_of_tide, [("d", 32 / 63, 0)]),
    "d'": Weight(1, lambda f: f.d1),
    "d d'": Weight(2, lambda f: f.d * f.d1, [("1", 1, 1)]),
    "s s'": Weight(2, lambda f: f.s_s1, [("1", 2 / 3, 1)]),
    "d d d'": Weight(3, lambda f: f.d * f.d * f.d1, [("d'", 1, 0), ("d", 2, 1)]),
}

Term = tuple[str, int]
"""A weight's field, times k^2 to some power."""


def _terms(power: int, *weights: str) -> tuple[Term, ...]:
    return tuple((weight, power) for weight in weights)


# Their coefficients are c1, c2, cs2, c3, cds2, cs3 and ctd.
BIAS_TERMS = _terms(0, "d", "d d", "s s", "d d d", "d s s", "s s s", "td")

# The model adds nuisance terms, for a tracer's dependence on the field some way from it.
MODEL = (
    *BIAS_TERMS,
    *_terms(0, "d d'", "s s'", "d d d'"),
    *_terms(1, "d", "d d", "s s", "d d d"),
    *_terms(2, "d"),
)

# The next such terms that need no more painting show how much the model's truncation matters.
NEXT_MODEL = (
    *MODEL,
    *_terms(1, "d s s", "s s s", "td"),
    *_terms(2, "d d", "s s"),
)

# Wick-ordering the terms also takes these.
EVERY_TERM = (*NEXT_MODEL, ("1", 0), ("1", 1), ("1", 2), ("d'", 0))

# From the coefficients of `BIAS_TERMS`, by matching the kernels of a matter-dominated universe.
_EULERIAN = {
    "b1R": (1, 0, 0, 0, 0, 0, 0),
    "b2R": (4 / 21, 1, 0, 0, 0, 0, 0),
    "bs2R": (-2 / 7, 0, 1, 0, 0, 0, 0),
    "b3R": (22 / 567, -13 / 21, -40 / 63, 1, 0, 0, 16 / 63),
    "bGamma3R": (23 / 42, 0, -5 / 2, 0, 0, 0, 1),
}
EULERIAN_NAMES = tuple(_EULERIAN)


def eulerian_bias(lagrangian: np.ndarray) -> np.ndarray:
    """b1R, b2R, bs2R, b3R and bGamma3R, from coefficients that start with those of `BIAS_TERMS`."""
    bias = np.array([*_EULERIAN.values()]) @ lagrangian[: len(BIAS_TERMS)]
    bias[0] += 1
    return bias


def wick_matrix(moments: np.ndarray) -> np.ndarray:
    """The matrix that makes the ordered operators of `NEXT_MODEL` from `EVERY_TERM`.

    `moments` are <d d>, and <d d'> in (h/Mpc)^2.
    """
    matrix = np.eye(len(NEXT_MODEL), len(EVERY_TERM))
    for row, (weight, power) in zip(matrix, NEXT_MODEL, strict=True):
        for lower, factor, moment in WEIGHTS[weight].projections:
            row[EVERY_TERM.index((lower, power))] -= factor * moments[moment]
    return matrix
