"""A field beside its matter, mode by mode, with powers in bands of |n| that are one unit wide."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.data import Field, Modes
from engine.field.fft import fast_size
from engine.field.modes import Painting, modes_of, reach_of
from engine.field.sphere import Sphere, sphere_of

GUARDED_RADIUS = 32.0  # 68,000 modes are evidence enough, and cost little beside painting
_TINY = 1e-30


@dataclass(frozen=True)
class Pair:
    """The modes (M,) of a field and of the matter, with |n| < radius.

    `shot_noise` is the field's Poisson power over L^3, or zero if that is not known.
    """

    field: np.ndarray
    matter: np.ndarray
    radius: float
    shot_noise: float = 0.0

    @cached_property
    def sphere(self) -> Sphere:
        """The wave vectors."""
        return sphere_of(self.radius)

    @cached_property
    def _bands(self) -> np.ndarray:
        return np.sqrt(self.sphere.n_sq).astype(int) - 1

    def power(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """For each mode (M,), the mean of Re(a b*) in its band: the cross power over L^3."""
        sums = np.bincount(self._bands, a.real * b.real + a.imag * b.imag)
        return (sums / np.bincount(self._bands))[self._bands]

    @cached_property
    def field_power(self) -> np.ndarray:
        """The field's own power over L^3 in each mode's band, (M,). It is never quite zero."""
        return self.power(self.field, self.field) + _TINY

    @cached_property
    def matter_power(self) -> np.ndarray:
        """The matter's own power over L^3 in each mode's band, (M,). It is never quite zero."""
        return self.power(self.matter, self.matter) + _TINY

    @cached_property
    def whitened(self) -> np.ndarray:
        """Both fields (2, M), scaled to unit power in every band."""
        return np.stack(
            [self.field / np.sqrt(self.field_power), self.matter / np.sqrt(self.matter_power)]
        )

    @cached_property
    def linear(self) -> np.ndarray:
        """The matter's modes (M,) times each band's linear bias, b = P_cross/P_matter."""
        bias = self.power(self.field, self.matter) / self.matter_power
        return self.matter * bias.astype(np.float32)

    def within(self, radius: float) -> "Pair":
        """Only the modes with |n| < radius."""
        radius = min(radius, self.radius)
        count = len(sphere_of(radius))
        return Pair(self.field[:count], self.matter[:count], radius, self.shot_noise)


def pair_of(field: Modes, matter: Modes) -> Pair:
    """The modes that both have, up to `GUARDED_RADIUS`."""
    radius = min(field.radius, matter.radius)
    return Pair(field.delta, matter.delta, radius, field.shot_noise or 0.0).within(GUARDED_RADIUS)


def coarse_modes(fields: Sequence[Field], box: float) -> Iterator[Modes]:
    """The modes that the guards compare, of each field in turn, for a job that paints none."""
    radius = min(GUARDED_RADIUS, *map(reach_of, fields))
    for field in fields:
        yield modes_of(field, box, radius, Painting(fast_size(3 * radius)), must_fill=False)
