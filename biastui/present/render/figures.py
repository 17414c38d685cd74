"""Views as Matplotlib figures, sized for a journal's columns."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from biastui.present.plots import GREY, Axis, Chain, Picture, Plot, Series, Span
from biastui.present.view import View

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3")
_MARKERS = "os^Dv*P"
_STYLE: Any = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 10,
    "axes.titlesize": 10,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,
    **{f"{axis}tick.direction": "in" for axis in "xy"},
    "xtick.top": True,
    "ytick.right": True,
}
_COLUMN = 3.4  # inches


def _colour(index: int) -> str:
    return "0.45" if index == GREY else _COLOURS[index % len(_COLOURS)]


def _draw(axes: Any, series: Series) -> Any:
    colour = _colour(series.colour)
    if series.kind == "points":
        marker = _MARKERS[(series.colour + series.colour // len(_COLOURS)) % len(_MARKERS)]
        error: Any = None if series.error is None else abs(series.error)
        if error is not None and axes.get_yscale() == "log":  # or the bar would be dropped
            error = [np.minimum(error, 0.999 * abs(series.y)), error]
        size = 4 if len(series.x) < 15 else 2.5
        return axes.errorbar(
            series.x,
            series.y,
            error,
            fmt=marker + "-" * series.joined,
            color=colour,
            ms=size,
            lw=0.8,
        )
    if series.error is not None:
        low, high = series.y - series.error, series.y + series.error
        axes.fill_between(series.x, low, high, color=colour, alpha=0.25, lw=0)
    return axes.plot(series.x, series.y, "--" if series.kind == "dashed" else "-", color=colour)[0]


def _set_axis(axes: Any, name: str, axis: Axis, span: Span) -> None:
    stretch = {"functions": (span.stretched, span.unstretched)} if span.scale == "symlog" else {}
    options = {"nonpositive": "mask"} if span.scale == "log" else stretch
    getattr(axes, f"set_{name}scale")("function" if stretch else span.scale, **options)
    axes.set(**{f"{name}label": axis.label, f"{name}lim": (span.low, span.high)})
    ticks = getattr(axes, f"{name}axis")
    if axis.names:
        ticks.set_ticks(range(len(axis.names)), axis.names)
    elif span.scale == "symlog":
        values = span.ticks(7)
        ticks.set_ticks(values, [f"${value:g}$" for value in values])
    elif span.scale == "log" and span.high < 300 * span.low:
        ticks.set_ticks(values := span.ticks(7), [f"{value:g}" for value in values])
        ticks.set_minor_formatter("")


def _plot(axes: Any, plot: Plot) -> None:
    for name, axis, span in zip("xy", (plot.x, plot.y), plot.spans(), strict=True):
        _set_axis(axes, name, axis, span)
    entries = [(_draw(axes, series), series.label) for series in plot.series]
    for guide in plot.guides:
        line = axes.axvline if guide.upright else axes.axhline
        entries += [(line(guide.at, color=_colour(guide.colour), ls=":", lw=1), guide.label)]
    named = [entry for entry in entries if entry[1]]
    if plot.title:
        axes.set_title(plot.title)
    if named and plot.legend:  # below the axes, where it hides nothing
        columns = 3 if max(len(label) for _, label in named) < 14 else 2
        where = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.19), "ncols": columns}
        axes.legend(*zip(*named, strict=True), **where, columnspacing=1, handlelength=1.6)


def _picture(axes: Any, picture: Picture) -> None:
    limits = {"vmin": -picture.reach, "vmax": picture.reach, "extent": (0, picture.box) * 2}
    image = axes.imshow(
        picture.values.T, "RdBu_r", origin="lower", interpolation="bicubic", **limits
    )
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
    rows = -(-len(view.panels) // columns)
    legend = max((len(_labels(p)) for p in view.panels if isinstance(p, Plot)), default=0)
    height = 2.75 * rows + 0.16 * np.ceil(legend / 2)
    wide = any(isinstance(panel, Plot) and panel.y.names for panel in view.panels)
    figure = Figure(figsize=(_COLUMN * columns + 1.2 * wide, height), layout="constrained")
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
