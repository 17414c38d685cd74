"""The description of a file, and the ranges of its quantities."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from engine.data import Particles
from engine.errors import InputError
from engine.formats.metadata.units import Unit


@dataclass(frozen=True)
class Range:
    """The least, greatest and mean finite value of a quantity, and how many are not finite."""

    name: str
    unit: str
    min: float
    max: float
    mean: float
    missing: int


class Ranges:
    """Ranges of named quantities, over any number of chunks."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], list[tuple[float, ...]]] = {}

    def add(self, name: str, unit: str, values: np.ndarray | None) -> "Ranges":
        """Take in more values of a quantity, if there are any."""
        if values is not None:
            values = np.ascontiguousarray(values)
            good = values if (finite := np.isfinite(values)).all() else values[finite]
            ends = (good.min(), good.max()) if good.size else (np.nan, np.nan)
            row = (*ends, good.sum(dtype=float), good.size, values.size - good.size)
            self._rows.setdefault((name, unit), []).append(row)
        return self

    def add_points(self, points: Particles) -> None:
        """Take in more positions and velocities."""
        for axis, name in enumerate("xyz"):
            self.add(name, "Mpc/h", points.positions[:, axis])
        if points.velocities is not None:
            for axis, name in enumerate(("vx", "vy", "vz")):
                self.add(name, "km/s", points.velocities[:, axis])

    def __iter__(self) -> Iterator[Range]:
        for (name, unit), rows in self._rows.items():
            low, high, total, count, missing = np.array(rows, float).T
            mean = total.sum() / count.sum() if count.any() else np.nan
            least, most = float(np.fmin.reduce(low)), float(np.fmax.reduce(high))
            yield Range(
                name, unit, min=least, max=most, mean=float(mean), missing=int(missing.sum())
            )


@dataclass(frozen=True)
class Memory:
    """The bytes that measuring one such realisation takes, at the usual cutoffs for its box."""

    bytes: float
    cutoffs: list[float]
    mesh: int


@dataclass(kw_only=True)
class Inspection:
    """A file and its other parts. `count` is of particles, rows, cells, modes or polygons.

    `box` is in Mpc/h. `origins` says where facts came from, `headings` names a table's columns or
    an HDF5 file's meshes, and `columns` are those that would be used. `problems` stop a run.
    It is filled in as the file is read.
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
    ranges: list[Range] = field(default_factory=list)
    memory: Memory | None = None
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def cause_of(error: InputError, path: Path) -> str:
    """An error's message, without the file's name in front."""
    return str(error).removeprefix(f"{path}: ")
