"""The description of a file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from engine.errors import InputError
from engine.formats.metadata.units import Unit
from engine.workflows.tools.inspection.value_ranges import Range


@dataclass(frozen=True)
class Memory:
    """The bytes that measuring one such realisation takes, at the usual cutoffs for its box."""

    bytes: float
    cutoffs: list[float]
    mesh: int


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """A file and its other parts. `count` is of particles, rows, cells, modes or polygons.

    `box` is in Mpc/h. `origins` says where facts came from, `headings` names a table's columns or
    an HDF5 file's meshes, and `columns` are those that would be used. `problems` stop a run.
    """

    path: Path
    format: str
    kind: str
    count: int | None = None
    box: float | None = None
    redshift: float | None = None
    files: int = 1
    bytes: int = 0
    cosmology: Mapping[str, float] = field(default_factory=dict)
    units: Mapping[str, Unit] = field(default_factory=dict)
    origins: Mapping[str, str] = field(default_factory=dict)
    facts: Mapping[str, float | str] = field(default_factory=dict)
    headings: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    ranges: Sequence[Range] = ()
    memory: Memory | None = None
    problems: Sequence[str] = ()
    warnings: list[str] = field(default_factory=list)

    def adding(
        self,
        *,
        ranges: Iterable[Range] = (),
        problems: Iterable[str] = (),
        warnings: Iterable[str] = (),
    ) -> "Inspection":
        """The same description, with more ranges, problems or warnings."""
        return replace(
            self,
            ranges=[*self.ranges, *ranges],
            problems=[*self.problems, *problems],
            warnings=[*self.warnings, *warnings],
        )


def cause_of(error: InputError, path: Path) -> str:
    """An error's message, without the file's name in front."""
    return str(error).removeprefix(f"{path}: ")
