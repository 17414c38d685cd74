"""The Python API for halos in cubic cells: what `biastui halos` does, on data in memory.

Each function takes the model as further keyword arguments: `mass_function` (a name, a table's path,
or a pair of arrays), `mass_edges` (masses, or virial temperatures such as "1e4K"), `mass_unit`,
`mu`, `calibration` (a path, or a result's), `beta`, `variance_ratio` and `evolving_threshold`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from biastui.api.arguments import checked, numbers_in
from biastui.api.fields import FieldLike, agreed, as_field
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.data import Halos
from engine.errors import InputError, concerning
from engine.formats.calibration import Calibration
from engine.formats.halo_writers import Output
from engine.formats.meshes.densities import Convention
from engine.formats.source import Source, agreed_cosmology, merged_cosmology
from engine.runtime.outputs import protecting
from engine.study.validation import Setting
from engine.workflows.halos import measure, populate, predict
from engine.workflows.halos.recipe import HaloRecipe, recipe_for
from engine.workflows.halos.results import HaloResult, Population, Prediction
from engine.workflows.linear_theory import present_day_theory

GridLike = np.ndarray | Path | str


def _recipe(
    cosmology: Cosmology | None,
    power: LinearPower | Path | None,
    model: Mapping[str, Any],
    sources: Sequence[Source] = (),
    of_fields: Mapping[str, float] | None = None,
) -> HaloRecipe:
    """The recipe for a function's arguments, and the cosmology of its files or fields."""
    with concerning("a file that was read"):
        stated = merged_cosmology(asdict(cosmology) if cosmology else {}, of_fields or {})
    theory = present_day_theory(agreed_cosmology(stated, sources), power)
    return checked(recipe_for)(theory, **model)


def predict_halos(
    *,
    cell_size: float,
    redshift: float | None = None,
    masses: ArrayLike = (),
    deltas: ArrayLike = (),
    linear_deltas: ArrayLike = (),
    cosmology: Cosmology | None = None,
    power: LinearPower | Path | None = None,
    **model: Setting | Calibration,
) -> Prediction:
    """The abundance of halos, by mass and by bin, in cubes of side `cell_size`, comoving Mpc/h."""
    return predict.predict_halos(
        _recipe(cosmology, power, model),
        cell_size,
        redshift,
        masses=numbers_in(masses),
        deltas=numbers_in(deltas),
        linear_deltas=numbers_in(linear_deltas),
    )


def measure_halos(
    matter: FieldLike,
    halos: Halos,
    *,
    box: float,
    redshift: float,
    cells: ArrayLike,
    sub_cells: int = 25,
    cosmology: Cosmology | None = None,
    power: LinearPower | Path | None = None,
    **model: Setting | Calibration,
) -> HaloResult:
    """Counts of halos against the density, in `cells`^3 cubes. The result has a `calibration`."""
    if not isinstance(halos, Halos):
        raise InputError("`halos` must be Halos(positions, masses)")
    inputs = measure.HaloInputs(as_field(matter), halos, box, redshift)
    stated = agreed(box, redshift, {}, [matter, halos])
    recipe = _recipe(cosmology, power, model, of_fields=stated.cosmology)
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
    cosmology: Cosmology | None = None,
    power: LinearPower | Path | None = None,
    **model: Setting | Calibration,
) -> tuple[np.ndarray | list[Halos] | None, Population]:
    """The halos of one cubic grid, or of one at each redshift, and a report.

    A grid is an array or a file, which `order`, `raw`, `skip`, `dataset` and `length_unit` may
    describe. The outputs "draw", "mean", "collapsed" and "mass" are returned as an array
    (redshifts, bins, n, n, n), and "halos" as `Halos` for each redshift. Given `out`, any output
    is written there as the command writes it, and None is returned in its place.
    """
    keys = {key: model.pop(key, None) for key in populate.GRID_KEYS} | {"holds": holds}
    with protecting(overwrite):
        densities = populate.open_densities(
            _listed(grids),
            keys,
            redshifts=np.ravel(redshifts).astype(float).tolist(),
            cell_size=cell_size,
            box=box,
            h=cosmology.h if cosmology else None,
        )
        recipe = _recipe(cosmology, power, model, densities.sources)
        request = populate.Request(densities, recipe, output, seed, independent)
        if out is not None:
            return None, populate.populate_files(request, Path(out), n_box)
    return populate.populate_memory(request)


def _listed(grids: GridLike | Sequence[GridLike]) -> list[Path | np.ndarray]:
    """One grid or several, as a list."""
    if isinstance(grids, Path | str):
        return [Path(grids)]
    if not isinstance(grids, Sequence | np.ndarray):
        raise InputError("give each grid as an array, such as a mesh's `values`, or as a path")
    if len(grids) and not isinstance(grids[0], Path | str) and np.ndim(grids[0]) < 3:
        return [np.asarray(grids)]
    return [Path(grid) if isinstance(grid, Path | str) else np.asarray(grid) for grid in grids]
