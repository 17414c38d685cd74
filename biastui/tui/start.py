"""The first screen: recent studies, files with what they hold, and the demos."""

import asyncio
import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.message import Message
from textual.widgets import DirectoryTree, OptionList, Static

from biastui.tui import jobs
from biastui.tui.frame import ACCENT, GOOD, WARNING, Framed
from engine.errors import InputError
from engine.study.journal import latest_entry
from engine.study.state import recent_studies

_DEMOS = {
    "d": ("suite", "the renormalised bias of simulated halos"),
    "s": ("survey", "the biasing function of a mock survey"),
    "h": ("halos", "small halos in cells at redshift 10"),
}
_SETTLE = 0.15  # seconds that the cursor rests on a file before it is read
_MOST_STUDY_BYTES = 1 << 16


def _welcome() -> Text:
    def offer(key: str, title: str, detail: str) -> Text:
        return Text.assemble(
            (f" {key}  ", f"bold {WARNING}"), (title, "bold"), (f"\n    {detail}\n", "dim")
        )

    return Text.assemble(
        ("biastui", f"bold {ACCENT}"),
        "  how halos and galaxies trace matter\n\n",
        *(offer(key, f"Demo: {kind}", detail) for key, (kind, detail) in _DEMOS.items()),
        "\n",
        offer("n", "New study", "from simulations, or a catalogue"),
        offer("⏎", "Open", "a recent study, or a .toml among the files"),
        "\nMove onto any file to see what it holds.",
    )


class Files(DirectoryTree):
    """The files that are not hidden."""

    ICON_FILE, ICON_NODE, ICON_NODE_EXPANDED = "  ", "▸ ", "▾ "

    def filter_paths(self, paths: Iterable[Path]) -> Iterable[Path]:
        """Leave out the hidden ones."""
        return [path for path in paths if not path.name.startswith(".")]


class StudyChosen(Message):
    """Asks the application to open a study."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path


class StartScreen(Framed):
    """Choose a study, look at files, or start a demo."""

    BINDINGS = [
        Binding("n", "new", "New study"),
        *(
            Binding(key, f"app.demo('{kind}')", "Demos", show=key == "d", key_display="d s h")
            for key, (kind, _) in _DEMOS.items()
        ),
        Binding("backspace", "parent", "Up a folder", key_display="⌫"),
    ]

    def body(self) -> ComposeResult:
        """The lists on the left, and what is highlighted on the right."""
        self._recent: list[Path] = []
        with Horizontal():
            with Vertical(id="lists"):
                yield OptionList(id="recent")
                yield Files(self.workspace.browse)
            with VerticalScroll(id="preview"):
                yield Static(_welcome(), id="contents")

    def on_mount(self) -> None:
        """Title the lists."""
        self.query_one("#recent").border_title = "Recent studies"
        files = self.query_one(Files)
        files.border_title, files.guide_depth, files.show_root = "Files", 2, False
        files.border_subtitle = Text(self.workspace.browse.resolve().name)

    def refresh_study(self) -> None:
        """List the recent studies afresh."""
        options, self._recent = self.query_one(OptionList), recent_studies()
        options.set_options(map(self._recent_label, self._recent))
        options.display = bool(self._recent)
        options.highlighted = 0 if self._recent else None
        (options if self._recent else self.query_one(Files)).focus()

    @staticmethod
    def _recent_label(study: Path) -> Text:
        entry = latest_entry(study)
        running = ("● " if entry and entry.state == "running" else "", GOOD)
        folder = study.parent.name
        name = folder if study.name == "study.toml" else f"{folder}/{study.name}"
        return Text.assemble(
            running, name, (f"  {study.parent.parent}", "dim"), no_wrap=True, overflow="ellipsis"
        )

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        """Open a recent study."""
        self.post_message(StudyChosen(self._recent[event.option_index]))

    def on_directory_tree_file_selected(self, event: DirectoryTree.FileSelected) -> None:
        """Open a study among the files."""
        if event.path.suffix == ".toml":
            self.post_message(StudyChosen(event.path))

    def on_tree_node_highlighted(self, event: DirectoryTree.NodeHighlighted) -> None:
        """Say what the file holds."""
        if event.node.data and self.query_one(Files).has_focus:
            self._preview(Path(os.path.relpath(event.node.data.path)))

    @work(exclusive=True, group="preview")
    async def _preview(self, path: Path) -> None:
        from biastui.present.render.terminal import stacked

        contents = self.query_one("#contents", Static)
        if not path.is_file():
            contents.update(_welcome())
            return self.show_command("")
        self.show_command(
            shlex.join(["biastui", "run" if path.suffix == ".toml" else "inspect", str(path)])
        )
        contents.update(Text.assemble((f"{path}\n", "bold"), ("reading…", "italic dim")))
        await asyncio.sleep(_SETTLE)
        try:
            if path.suffix == ".toml":
                with path.open(errors="replace") as file:
                    text = Text(file.read(_MOST_STUDY_BYTES))
                text.highlight_regex(r"#.*", "dim")
                return contents.update(Text("⏎ opens this study\n\n", f"bold {WARNING}") + text)
            found = await self.workspace.helpers.files.call(jobs.inspect, path)
            return contents.update(stacked(found.parts, found.notes))
        except (InputError, OSError) as error:
            return contents.update(Text(str(error), "dim"))

    def action_parent(self) -> None:
        """Browse the folder above."""
        files = self.query_one(Files)
        files.path = above = Path(files.path).resolve().parent
        files.border_subtitle = Text(above.name or str(above))
        files.focus()

    def action_new(self) -> None:
        """Open the form, for whatever is highlighted, and then any study that it writes."""
        from biastui.tui.form import StudyForm

        files = self.query_one(Files)
        node = files.cursor_node if files.has_focus else None
        path = os.path.relpath(node.data.path) if node and node.data else ""
        self.app.push_screen(StudyForm(self.workspace.helpers.files, path), self._written)

    def _written(self, study: Path | None) -> None:
        if study:
            self.post_message(StudyChosen(study))
