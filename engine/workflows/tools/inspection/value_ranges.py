"""The ranges of quantities that are read in chunks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.data import Particles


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
