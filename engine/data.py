"""What the engine works on, already in its units."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from engine.choices import Holds, Window
from engine.errors import InputError

WINDOW_ORDER: dict[Window, int] = {"none": 0, "ngp": 1, "cic": 2, "tsc": 3}


def largest_n_sq(radius: float) -> int:
    """The largest integer |n|^2 with |n| < radius. A mode on the surface is always outside."""
    return max(0, math.ceil(radius**2 * (1 - 1e-12)) - 1)


def positive_numbers(values: ArrayLike, name: str) -> list[float]:
    """One number or several, as a sorted list without repeats."""
    array = np.ravel(values)
    if array.dtype.kind not in "fiu" or not (np.isfinite(array) & (array > 0)).all():
        raise InputError(f"{name} must be positive, finite numbers, not {array.tolist()}")
    return sorted(set(map(float, array)))


def require_shape(name: str, array: np.ndarray | None, shape: tuple[int, ...]) -> None:
    """Refuse anything but None, or an array of real numbers with this shape."""
    if array is None:
        return
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "fiu":
        raise InputError(f"{name} must be a NumPy array of real numbers")
    if hasattr(array, "to_value"):  # astropy's and unyt's quantities
        raise InputError(
            f"{name} must carry no unit; convert to Mpc/h, Msun/h or km/s, and pass the `.value`"
        )
    if np.any(getattr(array, "mask", False)):
        raise InputError(f"{name} must have no masked values; remove those rows, or fill them")
    if array.shape != shape:
        wanted = "(N, N, N)" if len(shape) == 3 else str(shape).replace(f"({shape[0]},", "(N,")
        raise InputError(f"{name} must have shape {wanted}, not {array.shape}")


@dataclass(frozen=True)
class Stated:
    """The box in Mpc/h, the redshift and the cosmological parameters that a `file` states."""

    box: float | None = None
    redshift: float | None = None
    cosmology: Mapping[str, float] = field(default_factory=dict)
    file: str = ""


@dataclass(frozen=True)
class Readable:
    """Data that keep what their file states, when the API has read them."""

    stated: Stated = field(default=Stated(), kw_only=True, repr=False, compare=False)


@dataclass(frozen=True)
class Particles(Readable):
    """Points in a periodic box.

    positions: (N, 3), Mpc/h. velocities: (N, 3), peculiar km/s. weights: (N,), or one number
    for all, in any unit (such as mass). `notes`, here and below, is what a user should be told.
    """

    positions: np.ndarray
    velocities: np.ndarray | None = None
    weights: np.ndarray | float = 1.0
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require_shape("positions", self.positions, (self.count, 3))
        require_shape("velocities", self.velocities, (self.count, 3))
        if np.ndim(self.weights):
            require_shape("weights", self.weights, (self.count,))  # type: ignore[arg-type]

    def __getitem__(self, rows: slice) -> "Particles":
        return Particles(
            self.positions[rows],
            None if self.velocities is None else self.velocities[rows],
            self.weights[rows] if np.ndim(self.weights) else self.weights,  # type: ignore[index]
        )

    @property
    def count(self) -> int:
        """The number of points."""
        return len(self.positions)

    @property
    def has_velocities(self) -> bool:
        """Whether velocities are present."""
        return self.velocities is not None

    def chunks(self, velocities: bool) -> Iterator["Particles"]:
        """All the particles in one piece, so that they can stand in for a snapshot."""
        yield self


@dataclass(frozen=True)
class Snapshot(Readable):
    """Particles too many to hold at once. Each of the `pieces` reads some, given whether to read
    velocities too; any thread may call it.

    `species` is the number of particles of each type; a type whose number is a cube is taken to
    have started on a lattice. If `sampled`, they are a random sample of the run's particles, and
    have shot noise whatever their number.
    """

    pieces: Sequence[Callable[[bool], Particles]]
    species: tuple[int, ...]
    has_velocities: bool
    sampled: bool = False

    @property
    def count(self) -> int:
        """The number of particles."""
        return sum(self.species)

    def chunks(self, velocities: bool) -> Iterator[Particles]:
        """All the particles, a piece at a time."""
        seen = 0
        for piece in self.pieces:
            yield (chunk := piece(velocities))
            seen += chunk.count
        self.require_all(seen)

    def require_all(self, seen: int) -> None:
        """Refuse to have read other than the promised number of particles."""
        if seen != self.count:
            raise InputError(f"its files hold {seen} particles of {self.count}; one is missing")


@dataclass(frozen=True)
class Halos(Readable):
    """Host halos. positions: (N, 3), Mpc/h. masses: (N,), Msun/h.

    `properties` holds any further columns (N,) by name, such as a concentration, each in its own
    unit. `halos[rows]` selects some halos by a mask, by indices or by a slice, and keeps those too.
    """

    positions: np.ndarray
    masses: np.ndarray
    notes: tuple[str, ...] = ()
    properties: Mapping[str, np.ndarray] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        count = len(self.positions)
        require_shape("halo positions", self.positions, (count, 3))
        require_shape("halo masses", self.masses, (count,))
        if not isinstance(self.properties, Mapping):
            raise InputError('halo properties must be a dict by name, such as {"spin": array}')
        for name, values in self.properties.items():
            if values is None:
                raise InputError(f"the halo property {name!r} is None; leave it out")
            require_shape(f"the halo property {name!r}", values, (count,))

    def __getitem__(self, rows: np.ndarray | slice) -> "Halos":
        return replace(
            self,
            positions=self.positions[rows],
            masses=self.masses[rows],
            properties={name: values[rows] for name, values in self.properties.items()},
        )


@dataclass(frozen=True)
class Mesh(Readable):
    """A field on a cubic mesh, indexed [x, y, z].

    `window` is the assignment that made it, which is divided out. `holds` is the overdensity, a
    density in any unit, or counts of objects; left out, it is "delta" if any value is negative
    and "density" otherwise. Cell i lies at i L/N, or at (i + 1/2) L/N if `centred`.
    """

    values: np.ndarray
    window: Window
    holds: Holds | None = None
    centred: bool = False

    def __post_init__(self) -> None:
        require_shape("a mesh", self.values, (len(self.values),) * 3)
        if self.window not in WINDOW_ORDER:
            raise InputError(f"window must be one of {', '.join(WINDOW_ORDER)}")
        if self.holds not in (None, "delta", "density", "counts"):
            raise InputError("holds must be delta, density or counts")


@dataclass(frozen=True)
class Modes(Readable):
    """A field's Fourier modes with 0 < |n| < `radius`, in the order of `field.sphere.Sphere`.

    `delta` and `theta` are (M,) complex, normalised so that P = L^3 |delta|^2; theta is the
    velocity divergence over -aHf. `shot_noise` is the Poisson power over L^3, where known.
    `gaussian` marks a linear field. `no_theta` says why velocities were not used.
    """

    radius: float
    delta: np.ndarray
    theta: np.ndarray | None = None
    shot_noise: float | None = None
    gaussian: bool = False
    no_theta: str = ""
    notes: tuple[str, ...] = ()


Field = Particles | Snapshot | Mesh | Modes
