"""The examples that need no download."""

from pathlib import Path

from engine.cosmology.parameters import Cosmology
from engine.renormalisation.results import SuiteResult
from engine.runtime.parallel import Progress, silent
from engine.simulation.box import Recipe
from engine.study.file import Study, Survey, load_study
from engine.workflows.halos.demo import demo_halos
from engine.workflows.linear_theory import Theory
from engine.workflows.suite.fitting import run_study
from engine.workflows.suite.simulate import simulate_suite
from engine.workflows.survey.mocks import MockRecipe, make_mocks
from engine.workflows.survey.result import SurveyResult
from engine.workflows.survey.run import run_survey

__all__ = ["demo_halos", "demo_suite", "demo_survey"]

PAIRS = 14
REALISATIONS = 48  # enough for the fall of b1 to be about four sigma


def demo_suite(directory: Path, seed: int, progress: Progress = silent) -> SuiteResult:
    """Simulate boxes of 600 Mpc/h with 128^3 particles, and measure the bias of their clusters."""
    report = simulate_suite(
        directory,
        Recipe(600.0, 128, steps=5),
        Theory(Cosmology()),
        REALISATIONS,
        seed,
        number_densities=[1e-5, 3e-6],
        progress=progress,
    )
    study = load_study(report.study)
    assert isinstance(study, Study)
    return run_study(study, progress)


def demo_survey(directory: Path, seed: int, progress: Progress = silent) -> SurveyResult:
    """Make VIPERS-like mocks, and analyse one as data with the rest for its errors."""
    study = load_study(make_mocks(directory, MockRecipe(), PAIRS, seed, progress).study)
    assert isinstance(study, Survey)
    return run_survey(study, progress)
