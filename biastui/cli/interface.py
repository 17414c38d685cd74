"""`biastui tui`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from biastui.cli.running import Quick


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
