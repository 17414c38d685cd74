"""The auto or cross spectrum of any particles, halos or mesh, and its multipoles."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from engine.choices import Assignment
from engine.cosmology.theory import completed_theory
from engine.data import Field, Modes, Particles, Snapshot
from engine.errors import InputError, concerning
from engine.field.modes import Painting, modes_of, reach_of
from engine.field.sphere import sphere_of
from engine.guards.pairing import are_related, harmless_offset
from engine.guards.points import require_sound
from engine.runtime.parallel import Progress, Tally, require_memory, silent
from engine.spectrum import Spectra, legendre_weighted, shell_spectra
from engine.tracers.power_options import Axis, PowerOptions
from engine.tracers.redshift_space import distorted


@dataclass(frozen=True)
class PowerResult:
    """A spectrum in bins of width 2 pi/L, up to the Nyquist frequency.

    k: the mean over each bin's modes, h/Mpc. modes: counting both k and -k. power: the monopole,
    (Mpc/h)^3, with windows removed and shot noise not subtracted. The higher multipoles, about the
    `axis`, are (2l + 1) <P L_l(mu)>. shot_noise: V sum(w^2)/sum(w)^2 for points, zero for a cross
    spectrum, and None for a mesh that does not hold counts.
    """

    k: np.ndarray
    edges: np.ndarray
    modes: np.ndarray
    power: np.ndarray
    quadrupole: np.ndarray | None
    hexadecapole: np.ndarray | None
    shot_noise: float | None
    box: float
    mesh: int
    assignment: Assignment
    interlace: bool
    space: Literal["real", "redshift"]
    axis: Axis | None
    warnings: list[str]


def _moved(
    fields: Sequence[Field], box: float, options: PowerOptions, labels: Sequence[object]
) -> tuple[list[Field], list[str]]:
    """The fields with their points in redshift space, and any notes."""
    if not any(isinstance(each, Particles | Snapshot) for each in fields):
        raise InputError(
            "a mesh cannot be moved into redshift space; if it is there, ask for multipoles"
        )
    if options.redshift is None:
        raise InputError("redshift space needs the output's `redshift` (--redshift)")
    cosmology, moved, notes = completed_theory(options.cosmology).cosmology, [], []
    if options.redshift and "omega_m" not in options.cosmology:
        notes.append(f"Assumed from Planck 2015: omega_m = {cosmology.omega_m:g}.")
    for each, label in zip(fields, labels, strict=False):
        if isinstance(each, Particles | Snapshot):
            with concerning(label):
                each = distorted(each, box, options.redshift, cosmology, "xyz".index(options.axis))
        else:
            notes.append(f"{label}: a mesh is not moved, so it is taken to be in redshift space.")
        moved.append(each)
    return moved, notes


def _compared(modes: Sequence[Modes], box: float, labels: Sequence[object]) -> list[str]:
    """Refuse two fields of one box that are not aligned, and note two that are unrelated.

    Fields of different boxes or times are fair subjects for a cross spectrum.
    """
    first, second = modes
    with concerning(f"{labels[1]}, against {labels[0]}"):
        tolerance = harmless_offset(2 * np.pi * first.radius / box)
        if are_related(second, first, box, tolerance):
            return []
    return ["The two fields do not correlate beyond chance, as if they were of different boxes."]


def power_of_fields(
    fields: Sequence[Field],
    box: float,
    options: PowerOptions,
    labels: Sequence[object] = ("the first field", "the second field"),
    progress: Progress = silent,
) -> PowerResult:
    """The spectrum of one field, or between two, in a periodic box of side `box` in Mpc/h.

    P_l(k) = (2l + 1) L^3 <Re(a b*) L_l(mu)>, where a and b are the fields' Fourier amplitudes, mu
    is the cosine to the axis, and the mean runs over a bin's modes. Messages use the `labels`.
    """
    if not 0 < box < np.inf:
        raise InputError(f"the box must be a positive length in Mpc/h, not {box}")
    if options.axis not in ("x", "y", "z"):
        raise InputError(f"the axis must be x, y or z, not {options.axis!r}")
    reach = min(map(reach_of, fields))
    if options.mesh is None and np.isinf(reach):
        raise InputError("say how many cells a side to paint the points on, with `mesh` (--mesh)")
    mesh = int(np.ceil(2 * reach)) if options.mesh is None else options.mesh
    painting = Painting(mesh, options.assignment, options.interlace)
    radius = min(mesh / 2, reach)
    require_memory(200 * radius**3, f"a spectrum on a mesh of {mesh}^3", "use a smaller mesh")
    for each, label in zip(fields, labels, strict=False):
        with concerning(label):
            require_sound(each)
    fields, notes = _moved(fields, box, options, labels) if options.redshift_space else (fields, [])
    tally = Tally(progress, "Painting", len(fields))
    modes = []
    for task, (each, label) in enumerate(zip(fields, labels, strict=False)):
        with concerning(label):
            advance = partial(tally.advance, task)
            modes.append(modes_of(each, box, radius, painting, must_fill=False, advance=advance))
            notes += [f"{label}: {note}" for note in modes[-1].notes]
    same = len(modes) == 1 or np.array_equal(modes[0].delta, modes[1].delta)
    if not same:
        notes += _compared(modes, box, labels)
    axis = options.axis if options.redshift_space or options.multipoles else None
    spectra = _multipoles(modes, box, radius, axis)
    noise = modes[0].shot_noise if same else 0.0
    return PowerResult(
        k=spectra.k,
        edges=np.minimum(spectra.edges, 2 * np.pi * radius / box),
        modes=spectra.modes,
        power=spectra["first", "second" if len(modes) > 1 else "first"],
        quadrupole=spectra["first", "quadrupole"] if axis else None,
        hexadecapole=spectra["first", "hexadecapole"] if axis else None,
        shot_noise=None if noise is None else noise * box**3,
        box=box,
        mesh=mesh,
        assignment=options.assignment,
        interlace=options.interlace,
        space="redshift" if options.redshift_space else "real",
        axis=axis,
        warnings=notes,
    )


def _multipoles(modes: Sequence[Modes], box: float, radius: float, axis: Axis | None) -> Spectra:
    """The spectra of one or two fields, in bins of width 2 pi/L out to `radius` times that.

    Given an axis, the last field also enters weighted by (2l + 1) L_l(mu) for l = 2 and 4. The
    cross spectra of those with the first field are the multipoles.
    """
    sphere = sphere_of(radius)
    named = {name: each.delta for name, each in zip(("first", "second"), modes, strict=False)}
    if axis:
        for name, order in (("quadrupole", 2), ("hexadecapole", 4)):
            named[name] = legendre_weighted(modes[-1].delta, sphere, order, "xyz".index(axis))
    return shell_spectra(named, sphere, box).binned(2 * np.pi / box)
