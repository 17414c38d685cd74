"""The application: its screens, the open study, and the run that it watches."""

import asyncio
import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from rich.segment import Segment
from textual import work
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.color import Color
from textual.filter import LineFilter
from textual.screen import Screen
from textual.theme import Theme

from biastui.present.render.printable import without_controls
from biastui.present.sections import SECTIONS
from biastui.tui import jobs
from biastui.tui.frame import ACCENT, BAD, GOOD, WARNING, Framed
from biastui.tui.helper import Helper, Helpers
from biastui.tui.jobs import Summary
from biastui.tui.runs import Runs
from biastui.tui.start import StartScreen, StudyChosen
from biastui.tui.workspace import SCREEN_KEYS, Workspace
from engine.errors import InputError
from engine.study.journal import latest_entry
from engine.study.state import remember, study_path

_FIRST = {"suite": "bias", "survey": "cells", "halos": "halos"}  # the screen that a result opens on
_POLL = 0.5  # seconds
_THEME = Theme(
    "biastui", ACCENT, accent=WARNING, warning=WARNING, error=BAD, success=GOOD,
    foreground="#dde1e7", background="#14161a", surface="#14161a", panel="#22262d",
)  # fmt: skip


def _run_screen(workspace: Workspace) -> Framed:
    from biastui.tui.run import RunScreen

    return RunScreen(workspace)


def _checks_screen(workspace: Workspace) -> Framed:
    from biastui.tui.checks import ChecksScreen

    return ChecksScreen(workspace)


def _viewer(section: str, workspace: Workspace) -> Framed:
    from biastui.tui.viewer import Viewer

    return Viewer(workspace, section)


# Each screen but the first is imported when it is shown, so that the first frame comes quickly.
_SCREENS: dict[str, Callable[[Workspace], Framed]] = {
    "start": StartScreen,
    "run": _run_screen,
    "checks": _checks_screen,
    **{section: partial(_viewer, section) for section in SECTIONS},
}


class _Printable(LineFilter):
    """Keeps the control characters in users' names from the terminal."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return without_controls(segments)


_PRINTABLE = _Printable()


class BiasApp(App[None]):
    """Shows what `helpers` compute and what runs do; it computes nothing itself."""

    TITLE = "biastui"
    CSS_PATH = "app.tcss"
    DEFAULT_MODE = "start"
    BINDINGS = [
        *(Binding(key, f"show('{name}')", show=False) for name, key in SCREEN_KEYS.items()),
        Binding("r", "run", "Run"),
        Binding("question_mark", "help", "Help"),
        Binding("q", "quit", "Quit"),
    ]

    def __init__(self, path: Path | None = None, helpers: Helpers | None = None) -> None:
        super().__init__()
        self.register_theme(_THEME)
        self.theme = _THEME.name
        self._owns_helpers, self._given, self._runs = helpers is None, path, Runs()
        browse = Path() if path is None else path if path.is_dir() else path.parent
        self.workspace = Workspace(helpers or Helpers(Helper(), Helper(), Helper()), browse)
        for name, screen in _SCREENS.items():
            self.add_mode(name, partial(screen, self.workspace))

    @property
    def farewell(self) -> str:
        """What to say on leaving."""
        command = shlex.join(["biastui", "tui", str(self.workspace.study)])
        return f"The run goes on. To watch it again: {command}" if self.workspace.is_running else ""

    def on_mount(self) -> None:
        """Open the study that was named, and watch its runs."""
        study = self._given and study_path(self._given)
        if study and study.suffix == ".toml" and (study.is_file() or latest_entry(study)):
            self.call_after_refresh(self.open_study, study)
        self.set_interval(_POLL, self._poll)

    def on_unmount(self) -> None:
        """Stop the helpers; runs go on."""
        if self._owns_helpers:
            for helper in self.workspace.helpers:
                helper.close()

    def get_line_filters(self) -> Sequence[LineFilter]:
        """What every line passes through on its way to the screen."""
        return [*super().get_line_filters(), _PRINTABLE]

    def get_system_commands(self, screen: Screen) -> Iterator[SystemCommand]:
        """The command palette's entries: each view that the study has, each screen, and actions."""
        for name in self.workspace.screens:
            views = SECTIONS[name].views if name in SECTIONS else {"": ""}
            for view, title in views.items():
                label = f"{name.capitalize()}: {title}" if title else name.capitalize()
                yield SystemCommand(label, "Go there", partial(self.action_show, name, view))
        if self.workspace.study:
            yield SystemCommand("Run the study", "Or resume it", self.action_run)
        for kind in _FIRST:
            demo = partial(self.action_demo, kind)
            yield SystemCommand(f"Demo: {kind}", "Simulate an example and analyse it", demo)
        yield SystemCommand("Keys", "List them", self.action_help)
        yield SystemCommand("Theme", "Change the colours", self.action_change_theme)
        yield SystemCommand("Quit", "A run goes on", self.exit)

    def _framed(self) -> Framed | None:
        """The screen that shows, or that lies under a dialog, once it is ready."""
        screen = self.screen_stack[0] if self.screen_stack else None
        return screen if isinstance(screen, Framed) and screen.is_mounted else None

    def on_study_chosen(self, message: StudyChosen) -> None:
        """Open a study that the first screen asks for."""
        self.open_study(message.path)

    def open_study(self, path: Path) -> Path:
        """Show a study's run if it has one at work, or else its result. Return its shorter path."""
        workspace, whole = self.workspace, study_path(path)
        study = min(whole, Path(os.path.relpath(whole)), key=lambda each: len(str(each)))
        workspace.study, workspace.entry = study, self._runs.latest(study)
        workspace.summary = Summary()
        workspace.wanted.clear()
        remember(whole)
        self.action_show("run")
        self._summarise(then_show=not workspace.is_running)
        return study

    @work(exclusive=True, group="summary")
    async def _summarise(self, *, then_show: bool) -> None:
        workspace = self.workspace
        if workspace.study is None or not workspace.study.exists():  # a demo writes its study last
            return
        try:
            summary = await workspace.helpers.views.call(jobs.summary, workspace.study)
        except InputError as error:
            summary = Summary(trouble=str(error))
        workspace.summary = summary
        unfinished = workspace.entry and workspace.entry.state != "done"
        if then_show and summary.result and not unfinished and self.current_mode == "run":
            self.action_show(_FIRST[str(summary.kind)])
        elif screen := self._framed():
            screen.on_screen_resume()

    async def _poll(self) -> None:
        workspace = self.workspace
        if (study := workspace.study) is None:
            return
        entry = await asyncio.to_thread(self._runs.latest, study)
        if study != workspace.study or entry == workspace.entry:
            return
        workspace.entry = entry
        if not workspace.is_running:
            self._summarise(then_show=False)
        if entry and entry.state == "done":
            self.notify("The run has finished.", timeout=4)
        if screen := self._framed():
            screen.refresh_run()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Only an open study that is not running can be run."""
        can_run = self.workspace.study is not None and not self.workspace.is_running
        return action != "run" or can_run

    def action_show(self, name: str, view: str = "") -> None:
        """Go to a screen, and perhaps to one of its views."""
        if name not in self.workspace.screens:
            need = f"{name.capitalize()} needs a study of kind {SECTIONS[name].kind}."
            self.notify(need, timeout=3)
            return
        if name != self.current_mode:
            self.switch_mode(name)
        elif not view and (screen := self._framed()):
            screen.on_screen_resume()
        if view and isinstance(self.screen, Framed):
            self.screen.action_open(view)

    def _launch(self, start: Callable[[], None], study: Path) -> None:
        """Start a run, unless the study has one at work, and show it."""
        try:
            latest = self._runs.latest(study)
            if not (latest and latest.state == "running"):
                start()
        except OSError as error:
            self.notify(f"{error.filename}: {error.strerror}", severity="error", markup=False)
        else:
            self.workspace.entry = self._runs.latest(study)
            self.action_show("run")

    def action_run(self) -> None:
        """Run the open study, or resume its run."""
        if study := self.workspace.study:
            self._launch(partial(self._runs.resume, study), study)

    def action_demo(self, kind: str) -> None:
        """Run a demo in the current directory, or go on with it."""
        study = self.open_study(Path(f"demo-{kind}-1"))
        self.workspace.summary = Summary(kind)
        self._launch(partial(self._runs.start, study, ["demo", kind]), study)

    def action_help(self) -> None:
        """List the keys."""
        from biastui.tui.help import Help

        self.push_screen(Help())
