"""Simulating a suite into a directory, with the study that analyses it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.cosmology.theory import Theory
from engine.data import Halos, positive_numbers
from engine.errors import InputError
from engine.field.lattices import require_below_nyquist
from engine.field.modes import modes_of
from engine.formats.catalogues.catalogue import write_halos
from engine.formats.detect import open_source
from engine.formats.functions.spectra import write_linear_power
from engine.formats.meshes.mesh import write_modes
from engine.formats.snapshots.gadget_hdf5 import write_snapshot
from engine.formats.source import Hints
from engine.renormalisation.cutoffs import field_cutoffs
from engine.renormalisation.field_measurement import DISPLACED_REACH
from engine.renormalisation.suite import usual_cutoffs
from engine.runtime.atomic import replacing, write_text
from engine.runtime.cluster import farm, use_cluster
from engine.runtime.parallel import Advance, Progress, Tally, silent
from engine.simulation.box import INITIAL_REDSHIFT, Box, Recipe, covering, simulate_box
from engine.study.writing import toml_line, toml_table
from engine.tracers.samples import usual_densities
from engine.workflows.simulated_directory import claimed
from engine.workflows.suite.realisation import matter_modes
from engine.workflows.suite.setup import Setup

_MODES = {"matter": "matter-modes.hdf5", "initial": "initial-modes.hdf5"}
_SNAPSHOTS = {"matter": "snapshot.hdf5", "initial": "ics.hdf5"}
_HALOS = "halos.txt"
_SIDE_BY_SIDE = 3e9  # bytes that boxes simulated at the same time may take together
_RESOLVED = 20  # particles in the lightest halo of a default sample


@dataclass(frozen=True)
class SimulationReport:
    """The study that was written, and which realisations were simulated or already there.

    `truth` is the exact bias of each planted tracer.
    """

    study: Path
    simulated: list[int]
    skipped: list[int]
    particle_mass: float
    truth: dict[str, dict[str, float]]
    warnings: list[str]


def simulate_suite(
    directory: Path,
    recipe: Recipe,
    theory: Theory,
    realisations: int,
    seed: int,
    *,
    cutoffs: Sequence[float] = (),
    number_densities: Sequence[float] = (),
    snapshots: bool = False,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> SimulationReport:
    """Simulate the realisations that `directory` lacks. An existing study file is left as it is.

    Each keeps its halos, its planted tracers, and its modes to 1.5 times the largest cutoff or as
    far as scheme field needs them. With `snapshots` it also keeps its particles and initial
    conditions, and snapshots.toml is the same study on those.
    """
    if not 1 <= realisations <= 100_000 or seed < 0:
        raise InputError("give 1 to 100000 realisations, and a seed that is not negative")
    densities = positive_numbers(number_densities, "number densities")
    setup = _setup(
        recipe, positive_numbers(cutoffs, "cutoffs") or usual_cutoffs(recipe.box, recipe.particles)
    )
    power, notes = theory.power, theory.notes
    if covering(power, recipe).k[-1] > 1.02 * power.k[-1] and theory.table:
        notes.append(f"The linear spectrum was extrapolated beyond k = {power.k[-1]:.3g} h/Mpc.")
    table = theory.table and hashlib.sha256(np.array([power.k, power.power]).tobytes()).hexdigest()
    claim = recipe.description | {"seed": seed, "cutoffs": setup.cutoffs, "power": table}
    folders = [directory.absolute() / "boxes" / str(index) for index in range(realisations)]
    studies = {"study.toml": _MODES} | ({"snapshots.toml": _SNAPSHOTS} if snapshots else {})
    files = [_HALOS, *(name for sources in studies.values() for name in sources.values())]
    files += _planted_files(recipe).values()
    truth = {each.name: each.truth(recipe.planted_variance(power)) for each in recipe.planted}

    def simulate(task: tuple[int, Path], advance: Advance) -> None:
        box = simulate_box(
            recipe,
            power,
            seed,
            task[0],
            keep_initial=snapshots,
            advance=lambda f: advance(0.85 * f),
        )
        _write_box(task[1], box, recipe, setup)

    with claimed(directory, claim, "boxes"), use_cluster(scheduler, directory):
        whole = [all((folder / name).exists() for name in files) for folder in folders]
        pending, skipped = (
            [i for i, each in enumerate(whole) if each is done] for done in (False, True)
        )
        tally = Tally(progress, "Simulating", len(pending), [*map(str, pending + skipped)])
        at_once = max(1, int(_SIDE_BY_SIDE / recipe.bytes_needed))
        farm(simulate, [(i, folders[i]) for i in pending], lambda *_: None, tally, at_once)
        chosen = densities or _default_densities([folder / _HALOS for folder in folders], recipe)
        if not chosen and not truth:
            notes.append("Too few halos are resolved for a sample, so the study has only matter.")
        if theory.table:
            write_linear_power(directory / "linear-power.txt", power)
        for name, sources in studies.items():
            path, text = (
                directory / name,
                _study_text(setup, chosen, theory, sources) + _planted_text(recipe, truth),
            )
            if not path.exists():
                write_text(path, text)
            elif path.read_bytes() != text.encode():
                notes.append(f"{path} is kept as it was; delete it to have it written afresh.")
    return SimulationReport(
        directory / "study.toml", pending, skipped, recipe.particle_mass, truth, notes
    )


def _setup(recipe: Recipe, cutoffs: list[float]) -> Setup:
    setup = Setup(recipe.box, cutoffs, recipe.redshift, recipe.cosmology)
    remedy = "lower it or use more particles"
    require_below_nyquist(recipe.particles, recipe.box, max(cutoffs), remedy)
    further = field_cutoffs(recipe.box, recipe.redshift, recipe.cosmology, recipe.particles / 3)
    return replace(setup, further=max(further, default=0))


def _planted_files(recipe: Recipe) -> dict[str, str]:
    return {each.name: f"planted-{index}.npy" for index, each in enumerate(recipe.planted)}


def _planted_text(recipe: Recipe, truth: dict[str, dict[str, float]]) -> str:
    """A study's table of the planted tracers, each with its exact bias as a comment."""
    lines = [
        toml_line(
            name,
            f"boxes/{{id}}/{file}",
            ", ".join(f"{key} = {value:.4f}" for key, value in truth[name].items()),
        )
        for name, file in _planted_files(recipe).items()
    ]
    return "\n".join(["", "[suite.tracers]", *lines, ""]) if lines else ""


def _write_box(folder: Path, box: Box, recipe: Recipe, setup: Setup) -> None:
    painting, length, redshift = setup.painting([box.matter.count]), recipe.box, recipe.redshift
    displaced = DISPLACED_REACH * setup.further * length / (2 * np.pi)
    radius = min(max(1.5 * setup.radius, displaced), recipe.particles / 2, painting.side / 2)
    linear = modes_of(box.linear, length, radius, painting)
    write_modes(folder / _MODES["initial"], linear, length, INITIAL_REDSHIFT, recipe.cosmology)
    matter = matter_modes(box.matter, setup, radius)
    write_modes(folder / _MODES["matter"], matter, length, redshift, recipe.cosmology)
    write_halos(folder / _HALOS, box.halos, length, redshift)
    for name, file in _planted_files(recipe).items():
        with replacing(folder / file) as draft, draft.open("wb") as stream:
            np.save(stream, box.planted[name].positions)
    if box.initial is not None:
        for key, particles, z in (
            ("initial", box.initial, INITIAL_REDSHIFT),
            ("matter", box.matter, redshift),
        ):
            write_snapshot(folder / _SNAPSHOTS[key], particles, length, z, recipe.cosmology)


def _default_densities(tables: Sequence[Path], recipe: Recipe) -> list[float]:
    """Up to three rungs of 1, 3, 10, ... that every box can fill with well-resolved halos."""

    def resolved(path: Path) -> int:
        try:
            halos = open_source(path, Hints(role="halos")).load()
        except InputError:  # a table with no rows
            return 0
        assert isinstance(halos, Halos)
        return int((halos.masses > (_RESOLVED - 0.5) * recipe.particle_mass).sum())

    return usual_densities(0.9 * min(map(resolved, tables[:16])), recipe.box)


def _study_text(
    setup: Setup, densities: Sequence[float], theory: Theory, sources: dict[str, str]
) -> str:
    lines = [toml_line("cutoffs", setup.cutoffs, "h/Mpc")]
    if densities:
        lines.append(toml_line("number_densities", densities, "cumulative, (h/Mpc)^3"))
        sources = sources | {"halos": _HALOS}
    parameters = theory.cosmology.parameters
    if theory.table:
        lines.append(toml_line("power", "linear-power.txt"))
        del parameters["sigma8"]
    paths = {key: f"boxes/{{id}}/{name}" for key, name in sources.items()}
    lines += ["", toml_table("cosmology", parameters), "", toml_table("suite", paths), ""]
    return "\n".join(lines)
