"""The Python API for studies on disk: what the commands of the same names do.

Keyword arguments beyond those listed override the study's keys, as in
`run_study("study.toml", cutoffs=[0.1], fit={"likelihood": "suite-mean"})`. `progress` is called
with (stage, work done, work in all), perhaps from another thread; raising from it cancels the job.
`overwrite` lets results replace files that biastui did not write.
"""

from collections.abc import Sequence
from pathlib import Path

from biastui.api.cosmology import theory_for
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.errors import InputError
from engine.runtime.outputs import protecting
from engine.runtime.parallel import Progress, silent
from engine.simulation.box import HaloKind, Recipe
from engine.simulation.planted import Planted
from engine.study.validation import Setting
from engine.workflows.all_jobs import AnyResult, job_for
from engine.workflows.studies import load_study
from engine.workflows.suite import measuring, simulate
from engine.workflows.suite.schema import Study


def measure_study(
    study: str | Path,
    progress: Progress = silent,
    *,
    shard: tuple[int, int] | None = None,
    overwrite: bool = False,
    **keys: Setting,
) -> measuring.MeasureReport:
    """Measure and store the realisations of a suite that are not up to date, or `shard` I of N."""
    with protecting(overwrite):
        loaded = load_study(Path(study), keys)
        if not isinstance(loaded, Study):
            raise InputError(
                f"{study}: only a suite is measured apart from its fit; use `biastui run`"
            )
        return measuring.measure_study(loaded, progress, shard)


def fit_study(
    study: str | Path, progress: Progress = silent, *, overwrite: bool = False, **keys: Setting
) -> AnyResult:
    """Fit a suite's stored realisations. For other studies, the same as `run_study`."""
    with protecting(overwrite):
        return job_for(load_study(Path(study), keys)).run(progress, measure=False)


def run_study(
    study: str | Path, progress: Progress = silent, *, overwrite: bool = False, **keys: Setting
) -> AnyResult:
    """Measure a suite, then fit it; or analyse a survey or a box of halos."""
    with protecting(overwrite):
        return job_for(load_study(Path(study), keys)).run(progress)


def simulate_suite(
    out: str | Path,
    *,
    box: float,
    particles: int,
    realisations: int,
    seed: int,
    steps: int = 10,
    redshift: float = 0.0,
    halos: HaloKind = "fof",
    force_mesh: int = 2,
    planted: Sequence[Planted] = (),
    cosmology: Cosmology | None = None,
    power: LinearPower | None = None,
    cutoffs: Sequence[float] = (),
    number_densities: Sequence[float] = (),
    snapshots: bool = False,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> simulate.SimulationReport:
    """Simulate a suite into the directory `out`, and write its study."""
    theory = theory_for(cosmology, power)
    with protecting(overwrite):
        return simulate.simulate_suite(
            Path(out),
            Recipe(
                box, particles, steps, redshift, theory.cosmology, halos, force_mesh, tuple(planted)
            ),
            theory,
            realisations,
            seed,
            cutoffs=cutoffs,
            number_densities=number_densities,
            snapshots=snapshots,
            scheduler=scheduler,
            progress=progress,
        )
