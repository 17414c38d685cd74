"""A sample of points with its spheres, in a box or on the sky."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.counts_in_cells.spheres.jackknife import regions_of
from engine.counts_in_cells.spheres.placing import Layout


@dataclass(frozen=True)
class Cut:
    """One step of the selection: how many rows it removed, and how many it left."""

    name: str
    removed: int
    left: int


@dataclass(frozen=True)
class Selection:
    """What a sample is, and how the catalogue was cut down to it.

    `area` and `trimmed` are in square degrees. `density_change` is the factor by which the density
    varies with distance; it has been divided out, as have any `field_densities`. `magnitude_cut`
    and `bright_limit` bound M + evolution z, and `magnitude` is the median absolute magnitude.
    `ranges` spells out the cuts on other columns. `radial` names the source of n(z), and `used`
    says in sentences what the selection function was made from.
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
    bright_limit: float | None = None
    ranges: str = ""
    magnitude: float | None = None
    radial: str | None = None
    used: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        """The redshift bin, magnitudes and ranges, if it has them."""
        return sample_label(
            self.z_range, self.magnitude_cut, self.ranges, bright_limit=self.bright_limit
        )


def sample_label(
    z_range: tuple[float, float] | None,
    cut: float | None,
    *more: str,
    bright_limit: float | None = None,
) -> str:
    """What a redshift bin and a magnitude cut or bin are called, if there are any."""
    parts = ["{:g} < z < {:g}".format(*z_range)] if z_range else []
    if cut is not None:
        parts.append(
            f"M0 = {cut:g}" if bright_limit is None else f"M0 = {bright_limit:g} to {cut:g}"
        )
    return ", ".join([*parts, *filter(None, more)])


@dataclass(frozen=True)
class Sample:
    """Comoving positions (N, 3), their spheres, and any (parent, realistic) mocks of them."""

    positions: np.ndarray
    layout: Layout
    selection: Selection
    mocks: Sequence[tuple["Sample", "Sample"]] = ()

    @cached_property
    def counts(self) -> list[np.ndarray]:
        """For each radius, the number of points in each kept sphere."""
        return self.layout.count(self.positions)

    @cached_property
    def regions(self) -> list[np.ndarray]:
        """For each radius, the jackknife region of each kept sphere."""
        return regions_of(self.layout)
