"""The HDF5 snapshots of Gadget, Arepo, GIZMO and SWIFT: reading, and writing as Gadget-4 does."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.cosmology.background import scale_factor
from engine.cosmology.parameters import Cosmology
from engine.data import Particles
from engine.errors import InputError
from engine.formats import hdf5
from engine.formats.hdf5 import Group, attributes, number_in, open_hdf5, whole_numbers
from engine.formats.metadata.header_cosmology import require_expansion
from engine.formats.metadata.units import MPC_IN_CM, MSUN_IN_G, Unit, measured_unit, speed_unit
from engine.formats.snapshots import snapshot
from engine.formats.snapshots.chunks import CHUNK, read_rows
from engine.formats.snapshots.dataset_units import in_dataset_units
from engine.formats.snapshots.snapshot import GADGET_MASS, Block, Header, NotStoredError, Part
from engine.formats.snapshots.swift import as_swift_wrote, is_swift
from engine.formats.source import Hints
from engine.runtime.atomic import replacing_hdf5

_DATASETS: dict[Block, tuple[str, ...]] = {
    "positions": ("Coordinates",),
    "velocities": ("Velocities", "Velocity"),
    "masses": ("Masses", "Mass", "DynamicalMasses"),
}
_BEYOND_GADGET = ("w0", "wa", "m_nu")
_COSMOLOGY = {  # Gadget's and Arepo's name, then GIZMO's, then any others
    "omega_m": ("Omega0", "Omega_Matter"),
    "omega_l": ("OmegaLambda", "Omega_Lambda"),
    "omega_b": ("OmegaBaryon", "Omega_Baryon"),
    "omega_r": ("OmegaRadiation", "Omega_Radiation"),
    "h": ("HubbleParam",),
    "w0": ("DarkEnergyParam", "DarkEnergyConstantW", "w0", "w_0"),
    "wa": ("wa", "w_a"),
    "m_nu": ("m_nu",),
}


def read_header(file: Group) -> Header:
    """Gadget-4 keeps its cosmology and units in /Parameters, and older writers in /Header."""
    stated = attributes(file, "Units", "Parameters", "Header")
    value = partial(number_in, stated)
    cosmology = {"h": 0.0} | {
        ours: value(name) for ours, names in _COSMOLOGY.items() for name in names if name in stated
    }
    length = value("UnitLength_in_cm") / MPC_IN_CM
    speed = value("UnitVelocity_in_cm_per_s", value("UnitVelocity_In_CGS", 1e5)) / 1e5
    # Gadget-4's units have no h if its Hubble parameter is H0 itself, not 100 km/s/Mpc.
    h = value("Hubble") * speed / (100 * length) if length else 0
    own_h = h if 0.2 < h < 0.99 else None
    cosmology["h"] *= own_h or 1
    units = (
        measured_unit(length, "Mpc", "UnitLength_in_cm", own_h),
        measured_unit(value("UnitMass_in_g") / MSUN_IN_G, "Msun", "UnitMass_in_g", own_h),
    )
    if not length and value("UnitLength_In_CGS"):
        units = _gizmo_units(value("UnitLength_In_CGS"), value("UnitMass_In_CGS"), cosmology["h"])
    time, comoving = value("ExpansionFactor", value("Time")), value("ComovingIntegrationOn", 1)
    redshift = value("Redshift", 1 / time - 1 if time else 0)
    found = snapshot.stated_redshift(time, redshift) if comoving else None
    if found is not None:
        require_expansion(cosmology, found, [value("E(z)")] if value("E(z)") else [])
        # H has no stated unit. These are H0 in km/s/Mpc, h km/s/Mpc, 1/s and the code's units.
        today = 100 * (cosmology["h"] or 1)
        rates = (today, 100, today * 1e5 / MPC_IN_CM, 100 * (length or 1e-3) / (speed or 1))
        require_expansion(cosmology, found, [value("H(z)") / r for r in rates if value("H(z)")])
    return Header(
        box=value("BoxSize"),
        redshift=found,
        cosmology=cosmology,
        length=units[0],
        mass=units[1] or GADGET_MASS,
        speed=speed_unit(speed, "the format"),
    )


def _gizmo_units(cm: float, grams: float, h: float) -> tuple[Unit | None, Unit | None]:
    """GIZMO writes its units already divided by h: kpc/h is 4.4e21 cm if h = 0.7.

    A header with a whole kpc or Mpc has the parameter file's values instead, which are over h.
    """
    decades = np.log10(abs(cm) / MPC_IN_CM)
    factor = 1 if abs(decades - np.round(decades)) < 1e-3 else h or 1
    return (
        measured_unit(cm * factor / MPC_IN_CM, "Mpc", "UnitLength_In_CGS"),
        measured_unit(grams * factor / MSUN_IN_G, "Msun", "UnitMass_In_CGS"),
    )


def is_snapshot(file: Group) -> bool:
    """Whether an open HDF5 file has a snapshot's header."""
    return "Header" in file and "NumPart_ThisFile" in file["Header"].attrs


class _Stored(NamedTuple):
    """A dataset. Its values lie together from `offset` in the file, unless that is zero."""

    name: str
    real: np.dtype
    offset: int


def _datasets(file: Group, counts: tuple[int, ...]) -> dict[tuple[Block, int], _Stored]:
    """Each block that each type has, checked against the header."""
    present = {}
    for kind, count in enumerate(counts):
        for block, usual in _DATASETS.items() if count else ():
            name = next((n for each in usual if (n := f"PartType{kind}/{each}") in file), None)
            if name is None:
                continue
            dataset = file[name]
            if dataset.shape != ((count,) if block == "masses" else (count, 3)):
                raise InputError(
                    f"{name} has shape {dataset.shape}, but the header counts {count} particles; "
                    "the file is damaged"
                )
            present[block, kind] = _Stored(name, dataset.dtype, dataset.id.get_offset() or 0)
    return present


def _code(file: Group) -> str:
    if "GIZMO_version" in file["Header"].attrs:
        return "GIZMO"
    if "Git_commit" in file["Header"].attrs and "Hubble" in attributes(file, "Parameters"):
        return "Gadget-4"
    return "Arepo" if "VORONOI" in attributes(file, "Config") else "Gadget"


def open_part(path: Path, hints: Hints) -> Part:
    """Read one file's header, and check its datasets against it."""

    def read(block: Block, kind: int, rows: slice) -> np.ndarray:
        if block == "masses" and (block, kind) not in present and alone:
            return np.ones(rows.stop - rows.start, np.float32)
        if (block, kind) not in present:
            raise NotStoredError(
                f"has no PartType{kind}/{_DATASETS[block][0]}; choose others with `types` (--types)"
            )
        name, real, offset = present[block, kind]
        if real.kind != "f":
            raise InputError(f"stores its {block} as integers, which cannot be read")
        if plain:
            return read_rows(path, offset, real, () if block == "masses" else (3,), rows)
        return hdf5.read_rows(path, name, rows).astype(
            "f8" if real.itemsize > 4 else "f4", copy=False
        )

    with open_hdf5(path) as file:
        if not is_snapshot(file):
            raise InputError("is not a snapshot")
        stated = attributes(file, "Header")
        counts = whole_numbers(stated["NumPart_ThisFile"])
        totals = whole_numbers(stated.get("NumPart_Total", counts))
        files = whole_numbers(stated.get("NumFilesPerSnapshot", 1))[0]
        totals = totals if any(totals) or files > 1 else counts
        masses = [*np.ravel(stated.get("MassTable", [])).tolist(), *[0.0] * len(counts)]
        present = _datasets(file, counts)
        # Uncompressed arrays are read directly, since h5py lets only one thread in at a time.
        plain = all(each.offset and each.real.itemsize in (4, 8) for each in present.values())
        placed = [kind for block, kind in present if block == "positions"]
        tracers = len(counts) > 3 and "PartType3/TracerID" in file and 3 not in placed
        own: dict[Block, list[dict[str, object]]] = {block: [] for block in _DATASETS}
        companions: set[Path] = set()
        for (block, _), each in present.items():
            own[block].append(hdf5.readable_attributes(file[each.name]))
            companions |= hdf5.virtual_sources(path, file[each.name])
        part = Part(
            **vars(read_header(file)),
            path=path,
            format=f"{_code(file)} HDF5",
            counts=counts,
            totals=totals,
            masses=tuple(masses[: len(counts)]),
            files=files,
            has_velocities=all(("velocities", kind) in present for kind in placed),
            read=read,
            not_matter={3: "tracers"} if tracers else {},
            chunk=CHUNK if plain else 4 * CHUNK,
            companions=tuple(sorted(companions)),
        )
        if is_swift(file):
            part = as_swift_wrote(part, file, placed, hints.h)
        # A lone type needs no masses. SWIFT's totals count the types that it did not write, too.
        written = totals if part.fractions is None else part.counts
        alone = sum(n > 0 for kind, n in enumerate(written) if kind not in part.not_matter) == 1
        h_is_one = number_in(attributes(file, "Parameters"), "HubbleParam") == 1
        return in_dataset_units(part, own, hints, h_is_one=h_is_one)


def write_snapshot(
    path: Path, particles: Particles, box: float, redshift: float, cosmology: Cosmology
) -> None:
    """Write equal-mass dark matter as type 1, in Mpc/h and 1e10 Msun/h, as Gadget-4 does."""
    a = scale_factor(redshift)
    counts = np.array([0, particles.count], np.uint64)
    mass = cosmology.mean_density * box**3 / particles.count / 1e10
    with replacing_hdf5(path) as file:
        file.create_group("Header").attrs.update(
            BoxSize=float(box),
            MassTable=[0.0, mass],
            NumFilesPerSnapshot=1,
            NumPart_ThisFile=counts,
            NumPart_Total=counts,
            Redshift=float(redshift),
            Time=a,
        )
        file.create_group("Parameters").attrs.update(
            Omega0=cosmology.omega_m,
            OmegaLambda=1 - cosmology.omega_m - cosmology.omega_k,
            OmegaBaryon=cosmology.omega_b,
            HubbleParam=cosmology.h,
            UnitLength_in_cm=MPC_IN_CM,
            UnitMass_in_g=1e10 * MSUN_IN_G,
            UnitVelocity_in_cm_per_s=1e5,
            **{key: value for key, value in cosmology.parameters.items() if key in _BEYOND_GADGET},
        )
        file["PartType1/Coordinates"] = particles.positions
        if particles.velocities is not None:
            file["PartType1/Velocities"] = particles.velocities / np.float32(np.sqrt(a))
        kind = np.min_scalar_type(max(particles.count, 2**16))
        file["PartType1/ParticleIDs"] = np.arange(1, particles.count + 1, dtype=kind)
