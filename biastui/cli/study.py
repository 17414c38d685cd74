"""`biastui run`, `measure` and `fit`, whose options override the keys of a study."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NoReturn

from typer import Argument

import biastui
from biastui.cli.declared import Given, options_of
from biastui.cli.running import Answer, journal_of, writing
from biastui.present.results import result_tables
from engine.cosmology.parameters import Cosmology
from engine.errors import InputError
from engine.keys import Key
from engine.renormalisation.options import FitOptions
from engine.runtime.parallel import Progress
from engine.workflows.suite.schema import SuiteSettings

_TOP, _FIT, _COSMOLOGY = options_of(SuiteSettings), options_of(FitOptions), options_of(Cosmology)
_SHARD_USAGE = "a shard is measured by `measure --shard I/N`, as in 3/16"


class StudyKeys(Given):
    """The options that override a study's keys, which are of several of its tables."""

    @property
    def overrides(self) -> dict[str, Any]:
        """The same, table by table. A table of the spectrum is found from here, not the study."""
        stated = self.stated
        top, fit, cosmology, cluster = (
            {name: stated.get(name) for name in table}
            for table in (_TOP, _FIT, _COSMOLOGY, ["scheduler"])
        )
        power = top["power"] and top["power"].absolute()
        return top | {"power": power, "fit": fit, "cosmology": cosmology, "cluster": cluster}


def _share(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise InputError(_SHARD_USAGE)
    return int(found[1]), int(found[2])


def _no_share(_: str) -> NoReturn:
    raise InputError(_SHARD_USAGE)


# Each command understands the options of the others, but lists only those that it acts on.
_SCHEDULER = Key("A Dask scheduler's address, to measure on.", "--scheduler", str)
_SHARD = Key("I/N: only every Nth realisation, for a job array.", "--shard", str, _share)
_OF_MEASURE = _TOP | _FIT | _COSMOLOGY | {"scheduler": _SCHEDULER, "shard": _SHARD}
_OF_RUN = _OF_MEASURE | {"shard": replace(_SHARD, parse=_no_share, hidden=True)}
_OF_FIT = _OF_RUN | {"scheduler": replace(_SCHEDULER, hidden=True)}

StudyPath = Annotated[Path, Argument(help="The study's TOML file.")]


@writing
def run(study: StudyPath, keys: Annotated[StudyKeys, _OF_RUN], progress: Progress) -> Answer:
    """Measure what a study still lacks, then fit it.

    Options override the study's keys.
    """
    with journal_of(study, progress) as journal:
        result = biastui.run_study(study, journal, **keys.overrides)
    return Answer(result, result_tables(result))


@writing
def measure(
    study: StudyPath, keys: Annotated[StudyKeys, _OF_MEASURE], progress: Progress
) -> Answer:
    """Measure and store the spectra of each realisation. Resumes.

    Options override the study's keys.
    """
    from biastui.present.units import size

    with journal_of(study, progress) as journal:
        report = biastui.measure_study(
            study, journal, shard=keys.stated.get("shard"), **keys.overrides
        )
    summary = (
        f"Measured {len(report.measured)} realisation(s); {len(report.skipped)} were up to date. "
        f"Each needs about {size(report.memory)}. Spectra are in {report.output}."
    )
    return Answer(report, [summary])


@writing
def fit(study: StudyPath, keys: Annotated[StudyKeys, _OF_FIT], progress: Progress) -> Answer:
    """Fit the bias to a study's stored spectra.

    Options override the study's keys.
    """
    with journal_of(study, progress) as journal:
        result = biastui.fit_study(study, journal, **keys.overrides)
    return Answer(result, result_tables(result))
