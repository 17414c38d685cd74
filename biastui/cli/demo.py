"""`biastui demo`."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from biastui.cli.running import Writing
from biastui.present.results import result_tables
from engine.runtime.parallel import Progress

if TYPE_CHECKING:
    from biastui.present.parts import Part
    from engine.workflows.all_jobs import AnyResult


def demo(
    kind: Annotated[Literal["suite", "survey", "halos"], Argument(help="Which example.")] = "suite",
    out: Annotated[
        Path | None, Option(help="Directory to work in. Default: demo-KIND-SEED.")
    ] = None,
    seed: Annotated[int, Option(help="Seed of the simulations.")] = 1,
    *,
    run: Writing,
) -> None:
    """Simulate a small example, then measure its bias. Takes about a minute."""
    directory = out or Path(f"demo-{kind}-{seed}")

    def work(progress: Progress) -> "AnyResult":
        from engine.workflows.all_jobs import run_demo

        return run_demo(kind, directory, seed, progress)

    def show(result: "AnyResult") -> Iterator["Part"]:
        yield from result_tables(result, as_demo=True)
        yield f"For every table: biastui run {shlex.quote(str(directory))}"

    run.perform(work, show, directory)
