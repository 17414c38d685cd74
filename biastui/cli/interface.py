"""`biastui tui`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from biastui.cli.running import JSON_HELP, stop


def has_terminal() -> bool:
    """Whether somebody is there to use the interface."""
    return sys.stdin.isatty() and sys.stdout.isatty()


def tui(
    path: Annotated[Path | None, Argument(help="A study to open, or where to browse.")] = None,
    as_json: Annotated[bool, Option("--json", help=JSON_HELP)] = False,
) -> None:
    """Open the terminal interface."""
    if path and not path.exists():
        stop(f"{path}: no such file; check the path", as_json)
    if as_json or not has_terminal():
        advice = "(over SSH, ssh -t); for files use `biastui report`"
        stop(f"the interface needs a terminal {advice}", as_json)
    open_interface(path)


def open_interface(path: Path | None = None) -> None:
    """Run the interface until the user leaves it."""
    from biastui.tui.app import BiasApp

    (app := BiasApp(path)).run()
    if app.farewell:
        typer.echo(app.farewell)
