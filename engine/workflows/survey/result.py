"""What a survey's jobs return. Field names are the keys of the JSON."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.choices import Estimator
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.biasing.results import CellBias
from engine.counts_in_cells.sample import SampleKeys, Selection

CONVENTION = (
    "b_hat = <delta_g delta>/<delta^2> and b_tilde^2 = <delta_g^2>/<delta^2>, with every average "
    "stopped at delta_max; the nonlinearity is b_tilde/b_hat."
)


@dataclass(frozen=True)
class SurveyResult:
    """One row of `results` for each of the `samples` and each radius."""

    results: list[CellBias]
    samples: list[Selection]
    estimator: Estimator
    matter: str
    space: str
    cosmology: Cosmology
    seed: int
    warnings: list[str]
    convention: str = CONVENTION


@dataclass(frozen=True)
class CellCounts(SampleKeys):
    """histogram[N] is the number of spheres that hold N points, and `mean` their mean count."""

    radius: float
    mean: float
    histogram: np.ndarray
    spheres: int
    independent: float


@dataclass(frozen=True)
class CountsResult:
    """One row of `cells` for each of the `samples` and each radius."""

    cells: list[CellCounts]
    samples: list[Selection]
    warnings: list[str]


@dataclass(frozen=True)
class MockReport:
    """The study that was written, and how many pairs it has."""

    study: Path
    pairs: int
    warnings: list[str]
