"""What a user says about a file, and what is known of it once its header has been read."""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Literal

from engine.cosmology.background import epochs_differ
from engine.cosmology.parameters import SPECTRUM_ONLY, conflicting
from engine.data import Field, Halos, Particles
from engine.errors import InputError, concerning
from engine.formats.keys import SourceKeys
from engine.formats.metadata.units import Unit
from engine.runtime.outputs import note_inputs

Role = Literal["matter", "halos", "tracer", "centres", "other"]
ByteOrder = Literal["<", ">"]

BYTE_ORDERS: tuple[ByteOrder, ...] = ("<", ">")


@dataclass(frozen=True)
class Hints(SourceKeys):
    """All that a reader is told of a file: the `SourceKeys`, and what the job knows and wants.

    `box` is in Mpc/h. `role` is what the file is wanted for. `weights` names the column that
    weights a table, or is "none". `velocities` says whether to read them, `mass_range` which masses
    to keep, in Msun/h, and `properties` which further columns halos should carry.
    """

    box: float | None = None
    omega_m: float | None = None
    h: float | None = None
    redshift: float | None = None
    role: Role = "other"
    weights: str | None = None
    velocities: bool = False
    mass_range: tuple[float, float] | None = None
    properties: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Described:
    """Some files, and what they state. `box` is in Mpc/h.

    `cosmology` holds whichever parameters of a `Cosmology` they state. `units` are those of length,
    mass and velocity, and `origins` says where other facts came from. `notes` are what the user
    should be told, and `faults` are reasons why the files can be described but not used.
    """

    files: tuple[Path, ...]
    box: float | None = None
    redshift: float | None = None
    cosmology: Mapping[str, float] = field(default_factory=dict)
    units: Mapping[str, Unit] = field(default_factory=dict)
    origins: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Source(Described):
    """An opened input. `load` reads it, or returns a snapshot that reads as it is painted.

    `species` counts a snapshot's particles by type, `side` is a mesh's, and `radius` the reach of
    stored modes. A table has `headings`, of which `columns` are used.
    """

    format: str
    kind: Literal["snapshot", "table", "mesh", "modes"]
    load: Callable[[], Field | Halos]
    species: tuple[int, ...] = ()
    side: int | None = None
    radius: float | None = None
    headings: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)

    @property
    def mass_definition(self) -> str | None:
        """The column that masses are read from, and the kind of catalogue that it is in."""
        return f"{self.columns['mass']} ({self.format})" if "mass" in self.columns else None

    def field(self) -> Field:
        """Load it, with any halos as plain points."""
        loaded = self.load()
        return (
            Particles(loaded.positions, notes=loaded.notes) if isinstance(loaded, Halos) else loaded
        )


def box_conflict(known: float | None, stated: float | None) -> str | None:
    """Why the box that a file states, in Mpc/h, cannot be the one that is `known` already."""
    if not known or not stated or math.isclose(stated, known, rel_tol=1e-4):
        return None
    return (
        f"its box is {stated:g} Mpc/h, not {known:g}; check that the files belong together, and "
        "the box and length unit that you stated"
    )


def merged_redshift(known: float | None, stated: float | None) -> float | None:
    """The redshift that is `known` already, or else a file's. They must agree to 1% in 1 + z."""
    if known is None:
        return stated
    if stated is not None and epochs_differ(stated, known, 0.01):
        raise InputError(
            f"is at z = {stated:.4g}, but you or another file stated z = {known:.4g}; use files "
            "of one output"
        )
    return known


def combined(known: Hints, source: Source, *, same_epoch: bool) -> Hints:
    """Merge a file's box, redshift, omega_m and h into `known`, for opening the next file with.

    The redshift counts only if the file should be of the `same_epoch`, and must then agree.
    """
    return replace(
        known,
        box=known.box or source.box,
        redshift=merged_redshift(known.redshift, source.redshift if same_epoch else None),
        omega_m=known.omega_m or source.cosmology.get("omega_m"),
        h=known.h or source.cosmology.get("h"),
    )


def merged_cosmology(known: Mapping[str, float], stated: Mapping[str, float]) -> dict[str, float]:
    """Add a file's parameters to those `known` already. They must agree to 2%.

    Those that only shape the linear spectrum may be overridden. Headers often hold h = 1 in place
    of a value, so that is no statement.
    """
    own = {name: value for name, value in stated.items() if (name, value) != ("h", 1)}
    binding = {name: value for name, value in own.items() if name not in SPECTRUM_ONLY}
    if name := conflicting(binding, known, 0.02):
        raise InputError(
            f"has {name} = {own[name]:g}, but you or another file stated {known[name]:g}; correct "
            "whichever is wrong"
        )
    return own | dict(known)


def agreed_cosmology(stated: Mapping[str, float], sources: Iterable[Source]) -> dict[str, float]:
    """The parameters that the user and some files state, as `merged_cosmology` joins them."""
    known = dict(stated)
    for source in sources:
        with concerning(source.files[0]):
            known = merged_cosmology(known, source.cosmology)
    return known


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in any input error, and turn a failure to read it into one."""
    note_inputs(path)
    with concerning(path):
        try:
            yield
        except (OSError, EOFError, zlib.error) as error:
            if isinstance(error, OSError) and error.errno:
                raise InputError(f"cannot be read: {error.strerror}") from None
            raise InputError(f"is damaged or truncated ({error}); copy it again") from None


@contextmanager
def refusing(
    problem: str, *errors: type[Exception], remedy: str = "copy it again"
) -> Iterator[None]:
    """Turn the `errors` with which a library meets a damaged file into an input error.

    The message gives the `problem`, the library's own words and the `remedy`. A fault of the disk
    or a lack of memory is never blamed on the file's contents.
    """
    try:
        yield
    except (InputError, OSError, MemoryError):
        raise
    except errors as error:
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(f"{problem} ({cause}); {remedy}") from None


def first_bytes(path: Path, count: int = 32) -> bytes:
    """The start of a file, by which its format is known."""
    with path.open("rb") as file:
        return file.read(count)


def optional_module(module: str, kind: str, extra: str) -> ModuleType:
    """A module that only an extra installs, which reading this `kind` of file needs."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f'reading {kind} needs an extra: in the checkout, pip install ".[{extra}]"'
        ) from None
