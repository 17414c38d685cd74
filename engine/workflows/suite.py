"""The main job on a study's files: measure what is not yet stored, then fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.errors import InputError, concerning
from engine.field.sphere import sphere_of
from engine.formats.detect import locate
from engine.parallel import Progress, Tally, silent, stream
from engine.renormalisation.analysis import FitOptions, analyse, choose_likelihood
from engine.renormalisation.measurement import Measurement
from engine.renormalisation.results import SuiteResult
from engine.renormalisation.slices import StoredFields
from engine.renormalisation.suite import (
    Suite,
    default_bin_width,
    gather_suite,
    merged_notes,
    require_same_epoch,
)
from engine.spectrum import shells_of
from engine.study.file import Study, natural_order
from engine.study.store import Origin, Record, Store, exclusive, fingerprint
from engine.workflows.inputs import Inputs, measured_settings, open_inputs, role_of
from engine.workflows.provenance import save_result
from engine.workflows.realisation import measure_realisation, species_of
from engine.workflows.samples import Sample
from engine.workflows.theory import Theory, require_present_day, theory_of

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


def _theory(study: Study, from_files: dict[str, float]) -> Theory:
    with concerning(study.path):
        theory = theory_of(from_files | study.settings.cosmology.stated, study.power)
    require_present_day(theory, study.power)
    return theory


def _require_fittable(study: Study, inputs: Inputs, count: int) -> None:
    """Refuse now what the fit would refuse after the measuring."""
    fit, suite, box = study.settings.fit, study.settings.suite, inputs.setup.box
    table = _theory(study, inputs.cosmology).table
    with concerning(study.path):
        if table:
            table.require_range(2 * np.pi / box, max(inputs.setup.cutoffs))
        if fit.alpha not in (None, "theory") and not suite.initial:
            raise InputError(f'alpha = "{fit.alpha}" needs `initial` under [suite]')
        for cutoff in inputs.setup.cutoffs if suite.halos or suite.tracers else ():
            shells = shells_of(sphere_of(cutoff * box / (2 * np.pi)), box)
            bins = shells.binned(fit.bin_width or default_bin_width(box)).below(fit.k_max or np.inf)
            choose_likelihood(fit.likelihood, count, cutoff, bins.modes)


def _require_same_cosmology(name: str, stated: dict[str, float], others: dict[str, float]) -> None:
    for key, value in stated.items():
        if abs(others.get(key, value) / value - 1) > 1e-3:
            raise InputError(
                f"realisation {name} has {key} = {value:g}, but an earlier one has "
                f"{others[key]:g}; a suite shares one cosmology, so list its `realisations`"
            )


def _no_realisations(study: Study) -> InputError:
    pattern = study.resolve(study.settings.suite.matter.path)
    return InputError(f"{study.path}: no file matches {pattern}; paths are relative to the study")


def measure_study(study: Study, progress: Progress = silent) -> MeasureReport:
    """Measure each realisation that is not stored with these settings and inputs.

    Every header and every table of points is checked before any is measured.
    """
    store, settings = Store(study.output), measured_settings(study)
    names = study.realisations()
    if not names:
        raise _no_realisations(study)
    pending: list[tuple[Inputs, dict[str, Origin]]] = []
    checked: dict[str, tuple[dict[str, Sample], tuple[str, ...]]] = {}
    notes: dict[str, tuple[str, ...]] = {}
    owners: dict[str, str] = {}
    kept_points = 0
    for done, name in enumerate(names):
        progress("Checking", done, len(names))
        inputs = open_inputs(study, name)
        record, origins = store.load(name), inputs.origins
        if done == 0:
            first, memory, cosmology = inputs.setup, inputs.bytes_needed, inputs.cosmology
            _require_fittable(study, inputs, len(names))
        with concerning(inputs.label("matter")):
            require_same_epoch(name, inputs.setup, names[0], first)
            _require_same_cosmology(name, inputs.cosmology, cosmology)
            if (owner := owners.setdefault(origins["matter"].digest, name)) != name:
                raise InputError(f"is a copy of realisation {owner}; remove the repeat")
        current = record and record.under(settings) and record.origins == origins
        if record and current and (done or record.has_fields):
            notes[name] = record.measurement.notes
            continue
        pending.append((inputs, origins))
        samples, _ = points = inputs.point_samples()
        kept_points += sum(sum(species_of(sample.field)) for sample in samples.values())
        if kept_points < _KEPT_POINTS:
            checked[name] = points
    progress("Checking", len(names), len(names))

    def measure(task: int) -> None:
        inputs, origins = pending[task]
        points, point_notes = checked.get(inputs.name) or inputs.point_samples()
        samples = inputs.all_samples(points)
        kept: list[StoredFields] = []
        keys = [*inputs.sources, *(f"tracers.{name}" for name in samples)]
        measurement = measure_realisation(
            inputs.sources["matter"].field(),
            samples,
            inputs.sources["initial"].field() if "initial" in inputs.sources else None,
            inputs.setup,
            {key: inputs.label(key) for key in keys},
            lambda fraction: tally.advance(task, fraction),
            lambda *modes: kept.append(StoredFields(inputs.name, inputs.setup.box, *modes)),
        )
        initial, halos = inputs.sources.get("initial"), inputs.sources.get("halos")
        measurement = replace(
            measurement,
            initial_redshift=initial.redshift if initial else None,
            mass_definition=halos.mass_definition if halos else None,
            notes=(*inputs.notes, *point_notes, *measurement.notes),
        )
        record = Record(measurement, settings, origins, inputs.cosmology)
        store.save(inputs.name, record, kept[0] if inputs.name == names[0] else None)
        notes[inputs.name] = measurement.notes
        tally.advance(task, 1)

    measured = [inputs.name for inputs, _ in pending]
    skipped = sorted(set(names) - set(measured), key=natural_order)
    if pending:
        with exclusive(study.output):
            tally = Tally(progress, "Measuring", len(pending), measured + skipped)
            at_once = max(1, int(2 * _SMALL_JOB / memory))
            list(stream(measure, range(len(pending)), at_once))
    return MeasureReport(
        measured, skipped, study.output, memory, merged_notes({name: notes[name] for name in names})
    )


def stored_suite(study: Study, progress: Progress = silent) -> tuple[Suite, Theory, list[str]]:
    """The stored realisations, which must all be up to date, with their theory and any notes.

    A stored realisation stands in for files that have since been deleted. It drops out of the
    study only when all its files are gone while others remain.
    """
    store, settings = Store(study.output), measured_settings(study)
    names = study.realisations() or sorted(store.realisations(), key=natural_order)
    if not names:
        raise _no_realisations(study)
    faults: dict[str, list[str]] = {}
    unverified: list[str] = []
    from_files: dict[str, float] = {}

    def measurements() -> Iterator[tuple[str, Measurement]]:
        for done, name in enumerate(names, 1):
            record = store.load(name)
            measurement = record.under(settings) if record else None
            if record is None:
                faults.setdefault("not measured, or damaged", []).append(name)
            elif measurement is None:
                faults.setdefault("measured with other settings", []).append(name)
            elif False in (
                same := [_unchanged(study, name, *each) for each in record.origins.items()]
            ):
                faults.setdefault("measured from files that have since changed", []).append(name)
            else:
                unverified.extend([name] * (None in same))
                _require_same_cosmology(name, record.cosmology, from_files)
                from_files.update(record.cosmology)
                yield name, measurement
            progress("Reading", done, len(names))
        if faults:
            listed = "; ".join(f"{cause}: {_some(which)}" for cause, which in faults.items())
            raise InputError(f"some realisations are {listed}. Run `biastui measure` first")

    with concerning(study.path):
        suite = gather_suite(measurements(), study.settings.fit.bin_width)
    theory = _theory(study, from_files)
    notes = theory.notes
    if unverified:
        notes.append(f"Inputs are gone, so stored spectra were trusted, for: {_some(unverified)}.")
    if unused := sorted(set(store.realisations()) - set(names), key=natural_order):
        notes.append(f"Stored but no longer in the study, so not fitted: {_some(unused)}.")
    return suite, theory, notes


def fit_study(study: Study, progress: Progress = silent) -> SuiteResult:
    """Fit the stored realisations, and store the result."""
    suite, theory, notes = stored_suite(study, progress)
    options = FitOptions(**study.settings.fit.model_dump())
    with concerning(study.path):
        result = analyse(suite, theory.cosmology, theory.power, options, progress)
    result = replace(result, warnings=notes + result.warnings)
    save_result(study, result)
    return result


def _unchanged(study: Study, name: str, key: str, origin: Origin) -> bool | None:
    """Whether a source is what it was when measured; None if its files are gone."""
    source = study.settings.suite.sources[key]
    if source.path != origin.path:
        return False
    path = study.file_of(source, name)
    found = None if path.is_dir() and not any(path.iterdir()) else locate(path, role_of(key))
    if found is None:
        return None
    files = [found.parent / file for file in origin.files]
    if not all(map(Path.exists, files)):
        return False
    return any(map(found.samefile, files)) and fingerprint(files) == origin.digest


def inputs_exist(study: Study) -> bool:
    """Whether every realisation still has its files."""
    sources, names = study.settings.suite.sources.items(), study.realisations()
    return bool(names) and all(
        locate(study.file_of(source, name), role_of(key))
        for name in names
        for key, source in sources
    )


def run_study(study: Study, progress: Progress = silent) -> SuiteResult:
    """Measure, then fit."""
    measure_study(study, progress)
    return fit_study(study, progress)


def _some(names: list[str]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
