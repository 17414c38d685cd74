"""What every command does around its work: progress, errors, warnings and output."""

import json
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn, Protocol, TypeVar

import typer

from biastui.cli.advice import fitted
from biastui.cli.declared import Given, invocation
from biastui.present.render.printable import escaped
from engine.errors import InputError
from engine.keys import Key
from engine.runtime.parallel import Progress, use_threads

if TYPE_CHECKING:
    from biastui.present.parts import Part


class Noted(Protocol):
    """What the result of every command has."""

    @property
    def warnings(self) -> Sequence[str]:
        """Notes for the user."""


Result = TypeVar("Result", bound=Noted)

_LOG_INTERVAL = 15.0  # seconds between lines of progress in a log


class Run(Given):
    """One run of a command, as --overwrite, --threads and --json ask for it."""

    @property
    def as_json(self) -> bool:
        """Whether to print JSON instead of tables."""
        return self.typed.get("json", False)

    def perform(
        self,
        work: Callable[[Progress], Result],
        show: Callable[[Result], Iterable["Part"]],
        study: Path | None = None,
    ) -> Result:
        """Do the work, then print its result as JSON or as whatever `show` makes of it.

        Work on a `study` keeps a journal, by which the terminal interface can watch and cancel it.
        """
        from engine.runtime.json_values import plain

        try:
            result = self._result_of(work, study)
        except InputError as error:
            self.stop(fitted(str(error), invocation.get()))
        except OSError as error:
            self.stop(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        except MemoryError:
            self.stop("out of memory; use a smaller mesh, cutoff or simulation")
        except KeyboardInterrupt:
            self.stop("interrupted; what had finished is kept, and the same command resumes", 130)
        for warning in result.warnings:
            typer.echo(f"Note: {escaped(fitted(warning, invocation.get()))}", err=True)
        if self.as_json:
            typer.echo(json.dumps(plain(result), allow_nan=False))
        else:
            from biastui.present.render.terminal import print_parts

            print_parts(show(result))
        return result

    def _result_of(self, work: Callable[[Progress], Result], study: Path | None) -> Result:
        from engine.runtime.outputs import protecting
        from engine.study.journal import journalled

        command = shlex.join(["biastui", *sys.argv[1:]])
        with (
            use_threads(self.typed.get("threads")),
            protecting(self.typed.get("overwrite", False)),
            _bars() if sys.stderr.isatty() else _log_lines() as shown,
            journalled(study, command, shown) if study else nullcontext(shown) as progress,
        ):
            return work(progress)

    def stop(self, message: str, status: int = 2) -> NoReturn:
        """End the command with an error."""
        typer.echo(f"Error: {escaped(message)}", err=True)
        if self.as_json:
            typer.echo(json.dumps({"error": message, "warnings": []}))
        raise typer.Exit(status)


_OVERWRITE = Key("Replace files that biastui did not write, but never inputs.", "--overwrite", bool)
_THREADS = Key("Threads to use. Default: the cores given to this job.", "--threads", int)
_JSON = Key("Print one JSON object instead of tables.", "--json", bool)

Quick = Annotated[Run, {"json": _JSON}]
Computing = Annotated[Run, {"threads": _THREADS, "json": _JSON}]
Writing = Annotated[Run, {"overwrite": _OVERWRITE, "threads": _THREADS, "json": _JSON}]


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
