"""Several masks laid over one another, with the meaning that the galaxies give to each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from engine.counts_in_cells.directions import nearest, surface_density
from engine.counts_in_cells.footprint.density_on_the_sky import Places, mismatch
from engine.counts_in_cells.footprint.mapping import empty_angle
from engine.counts_in_cells.footprint.masks import Mask, inside_masks
from engine.counts_in_cells.footprint.sky_map import blank_map
from engine.errors import InputError

Use = Literal["area", "completeness", "repeat"]
"""A mask's weights are ignored, or multiplied in, or used only where no other's are."""

_MOST_POINTS = 100_000  # of the galaxies, which are plenty to judge by
_NEIGHBOURS, _THINNING = 8, 8  # so the local density is that among about 64 galaxies
_LEAST_EXPECTED = 30  # galaxies, in an area that is to be called empty
_EMPTY = 1 / 3  # of the galaxies expected
_MOSTLY = 0.8  # of a footprint's galaxies, for maps to describe the same area


@dataclass(frozen=True)
class Layer:
    """A mask with its file's name. `whole` is the weight of a complete area.

    A mask is `graded` if its weights may say more than where it lies.
    """

    name: str
    mask: Mask
    whole: float
    graded: bool
    use: Use


def places_around(
    galaxies: np.ndarray,
    limits: Sequence[Mask],
    randoms: np.ndarray | None,
    fields: np.ndarray | None,
) -> tuple[Places, np.ndarray]:
    """Galaxies, and directions spread evenly around them, within some limits and any randoms.

    Also returns how many galaxies each direction should stand for, by the density around it. That
    density shares in the clustering, so a void is not taken for a hole.
    """
    rng = np.random.default_rng(0)
    rows = np.sort(rng.permutation(len(galaxies))[:_MOST_POINTS])
    galaxies, density = galaxies[rows], surface_density(galaxies[rows])
    sky = blank_map(galaxies, np.sqrt(0.5 / density), empty_angle(density))
    probes = sky.directions(offsets=rng.random((2, len(sky.values))))
    distances, closest = nearest(galaxies, probes, within=empty_angle(density))
    near = np.isfinite(distances)
    probes, closest = probes[near], closest[near]
    few = rng.permutation(galaxies)[:: _THINNING if len(galaxies) > 1000 else 1]
    reach = nearest(few, probes, min(_NEIGHBOURS, len(few)))[0][:, -1]
    directions, none = np.vstack([galaxies, probes]), np.zeros(len(galaxies))
    areas = np.append(none, sky.solid_angles(probes))
    expected = areas / np.append(none + 1, reach) ** 2
    kept = inside_masks(directions, limits)
    if randoms is not None:
        some = randoms[:: len(randoms) // (5 * _MOST_POINTS) + 1]
        within = empty_angle(surface_density(some), 6)
        kept &= np.isfinite(nearest(some, directions, within=within)[0])
    labels = None if fields is None else np.append(fields[rows], fields[rows][closest])
    counts = np.where(areas == 0, 1.0, 0.0)
    return Places(directions, counts, areas, labels).within(kept), expected[kept]


def is_empty(places: Places, expected: np.ndarray, part: np.ndarray, whole: np.ndarray) -> bool:
    """Whether part of a whole footprint has too few of its galaxies to have been observed."""
    due = expected[part].sum() / max(expected[whole].sum(), 1e-300) * places.counts[whole].sum()
    return bool(due >= _LEAST_EXPECTED and places.counts[part].sum() < _EMPTY * due)


def _combined(
    layers: Sequence[Layer], values: Iterable[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """A label for the set of layers that cover each direction, 0 for none; and the completeness."""
    codes = np.random.default_rng(0).integers(1, 1 << 48, len(layers))
    labels, completeness, mapped = np.array(0), np.array(1.0), np.array(False)
    for layer, code, value in zip(layers, codes, values, strict=True):
        labels = labels + code * (value > 0)
        counted = (value > 0) & (layer.use != "area") & ~(mapped & (layer.use == "repeat"))
        completeness = completeness * np.where(counted, value / layer.whole, 1)
        mapped = mapped | counted
    return labels, completeness


@dataclass(frozen=True)
class Overlay:
    """The union of some layers, less the overlaps that are `dropped`, times their completeness."""

    layers: Sequence[Layer]
    dropped: Sequence[int] = ()

    def __call__(self, directions: np.ndarray) -> np.ndarray:
        """The completeness in each direction (N, 3)."""
        labels, found = _combined(self.layers, (each.mask(directions) for each in self.layers))
        return np.where(np.isin(labels, [0, *self.dropped]), 0.0, found)


def overlay(
    layers: Sequence[Layer], places: Places, expected: np.ndarray, *, alone: bool
) -> Overlay:
    """Drop the overlaps of some layers that hold no galaxies, and settle each one's use.

    If they are `alone` in describing the completeness, a map that the galaxies follow neither fully
    nor at all is refused.
    """
    pairs = [(layer, layer.mask(places.directions)) for layer in layers]
    pairs.sort(key=lambda pair: -_contrast(pair[1]))  # A map comes before any that it may hold.
    layers, values = [layer for layer, _ in pairs], [value for _, value in pairs]
    labels, _ = _combined(layers, values)
    dropped = [*_unmapped(layers, values, labels, places.counts)]
    for label in np.unique(labels[labels > 0]):
        if is_empty(places, expected, labels == label, labels > 0):
            dropped.append(label)
    kept = ~np.isin(labels, [0, *dropped])
    if not any(layer.graded for layer in layers) or not places.counts[kept].any():
        return Overlay(layers, dropped)
    places, values = places.within(kept), [value[kept] for value in values]
    layers = _settled(_without_repeats(layers, values), values, places)
    if alone:
        _require_fit(layers, values, places)
    return Overlay(layers, dropped)


def _contrast(values: np.ndarray) -> float:
    return float(np.log(values[values > 0]).std()) if values.any() else 0.0


def _unmapped(
    layers: Sequence[Layer], values: Sequence[np.ndarray], labels: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Labels of the scraps of a footprint that a completeness map of the same area leaves out."""
    mapped = np.zeros(len(labels), bool)
    for layer, value in zip(layers, values, strict=True):
        mapped |= (value > 0) & (layer.use != "area")
    kept = mapped.copy()
    for value in values:
        if counts[mapped & (value > 0)].sum() <= _MOSTLY * counts[value > 0].sum():
            kept |= value > 0
    return np.unique(labels[~kept & (labels > 0)])


def _without_repeats(layers: Sequence[Layer], values: Sequence[np.ndarray]) -> list[Layer]:
    """Mark each map that says again, where they overlap, what those before it say."""
    found, mapped = list(layers), np.zeros(len(values[0]), bool)
    for index, (layer, value) in enumerate(zip(layers, values, strict=True)):
        if layer.use == "area":
            continue
        if (shared := mapped & (value > 0)).any():
            before = np.log(_combined(found[:index], values[:index])[1][shared])
            own = np.log(value[shared] / layer.whole)
            if np.allclose(before, own, atol=0.01) or mismatch(before, own) < 1:
                found[index] = replace(layer, use="repeat")
        mapped |= value > 0
    return found


def _settled(layers: list[Layer], values: Sequence[np.ndarray], places: Places) -> list[Layer]:
    """Change a layer's use only if the galaxies rule out the one that its weights suggest."""
    uses: tuple[Use, ...] = ("area", "completeness")
    for index in reversed(range(len(layers))):
        for use in uses if layers[index].graded else ():
            if use == layers[index].use:
                continue
            other = [*layers[:index], replace(layers[index], use=use), *layers[index + 1 :]]
            if places.prefer(_combined(other, values)[1], _combined(layers, values)[1]):
                layers = other
    return layers


def _require_fit(layers: Sequence[Layer], values: Sequence[np.ndarray], places: Places) -> None:
    """Refuse a map whose weights the galaxies follow neither fully nor at all."""
    completeness = _combined(layers, values)[1]
    for layer, value in zip(layers, values, strict=True):
        if not layer.graded or not value.any():
            continue
        factor = np.where(value > 0, value, np.median(value[value > 0]))
        if excess := places.misfit(factor, completeness):
            power = excess if layer.use == "area" else 1 + excess
            raise InputError(
                f"the galaxies' density varies as the weights in {layer.name} to the power "
                f"{power:.1f}, where a completeness would give 1 and a plain footprint 0. That "
                "would pass for clustering; give a map of the completeness itself, or the "
                "galaxies' weights"
            )
