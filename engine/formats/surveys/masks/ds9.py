"""DS9 regions in sky coordinates, as polygons. Regions of one kind are converted together."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from engine.counts_in_cells.directions import directions_of
from engine.counts_in_cells.footprint.masks import MaskFile
from engine.counts_in_cells.footprint.polygons import (
    Polygons,
    bounding_caps,
    circle_caps,
    polygons_of,
)
from engine.errors import InputError
from engine.formats.surveys.masks.contents import equatorial_axes

NAME = "DS9 regions"

_FRAMES = {
    **dict.fromkeys(("icrs", "fk5", "j2000"), "icrs"),
    **dict.fromkeys(("fk4", "b1950"), "fk4"),
    "galactic": "galactic",
    "ecliptic": "barycentricmeanecliptic",
}
_PIXEL_FRAMES = re.compile("image|physical|linear|amplifier|detector|tile|wcs[a-z0]?")
_SHAPES = ("circle", "annulus", "ellipse", "box", "polygon")
_NO_AREA = ("global", "point", "line", "vector", "text", "ruler", "compass", "projection")
_REGION = re.compile(rf"(?:^|;)[ \t]*[-+]?(?:{'|'.join(_SHAPES)})[ \t(]+[-+.]?\d", re.M | re.I)
_STATEMENT = re.compile(r"([-+]?)\s*([a-z]\w*)(.*)")
_TEXT = re.compile(r"""\{.*?\}|=\s*".*?"|=\s*'.*?'""")
_INCLUDE = re.compile(r"\binclude\s*=\s*([01])")
_SEXAGESIMAL = re.compile(r"([-+]?)(\d+)([:hd])(\d+)[:m]([\d.]+)s?")
_SEPARATORS = str.maketrans("(),|", "    ")
_DEGREES = {'"': 1 / 3600, "'": 1 / 60, "d": 1.0, "r": 180 / np.pi}
_ELLIPSE_CORNERS = 48

Kind = tuple[str, str, int]
"""A frame, a shape, and how many numbers it has."""


def is_ds9(text: str) -> bool:
    """Whether some text is headed as DS9 heads it, or holds a region."""
    return "Region file format: DS9" in text or bool(_REGION.search(text))


def read(text: str) -> MaskFile:
    """The union of the included regions, and that of the excluded ones."""
    groups: dict[bool, dict[Kind, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    count = 0
    for included, frame, shape, numbers in _regions(text):
        groups[included][frame, shape, len(numbers)].append(numbers)
        count += 1
    if not count:
        raise InputError("holds no circle, annulus, ellipse, box or polygon")
    area, excluded = (_polygons(groups[key]) if key in groups else None for key in (True, False))
    return MaskFile(NAME, count, area=area, excluded=excluded)


def _regions(text: str) -> Iterator[tuple[bool, str, str, list[float]]]:
    """Whether each region is included, its frame, its shape, and its numbers in degrees."""
    frame = None
    for number, line in enumerate(text.lower().splitlines(), 1):
        if line.lstrip().startswith("#"):
            continue
        for statement in _TEXT.sub("", line).split(";"):
            words, _, properties = statement.partition("#")
            if not words.strip():
                continue
            parts = _STATEMENT.match(words.strip())
            sign, name, rest = parts.groups() if parts else ("", "", "")
            if name in _FRAMES or _PIXEL_FRAMES.fullmatch(name):
                frame = _FRAMES.get(name)
            elif name in _NO_AREA or rest.lstrip().startswith("point"):
                continue
            elif name in _SHAPES and frame is None:
                raise InputError(
                    f"line {number}: the region is not in sky coordinates; save it in fk5 or icrs"
                )
            elif frame and (numbers := _numbers(name, rest, frame)):
                stated = _INCLUDE.search(properties)
                yield (stated[1] == "1" if stated else sign != "-"), frame, name, numbers
            else:
                raise InputError(
                    f"line {number}: {words.strip()[:60]!r} is not a whole circle, annulus, "
                    "ellipse, box or polygon, with positions and sizes as angles on the sky"
                )


def _numbers(shape: str, text: str, frame: str) -> list[float] | None:
    """A shape's numbers in degrees, or None if they do not describe one."""
    words = text.translate(_SEPARATORS).split()
    places = len(words) if shape == "polygon" else 2
    try:
        numbers = [
            _degrees(word, in_hours=i < places and i % 2 == 0 and frame in ("icrs", "fk4"))
            for i, word in enumerate(words)
        ]
    except ValueError:
        return None
    turned = shape in ("ellipse", "box")
    if turned and len(numbers) == 4:
        numbers.append(0.0)
    count = len(numbers)
    fits = {"circle": count == 3, "annulus": count > 3, "polygon": count > 4 and count % 2 == 0}
    whole = fits.get(shape, turned and count > 4 and count % 2 == 1)
    sizes = numbers[places : -1 if turned else None]
    on_the_sky = all(abs(latitude) <= 90 for latitude in numbers[1:places:2])
    finite = abs(sum(numbers)) < np.inf
    return numbers if whole and on_the_sky and finite and min(sizes, default=0) >= 0 else None


def _degrees(word: str, *, in_hours: bool) -> float:
    """An angle with any unit. Colons mean hours only in a right ascension."""
    if parts := _SEXAGESIMAL.fullmatch(word):
        sign, whole, mark, minutes, seconds = parts.groups()
        size = int(whole) + int(minutes) / 60 + float(seconds) / 3600
        hours = mark == "h" or (mark == ":" and in_hours)
        return (-size if sign == "-" else size) * (15 if hours else 1)
    return float(word[:-1]) * _DEGREES[word[-1]] if word[-1] in _DEGREES else float(word)


def _polygons(groups: dict[Kind, list[list[float]]]) -> Polygons:
    caps: list[np.ndarray] = []
    corners: list[np.ndarray] = []
    for (frame, shape, _), regions in groups.items():
        numbers, axes = np.array(regions), equatorial_axes(frame)
        if shape in ("circle", "annulus"):
            radii = numbers[:, 2:]
            if shape == "annulus":
                radii = np.stack([radii.max(axis=1), -np.maximum(radii.min(axis=1), 1e-12)], axis=1)
            centres = _unit(directions_of(numbers[:, :1], numbers[:, 1:2]) @ axes)
            caps.extend(circle_caps(centres.repeat(radii.shape[1], axis=1), radii))
            corners.extend(np.empty((len(numbers), 0, 3)))
        else:
            outlines = _unit(_outlines(shape, numbers) @ axes)
            caps.extend(bounding_caps(outlines))
            corners.extend(outlines)
    return polygons_of(caps, np.ones(len(caps)), corners)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _outlines(shape: str, numbers: np.ndarray) -> np.ndarray:
    """The corners (N, V, 3) of some polygons, boxes or ellipses, in their own frame.

    A box or an ellipse lies on the plane that touches the sky at its centre, and its angle runs
    from west through north. One with several sizes is the ring between the first and the last.
    """
    if shape == "polygon":
        return directions_of(numbers[:, ::2], numbers[:, 1::2])
    if shape == "box":
        pattern = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j, 1 + 1j]) / 2
    else:
        step = 2 * np.pi / _ELLIPSE_CORNERS
        equal_area = np.sqrt(step / np.sin(step))
        pattern = equal_area * np.exp(1j * step * np.arange(_ELLIPSE_CORNERS + 1))
    sizes = np.radians(numbers[:, 2:-1]).reshape(len(numbers), -1, 2, 1)
    sizes = sizes[:, [0, -1]] if sizes.shape[1] > 1 else sizes
    loops = sizes[:, :, 0] * pattern.real + 1j * sizes[:, :, 1] * pattern.imag
    offsets = loops.reshape(len(numbers), -1) * np.exp(1j * np.radians(numbers[:, -1:]))
    longitude, latitude = numbers[:, :1], numbers[:, 1:2]
    west = directions_of(longitude - 90, 0 * latitude)
    north = directions_of(longitude, latitude + 90)
    centres = directions_of(longitude, latitude)
    return centres + offsets.real[..., None] * west + offsets.imag[..., None] * north
