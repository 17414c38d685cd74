"""Filling density grids with halos, a slab at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from engine.atomic import replacing
from engine.errors import InputError, concerning
from engine.excursion_set.abundance import MeasuredFunction
from engine.excursion_set.populate import LARGEST_DENSITY, Populator
from engine.formats.grids import Grid, Writer, grid_writer
from engine.parallel import Progress, Tally, silent
from engine.workflows.halos.models import HaloRecipe

Convention = Literal["delta", "one-plus-delta", "density"]
Output = Literal["draw", "mean", "collapsed", "sources"]


@dataclass(frozen=True)
class BoxMean:
    """A bin's mean over the grid at one redshift, beside the mass function's. Nothing is rescaled.

    `mean` is in halos per cell, or for collapsed fractions the mass fraction of the whole grid.
    """

    redshift: float
    name: str
    masses: tuple[float, float]
    mean: float
    mass_function: float
    ratio: float


@dataclass(frozen=True)
class Population:
    """What was made, and how its means compare with the global mass function."""

    bins: list[BoxMean]
    output: Output
    side: int
    cell_size: float
    seed: int
    out: Path | None
    warnings: list[str]


@dataclass(frozen=True)
class Request:
    """Grids of one side with their redshifts, what they hold, and what to make of them."""

    grids: Sequence[Grid]
    redshifts: Sequence[float]
    holds: Convention | None
    cell_size: float
    output: Output = "draw"
    seed: int = 0
    independent: bool = False

    def __post_init__(self) -> None:
        if self.holds not in get_args(Convention):
            raise InputError(
                "say what the grid holds (--holds): delta, the overdensity; one-plus-delta; or "
                "density, in any unit, to be divided by its own mean"
            )
        if self.output not in get_args(Output) or self.seed < 0:
            raise InputError(
                f"the output must be one of {', '.join(get_args(Output))}, and the seed not "
                "negative"
            )
        if not len(self.grids) == len(self.redshifts) == len({f"{z:g}" for z in self.redshifts}):
            raise InputError(
                "give each grid a redshift (--redshift) of its own, or one grid for them all"
            )
        if len({grid.side for grid in self.grids}) != 1:
            raise InputError("the grids must all have the same number of cells")

    def keys(self, index: int, bins: int) -> list[int]:
        """The random key of each bin at one redshift: the same at all, unless `independent`."""
        entropy = [self.seed, 1 + index if self.independent else 0]
        return np.random.SeedSequence(entropy).generate_state(bins, np.uint64).tolist()


def _scaling(grid: Grid, holds: Convention | None) -> tuple[float, float, float, float]:
    """Check a grid. Returns the offset and factor that give 1 + delta, and its mean and maximum."""
    stats = np.array(
        [(values.min(), values.max(), values.sum(dtype=float)) for _, values in grid.slabs()], float
    )
    low, high, mean = stats[:, 0].min(), stats[:, 1].max(), stats[:, 2].sum() / grid.side**3
    offset, factor = float(holds == "delta"), 1 / mean if holds == "density" and mean > 0 else 1.0
    if not np.isfinite(stats).all():
        raise InputError("the grid holds NaN or infinity")
    if low + offset < -1e-6 * offset or high + offset <= 0:
        hint = "" if holds == "delta" else " (if it is an overdensity, say --holds delta)"
        raise InputError(
            f"the grid holds {low:.4g}, which as {holds} is a negative density or none{hint}"
        )
    if (high + offset) * factor > LARGEST_DENSITY:
        raise InputError(
            f"as {holds} the grid reaches {(high + offset) * factor:.3g} times the mean density; "
            "check --holds and its type"
        )
    if low < high and (
        (holds == "delta" and low >= 0 and abs(mean - 1) < 0.02)
        or not 0.05 < (mean + offset) * factor < 20
    ):
        raise InputError(
            f"the grid has mean {mean:.4g} and minimum {low:.3g}, so it does not hold {holds}; "
            "check --holds"
        )
    return offset, factor, (mean + offset) * factor, (high + offset) * factor


@contextmanager
def _source_list(path: Path, request: Request, names: list[str]) -> Iterator[Writer]:
    """A text table with a row for each cell that holds halos: (bins + bins, cells) values."""
    side, labels = request.grids[0].side, [name.replace(" ", "_") for name in names]
    with replacing(path) as draft, draft.open("w") as file:
        file.write(
            f"# Cells of {request.cell_size:g} comoving Mpc/h, numbered from 0; masses in Msun/h\n"
        )
        file.write(
            " ".join(["# redshift i j k", *(f"{kind}_{name}" for kind in "NM" for name in labels)])
            + "\n"
        )

        def write(index: int, planes: slice, values: np.ndarray) -> None:
            occupied = np.flatnonzero(values[: len(names)].any(axis=0))
            cells = np.unravel_index(occupied + planes.start * side**2, (side,) * 3)
            form = " ".join(
                [
                    f"{request.redshifts[index]:g}",
                    *["%d"] * (3 + len(names)),
                    *["%.6e"] * len(names),
                ]
            )
            rows = np.vstack([cells, values[:, occupied]]).T
            for start in range(0, len(rows), 10_000):
                block = rows[start : start + 10_000]
                file.write(f"{form}\n" * len(block) % tuple(block.ravel().tolist()))

        yield write


def populate(
    request: Request, recipe: HaloRecipe, write: Writer, progress: Progress = silent
) -> Population:
    """Hand `write` each slab's values for each bin."""
    if isinstance(recipe.mass_function, MeasuredFunction) and len(request.redshifts) > 1:
        raise InputError("a table of the mass function serves one redshift")
    side, models = request.grids[0].side, recipe.models(request.cell_size)
    abundances = [recipe.abundance(z, request.cell_size) for z in request.redshifts]
    scalings = {}
    for grid in dict.fromkeys(request.grids):
        with concerning(grid.label):
            scalings[grid] = _scaling(grid, request.holds)
    tally, rows = Tally(progress, "Populating", len(abundances)), []
    notes = recipe.notes(request.redshifts, min(model.masses.low for model in models))
    for index, (grid, abundance) in enumerate(zip(request.grids, abundances, strict=True)):
        offset, factor, mean_density, top = scalings[grid]
        populator, totals, capped = Populator(abundance, models, top), np.zeros(len(models)), 0
        for planes, density in grid.slabs():
            density += np.float32(offset)
            density *= np.float32(factor)
            if request.output == "collapsed":
                values = populator.collapsed_fractions(density)
                totals += (values * density).sum(axis=1, dtype=float) / mean_density
            else:
                first, keys = planes.start * side**2, request.keys(index, len(models))
                values = (
                    populator.means(density)
                    if request.output == "mean"
                    else populator.draw(density, first, keys)
                )
                totals += values.sum(axis=1, dtype=float if request.output == "mean" else np.uint64)
            if request.output == "sources":
                values = np.vstack([values, values * populator.halo_masses(density)])
            capped += populator.capped(density)
            write(index, planes, values)
            tally.advance(index, planes.stop / side)
        for model, mean in zip(models, totals / side**3, strict=True):
            mass, counts = abundance.quadrature(model.masses)
            expected = (
                counts @ mass / abundance.mean_cell_mass
                if request.output == "collapsed"
                else counts.sum()
            )
            limits = model.masses.low, model.masses.high
            rows.append(
                BoxMean(
                    abundance.redshift,
                    model.masses.name,
                    limits,
                    mean,
                    expected,
                    mean / max(expected, 1e-300),
                )
            )
        notes += _notes(abundance.redshift, mean_density, capped)
    if len(scalings) < len(request.redshifts):
        notes.append("One grid serves several redshifts as it is: its density is not evolved.")
    return Population(rows, request.output, side, request.cell_size, request.seed, None, notes)


def _notes(redshift: float, mean_density: float, capped: int) -> Iterator[str]:
    if abs(mean_density - 1) > 0.02:
        yield f"At z = {redshift:g} the grid has {mean_density:.3g} times the mean density."
    if capped:
        yield f"At z = {redshift:g} the halos of {capped} cells are capped at the cell's mass."


@contextmanager
def writer_for(path: Path, request: Request, recipe: HaloRecipe) -> Iterator[Writer]:
    """A source list, or grids in HDF5 or .npy, which appears only when it is whole."""
    if any(Path(str(grid.label)).resolve() == path.resolve() for grid in request.grids):
        raise InputError(f"{path}: is the density grid itself; choose another --out")
    models = recipe.models(request.cell_size)
    names = [model.masses.name for model in models]
    attributes = {
        "holds": request.output,
        "cell_size": request.cell_size,
        "seed": request.seed,
        "bins": names,
        "masses_in_Msun_over_h": [[model.masses.low, model.masses.high] for model in models],
    }
    kind = np.uint32 if request.output == "draw" else np.float32
    with (
        _source_list(path, request, names)
        if request.output == "sources"
        else grid_writer(
            path, list(request.redshifts), names, request.grids[0].side, kind, attributes
        )
    ) as write:
        yield write
