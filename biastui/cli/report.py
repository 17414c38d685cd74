"""`biastui report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import biastui
from biastui.cli.running import Answer, writing
from engine.errors import InputError
from engine.runtime.parallel import Progress


@writing
def report(
    study: Annotated[Path | None, Argument(help="The study's TOML file.")] = None,
    out: Annotated[Path | None, Option(help="Where to write. Default: among the results.")] = None,
    view: Annotated[str | None, Option(help="Write only this view, such as fit or loops.")] = None,
    choices: Annotated[
        list[str] | None,
        Option("--set", help="A choice of that view, as in cutoff=0.1. Repeatable."),
    ] = None,
    *,
    progress: Progress,
) -> Answer:
    """Write a study's figures, tables and chains, and one HTML page of them all."""
    if not all("=" in each for each in choices or ()):
        raise InputError("--set takes NAME=VALUE")
    wanted = dict(each.split("=", 1) for each in choices or ())
    written = biastui.report(study, out=out, view=view, choices=wanted, progress=progress)
    if view:
        return Answer(written, [str(written.directory / name) for name in written.files])
    page = written.directory / "index.html"
    return Answer(written, [f"Wrote {len(written.files)} files. Open {page}"])
