"""SWIFT's snapshots: Gadget's layout, but in stated units with no h, and peculiar velocities."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from engine.cosmology.parameters import NEUTRINO_MASS_PER_DENSITY
from engine.errors import InputError
from engine.formats.hdf5 import Group, attributes, number, number_in, whole_numbers
from engine.formats.metadata.header_cosmology import require_expansion
from engine.formats.metadata.units import MPC_IN_CM, MSUN_IN_G, measured_unit, speed_unit
from engine.formats.snapshots.snapshot import Part
from engine.formats.snapshots.species import NEUTRINOS

_LENGTH, _MASS, _TIME = (
    f"Unit {name} in cgs ({symbol})"
    for name, symbol in (("length", "U_L"), ("mass", "U_M"), ("time", "U_t"))
)
_NEUTRINO_TYPE = 6
_COSMOLOGY = {
    "omega_b": "Omega_b",
    "omega_l": "Omega_lambda",
    "omega_r": "Omega_r",
    "omega_k": "Omega_k",
    "w0": "w_0",
    "wa": "w_a",
}


def is_swift(file: Group) -> bool:
    """Whether an open snapshot was written by SWIFT, or for it."""
    stated = attributes(file, "Header", "Units")
    return "SWIFT" in str(stated.get("Code", "")) or _LENGTH in stated


def as_swift_wrote(part: Part, file: Group, placed: Sequence[int], stated_h: float | None) -> Part:
    """A part that was read as if it were Gadget's, with SWIFT's units, time and cosmology.

    Only the types that are `placed` have positions: a run may switch any field off.
    """
    stated = attributes(file, "Cosmology", "Units", "Header")
    value = partial(number_in, stated)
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
    redshift = value("Redshift") if "Redshift" in stated else 1 / a - 1 if a else None
    cosmology = _cosmology(stated, h)
    if redshift is not None and value("H [internal units]"):
        seconds = number(attributes(file, "Units", "InternalCodeUnits")[_TIME])
        today = value("H0 [internal units]") or 1e7 * h / MPC_IN_CM * seconds
        require_expansion(cosmology, redshift, [value("H [internal units]") / today])
    high = whole_numbers(stated.get("NumPart_Total_HighWord", [0] * len(part.totals)))
    return replace(
        part,
        format="SWIFT HDF5",
        counts=tuple(count if kind in placed else 0 for kind, count in enumerate(part.counts)),
        totals=tuple(low or word << 32 for low, word in zip(part.totals, high, strict=False)),
        redshift=redshift,
        cosmology=cosmology,
        length=length,
        mass=mass,
        speed=speed_unit(value(_LENGTH) / value(_TIME) / 1e5, "/Units"),
        a_power=0,
        not_matter={_NEUTRINO_TYPE: NEUTRINOS},
        fractions=_fractions(stated),
    )


def _cosmology(stated: Mapping[str, ArrayLike], h: float) -> dict[str, float]:
    """SWIFT's Omega_m leaves out the massive neutrinos, and ours counts them."""
    found = {ours: number(stated[name]) for ours, name in _COSMOLOGY.items() if name in stated}
    cold = number_in(stated, "Omega_m")
    if "Omega_cdm" in stated:
        cold = number(stated["Omega_cdm"]) + found.get("omega_b", 0)
    omega_nu = number_in(stated, "Omega_nu_0")
    if "M_nu_eV" in stated:
        masses = [number(mass) for mass in np.ravel(stated["M_nu_eV"])]
        copies = [number(count) for count in np.ravel(stated.get("deg_nu", [1] * len(masses)))]
        found["m_nu"] = sum(mass * count for mass, count in zip(masses, copies, strict=False))
        omega_nu = omega_nu or found["m_nu"] / (NEUTRINO_MASS_PER_DENSITY * h**2)
    elif "Omega_nu_0" in stated:
        found["m_nu"] = NEUTRINO_MASS_PER_DENSITY * omega_nu * h**2
    return found | {"omega_m": cold and round(cold + omega_nu, 9), "h": h}


def _fractions(stated: Mapping[str, ArrayLike]) -> dict[int, float]:
    """The share of each type that a subsampled output kept, at random and with unchanged masses."""
    fractions = [number(each) for each in np.ravel(stated.get("SubSampleFractions", []))]
    if not all(0 <= each <= 1 for each in fractions):
        raise InputError(f"its SubSampleFractions, {fractions}, are not fractions; it is damaged")
    # Runs give a fraction even for types that they do not have.
    possible = whole_numbers(stated.get("CanHaveTypes", [1] * len(fractions)))
    return {kind: each for kind, each in enumerate(fractions[: len(possible)]) if possible[kind]}
