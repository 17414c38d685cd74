"""Second-order Lagrangian perturbation theory on a lattice of particles."""

from dataclasses import dataclass

import numpy as np

from engine.cosmology.background import flow_rate, growth_factor, growth_rate, matter_fraction
from engine.cosmology.parameters import Cosmology
from engine.data import Particles
from engine.field.sphere import Sphere
from engine.operators.products import squares
from engine.runtime.parallel import shares


@dataclass(frozen=True)
class Displacements:
    """First- and second-order displacements (N, 3) of a cubic lattice, in Mpc/h at D = 1."""

    first: np.ndarray
    second: np.ndarray
    box: float
    side: int

    def particles(self, a: float, cosmology: Cosmology) -> Particles:
        """The particles at scale factor a, wrapped into the box.

        x = q + D psi1 + D^2 Omega_m^(-1/143) psi2, and the second order grows at the rate
        2 Omega_m^(6/11) (Bouchet et al. 1995).
        """
        fraction, growth = matter_fraction(a, cosmology), growth_factor(a, cosmology)
        factor = np.float32(growth**2 * fraction ** (-1 / 143))
        faster = np.float32(2 * fraction ** (6 / 11) / growth_rate(a, cosmology))
        rate, box = np.float32(flow_rate(a, cosmology)), np.float32(self.box)
        nodes = np.arange(self.side, dtype="f4") * np.float32(self.box / self.side)
        lattice = np.stack(np.meshgrid(nodes[:1], nodes, nodes, indexing="ij"), -1).reshape(-1, 3)
        positions, velocities = np.empty_like(self.first), np.empty_like(self.first)
        for rows, x in zip(shares(len(positions), self.side), nodes, strict=True):  # plane by plane
            first, second = np.float32(growth) * self.first[rows], factor * self.second[rows]
            lattice[:, 0] = x
            moved = first + second + lattice
            positions[rows] = moved - np.floor(moved / box) * box
            velocities[rows] = (first + faster * second) * rate
        return Particles(positions, velocities)


def displacements(linear: np.ndarray, sphere: Sphere, box: float, side: int) -> Displacements:
    """2LPT for the linear modes (M,) on a sphere, with particles at the nodes of a side^3 mesh.

    -div psi1 = delta and -div psi2 = (3/14) ((2/3) delta^2 - s^2).
    """
    square, tidal = squares(linear, sphere, side)
    inverse_gradient = sphere.n * (np.float32(box / (2 * np.pi)) / sphere.n_sq)

    def displacement(source: np.ndarray) -> np.ndarray:
        meshes = sphere.meshes(inverse_gradient * (1j * source), side)
        return np.stack([mesh.ravel() for mesh in meshes], axis=1)

    return Displacements(displacement(linear), displacement(square / 7 - 3 / 14 * tidal), box, side)
