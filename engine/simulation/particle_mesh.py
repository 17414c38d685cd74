"""Gravity on a mesh, with the FastPM time steps of Feng et al. 2016.

The kick and drift factors make Zel'dovich motion exact, so large scales grow correctly however
few steps are taken. Inside, a particle's momentum is its peculiar velocity times a, in km/s.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from engine.cosmology.background import flow_rate, growth_factor
from engine.cosmology.parameters import Cosmology
from engine.data import Particles
from engine.field import fft
from engine.field.deposit import BLOCK, locate
from engine.field.painting import Canvas
from engine.runtime.parallel import Advance, shares, spread, unheard
from engine.runtime.simd import kernel

# CIC responds to the absolute displacement of a particle on a node, so the mesh is moved to keep
# the lattice off its nodes. That cuts the random error of the density's long modes about threefold.
_SHIFT = np.float32(0.5)
_GHOSTS = 2, 3  # cells below and above the mesh that a gradient at a CIC corner can reach


def evolve(
    particles: Particles,
    box: float,
    side: int,
    times: np.ndarray,
    cosmology: Cosmology,
    advance: Advance = unheard,
) -> None:
    """Move float32 particles, in place, through the scale factors `times` on a side^3 mesh."""
    positions, momenta = particles.positions, particles.velocities
    assert momenta is not None
    momenta *= np.float32(times[0])
    for step, (kick, drift) in enumerate(kicks_and_drifts(times, cosmology), 1):
        _push(positions, momenta, _potential(positions, box, side), box, kick, drift)
        advance(step / len(times))
    momenta /= np.float32(times[-1])


def kicks_and_drifts(times: np.ndarray, cosmology: Cosmology) -> Iterator[tuple[float, float]]:
    """At each time, the factors in momenta += kick grad psi, then positions += drift momenta.

    The two half kicks on either side of a force evaluation are done as one.
    """

    def unit_momentum(a: float) -> float:
        """Momentum of a particle whose displacement today is 1 Mpc/h."""
        return a * flow_rate(a, cosmology) * growth_factor(a, cosmology)

    halfway = np.concatenate([times[:1], (times[:-1] + times[1:]) / 2, times[-1:]])
    growths = [growth_factor(a, cosmology) for a in (*times, times[-1])]
    for (before, after), (growth, later) in zip(pairwise(halfway), pairwise(growths), strict=True):
        kick = (unit_momentum(after) - unit_momentum(before)) / growth
        yield kick, (later - growth) / unit_momentum(after)


def _sharpening(spacing: float) -> float:
    """How many CIC windows the force is corrected for, at a particle spacing in Mpc/h.

    Two windows blur it, but the particles' own graininess adds force on the same scales until
    they cluster. Matching the nonlinear spectrum takes one window at spacings up to 4.7 and none
    at 9.4; removing both inflates P(0.2 h/Mpc) by 30% on such coarse grids.
    """
    return float(np.clip(np.log2(9.4 / spacing), 0, 1))


def _potential(positions: np.ndarray, box: float, side: int) -> np.ndarray:
    """psi with its ghost cells, where -laplacian psi = delta: in linear theory grad psi displaces.

    No more than two meshes exist at a time.
    """
    canvas = Canvas(box, side, shift=float(_SHIFT))
    canvas.add(Particles(positions))
    (cube,) = canvas.cubes(side // 2)
    del canvas
    n = fft.frequencies(side)
    windows = np.sinc(n / side) ** (-2 * _sharpening(box / np.cbrt(len(positions))))
    k_sq = (2 * np.pi / box * n) ** 2 * len(positions) / side**3
    factors = windows.astype(np.float32), k_sq.astype(np.float32)
    spread(
        lambda rows: _divide(cube[0].view(np.float32), rows.start, rows.stop, *factors),
        shares(side),
    )
    below, padded = _GHOSTS[0], np.empty((side + sum(_GHOSTS),) * 3, np.float32)
    inside = padded[below:, below:, below:][:side, :side, :side]

    def drain(planes: slice, buffer: np.ndarray) -> None:
        inside[planes] = buffer[:, 0]

    fft.backward(cube, drain)
    for axis in range(3):
        view = np.moveaxis(padded, axis, 0)
        view[:below], view[side + below :] = view[side : side + below], view[below : sum(_GHOSTS)]
    return padded


@kernel
def _divide(cube: np.ndarray, first: int, end: int, windows: np.ndarray, k_sq: np.ndarray) -> None:
    """Multiply rows of a cube, seen as real numbers, by windows/k^2, and drop the mean."""
    for y in range(first, end):
        for x in range(cube.shape[1]):
            line = cube[y, x]
            for z in range(len(line) // 2):
                total = k_sq[x] + k_sq[y] + k_sq[z]
                factor = (
                    windows[x] * windows[y] * windows[z] / total if total > 0 else np.float32(0)
                )
                line[2 * z] *= factor
                line[2 * z + 1] *= factor


def _push(
    positions: np.ndarray,
    momenta: np.ndarray,
    padded: np.ndarray,
    box: float,
    kick: float,
    drift: float,
) -> None:
    factors = np.float32(box), np.float32(kick), np.float32(drift)
    spread(
        lambda part: _kick_and_drift(positions[part], momenta[part], padded, *factors),
        shares(len(positions)),
    )


@kernel
def _kick_and_drift(
    positions: np.ndarray,
    momenta: np.ndarray,
    padded: np.ndarray,
    box: np.float32,
    kick: np.float32,
    drift: np.float32,
) -> None:
    """Add kick * grad psi to the momenta, then drift * momenta to the positions.

    The gradient is the 4-point difference on the mesh, interpolated to each particle by CIC.
    """
    side = len(padded) - _GHOSTS[0] - _GHOSTS[1]
    row, plane, psi = len(padded), len(padded) ** 2, padded.reshape(-1)
    x, p = positions.reshape(-1), momenta.reshape(-1)
    cells, fractions = np.empty(3 * BLOCK, np.int32), np.empty(3 * BLOCK, np.float32)
    scale = np.float32(side / box)
    factor = kick * scale / np.float32(12)

    def line(at: int, stride: int, f: np.float32) -> np.float32:
        """Twelve times the gradient along one line of the mesh, a fraction f past node `at`."""
        g, eight = np.float32(1) - f, np.float32(8)
        return (
            g * psi[np.uint64(at - 2 * stride)]
            + (f - eight * g) * psi[np.uint64(at - stride)]
            - eight * f * psi[np.uint64(at)]
            + eight * g * psi[np.uint64(at + stride)]
            + (eight * f - g) * psi[np.uint64(at + 2 * stride)]
            - f * psi[np.uint64(at + 3 * stride)]
        )

    for start in range(0, len(x), 3 * BLOCK):
        block, pushed = x[start : start + 3 * BLOCK], p[start : start + 3 * BLOCK]
        locate(block, scale, _SHIFT, side, cells, fractions)
        for particle in range(len(block) // 3):
            i = 3 * particle
            corner = (cells[i] + 2) * plane + (cells[i + 1] + 2) * row + cells[i + 2] + 2
            fx, fy, fz = fractions[i], fractions[i + 1], fractions[i + 2]
            gx = gy = gz = np.float32(0)
            for a in range(2):
                for b in range(2):
                    xa, ya = (fx, fy) if a else (np.float32(1) - fx, np.float32(1) - fy)
                    yb, zb = (fy, fz) if b else (np.float32(1) - fy, np.float32(1) - fz)
                    gx += ya * zb * line(corner + a * row + b, plane, fx)
                    gy += xa * zb * line(corner + a * plane + b, row, fy)
                    gz += xa * yb * line(corner + a * plane + b * row, 1, fz)
            pushed[i] += factor * gx
            pushed[i + 1] += factor * gy
            pushed[i + 2] += factor * gz
        for i in range(len(block)):
            moved = block[i] + drift * pushed[i]
            block[i] = moved - box * np.floor(moved / box)
