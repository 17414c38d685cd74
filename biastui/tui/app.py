"""The application: its screens, the open study, and the run that it watches."""

import asyncio
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from rich.segment import Segment
from textual import work
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.color import Color
from textual.filter import LineFilter
from textual.screen import Screen
from textual.theme import Theme

from biastui.present.render.terminal import without_controls
from biastui.present.sections import SECTIONS
from biastui.tui.frame import ACCENT, BAD, GOOD, WARNING, Framed
from biastui.tui.helper import Helper
from biastui.tui.messages import Summary
from biastui.tui.runs import Runs
from engine.errors import InputError
from engine.study.journal import Entry, latest_entry
from engine.study.state import remember, study_path

_KEYS = {  # each screen keeps its key, whichever others the study has
    name: str(key)
    for key, name in enumerate(
        ("start", "run", "fields", "spectra", "bias", "theory", "cells", "halos", "checks"), 1
    )
}
_FIRST = {"suite": "bias", "survey": "cells", "halos": "halos"}  # the screen that a result opens on
_POLL = 0.5  # seconds
_THEME = Theme(
    "biastui", ACCENT, accent=WARNING, warning=WARNING, error=BAD, success=GOOD,
    foreground="#dde1e7", background="#14161a", surface="#14161a", panel="#22262d",
)  # fmt: skip


def _screen(name: str) -> Screen[Any]:
    """Each screen's module is imported when it is first shown."""
    if name in SECTIONS:
        return import_module("biastui.tui.viewer").Viewer(name)
    return getattr(import_module(f"biastui.tui.{name}"), f"{name.capitalize()}Screen")()


class _Printable(LineFilter):
    """Keeps the control characters in users' names from the terminal."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return without_controls(segments)


_PRINTABLE = _Printable()


class BiasApp(App[None]):
    """Shows what `helpers` compute and what runs do; it computes nothing itself."""

    TITLE = "biastui"
    CSS_PATH = "app.tcss"
    MODES = {name: partial(_screen, name) for name in _KEYS}
    DEFAULT_MODE = "start"
    BINDINGS = [
        *(Binding(key, f"show('{name}')", show=False) for name, key in _KEYS.items()),
        Binding("r", "run", "Run"),
        Binding("question_mark", "help", "Help"),
        Binding("q", "quit", "Quit"),
    ]

    def __init__(
        self, path: Path | None = None, helpers: Mapping[str, Helper] | None = None
    ) -> None:
        super().__init__()
        self.register_theme(_THEME)
        self.theme = _THEME.name
        self.helpers = helpers or {name: Helper() for name in ("views", "files", "checks")}
        self._owns_helpers, self._given, self.runs = helpers is None, path, Runs()
        self.browse = Path() if path is None else path if path.is_dir() else path.parent
        self.study: Path | None = None
        self.summary = Summary(None, None)
        self.entry: Entry | None = None
        self.wanted: dict[str | None, dict[str, str]] = {}

    @property
    def sections(self) -> dict[str, str]:
        """The keys of the screens that apply."""
        kinds = {name: section.kind for name, section in SECTIONS.items()}
        return {n: key for n, key in _KEYS.items() if kinds.get(n) in (None, self.summary.kind)}

    @property
    def study_name(self) -> str:
        """What to call the study in little space."""
        whole = study_path(self.study or Path())
        return whole.parent.name if whole.name == "study.toml" else whole.name

    @property
    def is_running_study(self) -> bool:
        """Whether the open study has a job at work."""
        return bool(self.entry and self.entry.state == "running")

    @property
    def farewell(self) -> str:
        """What to say on leaving."""
        command = shlex.join(["biastui", "tui", str(self.study)])
        return f"The run goes on. To watch it again: {command}" * self.is_running_study

    def on_mount(self) -> None:
        """Open the study that was named, and watch its runs."""
        study = self._given and study_path(self._given)
        if study and study.suffix == ".toml" and (study.is_file() or latest_entry(study)):
            self.call_after_refresh(self.open_study, study)
        self.set_interval(_POLL, self._poll)

    def on_unmount(self) -> None:
        """Stop the helpers; runs go on."""
        for helper in self.helpers.values() if self._owns_helpers else ():
            helper.close()

    def get_line_filters(self) -> Sequence[LineFilter]:
        """What every line passes through on its way to the screen."""
        return [*super().get_line_filters(), _PRINTABLE]

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """The command palette's entries."""
        return import_module("biastui.tui.help").palette_entries(self)

    def _framed(self) -> Framed | None:
        return next(
            (each for each in self.screen_stack if isinstance(each, Framed) and each.is_mounted),
            None,
        )

    def open_study(self, path: Path) -> None:
        """Show a study's run if it has one at work, and otherwise its result."""
        whole = study_path(path)
        self.study = min(whole, Path(os.path.relpath(whole)), key=lambda each: len(str(each)))
        self.summary, self.entry = Summary(None, None), self.runs.latest(self.study)
        self.wanted.clear()
        remember(whole)
        self.action_show("run")
        self._summarise(then_show=not self.is_running_study)

    @work(exclusive=True, group="summary")
    async def _summarise(self, *, then_show: bool) -> None:
        if self.study is None or not self.study.exists():  # a demo writes its study last
            return
        try:
            self.summary = await self.helpers["views"].call("summary", self.study)
        except InputError as error:
            self.summary = Summary(None, None, str(error))
        unfinished = self.entry and self.entry.state != "done"
        if then_show and self.summary.result and not unfinished and self.current_mode == "run":
            self.action_show(_FIRST[str(self.summary.kind)])
        elif screen := self._framed():
            screen.on_screen_resume()

    async def _poll(self) -> None:
        if (study := self.study) is None:
            return
        entry = await asyncio.to_thread(self.runs.latest, study)
        if study != self.study or entry == self.entry:
            return
        self.entry = entry
        if not self.is_running_study:
            self._summarise(then_show=False)
        if entry and entry.state == "done":
            self.notify("The run has finished.", timeout=4)
        if screen := self._framed():
            screen.refresh_run()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Only an open study that is not running can be run."""
        return action != "run" or (self.study is not None and not self.is_running_study)

    def action_show(self, name: str, view: str = "") -> None:
        """Go to a screen, and perhaps to one of its views."""
        if name not in self.sections:
            self.notify(
                f"{name.capitalize()} needs a study of kind {SECTIONS[name].kind}.", timeout=3
            )
            return
        if name != self.current_mode:
            self.switch_mode(name)
        elif not view and (screen := self._framed()):
            screen.on_screen_resume()
        if view:
            self.screen.action_open(view)  # type: ignore[attr-defined]

    def _started(self, start: Any, study: Path) -> None:
        try:
            latest = self.runs.latest(study)
            if not (latest and latest.state == "running"):
                start()
        except OSError as error:
            self.notify(f"{error.filename}: {error.strerror}", severity="error", markup=False)
        else:
            self.entry = self.runs.latest(study)
            self.action_show("run")

    def action_run(self) -> None:
        """Run the open study, or resume its run."""
        if self.study:
            self._started(partial(self.runs.resume, self.study), self.study)

    def action_demo(self, kind: str) -> None:
        """Run a demo in the current directory, or go on with it."""
        self.open_study(Path(f"demo-{kind}-1"))
        assert self.study is not None
        self.summary = Summary(kind, None)
        self._started(partial(self.runs.start, self.study, ["demo", kind]), self.study)

    def action_help(self) -> None:
        """List the keys."""
        self.push_screen(import_module("biastui.tui.help").Help())
