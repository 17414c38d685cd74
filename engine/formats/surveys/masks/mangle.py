"""mangle's polygons, circles, rectangles and vertices in text, and its polygons in FITS."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.counts_in_cells.directions import directions_of
from engine.counts_in_cells.footprint.masks import MaskFile
from engine.counts_in_cells.footprint.polygons import (
    bounding_caps,
    circle_caps,
    polygons_of,
    rectangle_caps,
)
from engine.errors import InputError
from engine.formats.metadata.units import DECIMAL
from engine.formats.surveys.masks.contents import mangle_file
from engine.runtime.atomic import write_text

if TYPE_CHECKING:
    from astropy.io.fits import BinTableHDU

TEXT, FITS = "mangle polygons", "mangle polygons, FITS"

_FORMS = "polygon|circle|rectangle|vertices|edges|region|healpix_weight"
# A DS9 region can look like such a heading, but no line of numbers follows it.
_HEADING = re.compile(
    rf"^[ \t]*(?:{_FORMS})(?:[ \t]+-?\d+[ \t]*\(|(?:[ \t]+-?\d.*)?\s*\n[r\s]*[-+.]*\d)", re.M | re.I
)
_KEYWORD = re.compile(rf"^[ \t]*({_FORMS}|unit)\b(.*)$", re.M | re.I)
_NUMBER = re.compile(rf"[-+]?{DECIMAL}|\bnan\b", re.I)
_COMMENT = re.compile(r"[#!].*|^[ \t]*(?:pixelization|snapped|balkanized|real)\b.*", re.M | re.I)
_PROMISE = re.compile(r"^[ \t]*(\d+)[ \t]+(?:polygons|rectangles)\b", re.M | re.I)
_DEGREES = {"d": 1.0, "r": 180 / np.pi, "m": 1 / 60, "s": 1 / 3600}
_CONVERT = "convert it to polygons with mangle's poly2poly"
_NO_CORNERS = np.empty((0, 3))


def is_mangle(text: str) -> bool:
    """Whether some text holds a heading of one of mangle's forms."""
    return bool(_HEADING.search(_COMMENT.sub("", text)))


def read_text(text: str) -> MaskFile:
    """Each heading gives a form, then perhaps an id, a count and a weight, for what follows it."""
    preamble, *pieces = _KEYWORD.split(_COMMENT.sub("", text))
    shapes, weights, count, degrees = [], [], 0, 1.0
    for keyword, heading, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        form = keyword.lower()
        if form == "unit":
            if (unit := heading.strip()[:1].lower()) not in _DEGREES:
                raise InputError(f"has angles in the unit {heading.strip()!r}; {_CONVERT}")
            degrees = _DEGREES[unit]
            continue
        if form not in ("polygon", "circle", "rectangle", "vertices"):
            raise InputError(f"is in mangle's {keyword} form; {_CONVERT}")
        stated = [*map(float, _NUMBER.findall(heading))]
        try:
            records = _records(form, stated[1] if len(stated) > 1 else None, body)
            found = [shape for numbers in records for shape in _shapes(form, numbers, degrees)]
        except ValueError as error:
            cause = error if isinstance(error, InputError) else "is cut short or is not numbers"
            raise InputError(f"what follows {(keyword + heading).strip()!r} {cause}") from None
        count += len(records)
        shapes += found
        weights += [stated[2] if len(stated) > 2 else 1.0] * len(found)
    if (promised := _PROMISE.search(preamble)) and int(promised[1]) != count:
        raise InputError(f"promises {promised[1]} polygons but holds {count}; it is truncated")
    caps, corners = zip(*shapes, strict=True)
    polygons = polygons_of(caps, np.array(weights), corners)
    if not np.isfinite(polygons.caps).all():
        raise InputError("has a polygon whose caps are not finite numbers")
    return mangle_file(TEXT, count, polygons)


def _records(form: str, size: float | None, body: str) -> list[np.ndarray]:
    """The numbers of each shape under one heading: rows of caps, or else one shape a line."""
    body = body.replace(",", " ")
    if form == "polygon" or (size == 0 and not body.strip()):
        return [np.array(body.split(), float).reshape(-1 if size is None else int(size), 4)]
    lines = [line.strip().removeprefix("r ").split() for line in body.splitlines() if line.strip()]
    width = {"circle": 3, "rectangle": 4, "vertices": 2}[form]
    rows = 1 if form == "rectangle" else int(size or -1)
    if not lines:
        raise InputError("is missing")
    return [np.array(line, float).reshape(rows, width) for line in lines]


def _shapes(
    form: str, numbers: np.ndarray, degrees: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The caps and corners of the polygons that make up one shape."""
    if form == "polygon" or not numbers.size:
        yield numbers, _NO_CORNERS
        return
    angles = numbers * degrees
    if form == "rectangle":
        west, east, south, north = angles[0]
        if not -90.001 < south <= north < 90.001:
            raise InputError("is not RA from, RA to, Dec from, Dec to")
        width = 360 if east - west > 359.999 else (east - west) % 360
        edges = np.linspace(west, west + width, 2 if width < 180 else 4)
        for start, end in pairwise(edges):
            yield rectangle_caps(start, end, south, north), _NO_CORNERS
        return
    points = directions_of(angles[:, 0], angles[:, 1])
    if form == "circle":
        yield circle_caps(points, angles[:, 2]), _NO_CORNERS
    elif len(points) < 3:
        raise InputError(f"has under three vertices; {_CONVERT}")
    else:
        yield bounding_caps(points[None])[0], points


def read_fits(table: "BinTableHDU") -> MaskFile:
    """A table with a row of caps for each polygon, of which a bit mask may leave some unused."""
    data, rows, names = table.data, len(table.data), {*map(str.upper, table.columns.names)}
    if not rows or not {"CMCAPS", "NCAPS"} <= names:
        raise InputError("has XCAPS, but not rows of CMCAPS and NCAPS as mangle's polygons do")
    caps = np.concatenate(
        [data["XCAPS"].reshape(rows, -1, 3), data["CMCAPS"].reshape(rows, -1, 1)], axis=2
    )
    used = np.arange(caps.shape[1]) < data["NCAPS"][:, None]
    if "USE_CAPS" in names:
        bits = data["USE_CAPS"].astype(np.int64)[:, None] >> np.arange(caps.shape[1])
        used &= bits & 1 == 1
    kept = [each[chosen] for each, chosen in zip(caps, used, strict=True)]
    weights = data["WEIGHT"] if "WEIGHT" in names else np.ones(rows)
    return mangle_file(FITS, rows, polygons_of(kept, weights))


def write_rectangles(path: Path, rectangles: np.ndarray) -> None:
    """Write rectangles (N, 4) of RA from, RA to, Dec from and Dec to as mangle polygons."""
    lines = [f"{len(rectangles)} polygons"]
    for index, limits in enumerate(rectangles):
        west, east, south, north = np.radians(limits)
        area = (east - west) * (np.sin(north) - np.sin(south))
        lines.append(f"polygon {index} ( 4 caps, 1 weight, 0 pixel, {area:.15f} str):")
        lines += [" ".join(f"{value:19.16f}" for value in cap) for cap in rectangle_caps(*limits)]
    write_text(path, "\n".join(lines) + "\n")
