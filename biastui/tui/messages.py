"""What helpers send back, other than views."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich import table as rich
from rich.console import Group
from rich.text import Text

from biastui.present.parts import Facts, Part, Table
from biastui.present.render.terminal import renderable


def tidy(parts: Sequence[Part]) -> Group:
    """Parts one under another, with one blank line after a table instead of one around it."""
    spaced = []
    for part in parts:
        spaced.append(renderable(part, edges=False))
        if isinstance(part, Table | Facts):
            spaced.append(Text())
    return Group(*spaced)


@dataclass(frozen=True)
class Shown:
    """What a command would print, and its notes."""

    parts: Sequence[Part]
    notes: Sequence[str]

    def __rich__(self) -> Group:
        notes = rich.Table.grid(padding=(0, 1))
        for note in self.notes:
            notes.add_row(Text("Note:", "bold #e69f00"), Text(note))
        return Group(notes, Text(), tidy(self.parts)) if self.notes else tidy(self.parts)


@dataclass(frozen=True)
class Summary:
    """A study's kind, any result, and what is wrong with that result, if anything."""

    kind: str | None
    result: Shown | None
    trouble: str = ""
