"""Progress bars in a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as rich
from rich.console import Console

from engine.runtime.parallel import Progress


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Show a bar for each stage on the standard error, and clear them all at the end."""
    columns = (
        rich.TextColumn("{task.description:<10}"),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeRemainingColumn(),
        rich.TextColumn("left"),
    )
    tasks: dict[str, rich.TaskID] = {}
    with rich.Progress(
        *columns, console=Console(stderr=True), transient=True, speed_estimate_period=600
    ) as bars:

        def update(stage: str, done: float, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield update
