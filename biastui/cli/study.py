"""`biastui run`, `measure` and `fit`, whose options override the keys of a study."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import biastui
from biastui.cli.declared import Given, options_of
from biastui.cli.running import Run, Writing
from biastui.present.results import result_tables
from engine.cosmology.parameters import Cosmology
from engine.renormalisation.options import FitOptions
from engine.runtime.parallel import Progress
from engine.workflows.suite.schema import SuiteSettings

if TYPE_CHECKING:
    from engine.workflows.suite.measuring import MeasureReport

_TOP, _FIT, _COSMOLOGY = options_of(SuiteSettings), options_of(FitOptions), options_of(Cosmology)


class StudyKeys(Given):
    """The options that override a study's keys, which are of three of its tables."""

    def overrides(self, scheduler: str | None) -> dict[str, Any]:
        """The same, table by table. A table of the spectrum is found from here, not the study."""
        stated = self.stated
        top, fit, cosmology = (
            {name: stated.get(name) for name in table} for table in (_TOP, _FIT, _COSMOLOGY)
        )
        power = top["power"] and top["power"].absolute()
        cluster = {"scheduler": scheduler}
        return top | {"power": power, "fit": fit, "cosmology": cosmology, "cluster": cluster}


StudyPath = Annotated[Path, Argument(help="The study's TOML file.")]
Overrides = Annotated[StudyKeys, _TOP | _FIT | _COSMOLOGY]
Scheduler = Annotated[str | None, Option(help="A Dask scheduler's address, to measure on.")]
# So that one line of options serves all three commands, each also understands those of the others.
Unlisted = Annotated[str | None, Option(hidden=True)]


def run(
    study: StudyPath,
    keys: Overrides,
    scheduler: Scheduler = None,
    shard: Unlisted = None,
    *,
    running: Writing,
) -> None:
    """Measure what a study still lacks, then fit it.

    Options override the study's keys.
    """
    _refuse_shard(shard, running)
    running.perform(
        lambda progress: biastui.run_study(study, progress, **keys.overrides(scheduler)),
        result_tables,
        study,
    )


def measure(
    study: StudyPath,
    keys: Overrides,
    scheduler: Scheduler = None,
    shard: Annotated[
        str | None, Option(help="I/N: only every Nth realisation, for a job array.")
    ] = None,
    *,
    running: Writing,
) -> None:
    """Measure and store the spectra of each realisation. Resumes.

    Options override the study's keys.
    """
    found = re.fullmatch(r"(\d+)/(\d+)", shard or "")
    share = (int(found[1]), int(found[2])) if found else None
    if share is None:
        _refuse_shard(shard, running)

    def work(progress: Progress) -> "MeasureReport":
        return biastui.measure_study(study, progress, shard=share, **keys.overrides(scheduler))

    running.perform(work, _measured, study)


def fit(
    study: StudyPath,
    keys: Overrides,
    scheduler: Unlisted = None,
    shard: Unlisted = None,
    *,
    running: Writing,
) -> None:
    """Fit the bias to a study's stored spectra.

    Options override the study's keys.
    """
    _refuse_shard(shard, running)
    running.perform(
        lambda progress: biastui.fit_study(study, progress, **keys.overrides(scheduler)),
        result_tables,
        study,
    )


def _refuse_shard(shard: str | None, running: Run) -> None:
    if shard is not None:
        running.stop("a shard is measured by `measure --shard I/N`, as in 3/16")


def _measured(report: "MeasureReport") -> Iterator[str]:
    from biastui.present.units import size

    yield (
        f"Measured {len(report.measured)} realisation(s); {len(report.skipped)} were up to date. "
        f"Each needs about {size(report.memory)}. Spectra are in {report.output}."
    )
