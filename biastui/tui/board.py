"""A view's panels, tiled."""

import math
from collections.abc import Sequence

from rich.segment import Segment
from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from biastui.present.plots import Picture, Plot
from biastui.present.render.braille import picture_lines, plot_lines

_LEAST_ROWS, _ROOMY, _GAP = 8, 12, 2


def _tiling(
    panels: Sequence[Plot | Picture], width: int, height: int, spare: int
) -> tuple[int, int]:
    """The number of columns, and a tile's height. `spare` rows are left free if there is room."""
    count = len(panels)
    if isinstance(panels[0], Picture):
        sides = {
            n: min((height - min(spare, 1)) // math.ceil(count / n), (width // n - _GAP) // 2 + 1)
            for n in range(1, count + 1)
        }
        columns = max(sides, key=sides.__getitem__)
        return columns, max(sides[columns], 3)
    narrowest = 38 if width < 120 or count > 3 else 50
    columns = max(1, min(count, width // narrowest))
    rows = math.ceil(count / columns)
    if rows == 1 or (height - spare) // rows >= _ROOMY:
        return columns, max((height - spare) // rows, min(height, _ROOMY), _LEAST_ROWS)
    # The first two rows of small panels fill the screen; a row of larger ones leaves a hint below.
    return columns, max(
        height // min(rows, 2) if count > 3 or height > 24 else height - 2, _LEAST_ROWS
    )


class Board(Widget):
    """Draws its panels afresh whenever it is told how much room it has."""

    def __init__(self) -> None:
        super().__init__()
        self._strips: list[Strip] = []

    def arrange_panels(
        self, panels: Sequence[Plot | Picture], width: int, height: int, spare: int
    ) -> None:
        """Fill `width` by `height` cells, or if the panels need more, grow taller."""
        self._strips = []
        if panels:
            columns, tall = _tiling(panels, width, height, spare)
            wide = max(width // columns - _GAP if columns > 1 else width, 12)
            if isinstance(panels[0], Picture):
                wide = min(wide, 2 * (tall - 1))
            indent = Strip.blank(max(width - columns * (wide + _GAP) + _GAP, 0) // 2)
            for first in range(0, len(panels), columns):
                tiles = [
                    self._lines(panel, wide, tall) for panel in panels[first : first + columns]
                ]
                self._strips += [Strip.join([indent, *row]) for row in zip(*tiles, strict=True)]
        self.styles.height = len(self._strips)
        self.refresh()

    def _lines(self, panel: Plot | Picture, width: int, height: int) -> list[Strip]:
        if isinstance(panel, Picture):
            lines = picture_lines(panel, width, height, colour=not self.app.no_color)
        else:
            lines = plot_lines(panel, width, height)
        lines = (lines + [Text()] * height)[:height]
        strips = (Strip(Segment.simplify(line.render(self.app.console))) for line in lines)
        return [
            strip.adjust_cell_length(width).adjust_cell_length(width + _GAP) for strip in strips
        ]

    def render_line(self, y: int) -> Strip:
        """One row of the tiles."""
        strip = self._strips[y] if y < len(self._strips) else Strip.blank(0)
        return strip.adjust_cell_length(self.size.width).apply_style(self.rich_style)
