"""Gadget snapshots written from the format's description, by none of the product's code."""

import struct

import h5py
import numpy as np


def header(counts, masses, box, redshift, totals, files, omega_m, order="<"):
    fields = [*counts, *masses, 1 / (1 + redshift), redshift, 0, 0, *totals, 0, files]
    fields += [box, omega_m, 1 - omega_m if omega_m else 0, 0.7 if omega_m else 0]
    return struct.pack(order + "6I6d2d2i6I2i4d", *fields).ljust(256, b"\0")


def write_binary(
    path,
    positions,
    velocities,
    *,
    box,
    masses,
    redshift=0.0,
    omega_m=0.3,
    totals=None,
    files=1,
    version=1,
    order="<",
    real="f4",
):
    """`positions`, `velocities` and `masses` map types to raw values; a mass may be one number."""
    kinds = sorted(positions)
    counts = [len(positions.get(kind, ())) for kind in range(6)]
    table = [0 if np.ndim(masses.get(kind, 0)) else masses.get(kind, 0) for kind in range(6)]

    def joined(arrays):
        return b"".join(np.asarray(each, order + real).tobytes() for each in arrays)

    blocks = {
        b"HEAD": header(counts, table, box, redshift, totals or counts, files, omega_m, order),
        b"POS ": joined(positions[kind] for kind in kinds),
        b"VEL ": joined(velocities[kind] for kind in kinds),
        b"ID  ": np.arange(sum(counts), dtype=order + "u4").tobytes(),
        b"MASS": joined(masses[kind] for kind in kinds if np.ndim(masses[kind])),
    }

    def record(body):
        marker = struct.pack(order + "I", len(body))
        return marker + body + marker

    with path.open("wb") as file:
        for label, body in blocks.items():
            if body and version == 2:
                file.write(record(label + struct.pack(order + "I", len(body) + 8)))
            if body:
                file.write(record(body))
    return path


def write_hdf5(path, positions, velocities, *, box, masses, redshift=0.0, **attributes):
    """The layout of Gadget-2 and 3, with everything in /Header."""
    counts = [len(positions.get(kind, ())) for kind in range(6)]
    table = [0 if np.ndim(masses.get(kind, 0)) else masses.get(kind, 0) for kind in range(6)]
    stated = {"NumPart_Total": counts, "NumFilesPerSnapshot": 1, "Omega0": 0.3} | attributes
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update(
            NumPart_ThisFile=counts,
            MassTable=table,
            BoxSize=box,
            Redshift=redshift,
            Time=1 / (1 + redshift),
            **stated,
        )
        for kind in positions:
            file[f"PartType{kind}/Coordinates"] = positions[kind]
            if velocities:
                file[f"PartType{kind}/Velocities"] = velocities[kind]
            if np.ndim(masses[kind]):
                file[f"PartType{kind}/Masses"] = masses[kind]
    return path
