"""Gadget's HDF5 snapshots: reading and writing."""

from pathlib import Path
from typing import Any

import numpy as np

from engine.atomic import replacing
from engine.cosmology.background import CRITICAL_DENSITY, Cosmology, scale_factor
from engine.data import Particles
from engine.errors import InputError
from engine.formats.gadget import Block, Part
from engine.formats.source import number, open_hdf5

_DATASETS: dict[Block, str] = {
    "positions": "Coordinates",
    "velocities": "Velocities",
    "masses": "Masses",
}
_COSMOLOGY = {
    "omega_m": "Omega0",
    "omega_l": "OmegaLambda",
    "omega_b": "OmegaBaryon",
    "h": "HubbleParam",
}
_MPC_IN_CM = 3.085678e24


def is_snapshot(file: Any) -> bool:
    """Whether an open HDF5 file has a snapshot's header."""
    return "Header" in file and "NumPart_ThisFile" in file["Header"].attrs


def open_part(path: Path) -> Part:
    """Read one file's header, and check its datasets against it."""
    with open_hdf5(path) as file:
        if not is_snapshot(file):
            raise InputError("is not a Gadget snapshot")
        # Gadget-4 keeps cosmology and units in /Parameters, and older writers in /Header.
        stated = {
            name: value
            for group in ("Units", "Parameters", "Header")
            if group in file
            for name, value in file[group].attrs.items()
        }
        if "SWIFT" in str(stated.get("Code", "")):
            raise InputError("is a SWIFT snapshot, whose units are not Gadget's; it cannot be read")
        counts = tuple(int(count) for count in np.ravel(stated["NumPart_ThisFile"]))
        masses = [*np.ravel(stated.get("MassTable", [])).tolist(), *[0.0] * len(counts)]
        present = {
            (block, kind): file[name].shape
            for kind, count in enumerate(counts)
            for block, dataset in _DATASETS.items()
            if count and (name := f"PartType{kind}/{dataset}") in file
        }
    for (block, kind), shape in present.items():
        if shape != ((counts[kind],) if block == "masses" else (counts[kind], 3)):
            raise InputError(
                f"PartType{kind}/{_DATASETS[block]} has shape {shape}, but the header counts "
                f"{counts[kind]} particles; the file is damaged"
            )
    populated = [kind for kind, count in enumerate(counts) if count]

    def read(block: Block, kind: int, rows: slice) -> np.ndarray:
        if block == "masses" and (block, kind) not in present and len(populated) == 1:
            return np.ones(rows.stop - rows.start, np.float32)
        if (block, kind) not in present:
            raise InputError(
                f"has no PartType{kind}/{_DATASETS[block]}; choose others with `types`"
            )
        with open_hdf5(path) as file:
            values = file[f"PartType{kind}/{_DATASETS[block]}"][rows]
        if values.dtype.kind != "f":
            raise InputError(f"stores its {block} as integers, which cannot be read")
        return values.astype(np.result_type(values.dtype, np.float32), copy=False)

    def value(name: str, default: float = 0.0) -> float:
        return number(stated.get(name, default))

    time = value("Time")
    return Part(
        path,
        counts,
        tuple(int(total) for total in np.ravel(stated.get("NumPart_Total", []))),
        tuple(masses[: len(counts)]),
        int(value("NumFilesPerSnapshot")),
        value("BoxSize"),
        time,
        value("Redshift", 1 / time - 1 if time else 0),
        {ours: value(theirs) for ours, theirs in _COSMOLOGY.items()},
        all(
            ("velocities", kind) in present for kind in populated if ("positions", kind) in present
        ),
        read,
        # Codes differ in the seventh digit of the parsec.
        float(f"{value('UnitLength_in_cm') / _MPC_IN_CM:.3g}"),
        value("UnitVelocity_in_cm_per_s", 1e5) / 1e5,
    )


def write_snapshot(
    path: Path, particles: Particles, box: float, redshift: float, cosmology: Cosmology
) -> None:
    """Write equal-mass dark matter as type 1, in Mpc/h and 1e10 Msun/h, as Gadget-4 does."""
    import h5py

    a = scale_factor(redshift)
    counts = np.array([0, particles.count], np.uint64)
    mass = CRITICAL_DENSITY * cosmology.omega_m * box**3 / particles.count / 1e10
    with replacing(path) as draft, h5py.File(draft, "w", locking=False) as file:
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
            OmegaLambda=1 - cosmology.omega_m,
            OmegaBaryon=cosmology.omega_b,
            HubbleParam=cosmology.h,
            UnitLength_in_cm=_MPC_IN_CM,
            UnitMass_in_g=1.989e43,
            UnitVelocity_in_cm_per_s=1e5,
        )
        file["PartType1/Coordinates"] = particles.positions
        if particles.velocities is not None:
            file["PartType1/Velocities"] = particles.velocities / np.float32(np.sqrt(a))
        kind = np.min_scalar_type(max(particles.count, 2**16))
        file["PartType1/ParticleIDs"] = np.arange(1, particles.count + 1, dtype=kind)
