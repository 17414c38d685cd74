"""The three kinds of job. Each is imported when it is wanted, so none pays for another's engine."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from engine.runtime.parallel import Progress, silent
from engine.workflows.studies import AnyStudy, load_study

if TYPE_CHECKING:
    from engine.renormalisation.results import SuiteResult
    from engine.workflows.halos.job import HaloJob
    from engine.workflows.halos.results import HaloResult
    from engine.workflows.suite.job import SuiteJob
    from engine.workflows.survey.job import SurveyJob
    from engine.workflows.survey.result import SurveyResult

JobKind = Literal["suite", "survey", "halos"]
AnyJob: TypeAlias = "SuiteJob | SurveyJob | HaloJob"
AnyResult: TypeAlias = "SuiteResult | SurveyResult | HaloResult"


def _job_type(kind: JobKind) -> type[AnyJob]:
    match kind:
        case "suite":
            from engine.workflows.suite.job import SuiteJob

            return SuiteJob
        case "survey":
            from engine.workflows.survey.job import SurveyJob

            return SurveyJob
        case "halos":
            from engine.workflows.halos.job import HaloJob

            return HaloJob


def job_for(study: AnyStudy) -> AnyJob:
    """The job that runs a study, and opens its result."""
    # A study's kind fixes its class, which the type checker cannot see.
    return _job_type(study.settings.kind)(study)  # type: ignore[arg-type]


def run_demo(kind: JobKind, directory: Path, seed: int, progress: Progress = silent) -> AnyResult:
    """Simulate an example that needs no download, run its studies, and return the last result."""
    for path in _job_type(kind).write_demo(directory, seed, progress):
        result = job_for(load_study(path)).run(progress)
    return result
