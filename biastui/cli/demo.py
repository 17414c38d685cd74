"""`biastui demo`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from biastui.cli import options
from biastui.cli.job import perform
from engine.runtime.parallel import Progress


def demo(
    kind: Annotated[Literal["suite", "survey", "halos"], Argument(help="Which example.")] = "suite",
    out: Annotated[
        Path | None, Option(help="Directory to work in. Default: demo-KIND-SEED.")
    ] = None,
    seed: Annotated[int, Option(help="Seed of the simulations.")] = 1,
    overwrite: options.Overwrite = False,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Simulate a small example, then measure its bias. Takes about a minute."""
    directory = out or Path(f"demo-{kind}-{seed}")

    def work(progress: Progress) -> Any:
        from engine.workflows.all_jobs import run_demo

        return run_demo(kind, directory, seed, progress)

    def show(result: Any) -> Iterator[Any]:
        import shlex

        from biastui.present.results import result_tables

        yield from result_tables(result, as_demo=True)
        yield f"For every table: biastui run {shlex.quote(str(directory))}"

    perform(work, show, as_json=json, overwrite=overwrite, threads=threads, study=directory)
