"""The job of a simulation suite: measure each realisation, then fit them together."""

from engine.renormalisation.results import SuiteResult
from engine.runtime.parallel import Progress, silent
from engine.workflows.job import Job
from engine.workflows.suite import demo
from engine.workflows.suite.fitting import changed_realisation, fit_study, inputs_exist
from engine.workflows.suite.measuring import measure_study
from engine.workflows.suite.opened import OpenedSuite
from engine.workflows.suite.schema import Study


class SuiteJob(Job[Study, SuiteResult]):
    """Renormalised bias from a suite of boxes."""

    result_type = SuiteResult
    write_demo = staticmethod(demo.write_demo)

    def measure(self, progress: Progress) -> None:
        """Measure the realisations that are not stored as they now stand."""
        measure_study(self.study, progress)

    def can_measure(self) -> bool:
        """Whether every realisation still has its files."""
        return inputs_exist(self.study)

    def analyse(self, progress: Progress) -> SuiteResult:
        """Fit the stored realisations."""
        return fit_study(self.study, progress)

    def open(self) -> OpenedSuite | None:
        """The stored result, which is also stale if any realisation's files have changed."""
        if (opened := super().open()) is None:
            return None
        stale = opened.stale
        if not stale and (name := changed_realisation(self.study)):
            stale = f"realisation {name}'s files have changed since this result was made"
        return OpenedSuite(self.study, opened.result, stale)

    def up_to_date(self, progress: Progress = silent) -> OpenedSuite:
        """A new fit, because a stored one has no chains. The inputs need not exist any more."""
        return OpenedSuite(self.study, self.run(progress, measure=self.can_measure()))
