"""`halos predict`: the model's abundance in cells of given overdensities."""

from collections.abc import Sequence

import numpy as np

from engine.errors import InputError
from engine.excursion_set import prediction, tophat
from engine.excursion_set.mass_bins import HEAVIEST, LIGHTEST
from engine.excursion_set.model import bin_means
from engine.workflows.halos.recipe import HaloRecipe, mass_scale
from engine.workflows.halos.results import Prediction

_MOST_ROWS = 10**6


def _rows(columns: dict[str, np.ndarray]) -> list[dict[str, float]]:
    """One row for each element of some columns that broadcast together."""
    table = np.stack(np.broadcast_arrays(*columns.values()), axis=-1).reshape(-1, len(columns))
    return [dict(zip(columns, row, strict=True)) for row in table.tolist()]


def predict_halos(
    recipe: HaloRecipe,
    cell_size: float,
    redshift: float | None = None,
    *,
    masses: Sequence[float] = (),
    deltas: Sequence[float] = (),
    linear_deltas: Sequence[float] = (),
) -> Prediction:
    """The abundance by mass and by bin. Cells may be given by their real or linear overdensity."""
    if redshift is None:
        redshift = recipe.stated_redshift or 0.0
    abundance, models = recipe.abundance(redshift, cell_size), recipe.models(cell_size, redshift)
    if not all(-1e4 < x < tophat.COLLAPSE_LIMIT for x in linear_deltas):
        raise InputError(
            f"a linear overdensity must be below {tophat.COLLAPSE_LIMIT:.5f}, where a cell "
            "collapses"
        )
    given = [*deltas, *tophat.nonlinear_density(np.array(linear_deltas))]
    delta = np.array(given or [-0.5, 0, 0.5, 1, 3], float)
    mass = np.array(masses, float) * mass_scale(recipe.mass_unit, recipe.cosmology.h)
    mass = mass if len(mass) else np.array([model.masses.low for model in models])
    if not (np.isfinite(delta) & (delta >= -1)).all():
        raise InputError(
            "overdensities must be finite and at least -1; delta is the density over its mean, "
            "less 1"
        )
    if not ((mass >= LIGHTEST) & (mass <= HEAVIEST)).all():
        raise InputError(
            f"masses must lie between {LIGHTEST:g} and {HEAVIEST:g} Msun/h (not logarithms)"
        )
    if len(delta) * max(len(mass), 100) > _MOST_ROWS:
        raise InputError("that is too many rows; for a grid of cells use `biastui halos populate`")
    means, fractions, excess = bin_means(abundance, models, delta)
    bins: list[dict[str, float | str]] = []
    for model, mean, fraction in zip(models, means, fractions, strict=True):
        low, high = model.masses.low, model.masses.high
        for row in _rows({"delta": delta} | prediction.by_bin(model, mean, fraction)):
            bins.append({"name": model.masses.name, "mass_low": low, "mass_high": high, **row})
    notes = recipe.notes([redshift], min(mass.min(), *(model.masses.low for model in models)))
    if excess.max() > 1.001:
        notes.append(
            f"The hybrid is not normalised: at delta = {delta[excess.argmax()]:g} it would put "
            f"{excess.max():.3g} times the cell's mass in halos. Wherever that exceeds 1, the bins "
            "are scaled down alike."
        )
    return Prediction(
        rows=_rows(prediction.by_mass(abundance, mass, delta)),
        bins=bins,
        redshift=redshift,
        cell_size=cell_size,
        cell_mass=abundance.mean_cell_mass,
        warnings=notes,
    )
