"""Filling density grids with halos, a slab at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from engine.errors import InputError
from engine.excursion_set.abundance import MINIHALOS, MeasuredFunction
from engine.excursion_set.calibration import Model
from engine.excursion_set.masses import DrawnHalos, MassTables
from engine.excursion_set.populate import DENSITIES, Populator, census_of
from engine.runtime.parallel import Advance, Progress, Tally, silent
from engine.workflows.halos.box_means import BoxMean, Comparison, explanations
from engine.workflows.halos.density import Densities
from engine.workflows.halos.models import HaloRecipe

Output = Literal["draw", "mean", "collapsed", "mass", "sources", "halos", "c2ray", "pyc2ray"]

GRIDS: tuple[Output, ...] = ("draw", "mean", "collapsed", "mass")
CATALOGUES: tuple[Output, ...] = ("halos", "pyc2ray")

_MOST_LISTED = 1e10  # halos in one catalogue, of 16 bytes each


@dataclass(frozen=True)
class Population:
    """What was made, and how its means compare with the global mass function."""

    bins: list[BoxMean]
    output: Output
    side: int
    cell_size: float
    seed: int
    out: Path | None
    files: list[Path]
    warnings: list[str]


@dataclass(frozen=True)
class Request:
    """Density grids, the model of their halos, and what to make of them."""

    densities: Densities
    recipe: HaloRecipe
    output: Output = "draw"
    seed: int = 0
    independent: bool = False

    def __post_init__(self) -> None:
        if self.output not in get_args(Output) or not 0 <= self.seed < 2**63:
            raise InputError(
                f"the output must be one of {', '.join(get_args(Output))}, and the seed from "
                "0 to 9e18"
            )
        redshifts = self.densities.redshifts
        if isinstance(self.recipe.mass_function, MeasuredFunction) and len(redshifts) > 1:
            raise InputError("a table of the mass function serves one redshift")
        for redshift, models in zip(redshifts, self.models, strict=True):
            abundance = self.recipe.abundance(redshift, self.densities.cell_size)
            if self.output in CATALOGUES:
                per_cell = sum(abundance.quadrature(models[i].masses)[1].sum() for i in self.wanted)
                _require_listable(per_cell * self.densities.side**3, redshift)

    @cached_property
    def models(self) -> list[list[Model]]:
        """Each bin's model at each redshift."""
        return [self.recipe.models(self.densities.cell_size, z) for z in self.densities.redshifts]

    @cached_property
    def wanted(self) -> list[int]:
        """The bins to write. Lists of sources leave out the default bins' dark minihalos."""
        bins = range(len(self.models[0]))
        if self.output in (*CATALOGUES, "c2ray") and not self.recipe.calibration:
            return [index for index in bins if self.models[0][index].masses.name != MINIHALOS]
        return list(bins)

    @property
    def names(self) -> list[str]:
        """Of the wanted bins."""
        return [self.models[0][index].masses.name for index in self.wanted]

    @property
    def shape(self) -> tuple[int, ...]:
        """Of all the values, where the output is one of `GRIDS`."""
        return len(self.models), len(self.wanted), *(self.densities.side,) * 3

    @property
    def kind(self) -> type:
        """The type of those values."""
        return np.uint32 if self.output == "draw" else np.float32

    def keys(self, index: int) -> list[int]:
        """The random key of each bin at one redshift: the same at all, unless `independent`."""
        entropy = np.random.SeedSequence([self.seed, 1 + index if self.independent else 0])
        return entropy.generate_state(len(self.models[index]), np.uint64).tolist()


def _require_listable(halos: float, redshift: float) -> None:
    if halos > _MOST_LISTED:
        raise InputError(
            f"at z = {redshift:g} the grid holds about {halos:.2g} halos, and a catalogue at most "
            f"{_MOST_LISTED:g}; raise the lowest mass edge, or ask for the mass in each cell"
        )


@dataclass(frozen=True)
class Slab:
    """Some planes of x, with the `values` (bins, C) of a grid or the counts of a list.

    The masses of its `halos` are drawn only if they are asked for.
    """

    planes: slice
    values: np.ndarray
    halos: DrawnHalos


Writer = Callable[[int, Iterator[Slab]], None]
"""Stores all the slabs of the redshift with this index."""


class _Epoch:
    """One grid at one redshift, and the sums over those of its slabs that have been filled."""

    def __init__(self, request: Request, index: int) -> None:
        self.request, self.keys = request, request.keys(index)
        self.density, self.redshift = (
            request.densities.each[index],
            request.densities.redshifts[index],
        )
        abundance = request.recipe.abundance(self.redshift, request.densities.cell_size)
        self.populator = Populator(abundance, request.models[index], self.density.top)
        self.tables = MassTables(abundance, request.models[index], self.density.top)
        self.census = np.zeros(len(DENSITIES), np.int64)
        self.totals, self.lightened = np.zeros(len(self.keys)), 0

    def slabs(self, advance: Advance) -> Iterator[Slab]:
        """Fill each slab in turn."""
        output, side = self.request.output, self.request.densities.side
        for planes, density in self.density.slabs():
            first = planes.start * side**2
            self.census += census_of(density)
            if output == "collapsed":
                values = self.populator.collapsed_fractions(density)
                self.totals += (values * density).sum(axis=1, dtype=float) / self.density.mean
            elif output == "mean":
                values = self.populator.means(density)
                self.totals += values.sum(axis=1, dtype=float)
            else:
                values = self.populator.draw(density, first, self.keys)
                self.totals += values.sum(axis=1, dtype=np.uint64)
            wanted, singly = self.request.wanted, output in CATALOGUES
            halos = DrawnHalos(self.tables, density, values, first, self.keys, wanted, singly)
            if output not in ("draw", "mean", "collapsed"):
                self.lightened += halos.lightened
            yield Slab(
                planes, halos.totals.astype(np.float32) if output == "mass" else values, halos
            )
            advance(planes.stop / side)

    def box_means(self) -> list[BoxMean]:
        """Of each wanted bin."""
        output, means = self.request.output, (self.totals / self.census.sum()).tolist()
        drawn = output not in ("mean", "collapsed")
        comparison = Comparison(self.populator, self.census, output == "collapsed", drawn)
        return [comparison.box_mean(index, means[index]) for index in self.request.wanted]

    def notes(self) -> Iterator[str]:
        """Where the cells' own mass was the limit."""
        if capped := self.populator.capped(self.census):
            yield (
                f"At z = {self.redshift:g} the halos are capped at the cell's mass in {capped} of "
                "the cells."
            )
        if self.lightened:
            yield (
                f"At z = {self.redshift:g} the halos in {self.lightened} of the cells drew more "
                "mass than the cell has, and were made lighter."
            )


def populate(request: Request, write: Writer, progress: Progress = silent) -> Population:
    """Check every grid, and then hand `write` the slabs of each redshift."""
    densities = request.densities
    densities.check()
    lightest = min(models[i].masses.low for models in request.models for i in request.wanted)
    tally = Tally(progress, "Populating", len(densities.each))
    rows: list[BoxMean] = []
    limits: list[str] = []
    for index in range(len(densities.each)):
        epoch = _Epoch(request, index)
        write(index, epoch.slabs(partial(tally.advance, index)))
        rows += epoch.box_means()
        limits += epoch.notes()
    notes = request.recipe.notes(densities.redshifts, lightest) + densities.notes
    notes += [*explanations(rows), *limits]
    return Population(
        rows, request.output, densities.side, densities.cell_size, request.seed, None, [], notes
    )
