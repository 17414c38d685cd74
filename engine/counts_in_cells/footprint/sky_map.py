"""A survey's footprint as a map, and the fraction of each sphere that it covers.

The sky is projected on the six faces of a cube, so there is no pole and no seam in right
ascension. Only the tiles of 32^2 pixels that lie near the galaxies are kept.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.counts_in_cells.directions import nearest
from engine.runtime.parallel import shares, spread
from engine.runtime.simd import kernel

TILE = 32
_MOST_TILES_A_SIDE = 1024
_MOST_PIXELS = 8e6
_SIGHT_LINES = 192


def _on_faces(face: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Unit vectors of the points (u, v), each from -1 to 1, on faces +x, -x, +y, -y, +z, -z."""
    vectors, rows, axis = np.empty((len(face), 3)), np.arange(len(face)), face // 2
    length = np.sqrt(1 + u**2 + v**2)
    for turn, component in enumerate((1 - 2 * (face % 2), u, v)):
        vectors[rows, (axis + turn) % 3] = component / length
    return vectors


@dataclass(frozen=True)
class SkyMap:
    """The pixels of the kept tiles.

    `tiles` (6, T, T) is each tile's place among those kept, or -1. `values` (P, 3) has three
    columns. The first is the fraction of each pixel that is inside the footprint. The second is
    that times the completeness. For a map made of randoms, the third is a sample of the second's
    noise: the difference between their two halves.
    """

    tiles: np.ndarray
    values: np.ndarray

    @property
    def step(self) -> float:
        """A pixel's side on a face, which is its largest angular size in radians."""
        return 2 / (TILE * self.tiles.shape[1])

    def directions(
        self, pixels: np.ndarray | None = None, offsets: np.ndarray | None = None
    ) -> np.ndarray:
        """Unit vectors of some pixels, or all: their centres, or `offsets` (2, N) from a corner."""
        pixels = np.arange(len(self.values)) if pixels is None else pixels
        tile, row, column = np.unravel_index(pixels, (len(self.values) // TILE**2, TILE, TILE))
        face, *corner = np.argwhere(self.tiles >= 0)[tile].T
        places = TILE * np.array(corner) + [row, column] + (0.5 if offsets is None else offsets)
        u, v = places * self.step - 1
        return _on_faces(face, u, v)

    def solid_angles(self, directions: np.ndarray) -> np.ndarray:
        """The solid angles (N,) of the pixels in these directions (N, 3), in steradians.

        A pixel at the angle t from the centre of its face spans step^2 cos^3 t.
        """
        return self.step**2 * abs(directions).max(axis=1) ** 3

    @cached_property
    def area(self) -> float:
        """The solid angle inside the footprint, in steradians."""
        pixels = np.flatnonzero(self.values[:, 0])
        return float(self.values[pixels, 0] @ self.solid_angles(self.directions(pixels)))

    def pixels_of(self, directions: np.ndarray) -> np.ndarray:
        """The pixel in each direction, or -1."""
        return _pixels(self.tiles, directions)

    def coverage(self, centres: np.ndarray, radius: float, near: float, far: float) -> np.ndarray:
        """The three values (3, C), averaged over the volume of spheres around the `centres` (C, 3).

        Lengths are in Mpc/h. The values are taken to be zero outside near < distance < far.
        """
        turns = np.arange(_SIGHT_LINES) * np.pi * (3 - np.sqrt(5))
        # Even steps in cos^3 give every line of sight an equal share of a sphere's volume.
        radial = np.sqrt(1 - ((np.arange(_SIGHT_LINES) + 0.5) / _SIGHT_LINES) ** (2 / 3))
        pattern = np.array([radial * np.cos(turns), radial * np.sin(turns), np.sqrt(1 - radial**2)])

        def average(part: slice) -> np.ndarray:
            return _coverage(self.tiles, self.values, centres[part], radius, near, far, pattern)

        return np.hstack(spread(average, shares(len(centres))))


def blank_map(galaxies: np.ndarray, pixel: float, margin: float) -> SkyMap:
    """Empty pixels of about `pixel` radians, as far as `margin` radians from any galaxy."""
    side = int(np.clip(np.ceil(2 / (TILE * pixel)), 2, _MOST_TILES_A_SIDE))
    while True:
        face, *corner = np.indices((6, side, side)).reshape(3, -1)
        centres = _on_faces(face, *((np.array(corner) + 0.5) * 2 / side - 1))
        kept = np.isfinite(nearest(galaxies, centres, within=margin + 1.5 / side)[0])
        if kept.sum() * TILE**2 <= _MOST_PIXELS:
            tiles = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
            return SkyMap(tiles.reshape(6, side, side), np.zeros((kept.sum() * TILE**2, 3), "f4"))
        side = int(0.9 * side * np.sqrt(_MOST_PIXELS / TILE**2 / kept.sum()))


@kernel
def _pixel(tiles: np.ndarray, x: float, y: float, z: float) -> int:
    if abs(x) >= abs(y) and abs(x) >= abs(z):
        axis, normal, u, v = 0, x, y, z
    elif abs(y) >= abs(z):
        axis, normal, u, v = 1, y, z, x
    else:
        axis, normal, u, v = 2, z, x, y
    half = TILE * tiles.shape[1] // 2
    scale = half / abs(normal)
    i = min(max(int(half + u * scale), 0), 2 * half - 1)
    j = min(max(int(half + v * scale), 0), 2 * half - 1)
    tile = tiles[2 * axis + (normal < 0), i >> 5, j >> 5]
    return -1 if tile < 0 else (tile * TILE + (i & 31)) * TILE + (j & 31)


@kernel
def _pixels(tiles: np.ndarray, directions: np.ndarray) -> np.ndarray:
    pixels = np.empty(len(directions), np.int64)
    for i in range(len(directions)):
        pixels[i] = _pixel(tiles, directions[i, 0], directions[i, 1], directions[i, 2])
    return pixels


@kernel
def _coverage(
    tiles: np.ndarray,
    values: np.ndarray,
    centres: np.ndarray,
    radius: float,
    near: float,
    far: float,
    pattern: np.ndarray,
) -> np.ndarray:
    """Sum the volume along lines of sight through each sphere, exactly in distance.

    A line at angle t from a centre at distance D has sin t = rho R/D for a point rho of the unit
    disc. It crosses the sphere at D cos t +- R sqrt(1 - rho^2). Spheres around the observer get 0.
    """
    averages = np.zeros((3, len(centres)))
    lines = pattern.shape[1]
    rays, volumes = np.empty((3, lines)), np.empty(lines)
    for sphere in range(len(centres)):
        distance = np.sqrt(np.sum(centres[sphere] ** 2))
        if distance <= radius:
            continue
        x, y, z = centres[sphere] / distance
        across = max(np.hypot(x, y), 1e-12)
        east_x, east_y = (-y / across, x / across) if across > 1e-12 else (1.0, 0.0)
        sine, whole = radius / distance, 0.0
        for line in range(lines):
            a, b, depth = sine * pattern[0, line], sine * pattern[1, line], pattern[2, line]
            cosine = np.sqrt(1 - a * a - b * b)
            rays[0, line] = cosine * x + a * east_x - b * z * east_y
            rays[1, line] = cosine * y + a * east_y + b * z * east_x
            rays[2, line] = cosine * z + b * across
            front, back = distance * cosine - radius * depth, distance * cosine + radius * depth
            weight = 1 / (depth * cosine)
            whole += weight * (back**3 - front**3)
            volumes[line] = weight * max(min(back, far) ** 3 - max(front, near) ** 3, 0.0)
        inside = observed = noise = 0.0
        for line in range(lines):
            pixel = _pixel(tiles, rays[0, line], rays[1, line], rays[2, line])
            if pixel >= 0:
                inside += volumes[line] * values[pixel, 0]
                observed += volumes[line] * values[pixel, 1]
                noise += volumes[line] * values[pixel, 2]
        averages[0, sphere], averages[1, sphere] = inside / whole, observed / whole
        averages[2, sphere] = noise / whole
    return averages
