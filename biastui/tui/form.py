"""The form that writes a study."""

import shlex
from pathlib import Path

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Grid, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Label, Static

from biastui.tui import jobs
from biastui.tui.frame import BAD
from biastui.tui.helper import Helper
from engine.errors import InputError

_FIELDS = {  # by the option of `biastui init`: a label, and a hint
    "path": ("Search", "a directory of simulations, or a survey's catalogue"),
    "matter": ("or matter", "sims/{id}/snapdir_004"),
    "halos": ("halos", "sims/{id}/out_4.list"),
    "initial": ("initial", "sims/{id}/ICs/ics"),
    "mass": ("Halo mass", "vir, 200m, 200c, 500c, fof, or a column"),
    "box": ("Box", "Mpc/h, if the files do not say"),
    "redshift": ("Redshift", "which output; the latest if left empty"),
    "columns": ("Columns", "if unnamed: id,x,y,z,mass or ra,dec,cz"),
    "window": ("Mesh window", "none, ngp, cic or tsc"),
    "randoms": ("Randoms", "a survey's footprint"),
    "mask": ("or mask", "mangle, DS9 or HEALPix"),
    "out": ("Write to", "study.toml"),
}


class StudyForm(ModalScreen[Path]):
    """Only what the files do not say needs filling in. It closes with the study's path."""

    BINDINGS = [
        Binding("escape", "dismiss", "Close"),
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]
    AUTO_FOCUS = "Input"

    def __init__(self, helper: Helper, path: str) -> None:
        super().__init__()
        self._helper, self._path = helper, path

    def compose(self) -> ComposeResult:
        """A row for each field, then the outcome and the command."""
        with VerticalScroll(classes="dialog", can_focus=False) as dialog:
            dialog.border_title, dialog.border_subtitle = "New study", "⏎ writes it · esc closes"
            with Grid():
                for name, (label, hint) in _FIELDS.items():
                    yield Label(label)
                    yield Input(self._path if name == "path" else "", hint, id=name, compact=True)
            yield Static(id="outcome")

    @property
    def _given(self) -> dict[str, str]:
        values = {str(each.id): each.value.strip() for each in self.query(Input)}
        return {name: value for name, value in values.items() if value}

    def on_input_changed(self) -> None:
        """Show the command that does the same."""
        words = ["biastui", "init"]
        for name, value in self._given.items():
            words += [value] if name == "path" else [f"--{name}", value]
        self.query_one("#outcome", Static).update(Text(f"$ {shlex.join(words)}", "dim"))

    @work(exclusive=True)
    async def on_input_submitted(self) -> None:
        """Write the study and open it, or say what is wrong."""
        outcome = self.query_one("#outcome", Static)
        outcome.update(Text("Reading the first realisation…", "italic dim"))
        try:
            study = await self._helper.call(jobs.init, self._given)
        except InputError as error:
            outcome.update(Text(str(error), BAD))
            outcome.scroll_visible()
        else:
            self.dismiss(study)
