"""What every kind of study may say. Each job's own keys are in its package of workflows."""

from dataclasses import dataclass, field, fields, make_dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from engine.cosmology.parameters import Cosmology, require_in_range
from engine.formats.keys import EVERY_KEY, SourceKeys
from engine.keys import POSITIVE, Rule, Table, key

BOX_HELP = "Side of the box, Mpc/h, if the files do not say."
REDSHIFT_HELP = "Redshift of the output, if the files do not say."


def _rising(values: list[float]) -> list[float]:
    if not all(low < high for low, high in pairwise(values)):
        raise ValueError("each edge must be larger than the one before")
    return values


def _printable(name: str) -> str:
    if not name.isprintable():
        raise ValueError("a name must be one line of printable characters")
    return name


Positive = Annotated[float, POSITIVE]
Text = Annotated[str, Rule(min_length=1)]
Name = Annotated[str, Rule(after=_printable)]
Edges = Annotated[
    list[Annotated[float, Rule(ge=0)]], Rule(min_length=2, max_length=65, after=_rising)
]


@dataclass(frozen=True, kw_only=True)
class SourceTable(SourceKeys):
    """A file, and what it does not say about itself."""

    path: Text

    @property
    def description(self) -> dict[str, Any]:
        """The value of each of the `SourceKeys`, as a reader's `Hints` takes them."""
        return {name: vars(self)[name] for name in EVERY_KEY}


OR_PATH = Rule(before=lambda value: {"path": value} if isinstance(value, str) else value)
SourceOrPath = Annotated[SourceTable, OR_PATH]

_Parameters = make_dataclass(
    "_Parameters",
    [
        (each.name, float | None, field(default=None, metadata=each.metadata))
        for each in fields(Cosmology)
    ],
    bases=(Table,),
    frozen=True,
)


@dataclass(frozen=True, kw_only=True)
class CosmologyTable(_Parameters):  # type: ignore[misc, valid-type]
    """Any of the parameters of a `Cosmology`. Those left out are taken from the files."""

    power: str | None = None

    def __post_init__(self) -> None:
        require_in_range(self.stated)

    @property
    def stated(self) -> dict[str, float]:
        """The parameters that were given."""
        return {name: value for name, value in self.changed().items() if name != "power"}


@dataclass(frozen=True, kw_only=True)
class StudyTable(Table):
    """The keys that every kind of study has."""

    output: Text | None = None
    power: str | None = key(None, "Table of linear k and P(k), instead of CAMB's.", typed=Path)
    cosmology: CosmologyTable = field(default_factory=CosmologyTable)
    box: Positive | None = key(None, BOX_HELP)
