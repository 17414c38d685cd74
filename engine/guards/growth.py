"""Fields in the wrong role: matter, initial conditions or halos that gravity does not relate."""

from dataclasses import replace

import numpy as np

from engine.data import Modes
from engine.errors import InputError
from engine.guards.displacement import displacement_of, require_in_place
from engine.guards.paired_modes import pair_of

_MOST_EXCESS = 3.0  # Planck's spectrum would need a sigma8 of 1.4
_COHERENT = 0.8  # the correlation above which a band of modes has grown almost linearly
_UNEVEN = 1.35  # such bands' growth differs by up to 1.2 in simulated boxes of 1 to 2000 Mpc/h
_LATTICE_GROWTH = 2.0  # far more than a lattice of particles mimics


def require_matter_amplitude(excess: float) -> None:
    """Refuse a tracer, or a mesh that was not divided by its mean, given as the matter.

    The statistic, `excess`, is the field's power at k < 0.1 h/Mpc over the linear power of its
    cosmology and redshift. The threshold is 3, for which Planck's spectrum would need a sigma8 of
    1.4. Too little power is no fault: it is what an output of unstated redshift has.
    """
    if excess > _MOST_EXCESS:
        raise InputError(
            f"the matter has {excess:.3g} times the linear power at k < 0.1 h/Mpc that the "
            "cosmology and redshift imply; check that it is the matter and not a tracer, that a "
            "mesh of delta was divided by the mean density, and the `box`, `redshift` and `sigma8`"
        )


def require_even_growth(initial: Modes, matter: Modes) -> None:
    """Refuse white noise, a potential or a smoothed field given as the initial conditions.

    Linear growth is the same at every k. The statistic is ln sqrt(P_matter/P_initial) in each band
    whose two fields correlate at r > 0.8. Over M modes it has a variance of (1 - r^2)/2M.

    Two bands are refused if they differ by over a factor of 1.35 after each is given three standard
    deviations. In simulated boxes of 1 to 2000 Mpc/h they differ by up to 1.2.
    """
    pair = pair_of(initial, matter)
    modes = np.bincount(np.sqrt(pair.sphere.n_sq).astype(int))[1:]  # in each band
    first = np.cumsum(modes) - modes
    squared = pair.power(*pair.whitened)[first] ** 2
    coherent = squared > _COHERENT**2
    growth = np.log(pair.matter_power[first] / pair.field_power[first])[coherent] / 2
    margin = 3 * np.sqrt(abs(1 - squared) / (2 * modes))[coherent]
    if coherent.any() and (growth - margin).max() - (growth + margin).min() > np.log(_UNEVEN):
        raise InputError(
            f"some of its long modes would have grown {np.exp(np.ptp(growth)):.2g} times as much "
            "as others to become the matter's; give the linear density, not the white noise or the "
            "potential, and smooth neither field"
        )


def require_matter_evolved(halos: Modes, matter: Modes, box: float) -> None:
    """Refuse initial conditions given as the matter, beside halos of a much later time.

    Particles that are still near their lattice spoil the usual test of `require_in_place`. This is
    that test of D(halos)/D(matter) - 1 with a further allowance of 2, far more than a lattice
    mimics. So only a growth of over threefold is refused.
    """
    found = displacement_of(pair_of(halos, matter), box, timed=True)
    require_in_place([replace(found, mimicked=_LATTICE_GROWTH)], np.inf)
