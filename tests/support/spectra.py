"""Linear spectra in closed form, unlike the default one."""

import numpy as np
from colossus.cosmology import cosmology

from engine.cosmology.linear import LinearPower

K = np.geomspace(1e-5, 100, 2801)


def bbks(k, shape, tilt, amplitude):
    q = k / shape
    transfer = np.log1p(2.34 * q) / (2.34 * q)
    transfer *= (1 + 3.89 * q + (16.1 * q) ** 2 + (5.46 * q) ** 3 + (6.71 * q) ** 4) ** -0.25
    return amplitude * k**tilt * transfer**2


SPECTRA = {
    "red": lambda k: bbks(k, 0.1, 0.85, 6e6),
    "blue": lambda k: bbks(k, 0.5, 1.1, 4e5),
    "wiggly": lambda k: (
        bbks(k, 0.18, 0.96, 3e6) * (1 + 0.2 * np.sin(110 * k) * np.exp(-((k / 0.25) ** 2)))
    ),
}


def table_of(spectrum):
    return LinearPower(K, spectrum(K))


def set_colossus(ours, **options):
    """Make a cosmology colossus's current one, with its own spectrum."""
    stated = {"H0": 100 * ours.h, "Om0": ours.omega_m, "Ob0": ours.omega_b, "ns": ours.n_s}
    return cosmology.setCosmology("ours", sigma8=ours.sigma8, persistence="", **stated, **options)
