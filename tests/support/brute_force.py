"""Painting, operators and spectra the slow, obvious way, in double precision."""

import itertools

import numpy as np


def paint(positions, box, side, scheme="cic", weights=1.0):
    def kernel(distance):
        d = abs(distance)
        if scheme == "cic":
            return np.maximum(1 - d, 0)
        return np.where(d < 0.5, 0.75 - d**2, 0.5 * np.maximum(1.5 - d, 0) ** 2)

    u = positions.astype(float) * side / box
    mesh = np.zeros((side,) * 3)
    for offset in itertools.product((-1, 0, 1), repeat=3):
        node = np.rint(u) + offset
        np.add.at(mesh, tuple(node.astype(int).T % side), weights * kernel(u - node).prod(axis=1))
    return mesh


def lattice(side):
    return np.array(np.meshgrid(*[np.fft.fftfreq(side, 1 / side)] * 3, indexing="ij")).round()


def transform(mesh):
    return np.fft.fftn(mesh, norm="forward")


def direct_modes(positions, box, n):
    """The exact Fourier sum over points, for wave vectors n (3, M)."""
    return np.exp(-2j * np.pi / box * positions.astype(float) @ n).mean(axis=0)


def squares(modes, radius):
    """Full transforms of delta^2 and s^2 of the modes with 0 < |n| < radius."""
    n = lattice(len(modes))
    n_sq = (n**2).sum(axis=0)
    filtered = modes * ((n_sq > 0) & (n_sq < radius**2))

    def real(kernel):
        return np.fft.ifftn(filtered * kernel, norm="forward").real

    pairs = itertools.product(range(3), repeat=2)
    tidal = sum(real(n[i] * n[j] / np.maximum(n_sq, 1) - (i == j) / 3) ** 2 for i, j in pairs)
    return transform(real(1) ** 2), transform(tidal)


def binned_power(a, b, box, radius):
    """Mean k, mode count and power in bins of one fundamental, from full transforms."""
    length = np.sqrt((lattice(len(a)) ** 2).sum(axis=0))
    kept = (length > 0) & (length < radius)
    index = length[kept].astype(int) - 1
    modes = np.bincount(index)
    power = np.bincount(index, (a * b.conj()).real[kept]) / modes * box**3
    return np.bincount(index, length[kept]) / modes * 2 * np.pi / box, modes, power
