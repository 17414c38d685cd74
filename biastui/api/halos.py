"""The Python API for halos in cubic cells: what `biastui halos` does, on data in memory.

Each function takes the model as keyword arguments: `cosmology`, `power`, `mass_function` (a name,
a table's path, or a pair of arrays), `mass_edges` (masses, or virial temperatures such as "1e4K"),
`mass_unit`, `mu`, `calibration` (a path, or a result's), `beta`, `variance_ratio` and
`evolving_threshold`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from biastui.api.arguments import checked
from biastui.api.arrays import FieldLike, as_field
from biastui.api.stated import agreed
from biastui.api.theory import require_linear_today
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.cosmology.theory import Theory
from engine.data import Halos
from engine.errors import InputError, concerning
from engine.excursion_set.mass_bins import EdgeLike
from engine.formats.calibration import Calibration, load_calibration
from engine.formats.meshes.densities import Convention
from engine.formats.populations import GRIDS, Output
from engine.formats.source import Source, agreed_cosmology, merged_cosmology
from engine.runtime.outputs import protecting
from engine.runtime.parallel import require_memory
from engine.workflows.halos import measure, populate, predict
from engine.workflows.halos.inputs import HaloInputs
from engine.workflows.halos.populate import GRID_KEYS, open_densities, populate_files
from engine.workflows.halos.recipe import HaloRecipe, mass_function_of
from engine.workflows.halos.results import HaloResult, Population, Prediction
from engine.workflows.linear_theory import theory_of

GridLike = np.ndarray | Path | str


@checked
def recipe_for(
    theory: Theory,
    *,
    mass_function: str | Path | tuple[ArrayLike, ArrayLike] | None = None,
    mass_edges: Sequence[EdgeLike] | None = None,
    mass_unit: str = "Msun/h",
    calibration: Calibration | Path | str | None = None,
    beta: float | None = None,
    variance_ratio: float | None = None,
    evolving_threshold: bool = False,
    mu: float | None = None,
) -> HaloRecipe:
    """The model that these arguments stand for."""
    function = mass_function_of(mass_function, theory.cosmology.h) if mass_function else None
    if isinstance(calibration, str | Path):
        calibration = load_calibration(Path(calibration))
    edges = () if mass_edges is None else np.ravel(mass_edges).tolist()
    return HaloRecipe(
        theory,
        function,
        edges,
        mass_unit,
        calibration,
        beta,
        variance_ratio,
        evolving_threshold,
        mu,
    )


@checked
def theory_with(
    stated: Mapping[str, float], power: LinearPower | Path | None, sources: Sequence[Source]
) -> Theory:
    """The theory for the parameters that the user and any files state."""
    theory = theory_of(agreed_cosmology(stated, sources), power)
    require_linear_today(theory, power)
    return theory


def _recipe(
    model: Mapping[str, Any],
    sources: Sequence[Source] = (),
    of_fields: Mapping[str, float] | None = None,
) -> HaloRecipe:
    """The recipe for a function's keyword arguments, and the cosmology of its files or fields."""
    options = dict(model)
    cosmology, power = options.pop("cosmology", None), options.pop("power", None)
    if not isinstance(cosmology, Cosmology | None):
        raise InputError(f"`cosmology` must be a Cosmology, not {cosmology!r:.60}")
    with concerning("a file that was read"):
        stated = merged_cosmology(asdict(cosmology) if cosmology else {}, of_fields or {})
    return recipe_for(theory_with(stated, power, sources), **options)


def predict_halos(
    *,
    cell_size: float,
    redshift: float | None = None,
    masses: ArrayLike = (),
    deltas: ArrayLike = (),
    linear_deltas: ArrayLike = (),
    **model: Any,
) -> Prediction:
    """The abundance of halos, by mass and by bin, in cubes of side `cell_size`, comoving Mpc/h."""
    cells = {"masses": masses, "deltas": deltas, "linear_deltas": linear_deltas}
    return predict.predict_halos(
        _recipe(model), cell_size, redshift, **{k: np.ravel(v).tolist() for k, v in cells.items()}
    )


def measure_halos(
    matter: FieldLike,
    halos: Halos,
    *,
    box: float,
    redshift: float,
    cells: ArrayLike,
    sub_cells: int = 25,
    **model: Any,
) -> HaloResult:
    """Counts of halos against the density, in `cells`^3 cubes. The result has a `calibration`."""
    if not isinstance(halos, Halos):
        raise InputError("`halos` must be Halos(positions, masses)")
    inputs = HaloInputs(as_field(matter), halos, box, redshift)
    recipe = _recipe(model, of_fields=agreed(box, redshift, {}, [matter, halos]).cosmology)
    return measure.measure_halos(inputs, recipe, np.ravel(cells).tolist(), sub_cells)


def populate_halos(
    grids: GridLike | Sequence[GridLike],
    *,
    holds: Convention | None = None,
    cell_size: float | None = None,
    box: float | None = None,
    redshifts: ArrayLike = (),
    output: Output = "draw",
    seed: int = 0,
    independent: bool = False,
    out: Path | str | None = None,
    n_box: int | None = None,
    overwrite: bool = False,
    **model: Any,
) -> tuple[np.ndarray | list[Halos] | None, Population]:
    """The halos of one cubic grid, or of one at each redshift, and a report.

    A grid is an array or a file, which `order`, `raw`, `skip`, `dataset` and `length_unit` may
    describe. The outputs "draw", "mean", "collapsed" and "mass" are returned as an array
    (redshifts, bins, n, n, n), and "halos" as `Halos` for each redshift. Given `out`, any output
    is written there as the command writes it, and None is returned in its place.
    """
    keys = {key: model.pop(key, None) for key in GRID_KEYS} | {"holds": holds}
    with protecting(overwrite):
        densities = open_densities(
            _listed(grids),
            keys,
            redshifts=np.ravel(redshifts).astype(float).tolist(),
            cell_size=cell_size,
            box=box,
            h=getattr(model.get("cosmology"), "h", None),
        )
        recipe = _recipe(model, densities.sources)
        request = populate.Request(densities, recipe, output, seed, independent)
        if out is not None:
            return None, populate_files(request, Path(out), n_box)
    if output == "halos":
        return _catalogues(request)
    if output not in GRIDS:
        raise InputError(f'{output} is written to files, so give `out`; in memory, ask for "halos"')
    values: np.ndarray = np.empty(request.contents.shape, request.contents.dtype)

    def write(index: int, slabs: Iterator[populate.Slab]) -> None:
        for slab in slabs:
            values[index, :, slab.planes] = slab.values.reshape(
                len(slab.values), -1, *request.contents.shape[-2:]
            )

    return values, populate.populate(request, write)


def _listed(grids: GridLike | Sequence[GridLike]) -> list[Path | np.ndarray]:
    if isinstance(grids, Path | str):
        return [Path(grids)]
    if not isinstance(grids, Sequence | np.ndarray):
        raise InputError("give each grid as an array, such as a mesh's `values`, or as a path")
    if len(grids) and not isinstance(grids[0], Path | str) and np.ndim(grids[0]) < 3:
        return [np.asarray(grids)]
    return [Path(grid) if isinstance(grid, Path | str) else np.asarray(grid) for grid in grids]


def _catalogues(request: populate.Request) -> tuple[list[Halos], Population]:
    catalogues = []

    def write(_: int, slabs: Iterator[populate.Slab]) -> None:
        parts = [Halos(np.empty((0, 3)), np.empty(0))]
        for slab in slabs:
            count = sum(len(part.masses) for part in parts) + slab.values[request.wanted].sum(
                dtype=float
            )
            require_memory(64 * count, "this catalogue", "give `out`, to write it to a file")
            parts += slab.halos.catalogue(request.densities.side)
        positions, masses = [part.positions for part in parts], [part.masses for part in parts]
        catalogues.append(Halos(np.concatenate(positions), np.concatenate(masses)))

    return catalogues, populate.populate(request, write)
