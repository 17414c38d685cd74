"""What Gadget's binary and HDF5 snapshots share: parts, particle types and units."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from engine.cosmology.background import CRITICAL_DENSITY, scale_factor
from engine.data import Particles, Snapshot
from engine.errors import InputError
from engine.formats.source import LENGTH_UNITS, Hints, Source, reading, unit_size

Block = Literal["positions", "velocities", "masses"]

PART_NAME = re.compile(r"(?P<stem>.*)\.(?P<index>0|[1-9]\d*)(?P<suffix>\.hdf5|\.h5)?")
_CHUNK = 1 << 22


@dataclass(frozen=True)
class Part:
    """One file of a snapshot, in the file's own units. Zero stands for "not stated".

    `counts`, `totals` and `masses` run over particle types. `length_unit` is in Mpc/h and
    `velocity_unit` in km/s. `read` gives a writable array of some rows of one type's block.
    """

    path: Path
    counts: tuple[int, ...]
    totals: tuple[int, ...]
    masses: tuple[float, ...]
    files: int
    box: float
    time: float
    redshift: float
    cosmology: Mapping[str, float]
    has_velocities: bool
    read: Callable[[Block, int, slice], np.ndarray]
    length_unit: float = 0.0
    velocity_unit: float = 1.0


def open_snapshot(path: Path, hints: Hints, open_part: Callable[[Path], Part], name: str) -> Source:
    """The whole snapshot that the file at `path` belongs to."""
    parts = _all_parts(path, open_part)
    first = parts[0]
    counts = [sum(column) for column in zip(*(part.counts for part in parts), strict=True)]
    with reading(path):
        _require_complete(first, counts)
        types = _chosen_types(counts, hints.types)
        unit = _length_unit(parts, counts, hints)
    # Time is the scale factor only in cosmological runs.
    cosmological = not first.time or abs(first.time * (1 + first.redshift) - 1) < 0.01
    redshift = first.redshift if cosmological else None

    def chunks(velocities: bool) -> Iterator[Particles]:
        a = scale_factor((hints.redshift or 0) if redshift is None else redshift)
        speed = first.velocity_unit * np.sqrt(a) if velocities else None
        for part in parts:
            for kind in types:
                yield from _chunks(part, kind, unit, speed)

    species = tuple(counts[kind] for kind in types)
    moving = all(part.has_velocities for part in parts if any(part.counts))
    return Source(
        name,
        tuple(part.path for part in parts),
        lambda: Snapshot(chunks, species, moving),
        first.box * unit or None,
        redshift,
        {key: value for key, value in first.cosmology.items() if value > 0 and key != "omega_l"},
        species,
        notes=tuple(_curvature_note(first.cosmology)),
    )


def _curvature_note(cosmology: Mapping[str, float]) -> Iterator[str]:
    if (
        cosmology.get("omega_l")
        and abs(cosmology["omega_l"] + cosmology.get("omega_m", 0) - 1) > 0.01
    ):
        yield "The snapshot's cosmology is not flat, but velocities and theory assume that it is."


def _all_parts(path: Path, open_part: Callable[[Path], Part]) -> list[Part]:
    def opened(part: Path) -> Part:
        with reading(part):
            return open_part(part)

    given = opened(path)
    if given.files <= 1:
        return [given]
    match = PART_NAME.fullmatch(path.name)
    if not match or int(match["index"]) >= given.files:
        raise InputError(
            f"{path}: its header says that it is one of {given.files} files, but its name does not "
            f"end in one of .0 to .{given.files - 1}; restore the original names"
        )
    parts = []
    for index in range(given.files):
        sibling = path.with_name(f"{match['stem']}.{index}{match['suffix'] or ''}")
        if not sibling.exists():
            raise InputError(
                f"{sibling}: this part of a snapshot in {given.files} files is missing"
            )
        parts.append(part := opened(sibling))
        if (part.box, part.time, len(part.counts)) != (given.box, given.time, len(given.counts)):
            raise InputError(f"{sibling}: its box or time differs from that of {path.name}")
    return parts


def _require_complete(first: Part, counts: list[int]) -> None:
    """Compare with the header's totals, less their high words, which real files fill with junk."""
    for kind, (found, total) in enumerate(zip(counts, first.totals, strict=False)):
        if total and (found - total) % 2**32:
            raise InputError(
                f"the header promises {total} particles of type {kind} but the files hold {found}; "
                "a part is missing or belongs to another snapshot"
            )
    if (
        not all(np.isfinite([first.box, first.time, first.redshift, *first.masses]))
        or first.box < 0
    ):
        raise InputError("the header holds NaN or a negative box size")


def _chosen_types(counts: list[int], requested: Sequence[int] | None) -> list[int]:
    present = [kind for kind, count in enumerate(counts) if count]
    if not present:
        raise InputError("the snapshot holds no particles")
    if requested is None:
        return present
    if not requested or not set(requested) <= set(present):
        raise InputError(f"types = {list(requested)}, but the snapshot holds types {present}")
    return sorted(set(requested))


def _sample(parts: list[Part], block: Block, kind: int) -> np.ndarray:
    """Rows from all over the snapshot."""
    holders = [part for part in parts if part.counts[kind]]
    return np.concatenate(
        [
            part.read(block, kind, slice(start, min(start + 512, part.counts[kind])))
            for part in holders[:: len(holders) // 16 + 1]
            for start in range(0, part.counts[kind], max(512, part.counts[kind] // 32))
        ]
    )


def _length_unit(parts: list[Part], counts: list[int], hints: Hints) -> float:
    """From the user, else the file, else the stated box, else the mean density. Never a guess."""
    first = parts[0]
    if hints.length_unit:
        return unit_size(hints.length_unit, LENGTH_UNITS, first.cosmology.get("h") or hints.h)
    if first.length_unit:
        return first.length_unit
    if not first.box and not hints.box:
        raise InputError("the header gives no box size; state `box` (--box), in Mpc/h")
    present = [kind for kind, count in enumerate(counts) if count]
    for unit in (1.0, 1e-3):
        if hints.box and first.box:
            fits = np.isclose(first.box * unit, hints.box, rtol=1e-4)
        elif hints.box:
            fits = 0.7 < np.ptp(_sample(parts, "positions", present[0])) * unit / hints.box < 1.1
        else:
            masses = [
                first.masses[k] or _sample(parts, "masses", k).mean(dtype="f8") for k in present
            ]
            density = 1e10 * np.dot(masses, [counts[k] for k in present]) / (first.box * unit) ** 3
            omega_m = first.cosmology.get("omega_m") or hints.omega_m
            low, high = (0.7 * omega_m, 1.3 * omega_m) if omega_m else (0.1, 1.1)
            fits = low < density / CRITICAL_DENSITY < high
        if fits:
            return unit
    evidence = f"the box of {hints.box:g} Mpc/h" if hints.box else "the mean density"
    raise InputError(
        f"the length unit is not recorded, and neither Mpc/h nor kpc/h matches {evidence} (the "
        f"header's box is {first.box:g}); state `length_unit` (--length-unit) and check the box"
    )


def _chunks(part: Part, kind: int, unit: float, speed: float | None) -> Iterator[Particles]:
    def scaled(block: Block, rows: slice, factor: float) -> np.ndarray:
        values = part.read(block, kind, rows)
        if factor != 1:
            values *= values.dtype.type(factor)
        return values

    for start in range(0, part.counts[kind], _CHUNK):
        rows = slice(start, min(start + _CHUNK, part.counts[kind]))
        with reading(part.path):
            chunk = Particles(
                scaled("positions", rows, unit),
                None if speed is None else scaled("velocities", rows, speed),
                part.masses[kind] or part.read("masses", kind, rows),
            )
        yield chunk
