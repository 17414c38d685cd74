"""Slices through the first realisation."""

import numpy as np

from biastui.present.plots import Picture, literal
from biastui.present.suite.choices import OPERATORS
from biastui.present.view import Chooser, NothingToShowError, View
from engine.operators.slices import PLANES, planes_of
from engine.workflows.suite.opened import OpenedSuite


def slices(opened: OpenedSuite, choose: Chooser) -> View:
    """A tracer and each operator in one plane."""
    stored = opened.fields
    cutoffs = [each.cutoff for each in opened.result.alpha if each.cutoff <= stored.reach]
    if not cutoffs:
        raise NothingToShowError("the box is too large for its fields to be kept at these cutoffs")
    cutoff = choose.among("cutoff", "c", cutoffs, len(cutoffs) // 2, sweeps=True)
    heights = {f"{stored.box * plane / PLANES:.4g}": plane for plane in range(PLANES)}
    plane = choose.one("z", "z", heights, label="slice z")
    tracer = (
        choose.one("tracer", "t", {n: n for n in stored.tracers}, -1) if stored.tracers else None
    )
    planes = planes_of(stored, tracer, cutoff)
    titles = OPERATORS | ({"tracer": literal(tracer)} if tracer else {})
    pictures = {}
    for name, values in planes.items():
        reach = float(np.quantile(abs(values), 0.995)) or 1
        option = name if name in OPERATORS else "tracer"
        pictures[option] = Picture(titles[name], values[..., plane], stored.box, reach)
    singly = {name: [picture] for name, picture in pictures.items()}
    shown = choose.one("field", "f", {"all": list(pictures.values()), **singly})
    return View(
        shown,
        f"Realisation {stored.realisation}, {stored.box:g} Mpc/h across, with only the waves below "
        f"{cutoff:g} h/Mpc. Each field has mean zero; red is above it and blue below.",
    )
