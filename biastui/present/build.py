"""Making a view by name, with the command that makes it again."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib import import_module

import numpy as np

from biastui.present.plots import Plot, Scale
from biastui.present.sections import SECTION_OF, SECTIONS
from biastui.present.view import Chooser, View
from engine.errors import InputError
from engine.workflows.job import Opened

_SCALES: dict[str, Scale | None] = {
    "auto": None,
    "linear": "linear",
    "log": "log",
    "symlog": "symlog",
}


class NothingToShowError(InputError):
    """A view that this result has no data for. A report leaves it out."""


def names_for(kind: str | None) -> list[str]:
    """The views of a kind of study; a suite's include the theory."""
    kinds = (kind, None) if kind == "suite" else (kind,)
    return [
        view for section in SECTIONS.values() if section.kind in kinds for view in section.views
    ]


def build(name: str, opened: Opened | None, wanted: Mapping[str, str], *, strict: bool) -> View:
    """A view with the wanted choices. If `strict`, one that it does not offer is refused."""
    if name not in SECTION_OF:
        raise InputError(f"no view is called {name!r}; choose from {', '.join(SECTION_OF)}")
    kind = SECTIONS[SECTION_OF[name]].kind
    if kind and (opened is None or opened.kind != kind):
        raise InputError(f"the view {name} needs a study of kind {kind}")
    choose = Chooser(wanted, strict=strict)
    module = f"suite.{SECTION_OF[name]}" if kind == "suite" else f"{kind or 'theory'}.figures"
    with np.errstate(all="ignore"):  # what is not finite is not drawn
        view = getattr(import_module(f"biastui.present.{module}"), name)(opened, choose)
    scalable = not view.chain and all(isinstance(p, Plot) and not p.y.names for p in view.panels)
    if scalable and (scale := choose.one("scale", "l", _SCALES, label="y axis")):
        view = replace(view, panels=[replace(p, y=replace(p.y, scale=scale)) for p in view.panels])
    offered = [choice.name for choice in choose.choices]
    if strict and (unknown := set(wanted) - set(offered)):
        raise InputError(f"the view {name} has no {unknown.pop()!r}; it has {', '.join(offered)}")
    words = ["biastui", "report", *([str(opened.study.path)] if opened else []), "--view", name]
    for choice in choose.choices:
        if choice.value != choice.default:
            words += ["--set", f"{choice.name}={choice.value}"]
    convention = getattr(opened and opened.result, "convention", "") * bool(kind)
    return replace(
        view, name=name, choices=choose.choices, command=shlex.join(words), convention=convention
    )


def sweep(name: str, opened: Opened | None, fixed: Mapping[str, str]) -> Iterator[View]:
    """A view for every option of each choice that it sweeps and that is not fixed."""
    view = build(name, opened, fixed, strict=True)
    free = [choice for choice in view.choices if choice.sweeps and choice.name not in fixed]
    if not free:
        yield view
    for option in free[0].options if free else ():
        yield from sweep(name, opened, {**fixed, free[0].name: option})
