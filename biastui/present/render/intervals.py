"""A terminal plot of values with error bars, one to a line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from rich.console import Console, ConsoleOptions
from rich.text import Text

from engine.estimates import Estimate


@dataclass(frozen=True)
class IntervalPlot:
    """Rows of (label, estimate, style) on one axis, with an optional labelled reference line.

    A row with no estimate is a heading.
    """

    rows: Sequence[tuple[str, Estimate | None, str]]
    reference: tuple[str, float] | None = None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        margin = max(len(label) for label, _, _ in self.rows) + 2
        width = max(20, min(options.max_width, 80) - margin - 3)
        ends = [e.value + side * e.error for _, e, _ in self.rows if e for side in (-1, 1)]
        ticks = _ticks([*ends, *([self.reference[1]] if self.reference else [])])
        dot, left, bar, right, rule, tick = "o|-|:+" if options.ascii_only else "●├─┤┊┬"

        def place(value: float) -> int:
            return round((value - ticks[0]) / (ticks[-1] - ticks[0]) * (width - 1))

        blank = [" "] * width
        if self.reference:
            label, at = self.reference[0], place(self.reference[1])
            blank[at] = rule
            yield Text(" " * (margin + min(at - len(label) // 2, width - len(label))) + label)
        for label, estimate, style in self.rows:
            cells = blank.copy()
            line = Text(label.ljust(margin), style)
            if estimate:
                low, high = (place(estimate.value + side * estimate.error) for side in (-1, 1))
                cells[low : high + 1] = bar * (high + 1 - low)
                cells[low], cells[high], cells[place(estimate.value)] = left, right, dot
            yield line + Text.assemble(
                *((cell, "dim" if cell == rule else style) for cell in cells)
            )
        axis, numbers = [bar] * width, ""
        for value in ticks:
            axis[place(value)] = tick
            numbers = numbers.ljust(margin + place(value) - len(f"{value:g}") // 2) + f"{value:g}"
        yield Text(" " * margin + "".join(axis), "dim")
        yield Text(numbers)


def _ticks(values: Sequence[float]) -> np.ndarray:
    """A few round numbers that enclose the values."""
    low, high = min(values), max(values)
    rough = max(high - low, 1e-3) / 6
    step = min(s for s in 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10]) if s >= rough)
    return np.round(step * np.arange(np.floor(low / step), np.floor(high / step) + 2), 10)
