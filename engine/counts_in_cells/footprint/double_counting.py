"""One completeness from masks, randoms and weights, in which nothing is counted twice."""

import math
from dataclasses import dataclass, replace

import numpy as np

from engine.counts_in_cells.footprint.density_on_the_sky import Places, mismatch
from engine.errors import InputError


@dataclass(frozen=True)
class Factor:
    """Values (P,) that may multiply each pixel's completeness, and what to say if they do or do
    not.

    Once `applied`, a factor that is `certain` stays so whatever the galaxies' density.
    """

    values: np.ndarray
    applied: bool
    if_applied: str = ""
    if_not: str = ""
    certain: bool = False


def product(factors: dict[str, Factor]) -> np.ndarray:
    """The completeness (P,) that the applied factors give together, or (1,) if none is applied."""
    return math.prod((each.values for each in factors.values() if each.applied), start=np.ones(1))


def _relative(values: np.ndarray) -> np.ndarray:
    return values / values.mean()


def random_factors(densities: np.ndarray, weights: np.ndarray) -> dict[str, Factor]:
    """The density (P,) of the randoms in each pixel's field, and their mean weight (P,) in it."""
    evened = "The randoms' density differs between fields, so it is evened out."
    ignored = "The randoms' weights have no pattern on the sky that the galaxies follow."
    return {
        "fields": Factor(_relative(densities), applied=True, if_not=evened),
        "random weights": Factor(weights, applied=True, if_not=ignored),
    }


def mask_factor(mapped: np.ndarray, randoms: np.ndarray) -> Factor:
    """The masks' completeness, unless the weighted density of the `randoms` follows it already."""
    held = mismatch(_relative(randoms), _relative(mapped)) < 1
    said = "The randoms already follow the map, so it is counted once."
    return Factor(mapped, applied=not held, if_not=said, certain=True)


def weight_factors(
    weights: np.ndarray, mapped: np.ndarray, neighbours: np.ndarray, footprint: np.ndarray
) -> dict[str, Factor]:
    """1 over the mean of the galaxies' `weights` (N,) among each pixel's `neighbours` (P, K).

    The weights may already correct for the completeness that is `mapped` (N,) at the galaxies, or
    the `footprint` (P,) may already hold all that they say. The better match of the two is taken.
    """
    # Where neighbours agree, the nearest alone keeps the edges of patches sharp.
    scatter = np.mean((weights[neighbours[:, 0]] - weights[neighbours[:, 1]]) ** 2) / 2
    nearest = slice(1) if scatter < weights.var() / 3 else slice(None)

    def local(values: np.ndarray, among: slice = nearest) -> np.ndarray:
        return 1 / values[neighbours[:, among]].mean(axis=1)

    halves = (_relative(local(weights, slice(start, None, 2))) for start in (0, 1))
    in_footprint = mismatch(_relative(footprint), *halves)
    in_weights = mismatch(_relative(weights), _relative(1 / mapped))
    corrected = in_weights < min(1, in_footprint + 0.25)  # In a tie the weights are kept.
    applied = corrected or in_footprint >= 1
    said = "The footprint already holds the weights' completeness, so it is counted once."
    # They are certain, since the weights of close pairs rise with the density, and are right to.
    factors = {"weights": Factor(local(weights), applied=applied, if_not=said, certain=True)}
    if np.ptp(mapped) and applied:
        said = "The weights already correct for the map's completeness, so it is counted once."
        correction = local(weights * mapped) / local(weights)
        factors["correction"] = Factor(correction, applied=corrected, if_applied=said)
    return factors


def settle(
    factors: dict[str, Factor],
    areas: np.ndarray,
    blocks: np.ndarray,
    places: Places,
    randoms: float,
) -> tuple[np.ndarray, list[str]]:
    """The completeness (P,) that the galaxies allow, and sentences on what is left out or in doubt.

    Each factor is applied or dropped in turn, where the galaxies rule out what was presumed. Then
    randoms whose pattern the galaxies lack are refused. Such weights may be right all the same.

    Pixels with these observed `areas` are summed in `blocks` (P,), which are the `places`. That
    takes the noise out of the randoms, whose number is `randoms`, and out of the weights.
    """

    def in_blocks(some: dict[str, Factor]) -> np.ndarray:
        return np.bincount(blocks, areas * product(some)) / places.areas

    as_one_field = replace(places, fields=None)  # The fields' densities are among the factors.
    for name, factor in factors.items():
        is_fixed = factor.applied and factor.certain
        if np.ptp(factor.values) > 0.02 * factor.values.mean() and not is_fixed:
            other = factors | {name: replace(factor, applied=not factor.applied)}
            if as_one_field.prefer(in_blocks(other), in_blocks(factors)):
                factors = other

    # The galaxies rightly ignore the randoms' shot noise, and the weights' own scatter.
    faintest, whole = max(0.1, 2 * np.sqrt(len(places.areas) / randoms)), in_blocks(factors)
    if places.misfit(in_blocks({}), whole, faintest):
        raise InputError(
            "the galaxies do not follow the randoms' pattern on the sky, which would pass for "
            "clustering; check that they are this catalogue's randoms, and that the two are not "
            "swapped"
        )
    sentences = [each.if_applied if each.applied else each.if_not for each in factors.values()]
    others = {name: each for name, each in factors.items() if name not in ("weights", "correction")}
    if places.misfit(whole / in_blocks(others), whole, faintest):
        sentences.append(
            "Check the weights: the density on the sky does not go as 1 over them, which is right "
            "only if they make up for crowding."
        )
    return product(factors), [*filter(None, sentences)]
