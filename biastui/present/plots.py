"""What a view is made of, whether it is drawn in a terminal or on paper.

Labels are text with Matplotlib's mathtext between dollar signs; a user's name goes through
`literal` first.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.estimates import Curve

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
    """A name as a label that shows just that."""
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
    """Points with error bars, or a line with a band. One that `follows` does not set the axes."""

    label: str
    x: np.ndarray
    y: np.ndarray
    error: np.ndarray | None = None
    kind: Literal["points", "line", "dashed", "cloud"] = "line"
    colour: int = 0
    follows: bool = False
    joined: bool = False


def points(
    label: str,
    x: Sequence[float] | np.ndarray,
    curve: Curve,
    colour: int = 0,
    *,
    joined: bool = False,
) -> Series:
    """Measured values, perhaps `joined` by a line."""
    return Series(
        label, np.asarray(x, float), curve.value, curve.error, "points", colour, joined=joined
    )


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
class Span:
    """An axis's limits. A symmetric log is linear within `threshold` of zero."""

    low: float
    high: float
    scale: Scale
    threshold: float = 1.0

    def stretched(self, values: np.ndarray | float) -> np.ndarray:
        """Values in the coordinate in which the axis is linear; NaN where a log has none."""
        values = np.asarray(values, float)
        if self.scale == "log":
            return np.log10(np.where(values > 0, values, np.nan))
        return np.arcsinh(values / self.threshold) if self.scale == "symlog" else values

    def unstretched(self, values: np.ndarray) -> np.ndarray:
        """The inverse."""
        if self.scale == "symlog":
            return np.sinh(values) * self.threshold
        return 10**values if self.scale == "log" else values

    def fraction(self, values: np.ndarray | float) -> np.ndarray:
        """How far along the axis values lie."""
        low, high = self.stretched(np.array([self.low, self.high]))
        return (self.stretched(values) - low) / (high - low)

    def ticks(self, most: int) -> np.ndarray:
        """Up to about `most` round values within the limits."""
        if self.scale == "log" and self.high > 6 * self.low:
            decades = 10.0 ** np.arange(np.floor(np.log10(self.low)), np.log10(self.high) + 1)
            ladders = [np.outer(decades, digits).ravel() for digits in ([1, 2, 5], [1, 3])]
            ladders += [decades[::step] for step in range(1, len(decades) + 1)]
        elif self.scale == "symlog" and max(-self.low, self.high) > 3 * self.threshold:
            top = np.floor(np.log10(max(-self.low, self.high)))
            sizes = 10.0 ** np.arange(top, np.log10(self.threshold) - 0.5, -1)
            rungs = [np.r_[sizes, 3 * sizes], *(sizes[::step] for step in range(1, 9))]
            ladders = [np.r_[-each, 0, each] for each in rungs]
        else:
            least = 10 ** np.floor(np.log10((self.high - self.low) / max(most, 1)))
            steps = least * np.array([1, 2, 5, 10, 20, 50])
            ladders = [s * np.arange(np.ceil(self.low / s), self.high / s) + 0.0 for s in steps]
        inside = [np.sort(each[(each >= self.low) & (each <= self.high)]) for each in ladders]
        return next((each for each in inside if len(each) <= max(most, 2)), inside[-1])


def _span(values: np.ndarray, ends: np.ndarray, scale: Scale) -> Span:
    """Limits that hold the values and the `ends` of their error bars, with a margin."""
    usable = [each[np.isfinite(each) & ((each > 0) | (scale != "log"))] for each in (values, ends)]
    values, ends = usable if len(usable[0]) else (np.ones(1), np.ones(1))
    sizes = abs(values[values != 0]) if values.any() else np.ones(1)
    threshold = 10 ** np.floor(np.log10(max(np.quantile(sizes, 0.15), sizes.max() / 2e3)))
    span = Span(0, 1, scale, float(threshold))
    seen = span.stretched(np.r_[values, ends[ends > values.min() / 3] if scale == "log" else ends])
    margin = (
        0.05 * np.ptp(seen) if np.ptp(seen) > 1e-9 * abs(seen).max() else 0.1 * abs(seen[0]) or 0.1
    )
    low, high = span.unstretched(np.array([seen.min() - margin, seen.max() + margin]))
    return Span(float(low), float(high), scale, span.threshold)


@dataclass(frozen=True)
class Plot:
    """Series on one pair of axes. One with the series of its neighbour needs no `legend`."""

    x: Axis
    y: Axis
    series: Sequence[Series]
    guides: Sequence[Guide] = ()
    title: str = ""
    legend: bool = True

    def spans(self) -> tuple[Span, Span]:
        """The limits of x and y."""
        leading = [each for each in self.series if not each.follows] or self.series
        level = [guide.at for guide in self.guides if not guide.upright]
        x, y = (np.concatenate([[], *(getattr(s, axis) for s in leading)]) for axis in "xy")
        ends = [s.y + side * s.error for s in leading if s.error is not None for side in (-1, 1)]
        return _span(x, x, self.x.scale), _span(y, np.concatenate([level, *ends]), self.y.scale)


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
