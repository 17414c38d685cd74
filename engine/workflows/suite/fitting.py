"""The main job: gathering a study's stored realisations, and fitting them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engine.cosmology.theory import Theory
from engine.errors import InputError, concerning
from engine.formats.detect import locate
from engine.formats.source import agreed_cosmology
from engine.renormalisation.analysis import analyse
from engine.renormalisation.measurement import Measurement
from engine.renormalisation.results import SuiteResult
from engine.renormalisation.suite import Suite
from engine.runtime.parallel import Progress, silent
from engine.study.file import natural_order
from engine.study.origins import Origin
from engine.study.realisation_file import Record
from engine.study.store import Store
from engine.workflows.suite.gathering import gather_suite
from engine.workflows.suite.inputs import measured_settings, open_sources, role_of
from engine.workflows.suite.measuring import no_realisations, require_same_cosmology, study_theory
from engine.workflows.suite.schema import Study


def stored_suite(study: Study, progress: Progress = silent) -> tuple[Suite, Theory, list[str]]:
    """The stored realisations, which must all be up to date, with their theory and any notes.

    A stored realisation stands in for files that have since been deleted. It drops out of the
    study only when all its files are gone while others remain.
    """
    store, settings = Store(study.output), measured_settings(study)
    names = study.realisations() or sorted(store.realisations(), key=natural_order)
    if not names:
        raise no_realisations(study)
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
            elif False in (same := _standing(study, name, record)):
                faults.setdefault("measured from files that have since changed", []).append(name)
            else:
                unverified.extend([name] * (None in same))
                require_same_cosmology(name, record.cosmology, from_files)
                from_files.update(record.cosmology)
                yield name, measurement
            progress("Reading", done, len(names))
        if faults:
            listed = "; ".join(f"{cause}: {_some(which)}" for cause, which in faults.items())
            raise InputError(f"some realisations are {listed}. Run `biastui measure` first")

    with concerning(study.path):
        suite = gather_suite(measurements(), study.settings.fit.bin_width)
    theory = study_theory(study, from_files)
    notes = theory.notes
    if unverified:
        notes.append(f"Inputs are gone, so stored spectra were trusted, for: {_some(unverified)}.")
    if unused := sorted(set(store.realisations()) - set(names), key=natural_order):
        notes.append(f"Stored but no longer in the study, so not fitted: {_some(unused)}.")
    return suite, theory, notes


def fit_study(study: Study, progress: Progress = silent) -> SuiteResult:
    """Fit the stored realisations."""
    suite, theory, notes = stored_suite(study, progress)
    options = study.settings.fit
    with concerning(study.path):
        result = analyse(suite, theory.cosmology, theory.power, options, progress)
    return replace(result, warnings=notes + result.warnings)


def _standing(study: Study, name: str, record: Record) -> list[bool | None]:
    """Whether each source is what it was when measured; None if its files are gone."""
    with suppress(InputError):
        sources, _ = open_sources(study, name)
        if not record.expands_as(agreed_cosmology({}, sources.values())):
            return [False]
        return [origin.fits(sources[key].files) for key, origin in record.origins.items()]
    return [_unchanged(study, name, *each) for each in record.origins.items()]


def _unchanged(study: Study, name: str, key: str, origin: Origin) -> bool | None:
    """The standing of one source that cannot be opened with the rest, by the files that it had."""
    source = study.settings.suite.sources[key]
    path = study.file_of(source, name)
    found = None if path.is_dir() and not any(path.iterdir()) else locate(path, role_of(key))
    if found is None:
        return None if source.path == origin.path else False
    files = [found.parent / file for file in origin.files]
    return all(map(Path.exists, files)) and any(map(found.samefile, files)) and origin.fits(files)


def changed_realisation(study: Study) -> str | None:
    """The first stored realisation whose files are no longer those that it was measured from."""
    store, settings = Store(study.output), measured_settings(study)
    for name in study.realisations():
        record = store.load(name)
        if record and record.under(settings) and False in _standing(study, name, record):
            return name
    return None


def inputs_exist(study: Study) -> bool:
    """Whether every realisation still has its files."""
    sources, names = study.settings.suite.sources.items(), study.realisations()
    return bool(names) and all(
        locate(study.file_of(source, name), role_of(key))
        for name in names
        for key, source in sources
    )


def _some(names: list[str]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
