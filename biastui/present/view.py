"""A view, and the choices that it offers."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from biastui.present.parts import Table
from biastui.present.plots import Chain, Picture, Plot
from engine.errors import InputError

Value = TypeVar("Value")
Subject = TypeVar("Subject")


class NothingToShowError(InputError):
    """A view that this result has no data for. A report leaves it out."""


@dataclass(frozen=True)
class Choice:
    """What was chosen among some options, and the key that steps through them.

    If it `sweeps`, a whole report makes the view once for each option. `name` is what --set
    calls it, and `label` what a screen or a page does.
    """

    name: str
    key: str
    options: Sequence[str]
    value: str
    default: str
    sweeps: bool
    label: str

    def stepped(self, step: int) -> str:
        """The next or the previous option."""
        return self.options[(self.options.index(self.value) + step) % len(self.options)]


@dataclass(frozen=True)
class View:
    """Panels, tables and a caption. On paper a `chain` is drawn as a corner plot instead.

    The last four fields are filled in by `build`.
    """

    panels: Sequence[Plot | Picture]
    caption: str
    tables: Sequence[Table] = ()
    chain: Chain | None = None
    name: str = ""
    choices: Sequence[Choice] = ()
    command: str = ""
    convention: str = ""


class Chooser:
    """Answers a view's questions from what is `wanted`, and records them.

    A wanted value that is not an option is refused if `strict`, and otherwise passed over.
    """

    def __init__(self, wanted: Mapping[str, str], *, strict: bool) -> None:
        self.wanted, self.strict, self.choices = wanted, strict, list[Choice]()

    def one(
        self,
        name: str,
        key: str,
        options: Mapping[str, Value],
        default: int = 0,
        *,
        sweeps: bool = False,
        label: str = "",
    ) -> Value:
        """The value of one of the named options; `default` is a place among them."""
        usual = list(options)[default]
        wanted = self.wanted.get(name, usual)
        spellings = wanted, f"{_number(wanted):g}"  # so that 0.10 chooses 0.1
        value = next((each for each in options if each in spellings), None)
        if value is None:
            if self.strict:
                raise InputError(f"{name} must be one of {', '.join(options)}, not {wanted!r}")
            value = usual
        self.choices.append(Choice(name, key, [*options], value, usual, sweeps, label or name))
        return options[value]

    def among(
        self,
        name: str,
        key: str,
        values: Sequence[float],
        default: int = 0,
        *,
        sweeps: bool = False,
    ) -> float:
        """One of some numbers."""
        return self.one(name, key, {f"{v:g}": v for v in values}, default, sweeps=sweeps)

    def number(self, name: str, key: str, steps: Sequence[float], default: float) -> float:
        """Any finite number; the key goes through the `steps`."""
        wanted = _number(self.wanted.get(name, ""))
        values = sorted({float(f"{v:g}") for v in (*steps, default, wanted) if math.isfinite(v)})
        return self.among(name, key, values, values.index(float(f"{default:g}")))

    def switch(self, name: str, key: str, label: str, *, default: bool) -> bool:
        """On or off."""
        return self.one(name, key, {"off": False, "on": True}, int(default), label=label)


ViewFunction = Callable[[Subject, Chooser], View]


def by_name(*functions: ViewFunction[Subject]) -> dict[str, ViewFunction[Subject]]:
    """A table of the views of one kind of subject. Each view has the name of its function."""
    return {function.__name__: function for function in functions}


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
