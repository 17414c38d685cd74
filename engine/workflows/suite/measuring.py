"""Measuring those of a study's realisations that are not yet stored."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.cosmology.parameters import conflicting
from engine.cosmology.theory import Theory
from engine.errors import InputError, concerning
from engine.field.lattices import species_of
from engine.field.sphere import sphere_of
from engine.operators.slices import StoredFields
from engine.renormalisation.measurement import operators_for
from engine.renormalisation.schemes.paper import choose_likelihood
from engine.renormalisation.suite import default_bin_width
from engine.runtime.atomic import can_write
from engine.runtime.cluster import cluster_slots, farm, use_cluster
from engine.runtime.digests import stamp_of
from engine.runtime.outputs import note_inputs
from engine.runtime.parallel import Advance, Progress, Tally, silent
from engine.spectrum import shells_of
from engine.study.origins import Origin, ends_of, fingerprint, is_version_1, origin_of
from engine.study.realisation_file import Record
from engine.study.store import Store
from engine.tracers.samples import Sample
from engine.workflows.linear_theory import require_present_day, theory_of
from engine.workflows.suite.gathering import merged_notes, require_same_epoch
from engine.workflows.suite.inputs import Inputs, measured_settings, open_inputs
from engine.workflows.suite.realisation import measure_realisation
from engine.workflows.suite.schema import Study

_KEPT_POINTS = 10_000_000  # tracers held between checking and measuring; the rest are read again
_SMALL_JOB = 250e6  # bytes; realisations this small do better side by side than one at a time


@dataclass(frozen=True)
class MeasureReport:
    """Which realisations were measured, which were already stored, and where.

    `memory` is roughly the bytes that measuring one takes, beyond the program's own.
    """

    measured: list[str]
    skipped: list[str]
    output: Path
    memory: float
    warnings: list[str]


def study_theory(study: Study, from_files: dict[str, float]) -> Theory:
    """The cosmology that the files state, overridden by the study's."""
    with concerning(study.path):
        theory = theory_of(from_files | study.settings.cosmology.stated, study.power)
    require_present_day(theory, study.power)
    return theory


def _require_fittable(study: Study, inputs: Inputs, count: int) -> None:
    """Refuse now what the fit would refuse after the measuring."""
    fit, suite, box = study.settings.fit, study.settings.suite, inputs.setup.box
    table = study_theory(study, inputs.cosmology).table
    with concerning(study.path):
        if table:
            table.require_range(2 * np.pi / box, max(inputs.setup.cutoffs))
        if fit.alpha not in (None, "theory") and not suite.initial:
            raise InputError(f'alpha = "{fit.alpha}" needs `initial` under [suite]')
        for cutoff in inputs.setup.cutoffs if suite.halos or suite.tracers else ():
            shells = shells_of(sphere_of(cutoff * box / (2 * np.pi)), box)
            bins = shells.binned(fit.bin_width or default_bin_width(box)).below(fit.k_max or np.inf)
            choose_likelihood(fit.likelihood, count, cutoff, bins.modes)


def require_same_cosmology(name: str, stated: dict[str, float], others: dict[str, float]) -> None:
    """Refuse a realisation whose parameters are not those of the others."""
    if key := conflicting(stated, others, 1e-3):
        raise InputError(
            f"realisation {name} has {key} = {stated[key]:g}, but an earlier one has "
            f"{others[key]:g}; a suite shares one cosmology, so list its `realisations`"
        )


def no_realisations(study: Study) -> InputError:
    """The error for a study whose patterns match nothing."""
    pattern = study.resolve(study.settings.suite.matter.path)
    return InputError(f"{study.path}: no file matches {pattern}; paths are relative to the study")


@dataclass(frozen=True)
class _Task:
    """A realisation to measure: all that a worker needs to be sent.

    `stamp` is that of its files when any `points` were read.
    """

    name: str
    stamp: str
    keeps_fields: bool
    points: tuple[dict[str, Sample], tuple[str, ...]] | None = None


def _files(inputs: Inputs) -> list[Path]:
    return [file for source in inputs.sources.values() for file in source.files]


def _origins(inputs: Inputs) -> dict[str, Origin]:
    tables = inputs.study.settings.suite.sources
    return {key: origin_of(tables[key].path, each.files) for key, each in inputs.sources.items()}


def _fits(origins: dict[str, Origin], inputs: Inputs) -> bool:
    return all(origins[key].fits(source.files) for key, source in inputs.sources.items())


def _measure(study: Study, task: _Task, advance: Advance) -> tuple[Record, StoredFields | None]:
    """Opens the inputs afresh: it may run on another machine, and hours after the check."""
    inputs = open_inputs(study, task.name)
    origins = _origins(inputs)
    checked = task.points if task.stamp == stamp_of(_files(inputs)) else None
    points, point_notes = checked or inputs.point_samples()
    samples = inputs.all_samples(points)
    initial, halos = inputs.sources.get("initial"), inputs.sources.get("halos")
    kept: list[StoredFields] = []
    keys = [*inputs.sources, *(f"tracers.{name}" for name in samples)]
    measurement = measure_realisation(
        inputs.sources["matter"].field(),
        samples,
        initial.field() if initial else None,
        inputs.setup,
        {key: inputs.label(key) for key in keys},
        advance,
        lambda *modes: kept.append(StoredFields(task.name, inputs.setup.box, *modes)),
    )
    measurement = replace(
        measurement,
        mass_definition=halos.mass_definition if halos else None,
        notes=(*inputs.notes, *point_notes, *measurement.notes),
    )
    if not _fits(origins, inputs):
        raise InputError(f"realisation {task.name}'s files changed during the run; run it again")
    record = Record(measurement, measured_settings(study), origins, inputs.cosmology)
    return record, kept[0] if task.keeps_fields else None


def _require_original(inputs: Inputs, seen: dict[int, dict[str, Sequence[Path]]]) -> None:
    """Refuse matter that is a copy of any `seen`. Only files that look alike are read whole."""
    files = inputs.sources["matter"].files
    alike = seen.setdefault(hash(ends_of(files[0])), {})
    for name, others in alike.items():
        if fingerprint(others) == fingerprint(files):
            raise InputError(f"is a copy of realisation {name}; remove the repeat")
    alike[inputs.name] = files


def _current(store: Store, inputs: Inputs, *, with_fields: bool) -> Record | None:
    """A realisation's record, if it is whole and of these inputs, settings and operators."""
    record = store.load(inputs.name)
    if not record or not record.under(measured_settings(inputs.study)):
        return None
    has_initial, has_tracers = "initial" in inputs.sources, bool(record.measurement.tracers)
    wanted = operators_for(has_initial=has_initial, has_tracers=has_tracers)
    if not set(wanted) <= set(record.measurement.operators):
        return None
    if with_fields and not store.load_fields(inputs.name):
        return None
    return record if record.expands_as(inputs.cosmology) and _fits(record.origins, inputs) else None


def _upgrade(store: Store, inputs: Inputs, record: Record) -> None:
    """Give a file of version 1 checksums, and whole digests of its inputs."""
    if is_version_1(record.origins["matter"].digest) and can_write(store.realisations_path):
        record = replace(record, origins=_origins(inputs))
        store.rewrite(inputs.name, record, store.load_fields(inputs.name))


def _check(
    study: Study, every: list[str], names: list[str], progress: Progress
) -> tuple[list[_Task], dict[str, tuple[str, ...]], float]:
    """Those of `names` that need measuring, the notes of the rest, and the bytes that one takes."""
    store = Store(study.output)
    first = open_inputs(study, every[0])
    _require_fittable(study, first, len(every))
    tasks, notes, kept_points = [], {}, 0
    seen: dict[int, dict[str, Sequence[Path]]] = {}
    for done, name in enumerate(names):
        progress("Checking", done, len(names))
        inputs = first if name == first.name else open_inputs(study, name)
        note_inputs(*_files(inputs))
        stamp = stamp_of(_files(inputs))
        with concerning(inputs.label("matter")):
            require_same_epoch(name, inputs.setup, first.name, first.setup)
            require_same_cosmology(name, inputs.cosmology, first.cosmology)
            _require_original(inputs, seen)
        if record := _current(store, inputs, with_fields=inputs is first):
            _upgrade(store, inputs, record)
            notes[name] = record.measurement.notes
            continue
        points = None if study.settings.cluster else inputs.point_samples()
        kept_points += sum(sum(species_of(s.field)) for s in points[0].values()) if points else 0
        tasks.append(
            _Task(name, stamp, inputs is first, points if kept_points < _KEPT_POINTS else None)
        )
    progress("Checking", len(names), len(names))
    return tasks, notes, first.bytes_needed


def _share_of(names: list[str], shard: tuple[int, int]) -> list[str]:
    """Shard N of N is shard 0, so that job arrays may count from either 0 or 1."""
    index, count = shard
    if not 0 <= index <= count > 0:
        raise InputError(f"there is no shard {index} of {count}; count from 0 or from 1, up to N")
    return names[index % count :: count]


def measure_study(
    study: Study, progress: Progress = silent, shard: tuple[int, int] | None = None
) -> MeasureReport:
    """Measure each realisation, or each of a `shard`, that is not stored as it now stands.

    Every header is checked before any is measured, and so is every table of points unless a
    cluster's workers are to read them.
    """
    if not (every := study.realisations()):
        raise no_realisations(study)
    if cluster := study.settings.cluster:
        if shard:
            raise InputError("a shard is a job of its own; leave out [cluster] and --scheduler")
        study = replace(study, path=study.path.absolute())
    store, names = Store(study.output), _share_of(every, shard) if shard else every
    tasks, notes, memory = _check(study, every, names, progress)
    measured, skipped = [task.name for task in tasks], list(notes)

    def save(place: int, result: tuple[Record, StoredFields | None]) -> None:
        store.save(measured[place], *result)
        notes[measured[place]] = result[0].measurement.notes

    if tasks:
        if not can_write(store.realisations_path):
            raise InputError(
                f"{study.output}: is read-only, and realisation {measured[0]} needs measuring; "
                "store the results elsewhere, with `output`"
            )
        store.require_writable(*map(store.path_of, measured))
        # Shards need no lock: each file appears whole, and says what it was measured from.
        with (
            nullcontext() if shard else store.exclusive(),
            use_cluster(cluster.stated if cluster else None, study.output),
        ):
            # Snapshots too few to keep the workers busy go one at a time, shared out by parts.
            by_parts = 2 * len(tasks) <= cluster_slots()
            at_once = 1 if by_parts else max(1, int(2 * _SMALL_JOB / memory))
            tally = Tally(progress, "Measuring", len(tasks), measured + skipped)
            farm(partial(_measure, study), tasks, save, tally, at_once, here=by_parts)
    return MeasureReport(
        measured, skipped, study.output, memory, merged_notes({name: notes[name] for name in names})
    )
