"""The completeness that a catalogue's weights, other columns and failed redshifts give."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.counts_in_cells.catalogue.cuts import CutCatalogue
from engine.counts_in_cells.directions import nearest, tree_of
from engine.counts_in_cells.footprint.mapping import Footprint
from engine.counts_in_cells.selection.distance_steps import running_mean

LEAST_IN_A_MEAN = 16
_LEAST_CONTRAST = 0.02  # rms; a completeness that varies less adds under 0.0004 to a variance

_NEIGHBOURS = np.array([4, 16, 64, 256])
_LEAST_RATE = 1 / 64
_TRIED, _BLOCK = 20_000, 1_000_000  # targets that choose among those; neighbours held at a time


@dataclass(frozen=True)
class Suspect:
    """Values (N,) at the galaxies that may be a further completeness, and any column they are from.

    They are used if dln(density)/dln(completeness) is over a half, and under the `steepest`.
    """

    name: str
    column: str | None
    completeness: np.ndarray
    steepest: float = np.inf


def weighted_footprint(
    catalogue: CutCatalogue,
    distances: np.ndarray,
    fields: np.ndarray,
    suspects: Sequence[Suspect],
    mapper: Callable[[np.ndarray | None], Footprint],
) -> Footprint:
    """Apply a catalogue's weights, and whatever else its density on the sky is found to follow.

    `distances` (N,) are the galaxies', in Mpc/h, and their `fields` (N,) are numbered from 0. The
    `suspects` are tried in turn, and then the local rate of successful redshifts. `mapper` makes
    the footprint from the angular part (N,) of any weights.
    """
    galaxies = catalogue.galaxies

    def applying(weights: np.ndarray | None) -> Footprint:
        if weights is None:
            return mapper(None)
        radial = np.empty(len(weights))
        for rows in (fields == each for each in np.unique(fields)):
            radial[rows] = _radial_part(galaxies.directions[rows], distances[rows], weights[rows])
        return replace(mapper(weights / radial), radial_weights=radial)

    weights, source = galaxies.weights, galaxies.weights_from or "those given"
    found, used = (
        applying(weights),
        [] if weights is None else [f"The galaxies' weights: {source}."],
    )
    # If spurious targets fail evenly, success follows the true density, but far more gently.
    if (rate := success_rate(galaxies.directions, catalogue.failed)) is not None:
        name = "the local rate of successful redshifts"
        suspects = [*suspects, Suspect(name, column=None, completeness=rate, steepest=2)]
    idle = dict.fromkeys(each.column for each in suspects if each.column)
    for suspect in suspects:
        slope = _density_slope(suspect.completeness[found.inside], found.shares[found.inside])
        if 0.5 < slope < suspect.steepest:
            weights = (1 if weights is None else weights) / suspect.completeness
            found = applying(weights)
            used.append(
                f"The density on the sky follows {suspect.name}, so that is a completeness."
            )
            idle.pop(suspect.column or "", None)
    if idle:
        used.append(
            f"Not used, since the density shows no further trend with it: {', '.join(idle)}."
        )
    return replace(found, used=used + found.used)


def _radial_part(directions: np.ndarray, distances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """b(r) at each galaxy, of mean 1, such that the weights are a(direction) b(r) on average.

    Each factor is found in turn from the weights over the other. Clustering puts the galaxies at
    one distance in a few directions, so a plain mean would show an angular pattern as a radial one.
    """
    radial = np.ones(len(weights))
    if np.ptp(weights) == 0:
        return radial
    neighbours = nearest(directions, directions, 8)[1]
    for _ in range(4):
        angular = (weights / radial)[neighbours].mean(axis=1)
        radial = np.interp(distances, *running_mean(distances, weights / angular, LEAST_IN_A_MEAN))
    return radial / radial.mean()


def success_rate(good: np.ndarray, failed: np.ndarray) -> np.ndarray | None:
    """The local share of redshifts that succeed, in each `good` direction (N, 3), if it varies.

    It is a target's fate as its neighbours predict it, for the number of them that predicts best.
    Failures that strike at random predict nothing, and leave no rate.
    """
    targets, mean = np.vstack([good, failed]), len(good) / (len(good) + len(failed))
    if 1 - mean < _LEAST_CONTRAST**2 or len(targets) <= _NEIGHBOURS[-1]:
        return None
    tree = tree_of(targets)
    offsets = (np.arange(len(targets)) < len(good)) - mean

    def around(directions: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """The mean offsets (N, numbers) among each of these numbers of neighbours."""
        means = []
        for block in np.array_split(directions, len(directions) * numbers[-1] // _BLOCK + 1):
            others = tree.query(block, numbers[-1] + 1)[1][:, 1:]
            means.append(np.cumsum(offsets[others], axis=1)[:, numbers - 1] / numbers)
        return np.vstack(means)

    some = slice(None, None, len(targets) // _TRIED + 1)
    means = around(targets[some], _NEIGHBOURS)
    slopes = np.clip(offsets[some] @ means / np.maximum((means**2).sum(axis=0), 1e-300), 0, 1)
    best = np.argmax(spreads := slopes * means.std(axis=0))
    if spreads[best] < _LEAST_CONTRAST * mean:
        return None
    probes = good[:: max(1, _NEIGHBOURS[best] // 32)]  # A mean of many changes slowly.
    local = around(probes, _NEIGHBOURS[[best]])[nearest(probes, good)[1], 0]
    return np.maximum(mean + slopes[best] * local, _LEAST_RATE)


def _density_slope(completeness: np.ndarray, shares: np.ndarray) -> float:
    """dln(density)/dln(completeness) on the sky, between where a supposed one is low and high.

    `shares` (N,) is the area, times the completeness known so far, that is nearest to each galaxy.
    The slope is 1 for a further completeness, and 0 for one that the galaxies ignore or that
    hardly varies.
    """
    mean = np.average(completeness, weights=shares)
    if np.average((completeness / mean - 1) ** 2, weights=shares) < _LEAST_CONTRAST**2:
        return 0.0
    halves = completeness > mean, completeness <= mean
    densities = [half.sum() / shares[half].sum() for half in halves]
    levels = [np.average(completeness[half], weights=shares[half]) for half in halves]
    return float(np.log(densities[0] / densities[1]) / np.log(levels[0] / levels[1]))
