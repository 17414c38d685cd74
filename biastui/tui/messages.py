"""What helpers send back, other than views."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text


def tidy(parts: Sequence[Any]) -> Group:
    """Renderables one under another, with one blank line after a table instead of one around it."""
    spaced: list[Any] = []
    for part in parts:
        if isinstance(part, Table):
            part.show_edge = False
        spaced += [part, Text()] if isinstance(part, Table) else [part]
    return Group(*spaced)


@dataclass(frozen=True)
class Shown:
    """What a command would print, and its notes."""

    parts: Sequence[Any]
    notes: Sequence[str]

    def __rich__(self) -> Group:
        notes = Table.grid(padding=(0, 1))
        for note in self.notes:
            notes.add_row(Text("Note:", "bold #e69f00"), Text(note))
        return tidy([*[notes] * bool(self.notes), *self.parts])


@dataclass(frozen=True)
class Summary:
    """A study's kind, any result, and what is wrong with that result, if anything."""

    kind: str | None
    result: Shown | None
    trouble: str = ""
