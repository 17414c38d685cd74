"""A catalogue's footprint, with all that its weights, columns and failures say of completeness."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from engine.counts_in_cells.footprint.completeness import density_slope, radial_part, success_rate
from engine.counts_in_cells.footprint.mapping import Footprint
from engine.formats.surveys.weight_columns import is_a_completeness, is_a_weight
from engine.workflows.survey.cuts import CutCatalogue

Mapper = Callable[[np.ndarray | None], Footprint]
"""Makes the footprint, given the galaxies' weights."""


@dataclass(frozen=True)
class Completeness:
    """A footprint, the part (N,) of any weights that runs with distance, and their sources."""

    footprint: Footprint
    radial_weights: np.ndarray | None
    used: list[str]


@dataclass(frozen=True)
class _Suspect:
    """What may be a further completeness (N,), and any column that it is from.

    The density must follow it with a slope over a half, and under the `steepest`.
    """

    name: str
    column: str | None
    completeness: np.ndarray
    steepest: float = np.inf


def _suspects(catalogue: CutCatalogue) -> Iterator[_Suspect]:
    for name, column in catalogue.galaxies.columns.items():
        known = np.isfinite(column) & (column > 0)
        if not known.any():
            continue
        values = np.where(known, column, np.median(column[known]))
        if is_a_weight(name):
            yield _Suspect(f"1/{name}", name, 1 / values)
        # Some catalogues call their completeness a weight.
        if is_a_completeness(name) or (is_a_weight(name) and values.max() <= 1):
            yield _Suspect(name, name, values / max(values.max(), 1))
    # If spurious targets fail evenly, success follows the true density, but far more gently.
    if (rate := success_rate(catalogue.galaxies.directions, catalogue.failed)) is not None:
        yield _Suspect("the local rate of successful redshifts", None, rate, steepest=2)


def weighted_footprint(
    catalogue: CutCatalogue, distances: np.ndarray, fields: np.ndarray, mapper: Mapper
) -> Completeness:
    """Apply a catalogue's weights, and whatever else its density on the sky is found to follow.

    `distances` (N,) are the galaxies', and `fields` (N,) are numbered from 0.
    """
    galaxies = catalogue.galaxies

    def applying(weights: np.ndarray | None, used: list[str]) -> Completeness:
        if weights is None:
            return Completeness(mapper(None), None, used)
        radial = np.empty(len(weights))
        for rows in (fields == each for each in np.unique(fields)):
            radial[rows] = radial_part(galaxies.directions[rows], distances[rows], weights[rows])
        return Completeness(mapper(weights / radial), radial, used)

    weights, source = galaxies.weights, galaxies.weights_from or "those given"
    found = applying(weights, [] if weights is None else [f"The galaxies' weights: {source}."])
    suspects = list(_suspects(catalogue))
    idle = dict.fromkeys(each.column for each in suspects if each.column)
    for suspect in suspects:
        inside, shares = found.footprint.inside, found.footprint.shares
        if 0.5 < density_slope(suspect.completeness[inside], shares[inside]) < suspect.steepest:
            weights = (1 if weights is None else weights) / suspect.completeness
            said = f"The density on the sky follows {suspect.name}, so that is a completeness."
            found = applying(weights, [*found.used, said])
            idle.pop(suspect.column or "", None)
    if idle:
        found.used.append(
            f"Not used, since the density shows no further trend with it: {', '.join(idle)}."
        )
    return found
