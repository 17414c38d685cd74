"""`biastui report`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import biastui
from biastui.cli.running import Writing
from engine.errors import InputError
from engine.runtime.parallel import Progress

if TYPE_CHECKING:
    from biastui.api.reports import Report


def report(
    study: Annotated[Path | None, Argument(help="The study's TOML file.")] = None,
    out: Annotated[Path | None, Option(help="Where to write. Default: among the results.")] = None,
    view: Annotated[str | None, Option(help="Write only this view, such as fit or loops.")] = None,
    choices: Annotated[
        list[str] | None,
        Option("--set", help="A choice of that view, as in cutoff=0.1. Repeatable."),
    ] = None,
    *,
    run: Writing,
) -> None:
    """Write a study's figures, tables and chains, and one HTML page of them all."""

    def work(progress: Progress) -> "Report":
        if not all("=" in each for each in choices or ()):
            raise InputError("--set takes NAME=VALUE")
        wanted = {name: value for name, _, value in (each.partition("=") for each in choices or ())}
        return biastui.report(study, out=out, view=view, choices=wanted, progress=progress)

    def show(written: "Report") -> Iterator[str]:
        if view:
            yield from (str(written.directory / name) for name in written.files)
        else:
            yield f"Wrote {len(written.files)} files. Open {written.directory / 'index.html'}"

    run.perform(work, show)
