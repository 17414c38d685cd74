"""What every command does around its work: progress, errors, warnings and output."""

import json
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, TypeVar

import typer

from biastui.cli.advice import fitted
from biastui.cli.groups import invocation
from biastui.present.render.printable import escaped
from engine.errors import InputError
from engine.runtime.parallel import Progress, use_threads

if TYPE_CHECKING:
    from biastui.present.parts import Part

Result = TypeVar("Result")

_LOG_INTERVAL = 15.0  # seconds between lines of progress in a log


def perform(
    work: Callable[[Progress], Result],
    show: Callable[[Result], Iterable["Part"]],
    *,
    as_json: bool,
    threads: int | None = None,
    study: Path | None = None,
    overwrite: bool = False,
) -> None:
    """Do the work, then print its result as JSON or as whatever `show` makes of it.

    A result that says it has not `passed` ends the command with status 1. Work on a `study` keeps
    a journal, by which the terminal interface can watch and cancel it.
    """
    from engine.runtime.json_values import plain
    from engine.runtime.outputs import protecting
    from engine.study.journal import journalled

    try:
        with (
            use_threads(threads),
            protecting(overwrite),
            _bars() if sys.stderr.isatty() else _log_lines() as progress,
        ):
            command = shlex.join(["biastui", *sys.argv[1:]])
            with journalled(study, command, progress) if study else nullcontext(progress) as kept:
                result = work(kept)
    except InputError as error:
        stop(fitted(str(error), invocation.get()), 2, as_json)
    except OSError as error:
        stop(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2, as_json)
    except MemoryError:
        stop("out of memory; use a smaller mesh, cutoff or simulation", 2, as_json)
    except KeyboardInterrupt:
        stop("interrupted; what had finished is kept, and the same command resumes", 130, as_json)
    for warning in result.warnings:  # type: ignore[attr-defined]
        typer.echo(f"Note: {escaped(fitted(warning, invocation.get()))}", err=True)
    if as_json:
        typer.echo(json.dumps(plain(result), allow_nan=False))
    else:
        from biastui.present.render.terminal import print_parts

        print_parts(show(result))
    if not getattr(result, "passed", True):
        raise typer.Exit(1)


def stop(message: str, status: int, as_json: bool) -> NoReturn:
    """End the command with an error."""
    typer.echo(f"Error: {escaped(message)}", err=True)
    if as_json:
        typer.echo(json.dumps({"error": message, "warnings": []}))
    raise typer.Exit(status)


def _bars() -> AbstractContextManager[Progress]:
    from biastui.present.render.progress import progress_bars

    return progress_bars()


@contextmanager
def _log_lines() -> Iterator[Progress]:
    started: dict[str, float] = {}
    last = time.monotonic()

    def update(stage: str, done: float, total: int) -> None:
        nonlocal last
        now = time.monotonic()
        elapsed = now - started.setdefault(stage, now)
        if done and now - last > _LOG_INTERVAL:
            last = now
            left = elapsed * (total - done) / done
            typer.echo(f"{stage} {int(done)}/{total}, about {left:.0f} s left", err=True)

    yield update
