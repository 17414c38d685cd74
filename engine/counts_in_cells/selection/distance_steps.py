"""Densities that run with distance, held in equal steps between a sample's limits."""

import numpy as np

_STEP = 2.0  # Mpc/h
SHELL = 8.0  # Mpc/h; trends are judged in shells of several steps
_MOST_SHELLS = 400  # in all the fields together


def radial_steps(near: float, far: float, fields: int = 1) -> tuple[np.ndarray, int]:
    """The edges of the steps between two distances, Mpc/h, and how many shells they make up."""
    shells = int(np.clip((far - near) / SHELL, 8, min(96, _MOST_SHELLS // fields)))
    steps = shells * int(np.ceil((far - near) / shells / _STEP))
    return np.linspace(near, far, steps + 1), shells


def middles(edges: np.ndarray) -> np.ndarray:
    """The middle (steps,) of each step between some `edges` (steps + 1,)."""
    return (edges[:-1] + edges[1:]) / 2


def step_volumes(edges: np.ndarray) -> np.ndarray:
    """The volume (steps,) of each step in one steradian, (r_out^3 - r_in^3)/3, in (Mpc/h)^3."""
    return np.diff(edges**3) / 3


def running_mean(
    distances: np.ndarray, values: np.ndarray, least: int
) -> tuple[np.ndarray, np.ndarray]:
    """The mean distance and value of points, in groups a step deep that hold `least` or more."""
    order = np.argsort(distances)
    distances, values = distances[order], values[order]
    starts = np.arange(0, max(len(distances) - least, 0) + 1, least)
    starts = starts[np.unique(distances[starts] // _STEP, return_index=True)[1]]
    sizes = np.diff(starts, append=len(distances))
    return np.add.reduceat(distances, starts) / sizes, np.add.reduceat(values, starts) / sizes


def sphere_means(
    density: np.ndarray, edges: np.ndarray, distances: np.ndarray, radius: float
) -> np.ndarray:
    """The mean (C,) of a `density` (steps,) in spheres at these `distances` (C,), in Mpc/h.

    A sphere of radius R at the distance D holds an area pi r (R^2 - (r - D)^2)/D of the shell at r.
    Only its part between the first and last of the `edges` counts.
    """
    centres = np.linspace(edges[0] - radius, edges[-1] + radius, 2 * len(edges))
    offsets = radius * middles(np.linspace(-1, 1, 49))
    shells = centres[:, None] + offsets
    areas = shells * (radius**2 - offsets**2) * ((shells >= edges[0]) & (shells <= edges[-1]))
    steps = np.clip(np.searchsorted(edges, shells) - 1, 0, len(density) - 1)
    totals, reached = (areas * density[steps]).sum(axis=1), areas.any(axis=1)
    return np.interp(distances, centres[reached], totals[reached] / areas[reached].sum(axis=1))
