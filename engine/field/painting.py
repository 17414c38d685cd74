"""Streamed painting of particles on a periodic mesh."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product, takewhile
from threading import Event, Lock

import numpy as np

from engine.choices import Assignment
from engine.data import WINDOW_ORDER, Particles
from engine.errors import InputError
from engine.field import fft
from engine.field.deposit import BLOCK, by_plane, deposit, fold, unpack
from engine.runtime.parallel import require_memory, shares, spread, stream, thread_count

_CHUNK = 1 << 23  # particles between chances to interrupt
_CACHE = 8 << 20  # bytes of mesh that random additions still find close at hand
_BAND = 4  # consecutive planes that one thread owns; no narrower than a stencil
_FULL = 1024  # typical particles in a cell before its sum moves to double precision


def canvas_bytes(side: int, velocities: bool, sheets: int = 2) -> float:
    """Memory that a canvas holds, whatever the number of particles or threads."""
    return 4.0 * sheets * (side + 2) ** 3 * (4 if velocities else 1)


@dataclass(frozen=True)
class Patch:
    """What a canvas holds, in little space: for each sheet, the cells that are not empty and their
    values. The parts of a snapshot mostly cover separate regions."""

    sheets: list[tuple[np.ndarray, np.ndarray]]
    weight: float
    weight_squared: float


class Canvas:
    """Meshes that chunks of particles are added to, and the Fourier cube of their sum.

    A canvas has at most two sheets. With interlacing the second holds the particles moved by half
    a cell on every axis. Otherwise, when `expected` particles make it worthwhile, each sheet takes
    half of them. Further threads share a sheet by owning bands of its planes. All particles are
    painted `shift` cells further along each axis.
    """

    def __init__(
        self,
        box: float,
        side: int,
        assignment: Assignment = "cic",
        *,
        interlace: bool = False,
        velocities: bool = False,
        expected: int = 0,
        shift: float = 0.0,
    ) -> None:
        self.box, self.side, self.interlace = box, side, interlace
        self.shift = shift
        self.order = WINDOW_ORDER[assignment]
        sheets = 2 if interlace or (thread_count() > 1 and expected > side**3 / 2) else 1
        needed = canvas_bytes(side, velocities, sheets)
        require_memory(needed, f"a mesh of {side}^3", "use a smaller mesh")
        padded = side + self.order - 1
        self._sheets = np.zeros((sheets, padded, padded, padded, 4 if velocities else 1), "f4")
        self._spilled: list[list[np.ndarray]] = [[] for _ in range(sheets)]
        self.weight = self.weight_squared = 0.0
        self.empty_fraction = 0.0
        self._lock = Lock()

    def add(self, particles: Particles, only: int | None = None) -> None:
        """Paint particles, which may lie up to a box outside it, perhaps on `only` one sheet."""
        if only is None and particles.count > _CHUNK and self._shares_particles:
            parts = shares(particles.count, max(8, 2 * particles.count // _CHUNK))
            self.add_pieces([partial(particles.__getitem__, p) for p in parts], lambda _: None)
            return
        for start in range(0, particles.count, _CHUNK):
            self._add_chunk(particles[start : start + _CHUNK], only)

    @property
    def _shares_particles(self) -> bool:
        return len(self._sheets) > 1 and not self.interlace

    def add_pieces(
        self, pieces: Sequence[Callable[[], Particles]], painted: Callable[[Particles], None]
    ) -> None:
        """Read and paint each piece, and hand it to `painted`.

        Where the sheets share the particles, each has a thread that paints what it has just read.
        """
        apart = self._shares_particles and len(pieces) >= 8
        stopped = Event()

        def paint(task: tuple[int, slice]) -> None:
            sheet, mine = task
            for piece in takewhile(lambda _: not stopped.is_set(), pieces[mine]):
                self.add(particles := piece(), sheet if apart else None)
                with self._lock:
                    painted(particles)

        list(
            stream(paint, enumerate(shares(len(pieces), 2 if apart else 1)), on_failure=stopped.set)
        )

    def _add_chunk(self, particles: Particles, only: int | None) -> None:
        real = np.float32 if particles.positions.dtype == np.float32 else np.float64
        positions = np.ascontiguousarray(particles.positions, real)
        velocities = None
        if self._sheets.shape[-1] == 4:
            velocities = np.ascontiguousarray(particles.velocities, np.float32)
        weights = np.ascontiguousarray(particles.weights, np.float32)
        if not 0 <= weights.min() <= weights.max() < np.inf:
            raise InputError("the weights or masses are negative, NaN or infinite in some rows")
        repeats = particles.count // len(weights)
        with self._lock:
            self.weight += repeats * float(weights.sum(dtype="f8"))
            self.weight_squared += repeats * float(np.square(weights, dtype="f8").sum())
        full = _FULL * float(abs(weights).mean(dtype="f8"))

        if only is None and not self.interlace:
            rows = dict(enumerate(shares(len(positions), len(self._sheets))))
        else:
            rows = dict.fromkeys((0, 1) if only is None else (only,), slice(None))
        lanes = max(1, thread_count() // len(rows)) if len(positions) > 1 << 15 else 1
        if len(weights) == 1 and self._is_shuffled(positions):
            velocities = None if velocities is None else self._sorted(positions, velocities)
            positions = self._sorted(positions, positions)
        owners = np.arange(self._sheets.shape[1]) // _BAND % lanes

        def paint(task: tuple[int, int]) -> np.ndarray:
            sheet, lane = task
            mine = rows[sheet]
            blocks = len(positions[mine]) // BLOCK + 1
            spilled = np.empty((blocks * self.order**3, 3 + self._sheets.shape[-1]))
            count = deposit(
                self._sheets[sheet],
                (0,) * self.order,
                owners == lane if lanes > 1 else None,
                positions[mine],
                None if velocities is None else velocities[mine],
                weights if len(weights) == 1 else weights[mine],
                real(self.side / self.box),
                real(self.shift + (2 - self.order + sheet * self.interlace) / 2),
                full,
                spilled,
            )
            if count < 0:
                raise InputError(self._misplaced(positions))
            return spilled[:count].copy()

        tasks = list(product(rows, range(lanes)))
        for (sheet, _), spilled in zip(tasks, spread(paint, tasks), strict=True):
            self._keep(sheet, spilled)

    def _is_shuffled(self, positions: np.ndarray) -> bool:
        """Whether enough points leap about a mesh too large for the cache to be worth sorting."""
        if self._sheets[0].nbytes < _CACHE or len(positions) < self.side**3 / 16:
            return False
        pairs = positions[: len(positions) // 64 * 64].reshape(64, -1, 3)[:, :2, 0]
        return bool(np.median(abs(pairs[:, 0] - pairs[:, 1])) > self.box / 8)

    def _sorted(self, positions: np.ndarray, values: np.ndarray) -> np.ndarray:
        out, scale = np.empty_like(values), positions.dtype.type(self.side / self.box)
        spread(
            lambda part: by_plane(positions[part], values[part], scale, self.side, out[part]),
            shares(len(values), 2),
        )
        return out

    def _misplaced(self, positions: np.ndarray) -> str:
        if not np.isfinite(positions).all():
            return "the positions hold NaN or infinity; remove those rows"
        return (
            f"positions run from {positions.min():.6g} to {positions.max():.6g}, far outside the "
            f"box of {self.box:g} Mpc/h; check the box size and the length unit"
        )

    def _keep(self, sheet: int, spilled: np.ndarray) -> None:
        """Hold spilled sums, merging those of one cell when there are many."""
        kept = self._spilled[sheet]
        kept.append(spilled)
        if sum(map(len, kept)) > 2 * len(kept[0]) + (1 << 20):
            kept[:] = [_merged(kept)]

    def _finish(self) -> None:
        """Return the spilled sums to their cells and wrap the padding round."""
        for sheet, spilled in zip(self._sheets, self._spilled, strict=True):
            if any(map(len, spilled)):
                rows = _merged(spilled)
                sheet[tuple(rows[:, :3].T.astype(int))] += rows[:, 3:]
            spilled.clear()
            fold(sheet, self.side)

    def patch(self) -> Patch:
        """All that has been painted."""
        self._finish()
        sheets = []
        for sheet in self._sheets.reshape(len(self._sheets), -1, self._sheets.shape[-1]):
            cells = np.flatnonzero(sheet.any(axis=1)).astype(np.min_scalar_type(len(sheet)))
            sheets.append((cells, sheet[cells]))
        return Patch(sheets, self.weight, self.weight_squared)

    def add_patch(self, patch: Patch) -> None:
        """Add what a canvas of the same kind has painted."""
        for sheet, (cells, values) in zip(self._sheets, patch.sheets, strict=False):
            sheet.reshape(-1, sheet.shape[-1])[cells] += values
        self.weight += patch.weight
        self.weight_squared += patch.weight_squared

    def cubes(self, reach: int, *, momenta: bool = False) -> list[np.ndarray]:
        """Cubes (see `fft`) of the painted weight, then any velocities or, if asked, `momenta`.

        There are two cubes when interlacing.
        """
        self._finish()
        empties: list[int] = []

        def cube(sheets: np.ndarray) -> np.ndarray:
            def fill(planes: slice, buffer: np.ndarray) -> None:
                empties.append(unpack(sheets, planes.start, not momenta, buffer))

            return fft.forward(fill, sheets.shape[-1], self.side, reach)

        cubes = [cube(sheets) for sheets in np.split(self._sheets, 1 + self.interlace)]
        self.empty_fraction = sum(empties) / (len(cubes) * self.side**3)
        return cubes


def _merged(spilled: list[np.ndarray]) -> np.ndarray:
    """Rows (x, y, z, values) with the values of each cell summed."""
    rows = np.concatenate(spilled)
    cells = rows[:, :3] @ [2.0**32, 2.0**16, 1.0]
    order = np.argsort(cells, kind="stable")
    starts = np.flatnonzero(np.diff(cells[order], prepend=-1))
    return np.hstack([rows[order[starts], :3], np.add.reduceat(rows[order, 3:], starts)])
