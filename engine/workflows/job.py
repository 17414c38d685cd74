"""What every kind of job does with its study: run it, store the result, and open that again.

Each job's package has a subclass of `Job` in its own job.py, and all_jobs.py lists them.
"""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from engine.errors import InputError, concerning
from engine.runtime.atomic import can_write
from engine.runtime.parallel import Progress, silent
from engine.study.store import Store
from engine.workflows.provenance import input_files, provenance, staleness
from engine.workflows.studies import AnyStudy


class HasWarnings(Protocol):
    """What the results of all jobs have in common."""

    @property
    def warnings(self) -> list[str]:
        """Notes for the user."""


StudyType = TypeVar("StudyType", bound=AnyStudy)
ResultType = TypeVar("ResultType", bound=HasWarnings)


@dataclass(frozen=True)
class Opened(Generic[StudyType, ResultType]):
    """A study and its result. `stale` says why the result is no longer the study's, if so."""

    study: StudyType
    result: ResultType
    stale: str = ""

    @property
    def kind(self) -> str:
        """suite, survey or halos."""
        return self.study.settings.kind


class Job(ABC, Generic[StudyType, ResultType]):
    """The work on one study. A kind of job must give `result_type`, `analyse` and `write_demo`."""

    result_type: type[ResultType]

    def __init__(self, study: StudyType) -> None:
        self.study = study
        self.store = Store(study.output)

    @abstractmethod
    def analyse(self, progress: Progress) -> ResultType:
        """Compute the study's result, without storing it."""

    @staticmethod
    @abstractmethod
    def write_demo(directory: Path, seed: int, progress: Progress) -> list[Path]:
        """Simulate an example, and return its study files in the order in which to run them."""

    def measure(self, progress: Progress) -> None:
        """Store the measurements that `analyse` reads. Only a suite has this separate step."""

    def can_measure(self) -> bool:
        """Whether there is a separate step of measuring, and its input files still exist."""
        return False

    def run(self, progress: Progress = silent, *, measure: bool = True) -> ResultType:
        """Compute the result and store it. Without `measure`, a suite is only fitted."""
        if can_write(self.study.output):
            self.require_storable()
        if measure:
            self.measure(progress)
        result = self.analyse(progress)
        if can_write(self.study.output):
            with self.store.exclusive():
                self.save(result)
        else:
            note = f"{self.study.output} is read-only, so this result was not stored."
            result.warnings.append(note)
        return result

    def require_storable(self) -> None:
        """Refuse, before any work, a result that would replace an input or someone else's file."""
        input_files(self.study)  # This protects them for the rest of the job.
        self.store.require_writable(self.store.result_path)

    def save(self, result: ResultType) -> None:
        """Store a result with its provenance."""
        self.store.save_result(result, provenance(self.study))

    def open(self) -> Opened[StudyType, ResultType] | None:
        """The stored result, or None if there is none."""
        if not self.store.result_path.exists():
            return None
        with concerning(self.store.result_path):
            result, made_from = self.store.load_result(self.result_type)
        return Opened(self.study, result, staleness(made_from, self.study))

    def up_to_date(self, progress: Progress = silent) -> Opened[StudyType, ResultType]:
        """The stored result, or a new one if that is missing, stale or damaged."""
        with suppress(InputError):
            if (opened := self.open()) and not opened.stale:
                return opened
        return Opened(self.study, self.run(progress))
