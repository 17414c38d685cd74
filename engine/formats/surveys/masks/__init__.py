"""Footprints in mangle, DS9 and HEALPix files, any of which may be gzipped."""

import gzip
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.counts_in_cells.directions import SQUARE_DEGREES, directions_of
from engine.counts_in_cells.footprint.masks import Mask, MaskFile, inside_masks, outside
from engine.errors import InputError
from engine.formats.source import first_bytes, reading
from engine.formats.surveys.masks import ds9, healpix, mangle
from engine.formats.surveys.masks.mangle import write_rectangles
from engine.formats.tables.astropy_files import FITS_START, fits_table

__all__ = ["MaskFile", "covered_area", "describe", "read_mask", "read_masks", "write_rectangles"]

_GZIP_START = b"\x1f\x8b"
_HEAD = 1 << 13  # bytes, in which a format must show
_TEXT_READERS = {mangle.TEXT: mangle.read_text, ds9.NAME: ds9.read}
_TABLE_READERS = {mangle.FITS: mangle.read_fits, healpix.NAME: healpix.read}


def _contents(path: Path, count: int = -1) -> bytes:
    with (gzip.open if first_bytes(path).startswith(_GZIP_START) else open)(path, "rb") as file:
        return file.read(count)


def _text(contents: bytes) -> str:
    return "\n".join(contents.decode("utf-8-sig", errors="replace").splitlines())


def _format_of(path: Path) -> str | None:
    """The name of a mask's format; None for any other file."""
    head = _contents(path, _HEAD)
    if head.startswith(FITS_START):
        with fits_table(path) as table:
            if "XCAPS" in map(str.upper, table.columns.names):
                return mangle.FITS
            return healpix.NAME if healpix.is_healpix(table) else None
    if mangle.is_mangle(_text(head)):
        return mangle.TEXT
    return ds9.NAME if ds9.is_ds9(_text(head)) else None


def _read(path: Path, form: str) -> MaskFile:
    if form in _TEXT_READERS:
        return _TEXT_READERS[form](_text(_contents(path)))
    with fits_table(path) as table:
        return _TABLE_READERS[form](table)


def describe(path: Path) -> MaskFile | None:
    """What kind of mask a file is; None if it is not one. Of a faulty one, only the format."""
    if (form := _format_of(path)) is None:
        return None
    try:
        return _read(path, form)
    except InputError:
        return MaskFile(form)


def read_mask(path: Path) -> MaskFile:
    """A mask as its file has it, before the galaxies have shown what it means."""
    with reading(path):
        if (form := _format_of(path)) is None:
            raise InputError(
                "is not a mask: mangle polygons under their headings, DS9 regions in UTF-8 text, "
                "or a FITS table of HEALPix pixels with NSIDE and ORDERING"
            )
        return replace(_read(path, form), name=path.name)


def read_masks(paths: Sequence[Path]) -> list[Mask]:
    """Some files at face value: the union of their areas, then what each of them excludes."""
    files = [*map(read_mask, paths)]
    areas = [_at_face_value(file.area, file.whole) for file in files if file.area]
    masks = [outside(file.excluded) for file in files if file.excluded]
    if areas:
        masks.insert(0, lambda directions: np.max([area(directions) for area in areas], axis=0))
    return masks


def _at_face_value(area: Mask, whole: float | None) -> Mask:
    return lambda directions: area(directions) / whole if whole else np.sign(area(directions))


def covered_area(masks: Sequence[Mask]) -> float:
    """The square degrees that masks leave, from a million directions spread evenly on the sky."""
    dec = np.degrees(np.arcsin(np.linspace(-1, 1, 2001)[1::2]))
    ra = (np.arange(1000) + np.random.default_rng(0).random((1000, 1))) * 0.36
    inside = inside_masks(directions_of(ra.ravel(), np.repeat(dec, 1000)), masks)
    return 4 * np.pi * SQUARE_DEGREES * float(inside.mean())
