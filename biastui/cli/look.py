"""`biastui tui` and `biastui report`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import biastui
from biastui.cli.running import Quick, Writing
from engine.errors import InputError
from engine.runtime.parallel import Progress

if TYPE_CHECKING:
    from biastui.api.reports import Report


def has_terminal() -> bool:
    """Whether somebody is there to use the interface."""
    return sys.stdin.isatty() and sys.stdout.isatty()


def tui(
    path: Annotated[Path | None, Argument(help="A study to open, or where to browse.")] = None,
    *,
    run: Quick,
) -> None:
    """Open the terminal interface."""
    if path and not path.exists():
        run.stop(f"{path}: no such file; check the path")
    if run.as_json or not has_terminal():
        run.stop(
            "the interface needs a terminal (over SSH, ssh -t); for files use `biastui report`"
        )
    open_interface(path)


def open_interface(path: Path | None = None) -> None:
    """Run the interface until the user leaves it."""
    from biastui.tui.app import BiasApp

    (app := BiasApp(path)).run()
    if app.farewell:
        typer.echo(app.farewell)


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
