"""Loop integrals and published fits as tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from biastui.present.numbers import cell, numbers_table
from biastui.present.parts import Paragraph, Part, Row, Table

if TYPE_CHECKING:
    from engine.cosmology.bias_table import BiasTable
    from engine.perturbation.loop_table import LoopTable

UNWINDOWED = {"delta2": ("68/21", 68 / 21), "s2": ("136/63", 136 / 63)}

_MATTER = ("k", "P11", "P22_matter", "P13_matter", "P1loop_matter", "P_hm")


def limits_table(result: "LoopTable") -> Table:
    """Each counterterm, beside what it would be with no window."""
    rows: list[Row] = []
    for name, (fraction, value) in UNWINDOWED.items():
        alpha, variance = (result.alpha or {})[name], result.sigma1_sq
        numbers = (cell(each, ".6g") for each in (alpha, variance, alpha / variance))
        rows.append([name, *numbers, f"{fraction} = {value:.6g}"])
    return Table(["", "alpha", "sigma1^2", "alpha/sigma1^2", "unwindowed"], rows)


def loop_tables(result: "LoopTable") -> Iterator[Part]:
    """The loops at each k, then their limits."""
    if result.cutoff is None:
        matter = {key: key for key in result.rows[0] if key in _MATTER}
        yield numbers_table(result.rows, matter, ".5g")
    keys = [key for key in result.rows[0] if key not in ("Lambda", *_MATTER[2:])]
    headings = {key: key.replace("_over_P11", "/P11").replace("_", " ") for key in keys}
    yield numbers_table(result.rows, headings, ".5g")
    yield limits_table(result) if result.alpha else f"sigma1^2 = {result.sigma1_sq:.6g}"
    if result.b1R is not None:
        yield f"b1R = {result.b1R:.6g}, with the unwindowed coefficients"
    yield Paragraph(
        "k in h/Mpc, spectra in (Mpc/h)^3. The operators carry no factors of 1/2.", "dim"
    )


def bias_tables(result: "BiasTable") -> Iterator[Part]:
    """The fits, and their convention."""
    headings = {
        "mass": "mass\n[Msun/h]",
        "nu": "peak\nheight",
        "b1": "b1\nTinker 2010",
        "b2_lazeyras2016": "b2\nLazeyras 2016",
        "b2_hoffmann2017": "b2\nHoffmann 2017",
        "bs2_local_lagrangian": "bs2\nLagrangian",
    }
    yield numbers_table(result.rows, headings, ".4g")
    yield Paragraph(f"z = {result.redshift:g}. {result.convention}", "dim")
