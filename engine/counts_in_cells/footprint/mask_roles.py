"""Whether each mask file is a footprint, a completeness or a veto.

The galaxies decide what each file means: their density follows a completeness, and holes hold none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.counts_in_cells.footprint.density_on_the_sky import Places
from engine.counts_in_cells.footprint.masks import (
    Mask,
    MaskFile,
    inside_masks,
    outside,
    rectangles_mask,
)
from engine.counts_in_cells.footprint.overlapping_masks import (
    Layer,
    Overlay,
    Use,
    is_empty,
    overlay,
    places_around,
)
from engine.errors import InputError

_LEAST_GALAXIES = 10  # to judge by; with fewer, the footprint is refused when it is mapped
_NEARLY_ALL = 0.99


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
    if len(directions) < _LEAST_GALAXIES or not inside_masks(directions, limits).any():
        return AngularMasks([Overlay([*layers.values()]), *limits], used, bounded)

    places, expected = places_around(directions, limits, randoms, fields)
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
    found = overlay([*layers.values()], places, expected, alone=alone)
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
        if not places.counts[cover].any() or is_empty(places, expected, cover, whole)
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
