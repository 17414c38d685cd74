"""A sample of points with its spheres, in a box or on the sky."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from engine.counts_in_cells.cells import Layout


@dataclass(frozen=True)
class Cut:
    """How many rows one step of the selection removed, and how many it left."""

    name: str
    removed: int
    left: int


@dataclass(frozen=True)
class Selection:
    """What a sample is, and how the catalogue was cut down to it.

    `area` and `trimmed` are in square degrees. `density_change` is the factor by which the density
    varies with distance; it has been divided out, as have any `field_densities`.
    """

    galaxies: int
    number_density: float
    redshift: float
    z_range: tuple[float, float] | None = None
    magnitude_cut: float | None = None
    cuts: list[Cut] = field(default_factory=list)
    area: float | None = None
    trimmed: float | None = None
    density_change: float | None = None
    field_densities: np.ndarray | None = None

    @property
    def label(self) -> str:
        """The redshift bin and magnitude cut, if it has them."""
        return sample_label(self.z_range, self.magnitude_cut)


def sample_label(z_range: tuple[float, float] | None, cut: float | None, *more: str) -> str:
    """What a redshift bin and a magnitude cut are called, if there are any."""
    redshifts = ["{:g} < z < {:g}".format(*z_range)] if z_range else []
    return ", ".join([*redshifts, *([] if cut is None else [f"M0 = {cut:g}"]), *more])


@dataclass(frozen=True)
class Sample:
    """Comoving positions (N, 3), their spheres, and any (parent, realistic) mocks of them."""

    positions: np.ndarray
    layout: Layout
    selection: Selection
    mocks: Sequence[tuple["Sample", "Sample"]] = ()
