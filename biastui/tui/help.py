"""The keys, and the command palette's entries."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from biastui.present.sections import SECTIONS
from biastui.tui.frame import WARNING

if TYPE_CHECKING:
    from biastui.tui.app import BiasApp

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


def palette_entries(app: "BiasApp") -> Iterator[SystemCommand]:
    """Each view that the study has, each screen, and the actions."""
    entries: list[tuple[str, str, Callable[[], object]]] = []
    for name in app.sections:
        views = SECTIONS[name].views if name in SECTIONS else {"": ""}
        for view, title in views.items():
            label = ": ".join(filter(None, [name.capitalize(), title]))
            entries.append((label, "Go there", partial(app.action_show, name, view)))
    if app.study:
        entries.append(("Run the study", "Or resume it", app.action_run))
    for kind in ("suite", "survey", "halos"):
        entries.append(
            (f"Demo: {kind}", "Simulate an example and analyse it", partial(app.action_demo, kind))
        )
    entries += [
        ("Keys", "List them", app.action_help),
        ("Theme", "Change the colours", app.action_change_theme),
        ("Quit", "A run goes on", app.exit),
    ]
    return (SystemCommand(*entry) for entry in entries)
