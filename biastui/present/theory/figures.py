"""The loops that the counterterms come from, for any cutoff and cosmology."""

from dataclasses import replace

import numpy as np

from biastui.present.plots import Axis, Guide, Plot, Series
from biastui.present.suite.choices import OPERATORS
from biastui.present.theory.tables import UNWINDOWED, limits_table
from biastui.present.view import Chooser, View, by_name
from engine.cosmology.parameters import Cosmology
from engine.cosmology.theory import Theory
from engine.errors import InputError
from engine.perturbation.loop_table import LoopTable, loop_table
from engine.perturbation.windows import Shape

_CUTOFFS = (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50)
_WINDOWS: dict[str, Shape] = {"sharp": "sharp", "gaussian": "gaussian", "tophat": "tophat"}
_PARAMETERS = {
    "omega_m": ("o", (0.2, 0.25, 0.35, 0.4, 1)),
    "sigma8": ("s", (0.6, 0.7, 0.9, 1)),
    "n_s": ("n", (0.8, 0.9, 1, 1.1)),
}


def _chosen(start: Cosmology, choose: Chooser) -> tuple[Theory, float, Shape, float]:
    """The theory, cutoff, window and redshift. By default the cosmology is `start`."""
    cutoff = choose.number("cutoff", "c", _CUTOFFS, 0.2)
    window = choose.one("window", "w", _WINDOWS)
    if not 0.005 <= cutoff <= 100:
        raise InputError("the cutoff must lie between 0.005 and 100 h/Mpc")
    stated = {
        name: choose.number(name, key, steps, start.parameters[name])
        for name, (key, steps) in _PARAMETERS.items()
    }
    redshift = choose.number("redshift", "z", (0.5, 1, 2, 5), 0)
    return Theory(replace(start, **stated)), cutoff, window, redshift


def _plot(
    axis: Axis, x: np.ndarray, ratios: dict[str, list[float]], label: str, *more: Guide
) -> Plot:
    series = [
        Series(OPERATORS[n], x, np.array(ratios[n]), colour=i) for i, n in enumerate(UNWINDOWED)
    ]
    guides = [Guide(value, name, i) for i, (name, value) in enumerate(UNWINDOWED.values())]
    return Plot(axis, Axis(label), series, [*guides, *more])


def loops(start: Cosmology, choose: Chooser) -> View:
    """P31/P against k, at one cutoff."""
    theory, cutoff, window, redshift = _chosen(start, choose)
    k = np.geomspace(min(0.002, cutoff / 10), min(0.2, 0.98 * cutoff), 28)
    table = loop_table(theory, k.tolist(), cutoff=cutoff, window=window, redshift=redshift)
    ratios = {
        n: [row[f"P31_over_P11_{n}"] / table.sigma1_sq for row in table.rows] for n in UNWINDOWED
    }
    return View(
        [_plot(Axis("$k$ [$h$/Mpc]", "log"), k, ratios, r"$P_{31}/(\sigma_1^2 P_{11})$")],
        "How a long wave changes each operator's mean. Raise the cutoff, and both flatten onto "
        "their unwindowed values: a rescaling of the linear bias.",
        [limits_table(table)],
    )


def limits(start: Cosmology, choose: Chooser) -> View:
    """The counterterms against the cutoff."""
    theory, cutoff, window, redshift = _chosen(start, choose)

    def at(each: float) -> LoopTable:
        return loop_table(theory, [each / 10], cutoff=each, window=window, redshift=redshift)

    cutoffs = np.geomspace(_CUTOFFS[0], _CUTOFFS[-1], 36)
    tables = [at(each) for each in cutoffs]
    ratios = {n: [(each.alpha or {})[n] / each.sigma1_sq for each in tables] for n in UNWINDOWED}
    axis, here = Axis(r"cutoff $\Lambda$ [$h$/Mpc]", "log"), Guide(cutoff, "chosen", upright=True)
    return View(
        [_plot(axis, cutoffs, ratios, r"$\alpha/\sigma_1^2$", here)],
        "The counterterms at k = 0. They fall short of 68/21 and 136/63 by the modes that a long "
        "wave moves across the filter's edge, whose share shrinks as the spectrum steepens.",
        [limits_table(at(cutoff))],
    )


VIEWS = by_name(loops, limits)
