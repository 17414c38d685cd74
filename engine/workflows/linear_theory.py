"""The cosmology and linear spectrum of a job, from whatever the user and the files state."""

from collections.abc import Mapping
from pathlib import Path

from engine.cosmology.linear import LinearPower
from engine.cosmology.theory import Theory, amplitude_fault, completed_theory, tabulated_theory
from engine.errors import InputError, concerning
from engine.formats.functions.spectra import read_spectrum, shape_fault
from engine.formats.source import merged_cosmology

_RANGE_FOR_SIGMA8 = 1e-2, 2.0  # h/Mpc


def theory_of(given: Mapping[str, float | None], power: Path | LinearPower | None = None) -> Theory:
    """The theory for the parameters that are given, and those in the header of any table."""
    stated = {name: value for name, value in given.items() if value is not None}
    if not isinstance(power, Path):
        return completed_theory(stated, power)
    found = read_spectrum(power, stated.get("h"))
    with concerning(power):
        if not found.has_h:
            raise InputError("its k is in 1/Mpc, so converting it needs `h` (--h)")
        stated = merged_cosmology(stated, found.cosmology)
        if "sigma8" in stated:
            found.power.require_range(*_RANGE_FOR_SIGMA8)
    return tabulated_theory(stated, found.power, found.redshift, found.notes)


def present_day_theory(given: Mapping[str, float], power: Path | LinearPower | None) -> Theory:
    """The same, refusing a `power` that cannot be a linear spectrum at z = 0."""
    theory = theory_of(given, power)
    # A file's reader has checked its shape already.
    if isinstance(power, LinearPower) and (fault := shape_fault(power, called_linear=True)):
        raise InputError(f"`power` cannot be a linear spectrum: {fault}")
    require_present_day(theory, power if isinstance(power, Path) else "power")
    return theory


def require_present_day(theory: Theory, name: object) -> None:
    """Refuse a table whose amplitude cannot be that of z = 0. The message begins with `name`."""
    if theory.table and (fault := amplitude_fault(theory.table)):
        raise InputError(f"{name}: {fault}")
