"""Gadget's binary snapshots, formats 1 and 2, in either byte order and precision."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from engine.errors import InputError
from engine.formats.snapshots.chunks import read_rows
from engine.formats.snapshots.snapshot import Block, NotStoredError, Part, stated_redshift
from engine.formats.source import BYTE_ORDERS, ByteOrder

_GADGET_2: Any = {  # each field of the header: its type, and its offset in bytes
    "counts": ("6u4", 0),
    "masses": ("6f8", 24),
    "time": ("f8", 72),
    "redshift": ("f8", 80),
    "totals": ("6u4", 96),
    "files": ("i4", 124),
    "box": ("f8", 128),
    "omega_m": ("f8", 136),
    "omega_l": ("f8", 144),
    "h": ("f8", 152),
}
_LABELS: dict[Block, str] = {"positions": "POS", "velocities": "VEL", "masses": "MASS"}
_MOST_RECORDS = 500
_GADGET_4_TYPES = {  # by the length of the header, which older versions end sooner
    24 * types + rest: types for types in range(1, 8) for rest in (32, 48)
}


def _header_type(length: int) -> np.dtype:
    if length == 256:
        return np.dtype(_GADGET_2)
    if length not in _GADGET_4_TYPES:
        raise InputError(f"has a header of {length} bytes, which is not Gadget's; it is damaged")
    types = (_GADGET_4_TYPES[length],)
    arrays = [("counts", "u8", types), ("totals", "u8", types), ("masses", "f8", types)]
    return np.dtype([*arrays, ("time", "f8"), ("redshift", "f8"), ("box", "f8"), ("files", "i4")])


def _marker(word: bytes, order: str) -> int:
    return int.from_bytes(word, "little" if order == "<" else "big")


def flavour(start: bytes) -> tuple[int, ByteOrder] | None:
    """The format, 1 or 2, and the byte order of a file that starts with these bytes."""
    for order in BYTE_ORDERS:
        length = _marker(start[:4], order)
        if length == 256 or length in _GADGET_4_TYPES:
            return 1, order
        if length == 8 and start[4:8] == b"HEAD":
            return 2, order
    return None


def _records(file: BinaryIO, order: str) -> Iterator[tuple[int, int]]:
    """The offset and length of every record. Each sits between two equal 4-byte lengths."""
    size, at = file.seek(0, 2), 0
    for _ in range(_MOST_RECORDS):
        if at == size:
            return
        file.seek(at)
        marker = file.read(4)
        stated = _marker(marker, order)
        for length in range(stated, size - at - 7, 2**32):  # the marker wraps at 4 GiB
            file.seek(at + 4 + length)
            if file.read(4) == marker:
                break
        else:
            cause = "truncated" if at + stated + 8 > size else "damaged"
            raise InputError(f"is {cause} in the record at byte {at} of {size}; copy it again")
        yield at + 4, length
        at += length + 8
    raise InputError(f"has over {_MOST_RECORDS} records, so it is padded or not a Gadget snapshot")


def _blocks(file: BinaryIO, version: int, order: str) -> dict[str, tuple[int, int]]:
    """Records by name: format 2 labels them, and format 1 keeps a fixed order."""
    records = list(_records(file, order))
    if version == 1:
        return dict(zip(("HEAD", "POS", "VEL", "ID", "MASS"), records, strict=False))
    if len(records) % 2:
        raise InputError("is truncated after the label of a block; copy it again")
    blocks = {}
    for (label_at, _), record in zip(records[::2], records[1::2], strict=True):
        file.seek(label_at)
        blocks[file.read(4).decode("latin-1").strip()] = record
    return blocks


def open_part(path: Path) -> Part:
    """Read one file's header, and check that every record is whole."""
    with path.open("rb") as file:
        found = flavour(file.read(8))
        if found is None:
            raise InputError("is not a Gadget snapshot")
        version, order = found
        blocks = _blocks(file, version, order)
        start, length = blocks["HEAD"]
        layout = _header_type(length).newbyteorder(order)
        file.seek(start)
        header = np.frombuffer(file.read(length), layout, 1)[0]
    counts = header["counts"].astype(object)  # Python's integers cannot overflow
    rows: dict[Block, np.ndarray] = {"positions": counts}
    if "VEL" in blocks:
        rows["velocities"] = counts
    rows["masses"] = np.where(header["masses"] == 0, counts, 0)
    widths = {block: _width(block, blocks, int(held.sum())) for block, held in rows.items()}

    def read(block: Block, kind: int, wanted: slice) -> np.ndarray:
        if block not in widths:
            raise NotStoredError(f"holds no {block}")
        real, row = np.dtype(f"{order}f{widths[block]}"), () if block == "masses" else (3,)
        skipped = sum(rows[block][:kind]) * real.itemsize * math.prod(row)
        return read_rows(path, blocks[_LABELS[block]][0] + skipped, real, row, wanted)

    return Part(
        path=path,
        format=f"{'Gadget' if length == 256 else 'Gadget-4'} binary, format {version}",
        counts=tuple(counts.tolist()),
        totals=tuple(header["totals"].tolist()),
        masses=tuple(header["masses"].tolist()),
        files=int(header["files"]),
        box=float(header["box"]),
        redshift=stated_redshift(float(header["time"]), float(header["redshift"])),
        cosmology={key: float(header[key]) for key in ("omega_m", "omega_l", "h") if length == 256},
        has_velocities="VEL" in blocks,
        read=read,
    )


def _width(block: Block, blocks: dict[str, tuple[int, int]], particles: int) -> int:
    """Bytes in each value of a block, from its length."""
    values = particles * (1 if block == "masses" else 3)
    _, length = blocks.get(_LABELS[block], (0, 0))
    if values and length not in (4 * values, 8 * values):
        raise InputError(
            f"holds {length} bytes of {block}, which does not fit the {particles} particles in its "
            "header; it is truncated or damaged"
        )
    return length // values if values else 4
