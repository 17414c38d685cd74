"""The samples of halos that a new study starts with."""

import numpy as np

from engine.tracers.samples import usual_densities

_WELL_RESOLVED = 0.6  # the share of a catalogue's halos to use; the lightest are the least reliable


def suggested_samples(masses: np.ndarray, box: float) -> tuple[list[float], list[float]]:
    """Cumulative number densities for a catalogue, and mass edges that select much the same halos.

    `masses` are in Msun/h, `box` in Mpc/h and the densities in (h/Mpc)^3. The edge for a density n
    is the mass of the halo of rank n L^3, to two figures. The last edge is infinite.
    """
    densities = usual_densities(_WELL_RESOLVED * len(masses), box)
    descending = np.sort(masses)[::-1]
    edges = sorted({float(f"{descending[int(n * box**3)]:.2g}") for n in densities})
    return densities, [*edges, np.inf]
