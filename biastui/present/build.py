"""Making a view by name, with the command that makes it again."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import get_args

import numpy as np

from biastui.present.plots import Plot, Scale
from biastui.present.sections import SECTION_OF, SECTIONS
from biastui.present.view import Chooser, View
from engine.cosmology.parameters import Cosmology
from engine.errors import InputError
from engine.workflows.job import Opened
from engine.workflows.suite.opened import OpenedSuite

_SCALES: dict[str, Scale | None] = {"auto": None} | {each: each for each in get_args(Scale)}


def names_for(kind: str | None) -> list[str]:
    """The views of a kind of study; a suite's include the theory."""
    kinds = (kind, None) if kind == "suite" else (kind,)
    return [
        view for section in SECTIONS.values() if section.kind in kinds for view in section.views
    ]


def _made(name: str, opened: Opened | None, choose: Chooser) -> View:
    """Call a view's function. Only the figures of its own job are imported."""
    match SECTIONS[SECTION_OF[name]].kind:
        case None:
            from biastui.present.theory import figures as theory

            return theory.VIEWS[name](opened.result.cosmology if opened else Cosmology(), choose)
        case "suite" if isinstance(opened, OpenedSuite):
            from biastui.present.suite import figures as suite

            return suite.VIEWS[name](opened, choose)
        case "survey" if opened and opened.kind == "survey":
            from biastui.present.survey import figures as survey

            return survey.VIEWS[name](opened.result, choose)
        case "halos" if opened and opened.kind == "halos":
            from biastui.present.halos import figures as halos

            return halos.VIEWS[name](opened.result, choose)
        case kind:
            raise InputError(f"the view {name} needs a study of kind {kind}")


def build(name: str, opened: Opened | None, wanted: Mapping[str, str], *, strict: bool) -> View:
    """A view with the wanted choices. If `strict`, one that it does not offer is refused."""
    if name not in SECTION_OF:
        raise InputError(f"no view is called {name!r}; choose from {', '.join(SECTION_OF)}")
    choose = Chooser(wanted, strict=strict)
    with np.errstate(all="ignore"):  # what is not finite is not drawn
        view = _made(name, opened, choose)
    plots = [each for each in view.panels if isinstance(each, Plot) and not each.y.names]
    scalable = len(plots) == len(view.panels) and not view.chain
    if scalable and (scale := choose.one("scale", "l", _SCALES, label="y axis")):
        view = replace(view, panels=[replace(p, y=replace(p.y, scale=scale)) for p in plots])
    offered = [choice.name for choice in choose.choices]
    if strict and (unknown := set(wanted) - set(offered)):
        raise InputError(f"the view {name} has no {unknown.pop()!r}; it has {', '.join(offered)}")
    words = ["biastui", "report", *([str(opened.study.path)] if opened else []), "--view", name]
    for choice in choose.choices:
        if choice.value != choice.default:
            words += ["--set", f"{choice.name}={choice.value}"]
    states_convention = SECTIONS[SECTION_OF[name]].kind in ("suite", "survey")
    convention = opened.result.convention if opened and states_convention else ""
    return replace(
        view, name=name, choices=choose.choices, command=shlex.join(words), convention=convention
    )


def sweep(name: str, opened: Opened | None, fixed: Mapping[str, str]) -> Iterator[View]:
    """A view for every option of each choice that it sweeps and that is not fixed."""
    view = build(name, opened, fixed, strict=True)
    free = [choice for choice in view.choices if choice.sweeps and choice.name not in fixed]
    if not free:
        yield view
        return
    for option in free[0].options:
        yield from sweep(name, opened, {**fixed, free[0].name: option})
