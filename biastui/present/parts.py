"""What a result is told in: lines, paragraphs and tables, as plain data.

The modules of `render` draw them. All text here is literal, and never markup.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from engine.estimates import Estimate

Style = Literal["plain", "bold", "dim", "good", "bad"]
Colour = Literal["red", "green", "cyan", "yellow"]


@dataclass(frozen=True)
class Cell:
    """An entry of a table. One that shows a number keeps its unrounded `value` and `error`."""

    text: str
    style: Style = "plain"
    value: float | None = None
    error: float | None = None

    def __str__(self) -> str:
        return self.text


Row = Sequence[Cell | str]


@dataclass(frozen=True)
class Table:
    """Rows under headings. The first `labels` columns hold text, and the rest hold numbers.

    The `footer` is more rows, set apart. In a terminal, a `tight` table has no padding, so that
    its numbers fit in 80 columns, and one with `whole_names` never folds its first column.
    """

    headings: Sequence[str]
    rows: Sequence[Row]
    _: KW_ONLY
    title: str = ""
    labels: int = 1
    footer: Sequence[Row] = ()
    tight: bool = False
    whole_names: bool = False


@dataclass(frozen=True)
class Paragraph:
    """Text that is wrapped to the page, after any `lead` in bold."""

    text: str
    style: Style = "plain"
    lead: str = ""


@dataclass(frozen=True)
class Facts:
    """Rows of a name, its value and where that came from, which may be empty."""

    rows: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Intervals:
    """Values with error bars, one to a line, on one axis.

    Each group has a title, a colour and its labelled estimates. `reference` labels one value, which
    is marked on every line.
    """

    groups: Sequence[tuple[str, Colour, Sequence[tuple[str, "Estimate"]]]]
    reference: tuple[str, float] | None = None


Part = str | Paragraph | Table | Facts | Intervals
"""A plain string is a line that the command never wraps, so that a path in it can be copied."""
