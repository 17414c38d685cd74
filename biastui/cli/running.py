"""What every command does around its work: progress, errors, warnings and output.

A command is a function from its options to an `Answer`, marked as `quick`, `computing` or
`writing`. If it has a parameter called `progress`, that is given somewhere to report to.
"""

import json
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial, wraps
from inspect import Parameter, Signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Protocol

import typer

from biastui.cli.advice import fitted
from biastui.cli.declared import gathered, option_for, spread
from biastui.present.render.printable import escaped
from engine.errors import InputError
from engine.keys import Key
from engine.runtime.parallel import Progress, use_threads

if TYPE_CHECKING:
    from biastui.present.parts import Part

JSON_HELP = "Print one JSON object instead of tables."

_OVERWRITE = Key("Replace files that biastui did not write, but never inputs.", "--overwrite", bool)
_THREADS = Key("Threads to use. Default: the cores given to this job.", "--threads", int)
_JSON = Key(JSON_HELP, "--json", bool)
_INTERRUPTED = "interrupted; what had finished is kept, and the same command resumes"
_LOG_INTERVAL = 15.0  # seconds between lines of progress in a log


class Noted(Protocol):
    """What the result of every command has."""

    @property
    def warnings(self) -> Sequence[str]:
        """Notes for the user."""


@dataclass(frozen=True)
class Answer:
    """A command's `result`, which --json prints, and the `parts` that are printed otherwise.

    Unless it has `passed`, the command exits with 1.
    """

    result: Noted
    parts: Iterable["Part"]
    passed: bool = True


def _performed(command: Callable[..., Answer], common: Sequence[Key]) -> Callable[..., None]:
    """A command as the parser takes it, with the `common` options after its own."""

    @wraps(command)
    def perform(context: typer.Context, **parsed: Any) -> None:
        from engine.runtime.outputs import protecting

        arguments, as_json = gathered(command, parsed), bool(parsed["json"])
        offered = {
            name for each in context.command.params for name in each.opts + each.secondary_opts
        }
        advice = partial(fitted, offered=offered, arguments=arguments.values())
        try:
            with (
                use_threads(parsed.get("threads")),
                protecting(bool(parsed.get("overwrite"))),
                _bars() if sys.stderr.isatty() else _log_lines() as progress,
            ):
                if "progress" in arguments:
                    arguments["progress"] = progress
                answer = command(**arguments)
        except InputError as error:
            stop(advice(str(error)), as_json)
        except OSError as error:
            stop(f"{error.filename}: {error.strerror}" if error.filename else str(error), as_json)
        except MemoryError:
            stop("out of memory; use a smaller mesh, cutoff or simulation", as_json)
        except KeyboardInterrupt:
            stop(_INTERRUPTED, as_json, status=130)
        for warning in answer.result.warnings:
            typer.echo(f"Note: {escaped(advice(warning))}", err=True)
        _print(answer, as_json)
        if not answer.passed:
            raise typer.Exit(1)

    context = Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context)
    parameters = [context, *spread(command), *map(option_for, common)]
    perform.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    perform.__annotations__ = {each.name: each.annotation for each in parameters}
    return perform


quick = partial(_performed, common=[_JSON])
computing = partial(_performed, common=[_THREADS, _JSON])
writing = partial(_performed, common=[_OVERWRITE, _THREADS, _JSON])


def _print(answer: Answer, as_json: bool) -> None:
    if as_json:
        from engine.runtime.json_values import plain

        typer.echo(json.dumps(plain(answer.result), allow_nan=False))
    else:
        from biastui.present.render.terminal import print_parts

        print_parts(answer.parts)


def stop(message: str, as_json: bool, status: int = 2) -> NoReturn:
    """End the command with an error."""
    typer.echo(f"Error: {escaped(message)}", err=True)
    if as_json:
        typer.echo(json.dumps({"error": message, "warnings": []}))
    raise typer.Exit(status)


def journal_of(study: Path, progress: Progress) -> AbstractContextManager[Progress]:
    """Keep a journal of work on a study, by which the interface can watch and cancel it."""
    from engine.study.journal import journalled

    return journalled(study, shlex.join(["biastui", *sys.argv[1:]]), progress)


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
