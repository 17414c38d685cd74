"""The `biastui` command. Each command imports the engine only when it runs."""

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
from collections.abc import Callable
from typing import Annotated

import typer

import biastui
from biastui.cli import (
    cells,
    checks,
    demo,
    files,
    halos,
    interface,
    power,
    report,
    simulate,
    study,
    theory,
)

app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)


def _add(parent: typer.Typer, *commands: Callable[..., None]) -> None:
    for command in commands:
        parent.command()(command)


def _group(name: str, summary: str) -> typer.Typer:
    group = typer.Typer(name=name, help=summary, no_args_is_help=True, rich_markup_mode=None)
    app.add_typer(group)
    return group


_add(app, demo.demo, simulate.simulate, files.inspect, files.init)
_add(app, study.run, study.measure, study.fit, power.power)
_add(app, interface.tui, report.report, checks.verify, checks.compare)
_add(_group("theory", theory.SUMMARY), theory.loops, theory.bias)
_add(_group("cells", cells.SUMMARY), cells.count, cells.bias, cells.mocks)
_add(_group("halos", halos.SUMMARY), halos.predict, halos.measure, halos.populate)


@app.callback(invoke_without_command=True)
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
        return app(prog_name="biastui")
    except SystemExit as stop:
        # The parser has already explained a usage error on stderr; --json still owes an object.
        explain = getattr(stop.__context__, "format_message", None)
        if stop.code == 2 and explain and "--json" in sys.argv:
            typer.echo(json.dumps({"error": explain(), "warnings": []}))
        raise
