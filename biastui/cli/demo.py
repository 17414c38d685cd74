"""`biastui demo`."""

import shlex
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from biastui.cli.running import Answer, journal_of, writing
from biastui.present.results import result_tables
from engine.runtime.parallel import Progress


@writing
def demo(
    kind: Annotated[Literal["suite", "survey", "halos"], Argument(help="Which example.")] = "suite",
    out: Annotated[
        Path | None, Option(help="Directory to work in. Default: demo-KIND-SEED.")
    ] = None,
    seed: Annotated[int, Option(help="Seed of the simulations.")] = 1,
    *,
    progress: Progress,
) -> Answer:
    """Simulate a small example, then measure its bias. Takes about a minute."""
    from engine.workflows.all_jobs import run_demo

    directory = out or Path(f"demo-{kind}-{seed}")
    with journal_of(directory, progress) as journal:
        result = run_demo(kind, directory, seed, journal)
    advice = f"For every table: biastui run {shlex.quote(str(directory))}"
    return Answer(result, chain(result_tables(result, as_demo=True), [advice]))
