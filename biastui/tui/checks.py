"""The screen of `verify`."""

import shlex
from pathlib import Path

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import DataTable

from biastui.present.render.terminal import cell_text
from biastui.present.tools.harness import outcome_cells
from biastui.tui import jobs
from biastui.tui.frame import ACCENT, BAD, GOOD, Framed, Line, tabs
from biastui.tui.workspace import Workspace
from engine.checks.outcome import Outcome
from engine.errors import InputError


class ChecksScreen(Framed):
    """The checks of the open study, or of biastui itself, each shown as soon as it is known."""

    BINDINGS = [
        Binding("left,right,tab", "switch", "Study or product", key_display="←→", priority=True),
        Binding("e", "export", "Export"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.of_study = True
        self.outcomes: list[Outcome] = []
        self._checked: object = ()

    def body(self) -> ComposeResult:
        """The tally, the table, and what the highlighted check asserts."""
        yield Line("views")
        yield Line("trouble")
        yield DataTable(cursor_type="row")
        yield Line("asserts")

    @property
    def study(self) -> Path | None:
        """The study that is being checked, if it is not the product."""
        return self.workspace.finished_study if self.of_study else None

    def refresh_study(self) -> None:
        """Start again, unless these are the checks that are shown already."""
        subject = self.study and self.workspace.summary
        if subject is not self._checked:
            self._checked = subject
            self._verify()

    def _show_tally(self, *, running: bool) -> None:
        subjects = [("biastui itself", "screen.switch", not self.study)]
        if self.workspace.finished_study:
            subjects.insert(0, ("This study", "screen.switch", bool(self.study)))
        row = tabs(subjects, f"bold underline {ACCENT}")
        failed = sum(not each.passed for each in self.outcomes)
        tally = f"   {len(self.outcomes) - failed} passed, {failed} failed"
        row.append(tally, f"bold {BAD if failed else GOOD}")
        if running:
            row.append("  working…", "italic dim")
        self.query_one("#views", Line).update(row)

    @work(exclusive=True, group="checks")
    async def _verify(self) -> None:
        table, helper = self.query_one(DataTable), self.workspace.helpers.checks
        self.outcomes, trouble = [], self.workspace.summary.trouble if self.study else ""
        table.clear(columns=True).add_columns(
            "", "check", *(Text(n, justify="right") for n in ("measured", "expected", "tolerance"))
        )
        words = ["biastui", "verify", str(self.study)] if self.study else ["biastui", "verify"]
        self.show_command(shlex.join(words))
        self._show_tally(running=True)
        try:
            await helper.call(jobs.start_checks, self.study)
            while outcome := await helper.call(jobs.next_check):
                self.outcomes.append(outcome)
                name, *numbers, verdict = map(cell_text, outcome_cells(outcome))
                for number in numbers:
                    number.justify = "right"
                name.truncate(max(self.size.width - 50, 20), overflow="ellipsis")
                table.add_row(verdict, name, *numbers)
                self._show_tally(running=True)
        except InputError as error:
            trouble = str(error)
        self.show_trouble(trouble)
        self._show_tally(running=False)

    def on_data_table_row_highlighted(self, event: DataTable.RowHighlighted) -> None:
        """Say what that check asserts."""
        if 0 <= event.cursor_row < len(self.outcomes):
            outcome = self.outcomes[event.cursor_row]
            text = Text.assemble((outcome.name, "bold"), "  ", outcome.description)
            self.query_one("#asserts", Line).update(text)

    def action_switch(self) -> None:
        """Check the other subject."""
        self.of_study = not self.of_study
        self.refresh_study()

    @work(group="export")
    async def action_export(self) -> None:
        """Write the table as CSV and LaTeX."""
        helper = self.workspace.helpers.files
        await self.export(helper.call(jobs.export_checks, self.outcomes, self.study))
