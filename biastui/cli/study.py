"""`biastui run`, `measure` and `fit`, which take the same options."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import biastui
from biastui.cli import options
from biastui.cli.job import perform, stop
from biastui.present.results import result_tables


def _command(name: str, summary: str, show: Callable[[Any], Iterable[Any]]) -> Callable[..., None]:
    def command(
        study: Annotated[Path, Argument(help="The study's TOML file.")],
        cutoff: Annotated[list[float] | None, Option(help="A cutoff, h/Mpc. Repeatable.")] = None,
        likelihood: Annotated[
            str | None, Option(help="per-realisation, suite-mean, mode-counting or mode-by-mode.")
        ] = None,
        seed: Annotated[int | None, Option(help="Seed of the posterior samples.")] = None,
        box: options.Box = None,
        redshift: options.Redshift = None,
        *,
        universe: options.Universe,
        scheduler: Annotated[
            str | None,
            Option(help="A Dask scheduler's address, to measure on.", hidden=name == "fit"),
        ] = None,
        shard: Annotated[
            str | None,
            Option(
                help="I/N: only every Nth realisation, for a job array.", hidden=name != "measure"
            ),
        ] = None,
        overwrite: options.Overwrite = False,
        threads: options.Threads = None,
        json: options.Json = False,
    ) -> None:
        keys: dict[str, Any] = {
            "cutoffs": cutoff or None,
            "box": box,
            "redshift": redshift,
            **universe.study_keys,
            "fit": {"likelihood": likelihood, "seed": seed},
            "cluster": {"scheduler": scheduler},
        }
        if shard is not None:
            if name != "measure" or not (found := re.fullmatch(r"(\d+)/(\d+)", shard)):
                stop("a shard is measured by `measure --shard I/N`, as in 3/16", 2, json)
            keys["shard"] = int(found[1]), int(found[2])
        perform(
            lambda progress: getattr(biastui, f"{name}_study")(study, progress, **keys),
            show,
            as_json=json,
            overwrite=overwrite,
            threads=threads,
            study=study,
        )

    command.__name__, command.__doc__ = name, f"{summary}\n\nOptions override the study's keys."
    return command


def _show_report(report: Any) -> Iterator[str]:
    from biastui.present.units import size

    yield (
        f"Measured {len(report.measured)} realisation(s); {len(report.skipped)} were up to date. "
        f"Each needs about {size(report.memory)}. Spectra are in {report.output}."
    )


run = _command("run", "Measure what a study still lacks, then fit it.", result_tables)
measure = _command(
    "measure", "Measure and store the spectra of each realisation. Resumes.", _show_report
)
fit = _command("fit", "Fit the bias to a study's stored spectra.", result_tables)
