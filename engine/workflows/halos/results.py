"""What `halos predict`, `measure` and `populate` return. docs/halos.md describes each field."""

from dataclasses import dataclass, field
from pathlib import Path

from engine.cosmology.parameters import Cosmology
from engine.excursion_set.box_means import BoxMean
from engine.excursion_set.statistics import AbundanceRow, CountStatistics
from engine.formats.calibration import Calibration
from engine.formats.halo_writers import Output


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """`rows` for each overdensity and mass, and `bins` for each overdensity and mass bin."""

    rows: list[dict[str, float]]
    bins: list[dict[str, float | str]]
    redshift: float
    cell_size: float
    cell_mass: float
    warnings: list[str]
    convention: str = (
        "Masses are in Msun/h and cells in comoving Mpc/h. delta_h = b0 + b1 delta + b2 delta^2/2, "
        "with the half; bias = delta_h/delta has a pole at delta = 0."
    )


@dataclass(frozen=True, kw_only=True)
class HaloResult:
    """A measurement, with one row of `counts` for each cell size and mass bin."""

    counts: list[CountStatistics]
    mass_function: list[AbundanceRow]
    calibration: Calibration
    box: float
    redshift: float
    cosmology: Cosmology
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class Population:
    """The grids that were filled, and how their means compare with the global mass function."""

    bins: list[BoxMean]
    output: Output
    side: int
    cell_size: float
    seed: int
    out: Path | None = None
    files: list[Path] = field(default_factory=list)
    warnings: list[str]
