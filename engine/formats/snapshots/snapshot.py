"""What snapshots in Gadget's mould share: parts, particle types and units."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from engine.cosmology.background import scale_factor
from engine.cosmology.parameters import CRITICAL_DENSITY
from engine.data import Particles, Snapshot
from engine.errors import InputError
from engine.formats.metadata import units
from engine.formats.metadata.header_cosmology import stated_parameters
from engine.formats.metadata.units import BY_USER, LENGTH, MASS, UNKNOWN, Unit
from engine.formats.numbered_files import open_parts
from engine.formats.snapshots.chunks import CHUNK, rescaled
from engine.formats.snapshots.species import NEUTRINOS, Census, chosen_types, find_neutrinos
from engine.formats.source import Hints, Source, reading

Block = Literal["positions", "velocities", "masses"]

_MOST_PARTICLES = 10**12
GADGET_MASS = Unit(1e10, "1e10 Msun/h", "Gadget's convention")
GADGET_SPEED = Unit(1.0, "km/s", "the format")


class NotStoredError(InputError):
    """A block that a snapshot does not hold for some type."""


@dataclass(frozen=True, kw_only=True)
class Header:
    """What a snapshot or a group catalogue states of its run. Zero stands for "not stated".

    `box` is in the file's unit of `length`. `cosmology` is as `stated_parameters` takes it.
    """

    box: float
    redshift: float | None
    cosmology: Mapping[str, float]
    length: Unit | None = None
    mass: Unit = GADGET_MASS
    speed: Unit = GADGET_SPEED


@dataclass(frozen=True, kw_only=True)
class Part(Header):
    """One of a snapshot's `files`, in its own units.

    `counts`, `totals` and `masses` run over particle types. `read(block, type, rows)` gives a
    writable array of up to `chunk` rows. A stored velocity times `speed` times a^`a_power` is in
    peculiar km/s. `not_matter` names the types that are left out by default, and `companions` are
    other files that the part depends on. A code that can write only some of its particles gives the
    `fractions` of each type that it was to write.
    """

    path: Path
    format: str
    counts: tuple[int, ...]
    totals: tuple[int, ...]
    masses: tuple[float, ...]
    files: int
    has_velocities: bool
    read: Callable[[Block, int, slice], np.ndarray]
    a_power: float = 0.5
    not_matter: Mapping[int, str] = field(default_factory=dict)
    companions: tuple[Path, ...] = ()
    chunk: int = CHUNK
    fractions: Mapping[int, float] | None = None

    def fraction(self, kind: int) -> float:
        """How much of a type is in the snapshot."""
        return (self.fractions or {}).get(kind) or 1.0


def stated_redshift(time: float, redshift: float) -> float | None:
    """A Gadget header's redshift. Its time is the scale factor only in cosmological runs."""
    if not np.isfinite([time, redshift]).all():
        raise InputError("the header's time or redshift is not a number; it is damaged")
    return redshift if (abs(time * (1 + redshift) - 1) < 0.01 if time else redshift > 0) else None


def open_snapshot(path: Path, hints: Hints, open_part: Callable[[Path], Part]) -> Source:
    """The whole snapshot that the file at `path` belongs to."""
    parts, faults = open_parts(path, open_part, lambda part: part.files)
    with reading(path):
        fullest = max(parts, key=lambda part: np.count_nonzero(part.counts))
        _require_alike(parts, fullest)
        first = _in_users_units(fullest, hints)
        redshift = (hints.redshift or 0) if first.redshift is None else first.redshift
        census = _census(parts, first, redshift)
        faults = faults or _shortfall(first, census, hints.types)
        header, origins = first.cosmology, {}
        if not faults and (neutrinos := find_neutrinos(census, redshift, hints)):
            census = replace(census, named={**census.named, neutrinos.kind: NEUTRINOS})
            header = neutrinos.added_to(header, hints)
            changed = (key for key in header if header[key] != first.cosmology.get(key))
            origins = dict.fromkeys(changed, f"the mass in particles of type {neutrinos.kind}")
        types, notes = chosen_types(census, hints)
        cosmology = stated_parameters(header)
        if "m_nu" not in cosmology and census.has_neutrinos:
            notes.append("The header does not fix the neutrinos' mass; state `m_nu` (--m-nu).")
        if cosmology.get("omega_k") and "omega_k" not in header:
            origins["omega_k"] = "1 - Omega_m - Omega_Lambda in the header"
        length = first.length or _inferred_length(parts, first, census, hints)
        if length is None:
            faults, length = (*faults, _no_length(first, hints)), UNKNOWN
        faults = faults or _misplaced_h(first, census, hints)
    if fullest.length and not np.isclose(fullest.length.size, length.size, 2e-3, 0):
        notes.append(
            f"Lengths are read in {length.name}, as you stated, though {fullest.length.origin} "
            f"gives {fullest.length.name}."
        )
    if sampled := [kind for kind in types if first.fraction(kind) < 1]:
        shares = ", ".join(f"{100 * first.fraction(kind):.3g}% of type {kind}" for kind in sampled)
        notes.append(f"The snapshot is a random sample, {shares}; masses are scaled up to match.")

    def load() -> Snapshot:
        with reading(path):
            speed = first.speed.size * scale_factor(redshift) ** first.a_power
        mass = first.mass.size / GADGET_MASS.size
        pieces = [
            partial(_piece, part, kind, start, length.size, speed, mass / first.fraction(kind))
            for part in parts
            for kind in types
            for start in range(0, part.counts[kind], part.chunk)
        ]
        return Snapshot(pieces, species, moving, sampled=bool(sampled))

    species = tuple(census.counts[kind] for kind in types)
    moving = all(part.has_velocities for part in parts if any(part.counts))
    scaling = {0: "", 0.5: " over sqrt(a)", 1: " over a"}.get(first.a_power)
    scaling = f" times a^{-first.a_power:g}" if scaling is None else scaling
    velocity = replace(first.speed, name=first.speed.name + scaling)
    origins["types"] = ", ".join(f"{census.counts[kind]} of type {kind}" for kind in types)
    return Source(
        format=first.format,
        kind="snapshot",
        files=tuple(file for part in parts for file in (part.path, *part.companions)),
        load=load,
        box=None if length is UNKNOWN else first.box * length.size or None,
        redshift=first.redshift,
        cosmology=cosmology,
        species=species,
        units={"length": length, "mass": first.mass} | ({"velocity": velocity} if moving else {}),
        origins=origins,
        notes=tuple(notes),
        faults=faults,
    )


def with_length(part: Part, name: str, hints: Hints, origin: str = BY_USER) -> Part:
    """The part with a named length unit. If that is the box, the header's box keeps its own."""
    box, spelt = hints.box, units.spelling(name, LENGTH)
    if spelt and spelt.base == "box":
        if part.box not in (0, 1):
            length = part.length or (units.length_of_box(part.box, box) if box else None)
            if box and not length:
                raise InputError(f"its header's box is {part.box:g}, not {box:g} Mpc/h")
            box = part.box * length.size if length else None
        part = replace(part, box=1 / spelt.factor)
    h = part.cosmology.get("h") or hints.h
    redshift = hints.redshift if part.redshift is None else part.redshift
    return replace(
        part, length=units.named_unit(name, LENGTH, h, origin, redshift=redshift, box=box)
    )


def _in_users_units(part: Part, hints: Hints) -> Part:
    if hints.mass_unit:
        h = part.cosmology.get("h") or hints.h
        part = replace(part, mass=units.named_unit(hints.mass_unit, MASS, h))
    return with_length(part, hints.length_unit, hints) if hints.length_unit else part


def _census(parts: list[Part], first: Part, redshift: float) -> Census:
    counts = [sum(column) for column in zip(*(part.counts for part in parts), strict=True)]
    if sum(counts) > _MOST_PARTICLES:
        raise InputError(f"its header counts over {_MOST_PARTICLES:.0e} particles")
    absent = [
        kind
        for kind, (count, total) in enumerate(zip(counts, first.totals, strict=False))
        if first.fractions is not None and not count and (total or first.fractions.get(kind) == 0)
    ]

    @np.errstate(all="ignore")  # damaged values are refused when they are painted
    def mass(kind: int) -> float:
        try:
            each = first.masses[kind] or _sample(parts, "masses", kind).mean()
        except NotStoredError:
            return np.nan
        return each * first.mass.size * counts[kind] / first.fraction(kind)

    @np.errstate(all="ignore")
    def speed(kind: int) -> float:
        try:
            stored = np.median(np.linalg.norm(_sample(parts, "velocities", kind), axis=1))
        except NotStoredError:
            return 0.0
        return stored * first.speed.size * scale_factor(redshift) ** first.a_power

    return Census(counts, first.not_matter, absent, mass, speed)


def _require_alike(parts: list[Part], first: Part) -> None:
    """Refuse damaged headers, and files that differ in their box, time or cosmology."""
    for part in parts:
        if not all(0 <= value < 1e100 for value in (part.box, *part.masses, part.speed.size)):
            raise InputError(
                "the header holds NaN, or an impossible box size or mass; it is damaged"
            )
        # An empty part has no datasets to state their units.
        same_box = (part.box, part.length) == (first.box, first.length) or not any(part.counts)
        if not same_box or (part.redshift, len(part.counts)) != (first.redshift, len(first.counts)):
            raise InputError(f"{part.path.name} and {first.path.name} differ in their box or time")
        if stated_parameters(part.cosmology) != stated_parameters(first.cosmology):
            raise InputError(f"{part.path.name} and {first.path.name} differ in their cosmology")


def _shortfall(first: Part, census: Census, wanted: Sequence[int] | None) -> tuple[str, ...]:
    """A fault for each type whose count is not the header's total.

    Totals are compared modulo 2^32, since real files fill their high words with junk.
    """
    high_word = sum(census.counts) >> 32  # which 2LPTic keeps as the total of type 2
    return tuple(
        f"the header promises {total} particles of type {kind} but the files hold {found}; "
        "a part is missing or belongs to another snapshot"
        for kind, (found, total) in enumerate(zip(census.counts, first.totals, strict=False))
        if total and (found - total) % 2**32 and (wanted is None or kind in wanted)
        if (kind, found, total) != (2, 0, high_word) and kind not in census.absent
    )


def _sample(parts: list[Part], block: Block, kind: int) -> np.ndarray:
    """Some tens of thousands of rows of one type's block, from all over the snapshot."""
    holders = [part for part in parts if part.counts[kind]]
    holders = holders[:: len(holders) // 16 + 1]
    samples = []
    for part in holders:
        count = part.counts[kind]
        for start in range(0, count, max(512, count * len(holders) // 64)):
            samples.append(part.read(block, kind, slice(start, min(start + 512, count))))
    return np.concatenate(samples, dtype=float)


@np.errstate(all="ignore")  # damaged values simply match nothing
def _density(census: Census, box: float) -> float:
    """The cold matter's density over the critical density, if the box is this many Mpc/h."""
    return sum(map(census.mass, census.matter)) / np.float64(box) ** 3 / CRITICAL_DENSITY


@np.errstate(all="ignore")
def _inferred_length(parts: list[Part], first: Part, census: Census, hints: Hints) -> Unit | None:
    """The unit of a header that gives none: whichever of Mpc/h and kpc/h fits the evidence.

    That is the user's box, or else the mean density. If neither unit fits, the result is None.
    """
    box = hints.box
    if box and first.box:
        return units.length_of_box(first.box, box)
    if box and census.matter:
        span = np.ptp(_sample(parts, "positions", census.matter[0]))
        return units.matching_length(lambda unit: 0.7 < span * unit / box < 1.1, "the box")
    if not first.box:
        return None
    omega_m = first.cosmology.get("omega_m") or hints.omega_m
    low, high = (0.7 * omega_m, 1.3 * omega_m) if omega_m else (0.1, 1.1)
    density = _density(census, first.box)
    return units.matching_length(lambda unit: low < density / unit**3 < high, "the mean density")


def _misplaced_h(first: Part, census: Census, hints: Hints) -> tuple[str, ...]:
    """A fault if the units are taken to be over h, but the mean density shows that they are not.

    Gadget's header does not say. Without h, the density comes out as Omega_m h^2 and not Omega_m.
    """
    omega_m, h = first.cosmology.get("omega_m"), first.cosmology.get("h")
    if hints.length_unit or hints.box or census.absent or not (omega_m and h and first.box):
        return ()
    if h > 0.95 or first.length is None or not first.length.name.endswith("/h"):
        return ()
    if not abs(_density(census, first.box * first.length.size) / (omega_m * h**2) - 1) < 0.005:
        return ()
    return (
        f"its lengths are in {first.length.name} by {first.length.origin}, but its mean density "
        "is that of units without h; state `length_unit` (--length-unit)",
    )


def _no_length(first: Part, hints: Hints) -> str:
    """The fault of a snapshot whose unit of length cannot be told."""
    if first.box or hints.box:
        evidence = f"the box of {hints.box:g} Mpc/h" if hints.box else "the mean density"
        return (
            f"the length unit is not recorded, and neither Mpc/h nor kpc/h matches {evidence} (the "
            f"header's box is {first.box:g}); state `length_unit` (--length-unit) and check the box"
        )
    if first.redshift is None:
        return (
            "the header gives no box size and no scale factor, so this is not a cosmological "
            "snapshot; if it is one, state `box` (--box), in Mpc/h, and `redshift`"
        )
    return "the header gives no box size; state `box` (--box), in Mpc/h"


def _piece(
    part: Part, kind: int, start: int, length: float, speed: float, mass: float, velocities: bool
) -> Particles:
    """One chunk of a type, from row `start`. The three factors take its blocks to our units."""

    def scaled(block: Block, factor: float) -> np.ndarray:
        rows = slice(start, min(start + part.chunk, part.counts[kind]))
        return rescaled(part.read(block, kind, rows), factor)

    with reading(part.path):
        return Particles(
            scaled("positions", length),
            scaled("velocities", speed) if velocities else None,
            mass * part.masses[kind] or scaled("masses", mass),
        )
