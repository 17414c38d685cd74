"""What a file states of its box, time, cosmology and units, in attributes, keywords or comments."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from engine.cosmology.background import epochs_differ
from engine.errors import InputError
from engine.formats.metadata import key_values, units
from engine.formats.metadata.header_cosmology import stated_parameters
from engine.formats.metadata.key_values import Entries, KeyValues, Value, plain
from engine.formats.metadata.units import LENGTH, QUANTITIES, Quantity, Unit
from engine.formats.source import Hints

REDSHIFT_NAMES = ("redshift", "zsnap", "snapz", "zsnapshot", "snapshotredshift", "zbox", "zout")
SCALE_FACTOR_NAMES = ("scalefactor", "expansionfactor", "aexp", "a")
BOX_NAMES = ("boxsize", "lbox", "boxlength", "boxlen", "boxside", "box")
PARAMETERS = {  # each one's names, and the range outside which the name means something else
    "omega_m": (("omegam", "omega0", "omegam0", "omegamatter", "om", "om0", "ωm"), 0.01, 3),
    "omega_b": (("omegab", "omegab0", "omegabaryon", "ob", "ob0", "ωb"), 0.001, 1),
    "omega_l": (("omegalambda", "omegal", "omegal0", "omegade", "ol", "ode0", "ωλ"), 0, 3),
    "omega_c": (("omegacdm", "omegac"), 0.01, 3),
    "omega_nu": (("omeganu", "omeganu0", "onu0"), 0, 0.1),
    "omega_k": (("omegak", "omegak0", "ok0", "ωk"), -1, 1),
    "h": (("hubbleparam", "hval", "littleh", "h0", "h", "hubble"), 0.2, 1.5),
    "sigma8": (("sigma8", "sig8", "σ8"), 0.1, 3),
    "n_s": (("ns", "spectralindex"), 0.5, 1.5),
    "w0": (("w0", "wofde", "w"), -3, -0.1),
    "wa": (("wa",), -5, 5),
    "m_nu": (("mnu", "summnu"), 0, 5),
}
_MOST_COMMENTS = 200  # distinct ones among the rows that are read
_SUBJECTS = {  # the words for each quantity, the most particular first
    "length": ("position", "pos", "coordinate", "coord", "xyz", "length", "distance", "l"),
    "mass": ("halomass", "mass", "masse", "m", "mhalo", "mvir"),
    "velocity": ("velocity", "velocitie", "vel", "v"),
}
_CODE_UNITS = {  # numbers that give a simulation's units: Gadget's, SWIFT's and VELOCIraptor's
    "length": {"unitlengthincm": "cm/h", "unitlengthincgsul": "cm", "lengthunittokpc": "kpc"},
    "mass": {"unitmassing": "g/h", "unitmassincgsum": "g", "massunittosolarmass": "Msun"},
    "velocity": {"unitvelocityincmpers": "cm/s", "velocityunittokms": "km/s"}
    | {"velocitytokms": "km/s"},
}
_TO_CGS = (
    "tocgs",
    "cgsconversionfactor",
    "conversionfactortocgsnotincludingcosmologicalcorrections",
)


def _split(value: Value) -> tuple[float, str]:
    """A number and its unit. Other text gives NaN."""
    number, _, unit = str(value).partition(" ")
    try:
        return float(number), unit
    except ValueError:
        return math.nan, ""


def one_redshift(stated: Sequence[float]) -> float | None:
    """The first of the redshifts that a file states, which must all be of one time."""
    if other := [z for z in stated if epochs_differ(z, stated[0], 0.01)]:
        raise InputError(f"states both z = {stated[0]:.4g} and z = {other[0]:.4g}; correct it")
    return next(iter(stated), None)


@dataclass(frozen=True)
class Metadata:
    """Everything that a file states about some data, by name.

    Each of the `layers` is one place in the file: a dataset's attributes, its group's, the file's
    header, and so on. They are ordered from the data outwards, and the first that has a name wins.
    """

    layers: Sequence[KeyValues] = ()

    @classmethod
    def of(cls, *places: Entries) -> "Metadata":
        """What these sets of attributes or keywords state, given nearest to the data first."""
        return cls([key_values.from_entries(place) for place in places])

    def __add__(self, other: "Metadata") -> "Metadata":
        return Metadata([*self.layers, *other.layers])

    def without_units(self) -> "Metadata":
        """Only the box, time and cosmology. Unlike a unit, one column's holds for the others."""
        parameters = [name for names, _, _ in PARAMETERS.values() for name in names]
        kept = {*REDSHIFT_NAMES, *SCALE_FACTOR_NAMES, *BOX_NAMES, *parameters}
        return Metadata([[pair for pair in layer if pair[0] in kept] for layer in self.layers])

    def values(self, *names: str) -> list[Value]:
        """The distinct values of a name, in the first layer that has any of these `names`."""
        for layer in self.layers:
            for name in map(plain, names):
                if found := [value for key, value in layer if key == name]:
                    return list(dict.fromkeys(found))
        return []

    def value(self, *names: str) -> Value | None:
        """The first of the `values`, if any."""
        return next(iter(self.values(*names)), None)

    def number(self, *names: str) -> float | None:
        """The `value`, if it is a finite number."""
        value = self.value(*names)
        return value if isinstance(value, float) and math.isfinite(value) else None

    @property
    def redshift(self) -> float | None:
        """The redshift, as stated or from a scale factor. A layer that has both must agree."""
        if self.number("cosmologicalsim", "cosmologicalrun", "comovingintegrationon") == 0:
            return None
        for layer in self.layers:
            numbers = [(key, value) for key, value in layer if isinstance(value, float)]
            found = [z for key, z in numbers if key in (*REDSHIFT_NAMES, "z") and -0.5 < z < 2000]
            # Gadget's and VELOCIraptor's time is the scale factor, but another's may be in Gyr.
            gadget = not found and any(key in ("omega0", "period") for key, _ in numbers)
            names = (*SCALE_FACTOR_NAMES, "time") if gadget else SCALE_FACTOR_NAMES
            found += [1 / a - 1 for key, a in numbers if key in names and 0 < a < 1.01]
            if found:
                return one_redshift(found)
        return None

    @property
    def cosmology(self) -> dict[str, float]:
        """The parameters that are stated, under the names of `Source.cosmology`."""
        found = {}
        for key, (names, low, high) in PARAMETERS.items():
            numbers = [_split(value)[0] for name in names for value in self.values(name)]
            if key == "h":  # H0 may be in km/s/Mpc, but Gadget-4's 100 is only a unit
                numbers = [each / 100 if 20 < each < 100 else each for each in numbers]
            if possible := [each for each in numbers if low <= each <= high]:
                found[key] = possible[0]
        if "omega_c" in found and "omega_b" in found:
            found.setdefault("omega_m", found["omega_c"] + found["omega_b"])
        # Our omega_m includes neutrinos. A file's does not, if they are what its sum lacks.
        lacking = 1 - sum(found.get(key, 0) for key in ("omega_m", "omega_l", "omega_k"))
        if "omega_m" in found and math.isclose(lacking, found.get("omega_nu", -1), rel_tol=0.2):
            found["omega_m"] += found["omega_nu"]
        dark = {key: found[key] for key in ("w0", "wa", "m_nu", "omega_k") if key in found}
        return dark | stated_parameters(found)

    @property
    def physical(self) -> bool:
        """Whether lengths are said to be physical, and not comoving."""
        frame = self.value("frame", "coordinates", "positions", "coordinatesystem", "unit", "units")
        return (
            self.number("comoving", "iscomoving", "comovingorphysical") == 0
            or self.number("physical", "proper", "valuestoredasphysical") == 1
            or str(frame).lower() in ("physical", "proper")
        )

    @property
    def in_redshift_space(self) -> bool:
        """Whether positions are said to have been moved by their velocities."""
        return self.number("redshiftspace", "rsd") == 1 or self.value("space") == "redshift"

    def unit(self, quantity: Quantity, *columns: str) -> str:
        """The unit that is stated in words for any of these columns, else for their quantity."""
        words = [word + end for word in _SUBJECTS[quantity.name] for end in ("", "s")]
        for subject in (*columns, *words):
            named = [str(value) for value in self.values(f"{subject}unit")]
            named = [name for name in named if units.quantity_of(name) in (quantity, None)]
            if distinct := {units.spelling(name, quantity): name for name in named}:
                return " or ".join(distinct.values())
        return "box" if quantity is LENGTH and self.number("boxunits", "inboxunits") else ""

    def code_unit(self, quantity: Quantity) -> str:
        """The simulation's own unit, where a number gives it."""
        for name, base in _CODE_UNITS[quantity.name].items():
            if size := self.number(name):
                # VELOCIraptor's output is either comoving and over h, or physical with no h.
                over_h = quantity.h_power and self.number("comovingorphysical") == 1
                return f"{size!r} {base}/h" if over_h else f"{size!r} {base}"
        return ""

    def convert(self, name: str, quantity: Quantity, hints: Hints, origin: str) -> Unit:
        """A named unit, given the file's h and time or else the user's."""
        redshift = hints.redshift if self.redshift is None else self.redshift
        h = self.cosmology.get("h") or hints.h
        return units.named_unit(name, quantity, h, origin, redshift=redshift, box=hints.box)

    def framed(self, length: str) -> str:
        """Put "physical" before a unit of length that names no frame, if the file says so."""
        spelt = units.spelling(f"physical {length}", LENGTH)
        return f"physical {length}" if self.physical and spelt else length

    def box_size(self, hints: Hints, length: str = "") -> float | None:
        """The box in Mpc/h, or None if it is not stated or its unit is not known.

        The unit is the first known of: the box's own, the file's unit of length, the user's,
        `length` (that of the positions), and the simulation's.
        """
        names = (*BOX_NAMES, "period") if self.values("comovingorphysical") else BOX_NAMES
        sides = [_split(value) for value in self.values("boxsizehmpc", *names)]
        sides += [side for side in map(_split, self.values("l")) if units.quantity_of(side[1])]
        sides = [side for side in sides if 0 < side[0] < math.inf]
        if not sides:
            return None
        size, unit = sides[0]
        if not np.allclose([each for each, its in sides if its == unit], size, rtol=1e-4):
            listed = ", ".join(f"{each:g}" for each, _ in sides[:3])
            raise InputError(f"states a box of {listed}, where one side belongs; is it a cube?")
        own = ["Mpc/h" if self.values("boxsizehmpc") else "", unit]
        own += [str(self.value(f"{name}unit") or "") for name in BOX_NAMES]
        others = (self.unit(LENGTH), hints.length_unit, length, self.code_unit(LENGTH))
        for name in (*own, *(self.framed(each) for each in others if each)):
            spelt = units.spelling(name, LENGTH)
            # Beside physical positions, only VELOCIraptor is known to give a physical box.
            if (
                spelt
                and spelt.base != "box"
                and (spelt.a_power or name in own or "period" in names)
            ):
                return size * self.convert(name, LENGTH, hints, "its box").size
        h = self.cosmology.get("h") or hints.h or 1
        if hints.box and not np.isclose(hints.box / size, [1, 1e-3, h, h / 1e3], rtol=2e-3).any():
            raise InputError(
                f"has BoxSize = {size:g}, but the box is {hints.box:g} Mpc/h; correct the box or "
                "state `length_unit` (--length-unit)"
            )
        return None


def from_text(header: str) -> Metadata:
    """What the comments above a table state."""
    return Metadata([key_values.from_text(header)])


def contrary_comment(header: str, later: Iterable[str]) -> str | None:
    """The first comment among a table's rows that changes its time or box, or gives it units.

    That is what joining two outputs leaves, or a footer that would otherwise be passed over.
    """
    if not (comments := [*islice(dict.fromkeys(later), _MOST_COMMENTS)]):
        return None
    first = from_text(header)
    for comment in comments:
        says = from_text(comment)
        facts = ((first.redshift, says.redshift), (first.value(*BOX_NAMES), says.value(*BOX_NAMES)))
        if any(None not in (old, new) and old != new for old, new in facts):
            return comment.strip()
        new_pairs = set(says.layers[0]) - set(first.layers[0])
        if any(Metadata([[*new_pairs]]).unit(quantity) for quantity in QUANTITIES):
            return comment.strip()
    return None


def unit_of(attributes: Mapping[str, object]) -> str:
    """The unit that a column's or dataset's own attributes state, or "" if they state none.

    It is just "physical" if they give the frame and not the size.
    """
    stated = Metadata.of(attributes)
    named = [str(each) for each in stated.values("unit", "units") if each not in ("", "None", 1)]
    if not named and (size := stated.number(*_TO_CGS)):
        h = stated.number("hscaling", "hscaleexponent") or 0
        a = stated.number("ascaling", "aexpscaleexponent", "ascaleexponent") or 0
        over_h = f" h^{h:g}" if h else ""
        return f"{size!r} cgs a^{0 if stated.physical else a:g}{over_h}"
    described = [str(value) for key, value in stated.layers[0] if key.endswith("unit")]
    name = " or ".join(named) or next(filter(units.quantity_of, described), "")
    return "physical" if stated.physical and not name else stated.framed(name)
