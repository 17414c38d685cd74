"""What surrounds every screen: the row of tabs, the command line and the footer."""

import os
from collections.abc import Awaitable, Iterable
from pathlib import Path

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Footer, Static

from biastui.tui.workspace import Workspace
from engine.errors import InputError

ACCENT, GOOD, WARNING, BAD = "#56b4e9", "#2fbf8f", "#e69f00", "#e8604a"


def tabs(names: Iterable[tuple[str, str, bool]], active: str) -> Text:
    """Clickable (label, action, whether it is the current one), the current one in this style."""
    row = Text(no_wrap=True, overflow="ellipsis")
    for label, action, is_current in names:
        look = Style.parse(active if is_current else "none")
        row.append(f" {label} ", look + Style(meta={"@click": action}))
    return row


def sentence(message: str) -> str:
    """An error's message with a capital and a full stop."""
    return f"{message[:1].upper()}{message[1:]}."


class Line(Static):
    """Text whose clickable parts keep their own look."""

    def __init__(self, id: str) -> None:  # noqa: A002
        super().__init__(id=id, markup=False)
        self.auto_links = False


class Framed(Screen[None]):
    """A screen of the interface. `refresh_study` is called when it shows, or the study changes."""

    BINDINGS = [Binding("y", "copy", "Copy command", show=False)]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace, self.command = workspace, ""

    def compose(self) -> ComposeResult:
        """The frame around the screen's `body`."""
        yield Line("sections")
        yield from self.body()
        yield Line("command")
        yield Footer()

    def body(self) -> ComposeResult:
        """The screen's own widgets."""
        yield from ()

    def on_screen_resume(self) -> None:
        """Catch up with whatever changed while another screen showed."""
        self.show_sections()
        self.refresh_study()

    def on_resize(self) -> None:
        """The tabs shorten to fit."""
        self.show_sections()

    def refresh_study(self) -> None:
        """Show the study as it now is."""

    def action_open(self, name: str) -> None:
        """Show one of its views, if it has any."""

    def refresh_run(self) -> None:
        """Show the run as it now is."""
        self.show_sections()

    def show_sections(self) -> None:
        """The tabs that apply to the study, then its name and any run's progress."""
        workspace, current = self.workspace, self.app.current_mode
        row = tabs(
            (
                (f"{key} {name.capitalize()}", f"app.show('{name}')", name == current)
                for name, key in workspace.screens.items()
            ),
            f"bold reverse {ACCENT}",
        )
        status = Text(f"{workspace.name} ", "dim")
        if workspace.entry and workspace.is_running:
            stage, progress = next(reversed(workspace.entry.stages.items()), ("Starting", None))
            share = f" {progress.done / max(progress.total, 1):.0%}" if progress else ""
            busy = Text(f"{stage}{share} ", GOOD)
            has_room = row.cell_len + status.cell_len + busy.cell_len < self.size.width
            status = status + busy if has_room else busy
        if (gap := self.size.width - row.cell_len - status.cell_len) > 0:
            row += Text(" " * gap) + status
        self.query_one("#sections", Line).update(row)

    def show_command(self, command: str) -> None:
        """The command that gives what is on the screen."""
        self.command = command
        prompt = "$ " if command else ""
        self.query_one("#command", Line).update(Text.assemble((prompt, "dim"), command))

    def show_trouble(self, trouble: str) -> None:
        """Say what is wrong, if anything, on a screen that has a line for it."""
        line = self.query_one("#trouble", Line)
        line.update(Text(trouble))
        line.display = bool(trouble)

    async def export(self, writing: Awaitable[list[Path]]) -> None:
        """Wait for files to be written, and say where."""
        try:
            first, *others = await writing
        except InputError as error:
            self.notify(str(error), severity="error", markup=False)
        else:
            kinds = ", ".join(dict.fromkeys(path.suffix[1:].upper() for path in others))
            self.notify(f"Wrote {os.path.relpath(first)}, and {kinds}.", markup=False)

    def action_copy(self) -> None:
        """Copy it, through the terminal, so that it works over SSH."""
        if self.command:
            self.app.copy_to_clipboard(self.command)
            self.notify("Copied, if your terminal allows it.", timeout=2)
