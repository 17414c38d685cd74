"""Lines, paragraphs and tables in a terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich import table as rich
from rich.console import Console, Group, RenderableType
from rich.segment import Segments
from rich.text import Text

from biastui.present.parts import Cell, Facts, Intervals, Paragraph, Part, Style, Table
from biastui.present.render.intervals import IntervalPlot
from biastui.present.render.printable import without_controls

_STYLES: dict[Style, str] = {
    "plain": "",
    "bold": "bold",
    "dim": "dim",
    "good": "green",
    "bad": "bold red",
}


def cell_text(cell: Cell | str) -> Text:
    """An entry of a table, in its style."""
    return Text(cell) if isinstance(cell, str) else Text(cell.text, _STYLES[cell.style])


def _table(table: Table, *, edges: bool) -> rich.Table:
    drawn = rich.Table(
        title=Text(table.title, "bold") if table.title else None,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        padding=0 if table.tight else (0, 1),
        pad_edge=False,
        collapse_padding=True,
        show_edge=edges,
    )
    for place, heading in enumerate(table.headings):
        drawn.add_column(
            Text(heading),
            justify="left" if place < table.labels else "right",
            overflow="fold",
            no_wrap=table.whole_names and place == 0,
        )
    for section in (table.rows, table.footer):
        drawn.add_section()
        for row in section:
            drawn.add_row(*map(cell_text, row))
    return drawn


def _facts(facts: Facts) -> rich.Table:
    grid = rich.Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold", max_width=100)
    for name, value, origin in facts.rows:
        grid.add_row(Text(name), Text.assemble(value, (f"  ({origin})" if origin else "", "dim")))
    return grid


def renderable(part: Part, *, edges: bool = True) -> RenderableType:
    """A part as Rich draws it. A table with `edges` has a blank margin all round."""
    match part:
        case str():
            return Text(part)
        case Paragraph():
            return Text.assemble((part.lead, "bold"), part.text, style=_STYLES[part.style])
        case Table():
            return _table(part, edges=edges)
        case Facts():
            return _facts(part)
        case Intervals():
            return IntervalPlot(part)


def stacked(parts: Iterable[Part], notes: Sequence[str] = ()) -> Group:
    """Notes and parts for a screen, where a table has one blank line after it, and no margin."""
    drawn: list[RenderableType] = []
    if notes:
        grid = rich.Table.grid(padding=(0, 1))
        for note in notes:
            grid.add_row(Text("Note:", "bold #e69f00"), Text(note))
        drawn += [grid, Text()]
    for part in parts:
        drawn.append(renderable(part, edges=False))
        if isinstance(part, Table | Facts):
            drawn.append(Text())
    return Group(*drawn)


def print_parts(parts: Iterable[Part]) -> None:
    """Print a result on the standard output."""
    console = Console()
    for part in parts:
        is_line = isinstance(part, str)
        drawn = Text(str(part), no_wrap=True, overflow="ignore") if is_line else renderable(part)
        console.print(Segments(without_controls(console.render(drawn))), crop=False)
