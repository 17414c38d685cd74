"""`halos populate`: filling density grids with halos, into files or into memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import get_args

import numpy as np

from engine.data import Halos
from engine.errors import InputError
from engine.excursion_set.abundance import MeasuredFunction
from engine.excursion_set.box_means import BoxMean, explanations
from engine.excursion_set.draw_masses import HaloTables
from engine.excursion_set.filling import Filling, Quantity, Slab
from engine.excursion_set.mass_bins import MINIHALOS
from engine.excursion_set.model import Model
from engine.formats.halo_writers import GRIDS, Contents, Epochs, Output, destination_of
from engine.formats.keys import keys_describing
from engine.formats.meshes.densities import Densities, read_densities
from engine.runtime.parallel import Progress, Tally, require_memory, silent
from engine.study.validation import hints_of
from engine.workflows.halos.recipe import HaloRecipe
from engine.workflows.halos.results import Population

GRID_KEYS = (*keys_describing("mesh"), "length_unit")

_MOST_LISTED = 1e10  # halos in one catalogue, of 16 bytes each


def open_densities(
    grids: Sequence[Path | np.ndarray],
    keys: Mapping[str, object],
    *,
    redshifts: Sequence[float] = (),
    cell_size: float | None = None,
    box: float | None = None,
    h: float | None = None,
) -> Densities:
    """Open the files or arrays that some source `keys` describe. Sizes are comoving Mpc/h."""
    given = {key: value for key, value in keys.items() if value is not None}
    if foreign := [key for key in given if key not in GRID_KEYS]:
        raise InputError(f"`{foreign[0]}` describes a table or a snapshot, and not a grid")
    holds = str(given.pop("holds", "")).lower()
    hints = replace(hints_of(given), box=box, h=h, role="matter")
    return read_densities(grids, hints, holds, redshifts, cell_size)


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
        redshifts, side = self.densities.redshifts, self.densities.side
        if isinstance(self.recipe.mass_function, MeasuredFunction) and len(redshifts) > 1:
            raise InputError("a table of the mass function serves one redshift")
        for redshift, models in zip(redshifts, self.models, strict=True):
            abundance = self.recipe.abundance(redshift, self.densities.cell_size)
            per_cell = sum(abundance.mean_count(models[i].masses) for i in self.wanted)
            if self.quantity == "halos" and (halos := per_cell * side**3) > _MOST_LISTED:
                raise InputError(
                    f"at z = {redshift:g} the grid holds about {halos:.2g} halos, and a catalogue "
                    f"at most {_MOST_LISTED:g}; raise the lowest mass edge, or ask for the mass in "
                    "each cell"
                )

    @property
    def quantity(self) -> Quantity:
        """What the output is made from."""
        if self.output == "sources" or self.output == "c2ray":
            return "mass"
        return "halos" if self.output == "pyc2ray" else self.output

    @cached_property
    def models(self) -> list[list[Model]]:
        """Each bin's model at each redshift."""
        return [self.recipe.models(self.densities.cell_size, z) for z in self.densities.redshifts]

    @cached_property
    def wanted(self) -> list[int]:
        """The bins to write. Lists of sources leave out the default bins' dark minihalos."""
        bins = range(len(self.models[0]))
        if self.output in ("halos", "c2ray", "pyc2ray") and not self.recipe.calibration:
            return [index for index in bins if self.models[0][index].masses.name != MINIHALOS]
        return list(bins)

    @cached_property
    def contents(self) -> Contents:
        """What a file of the result holds, and what it records of the model."""
        recipe, function = self.recipe, self.recipe.mass_function
        model: dict[str, object] = {
            **asdict(recipe.cosmology),
            "linear_spectrum": recipe.spectrum_origin,
            "mass_function": "table" if isinstance(function, MeasuredFunction) else function,
            "calibrated": recipe.calibration is not None,
        }
        if recipe.spectrum_origin != "CAMB" and not recipe.cosmology.m_nu:
            model["sigma8"] = recipe.power.sigma8
        return Contents(
            output=self.output,
            densities=self.densities,
            bins=[[models[index].masses for index in self.wanted] for models in self.models],
            cosmology=recipe.cosmology,
            model=model,
            seed=self.seed,
        )

    def filling(self, index: int) -> Filling:
        """The grid at the redshift with this index, ready to be filled.

        Every redshift has the same random keys, unless they are to be `independent`.
        """
        densities, models = self.densities, self.models[index]
        abundance = self.recipe.abundance(densities.redshifts[index], densities.cell_size)
        entropy = np.random.SeedSequence([self.seed, 1 + index if self.independent else 0])
        keys, top = entropy.generate_state(len(models), np.uint64), densities.each[index].top
        singly = self.quantity == "halos"
        return Filling(HaloTables(abundance, models, top, keys, self.wanted, singly), self.quantity)


def populate(
    request: Request, write: Callable[[Epochs], None], progress: Progress = silent
) -> Population:
    """Check every grid, and then fill each slab as `write` asks for it."""
    densities = request.densities
    densities.check()
    lightest = min(each.low for bins in request.contents.bins for each in bins)
    notes = request.recipe.notes(densities.redshifts, lightest) + densities.notes
    tally = Tally(progress, "Populating", len(densities.each))
    rows: list[BoxMean] = []
    limits: list[str] = []

    def slabs(index: int) -> Iterator[Slab]:
        grid, filling = densities.each[index], request.filling(index)
        for planes, density in grid.slabs():
            yield filling.fill(planes, density)
            tally.advance(index, planes.stop / densities.side)
        rows.extend(filling.comparison.box_mean(each, grid.mean) for each in request.wanted)
        limits.extend(filling.notes())

    write(map(slabs, range(len(densities.each))))
    return Population(
        bins=rows,
        output=request.output,
        side=densities.side,
        cell_size=densities.cell_size,
        seed=request.seed,
        warnings=[*notes, *explanations(rows), *limits],
    )


def populate_files(
    request: Request, out: Path, n_box: int | None = None, progress: Progress = silent
) -> Population:
    """Populate the grids into files; `destination_of` explains `out` and `n_box`."""
    destination = destination_of(out, request.contents, n_box)
    result = populate(request, destination.write, progress)
    notes = result.warnings + destination.notes
    return replace(result, out=out, files=destination.files, warnings=notes)


def populate_memory(request: Request) -> tuple[np.ndarray | list[Halos], Population]:
    """Populate the grids into an array (redshifts, bins, n, n, n), or `Halos` for each redshift."""
    if request.output == "halos":
        catalogues: list[Halos] = []
        listed = partial(_catalogue, request)
        return catalogues, populate(request, lambda epochs: catalogues.extend(map(listed, epochs)))
    if request.output not in GRIDS:
        raise InputError(
            f'{request.output} is written to files, so give `out`; in memory, ask for "halos"'
        )
    values: np.ndarray = np.empty(request.contents.shape, request.contents.dtype)

    def write(epochs: Epochs) -> None:
        for grids, slabs in zip(values, epochs, strict=True):
            for slab in slabs:
                grids[:, slab.planes] = slab.values.reshape(len(grids), -1, *grids.shape[2:])

    return values, populate(request, write)


def _catalogue(request: Request, slabs: Iterator[Slab]) -> Halos:
    """The halos of one redshift. It stops before the slab that would exhaust the memory."""
    parts = [Halos(np.empty((0, 3)), np.empty(0))]
    for slab in slabs:
        listed = sum(len(part.masses) for part in parts)
        count = listed + slab.values[request.wanted].sum(dtype=float)
        require_memory(64 * count, "this catalogue", "give `out`, to write it to a file")
        parts += slab.halos.catalogue(request.densities.side)
    positions, masses = [part.positions for part in parts], [part.masses for part in parts]
    return Halos(np.concatenate(positions), np.concatenate(masses))
