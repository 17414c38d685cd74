"""One realisation of a study: its files opened, checked against each other, and loaded."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.cosmology.parameters import SPECTRUM_ONLY
from engine.data import Halos, Particles
from engine.errors import InputError, concerning
from engine.field.box_filling import extent_of
from engine.field.modes import require_resolved, require_stored
from engine.field.painting import canvas_bytes
from engine.formats.detect import open_source
from engine.formats.numbered_files import output_number
from engine.formats.snapshots.chunks import CHUNK
from engine.formats.source import Hints, Role, Source, agreed_cosmology, combined
from engine.renormalisation.cutoffs import field_cutoffs
from engine.runtime.parallel import require_memory
from engine.tracers.samples import Sample, select_samples
from engine.workflows.linear_theory import theory_of
from engine.workflows.suite.schema import Study
from engine.workflows.suite.setup import Setup

_ROLES: dict[str, Role] = {"halos": "halos", "tracers": "tracer"}


def role_of(key: str) -> Role:
    """What the source with this key within [suite] is wanted for."""
    return _ROLES.get(key.partition(".")[0], "matter")


def measured_settings(study: Study) -> dict[str, Any]:
    """The settings that a measurement depends on. Its files are tracked apart."""
    settings = study.settings
    unrelated = {"kind", "output", "power", "cosmology", "fit", "cluster", "suite", *SPECTRUM_ONLY}
    stated = vars(settings) | settings.cosmology.stated
    kept = {
        key: value for key, value in stated.items() if value is not None and key not in unrelated
    }
    sources = [
        [key, {name: value for name, value in table.changed().items() if name != "path"}]
        for key, table in settings.suite.sources.items()
    ]
    return kept | {"sources": sources}


def bytes_to_measure(setup: Setup, matter: Source, sources: Iterable[Source]) -> float:
    """Roughly, the memory that measuring one realisation takes, beyond the program's own."""
    canvas = canvas_bytes(setup.painting(matter.species).side, bool(matter.species))
    mesh = 8.0 * max(source.side or 0 for source in sources) ** 3
    chunks = 24.0 * min(sum(matter.species), 8 * CHUNK)
    return max(canvas + chunks, mesh) + 800 * setup.radius**3


@dataclass(frozen=True)
class Inputs:
    """A realisation's sources, by their keys within [suite], and the cosmology that they state."""

    study: Study
    name: str
    sources: dict[str, Source]
    setup: Setup
    cosmology: dict[str, float]
    notes: tuple[str, ...]

    @property
    def bytes_needed(self) -> float:
        """Roughly, the memory that measuring it takes."""
        setup, lattice = self.setup, 0.0
        if "initial" in self.sources and setup.scheme_field:
            cutoff = max(field_cutoffs(setup.box, setup.redshift, setup.cosmology), default=0)
            setup, lattice = replace(setup, further=cutoff), 4 * cutoff * setup.box / (2 * np.pi)
        painting = bytes_to_measure(setup, self.sources["matter"], self.sources.values())
        return max(painting, 140 * lattice**3)  # scheme field holds 35 meshes of its lattice

    def label(self, key: str) -> str:
        """What to name in an error about a source, or about a sample of the halos."""
        path = self.sources[key if key in self.sources else "halos"].files[0]
        _, _, tracer = key.partition(".")
        return f"{path} (tracer {tracer})" if tracer else str(path)

    def point_samples(self) -> tuple[dict[str, Sample], tuple[str, ...]]:
        """The tracers that are tables, loaded and checked, and any notes on them."""
        settings, box = self.study.settings, self.setup.box
        samples: dict[str, Sample] = {}
        notes: tuple[str, ...] = ()
        if "halos" in self.sources:
            halos = self.sources["halos"].load()
            with concerning(self.label("halos")):
                if not isinstance(halos, Halos):
                    raise InputError("is not a table of halos; list it under [suite.tracers]")
                extent_of(halos.positions).require_filling(box)
                samples = select_samples(halos, box, settings.mass_edges, settings.number_densities)
            notes = halos.notes
        for name in settings.suite.tracers:
            source = self.sources[key := f"tracers.{name}"]
            if name in samples:
                raise InputError(f"{self.study.path}: two tracers are called {name!r}; rename one")
            if source.kind == "table" and isinstance(points := source.load(), Particles):
                with concerning(self.label(key)):
                    extent_of(points.positions).require_filling(box)
                samples[name] = Sample(points)
        return samples, notes

    def all_samples(self, points: dict[str, Sample]) -> dict[str, Sample]:
        """Every tracer in the study's order, given the `point_samples`."""
        named = self.study.settings.suite.tracers
        halos = {name: sample for name, sample in points.items() if name not in named}
        return halos | {
            name: points.get(name) or Sample(self.sources[f"tracers.{name}"].field())
            for name in named
        }


def open_sources(study: Study, name: str) -> tuple[dict[str, Source], Hints]:
    """A realisation's files, and what they and the study state. Each fills in for the next."""
    settings = study.settings
    stated = settings.cosmology.stated
    known = Hints(settings.box, stated.get("omega_m"), stated.get("h"), settings.redshift)
    sources: dict[str, Source] = {}
    for key, table in settings.suite.sources.items():
        hints = replace(known, **table.description, role=role_of(key), velocities=key == "matter")
        source = sources[key] = open_source(study.file_of(table, name), hints)
        with concerning(source.files[0]):
            known = combined(known, source, same_epoch=key != "initial")
    if known.box is None:
        raise InputError(
            f"{sources['matter'].files[0]}: no box size is stated; give `box` (--box), in Mpc/h"
        )
    return sources, known


def open_inputs(study: Study, name: str) -> Inputs:
    """Open a realisation's files and check them against each other, reading headers only."""
    sources, known = open_sources(study, name)
    settings, matter = study.settings, sources["matter"]
    assert known.box is not None
    cosmology = agreed_cosmology({}, sources.values())
    stated = agreed_cosmology(settings.cosmology.stated, sources.values())
    notes = [note for source in sources.values() for note in source.notes]
    if (halos := sources.get("halos")) and halos.redshift is None:
        _require_same_output(halos, matter)
        notes.append("The halos state no redshift, so they are taken to be of the matter's output.")
    if initial := sources.get("initial"):
        _require_earlier(initial, known.redshift or 0.0)
    if known.redshift is None:
        notes.append("Neither the study nor its files state a redshift, so z = 0 is assumed.")
    with concerning(study.path):
        setup = Setup(
            known.box,
            settings.cutoffs,
            known.redshift or 0.0,
            theory_of(stated).cosmology,
            settings.mesh,
            settings.assignment,
            settings.interlace,
            initial.redshift if initial else None,
            settings.scheme_field is not False,
        )
        require_resolved(setup.painting(matter.species).side, setup.box, setup.radius)
    inputs = Inputs(study, name, sources, setup, cosmology, tuple(notes))
    for source in sources.values():
        with concerning(source.files[0]):
            _require_reach(source, setup)
    require_memory(inputs.bytes_needed, f"{study.path}: measuring", "lower the cutoff or the mesh")
    return inputs


def _require_same_output(halos: Source, matter: Source) -> None:
    """Gadget numbers its groups as it does its snapshots."""
    ours, theirs = halos.files[0], matter.files[0]
    by_gadget = ours.name.startswith("group_tab") and theirs.name.startswith("snap")
    if by_gadget and len({output_number(ours), output_number(theirs)} - {None}) > 1:
        raise InputError(f"{ours}: is not of the same output as {theirs.name}; use files of one")


def _require_earlier(initial: Source, redshift: float) -> None:
    """A linear field may be scaled to any time, but particles must be older than the matter."""
    if initial.kind == "snapshot" and initial.redshift is not None and initial.redshift <= redshift:
        raise InputError(
            f"{initial.files[0]}: is at z = {initial.redshift:.4g}, no earlier than the matter; "
            "give the initial conditions as `initial`, or leave it out"
        )


def _require_reach(source: Source, setup: Setup) -> None:
    if source.side:
        require_resolved(source.side, setup.box, setup.radius)
    if source.radius:
        require_stored(source.radius, setup.box, setup.radius)
