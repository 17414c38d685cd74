"""The limits and ticks of a plot's axes, which are the same in a terminal and on paper."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from biastui.present.plots import Plot, Scale


@dataclass(frozen=True)
class Span:
    """An axis's limits. A symmetric log is linear within `threshold` of zero."""

    low: float
    high: float
    scale: Scale
    threshold: float = 1.0

    def stretched(self, values: ArrayLike) -> np.ndarray:
        """Values in the coordinate in which the axis is linear; NaN where a log has none."""
        values = np.asarray(values, float)
        if self.scale == "log":
            return np.log10(np.where(values > 0, values, np.nan))
        return np.arcsinh(values / self.threshold) if self.scale == "symlog" else values

    def unstretched(self, values: ArrayLike) -> np.ndarray:
        """Values from the coordinate in which the axis is linear."""
        values = np.asarray(values, float)
        if self.scale == "symlog":
            return np.sinh(values) * self.threshold
        return 10**values if self.scale == "log" else values

    def fraction(self, values: np.ndarray | float) -> np.ndarray:
        """How far along the axis values lie."""
        low, high = self.stretched([self.low, self.high])
        return (self.stretched(values) - low) / (high - low)

    def ticks(self, most: int) -> np.ndarray:
        """Up to about `most` round values within the limits.

        Ladders of round values are tried from the finest to the coarsest. Matplotlib's locators
        are not used, because the terminal interface would have to import them.
        """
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


def _drawable(values: np.ndarray, scale: Scale) -> np.ndarray:
    finite = values[np.isfinite(values)]
    return finite[finite > 0] if scale == "log" else finite


def _span(values: np.ndarray, ends: np.ndarray, scale: Scale) -> Span:
    """Limits that hold the values and the `ends` of their error bars, with a margin."""
    values, ends = _drawable(values, scale), _drawable(ends, scale)
    if not len(values):
        values = ends = np.ones(1)
    if scale == "log":  # an error bar that reaches nearly to zero would squash all the rest
        ends = ends[ends > values.min() / 3]
    sizes = abs(values[values != 0]) if values.any() else np.ones(1)
    threshold = 10 ** np.floor(np.log10(max(np.quantile(sizes, 0.15), sizes.max() / 2e3)))
    span = Span(0, 1, scale, float(threshold))
    seen = span.stretched(np.r_[values, ends])
    is_flat = np.ptp(seen) <= 1e-9 * abs(seen).max()
    margin = 0.1 * (abs(seen[0]) or 1) if is_flat else 0.05 * np.ptp(seen)
    low, high = span.unstretched([seen.min() - margin, seen.max() + margin])
    return Span(float(low), float(high), scale, span.threshold)


def spans_of(plot: Plot) -> tuple[Span, Span]:
    """The limits of x and y. Those of y also hold the error bars and the level guides."""
    leading = [each for each in plot.series if not each.follows] or plot.series
    x = np.concatenate([[], *(each.x for each in leading)])
    y = np.concatenate([[], *(each.y for each in leading)])
    levels = [guide.at for guide in plot.guides if not guide.upright]
    ends = [s.y + side * s.error for s in leading if s.error is not None for side in (-1, 1)]
    return _span(x, x, plot.x.scale), _span(y, np.concatenate([levels, *ends]), plot.y.scale)
