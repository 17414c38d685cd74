"""SWIFT's snapshots: Gadget's layout, but in stated units with no h, and peculiar velocities."""

from dataclasses import replace
from typing import Any

from engine.errors import InputError
from engine.formats.hdf5 import attributes, number
from engine.formats.snapshot import Part
from engine.formats.units import MPC_IN_CM, MSUN_IN_G, measured_unit

_LENGTH, _MASS, _TIME = (
    f"Unit {name} in cgs ({symbol})"
    for name, symbol in (("length", "U_L"), ("mass", "U_M"), ("time", "U_t"))
)
_NEUTRINOS = 6  # their delta-f weights are not masses


def is_swift(file: Any) -> bool:
    """Whether an open snapshot was written by SWIFT, or for it."""
    stated = attributes(file, "Header", "Units")
    return "SWIFT" in str(stated.get("Code", "")) or _LENGTH in stated


def in_swift_units(part: Part, file: Any, stated_h: float | None) -> Part:
    """A part that was read as if it were Gadget's, with SWIFT's units, time and cosmology."""
    stated = attributes(file, "Cosmology", "Units", "Header")

    def value(name: str, default: float = 0.0) -> float:
        return number(stated.get(name, default))

    if not value("Cosmological run", 1):
        raise InputError("is not a cosmological SWIFT run")
    h = value("h") or value("HubbleParam") or stated_h
    if not h:
        raise InputError("is in SWIFT's units, which need h; state it in the cosmology (--h)")
    length = measured_unit(value(_LENGTH) / MPC_IN_CM, "Mpc", "/Units", h)
    mass = measured_unit(value(_MASS) / MSUN_IN_G, "Msun", "/Units", h)
    if not (length and mass and value(_TIME)):
        raise InputError("is a SWIFT snapshot that lacks its /Units; copy it again")
    a = value("Scale-factor")
    return replace(
        part,
        format="SWIFT HDF5",
        redshift=value("Redshift") if "Redshift" in stated else 1 / a - 1 if a else None,
        cosmology={
            "omega_m": value("Omega_m") or value("Omega_cdm") + value("Omega_b"),
            "omega_b": value("Omega_b"),
            "omega_l": value("Omega_lambda"),
            "h": h,
        },
        length=length,
        mass=mass,
        speed=value(_LENGTH) / value(_TIME) / 1e5,
        a_power=0,
        not_matter={_NEUTRINOS: "neutrinos"} if len(part.counts) > _NEUTRINOS else {},
    )
