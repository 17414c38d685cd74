"""How much gravity alone makes a survey's density vary with distance and field."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from engine.cosmology.linear import tophat_window

_SHAPE = 0.17  # Gamma, h/Mpc: about Omega_m h, less what baryons take
_BETA = 0.4  # f/b of ordinary galaxies
_BLUR = 2.0  # Mpc/h: random motions erase what is finer
_K = np.geomspace(1e-4, 3, 3000)
_SEPARATIONS = np.linspace(0, 300, 301)
_DIRECTIONS = 1000  # that stand for a lone field
_CHORDS = np.geomspace(1e-4, 2, 61)  # between two directions


def _variance_at_each_k() -> np.ndarray:
    """k^3 P(k) dlnk for cold dark matter (Bardeen et al. 1986, eq G3), at any amplitude."""
    q = _K / _SHAPE
    damping = 1 + 3.89 * q + (16.1 * q) ** 2 + (5.46 * q) ** 3 + (6.71 * q) ** 4
    return _K**4 * (np.log1p(2.34 * q) / (2.34 * q)) ** 2 / np.sqrt(damping)


@cache
def _correlation() -> np.ndarray:
    """The correlation function xi at the `_SEPARATIONS`, for the same amplitude."""
    blurred = _variance_at_each_k() * np.exp(-((_K * _BLUR) ** 2))
    return np.sinc(np.outer(_SEPARATIONS, _K) / np.pi) @ blurred


def amplitude_of(variance: float, radius: float) -> float:
    """The factor by which to multiply `shell_covariance` for galaxies of this variance in spheres.

        amplitude = variance/integral of k^3 P(k) W^2(kR) dlnk

    R is the `radius` in Mpc/h, W is the top-hat window, and P is the spectrum at unit amplitude.
    """
    return variance / float(tophat_window(_K * radius) ** 2 @ _variance_at_each_k())


def _pair_shares(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of the pairs between two sets of directions that is nearest each of `_CHORDS`."""
    chords = np.sqrt(np.maximum(2 - 2 * first @ second.T, _CHORDS[0] ** 2))
    groups = np.rint(np.log(chords / _CHORDS[0]) / np.log(_CHORDS[1] / _CHORDS[0])).astype(int)
    return np.bincount(groups.ravel(), minlength=len(_CHORDS)) / groups.size


def shell_covariance(fields: Sequence[np.ndarray], edges: np.ndarray) -> np.ndarray:
    """The covariance (F S, F S) of the mean overdensity in each field's shells, at unit amplitude.

    It is xi averaged over pairs of points, one in each shell. Each of the `fields` is a set of
    directions (N, 3) that fill it evenly, and the shells lie between the distances `edges`, Mpc/h.
    Waves along the line of sight are what differs between shells. Redshift space raises their
    power by (1 + beta)^2, against 1 + 2 beta/3 + beta^2/5 in the spheres that give the amplitude.
    """
    shells, rng = len(edges) - 1, np.random.default_rng(0)
    distances = (edges[:-1, None] + np.diff(edges)[:, None] * [0.25, 0.75]).ravel()
    along, across = np.subtract.outer(distances, distances), np.outer(distances, distances)
    separations = np.sqrt(along**2 + across * _CHORDS[:, None, None] ** 2)
    correlation = np.interp(separations, _SEPARATIONS, _correlation(), right=0)
    correlation = correlation.reshape(-1, shells, 2, shells, 2).mean(axis=(2, 4))
    # Each field gives two separate samples, so that no direction is paired with itself.
    size = int(2 * _DIRECTIONS / np.sqrt(len(fields)))
    halves = [np.array_split(rng.choice(each, min(size, len(each)), False), 2) for each in fields]
    blocks = np.empty((len(fields), shells, len(fields), shells))
    for a, b in combinations_with_replacement(range(len(fields)), 2):
        shares = _pair_shares(halves[a][0], halves[b][1])
        blocks[a, :, b] = blocks[b, :, a] = np.tensordot(shares, correlation, 1)
    values, vectors = np.linalg.eigh(blocks.reshape(len(fields) * shells, -1))
    boost = (1 + _BETA) ** 2 / (1 + 2 * _BETA / 3 + _BETA**2 / 5)
    return boost * (vectors * np.maximum(values, 0)) @ vectors.T
