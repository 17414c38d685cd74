"""Views as Matplotlib figures, sized for a journal's columns."""

import io
import math
import warnings
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.container import Container
from matplotlib.figure import Figure
from matplotlib.scale import FuncScale, LogScale, ScaleBase

from biastui.present.plots import GREY, Axis, Chain, Picture, Plot, Series
from biastui.present.render.axes import Span, spans_of
from biastui.present.view import View

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3")
_MARKERS = "os^Dv*P"
_STYLE: dict = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 10,
    "axes.titlesize": 10,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
}
_COLUMN = 3.4  # inches


def _colour(index: int) -> str:
    return "0.45" if index == GREY else _COLOURS[index % len(_COLOURS)]


def _draw(axes: Axes, series: Series) -> Artist | Container:
    colour = _colour(series.colour)
    if series.kind == "points":
        marker = _MARKERS[(series.colour + series.colour // len(_COLOURS)) % len(_MARKERS)]
        error = None if series.error is None else abs(series.error)
        if error is not None and axes.get_yscale() == "log":  # or the bar would be dropped
            error = np.array([np.minimum(error, 0.999 * abs(series.y)), error])
        size = 4 if len(series.x) < 15 else 2.5
        form = f"{marker}-" if series.joined else marker
        return axes.errorbar(series.x, series.y, error, fmt=form, color=colour, ms=size, lw=0.8)
    if series.error is not None:
        low, high = series.y - series.error, series.y + series.error
        axes.fill_between(series.x, low, high, color=colour, alpha=0.25, lw=0)
    return axes.plot(series.x, series.y, "--" if series.kind == "dashed" else "-", color=colour)[0]


def _scale(span: Span) -> str | ScaleBase:
    if span.scale == "symlog":
        return FuncScale(None, (span.stretched, span.unstretched))
    return LogScale(None, nonpositive="mask") if span.scale == "log" else "linear"


def _set_ticks(ticks: XAxis | YAxis, axis: Axis, span: Span) -> None:
    if axis.names:
        ticks.set_ticks(range(len(axis.names)), axis.names)
    elif span.scale == "symlog":
        values = span.ticks(7)
        ticks.set_ticks(values, [f"${value:g}$" for value in values])
    elif span.scale == "log" and span.high < 300 * span.low:
        ticks.set_ticks(values := span.ticks(7), [f"{value:g}" for value in values])
        ticks.set_minor_formatter("")


def _plot(axes: Axes, plot: Plot) -> None:
    across, up = spans_of(plot)
    axes.set(xscale=_scale(across), xlim=(across.low, across.high), xlabel=plot.x.label)
    axes.set(yscale=_scale(up), ylim=(up.low, up.high), ylabel=plot.y.label)
    _set_ticks(axes.xaxis, plot.x, across)
    _set_ticks(axes.yaxis, plot.y, up)
    entries = [(_draw(axes, series), series.label) for series in plot.series]
    for guide in plot.guides:
        line = axes.axvline if guide.upright else axes.axhline
        entries += [(line(guide.at, color=_colour(guide.colour), ls=":", lw=1), guide.label)]
    named = [entry for entry in entries if entry[1]]
    if plot.title:
        axes.set_title(plot.title)
    if named and plot.legend:  # below the axes, where it hides nothing
        handles, labels = zip(*named, strict=True)
        axes.legend(
            handles,
            labels,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.19),
            ncols=3 if max(map(len, labels)) < 14 else 2,
            columnspacing=1,
            handlelength=1.6,
        )


def _picture(axes: Axes, picture: Picture) -> None:
    image = axes.imshow(picture.values.T, "RdBu_r", origin="lower", interpolation="bicubic")
    image.set(clim=(-picture.reach, picture.reach), extent=(0, picture.box, 0, picture.box))
    axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.05, 1)))
    axes.set(title=picture.title, xlabel="$x$ [Mpc/$h$]", ylabel="$y$ [Mpc/$h$]")


def _corner(chain: Chain) -> Figure:
    import corner

    side = max(1.6 * len(chain.labels), _COLUMN)
    return corner.corner(
        chain.samples,
        fig=Figure(figsize=(side, side)),
        labels=chain.labels,
        range=[0.998] * len(chain.labels),
        bins=30,
        smooth=1,
        levels=(0.683, 0.954),
        quantiles=(0.159, 0.841),
        color=_COLOURS[0],
        plot_datapoints=False,
        plot_density=False,
        fill_contours=True,
        max_n_ticks=4,
        quiet=True,
    )


def _labels(plot: Plot) -> list[str]:
    return [*filter(None, [s.label for s in plot.series] + [g.label for g in plot.guides])]


def _figure(view: View) -> Figure:
    if view.chain:
        return _corner(view.chain)
    columns = min(len(view.panels), 3)
    rows = math.ceil(len(view.panels) / columns)
    legend = max((len(_labels(p)) for p in view.panels if isinstance(p, Plot)), default=0)
    height = 2.75 * rows + 0.16 * math.ceil(legend / 2)
    has_named_rows = any(isinstance(panel, Plot) and panel.y.names for panel in view.panels)
    width = _COLUMN * columns + (1.2 if has_named_rows else 0)
    figure = Figure(figsize=(width, height), layout="constrained")
    for place, panel in enumerate(view.panels, 1):
        axes = figure.add_subplot(rows, columns, place)
        if isinstance(panel, Picture):
            _picture(axes, panel)
        else:
            _plot(axes, panel)
    return figure


def rendered(view: View, formats: Sequence[str]) -> dict[str, bytes]:
    """A view's figure in each format, such as png."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # glyphs that the font lacks are drawn as boxes
        figure = _figure(view)
        figure.draw_without_rendering()
        figure.set_layout_engine("none")  # it is laid out now, once for every format
        frame = figure.get_tightbbox().padded(0.04)
        files = {name: io.BytesIO() for name in formats}
        for name, file in files.items():
            figure.savefig(file, format=name, dpi=200, bbox_inches=frame)
    return {name: file.getvalue() for name, file in files.items()}
