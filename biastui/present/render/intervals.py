"""A terminal plot of values with error bars, one to a line."""

import math
from collections.abc import Iterator, Sequence

from rich.console import Console, ConsoleOptions
from rich.text import Text

from biastui.present.parts import Intervals


class IntervalPlot:
    """Draws intervals to the width of the terminal, or of 80 columns if that is less."""

    def __init__(self, intervals: Intervals) -> None:
        self.groups, self.reference = intervals.groups, intervals.reference

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        lines: list[tuple[str, tuple[float, ...], str]] = []
        for title, colour, members in self.groups:
            lines += [(title, (), f"bold {colour}")]
            lines += [
                (f"  {label}", (e.value - e.error, e.value, e.value + e.error), colour)
                for label, e in members
            ]
        margin = max(len(label) for label, _, _ in lines) + 2
        width = max(20, min(options.max_width, 80) - margin - 3)
        ends = [value for _, interval, _ in lines for value in interval]
        ticks = _ticks([*ends, self.reference[1]] if self.reference else ends)
        dot, left, bar, right, rule, tick = "o|-|:+" if options.ascii_only else "●├─┤┊┬"

        def place(value: float) -> int:
            return round((value - ticks[0]) / (ticks[-1] - ticks[0]) * (width - 1))

        blank = [" "] * width
        if self.reference:
            label, at = self.reference[0], place(self.reference[1])
            blank[at] = rule
            yield Text(" " * (margin + min(at - len(label) // 2, width - len(label))) + label)
        for label, interval, style in lines:
            cells = blank.copy()
            if interval:
                low, middle, high = map(place, interval)
                cells[low : high + 1] = bar * (high + 1 - low)
                cells[low], cells[high], cells[middle] = left, right, dot
            drawn = Text.assemble(*((cell, "dim" if cell == rule else style) for cell in cells))
            yield Text(label.ljust(margin), style) + drawn
        axis, numbers = [bar] * width, ""
        for value in ticks:
            axis[place(value)] = tick
            numbers = numbers.ljust(margin + place(value) - len(f"{value:g}") // 2) + f"{value:g}"
        yield Text(" " * margin + "".join(axis), "dim")
        yield Text(numbers)


def _ticks(values: Sequence[float]) -> list[float]:
    """A few round numbers that enclose the values."""
    low, high = min(values), max(values)
    rough = max(high - low, 1e-3) / 6
    decade = 10.0 ** math.floor(math.log10(rough))
    step = min(digit * decade for digit in (1, 2, 5, 10) if digit * decade >= rough)
    return [round(step * n, 10) for n in range(math.floor(low / step), math.floor(high / step) + 2)]
