"""The density grids to be filled with halos: what they hold, and their redshifts and cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from engine.cosmology.background import epochs_differ
from engine.errors import InputError, concerning
from engine.excursion_set.draw_counts import LARGEST_DENSITY
from engine.formats.meshes.grids import Grid
from engine.formats.meshes.mesh import open_grid, require_cubic
from engine.formats.source import Hints, Source

Convention = Literal["delta", "one-plus-delta", "density"]


@dataclass(frozen=True, eq=False)
class Density:
    """A grid, and how its values give 1 + delta."""

    grid: Grid
    holds: str

    @cached_property
    def _range(self) -> tuple[float, float, float]:
        """The least, the greatest and the mean of the values as they are stored."""
        slabs = self.grid.stored_slabs()
        stats = np.array([(each.min(), each.max(), each.sum(dtype=float)) for each in slabs], float)
        return stats[:, 0].min(), stats[:, 1].max(), stats[:, 2].sum() / self.grid.side**3

    @property
    def stored_mean(self) -> float:
        """The mean of the values, in the grid's own unit."""
        return self._range[2]

    def _scaled(self, value: float) -> float:
        """The 1 + delta that a stored value stands for."""
        if self.holds == "density":
            return value / self.stored_mean
        return value + 1 if self.holds == "delta" else value

    @property
    def mean(self) -> float:
        """The mean of 1 + delta."""
        return self._scaled(self.stored_mean)

    @property
    def top(self) -> float:
        """The greatest 1 + delta."""
        return self._scaled(self._range[1])

    @cached_property
    def contrast(self) -> float:
        """How clustered the first slab is: the rms of sqrt(1 + delta) over its mean.

        The root keeps a few peaks from deciding it.
        """
        values = next(self.grid.stored_slabs())
        roots = np.sqrt(np.maximum(values + 1 if self.holds == "delta" else values, 0))
        return float(roots.std(dtype=float) / max(roots.mean(dtype=float), 1e-300))

    def check(self) -> None:
        """Refuse values that cannot be what the grid is said to hold."""
        low, high, mean = self._range
        is_delta = self.holds == "delta"
        with concerning(self.grid.label):
            if not np.isfinite(self._range).all():
                raise InputError("the grid holds NaN or infinity")
            if (low < -1 - 1e-6 or high <= -1) if is_delta else (low < 0 or high <= 0):
                hint = "" if is_delta else " (if it is an overdensity, say --holds delta)"
                raise InputError(
                    f"the grid holds {low:.4g}, which as {self.holds} is a negative density or "
                    f"none{hint}"
                )
            if self.top > LARGEST_DENSITY:
                raise InputError(
                    f"as {self.holds} the grid reaches {self.top:.3g} times the mean density; "
                    "check --holds and its type"
                )
            lacks_offset = is_delta and low >= 0 and abs(mean - 1) < 0.02
            if low < high and (lacks_offset or not 0.05 < self.mean < 20):
                raise InputError(
                    f"the grid has mean {mean:.4g} and minimum {low:.3g}, so it does not hold "
                    f"{self.holds}; check --holds"
                )

    def slabs(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Each slab's planes of x, and its 1 + delta, flattened."""
        for planes, values in self.grid.slabs():
            if self.holds == "delta":
                values += np.float32(1)
            if self.holds == "density":
                values *= np.float32(1 / self.stored_mean)
            yield planes, values


@dataclass(frozen=True)
class Densities:
    """The density at each redshift, in cells of one size, comoving Mpc/h."""

    each: list[Density]
    redshifts: list[float]
    cell_size: float

    @property
    def side(self) -> int:
        """Cells along a grid."""
        return self.each[0].grid.side

    @property
    def box(self) -> float:
        """The side of a grid, comoving Mpc/h."""
        return self.cell_size * self.side

    @property
    def distinct(self) -> list[Density]:
        """Each grid once, though it may serve several redshifts."""
        return list(dict.fromkeys(self.each))

    @property
    def sources(self) -> list[Source]:
        """What the files state."""
        return [each.grid.source for each in self.distinct if each.grid.source]

    def check(self) -> None:
        """Refuse impossible values, and grids whose structure fades as time goes on."""
        for density in self.distinct:
            density.check()
        margin = 1.15 + 5 / self.side**1.5
        timed = sorted(zip(self.redshifts, self.each, strict=True), key=lambda pair: pair[0])
        for (low, late), (high, early) in combinations(timed, 2):
            if late is not early and 0 < margin * late.contrast < early.contrast:
                raise InputError(
                    f"{early.grid.label}: is far more clustered at z = {high:g} than "
                    f"{late.grid.label} is later, at {low:g}; give the redshifts (--redshift) in "
                    "the order of the grids, where a shell puts z10 before z8, or fill each apart"
                )

    @property
    def notes(self) -> list[str]:
        """What the user should know of how the grids were taken."""
        notes = list(dict.fromkeys(note for source in self.sources for note in source.notes))
        if windows := {each.grid.keys.window for each in self.distinct} & {"cic", "tsc"}:
            notes.append(
                f"A {windows.pop()} window cannot be divided out of single cells, so each value is "
                "taken as the mean density of its cube, which is somewhat less smooth."
            )
        if len(self.distinct) < len(self.each):
            notes.append("One grid serves several redshifts as it is: its density is not evolved.")
        return notes + [
            f"At z = {redshift:g} the grid has {density.mean:.3g} times the mean density."
            for density, redshift in zip(self.each, self.redshifts, strict=True)
            if abs(density.mean - 1) > 0.02
        ]


def read_densities(
    grids: Sequence[Path | np.ndarray],
    hints: Hints,
    holds: str,
    redshifts: Sequence[float],
    cell_size: float | None,
) -> Densities:
    """Open files or arrays, without yet reading their values.

    `holds` is a `Convention`, or empty if the files state it. The redshifts and the box come from
    the files where they are not given, and must agree with them where they are.
    """
    box = hints.box
    if cell_size is not None and box is not None:
        raise InputError("give the side of a cell (--cell-size) or of the grid (--box), not both")
    if cell_size is not None and len(grids):
        box = cell_size * _opened(grids[0], hints).side
    opened = [_opened(grid, replace(hints, box=box)) for grid in grids]
    if len({grid.side for grid in opened}) != 1:
        raise InputError("give one or more grids, all with the same number of cells")
    box = _agreed_box(opened, box)
    if (hints.length_unit or "Mpc/h").lower() != "mpc/h" and not _stated_box(opened[0]):
        raise InputError(
            "`length_unit` (--length-unit) is that of a box which the grid's file states, and it "
            "states none; leave it out, and give the size in comoving Mpc/h"
        )
    densities = [Density(grid, _agreed_holds(grid, holds)) for grid in opened]
    times = _agreed_redshifts(opened, redshifts)
    each = densities * len(times) if len(densities) == 1 else densities
    return Densities(each, times, box / opened[0].side if cell_size is None else cell_size)


def _opened(grid: Path | np.ndarray, hints: Hints) -> Grid:
    if isinstance(grid, Path):
        return open_grid(grid, hints)
    values = grid.T if hints.order == "fortran" else grid
    return Grid(require_cubic(values), values.__getitem__, replace(hints, order="c"))


def _agreed_holds(grid: Grid, given: str) -> str:
    stated = grid.keys.holds
    holds = (given or stated or "").replace("counts", "density")
    if holds not in get_args(Convention):
        raise InputError(
            "say what the grid holds (--holds): delta, the overdensity; one-plus-delta; or "
            "density, in any unit, to be divided by its own mean"
        )
    if stated and (stated == "delta") != (holds == "delta"):
        raise InputError(
            f"{grid.label}: states that it holds {stated}; leave out `holds` (--holds)"
        )
    return holds


def _stated_box(grid: Grid) -> float | None:
    return grid.source.box if grid.source else None


def _agreed_box(grids: Sequence[Grid], box: float | None) -> float:
    for grid in grids:
        stated = _stated_box(grid)
        box = stated if box is None else box
        if stated and box and not abs(box / stated - 1) < 2e-3:
            raise InputError(
                f"{grid.label}: its box is {stated:g} Mpc/h, in cells of {stated / grid.side:.5g}, "
                f"and not {box:g}; correct the size that you gave, or leave it out"
            )
    if box is None:
        raise InputError(
            "give the side of a cell (--cell-size) or of the grid (--box), in comoving Mpc/h; or, "
            "if the file has a BoxSize, its `length_unit` (--length-unit)"
        )
    return box


def _agreed_redshifts(grids: Sequence[Grid], given: Sequence[float]) -> list[float]:
    stated = [grid.source.redshift if grid.source else None for grid in grids]
    redshifts = list(given) or [max(0.0, z) for z in stated if z is not None]
    if not given and None in stated:
        raise InputError(
            f"{grids[stated.index(None)].label}: states no redshift; give `redshifts` (--redshift)"
        )
    shared, repeated = len(grids) == 1, len({f"{z:g}" for z in redshifts}) < len(redshifts)
    if repeated or not (shared or len(grids) == len(redshifts)):
        raise InputError(
            "give each grid a redshift (--redshift) of its own, or one grid for them all"
        )
    for index, (grid, own) in enumerate(zip(grids, stated, strict=True)):
        served = redshifts if shared else [redshifts[index]]
        if own is not None and all(epochs_differ(own, z, 0.01) for z in served):
            raise InputError(
                f"{grid.label}: is at z = {own:g}, and not {served[0]:g}; leave out the redshifts "
                "(--redshift) to use those that the files state"
            )
    return redshifts
