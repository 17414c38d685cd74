"""`biastui demo`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from biastui.cli import options
from biastui.cli.job import perform
from engine.parallel import Progress


def demo(
    kind: Annotated[Literal["suite", "survey"], Argument(help="Which example.")] = "suite",
    out: Annotated[
        Path | None, Option(help="Directory to work in. Default: demo-KIND-SEED.")
    ] = None,
    seed: Annotated[int, Option(help="Seed of the simulations.")] = 1,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Simulate a small suite or survey, then measure its bias. Takes about a minute."""
    directory = out or Path(f"demo-{kind}-{seed}")

    def work(progress: Progress) -> Any:
        from engine.workflows.demo import demo_suite, demo_survey

        return (demo_suite if kind == "suite" else demo_survey)(directory, seed, progress)

    def show(result: Any) -> Iterator[Any]:
        import shlex

        from biastui.present.demo import suite_summary, survey_summary

        yield from (suite_summary if kind == "suite" else survey_summary)(result)
        yield f"For every table: biastui run {shlex.quote(str(directory))}"

    perform(work, show, as_json=json, threads=threads)
