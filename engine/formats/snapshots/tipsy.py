"""Tipsy snapshots, through pynbody. Their units are in the run's .param file."""

import struct
import warnings
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.formats.metadata.units import measured_unit, speed_unit
from engine.formats.snapshots.snapshot import Block, Part
from engine.formats.source import first_bytes, optional_module, refusing

_ARRAYS: dict[Block, str] = {"positions": "pos", "velocities": "vel", "masses": "mass"}
_FLOATS = (12, 9, 11)  # in a record of gas, dark matter and stars, which are types 0, 1 and 4
_COSMOLOGY = {
    "omega_m": "dOmega0",
    "omega_b": "dOmegab",
    "omega_r": "dOmegaRad",
    "w0": "w0",
    "wa": "wa",
}


def family_counts(start: bytes) -> tuple[int, ...] | None:
    """The numbers of gas, dark and star particles, if a file starts with a Tipsy header."""
    for order in (">", "<") if len(start) == 32 else ():
        total, dimensions, *counts = struct.unpack(f"{order}5I", start[8:28])
        if dimensions == 3 and total == sum(counts) > 0:
            return tuple(counts)
    return None


def _parameter_file(path: Path) -> Path:
    """The run's .param file, which lies beside the snapshot or one folder above it."""
    above = path.absolute().parent.parent
    found = sorted(path.parent.glob("*.param")) or sorted(above.glob("*.param"))
    named = [each for each in found if path.name.startswith(f"{each.stem}.")]
    if len(named or found) != 1:
        raise InputError(
            "is a Tipsy snapshot, whose units only the run's .param file gives; put that one, and "
            "no other, beside it"
        )
    return (named or found)[0]


def _hubble(derived: float, box_in_mpc: float, stated_box: float | None) -> float:
    """The Hubble parameter h, given the one `derived` from the run's units.

    That is good only to a few parts in 1e4, since codes' constants differ. So it is adjusted to
    make the box in Mpc/h the one that the user states, or else a round number that is near.
    """
    box = derived * box_in_mpc
    wanted, tolerance = (stated_box, 2e-3) if stated_box else (float(f"{box:.3g}"), 3e-4)
    return wanted / box_in_mpc if abs(wanted / box - 1) < tolerance else derived


def _cosmology(stated: Mapping[str, str]) -> dict[str, float]:
    """The cosmology in a .param file, in which a density that is left out is zero.

    Dark energy is dLambda, or dQuintess with w = -1/2, or PKDGRAV3's dOmegaDE with w0 and wa.
    """
    with refusing("its .param file has a cosmology that is not numbers", ValueError):
        found = {ours: float(stated[name]) for ours, name in _COSMOLOGY.items() if name in stated}
        dark = {name: float(stated.get(name, 0)) for name in ("dLambda", "dQuintess", "dOmegaDE")}
    if np.count_nonzero(list(dark.values())) > 1:
        raise InputError("its .param file has two kinds of dark energy, which is not modelled")
    if not dark["dOmegaDE"]:
        found = {key: value for key, value in found.items() if key not in ("w0", "wa")}
    return found | {"omega_l": sum(dark.values())} | ({"w0": -0.5} if dark["dQuintess"] else {})


def open_part(path: Path, stated_box: float | None) -> Part:
    """Check the file's length against its header, and read its units."""
    gas, dark, stars = families = family_counts(first_bytes(path)) or (0, 0, 0)
    plain = 32 + 4 * sum(n * floats for n, floats in zip(families, _FLOATS, strict=True))
    doubled = 12 * sum(families)  # positions, and velocities too, may be in double precision
    if (size := path.stat().st_size) not in (plain, plain + doubled, plain + 2 * doubled):
        raise InputError(
            f"holds {size} bytes, but its Tipsy header needs {plain}; it is truncated or damaged"
        )
    parameters = _parameter_file(path)
    module = optional_module("pynbody.snapshot.tipsy", "Tipsy snapshots", "formats")
    misfit = f"does not fit {parameters.name}, or is damaged"
    counts, lock = (gas, dark, 0, 0, stars), Lock()

    @lru_cache(2)  # pynbody loads all of a chunk's blocks at once
    def particles(start: int, stop: int) -> Any:
        damage = refusing(misfit, ValueError, ArithmeticError)
        with damage, warnings.catch_warnings(action="ignore"):
            take = np.arange(start, stop)
            some = module.TipsySnap(str(path), take=take, paramfile=str(parameters))
            some["pos"]
        return some

    def read(block: Block, kind: int, rows: slice) -> np.ndarray:
        skipped = sum(counts[:kind])
        with lock:
            return np.array(particles(skipped + rows.start, skipped + rows.stop)[_ARRAYS[block]])

    first = particles(0, 1)
    stated = first.properties
    if not {"a", "h", "boxsize", "omegaM0"} <= set(stated) or not 0 < stated["a"] < 2:
        raise InputError(f"is not a comoving run with units, according to {parameters.name}")
    record = (first._g_dtype, first._d_dtype, first._s_dtype)  # of gas, dark matter and stars
    if 32 + sum(n * each.itemsize for n, each in zip(families, record, strict=True)) != size:
        raise InputError(f"is padded, or {parameters.name} misstates its precision")
    h = _hubble(stated["h"], stated["boxsize"].ratio("Mpc", a=1), stated_box)
    length, mass = (
        measured_unit(first[name].units.ratio(base, a=1), ours, parameters.name, h)
        for name, base, ours in (("pos", "Mpc", "Mpc"), ("mass", "Msol", "Msun"))
    )
    assert mass is not None
    return Part(
        path=path,
        format="Tipsy",
        counts=counts,
        totals=counts,
        masses=(0.0,) * len(counts),
        files=1,
        box=1.0,
        redshift=1 / stated["a"] - 1,
        cosmology=_cosmology(first._paramfile) | {"h": h},
        has_velocities=True,
        read=read,
        length=length,
        mass=mass,
        speed=speed_unit(first["vel"].units.ratio("km s^-1", a=1), parameters.name),
        a_power=1,
        companions=(parameters,),
        chunk=1 << 20,
    )
