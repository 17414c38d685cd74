"""The `biastui` command. Each command imports the heavy part of the engine only when it runs."""

# ruff: noqa: E402
import gc

# This comes first, or a fifth of start-up is spent searching the imports for garbage.
gc.set_threshold(50_000)

import atexit
import io
import json
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

import biastui
from biastui.cli import checks, demo, files, interface, power, report, simulate, study

Commands = tuple[Callable[..., None], ...]

_COMMANDS: Commands = (
    *(demo.demo, simulate.simulate, files.inspect, files.init),
    *(study.run, study.measure, study.fit, power.power),
    *(interface.tui, report.report, checks.verify, checks.compare),
)


def _theory() -> Commands:
    """Loop integrals, and published fits for bias."""
    from biastui.cli import theory

    return theory.loops, theory.bias


def _cells() -> Commands:
    """Counts in spheres, and the biasing function."""
    from biastui.cli import cells

    return cells.count, cells.bias, cells.mocks


def _halos() -> Commands:
    """How many halos a cell of given density holds."""
    from biastui.cli import halos

    return halos.predict, halos.measure, halos.populate


def app_for(words: Sequence[str] = ()) -> typer.Typer:
    """The parser. Given the `words` that were typed, it fills in only the groups that they name,
    because declaring the others' options would take a fifth of start-up."""
    app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(root)
    for command in _COMMANDS:
        app.command()(command)
    for name, load in {"theory": _theory, "cells": _cells, "halos": _halos}.items():
        group = typer.Typer(help=load.__doc__, no_args_is_help=True, rich_markup_mode=None)
        app.add_typer(group, name=name)
        for command in load() if name in words or not words else ():
            group.command()(command)
    return app


def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Measure how halos and galaxies trace matter. New here? Try `biastui demo`.

    With no command, in a terminal, it opens its interface.
    """
    if version:
        typer.echo(f"biastui {biastui.__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


def _repeat_lost_interrupt(event: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finaliser, as of an HDF5 object: send it again."""
    if isinstance(event.exc_value, KeyboardInterrupt):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(event)


def main() -> None:
    """Run the command line."""
    sys.unraisablehook = _repeat_lost_interrupt
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are cleared away
    atexit.register(gc.freeze)  # so that garbage is not searched for on the way out either
    if len(sys.argv) == 1 and interface.has_terminal():  # sooner than by way of the parser
        return interface.open_interface()
    try:
        return app_for(sys.argv[1:])(prog_name="biastui")
    except SystemExit as stop:
        # The parser has already explained a usage error on stderr; --json still owes an object.
        explain = getattr(stop.__context__, "format_message", None)
        if stop.code == 2 and explain and "--json" in sys.argv:
            typer.echo(json.dumps({"error": explain(), "warnings": []}))
        raise
