"""A survey's angular completeness, from its rectangles, masks and vetoes.

The galaxies decide what each file means: their density follows a completeness, and holes hold none.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.counts_in_cells.footprint.density_on_the_sky import Places
from engine.counts_in_cells.footprint.masks import Mask, inside_masks, outside, rectangles_mask
from engine.counts_in_cells.footprint.overlapping_masks import (
    Layer,
    Overlay,
    is_empty,
    overlay,
    places_around,
)
from engine.errors import InputError
from engine.formats.surveys.masks import MaskFile, read_mask

_LEAST_GALAXIES = 10  # to judge by; with fewer, the footprint is refused when it is mapped
_NEARLY_ALL = 0.99


@dataclass(frozen=True)
class Angular:
    """Masks whose product is the completeness, and sentences on how each file was used.

    `bounded` says whether they mark out an area, as vetoes alone do not.
    """

    masks: list[Mask]
    used: list[str]
    bounded: bool


def angular_completeness(
    masks: Sequence[Path],
    vetoes: Sequence[Path],
    rectangles: Sequence[Sequence[float]],
    directions: np.ndarray,
    weights: np.ndarray | None = None,
    randoms: np.ndarray | None = None,
    fields: np.ndarray | None = None,
) -> Angular:
    """What some files say of the sky, given the `directions` (N, 3) of the galaxies.

    They may have `weights` and labels of their `fields`, and come with `randoms` (M, 3).
    """
    limits = [rectangles_mask(rectangles)] if rectangles else []
    files = {path: read_mask(path) for path in masks if path not in vetoes}
    holes = [(path, file.excluded) for path, file in files.items() if file.excluded]
    holes += [(path, _holes_of(path, directions)) for path in vetoes]
    used = [_veto_sentence(path, mask, directions) for path, mask in holes]
    limits += [outside(mask) for _, mask in holes]
    layers = {path: _layer(path, file, file.area) for path, file in files.items() if file.area}
    bounded = bool(rectangles or layers)
    if not layers:
        return Angular(limits, used, bounded)
    if len(directions) < _LEAST_GALAXIES or not inside_masks(directions, limits).any():
        return Angular([Overlay([*layers.values()]), *limits], used, bounded)

    places, expected = places_around(directions, limits, randoms, fields)
    covers = {path: layer.mask(places.directions) > 0 for path, layer in layers.items()}
    limited = bool(rectangles) or randoms is not None
    for path in _without_galaxies(covers, places, expected, limited=limited):
        layer = layers.pop(path)
        outline = files[path].outline or layer.mask
        if places.counts @ (outline(places.directions) > 0) > 2 * places.counts @ covers[path]:
            outline = layer.mask  # its polygons of no weight are what it does not veto
        limits.append(outside(outline))
        used.append(f"{path.name} holds almost none of the galaxies, so it is a veto.")
        kept = outline(places.directions) == 0
        places, expected = places.within(kept), expected[kept]
        covers = {other: cover[kept] for other, cover in covers.items()}
    if not layers:
        return Angular(limits, used, bool(rectangles))

    alone = weights is None and randoms is None
    found = overlay([*layers.values()], places, expected, alone=alone)
    sentences = [_layer_sentence(layer) for layer in found.layers]
    sentences += [
        f"{path.name} lies within the other masks, yet holds galaxies. If it marks holes, give it "
        "as a veto."
        for path in layers
        if _is_enclosed(path, covers, places.counts)
    ]
    if found.dropped:
        sentences.append("Area that one mask leaves out, and the galaxies avoid, is dropped.")
    return Angular([found, *limits], [*sentences, *used], bounded)


def _holes_of(path: Path, directions: np.ndarray) -> Mask:
    """What a file that is given as a veto removes, whatever its weights."""
    file = read_mask(path)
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
            f"{path}: as a veto it would remove {held:.0%} of the galaxies. If it marks the area "
            "to keep, give it as a `mask` (--mask); if not, set its weights to zero"
        )
    # It marks the good area, so its holes are the rest.
    good = [file.area, *([outside(file.excluded)] if file.excluded else [])]
    return lambda directions: 1.0 - inside_masks(directions, good)


def _veto_sentence(path: Path, holes: Mask, directions: np.ndarray) -> str:
    removed = int(np.count_nonzero(holes(directions)))
    if removed > _NEARLY_ALL * len(directions):
        raise InputError(
            f"{path}: vetoes {removed} of the {len(directions)} galaxies. If it marks the area to "
            "keep, include its regions or give them a weight above zero"
        )
    return f"The holes in {path.name} are vetoed; they hold {removed or 'none'} of the galaxies."


def _layer(path: Path, file: MaskFile, area: Mask) -> Layer:
    """A file's area, with the use that its weights suggest."""
    name = f"{path.name} (column {file.column})" if file.column else path.name
    whole = file.whole or file.largest
    graded = file.weights is not None and bool(np.any((file.weights > 0) & (file.weights != whole)))
    return Layer(name, area, whole, graded, "completeness" if graded and file.whole else "area")


def _without_galaxies(
    covers: dict[Path, np.ndarray], places: Places, expected: np.ndarray, *, limited: bool
) -> list[Path]:
    """The masks that can only be holes in the others or, if the sky is `limited`, in that."""
    whole = np.any([*covers.values()], axis=0) | limited
    empty = [
        path
        for path, cover in covers.items()
        if not places.counts[cover].any() or is_empty(places, expected, cover, whole)
    ]
    if len(empty) == len(covers):
        for path in empty:
            if not (limited and covers[path].any()):
                raise InputError(
                    f"none of the galaxies lie inside the footprint in {path}. If it marks holes, "
                    "give it as a `veto` (--veto) beside a footprint; if not, check that both are "
                    "the same field, in equatorial degrees, and that RA and Dec are not swapped"
                )
    return empty


def _is_enclosed(path: Path, covers: dict[Path, np.ndarray], counts: np.ndarray) -> bool:
    """Whether a mask holds a small part of the galaxies, all of which the others hold too."""
    others = sum(cover for other, cover in covers.items() if other != path)
    own = counts @ covers[path]
    return bool(counts @ (covers[path] & (others == 0)) == 0 and own < counts.sum() / 3)


def _layer_sentence(layer: Layer) -> str:
    if layer.use == "repeat":
        return f"{layer.name} repeats another map's completeness, which is counted once."
    if layer.use == "completeness":
        scale = {1: "", 100: ", in per cent"}.get(
            int(layer.whole), f", as parts of {layer.whole:g}"
        )
        return f"{layer.name} gives the footprint and its completeness{scale}."
    if layer.graded:
        return f"{layer.name} gives only the footprint, as the galaxies do not follow its weights."
    return f"{layer.name} gives the footprint."
