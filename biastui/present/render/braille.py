"""Plots and pictures in a terminal: lines in Braille dots, and pixels in half blocks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from rich.color import Color
from rich.style import Style
from rich.text import Text

from biastui.present.plots import GREY, Picture, Plot, Series, plain_label
from biastui.present.render.axes import Span, spans_of

_COLOURS = ("#56b4e9", "#e69f00", "#2fbf8f", "#d583b8", "#e8604a", "#a79cf2", "#c9c22e")
_GREY = "#8a8f98"
_MARKERS = "●■▲◆▼★✚"
_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])  # a cell's bits, by row and column
_MAP = np.array(
    [
        (158, 190, 255),
        (52, 130, 190),
        (22, 52, 78),
        (18, 16, 20),
        (78, 26, 14),
        (196, 92, 48),
        (255, 214, 160),
    ]
)
_SHADES = " ·:░▒▓█"
_LEVELS = 49  # of colour: few enough that neighbours often share an escape sequence


def _style(colour: int) -> str:
    return _GREY if colour == GREY else _COLOURS[colour % len(_COLOURS)]


def _marker(colour: int) -> str:
    return "○" if colour == GREY else _MARKERS[(colour + colour // len(_COLOURS)) % len(_MARKERS)]


class _Canvas:
    """Cells of 2 x 4 dots. Places are fractions of the axes; a cell takes its last colour."""

    def __init__(self, columns: int, rows: int) -> None:
        self.bits, self.colours = np.zeros((2, rows, columns), int)
        self.markers: dict[tuple[int, int], str] = {}
        self._size = np.array([2 * columns, 4 * rows])

    def _places(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inside = (x >= 0) & (x < 1) & (y > 0) & (y <= 1)
        down, across = (1 - y[inside]) * self._size[1], x[inside] * self._size[0]
        return down.astype(int), across.astype(int)

    def dots(self, x: np.ndarray, y: np.ndarray, colour: int) -> None:
        down, across = self._places(x, y)
        np.bitwise_or.at(self.bits, (down // 4, across // 2), _DOTS[down % 4, across % 2])
        self.colours[down // 4, across // 2] = colour

    def lines(self, starts: np.ndarray, ends: np.ndarray, colour: int, dash: int = 0) -> None:
        """Segments (N, 2). With a `dash`, as many dots are left out as are drawn in a row."""
        whole = np.isfinite(starts + ends).all(axis=1)
        starts, ends = starts[whole].clip(-3, 4), ends[whole].clip(-3, 4)
        counts = np.ceil(abs((ends - starts) * self._size).max(axis=1, initial=0)).astype(int) + 1
        steps = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        along = (steps / np.repeat(np.maximum(counts - 1, 1), counts))[:, None]
        x, y = (np.repeat(starts, counts, 0) + along * np.repeat(ends - starts, counts, 0)).T
        if dash:
            travelled = np.cumsum(np.hypot(*(np.diff([x, y], prepend=0).T * self._size).T))
            x, y = (each[travelled // dash % 2 == 0] for each in (x, y))
        self.dots(x, y, colour)

    def mark(self, x: np.ndarray, y: np.ndarray, colour: int) -> None:
        down, across = self._places(x, y)
        self.colours[down // 4, across // 2] = colour
        self.markers |= dict.fromkeys(zip(down // 4, across // 2, strict=True), _marker(colour))

    def row(self, index: int) -> Text:
        cells = [
            (self.markers.get((index, column)) or (chr(0x2800 + bits) if bits else " "), colour)
            for column, (bits, colour) in enumerate(
                zip(self.bits[index].tolist(), self.colours[index].tolist(), strict=True)
            )
        ]
        runs = groupby(cells, key=lambda cell: cell[1])
        return Text.assemble(
            *(("".join(c for c, _ in run), _style(colour)) for colour, run in runs)
        )


def _draw(canvas: _Canvas, series: Series, across: Span, up: Span) -> None:
    x, y, colour = across.fraction(series.x), up.fraction(series.y), series.colour
    if series.kind == "points":  # error bars stand in the middle of their marker's cell
        x = (np.floor(x * canvas.bits.shape[1]) + 0.3) / canvas.bits.shape[1]
    places = np.column_stack([x, y])
    if series.error is not None:
        low, high = (up.fraction(series.y + side * series.error) for side in (-1, 1))
        low = np.where(np.isnan(low) & np.isfinite(y + high), 0, low)  # below a log axis
        bounds = np.column_stack([x, low]), np.column_stack([x, high])
        if series.kind == "points":
            canvas.lines(*bounds, colour)
        else:
            for bound in bounds:
                canvas.lines(bound[:-1], bound[1:], colour, dash=1)
    if series.kind == "cloud":
        canvas.dots(x, y, colour)
    elif series.kind != "points" or series.joined:
        canvas.lines(places[:-1], places[1:], colour, dash=3 if series.kind == "dashed" else 0)


def _legend(plot: Plot, width: int) -> list[Text]:
    """The title and y label, then what each series is, in as few lines as will hold them."""
    signs = {"line": "──", "dashed": "╌╌", "cloud": "⠪"}
    entries = [(signs.get(s.kind) or _marker(s.colour), s.label, s.colour) for s in plot.series]
    entries += [("╎" if g.upright else "╌╌", g.label, g.colour) for g in plot.guides]
    heading = ": ".join(filter(None, map(plain_label, (plot.title, plot.y.label))))
    lines = [Text.assemble((heading, "bold"))]
    labelled = [entry for entry in entries if entry[1]] if plot.legend else []
    for sign, label, colour in dict.fromkeys(labelled):
        entry = Text.assemble("  ", (sign, _style(colour)), " ", plain_label(label))
        if lines[-1].cell_len + entry.cell_len > width:
            lines.append(Text())
        lines[-1] += entry
    return lines


def _numbered(ticks: np.ndarray) -> dict[float, str]:
    return {tick: re.sub(r"e\+?(-?)0*", r"e\1", f"{tick:.6g}") for tick in ticks}


def _tick_labels(span: Span, names: Sequence[str], most: int) -> dict[float, str]:
    return dict(enumerate(map(plain_label, names))) if names else _numbered(span.ticks(most))


def _in_step(span: Span, ticks: list[float], rows: int) -> Span:
    """A linear axis, widened so that its ticks fall on the middles of evenly spaced rows."""
    if span.scale != "linear" or len(ticks) < 2:
        return span
    for apart in range(int((ticks[1] - ticks[0]) * rows / (span.high - span.low)), 0, -1):
        per_row = (ticks[1] - ticks[0]) / apart
        below = np.ceil((ticks[0] - span.low) / per_row - 0.5)
        spare = rows - below - 0.5 - (span.high - ticks[0]) / per_row
        if spare > -0.5:
            low = ticks[0] - (below + max(spare, 0) // 2 + 0.5) * per_row
            return replace(span, low=low, high=low + rows * per_row) if spare < rows / 4 else span
    return span


def plot_lines(plot: Plot, width: int, height: int) -> list[Text]:
    """A plot that fills so many cells."""
    across, up = spans_of(plot)
    legend = _legend(plot, width)[: max(1, height // 2)]
    roomy = height > 16
    axis_rows = 3 if roomy else 2
    rows = max(height - len(legend) - axis_rows, 1)
    labels = _tick_labels(up, plot.y.names, min(rows // 2, 7))
    up = _in_step(up, list(labels), rows)
    if up.scale == "linear" and len(labels) > 1 and not plot.y.names:
        step = np.diff([*labels])[0]
        labels = _numbered(step * np.arange(np.ceil(up.low / step), up.high / step) + 0.0)
    margin = max(map(len, labels.values()), default=0)
    columns = max(width - margin - 2, 1)
    canvas = _Canvas(columns, rows)
    for guide in plot.guides:
        dots = 4 * rows if guide.upright else 2 * columns
        along = (np.flatnonzero(np.arange(dots) % 4 < 2) + 0.5) / dots
        at = np.full(len(along), (across if guide.upright else up).fraction(guide.at))
        x, y = (at, along) if guide.upright else (along, at)
        canvas.dots(x, y, guide.colour)
    for series in sorted(plot.series, key=lambda each: each.kind == "points"):
        _draw(canvas, series, across, up)
    for series in (each for each in plot.series if each.kind == "points"):
        canvas.mark(across.fraction(series.x), up.fraction(series.y), series.colour)
    by_row = {int((1 - up.fraction(value)) * rows): label for value, label in labels.items()}
    body = [
        Text.assemble(by_row.get(row, "").rjust(margin), (" ┤" if row in by_row else " │", _GREY))
        + canvas.row(row)
        for row in range(rows)
    ]
    return [*legend, *body, *_x_axis(plot, across, margin + 2, columns, roomy=roomy)]


def _x_axis(plot: Plot, span: Span, margin: int, columns: int, *, roomy: bool) -> Iterator[Text]:
    """The axis and its numbers. Its label goes below if there is room, or else into its end."""
    rule, numbers = ["─"] * columns, ""
    for value, label in _tick_labels(span, plot.x.names, columns // 9).items():
        column = min(int(span.fraction(value) * columns), columns - 1)
        start = min(margin + column - len(label) // 2, margin + columns - len(label))
        if start > len(numbers):
            rule[column], numbers = "┬", numbers.ljust(start) + label
    name = f" {plain_label(plot.x.label)}"
    axis = Text.assemble((" " * (margin - 1) + "└" + "".join(rule), _GREY))
    if roomy:
        yield from (axis, Text(numbers), Text(" " * margin + name.center(columns), "bold"))
        return
    axis.truncate(max(margin + columns - Text(name).cell_len, 0))
    yield axis + Text(name, "bold")
    yield Text(numbers)


def _resampled(values: np.ndarray, columns: int, rows: int) -> np.ndarray:
    """The means (rows, columns) of an (x, y) array, with y upwards."""

    def along(array: np.ndarray, size: int) -> np.ndarray:
        starts = np.arange(size) * len(array) // size
        counts = np.maximum(np.diff(starts, append=len(array)), 1)
        return np.add.reduceat(array, starts) / counts[:, None]

    return along(along(values, columns).T, rows)[::-1]


def picture_lines(picture: Picture, width: int, height: int, *, colour: bool) -> list[Text]:
    """The largest square that fits, under its title and range. Without colour it is shaded."""
    rows = max(min(height - 1, width // 2), 1)
    heading = Text.assemble((plain_label(picture.title), "bold"), (f" ±{picture.reach:.2g}", _GREY))
    values = _resampled(picture.values, 2 * rows, 2 * rows if colour else rows)
    fractions = np.nan_to_num(values / (2 * picture.reach) + 0.5).clip(0, 1 - 1e-9)
    if not colour:
        shades = (fractions * len(_SHADES)).astype(int)
        return [heading, *(Text("".join(_SHADES[each] for each in row)) for row in shades)]
    anchors, levels = np.linspace(0, _LEVELS - 1, len(_MAP)), np.arange(_LEVELS)
    palette = [*map(Color.from_rgb, *(np.interp(levels, anchors, each) for each in _MAP.T))]
    pixels = (fractions * _LEVELS).astype(int).tolist()
    return [heading] + [
        Text.assemble(
            *(("▀", Style.from_color(palette[a], palette[b])) for a, b in zip(*pair, strict=True))
        )
        for pair in zip(pixels[::2], pixels[1::2], strict=True)
    ]
