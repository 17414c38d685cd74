"""Which of a snapshot's types of particle are the cold matter, and which are neutrinos."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from engine.cosmology.parameters import NEUTRINO_MASS_PER_DENSITY
from engine.errors import InputError
from engine.formats.metadata.header_cosmology import curvature
from engine.formats.source import Hints

NEUTRINOS = "neutrinos"

_GAS, _DARK, _STARS = 0, 1, 4
_DARK_TYPES = (1, 2)  # the second is a zoom's coarse background
_THERMAL_SPEED = 143.0  # km/s: the median today, 2.84 kT/m, of relic neutrinos of 1 eV
_FASTEST = 1e5  # km/s, past which codes differ on what they store


@dataclass(frozen=True)
class Census:
    """A snapshot's particles by type.

    `named` says what some types are, and `absent` are those that the run had but did not write.
    `mass` estimates a type's total in Msun/h. `speed` estimates its median in km/s, or gives zero.
    """

    counts: Sequence[int]
    named: Mapping[int, str]
    absent: Sequence[int]
    mass: Callable[[int], float]
    speed: Callable[[int], float]

    @property
    def matter(self) -> list[int]:
        """The types that it holds and does not name."""
        return [kind for kind, n in enumerate(self.counts) if n and kind not in self.named]

    @property
    def has_neutrinos(self) -> bool:
        """Whether it holds a type that is named as neutrinos."""
        return any(n and self.named.get(kind) == NEUTRINOS for kind, n in enumerate(self.counts))


@dataclass(frozen=True)
class Neutrinos:
    """A type of particle that was recognised as neutrinos, and its share of all the mass."""

    kind: int
    share: float

    def added_to(self, header: Mapping[str, float], hints: Hints) -> dict[str, float]:
        """A header's cosmology with their m_nu, and with an omega_m that counts them."""
        found = dict(header)
        if header.get("omega_m") and "omega_k" not in header:
            left_out = header["omega_m"] * self.share / (1 - self.share)
            if abs((curvature(header) or 0) / left_out - 1) < 0.2:
                found["omega_m"] = round(header["omega_m"] + left_out, 6)
        omega_m, h = found.get("omega_m") or hints.omega_m, header.get("h") or hints.h
        if omega_m and h and not header.get("m_nu"):
            found["m_nu"] = float(f"{NEUTRINO_MASS_PER_DENSITY * self.share * omega_m * h**2:.3g}")
        return found


def find_neutrinos(census: Census, redshift: float, hints: Hints) -> Neutrinos | None:
    """Neutrinos among types 2 and 3, where Gadget's variants put them with no label.

    They hold a small share of the mass, and move as fast as relics of that total mass must. The
    coarse particles of a zoom, and a second kind of cold matter, move as type 1 does.
    """
    candidates = [kind for kind in (2, 3) if kind in census.matter]
    if not candidates or _DARK not in census.matter or NEUTRINOS in census.named.values():
        return None
    masses = {kind: census.mass(kind) for kind in census.matter}
    total, cold = sum(masses.values()), census.speed(_DARK)
    for kind in candidates if masses[_DARK] > total / 2 > 0 else ():
        share, speed = masses[kind] / total, census.speed(kind)
        if not 1e-4 < share < 0.25:
            continue
        # Three species share the mass, and Omega_m h^2 is near 0.14. One would be slower by three.
        each_mass = NEUTRINO_MASS_PER_DENSITY * share * 0.14 / 3
        thermal = min(_THERMAL_SPEED * (1 + redshift) / each_mass, _FASTEST)
        if speed > max(1.5 * cold, thermal / 6):
            return Neutrinos(kind, share)
        plainly_cold = 0 < speed < 1.2 * cold < 1.2 * thermal
        lighter = masses[kind] / census.counts[kind] < masses[_DARK] / census.counts[_DARK]
        if kind == 2 and lighter and share < 0.12 and not plainly_cold and hints.types is None:
            others = ",".join(str(each) for each in census.matter if each != kind)
            raise InputError(
                f"its particles of type 2 hold {share:.1%} of the mass, and their velocities do "
                "not show whether they are neutrinos; state `types` (--types) as "
                f"{others} if they are, with `m_nu` (--m-nu), or add 2 if they are cold matter"
            )
    return None


def chosen_types(census: Census, hints: Hints) -> tuple[list[int], list[str]]:
    """The types to read, which unless the user says are the cold matter, and notes on them."""
    present = [kind for kind, count in enumerate(census.counts) if count]
    if hints.types is not None:
        if not hints.types or not set(hints.types) <= set(present):
            raise InputError(f"types = {list(hints.types)}, but the snapshot holds types {present}")
        types = sorted(set(hints.types))
        named = [kind for kind in types if kind in census.named]
        return types, [f"Particles of type {k} are {census.named[k]}, and are used." for k in named]
    if not (types := census.matter):
        raise InputError("the snapshot holds no particles")
    notes = [
        f"Particles of type {kind} are {name}, and are left out"
        + (", so bias is relative to cold matter." if name == NEUTRINOS else ".")
        for kind, name in census.named.items()
        if kind in present
    ]
    if absent := [kind for kind in census.absent if kind not in census.named]:
        lack = f"The run's particles of type {_listed(absent)} were not written"
        if set(absent) & set(_DARK_TYPES):
            if hints.role == "matter":
                raise InputError(
                    "its dark matter was not written, so it is not the matter; use a full "
                    f"snapshot, or state `types` (--types) to take some of {_listed(types)} for it"
                )
        elif set(absent) & {_GAS, _STARS} and _DARK in types:
            # Gas and stars follow the matter only together: each alone is biased.
            types = [kind for kind in types if kind in _DARK_TYPES]
            lack += ", so the dark matter alone stands for the matter"
        notes.append(f"{lack}.")
    if len(types) > 1:
        how = "each counting once" if hints.weights == "none" else "weighted by mass"
        notes.append(f"Particle types {_listed(types)} are all used, {how}.")
    return types, notes


def _listed(kinds: Sequence[int]) -> str:
    return ", ".join(map(str, kinds))
