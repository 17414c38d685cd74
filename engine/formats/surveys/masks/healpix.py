"""HEALPix maps in FITS tables, of the whole sky or of listed pixels."""

import re
from math import isqrt
from typing import TYPE_CHECKING

import numpy as np

from engine.counts_in_cells.directions import angles_of
from engine.counts_in_cells.footprint.masks import Mask, MaskFile
from engine.errors import InputError
from engine.formats.source import optional_module
from engine.formats.surveys.masks.contents import equatorial_axes, observed

if TYPE_CHECKING:
    from astropy.io.fits import BinTableHDU, Header

NAME = "HEALPix map"

_FRAMES = {
    "icrs": "|C|Q|CEL.*|EQ.*|ICRS|FK5|J2000",
    "galactic": "G|GAL.*",
    "barycentricmeanecliptic": "E|ECL.*",
}
_INDEX = re.compile("PIX|HPX|INDEX|IDX", re.I)
_WEIGHT_NAMES = ("COMP", "FRAC", "COVER", "MASK", "WEIGHT")  # the likeliest first


def is_healpix(table: "BinTableHDU") -> bool:
    """Whether a table's header speaks of HEALPix, and its rows are not objects with positions."""
    stated = any(key in table.header for key in ("NSIDE", "HPXNSIDE", "PIXTYPE"))
    names = {*map(str.upper, table.columns.names)}
    return stated and ("PIXTYPE" in table.header or not {"RA", "DEC"} <= names)


def read(table: "BinTableHDU") -> MaskFile:
    """The map in the column that is named most like a completeness, or else in the first."""
    header, order, frame = table.header, _ordering(table.header), _frame(table.header)
    names = [name for name in table.columns.names if table.data[name].dtype.kind in "biuf"]
    if not names or not len(table.data):
        raise InputError("is a HEALPix table with no pixels in it")
    index = _index_column(table, names)
    others = [name for name in names if name != index]
    likely = [name for word in _WEIGHT_NAMES for name in others if word in name.upper()]
    column = next(iter(likely + others), None)
    values = np.array(table.data[column or index], np.float32).ravel()
    if column is None:
        values[:] = 1
    else:
        values[values == np.float32(header.get("BAD_DATA", np.nan))] = np.nan
        values[values == np.float32(table.columns[column].null or np.nan)] = np.nan
    implied = 0 if index else isqrt(len(values) // 12)
    nside = int(header.get("NSIDE", header.get("HPXNSIDE", implied)))
    if nside < 1 or nside & (nside - 1):
        raise InputError("needs an NSIDE in its header, which must be a power of two")
    pixels = _listed_pixels(table, index, len(values), nside)
    if pixels is not None:
        ranking = np.argsort(pixels)
        pixels, values = pixels[ranking], values[ranking]
    weights = observed(values)
    if not weights.any():
        holes = _lookup(nside, order, frame, pixels, values == 0)
        return MaskFile(NAME, len(values), weights, excluded=holes)
    area = _lookup(nside, order, frame, pixels, weights)
    return MaskFile(NAME, len(values), weights, area, column=column if len(others) > 1 else None)


def _ordering(header: "Header") -> str:
    nested = {True: "NESTED", False: "RING"}.get(header.get("HPXNEST"), "")
    stated = str(header.get("ORDERING", nested)).strip().upper()
    if not stated.startswith(("NEST", "RING")):
        found = f"ORDERING = {stated}" if stated else "no ORDERING"
        raise InputError(f"has {found}; give a HEALPix map whose header says RING or NESTED")
    return "ring" if stated.startswith("RING") else "nested"


def _frame(header: "Header") -> str:
    stated = str(header.get("COORDSYS") or "").strip()
    for frame, spellings in _FRAMES.items():
        if re.fullmatch(spellings, stated, re.I):
            return frame
    raise InputError(f"has COORDSYS = {stated}; give an equatorial, galactic or ecliptic map")


def _index_column(table: "BinTableHDU", names: list[str]) -> str | None:
    """The column of pixel numbers: distinct whole numbers, under whatever name."""
    explicit = str(table.header.get("INDXSCHM", "")).strip().upper() == "EXPLICIT"
    for name in sorted(names, key=lambda name: not _INDEX.search(name)):
        values = table.data[name].ravel()
        if values.dtype.kind in "iu" or _INDEX.search(name) or (explicit and name == names[0]):
            # Repeats among the first few spare the sorting of a whole map.
            parts = values[:1000], values
            if all(len(np.unique(np.round(part))) == len(part) for part in parts):
                return name
    if explicit:
        raise InputError("has INDXSCHM = EXPLICIT, but no column of distinct pixel numbers")
    return None


def _listed_pixels(
    table: "BinTableHDU", index: str | None, count: int, nside: int
) -> np.ndarray | None:
    """The pixel of each value, or None if they are those of the whole sky in order."""
    whole, header = 12 * nside**2, table.header
    if index:
        pixels = np.array(table.data[index], np.int64).ravel()
    elif count == whole:
        return None
    else:
        pixels = np.arange(int(header.get("FIRSTPIX", 0)), int(header.get("LASTPIX", -1)) + 1)
    if len(pixels) != count:
        raise InputError(f"holds {count} pixels, but NSIDE = {nside} has {whole}")
    if pixels.min() < 0 or pixels.max() >= whole:
        raise InputError(
            f"lists pixels {pixels.min()} to {pixels.max()}, but those of NSIDE = {nside} run from "
            f"0 to {whole - 1}"
        )
    return pixels


def _lookup(
    nside: int, order: str, frame: str, pixels: np.ndarray | None, values: np.ndarray
) -> Mask:
    """The values of some `pixels`, which are sorted, or of all of them."""
    from astropy import units

    grid = optional_module("astropy_healpix", "HEALPix maps", "masks").HEALPix(nside, order)

    def mask(directions: np.ndarray) -> np.ndarray:
        angles = angles_of(directions @ equatorial_axes(frame).T)
        found = grid.lonlat_to_healpix(*(angles * units.deg))
        if pixels is None:
            return values[found].astype(float)
        rows = np.searchsorted(pixels, found) % len(pixels)
        return np.where(pixels[rows] == found, values[rows], 0.0).astype(float)

    return mask
