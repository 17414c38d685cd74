"""The columns that `halos predict` tabulates, from the formulas of Ahn et al. 2015."""

import numpy as np

from engine.excursion_set import conditional, scatter, tophat
from engine.excursion_set.abundance import Abundance
from engine.excursion_set.model import Model


def by_mass(abundance: Abundance, mass: np.ndarray, delta: np.ndarray) -> dict[str, np.ndarray]:
    """The abundance of halos of masses (K,), Msun/h, in cells of overdensities (C,).

        1 + delta_h = (1 + delta) L,   dn/dlnM = (1 + delta_h) times the global one

    L is the Lagrangian excess, and dn/dlnM is in (h/Mpc)^3. The bias delta_h/delta is NaN at its
    pole, delta = 0. The columns broadcast to (C, K).
    """
    delta = delta[:, None]
    big_s, s = abundance.variance(mass), abundance.cell_variance(delta)
    lagrangian = np.exp(np.minimum(abundance.ln_lagrangian_excess(mass, delta), 600))
    eulerian = (1 + delta) * lagrangian
    b0, b1, b2 = abundance.taylor_coefficients(mass)
    return {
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


def by_bin(model: Model, mean: np.ndarray, fraction: np.ndarray) -> dict[str, np.ndarray]:
    """One bin's columns (C,), from its mean count [N] and collapsed fraction, both (C,).

    A cell is active if it holds a halo. A mean over active cells is the mean over all divided by
    P(N >= 1), and is NaN where no cell can be active.
    """
    active = scatter.active_fraction(mean, model.ratio(mean))
    occupied = np.where(active > 0, active, np.nan)
    return {
        "mean_count": mean,
        "variance": mean * model.ratio(mean),
        "collapsed_fraction": fraction,
        "active_fraction": active,
        "active_mean_count": mean / occupied,
        "active_collapsed_fraction": np.minimum(fraction / occupied, 1),
    }
