"""Particles and meshes to band-limited Fourier modes, with their windows removed."""

from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import numpy as np

from engine.choices import Assignment
from engine.data import WINDOW_ORDER, Field, Mesh, Modes, Particles
from engine.errors import InputError
from engine.field import fft
from engine.field.painting import Canvas
from engine.field.sphere import Sphere, sphere_of
from engine.field.streaming import paint
from engine.runtime.parallel import Advance, unheard

_MOST_EMPTY_CELLS = 0.1


@dataclass(frozen=True)
class Painting:
    """How particles become a mesh of `side`^3 nodes."""

    side: int
    assignment: Assignment = "cic"
    interlace: bool = False

    def __post_init__(self) -> None:
        if self.assignment not in get_args(Assignment):
            raise InputError(f"assignment must be cic or tsc, not {self.assignment!r}")
        if not isinstance(self.side, int | np.integer) or not 4 <= self.side <= 4096:
            raise InputError(
                "the mesh must have a whole number of cells a side, from 4 to 4096, not "
                f"{self.side}"
            )


def deconvolution(side: int, order: int, offset: float = 0.0) -> np.ndarray:
    """One axis's factor, in FFT order, that removes a window from nodes at (i + offset) cells."""
    n = fft.frequencies(side) / side
    return np.exp(-2j * np.pi * n * offset) / np.sinc(n) ** order


def require_resolved(side: int, box: float, radius: float) -> None:
    """Refuse a mesh whose Nyquist frequency lies inside the sphere."""
    if radius > side / 2 * (1 + 1e-12):
        raise InputError(
            f"a mesh of {side}^3 in a box of {box:g} Mpc/h resolves k < {np.pi * side / box:.4g} "
            f"h/Mpc, short of {2 * np.pi * radius / box:.4g}; lower the cutoff or use a finer mesh"
        )


def reach_of(field: Field) -> float:
    """The radius within which a field has all its modes. Points have no limit."""
    if isinstance(field, Mesh):
        return len(field.values) / 2
    return field.radius if isinstance(field, Modes) else np.inf


def modes_of(
    field: Field,
    box: float,
    radius: float,
    painting: Painting,
    *,
    flow_rate: float | None = None,
    must_fill: bool = True,
    advance: Advance = unheard,
) -> Modes:
    """The overdensity's modes with |n| < radius.

    Given `flow_rate`, which is aHf in km/s per Mpc/h, particles with velocities yield theta too.
    Points that leave part of the box empty are refused if they `must_fill` it, and noted otherwise.
    `advance` hears what fraction of a snapshot has been painted.
    """
    if isinstance(field, Modes):
        return truncated(field, box, radius)
    if isinstance(field, Mesh):
        require_resolved(len(field.values), box, radius)
        return _mesh_modes(field, radius)
    require_resolved(painting.side, box, radius)
    flow_rate = flow_rate if field.has_velocities else None
    blank = partial(
        Canvas,
        box,
        painting.side,
        painting.assignment,
        interlace=painting.interlace,
        velocities=flow_rate is not None,
        expected=field.count,
    )
    canvas, shortfall = paint(blank, field, flow_rate is not None, advance)
    if shortfall and must_fill:
        raise InputError(shortfall)
    notes = field.notes if isinstance(field, Particles) else ()
    notes += (shortfall,) if shortfall else ()
    return replace(_canvas_modes(canvas, radius, flow_rate), notes=notes)


def carried_modes(
    positions: np.ndarray, values: np.ndarray, box: float, sphere: Sphere, side: int
) -> np.ndarray:
    """The means of exp(-i k.x) over points (N, 3), and of that times each of three `values` (N, 3)
    that they carry, which may be negative. Shaped (4, M), by interlaced TSC on a side^3 mesh."""
    canvas = Canvas(box, side, "tsc", interlace=True, velocities=True)
    canvas.add(Particles(positions, values))
    return _deconvolved(canvas, sphere, momenta=True) * np.float32(side**3 / len(positions))


def _deconvolved(canvas: Canvas, sphere: Sphere, *, momenta: bool = False) -> np.ndarray:
    cubes = canvas.cubes(sphere.reach, momenta=momenta)
    values = sphere.gather(cubes[0], deconvolution(canvas.side, canvas.order))
    if canvas.interlace:
        values += sphere.gather(cubes[1], deconvolution(canvas.side, canvas.order, -0.5))
        values /= 2
    return values


def _canvas_modes(canvas: Canvas, radius: float, flow_rate: float | None) -> Modes:
    sphere = sphere_of(radius)
    values = _deconvolved(canvas, sphere)
    if not np.isfinite(values[1:]).all():
        raise InputError("the velocities hold NaN or infinity; remove those rows")
    delta = values[0] * np.float32(canvas.side**3 / canvas.weight)
    modes = Modes(radius, delta, shot_noise=canvas.weight_squared / canvas.weight**2)
    if flow_rate is None:
        return modes
    if canvas.empty_fraction > _MOST_EMPTY_CELLS:
        reason = f"over {_MOST_EMPTY_CELLS:.0%} of the mesh's cells are empty and have no velocity"
        return replace(modes, no_theta=reason)
    return replace(modes, theta=velocity_divergence(values[1:], sphere, canvas.box, flow_rate))


def velocity_divergence(
    velocities: np.ndarray, sphere: Sphere, box: float, flow_rate: float
) -> np.ndarray:
    """theta = -i k.v/(aHf) from the velocity's modes (3, M): +delta in linear theory."""
    return (sphere.n * velocities).sum(axis=0) * np.complex64(-2j * np.pi / box / flow_rate)


def _mesh_modes(mesh: Mesh, radius: float) -> Modes:
    sphere, side = sphere_of(radius), len(mesh.values)
    lowest: list[float] = []

    def fill(planes: slice, buffer: np.ndarray) -> None:
        buffer[:, 0] = mesh.values[planes]
        lowest.append(float(buffer.min()))

    with np.errstate(invalid="ignore"):
        cube = fft.forward(fill, 1, side, sphere.reach)
    mean = float(cube[0, 0, 0, 0].real)
    if not np.isfinite(mean):
        raise InputError("the mesh holds NaN or infinity")
    holds = mesh.holds or ("delta" if min(lowest) < 0 else "density")
    if holds == "delta" and (abs(mean) > 0.1 or min(lowest) > 0):
        raise InputError(
            f"the mesh has mean {mean:.4g}, so it is not an overdensity; "
            'for a density or counts say holds = "density" or "counts"'
        )
    if holds != "delta" and not mean > max(0, -min(lowest) / 100):
        raise InputError(
            f"the mesh has mean {mean:.3g} and minimum {min(lowest):.3g}, so it is not {holds}; "
            'for an overdensity say holds = "delta"'
        )
    factors = deconvolution(side, WINDOW_ORDER[mesh.window], 0.5 * mesh.centred)
    delta = sphere.gather(cube, factors)[0] / np.float32(1 if holds == "delta" else mean)
    shot_noise = 1 / (mean * side**3) if holds == "counts" else None
    return Modes(radius, delta, shot_noise=shot_noise, gaussian=mesh.window == "none")


def require_stored(stored: float, box: float, radius: float) -> None:
    """Refuse stored modes that stop short of the sphere."""
    if radius > stored * (1 + 1e-12):
        raise InputError(
            f"the stored modes stop at k = {2 * np.pi * stored / box:.4g} h/Mpc, short of "
            f"{2 * np.pi * radius / box:.4g}; lower the cutoff, or simulate with a larger one"
        )


def truncated(modes: Modes, box: float, radius: float) -> Modes:
    """Only the modes with |n| < radius."""
    require_stored(modes.radius, box, radius)
    count = len(sphere_of(radius))
    theta = None if modes.theta is None else modes.theta[:count]
    if len(modes.delta) < count or not np.isfinite(modes.delta[:count]).all():
        raise InputError("the stored modes are incomplete or hold NaN")
    return replace(modes, radius=radius, delta=modes.delta[:count], theta=theta)
