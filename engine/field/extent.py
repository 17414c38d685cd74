"""Whether points fill the periodic box that they are said to."""

import numpy as np

from engine.errors import InputError

_SAMPLE = 8192
_VOID = 10.0  # Mpc/h: the widest gap that clustering leaves right across a box
_DRIFT = 100.0  # Mpc/h: the most that unwrapped particles overhang the two sides together


class Extent:
    """The bounding box of a random sample of the points seen so far."""

    def __init__(self) -> None:
        self.low, self.high = np.full(3, np.inf), np.full(3, -np.inf)
        self.count = self.sampled = 0

    def include(self, positions: np.ndarray) -> "Extent":
        """Take in more positions (N, 3)."""
        self.count += len(positions)
        if len(positions) > _SAMPLE:
            positions = positions[np.random.default_rng(0).integers(len(positions), size=_SAMPLE)]
        self.sampled += len(positions)
        sample = positions.astype(float)
        self.low = np.minimum(self.low, sample.min(axis=0, initial=np.inf))
        self.high = np.maximum(self.high, sample.max(axis=0, initial=-np.inf))
        return self

    def shortfall(self, box: float) -> str | None:
        """Why the points seem not to fill the box, if so. Points that overfill it are refused."""
        span = self.high - self.low
        facts = f"the points span {' x '.join(f'{s:.4g}' for s in span)} Mpc/h in a box of {box:g}"
        unwrapped = self.low.min() < 0
        if span.max() > 1.01 * box + unwrapped * min(_DRIFT, box / 4):
            raise InputError(f"{facts}; check the box size and the length unit, or wrap them")
        # Chance, a lattice and voids all leave gaps.
        gap = max(
            40 / max(self.sampled, 1), 1.2 / np.cbrt(max(self.count, 1)), min(0.2, _VOID / box)
        )
        if span.min() < (0.99 - gap) * box:
            return f"{facts}; check the box size and the length unit, and that no part is missing"
        return None
