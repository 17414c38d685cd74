"""The one table of the bias operators that are built from the evolved matter field.

They are those of Werner & Porciani 2020, eq 33, with no factors of 1/n!. An operator that is added
here is measured, stored, plotted and compared by WAIC, with no other change.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from engine.data import Modes
from engine.field.sphere import Sphere
from engine.operators.products import gamma3, squares


class CutField:
    """A field's modes on a sphere, in a box of side `box` Mpc/h, with what its operators share.

    `delta` and `k_sq`, in (h/Mpc)^2, are (M,). `squares` is (2, M), and holds delta^2 and s^2.
    """

    def __init__(self, modes: Modes, sphere: Sphere, box: float) -> None:
        self.modes, self.sphere = modes, sphere
        self.delta = modes.delta[: len(sphere)]
        self.k_sq = np.float32((2 * np.pi / box) ** 2) * sphere.n_sq
        self.squares = squares(self.delta, sphere)

    @property
    def gamma3(self) -> np.ndarray | None:
        """Gamma3, (M,), if the field has velocities."""
        if self.modes.theta is None:
            return None
        return gamma3(self.squares, squares(self.modes.theta[: len(self.sphere)], self.sphere))


@dataclass(frozen=True)
class Counterterm:
    """What renormalises a quadratic operator.

    `kernel` is the operator's weight for two waves, given the cosine between them. `linear` names
    the same operator when it is built from the initial field.
    """

    kernel: Callable[[np.ndarray], np.ndarray]
    linear: str


@dataclass(frozen=True)
class Operator:
    """One term of the bias expansion.

    `name` and `coefficient` are its keys in results, and the two symbols their LaTeX.
    `modes` builds its field, or gives None if it cannot; the stochastic term has no field at all.
    The `usual` operators make the model that is reported. `key` switches it in the interface.
    """

    name: str
    coefficient: str
    symbol: str
    coefficient_symbol: str
    key: str
    modes: Callable[[CutField], np.ndarray | None] | None
    usual: bool = False
    counterterm: Counterterm | None = None


_TABLE = (
    Operator("delta", "b1", r"\delta", "b_1", "", lambda field: field.delta, usual=True),
    Operator(
        "k2_delta",
        "bk2",
        r"k^2\delta",
        "b_{k^2}",
        "g",
        lambda field: field.k_sq * field.delta,
        usual=True,
    ),
    Operator(
        "delta2",
        "b2",
        r"\delta^2",
        "b_2",
        "d",
        lambda field: field.squares[0],
        usual=True,
        counterterm=Counterterm(np.ones_like, "linear2"),
    ),
    Operator(
        "s2",
        "bs2",
        "s^2",
        "b_{s^2}",
        "a",
        lambda field: field.squares[1],
        usual=True,
        counterterm=Counterterm(lambda cosine: cosine**2 - 1 / 3, "linear_s2"),
    ),
    Operator("gamma3", "bGamma3", r"\Gamma_3", r"b_{\Gamma_3}", "m", lambda field: field.gamma3),
    Operator("stochastic", "Upsilon", r"\epsilon", r"\Upsilon", "n", None),
)

OPERATORS = {each.name: each for each in _TABLE}
COUNTERTERMS = {each.name: each.counterterm for each in _TABLE if each.counterterm}
MEASURED = tuple(each.name for each in _TABLE if each.modes)
USUAL_MODEL = tuple(each.name for each in _TABLE if each.usual)


def fittable(fields: Collection[str]) -> list[str]:
    """The operators that a model may hold, given the fields that were measured."""
    return [name for name in OPERATORS if name in fields or name not in MEASURED]


def models_of(operators: Collection[str] = OPERATORS) -> list[tuple[str, ...]]:
    """The models that WAIC compares among some operators: delta with each subset of the other
    usual ones, then the usual model with each subset of the rest."""
    first, *usual = (name for name in operators if OPERATORS[name].usual)
    further = [name for name in operators if not OPERATORS[name].usual]
    smaller = [(first, *some) for size in range(len(usual)) for some in combinations(usual, size)]
    larger = [
        (first, *usual, *some)
        for size in range(len(further) + 1)
        for some in combinations(further, size)
    ]
    return smaller + larger


def operator_modes(matter: CutField, initial: CutField | None = None) -> dict[str, np.ndarray]:
    """The modes (M,) of each operator that the matter can give, by name.

    With initial conditions there are also "linear", and the `linear` twin of each operator that has
    a counterterm, at the amplitude that the initial conditions were given in.
    """
    built = {each.name: each.modes(matter) for each in _TABLE if each.modes}
    if initial:
        built["linear"] = initial.delta
        for each in _TABLE:
            if each.modes and each.counterterm:
                built[each.counterterm.linear] = each.modes(initial)
    return {name: modes for name, modes in built.items() if modes is not None}
