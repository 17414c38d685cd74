"""Footprints in mangle, DS9 and HEALPix files."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engine.atomic import write_text
from engine.counts_in_cells.footprints import SQUARE_DEGREES, Mask, Polygons
from engine.counts_in_cells.sky import angles_of, directions_of
from engine.errors import InputError
from engine.formats.source import first_bytes, optional_module, reading
from engine.formats.table_files import FITS_START, fits_table

_POLYGON = re.compile(
    r"^\s*polygon\s+-?\d+\s*\(\s*(\d+)\s+caps?\s*(?:,\s*(\S+)\s+weight)?[^\n]*$", re.M
)
_REGION = re.compile(r"^[-+]?(?:circle|ellipse|box|polygon|annulus)\b", re.M)
_LARGEST_COMPLETENESS = 2


@dataclass(frozen=True)
class MaskFile:
    """A mask's format, and how many polygons, regions or pixels it lists, with any weights."""

    format: str
    count: int
    weights: np.ndarray | None = None

    @property
    def notes(self) -> list[str]:
        """How its weights are understood, if not as a completeness."""
        odd = self.weights is not None and np.nanmax(self.weights) > _LARGEST_COMPLETENESS
        note = "Its weights are not a completeness, so it counts as a plain footprint."
        return [note] if odd else []


def describe(path: Path) -> MaskFile | None:
    """What kind of mask a file is; None if it is not one."""
    start = first_bytes(path, 1 << 12)
    if start.startswith(FITS_START):
        with fits_table(path) as table:
            if "XCAPS" in map(str.upper, table.columns.names):
                return MaskFile("mangle polygons, FITS", len(table.data), table.data["WEIGHT"] + 0)
            if "NSIDE" in table.header and "ORDERING" in table.header:
                return MaskFile("HEALPix map", table.data.field(0).size)
    head = start.decode(errors="replace")
    if _POLYGON.search(head):
        weights = [float(weight or 1) for _, weight in _POLYGON.findall(_text(path))]
        return MaskFile("mangle polygons", len(weights), np.array(weights))
    if "Region file format: DS9" in head or (path.suffix == ".reg" and _REGION.search(head)):
        return MaskFile("DS9 regions", len(_REGION.findall(_text(path))))
    return None


def covered_area(masks: Sequence[Mask]) -> float:
    """The square degrees that masks leave, from a million directions spread evenly on the sky."""
    dec = np.degrees(np.arcsin(np.linspace(-1, 1, 2001)[1::2]))
    ra = (np.arange(1000) + np.random.default_rng(0).random((1000, 1))) * 0.36
    directions = directions_of(ra.ravel(), np.repeat(dec, 1000))
    inside = np.all([mask(directions) > 0 for mask in masks], axis=0)
    return 4 * np.pi * SQUARE_DEGREES * float(inside.mean())


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def read_masks(paths: Sequence[Path]) -> list[Mask]:
    """Masks whose product is the footprint: the union of the files' areas, then their vetoes."""
    areas: list[Mask] = []
    vetoes: list[Mask] = []
    for path in paths:
        with reading(path):
            area, veto = _read_mask(path)
        areas += [area] if area else []
        vetoes += [veto] if veto else []
    union = (
        [lambda directions: np.max([area(directions) for area in areas], axis=0)] if areas else []
    )
    return [*union, *vetoes]


def _read_mask(path: Path) -> tuple[Mask | None, Mask | None]:
    if first_bytes(path).startswith(FITS_START) or path.suffix == ".gz":
        with fits_table(path) as table:
            names = [name.upper() for name in table.columns.names]
            return (_fits_polygons if "XCAPS" in names else _healpix)(table), None
    text = _text(path)
    return (_text_polygons(text), None) if _POLYGON.search(text) else _ds9(text)


def _completeness(weights: np.ndarray) -> np.ndarray:
    """Weights are a completeness, unless some exceed 2: then they mean something else."""
    weights = np.where(weights > 0, weights, 0.0)
    if not weights.any():
        raise InputError("every weight in this mask is zero, so it covers nothing")
    return weights if weights.max() <= _LARGEST_COMPLETENESS else (weights > 0).astype(float)


def _polygons(caps: Sequence[np.ndarray], weights: Sequence[float]) -> Polygons:
    starts = np.cumsum([0, *map(len, caps)])
    return Polygons(
        np.concatenate(caps, dtype=float), starts, _completeness(np.array(weights, float))
    )


def _text_polygons(text: str) -> Polygons:
    preamble, *pieces = _POLYGON.split(text)
    try:
        caps = [
            np.array(body.split(), float).reshape(int(n), 4)
            for n, body in zip(pieces[::3], pieces[2::3], strict=True)
        ]
        weights = [float(weight or 1) for weight in pieces[1::3]]
    except ValueError:
        raise InputError("has a polygon whose caps are cut short or are not numbers") from None
    if (promised := re.search(r"(\d+) polygons", preamble)) and int(promised[1]) != len(caps):
        raise InputError(f"promises {promised[1]} polygons but holds {len(caps)}; it is truncated")
    return _polygons(caps, weights)


def _fits_polygons(table: Any) -> Polygons:
    data, rows = table.data, len(table.data)
    caps = np.concatenate(
        [data["XCAPS"].reshape(rows, -1, 3), data["CMCAPS"].reshape(rows, -1, 1)], axis=2
    )
    used = np.arange(caps.shape[1]) < data["NCAPS"][:, None]
    if "USE_CAPS" in table.columns.names:
        bits = data["USE_CAPS"].astype(np.int64)[:, None] >> np.arange(caps.shape[1])
        used &= bits & 1 == 1
    return _polygons([each[kept] for each, kept in zip(caps, used, strict=True)], data["WEIGHT"])


def _healpix(table: Any) -> Mask:
    from astropy import units
    from astropy.coordinates import SkyCoord

    header = table.header
    if "ORDERING" not in header or "NSIDE" not in header:
        raise InputError("is neither mangle polygons nor a HEALPix map with NSIDE and ORDERING")
    order = "nested" if header["ORDERING"].upper().startswith("NEST") else "ring"
    grid = optional_module("astropy_healpix", "HEALPix maps", "masks").HEALPix(
        header["NSIDE"], order
    )
    frame = str(header.get("COORDSYS", "C")).upper()[:1]
    if frame not in ("C", "Q", "G", ""):
        raise InputError(f"has COORDSYS = {header['COORDSYS']}; give an equatorial or galactic map")
    partial = table.columns.names[0].upper() == "PIXEL"
    values = _completeness(np.array(table.data.field(int(partial)), float).ravel())
    listed = np.array(table.data.field(0), np.int64).ravel() if partial else None
    if not partial and len(values) != grid.npix:
        raise InputError(f"holds {len(values)} pixels, but NSIDE = {grid.nside} has {grid.npix}")

    def mask(directions: np.ndarray) -> np.ndarray:
        longitude, latitude = angles_of(directions) * units.deg
        if frame == "G":
            galactic = SkyCoord(longitude, latitude).galactic
            longitude, latitude = galactic.l, galactic.b
        pixels = grid.lonlat_to_healpix(longitude, latitude)
        if listed is None:
            return values[pixels]
        ranking = np.argsort(listed)
        rows = ranking[np.searchsorted(listed, pixels, sorter=ranking) % len(listed)]
        return values[rows] * (listed[rows] == pixels)

    return mask


def _ds9(text: str) -> tuple[Mask | None, Mask | None]:
    """The union of the included regions, and the complement of the excluded ones."""
    regions = optional_module("regions", "DS9 regions", "masks")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # it would otherwise skip the lines that it cannot read
            shapes = list(regions.Regions.parse(text, format="ds9"))
    except Exception as error:
        raise InputError(
            f"is not mangle polygons, a HEALPix map or DS9 regions ({str(error)[:120]})"
        ) from None
    if not shapes or not all(isinstance(shape, regions.SkyRegion) for shape in shapes):
        raise InputError("is not mangle polygons, a HEALPix map or DS9 regions in sky coordinates")
    included, excluded = (
        [s for s in shapes if bool(s.meta.get("include", 1)) is keep] for keep in (True, False)
    )
    return (
        (lambda directions: _within(included, directions).astype(float)) if included else None,
        (lambda directions: 1.0 - _within(excluded, directions)) if excluded else None,
    )


def _within(shapes: Sequence[Any], directions: np.ndarray) -> np.ndarray:
    """Test each region on the plane that touches the sky at it, and only the directions near it."""
    from astropy.wcs import WCS
    from regions import PixCoord
    from scipy.spatial import cKDTree

    tree = cKDTree(directions, balanced_tree=False)
    inside = np.zeros(len(directions), bool)
    scale = 1e-4
    for shape in shapes:
        anchors = shape.vertices if hasattr(shape, "vertices") else getattr(shape, "center", None)
        if anchors is None:
            continue  # a line has no area
        centre = np.atleast_2d(directions_of(anchors.icrs.ra.deg, anchors.icrs.dec.deg)).mean(
            axis=0
        )
        centre /= np.linalg.norm(centre)
        plane = WCS(naxis=2)
        plane.wcs.ctype = ["RA---TAN", "DEC--TAN"]
        plane.wcs.crpix = [1, 1]
        plane.wcs.cdelt = [-scale, scale]
        plane.wcs.crval = np.ravel(angles_of(centre[None]))
        flat = shape.to_pixel(plane)
        flat.meta["include"] = True
        near = tree.query_ball_point(
            centre, np.radians(1.5 * scale * np.abs(flat.bounding_box.extent).max())
        )
        if near:
            inside[near] |= flat.contains(
                PixCoord(*plane.wcs_world2pix(*angles_of(directions[near]), 0))
            )
    return inside


def write_rectangles(path: Path, rectangles: np.ndarray) -> None:
    """Write rectangles (N, 4) of RA from, RA to, Dec from and Dec to as mangle polygons."""
    lines = [f"{len(rectangles)} polygons"]
    for index, (west, east, south, north) in enumerate(np.radians(rectangles)):
        caps = [
            (-np.sin(west), np.cos(west), 0, 1),
            (-np.sin(east), np.cos(east), 0, -1),
            (0, 0, 1, 1 - np.sin(south)),
            (0, 0, 1, np.sin(north) - 1),
        ]
        area = (east - west) * (np.sin(north) - np.sin(south))
        lines.append(f"polygon {index} ( 4 caps, 1 weight, 0 pixel, {area:.15f} str):")
        lines += [" ".join(f"{value:19.16f}" for value in cap) for cap in caps]
    write_text(path, "\n".join(lines) + "\n")
