"""The screen of a study's run, and of the result that it prints."""

import shlex
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from biastui.present.render.terminal import stacked
from biastui.present.units import duration, size
from biastui.tui.frame import ACCENT, BAD, GOOD, WARNING, Framed, sentence
from engine.study.journal import Entry, request_stop

_STATES = {
    "running": ("Running", GOOD, "It goes on if you quit or lose the connection; x cancels."),
    "done": ("Finished", GOOD, ""),
    "cancelled": ("Cancelled", WARNING, "What had finished is kept; r resumes."),
    "lost": (
        "Killed",
        BAD,
        "The process ended without a word. What had finished is kept; r resumes.",
    ),
    "failed": ("Failed", BAD, ""),
}
_MOST_TASKS = 1200  # cells of the grid; beyond it, each stands for several realisations


def _stages(entry: Entry) -> Table:
    rows = Table.grid(padding=(0, 2), expand=True)
    rows.add_column(no_wrap=True)
    rows.add_column(ratio=1, no_wrap=True)
    rows.add_column(justify="right", no_wrap=True)
    rows.add_column(justify="right", no_wrap=True)
    for place, (name, stage) in enumerate(entry.stages.items(), 1):
        over = place < len(entry.stages) or entry.state == "done"
        done, left = stage.total if over else stage.done, stage.seconds_left
        timing = f"{duration(left)} left" if left and not over and entry.state == "running" else ""
        bar = ProgressBar(
            stage.total, done, complete_style=ACCENT, finished_style=GOOD, style="#3a3f48"
        )
        took = duration(stage.updated - stage.started) if over else timing
        rows.add_row(Text(name, "bold"), bar, f"{int(done)}/{stage.total}", took.rjust(15))
    return rows


def _realisations(tasks: dict[str, float]) -> Iterator[Text]:
    names = sorted(tasks, key=lambda name: (len(name), name))
    step = len(names) // _MOST_TASKS + 1
    shares = (min(tasks[name] for name in names[i : i + step]) for i in range(0, len(names), step))
    cells = [("■", GOOD) if s == 1 else ("▪", WARNING) if s else ("·", "dim") for s in shares]
    active = [f"{name} ({tasks[name]:.0%})" for name in names if 0 < tasks[name] < 1]
    count = f"{sum(share == 1 for share in tasks.values())} of {len(tasks)} done"
    if active:
        count += f"; at work on {', '.join(active[:8])}"
    yield Text.assemble(("\nRealisations  ", "bold"), count)
    yield Text.assemble(*cells, overflow="fold")


def _progress(entry: Entry) -> Iterator[RenderableType]:
    title, colour, advice = _STATES[entry.state]
    facts = [duration(entry.updated - entry.started)]
    if entry.state == "running" and entry.memory:
        facts += [
            f"memory {size(entry.memory)} (peak {size(entry.peak_memory)})",
            f"process {entry.pid} on {entry.host}",
        ]
    elif entry.peak_memory:
        facts += [f"peak memory {size(entry.peak_memory)}"]
    yield Text.assemble((title, f"bold {colour}"), "  ", "  ·  ".join(facts))
    yield Text(entry.message, BAD) if entry.message else Text(advice, "dim")
    yield _stages(entry)
    if entry.tasks and entry.state != "done":
        yield from _realisations(entry.tasks)


class RunScreen(Framed):
    """Stages and realisations as they go, then the result."""

    BINDINGS = [Binding("x", "cancel", "Cancel")]

    def body(self) -> ComposeResult:
        """The progress, over the result."""
        with VerticalScroll(id="page"):
            yield Static(id="progress")
            yield Static(id="result")

    def refresh_study(self) -> None:
        """The stored result, and whatever is wrong with it."""
        summary, parts = self.workspace.summary, list[RenderableType]()
        if summary.trouble:
            parts.append(Text(f"{sentence(summary.trouble)}\n", WARNING))
        if summary.result:
            parts.append(stacked(summary.result.parts, summary.result.notes))
        self.query_one("#result", Static).update(Group(*parts))
        self.refresh_run()

    def refresh_run(self) -> None:
        """The journal's latest entry."""
        self.show_sections()
        self.refresh_bindings()
        study, entry = self.workspace.study, self.workspace.entry
        panel = self.query_one("#progress", Static)
        if entry:
            panel.update(Group(*_progress(entry)))
        elif study:
            panel.update(Text("r runs the study. Only what is not up to date is measured."))
        else:
            panel.update(Text("No study is open. Choose one on the first screen (1)."))
        usual = shlex.join(["biastui", "run", str(study)]) if study else ""
        self.show_command(entry.command if entry else usual)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Only a running job can be cancelled."""
        return action != "cancel" or self.workspace.is_running

    def action_cancel(self) -> None:
        """Ask the job to stop."""
        if self.workspace.study:
            request_stop(self.workspace.study)
            self.notify("Stopping. What has finished is kept.", timeout=3)
