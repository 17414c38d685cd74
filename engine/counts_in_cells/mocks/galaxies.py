"""Mock galaxies: a known biasing function of a box's density, sampled and put on the sky."""

import numpy as np

from engine.cosmology.background import comoving_distance, expansion_rate, scale_factor
from engine.cosmology.parameters import Cosmology
from engine.data import Particles
from engine.field import fft
from engine.field.painting import Canvas


def local_density(particles: Particles, box: float, side: int) -> np.ndarray:
    """1 + delta (N,) at each particle, from the nearest node of a CIC mesh of `side`^3 cells.

    The `box` is in Mpc/h.
    """
    canvas = Canvas(box, side)
    canvas.add(Particles(particles.positions))
    (mesh,) = fft.meshes_of(canvas.cubes(side // 2)[0])
    nodes = np.rint(particles.positions * np.float32(side / box)).astype(np.int32) % side
    return np.maximum(mesh[tuple(nodes.T)] * np.float32(side**3 / particles.count), 1e-3)


def power_law_rates(density: np.ndarray, power: float, per_particle: float) -> np.ndarray:
    """The expected number of galaxies (N,) at each particle, with the mean `per_particle`.

        1 + delta_g ~ (1 + delta)^power

    The particles already trace their `density` (N,), so each one's rate goes as density^(power -
    1).
    """
    rates = density ** np.float32(power - 1)
    return rates * np.float32(per_particle / rates.mean(dtype=float))


def observed(
    positions: np.ndarray, velocities: np.ndarray, redshift: float, cosmology: Cosmology
) -> tuple[np.ndarray, np.ndarray]:
    """The directions (N, 3) and observed redshifts (N,) of `positions` (N, 3) around an observer.

        s = r + v_r/(a H)

    Positions are in Mpc/h, and peculiar `velocities` (N, 3) in km/s. a H is that of the `redshift`.
    """
    a, distances = scale_factor(redshift), np.linalg.norm(positions, axis=1)
    directions = positions / distances[:, None]
    receding = np.einsum("ij,ij->i", velocities, directions)
    distances += receding / (100 * a * expansion_rate(a, cosmology))
    table = np.linspace(0, 2 * redshift + 1, 4096)
    return directions, np.interp(distances, comoving_distance(table, cosmology), table)
