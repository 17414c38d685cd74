"""The Python API for halos in cubic cells: what `biastui halos` does, on data in memory.

Each function takes the model as keyword arguments: `cosmology`, `power`, `mass_function` (a name,
a table's path, or a pair of arrays), `mass_edges`, `mass_unit`, `calibration` (a path, or a
result's), `beta`, `variance_ratio` and `evolving_threshold`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from biastui.arrays import FieldLike, as_field
from biastui.theory import theory_for
from engine.data import Halos
from engine.errors import InputError
from engine.excursion_set.abundance import MeasuredFunction
from engine.formats.grids import Grid
from engine.formats.meshes import require_cubic
from engine.workflows.halos import measure, populate, predict
from engine.workflows.halos.calibration import load_calibration
from engine.workflows.halos.models import HaloRecipe, mass_function_of
from engine.workflows.theory import Theory


def recipe_for(
    theory: Theory, mass_function: Any = None, calibration: Any = None, **options: Any
) -> HaloRecipe:
    """The model that these arguments stand for."""
    if isinstance(mass_function, tuple):
        mass_function = MeasuredFunction(*map(np.asarray, mass_function))
    if isinstance(calibration, str | Path):
        calibration = load_calibration(Path(calibration))
    return HaloRecipe(
        theory,
        mass_function and mass_function_of(mass_function),
        calibration=calibration,
        **options,
    )


def _recipe(cosmology: Any = None, power: Any = None, **options: Any) -> HaloRecipe:
    return recipe_for(theory_for(cosmology, power), **options)


def predict_halos(
    *,
    cell_size: float,
    redshift: float = 0.0,
    masses: ArrayLike = (),
    deltas: ArrayLike = (),
    linear_deltas: ArrayLike = (),
    **model: Any,
) -> predict.Prediction:
    """The abundance of halos, by mass and by bin, in cubes of side `cell_size`, comoving Mpc/h."""
    cells = {"masses": masses, "deltas": deltas, "linear_deltas": linear_deltas}
    return predict.predict_halos(
        _recipe(**model), cell_size, redshift, **{k: np.ravel(v).tolist() for k, v in cells.items()}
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
) -> measure.HaloResult:
    """Counts of halos against the density, in `cells`^3 cubes. The result has a `calibration`."""
    if not isinstance(halos, Halos):
        raise InputError("`halos` must be Halos(positions, masses)")
    inputs = measure.HaloInputs(as_field(matter), halos, box, redshift)
    return measure.measure_halos(inputs, _recipe(**model), np.ravel(cells).tolist(), sub_cells)


def populate_halos(
    grids: np.ndarray | Sequence[np.ndarray],
    *,
    holds: populate.Convention,
    cell_size: float,
    redshifts: ArrayLike,
    output: populate.Output = "draw",
    seed: int = 0,
    independent: bool = False,
    **model: Any,
) -> tuple[np.ndarray, populate.Population]:
    """Values (redshifts, bins, n, n, n) for one cubic grid or one at each redshift, and a report.

    `output` is "draw", "mean" or "collapsed".
    """
    times, recipe = np.ravel(redshifts).astype(float).tolist(), _recipe(**model)
    arrays = [grids] if np.ndim(grids[0]) < 3 else list(grids)
    wrapped = [
        Grid(require_cubic(each), each.__getitem__, "the grid") for each in map(np.asarray, arrays)
    ]
    if output == "sources":
        raise InputError('in memory, ask for output="draw" and take its nonzero cells')
    request = populate.Request(
        wrapped * (len(times) if len(wrapped) == 1 else 1),
        times,
        holds,
        cell_size,
        output,
        seed,
        independent,
    )
    shape = len(times), len(recipe.models(cell_size)), *[wrapped[0].side] * 3
    values = np.empty(shape, np.uint32 if output == "draw" else np.float32)

    def write(index: int, planes: slice, slab: np.ndarray) -> None:
        values[index, :, planes] = slab.reshape(len(slab), -1, *shape[-2:])

    return values, populate.populate(request, recipe, write)
