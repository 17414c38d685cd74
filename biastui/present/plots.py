"""What a view is made of, whether it is drawn in a terminal or on paper.

Labels are text with Matplotlib's mathtext between dollar signs; a user's name goes through
`literal` first.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from engine.estimates import Curve, Estimate

Scale = Literal["linear", "log", "symlog"]

GREY = -1  # a colour, for guides; the others count from zero

_SYMBOLS = {
    r"\hat{b}": "b_hat",
    r"\tilde{b}": "b_tilde",
    r"\alpha": "α", r"\delta": "δ", r"\nu": "ν", r"\xi": "ξ", r"\sigma": "σ",
    r"\epsilon": "ε", r"\Gamma": "Γ", r"\Lambda": "Λ", r"\Upsilon": "Υ",
    r"\mathrm": "",
    r"\,": " ",
    "^2": "²",
    "^3": "³",
}  # fmt: skip


def literal(name: str) -> str:
    """A user's name as a label, with its dollar signs escaped so that they start no mathtext."""
    return name.replace("$", r"\$")


def plain_label(label: str) -> str:
    """A label without mathtext."""
    pieces = re.split(r"(?<!\\)\$", label)
    for index in range(1, len(pieces), 2):
        for command, symbol in _SYMBOLS.items():
            pieces[index] = pieces[index].replace(command, symbol)
        pieces[index] = re.sub(r"[{}]|_(?=\{?\d)", "", pieces[index])
    return "".join(pieces).replace(r"\$", "$")


@dataclass(frozen=True)
class Series:
    """Points with error bars, which may be `joined` by a line, or a line with a band.

    A series that `follows` has no say in the limits of the axes, so it may leave the plot.
    """

    label: str
    x: np.ndarray
    y: np.ndarray
    error: np.ndarray | None = None
    kind: Literal["points", "line", "dashed", "cloud"] = "line"
    colour: int = 0
    follows: bool = False
    joined: bool = False


def points(
    label: str, x: ArrayLike, curve: Curve, colour: int = 0, *, joined: bool = False
) -> Series:
    """Measured values, perhaps `joined` by a line."""
    places = np.asarray(x, float)
    return Series(label, places, curve.value, curve.error, "points", colour, joined=joined)


def curve_of(estimates: Iterable[Estimate]) -> Curve:
    """Separate estimates as one curve."""
    return Curve(*np.array([(each.value, each.error) for each in estimates]).T)


def model(label: str, x: np.ndarray, y: np.ndarray, colour: int, *, dashed: bool = False) -> Series:
    """A prediction, which may leave the plot."""
    return Series(label, x, y, None, "dashed" if dashed else "line", colour, follows=True)


@dataclass(frozen=True)
class Guide:
    """A dashed line right across a plot, at a value of y or, if `upright`, of x."""

    at: float
    label: str = ""
    colour: int = GREY
    upright: bool = False


@dataclass(frozen=True)
class Axis:
    """`names`, if any, label the values 0, 1, 2 and so on."""

    label: str
    scale: Scale = "linear"
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Plot:
    """Series on one pair of axes. The `legend` is left off where a neighbour has the same one."""

    x: Axis
    y: Axis
    series: Sequence[Series]
    guides: Sequence[Guide] = ()
    title: str = ""
    legend: bool = True


@dataclass(frozen=True)
class Picture:
    """A square slice (x, y) of a box of this side, coloured from -`reach` to `reach`."""

    title: str
    values: np.ndarray
    box: float
    reach: float


@dataclass(frozen=True)
class Chain:
    """Posterior samples (S, d) of labelled parameters."""

    labels: Sequence[str]
    samples: np.ndarray
