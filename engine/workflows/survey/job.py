"""The job of a survey: the biasing function from counts in cells."""

from pathlib import Path

from engine.counts_in_cells.mocks.recipe import MockRecipe
from engine.runtime.parallel import Progress
from engine.workflows.job import Job
from engine.workflows.survey.inputs import open_survey
from engine.workflows.survey.mocks import make_mocks
from engine.workflows.survey.result import SurveyResult
from engine.workflows.survey.run import measure_biasing
from engine.workflows.survey.schema import Survey

DEMO_PAIRS = 14


class SurveyJob(Job[Survey, SurveyResult]):
    """The biasing function of each sample of a survey, or of a box."""

    result_type = SurveyResult

    def analyse(self, progress: Progress) -> SurveyResult:
        """Read the study's files, and measure them."""
        return measure_biasing(open_survey(self.study), progress)

    @staticmethod
    def write_demo(directory: Path, seed: int, progress: Progress) -> list[Path]:
        """Make VIPERS-like mocks, and a study of one as data with the rest for its errors."""
        return [make_mocks(directory, MockRecipe(), DEMO_PAIRS, seed, progress).study]
