"""Units as files and people spell them, and their sizes in ours."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from engine.cosmology.background import scale_factor
from engine.errors import InputError

MPC_IN_CM, MSUN_IN_G = 3.085678e24, 1.989e33
DECIMAL = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"  # a regular expression for an unsigned number
BY_USER = "you stated it"


@dataclass(frozen=True)
class Quantity:
    """Length, mass or velocity: our unit of it, and the size of each base in Mpc, Msun or km/s.

    A value in ours, times h^`h_power` a^`a_power`, is physical and free of h. `remedy` is the
    advice for a unit that cannot be read.
    """

    name: str
    ours: str
    bases: Mapping[str, float]
    h_power: int
    a_power: int
    remedy: str


LENGTH = Quantity(
    "length",
    "Mpc/h",
    {"Mpc": 1.0, "kpc": 1e-3, "Gpc": 1e3, "pc": 1e-6, "box": 1.0}
    | {"cm": 1 / MPC_IN_CM, "m": 1e2 / MPC_IN_CM, "km": 1e5 / MPC_IN_CM, "cgs": 1 / MPC_IN_CM},
    h_power=-1,
    a_power=1,
    remedy="state `length_unit` (--length-unit) as one of Mpc/h, kpc/h, Mpc, kpc, box",
)
MASS = Quantity(
    "mass",
    "Msun/h",
    {"Msun": 1.0, "g": 1 / MSUN_IN_G, "kg": 1e3 / MSUN_IN_G, "cgs": 1 / MSUN_IN_G},
    h_power=-1,
    a_power=0,
    remedy="state `mass_unit` (--mass-unit) as one of Msun/h, 1e10 Msun/h, Msun, 1e10 Msun",
)
VELOCITY = Quantity(
    "velocity",
    "km/s",
    {"km/s": 1.0, "m/s": 1e-3, "cm/s": 1e-5, "cgs": 1e-5},
    h_power=0,
    a_power=0,
    remedy="velocities must be peculiar, in km/s",
)
QUANTITIES = (LENGTH, MASS, VELOCITY)

_SYNONYMS = {  # applied in turn, once spaces and markup are gone
    r"m(sol(ar)?|odot|[☉⊙])|sol(ar)?mass(es)?": "msun",
    "megaparsecs?": "mpc",
    "kiloparsecs?": "kpc",
    "parsecs?": "pc",
    r"(in)?(units?|fractions?)of(the)?|^in|units?$|peculiar": "",
    "l?box(size|side|length)?": "box",
    r"(?<=m)\.?(/s(ec)?|s\^?-1|ps|pers|s)(?![a-z])": "/s",
    "littleh": "h",
    "hinv|invh|overh|perh": "/h",
    r"(?<=pc)cm|^c(?=[mkg]?pc)|(?<=[\dh;])c(?=[mkg]pc)": "comoving",
    r"^p(?=[mkg]pc)|(?<=[\dh;])p(?=[mkg]pc)|proper": "physical",
}
_FACTOR = rf"^(?:10\^?\+?(?P<power>(?<=[\^+])-?\d+|1\d(?![\d.e]))|{DECIMAL})"


@dataclass(frozen=True)
class Unit:
    """What a stored value is multiplied by to give ours, the unit's name, and who says so.

    If it is `logarithmic`, 10 is first raised to the stored value.
    """

    size: float
    name: str
    origin: str
    logarithmic: bool = False


UNKNOWN = Unit(1.0, "unknown", "nothing fixes it")


@dataclass(frozen=True)
class Spelling:
    """A unit of `factor` times `base` times h^`h_power` a^`a_power`, which is then physical."""

    factor: float
    base: str
    h_power: float
    a_power: float
    logarithmic: bool


def _take(pattern: str, text: str) -> tuple[re.Match[str] | None, str]:
    """The first match, and the text without it."""
    return re.search(pattern, text), re.sub(pattern, "", text, count=1)


def spelling(name: str, quantity: Quantity) -> Spelling | None:
    """What a name such as "h^-1 cMpc" means, or None if it is not a unit of this `quantity`.

    A length is comoving unless it says otherwise, and a bare h divides, as in "Mpch".
    """
    text = name.lower().replace("**", "^").replace("\N{MINUS SIGN}", "-").replace("⁻¹", "-1")
    # The power of h is closed with a semicolon, to keep it apart from a factor that follows.
    text = re.sub(r"(h[\s^{(]*-\d)", r"\1;", text)
    text = re.sub(r"\\(math)?rm|[\s_*{}()\[\]$\\,]", "", text)
    for pattern, usual in _SYNONYMS.items():
        text = re.sub(pattern, usual, text)
    logarithm, text = _take(r"^(log(10)?|lg|dex)(m/)?", text)
    frame, text = _take("comoving|physical", text)
    h, text = _take(r"(?P<over>/)?\.?h(\^?(?P<power>-\d|(?<=\^)\d|\d$))?;?\.?", text)
    a, text = _take(r"(?P<over>/)?a(\^(?P<power>-?\d(\.\d+)?))?", text)
    number, text = _take(_FACTOR, text)
    base = next((each for each in quantity.bases if each.lower() == text), None)
    factor = float(f"1e{number['power']}" if number["power"] else number[0]) if number else 1.0
    if base is None or not 0 < factor < math.inf:
        return None
    if frame and frame[0] == "comoving" and quantity is VELOCITY:
        return None  # codes differ on whether that is v/a or a v
    h_power = 0.0
    if h:
        h_power = float(h["power"]) * (-1 if h["over"] else 1) if h["power"] else -1.0
    a_power = 0.0 if frame and frame[0] == "physical" else quantity.a_power
    if a:
        a_power = float(a["power"] or 1) * (-1 if a["over"] else 1)
    return Spelling(factor, base, h_power, a_power, bool(logarithm))


def quantity_of(name: str) -> Quantity | None:
    """Which quantity a name is a unit of, if any."""
    return next((quantity for quantity in QUANTITIES if spelling(name, quantity)), None)


def _rounded(size: float) -> float:
    """A size that is nearly a power of ten is one: codes differ on the parsec and the Sun."""
    whole = 10.0 ** min(round(math.log10(size)), 300)
    return whole if abs(size - whole) < 2e-3 * size else size


def _name(size: float, base: str, h_power: float) -> str:
    name = f"{size:g} {base}"
    usual = {"0.001 Mpc": "kpc", "1000 Mpc": "Gpc", "1e+10 Msun": "1e10 Msun"}
    over_h = {0: "", -1: "/h"}.get(int(h_power), f" h^{h_power:g}")
    return usual.get(name, name).removeprefix("1 ") + over_h


def named_unit(
    name: str,
    quantity: Quantity,
    h: float | None,
    origin: str = BY_USER,
    *,
    redshift: float | None = None,
    box: float | None = None,
) -> Unit:
    """The unit that `name` spells. It may need h, the redshift, or the box in Mpc/h."""
    spelt = spelling(name, quantity)
    if spelt is None:
        raise InputError(f"unknown unit of {quantity.name} {name[:60]!r}; {quantity.remedy}")
    if spelt.base == "box":
        if not box:
            raise InputError("its positions are in units of the box; state `box` (--box), in Mpc/h")
        return Unit(spelt.factor * box, "box", origin)
    size = _rounded(spelt.factor * quantity.bases[spelt.base])
    label = _name(size, quantity.ours.removesuffix("/h"), spelt.h_power)
    if h_power := spelt.h_power - quantity.h_power:
        if not h:
            raise InputError(f"converting from {label} needs h; state it in the cosmology (--h)")
        size *= h**h_power
    if a_power := spelt.a_power - quantity.a_power:
        label = f"physical {label}" if spelt.a_power == 0 else f"{label} a^{spelt.a_power:g}"
        if redshift is None:
            raise InputError(
                f"converting from {label} needs the time; state `redshift` (--redshift)"
            )
        size *= scale_factor(redshift) ** a_power
    return Unit(size, f"log10 {label}" if spelt.logarithmic else label, origin, spelt.logarithmic)


def require_agreement(stated: Unit, own: Unit, quantity: Quantity) -> None:
    """Refuse a unit that the user states, if the file states another."""
    if not math.isclose(stated.size, own.size, rel_tol=2e-3):
        key = f"`{quantity.name}_unit` (--{quantity.name}-unit)"
        raise InputError(
            f"its {quantity.name} unit is {own.name} according to {own.origin}, but you stated "
            f"{stated.name}; leave out {key}, or correct the file"
        )


def measured_unit(size: float, base: str, origin: str, h: float | None = None) -> Unit | None:
    """A header's unit of `size` times `base`, which is Mpc or Msun. A size of zero gives None.

    The unit is taken to be over h. Giving `h` says that it is not, and converts it.
    """
    if not size:
        return None
    if not 0 < size < math.inf:
        raise InputError(f"{origin} is not a positive number; the header is damaged")
    size = _rounded(size)
    return Unit(size * (h or 1), _name(size, base, 0 if h else -1), origin)


def speed_unit(size: float, origin: str, scaling: str = "") -> Unit:
    """A unit of `size` km/s. `scaling`, such as " times a", only ends its name."""
    return Unit(size, f"{size:g} km/s{scaling}".removeprefix("1 "), origin)


def length_of_box(stored: float, box: float) -> Unit | None:
    """Whichever of Mpc/h and kpc/h makes a header's `stored` box equal to `box`, in Mpc/h."""
    return matching_length(lambda unit: abs(stored * unit / box - 1) < 1e-4, "the box")


def matching_length(fits: Callable[[float], bool], evidence: str) -> Unit | None:
    """Whichever of Mpc/h and kpc/h has a size that `fits` the evidence."""
    sizes = {"Mpc/h": 1.0, "kpc/h": 1e-3}
    fitting = (Unit(size, name, f"it matches {evidence}") for name, size in sizes.items())
    return next((unit for unit in fitting if fits(unit.size)), None)
