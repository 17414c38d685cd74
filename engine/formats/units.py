"""Units as files and people spell them, and their sizes in ours."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from engine.errors import InputError

MPC_IN_CM, MSUN_IN_G = 3.085678e24, 1.989e33

Units = Mapping[str, tuple[float, int]]
"""Each unit's size in ours, and the power of h that it must still be multiplied by."""

LENGTH_UNITS = {
    "Mpc/h": (1.0, 0),
    "kpc/h": (1e-3, 0),
    "Gpc/h": (1e3, 0),
    "Mpc": (1.0, 1),
    "kpc": (1e-3, 1),
}
MASS_UNITS = {
    "Msun/h": (1.0, 0),
    "1e10 Msun/h": (1e10, 0),
    "Msun": (1.0, 1),
    "1e10 Msun": (1e10, 1),
}


@dataclass(frozen=True)
class Unit:
    """What a stored value is multiplied by to give ours, the unit's name, and who says so."""

    size: float
    name: str
    origin: str


KM_PER_S = Unit(1.0, "peculiar km/s", "assumed")
UNKNOWN = Unit(1.0, "unknown", "nothing fixes it")


def unit_name(name: str, units: Units) -> str | None:
    """The entry of `units` that `name` spells, as "h^-1 cMpc" spells Mpc/h."""
    spellings = {unit.lower().replace(" ", ""): unit for unit in units}
    text = re.sub(r"[\s_*^{}()$\\]|comoving", "", name.lower().replace("**", ""))
    text = re.sub(r"c(?=[mkg]pc)", "", re.sub(r"msol(ar)?|solmass|modot|m[☉⊙]", "msun", text))
    text = text.replace("littleh", "h").replace("1010", "1e10").replace("1e+10", "1e10")
    return spellings.get(text.replace("h-1", "") + "/h" * ("h-1" in text))


def named_unit(name: str, units: Units, h: float | None, origin: str = "you stated it") -> Unit:
    """The unit that `name` spells."""
    unit = unit_name(name, units)
    if unit is None:
        key = "length_unit" if units is LENGTH_UNITS else "mass_unit"
        raise InputError(f"unknown unit {name!r}; state `{key}` as one of {', '.join(units)}")
    size, needs_h = units[unit]
    if needs_h and h is None:
        raise InputError(f"converting from {unit} needs h; state it in the cosmology (--h)")
    return Unit(size * (h or 1) ** needs_h, unit, origin)


def measured_unit(size: float, base: str, origin: str, h: float | None = None) -> Unit | None:
    """A unit of `size` times `base`, Mpc or Msun: over h, unless `h` is given. Zero gives None."""
    if not size:
        return None
    if not 0 < size < math.inf:
        raise InputError(f"{origin} is not a positive number; the header is damaged")
    whole = 10.0 ** min(round(math.log10(size)), 300)
    size = whole if abs(size - whole) < 2e-3 * size else size  # codes differ on the parsec
    name = {"0.001 Mpc": "kpc", "1e+10 Msun": "1e10 Msun"}.get(name := f"{size:g} {base}", name)
    return Unit(size * (h or 1), name.removeprefix("1 ") + "/h" * (h is None), origin)


def matching_length(fits: Callable[[float], bool], evidence: str) -> Unit | None:
    """Whichever of Mpc/h and kpc/h has a size that `fits` the evidence."""
    names = (name for name in ("Mpc/h", "kpc/h") if fits(LENGTH_UNITS[name][0]))
    return next(
        (named_unit(name, LENGTH_UNITS, None, f"it matches {evidence}") for name in names), None
    )
