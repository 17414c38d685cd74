"""The model's abundance in cells of given overdensities."""

from collections.abc import Sequence

import numpy as np

from engine.errors import InputError
from engine.excursion_set import conditional, scatter, tophat
from engine.excursion_set.abundance import HEAVIEST, LIGHTEST, Abundance
from engine.excursion_set.model import Model, bin_means
from engine.workflows.halos.recipe import HaloRecipe, mass_scale
from engine.workflows.halos.results import Prediction

_MOST_ROWS = 10**6


def _by_mass(abundance: Abundance, mass: np.ndarray, delta: np.ndarray) -> list[dict[str, float]]:
    delta = delta[:, None]
    big_s, s = abundance.variance(mass), abundance.cell_variance(delta)
    lagrangian = np.exp(np.minimum(abundance.ln_lagrangian_excess(mass, delta), 600))
    eulerian, (b0, b1, b2) = (1 + delta) * lagrangian, abundance.taylor_coefficients(mass)
    columns = {
        "delta": delta,
        "mass": mass,
        "one_plus_delta_h": eulerian,
        "sigma_M_sq": big_s,
        "sigma_cell_sq": s,
        "delta_lin": tophat.linear_density(delta),
        "lagrangian": lagrangian,
        "dn_dlnM": abundance.number_density(mass) * eulerian,
        "f_coll_PS": conditional.collapsed_fraction(big_s, s, delta, abundance.threshold),
        "bias": (eulerian - 1) / np.where(delta == 0, np.nan, delta),
        "linear_bias": conditional.linear_bias(big_s, abundance.threshold),
        "b0": b0,
        "b1": b1,
        "b2": b2,
    }
    table = np.stack(np.broadcast_arrays(*columns.values()), axis=-1).reshape(-1, len(columns))
    return [dict(zip(columns, row, strict=True)) for row in table.tolist()]


def _by_bin(
    model: Model, delta: np.ndarray, mean: np.ndarray, fraction: np.ndarray
) -> list[dict[str, float | str]]:
    active = scatter.active_fraction(mean, model.ratio(mean))
    occupied = np.where(active > 0, active, np.nan)
    columns = {
        "delta": delta,
        "mean_count": mean,
        "variance": mean * model.ratio(mean),
        "collapsed_fraction": fraction,
        "active_fraction": active,
        "active_mean_count": mean / occupied,
        "active_collapsed_fraction": np.minimum(fraction / occupied, 1),
    }
    which: dict[str, float | str] = {
        "name": model.masses.name,
        "mass_low": model.masses.low,
        "mass_high": model.masses.high,
    }
    return [
        which | dict(zip(columns, row, strict=True))
        for row in np.transpose([*columns.values()]).tolist()
    ]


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
    if not all(-1e4 < x < tophat.TURNAROUND_LIMIT for x in linear_deltas):
        raise InputError(
            f"a linear overdensity must be below {tophat.TURNAROUND_LIMIT:.5f}, where a cell "
            "collapses"
        )
    delta = np.array(
        [*deltas, *tophat.nonlinear_density(np.array(linear_deltas))] or [-0.5, 0, 0.5, 1, 3], float
    )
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
    bins = [
        row
        for model, mean, fraction in zip(models, means, fractions, strict=True)
        for row in _by_bin(model, delta, mean, fraction)
    ]
    notes = recipe.notes([redshift], min(mass.min(), *(model.masses.low for model in models)))
    if excess.max() > 1.001:
        notes.append(
            f"The hybrid is not normalised: at delta = {delta[excess.argmax()]:g} it would put "
            f"{excess.max():.3g} times the cell's mass in halos. Wherever that exceeds 1, the bins "
            "are scaled down alike."
        )
    return Prediction(
        rows=_by_mass(abundance, mass, delta),
        bins=bins,
        redshift=redshift,
        cell_size=cell_size,
        cell_mass=abundance.mean_cell_mass,
        warnings=notes,
    )
