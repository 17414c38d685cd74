"""Cubic grids too large to hold: read a slab at a time."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from engine.formats.source import Hints, Source

_SLAB_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Grid:
    """side^3 values, of which `read` gives some planes along the first stored axis.

    That axis is z if the order in `keys` is Fortran's, and x otherwise. `keys` are the user's
    together with the file's own. `source` is the opened file, unless the grid is in memory.
    """

    side: int
    read: Callable[[slice], np.ndarray]
    keys: Hints
    source: Source | None = None

    @property
    def label(self) -> object:
        """What to call it in an error."""
        return self.source.files[0] if self.source else "the grid"

    @property
    def _parts(self) -> list[slice]:
        planes = max(1, _SLAB_CELLS // self.side**2)
        return [slice(at, min(at + planes, self.side)) for at in range(0, self.side, planes)]

    def stored_slabs(self) -> Iterator[np.ndarray]:
        """Fresh float32 arrays (planes, side, side) of the values, in the order of the file."""
        return (np.array(self.read(part), np.float32, order="C") for part in self._parts)

    def slabs(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Each slab's planes of x, and a fresh float32 array of its values, with z fastest."""
        slabs = self._transposed() if self.keys.order == "fortran" else self.stored_slabs()
        for part, values in zip(self._parts, slabs, strict=True):
            yield part, values.ravel()

    def _transposed(self) -> Iterator[np.ndarray]:
        """Slabs of x, from a file that stores planes of z.

        Each slab takes values from the whole file. So the file is read once, and sorted into slabs
        in a temporary file.
        """
        parts, plane = self._parts, 4 * self.side**2  # bytes
        with tempfile.TemporaryFile() as file:
            for stored, values in zip(parts, self.stored_slabs(), strict=True):
                for part in parts:
                    rows = 4 * self.side * (part.stop - part.start) * stored.start
                    file.seek(plane * part.start + rows)
                    file.write(values[:, :, part].tobytes())
            file.seek(0)
            for part in parts:
                values = np.frombuffer(file.read(plane * (part.stop - part.start)), np.float32)
                yield values.reshape(self.side, self.side, -1).T.copy()
