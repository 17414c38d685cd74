"""A study of any kind with its result: opened, checked for staleness, or brought up to date."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from engine.errors import InputError, concerning
from engine.renormalisation.analysis import FitOptions, refit
from engine.renormalisation.results import Fit, Scheme, SuiteResult
from engine.renormalisation.slices import StoredFields
from engine.renormalisation.suite import Suite
from engine.runtime.outputs import protecting
from engine.runtime.parallel import Progress, silent
from engine.study.file import AnyStudy, Study, Survey
from engine.study.store import Store
from engine.workflows.linear_theory import Theory
from engine.workflows.provenance import require_storable, staleness
from engine.workflows.suite import fitting as suite


@dataclass(frozen=True)
class Opened:
    """A study and its result. `stale` says why the result is no longer the study's, if so."""

    study: AnyStudy
    result: Any
    stale: str = ""

    @property
    def kind(self) -> str:
        """suite, survey or halos."""
        return self.study.settings.kind

    @cached_property
    def _spectra(self) -> tuple[Suite, Theory]:
        assert isinstance(self.study, Study)
        if self.stale:
            raise InputError(f"{self.stale}; run the study again to refit it")
        gathered, theory, _ = suite.stored_suite(self.study)
        if (count := gathered.filtered[0].count) != self.result.realisations:
            raise InputError(
                f"this result is of {self.result.realisations} realisations and {count} are "
                "stored; run the study again to refit it"
            )
        return gathered, theory

    def fit(
        self,
        tracer: str,
        cutoff: float,
        scheme: Scheme,
        operators: tuple[str, ...],
        k_max: float | None,
    ) -> Fit:
        """A suite's fit with its chain, for any model. The study's own model gives its own fit."""
        assert isinstance(self.study, Study)
        gathered, theory = self._spectra
        options = FitOptions(**self.study.settings.fit.model_dump())
        options = replace(options, k_max=k_max or options.k_max)
        power = theory.power_at(gathered.redshift).scaled(self.result.amplitude)
        return refit(gathered, power, options, tracer, cutoff, scheme, operators)

    @cached_property
    def fields(self) -> StoredFields:
        """The long modes of a suite's first realisation."""
        store = Store(self.study.output)
        first = self.study.realisations()[:1] if isinstance(self.study, Study) else []
        for name in [*first, *sorted(store.realisations())]:
            if found := store.load_fields(name):
                return found
        raise InputError("no realisation's fields are stored; run the study again")


def _result_type(study: AnyStudy) -> type:
    if isinstance(study, Study):
        return SuiteResult
    from engine.workflows.halos.measure import HaloResult
    from engine.workflows.survey.result import SurveyResult

    return SurveyResult if isinstance(study, Survey) else HaloResult


def open_result(study: AnyStudy) -> Opened | None:
    """The stored result, or None if there is none."""
    store = Store(study.output)
    if not store.result_path.exists():
        return None
    with concerning(store.result_path):
        result, stamp = store.load_result(_result_type(study))
    stale = staleness(stamp, study)
    if not stale and isinstance(study, Study) and (name := suite.changed_realisation(study)):
        stale = f"realisation {name}'s files have changed since this result was made"
    return Opened(study, result, stale)


@protecting()
def run_any(study: AnyStudy, progress: Progress = silent, *, measure: bool = True) -> Any:
    """Analyse a study and store the result. Unless told to `measure`, a suite is only fitted."""
    if isinstance(study, Study):
        return (suite.run_study if measure else suite.fit_study)(study, progress)
    from engine.workflows.halos.study import run_halos
    from engine.workflows.survey.run import run_survey

    require_storable(study)
    return run_survey(study, progress) if isinstance(study, Survey) else run_halos(study, progress)


def up_to_date(study: AnyStudy, progress: Progress = silent) -> Opened:
    """A result that is the study's as it now stands. A suite's inputs need not exist any more."""
    if isinstance(study, Study):
        return Opened(study, run_any(study, progress, measure=suite.inputs_exist(study)))
    try:
        opened = open_result(study)
    except InputError:  # damaged
        opened = None
    return opened if opened and not opened.stale else Opened(study, run_any(study, progress))
