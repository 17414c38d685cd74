"""The form that writes a study."""

import shlex
from typing import TYPE_CHECKING, Any

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Grid, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Label, Static

from biastui.tui.frame import BAD
from engine.errors import InputError
from engine.formats.keys import column_choice

if TYPE_CHECKING:
    from biastui.tui.app import BiasApp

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


class StudyForm(ModalScreen[None]):
    """Only what the files do not say needs filling in."""

    BINDINGS = [
        Binding("escape", "dismiss", "Close"),
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]
    AUTO_FOCUS = "Input"

    app: "BiasApp"

    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = path

    def compose(self) -> ComposeResult:
        """A row for each field, then the outcome and the command."""
        with VerticalScroll(classes="dialog", can_focus=False) as dialog:
            dialog.border_title, dialog.border_subtitle = "New study", "⏎ writes it · esc closes"
            with Grid():
                for name, (label, hint) in _FIELDS.items():
                    yield Label(label)
                    yield Input(self._path * (name == "path"), hint, id=name, compact=True)
            yield Static(id="outcome")

    @property
    def _given(self) -> dict[str, str]:
        return {
            str(each.id): each.value.strip() for each in self.query(Input) if each.value.strip()
        }

    def on_input_changed(self) -> None:
        """Show the command that does the same."""
        words = [
            w
            for name, v in self._given.items()
            for w in ([v] if name == "path" else [f"--{name}", v])
        ]
        self.query_one("#outcome", Static).update(
            Text(f"$ {shlex.join(['biastui', 'init', *words])}", "dim")
        )

    @work(exclusive=True)
    async def on_input_submitted(self) -> None:
        """Write the study and open it, or say what is wrong."""
        keys: dict[str, Any] = self._given
        keys |= {name: [keys[name]] for name in ("randoms", "mask") if name in keys}
        if "columns" in keys:
            keys["columns"] = column_choice(keys["columns"])
        outcome = self.query_one("#outcome", Static)
        outcome.update(Text("Reading the first realisation…", "italic dim"))
        try:
            study = await self.app.helpers["files"].call("init", keys)
        except InputError as error:
            outcome.update(Text(str(error), BAD))
            outcome.scroll_visible()
        else:
            self.dismiss()
            self.app.open_study(study)
