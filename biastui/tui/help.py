"""The list of keys."""

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from biastui.tui.frame import WARNING

_KEYS = {
    "1 to 9": "go to a screen; those that the study has are listed at the top",
    "← →": "change the view",
    "↑ ↓": "scroll",
    "a letter": "step the choice that it stands beside; with shift, step back",
    "⌫": "return every choice to its default",
    "e": "export the view: PDF, PNG, CSV and LaTeX",
    "y": "copy the command at the foot, which makes the same view",
    "r": "run the study, or resume it",
    "x": "cancel the run, on its screen",
    "n": "write a new study, on the first screen",
    "d s h": "run a demo (suite, survey, halos), on the first screen",
    "ctrl+p": "search every view and action",
    "q": "quit; a run goes on, and opening its study again reattaches",
}


class Help(ModalScreen[None]):
    """Every key."""

    BINDINGS = [Binding("escape,question_mark,q", "dismiss", "Close")]

    def compose(self) -> ComposeResult:
        """A table in a dialog."""
        keys = Table.grid(padding=(0, 2))
        keys.add_column(no_wrap=True)
        for key, meaning in _KEYS.items():
            keys.add_row(Text(key, f"bold {WARNING}"), meaning)
        with VerticalScroll(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = "Keys", "esc closes"
            yield Static(keys)
