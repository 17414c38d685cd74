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
    """Refuse matter that has so many times its cosmology's linear power that it cannot be matter.

    Too little power is no fault: it is what an output of unstated redshift has.
    """
    if excess > _MOST_EXCESS:
        raise InputError(
            f"the matter has {excess:.3g} times the linear power at k < 0.1 h/Mpc that the "
            "cosmology and redshift imply; check that it is the matter and not a tracer, that a "
            "mesh of delta was divided by the mean density, and the `box`, `redshift` and `sigma8`"
        )


def require_even_growth(initial: Modes, matter: Modes) -> None:
    """Refuse initial conditions whose long modes did not all grow by one factor into the matter.

    Over M modes that correlate at r, the logarithm of the growth has a variance of (1 - r^2)/2M.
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
    """Refuse halos that are far later than matter which is still near its lattice.

    The lattice spoils the finer test of `pairing`, but cannot hide initial conditions.
    """
    found = displacement_of(pair_of(halos, matter), box, timed=True)
    require_in_place([replace(found, mimicked=_LATTICE_GROWTH)], np.inf)
