"""Meshes stored as bare values, perhaps after a header that gives their three sides.

C2-Ray, CubeP3M and tools21cm write such a header: three 32-bit integers, then the values with x
running fastest. They name a density file for its redshift, as in 8.064n_all.dat.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.formats.source import BYTE_ORDERS, Hints, first_bytes

_HEADER = 12  # bytes


@dataclass(frozen=True)
class StoredCube:
    """A cube of side^3 values, of which `read` gives some planes along the first stored axis."""

    format: str
    side: int
    read: Callable[[slice], np.ndarray]
    redshift: float | None = None
    notes: tuple[str, ...] = ()


def sized_header(path: Path) -> np.dtype | None:
    """The type of a file's values, if it starts with three sides that account for its length."""
    start, size = first_bytes(path, _HEADER), path.stat().st_size - _HEADER
    for order in BYTE_ORDERS if size > 0 else ():
        nx, ny, nz = np.frombuffer(start, f"{order}u4").tolist()
        for width in (4, 8):
            if nx == ny == nz and nx**3 * width == size:
                return np.dtype(f"{order}f{width}")
    return None


def open_raw(path: Path, hints: Hints) -> StoredCube:
    """A cube of the type `hints.raw` after `hints.skip` bytes, or as its own header says."""
    own = sized_header(path)
    if not (hints.raw or own):
        raise InputError(
            "is not .npy or HDF5, and has no header of three sides that fits its length; check "
            "that it is whole, and for raw binary give its type (--raw f4, f8, >f4 or >f8)"
        )
    try:
        kind = np.dtype(hints.raw or own)
    except (TypeError, ValueError, SyntaxError):
        raise InputError(f"{hints.raw!r} is not a type such as f4 or >f8") from None
    if own and kind.str[::2] != own.str[::2]:
        raise InputError(
            f"its header shows that its values are {own.str}, not {kind.str}; leave out --raw"
        )
    skip = hints.skip or (_HEADER if own else 0)
    side = _side(path, kind, skip)
    named = re.fullmatch(r"(\d+\.\d{3})n(tot)?_all\.dat", path.name)
    note = (
        "A mesh starts with its three sides, as C2-Ray's grids do, so x is taken to run "
        "fastest; if z does, give `order` (--order) as c."
    )
    return StoredCube(
        format="raw mesh",
        side=side,
        # The file is mapped afresh each time, so that pages already read are let go.
        read=lambda planes: np.memmap(path, kind, "r", skip, (side,) * 3)[planes],
        redshift=float(named[1]) if named else None,
        notes=(note,) if own and not (hints.order or named) else (),
    )


def _side(path: Path, kind: np.dtype, skip: int) -> int:
    """The side of the cube after `skip` bytes. Fortran may have put its length at both ends."""
    size = path.stat().st_size - skip
    side = round(np.cbrt(max(size, 0) / max(kind.itemsize, 1)))
    length = side**3 * kind.itemsize
    marked = length + 4 == size and skip >= 4 and length < 2**32
    if marked:
        markers = [np.fromfile(path, "u4", 1, offset=at)[0] for at in (skip - 4, skip + length)]
        marked = markers[0] == markers[1] and length in (markers[0], markers[0].byteswap())
    if side < 1 or skip < 0 or kind.kind not in "fiu" or not (length == size or marked):
        raise InputError(
            f"its {size} bytes of values are not a cube of {kind.str[1:]}; check the type and any "
            "header (--skip)"
        )
    return side
