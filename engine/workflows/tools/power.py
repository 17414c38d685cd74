"""The auto or cross spectrum of any particles, halos or mesh, and its multipoles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from engine.data import Assignment, Field, Modes, Particles, Snapshot
from engine.errors import InputError, concerning
from engine.field.modes import Painting, modes_of, reach_of
from engine.field.sphere import sphere_of
from engine.formats.detect import open_source
from engine.formats.source import Hints, agreed_cosmology, combined
from engine.guards.pairing import are_related, harmless_offset
from engine.guards.points import require_sound
from engine.runtime.parallel import Progress, Tally, require_memory, silent
from engine.spectrum import legendre_weighted, shell_spectra
from engine.tracers.redshift_space import distorted
from engine.workflows.linear_theory import theory_of

Axis = Literal["x", "y", "z"]


@dataclass(frozen=True)
class PowerOptions:
    """How to paint points, whether to move them into redshift space, and along which axis.

    Redshift space implies `multipoles`, and needs the redshift. `cosmology` holds the parameters
    that were stated.
    """

    mesh: int | None = None
    assignment: Assignment = "tsc"
    interlace: bool = True
    redshift_space: bool = False
    multipoles: bool = False
    axis: Axis = "z"
    redshift: float | None = None
    cosmology: Mapping[str, float] = field(default_factory=dict)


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
    cosmology, moved, notes = theory_of(options.cosmology).cosmology, [], []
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
    """The spectrum of one field or between two."""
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
    sphere, anisotropic = sphere_of(radius), options.redshift_space or options.multipoles
    named = {str(index): each.delta for index, each in enumerate(modes)}
    last = str(len(modes) - 1)
    for order in (2, 4) * anisotropic:
        named[f"l{order}"] = legendre_weighted(
            named[last], sphere, order, "xyz".index(options.axis)
        )
    spectra = shell_spectra(named, sphere, box).binned(2 * np.pi / box)
    noise = modes[0].shot_noise if same else 0.0
    return PowerResult(
        spectra.k,
        np.minimum(spectra.edges, 2 * np.pi * radius / box),
        spectra.modes,
        spectra["0", last],
        spectra["0", "l2"] if anisotropic else None,
        spectra["0", "l4"] if anisotropic else None,
        noise and noise * box**3,
        box,
        mesh,
        options.assignment,
        options.interlace,
        "redshift" if options.redshift_space else "real",
        options.axis if anisotropic else None,
        notes,
    )


def power_of_files(
    paths: Sequence[Path],
    hints: Sequence[Hints],
    options: PowerOptions,
    progress: Progress = silent,
) -> PowerResult:
    """The spectrum of one file or between two. What one file does not state, the other may."""
    stated = options.cosmology
    known = replace(
        hints[0], redshift=options.redshift, omega_m=stated.get("omega_m"), h=stated.get("h")
    )
    for moving in dict.fromkeys([False, options.redshift_space]):  # velocities need the redshift
        sources = []
        for path, hint in zip(paths, hints, strict=True):
            shared = {name: getattr(known, name) for name in ("box", "redshift", "omega_m", "h")}
            sources.append(source := open_source(path, replace(hint, **shared, velocities=moving)))
            with concerning(source.files[0]):
                known = combined(known, source, same_epoch=options.redshift_space)
    if known.mass_range and not any("mass" in source.columns for source in sources):
        raise InputError(f"{paths[0]}: is not a table of halos, so it has no masses to select by")
    if any(hint.weights for hint in hints) and all(source.kind != "table" for source in sources):
        raise InputError(f"{paths[0]}: is not a table, so it has no column of weights")
    if known.box is None:
        raise InputError(f"{paths[0]}: no box size is stated; give --box, in Mpc/h")
    options = replace(options, redshift=known.redshift, cosmology=agreed_cosmology(stated, sources))
    result = power_of_fields([s.field() for s in sources], known.box, options, paths, progress)
    notes = [f"{path}: {note}" for path, s in zip(paths, sources, strict=True) for note in s.notes]
    return replace(result, warnings=notes + result.warnings)
