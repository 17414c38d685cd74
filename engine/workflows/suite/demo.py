"""The suite that `biastui demo` simulates."""

from pathlib import Path

from engine.cosmology.parameters import Cosmology
from engine.cosmology.theory import Theory
from engine.runtime.parallel import Progress
from engine.simulation.box import Recipe
from engine.workflows.suite.simulate import simulate_suite

REALISATIONS = 48  # enough for the fall of b1 to be about four sigma


def write_demo(directory: Path, seed: int, progress: Progress) -> list[Path]:
    """Simulate boxes of 600 Mpc/h with 128^3 particles, and write a study of their clusters."""
    report = simulate_suite(
        directory,
        Recipe(600.0, 128, steps=5),
        Theory(Cosmology()),
        REALISATIONS,
        seed,
        number_densities=[1e-5, 3e-6],
        progress=progress,
    )
    return [report.study]
