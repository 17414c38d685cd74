"""What a user says about a file, and what is known of it once its header has been read."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from engine.data import Field, Halos, Holds, Particles, Window
from engine.errors import InputError, concerning

# Each unit's size in ours, and the power of h that it must still be multiplied by.
LENGTH_UNITS = {"Mpc/h": (1.0, 0), "kpc/h": (1e-3, 0), "Mpc": (1.0, 1), "kpc": (1e-3, 1)}
MASS_UNITS = {
    "Msun/h": (1.0, 0),
    "1e10 Msun/h": (1e10, 0),
    "Msun": (1.0, 1),
    "1e10 Msun": (1e10, 1),
}


@dataclass(frozen=True)
class Hints:
    """What the user says that a file may not. `box` is in Mpc/h; see docs/formats.md.

    The last three say what a table is wanted for, and whether to read its weights and velocities.
    """

    box: float | None = None
    omega_m: float | None = None
    h: float | None = None
    redshift: float | None = None
    length_unit: str | None = None
    mass_unit: str | None = None
    types: Sequence[int] | None = None
    columns: Sequence[str] | Mapping[str, str | int] | None = None
    dataset: str | None = None
    holds: Holds | None = None
    window: Window | None = None
    centred: bool = False
    role: Literal["halos", "tracer", "other"] = "other"
    weights: bool = True
    velocities: bool = False


@dataclass(frozen=True)
class Source:
    """An opened input. `load` reads it, or returns a snapshot that reads as it is painted.

    `cosmology` holds whichever of omega_m, omega_b and h the file states. `species` counts a
    snapshot's particles by type, `side` is a mesh's, and `radius` the reach of stored modes.
    """

    format: str
    files: tuple[Path, ...]
    load: Callable[[], Field | Halos]
    box: float | None = None
    redshift: float | None = None
    cosmology: Mapping[str, float] = field(default_factory=dict)
    species: tuple[int, ...] = ()
    side: int | None = None
    radius: float | None = None
    notes: tuple[str, ...] = ()

    def field(self) -> Field:
        """Load it, with any halos as plain points."""
        loaded = self.load()
        return (
            Particles(loaded.positions, notes=loaded.notes) if isinstance(loaded, Halos) else loaded
        )


def unit_name(name: str, units: Mapping[str, tuple[float, int]]) -> str | None:
    """The entry of `units` that `name` spells, as "h^-1 cMpc" spells Mpc/h."""
    spellings = {unit.lower().replace(" ", ""): unit for unit in units}
    text = re.sub(r"[\s_*^{}()]|comoving", "", name.lower().replace("**", ""))
    text = re.sub(r"c(?=[mk]pc)", "", re.sub(r"msol(ar)?|solmass|modot", "msun", text))
    return spellings.get(text.replace("h-1", "") + "/h" * ("h-1" in text))


def unit_size(name: str, units: Mapping[str, tuple[float, int]], h: float | None) -> float:
    """The factor that converts from the named unit to ours."""
    unit = unit_name(name, units)
    if unit is None:
        key = "length_unit" if units is LENGTH_UNITS else "mass_unit"
        raise InputError(f"unknown unit {name!r}; state `{key}` as one of {', '.join(units)}")
    size, needs_h = units[unit]
    if needs_h and h is None:
        raise InputError(f"converting from {unit} needs h; state it in the cosmology")
    return size * (h or 1) ** needs_h


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in any input error, and turn a failure to read it into one."""
    with concerning(path):
        try:
            yield
        except OSError as error:
            if error.errno:
                raise InputError(f"cannot be read: {error.strerror}") from None
            raise InputError(f"is damaged or truncated ({error}); copy it again") from None


def open_hdf5(path: Path) -> Any:
    """Open for reading without a lock, which Lustre and read-only mounts may not grant."""
    import h5py

    return h5py.File(path, "r", locking=False)


def number(value: Any) -> float:
    """An attribute that writers store as a scalar or as an array of equal values."""
    values = np.ravel(value)
    if values.dtype.kind not in "fiu":
        raise InputError(f"the header holds {value!r} where a number belongs")
    if len(values) == 0 or not np.allclose(values, values[0], equal_nan=True):
        raise InputError(f"the header holds {values} where one number belongs; is the box a cube?")
    return float(values[0])
