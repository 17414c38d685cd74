"""The auto or cross spectrum of any particles, halos or mesh."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.data import Assignment, Field, Mesh, Modes
from engine.errors import InputError, concerning
from engine.field.modes import Painting, modes_of
from engine.field.sphere import sphere_of
from engine.formats.detect import open_source
from engine.formats.source import Hints
from engine.parallel import Progress, Tally, require_memory, silent
from engine.spectrum import shell_spectra


@dataclass(frozen=True)
class PowerResult:
    """A spectrum in bins of width 2 pi/L, up to the Nyquist frequency.

    k: the mean over each bin's modes, h/Mpc. modes: counting both k and -k. power: (Mpc/h)^3, with
    windows removed and shot noise not subtracted. shot_noise: V sum(w^2)/sum(w)^2 for points, zero
    for a cross spectrum, and None for a mesh that does not hold counts.
    """

    k: np.ndarray
    edges: np.ndarray
    modes: np.ndarray
    power: np.ndarray
    shot_noise: float | None
    box: float
    mesh: int
    assignment: Assignment
    interlace: bool
    warnings: list[str]


def power_of_fields(
    fields: Sequence[Field],
    box: float,
    mesh: int | None = None,
    assignment: Assignment = "tsc",
    *,
    interlace: bool = True,
    labels: Sequence[object] = ("the first field", "the second field"),
    progress: Progress = silent,
) -> PowerResult:
    """The spectrum of one field or between two. Points are painted on `mesh`^3 nodes."""
    if not 0 < box < np.inf:
        raise InputError(f"the box must be a positive length in Mpc/h, not {box}")
    reaches = [len(each.values) / 2 for each in fields if isinstance(each, Mesh)]
    reaches += [each.radius for each in fields if isinstance(each, Modes)]
    if mesh is None and not reaches:
        raise InputError("say how many cells a side to paint the points on, with `mesh` (--mesh)")
    mesh = int(np.ceil(2 * min(reaches))) if mesh is None else mesh
    painting = Painting(mesh, assignment, interlace)
    radius = min(mesh / 2, *reaches, np.inf)
    require_memory(200 * radius**3, f"a spectrum on a mesh of {mesh}^3", "use a smaller mesh")
    tally = Tally(progress, "Painting", len(fields))
    modes = []
    for task, (each, label) in enumerate(zip(fields, labels, strict=False)):
        with concerning(label):
            advance = partial(tally.advance, task)
            modes.append(modes_of(each, box, radius, painting, must_fill=False, advance=advance))
    named = {str(index): each.delta for index, each in enumerate(modes)}
    spectra = shell_spectra(named, sphere_of(radius), box).binned(2 * np.pi / box)
    same = len(modes) == 1 or np.array_equal(modes[0].delta, modes[1].delta)
    noise = modes[0].shot_noise if same else 0.0
    return PowerResult(
        spectra.k,
        np.minimum(spectra.edges, 2 * np.pi * radius / box),
        spectra.modes,
        spectra.power[:, 0, -1],
        noise and noise * box**3,
        box,
        mesh,
        assignment,
        interlace,
        [
            f"{label}: {note}"
            for each, label in zip(modes, labels, strict=False)
            for note in each.notes
        ],
    )


def power_of_files(
    paths: Sequence[Path],
    hints: Sequence[Hints],
    mesh: int | None = None,
    assignment: Assignment = "tsc",
    *,
    interlace: bool = True,
    progress: Progress = silent,
) -> PowerResult:
    """The spectrum of one file or between two. A file with no box size takes the other's."""
    sources, box = [], hints[0].box
    for path, hint in zip(paths, hints, strict=True):
        sources.append(open_source(path, replace(hint, box=box)))
        box = box or sources[-1].box
    if box is None:
        raise InputError(f"{paths[0]}: no box size is stated; give --box, in Mpc/h")
    fields = [source.field() for source in sources]
    return power_of_fields(
        fields, box, mesh, assignment, interlace=interlace, labels=paths, progress=progress
    )
