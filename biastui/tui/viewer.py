"""The screen of one section's views."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rich.text import Text
from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from biastui.present.parts import Cell, Paragraph
from biastui.present.plots import plain_label
from biastui.present.render.terminal import stacked
from biastui.present.sections import SECTIONS
from biastui.present.view import Choice, View
from biastui.tui import jobs
from biastui.tui.board import Board
from biastui.tui.frame import ACCENT, WARNING, Framed, Line, sentence, tabs
from biastui.tui.workspace import Workspace
from engine.errors import InputError

_PATIENCE = 0.15  # seconds before the screen says that it is working


def _choice_text(choice: Choice) -> Text:
    key, label = (choice.key, f"bold {WARNING}"), plain_label(choice.label)
    if list(choice.options) == ["off", "on"]:
        box, style = ("☑", "bold") if choice.value == "on" else ("☐", "dim")
        return Text.assemble(key, " ", (f"{box} {label}", style))
    return Text.assemble(key, (f" {label} ", "dim"), (choice.value, "bold"))


def _named_cell(heading: str, cell: Cell | str) -> Text:
    return Text.assemble((f"{heading} ", "dim"), (str(cell), f"bold {ACCENT}"))


class Viewer(Framed):
    """Left and right change the view, and each of its choices has a key."""

    BINDINGS = [
        Binding("left,shift+tab", "step(-1)", "View", show=False, priority=True),
        Binding("right,tab", "step(1)", "View", key_display="←→", priority=True),
        Binding("e", "export", "Export"),
        Binding("backspace", "reset", "Reset choices", show=False),
    ]

    def __init__(self, workspace: Workspace, section: str) -> None:
        super().__init__(workspace)
        self.section, self.names = SECTIONS[section], list(SECTIONS[section].views)
        self.current = self.names[0]
        self.view: View | None = None
        self.choices: Sequence[Choice] = ()
        self._drawn_view: View | None = None
        self._drawn_room: tuple[int, int, int] | None = None

    def body(self) -> ComposeResult:
        """The views' tabs and choices, over the panels, tables and caption."""
        yield Line("views")
        yield Line("choices")
        yield Line("trouble")
        with VerticalScroll(id="page"):
            yield Static(id="above")
            yield Board()
            yield Static(id="below")

    @property
    def wanted(self) -> dict[str, str]:
        """The choices that are not their defaults. Sections of one kind of study share them."""
        return self.workspace.wanted.setdefault(self.section.kind, {})

    def on_mount(self) -> None:
        """The panels take the room that the text leaves, which is known only after a layout."""
        self.screen_layout_refresh_signal.subscribe(self, lambda _: self._show_panels())

    def refresh_study(self) -> None:
        """Ask for the view again."""
        self._show_tabs()
        self._show_choices()
        self._load()

    def _show_tabs(self, note: str = "") -> None:
        row = tabs(
            (
                (title, f"screen.open('{name}')", name == self.current)
                for name, title in self.section.views.items()
            ),
            f"bold underline {ACCENT}",
        )
        self.query_one("#views", Line).update(row + Text(f"  {note}", "italic dim"))

    def _wrapped(self, items: Iterable[Text]) -> Text:
        """Items in rows, none of them broken."""
        lines = [Text()]
        for item in items:
            if lines[-1].cell_len + item.cell_len + 3 > self.size.width:
                lines.append(Text())
            lines[-1] += item + Text("   ")
        for line in lines:
            line.rstrip()
        return Text("\n").join(lines)

    def _show_choices(self) -> None:
        offered = (_choice_text(choice) for choice in self.choices if len(choice.options) > 1)
        self.query_one("#choices", Line).update(self._wrapped(offered))

    @work(exclusive=True, group="view")
    async def _load(self) -> None:
        waiting = asyncio.get_running_loop().call_later(_PATIENCE, self._show_tabs, "working…")
        trouble = self.workspace.summary.trouble if self.section.kind else ""
        study, helper = self.workspace.finished_study, self.workspace.helpers.views
        try:
            if self.section.kind and study is None:
                raise InputError(trouble or "there is no result yet; r runs the study")
            self.view = await helper.call(jobs.view, self.current, study, dict(self.wanted))
            self.choices = self.view.choices
        except InputError as error:
            self.view, trouble = None, str(error)
        finally:
            waiting.cancel()
        self.show_trouble(sentence(trouble) if trouble else "")
        self._show_tabs()
        self._show_choices()
        self._show_text()
        self._show_panels()

    def _show_text(self) -> None:
        view = self.view
        tables = view.tables if view else ()
        # A fit's few numbers go first, so that they are in sight while its model is changed.
        above = [each for each in tables if len(each.rows) == 1]
        below = [each for each in tables if len(each.rows) != 1]
        caption = [Paragraph(view.caption, "dim")] if view else []
        self.query_one("#above", Static).update(
            self._wrapped(map(_named_cell, above[0].headings, above[0].rows[0])) if above else ""
        )
        self.query_one("#above").display = bool(above)
        self.query_one("#below", Static).update(stacked([*below[:1], *caption, *below[1:]]))
        self.show_command(view.command if view else "")

    def _show_panels(self) -> None:
        page, above, below = (self.query_one(f"#{name}") for name in ("page", "above", "below"))
        width, height = page.scrollable_content_region.size
        room = width, height - above.size.height if above.display else height, below.size.height
        if self.view is not self._drawn_view or room != self._drawn_room:
            self._drawn_view, self._drawn_room = self.view, room
            self.query_one(Board).arrange_panels(self.view.panels if self.view else (), *room)

    def on_resize(self) -> None:
        """Draw for the new size."""
        self._show_choices()
        self._show_text()

    def on_key(self, event: events.Key) -> None:
        """A choice's key steps it forwards, and with shift backwards."""
        pressed = event.character or ""
        for choice in self.choices:
            if choice.key == pressed.lower():
                event.stop()
                value = choice.stepped(-1 if pressed.isupper() else 1)
                self.wanted[choice.name] = value
                if value == choice.default:
                    del self.wanted[choice.name]
                stepped = replace(choice, value=value)
                self.choices = [stepped if each is choice else each for each in self.choices]
                self.refresh_study()

    def action_open(self, name: str) -> None:
        """Show one of the section's views."""
        self.current, self.choices = name, ()
        self.wanted.pop("scale", None)
        if self.is_mounted:
            self.query_one("#page").scroll_home(animate=False)
            self._show_tabs()
            self._load()

    def action_step(self, step: int) -> None:
        """Show the next or the previous view."""
        self.action_open(self.names[(self.names.index(self.current) + step) % len(self.names)])

    def action_reset(self) -> None:
        """Go back to the default choices."""
        self.wanted.clear()
        self._load()

    @work(group="export")
    async def action_export(self) -> None:
        """Write the figure, data and tables."""
        if self.view:
            helper, study = self.workspace.helpers.files, self.workspace.finished_study
            await self.export(helper.call(jobs.export, self.view, study))
