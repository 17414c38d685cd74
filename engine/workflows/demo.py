"""The example that needs no download."""

from pathlib import Path

from engine.cosmology.background import Cosmology
from engine.parallel import Progress, silent
from engine.renormalisation.results import SuiteResult
from engine.simulation.box import Recipe
from engine.study.file import load_study
from engine.workflows.simulate import simulate_suite
from engine.workflows.suite import run_study
from engine.workflows.theory import Theory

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
    return run_study(load_study(report.study), progress)
