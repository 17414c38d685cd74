"""Whether each mask file is a footprint, a completeness or a veto, and how several overlap.

The galaxies decide what each file means: their density follows a completeness, and holes hold none.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from engine.counts_in_cells.directions import nearest, surface_density
from engine.counts_in_cells.footprint.density_on_the_sky import Places, mismatch
from engine.counts_in_cells.footprint.mapping import empty_angle
from engine.counts_in_cells.footprint.masks import (
    Mask,
    MaskFile,
    inside_masks,
    outside,
    rectangles_mask,
)
from engine.counts_in_cells.footprint.sky_map import blank_map
from engine.errors import InputError

Use = Literal["area", "completeness", "repeat"]
"""A mask's weights are ignored, or multiplied in, or used only where no other's are."""

_NEARLY_ALL = 0.99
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


@dataclass(frozen=True)
class Overlay:
    """The union of some layers, less the overlaps that are `dropped`, times their completeness."""

    layers: Sequence[Layer]
    dropped: Sequence[int] = ()

    def __call__(self, directions: np.ndarray) -> np.ndarray:
        """The completeness in each direction (N, 3)."""
        labels, found = _combined(self.layers, (each.mask(directions) for each in self.layers))
        return np.where(np.isin(labels, [0, *self.dropped]), 0.0, found)


@dataclass(frozen=True)
class AngularMasks:
    """Masks whose product is the completeness, and sentences on how each file was used.

    `bounded` says whether they mark out an area, as vetoes alone do not.
    """

    masks: list[Mask]
    used: list[str]
    bounded: bool


def interpret_masks(
    files: Mapping[str, MaskFile],
    vetoes: Mapping[str, MaskFile],
    rectangles: Sequence[Sequence[float]],
    directions: np.ndarray,
    weights: np.ndarray | None = None,
    randoms: np.ndarray | None = None,
    fields: np.ndarray | None = None,
) -> AngularMasks:
    """What some mask `files` and `vetoes` say of the sky, given the galaxies' `directions` (N, 3).

    Files are keyed by what an error should call them. `rectangles` are as for `rectangles_mask`.
    The galaxies may have `weights` (N,) and `fields` (N,), and come with `randoms` (M, 3).
    """
    limits = [rectangles_mask(rectangles)] if rectangles else []
    holes = [(label, file, file.excluded) for label, file in files.items() if file.excluded]
    holes += [(label, file, _holes_of(label, file, directions)) for label, file in vetoes.items()]
    used = [_veto_sentence(label, file, mask, directions) for label, file, mask in holes]
    limits += [outside(mask) for _, _, mask in holes]
    layers = {label: _layer(file, file.area) for label, file in files.items() if file.area}
    bounded = bool(rectangles or layers)
    if not layers:
        return AngularMasks(limits, used, bounded)
    if not inside_masks(directions, limits).any():
        return AngularMasks([Overlay([*layers.values()]), *limits], used, bounded)

    places, expected = _places_around(directions, limits, randoms, fields)
    covers = {label: layer.mask(places.directions) > 0 for label, layer in layers.items()}
    limited = bool(rectangles) or randoms is not None
    for label in _without_galaxies(covers, places, expected, limited=limited):
        layer = layers.pop(label)
        outline = files[label].outline or layer.mask
        if places.counts @ (outline(places.directions) > 0) > 2 * places.counts @ covers[label]:
            outline = layer.mask  # Its polygons of no weight are what it does not veto.
        limits.append(outside(outline))
        used.append(f"{files[label].name} holds almost none of the galaxies, so it is a veto.")
        kept = outline(places.directions) == 0
        places, expected = places.within(kept), expected[kept]
        covers = {other: cover[kept] for other, cover in covers.items()}
    if not layers:
        return AngularMasks(limits, used, bool(rectangles))

    alone = weights is None and randoms is None
    found = _overlay([*layers.values()], places, expected, alone=alone)
    sentences = [_layer_sentence(layer) for layer in found.layers]
    sentences += [
        f"{files[label].name} lies within the other masks, yet holds galaxies. If it marks holes, "
        "give it as a veto."
        for label in layers
        if _is_enclosed(label, covers, places.counts)
    ]
    if found.dropped:
        sentences.append("Area that one mask leaves out, and the galaxies avoid, is dropped.")
    return AngularMasks([found, *limits], [*sentences, *used], bounded)


def _holes_of(label: str, file: MaskFile, directions: np.ndarray) -> Mask:
    """What a file that is given as a veto removes, whatever its weights."""
    drawn = [mask for mask in (file.outline or file.area, file.excluded) if mask]

    def everything(directions: np.ndarray) -> np.ndarray:
        return np.max([mask(directions) for mask in drawn], axis=0)

    if file.area is None:
        return everything
    for holes in everything, file.area:
        if np.mean(holes(directions) > 0) <= 0.5:
            return holes
    if (held := np.mean(file.area(directions) > 0)) < _NEARLY_ALL:
        raise InputError(
            f"{label}: as a veto it would remove {held:.0%} of the galaxies. If it marks the area "
            "to keep, give it as a `mask` (--mask); if not, set its weights to zero"
        )
    # It marks the good area, so its holes are the rest.
    good = [file.area, *([outside(file.excluded)] if file.excluded else [])]
    return lambda directions: 1.0 - inside_masks(directions, good)


def _veto_sentence(label: str, file: MaskFile, holes: Mask, directions: np.ndarray) -> str:
    """Say how many galaxies a veto removes, and refuse one that removes nearly all."""
    removed = int(np.count_nonzero(holes(directions)))
    if removed > _NEARLY_ALL * len(directions):
        raise InputError(
            f"{label}: vetoes {removed} of the {len(directions)} galaxies. If it marks the area to "
            "keep, include its regions or give them a weight above zero"
        )
    return f"The holes in {file.name} are vetoed; they hold {removed or 'none'} of the galaxies."


def _layer(file: MaskFile, area: Mask) -> Layer:
    """A file's area, with the use that its weights suggest."""
    name = f"{file.name} (column {file.column})" if file.column else file.name
    whole = file.whole or file.largest
    graded = file.weights is not None and bool(np.any((file.weights > 0) & (file.weights != whole)))
    use: Use = "completeness" if graded and file.whole else "area"
    return Layer(name=name, mask=area, whole=whole, graded=graded, use=use)


def _without_galaxies(
    covers: dict[str, np.ndarray], places: Places, expected: np.ndarray, *, limited: bool
) -> list[str]:
    """The masks that can only be holes in the others or, if the sky is `limited`, in that."""
    whole = np.any([*covers.values()], axis=0) | limited
    empty = [
        label
        for label, cover in covers.items()
        if not places.counts[cover].any() or _is_empty(places, expected, cover, whole)
    ]
    if len(empty) == len(covers):
        for label in empty:
            if not (limited and covers[label].any()):
                raise InputError(
                    f"none of the galaxies lie inside the footprint in {label}. If it marks holes, "
                    "give it as a `veto` (--veto) beside a footprint; if not, check that both are "
                    "the same field, in equatorial degrees, and that RA and Dec are not swapped"
                )
    return empty


def _is_enclosed(label: str, covers: dict[str, np.ndarray], counts: np.ndarray) -> bool:
    """Whether a mask holds a small part of the galaxies, all of which the others hold too."""
    others = sum(cover for other, cover in covers.items() if other != label)
    own = counts @ covers[label]
    return bool(counts @ (covers[label] & (others == 0)) == 0 and own < counts.sum() / 3)


def _layer_sentence(layer: Layer) -> str:
    if layer.use == "repeat":
        return f"{layer.name} repeats another map's completeness, which is counted once."
    if layer.use == "completeness":
        usual = {1: "", 100: ", in per cent"}
        scale = usual.get(int(layer.whole), f", as parts of {layer.whole:g}")
        return f"{layer.name} gives the footprint and its completeness{scale}."
    if layer.graded:
        return f"{layer.name} gives only the footprint, as the galaxies do not follow its weights."
    return f"{layer.name} gives the footprint."


def _places_around(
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


def _is_empty(places: Places, expected: np.ndarray, part: np.ndarray, whole: np.ndarray) -> bool:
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


def _overlay(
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
        if _is_empty(places, expected, labels == label, labels > 0):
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
