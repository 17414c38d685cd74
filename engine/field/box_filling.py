"""Whether points fill the periodic box that they are said to."""

import math
from functools import cache

import numpy as np

from engine.errors import InputError
from engine.false_alarms import FALSE_ALARM

_SAMPLE = 1 << 15
_FEWEST = 10  # points; fewer may all lie in one cluster
_VOID = 10.0  # Mpc/h: the widest gap that clustering leaves right across a box
_DRIFT = 100.0  # Mpc/h: the most that unwrapped particles overhang the two sides together
_BLOCKS = [  # how many along each axis: cubes, columns, then slabs
    *((n, n, n) for n in (2, 4, 6, 8)),
    *(tuple(np.roll((n, n, 1), axis)) for n in (2, 8, 16) for axis in range(3)),
    *(tuple(np.roll((n, 1, 1), axis)) for n in (4, 16, 48, 96) for axis in range(3)),
]
_FINE = 96  # a multiple of them all


@cache
def _places() -> np.ndarray:
    return np.random.default_rng(0).random(_SAMPLE + 1)


class Extent:
    """A random sample of points that arrive in chunks, `count` in all."""

    def __init__(self, count: int) -> None:
        self.count, self._samples = count, [np.empty((0, 3))]

    def include(self, positions: np.ndarray) -> "Extent":
        """Take in more positions (N, 3)."""
        if self.count > _SAMPLE:
            size = math.ceil(len(positions) * _SAMPLE / self.count)
            positions = positions.take((_places()[:size] * len(positions)).astype(int), 0)
        self._samples.append(positions.astype(float))
        return self

    def merge(self, other: "Extent") -> None:
        """Take in another's sample of the same points."""
        self._samples += other._samples

    def shortfall(self, box: float) -> str | None:
        """Why the points seem not to fill the box, if so. Those of another scale are refused."""
        sample = np.concatenate(self._samples).T.copy()
        low = sample.min(axis=1, initial=np.inf)
        span = sample.max(axis=1, initial=-np.inf) - low
        facts = f"the points span {' x '.join(f'{s:.4g}' for s in span)} Mpc/h in a box of {box:g}"
        if span.max() > 1.01 * box + (low.min() < 0) * min(_DRIFT, box / 4):
            raise InputError(f"{facts}; check the box size and the length unit, or wrap them")
        self.require_scale(box)
        # Chance, a lattice and voids all leave gaps.
        spacing = 1 / np.cbrt(max(self.count, 1))
        gap = max(40 / max(sample.shape[1], 1), 1.2 * spacing, min(0.2, _VOID / box))
        if span.min() < (0.99 - gap) * box:
            return f"{facts}; check the box size and the length unit, and that no part is missing"
        return _hole(sample, box, spacing) if np.isfinite(span).all() else None

    def require_scale(self, box: float) -> None:
        """Refuse points that span so little of the box that their unit must be wrong."""
        if (
            self.count >= _FEWEST
            and (span := np.ptp(np.concatenate(self._samples), axis=0).max()) < box / 20
        ):
            raise InputError(
                f"the points span only {span:.4g} Mpc/h in a box of {box:g}; check the box size "
                'and the length unit. For box units, give `length_unit` (--length-unit) as "box"'
            )

    def require_filling(self, box: float) -> None:
        """Refuse points that have a `shortfall`."""
        if shortfall := self.shortfall(box):
            raise InputError(shortfall)


def extent_of(positions: np.ndarray) -> Extent:
    """That of points (N, 3) that are all at hand."""
    return Extent(len(positions)).include(positions)


def _hole(sample: np.ndarray, box: float, spacing: float) -> str | None:
    """Describe a block that is empty, though the counts in the others make that impossible.

    Those counts are given a negative binomial distribution with twice their own variance, whose
    chance of zero is (1 + mean/shape)^-shape. Blocks are at least two particle spacings wide,
    since a lattice leaves thinner ones empty.
    """
    fine = np.floor(sample * (_FINE / box)).astype(np.int32) % _FINE
    for blocks in _BLOCKS:
        total = int(np.prod(blocks))
        if max(blocks) * spacing > 0.5 or sample.shape[1] < 20 * total:
            continue
        x, y, z = (fine[axis] // (_FINE // n) if n > 1 else 0 for axis, n in enumerate(blocks))
        counts = np.bincount((x * blocks[1] + y) * blocks[2] + z, minlength=total)
        if counts.all():
            continue
        filled = counts[counts > 0]
        shape = 1 / max(2 * filled.var() / filled.mean() ** 2, 0.04)
        if total * (1 + filled.mean() / shape) ** -shape < FALSE_ALARM:
            corner = np.unravel_index(counts.argmin(), blocks)
            where = ", ".join(
                f"{name} = {box * i / n:.4g} to {box * (i + 1) / n:.4g}"
                for name, i, n in zip("xyz", corner, blocks, strict=True)
                if n > 1
            )
            return (
                f"the points leave a hole: about {1 - len(filled) / total:.0%} of the box is "
                f"empty, as at {where} Mpc/h; check that no part or subvolume is missing"
            )
    return None
