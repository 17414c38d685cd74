"""Painting all of a set of points: piece by piece here, or shared out on a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from engine.data import Particles, Snapshot
from engine.errors import InputError
from engine.field.box_filling import Extent
from engine.field.painting import Canvas, Patch
from engine.runtime.cluster import cluster_slots, farm
from engine.runtime.parallel import Advance, Tally, shares

Pieces = Sequence[Callable[[], Particles]]


@dataclass
class _Painted:
    """A sample of the points that have been painted, out of `extent.count`, and their number."""

    extent: Extent
    done: int = 0


def _paint_pieces(canvas: Canvas, pieces: Pieces, count: int, advance: Advance) -> _Painted:
    painted = _Painted(Extent(count))

    def include(chunk: Particles) -> None:
        if chunk.count:
            painted.extent.include(chunk.positions)
            painted.done += chunk.count
            advance(painted.done / count)

    canvas.add_pieces(pieces, include)
    return painted


def _paint_on_cluster(
    canvas: Canvas, blank: Callable[[], Canvas], pieces: Pieces, count: int, advance: Advance
) -> _Painted:
    painted = _Painted(Extent(count))

    def paint_some(some: Pieces, advance: Advance) -> tuple[_Painted, Patch]:
        own = blank()
        return _paint_pieces(own, some, count, advance), own.patch()

    def include(_place: int, result: tuple[_Painted, Patch]) -> None:
        painted.extent.merge(result[0].extent)
        painted.done += result[0].done
        canvas.add_patch(result[1])

    runs = [pieces[share] for share in shares(len(pieces), cluster_slots())]
    farm(
        paint_some,
        runs,
        include,
        Tally(lambda _, done, total: advance(done / total), "", len(runs)),
        1,
    )
    return painted


def paint(
    blank: Callable[[], Canvas], points: Particles | Snapshot, velocities: bool, advance: Advance
) -> tuple[Canvas, str | None]:
    """The points on a new canvas, and why they seem not to fill the box, if so."""
    canvas = blank()
    if isinstance(points, Snapshot):
        pieces = [partial(piece, velocities) for piece in points.pieces]
        if len(pieces) > 1 and cluster_slots():
            painted = _paint_on_cluster(canvas, blank, pieces, points.count, advance)
        else:
            painted = _paint_pieces(canvas, pieces, points.count, advance)
        points.require_all(painted.done)
    else:
        painted = _paint_pieces(canvas, [lambda: points], points.count, advance)
    if not painted.done:
        raise InputError("there are no points")
    if not canvas.weight > 0:
        raise InputError(
            f"the weights or masses add up to {canvas.weight:g}; they must be positive"
        )
    return canvas, painted.extent.shortfall(canvas.box)
