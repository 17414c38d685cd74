"""A sample of points with its spheres, in a box or on the sky."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from engine.counts_in_cells.spheres.jackknife import regions_of
from engine.counts_in_cells.spheres.placing import Layout


@dataclass(frozen=True)
class Cut:
    """One step of the selection: how many rows it removed, and how many it left."""

    name: str
    removed: int
    left: int


@dataclass(frozen=True, kw_only=True)
class SampleKeys:
    """What tells a survey's samples apart. A sample's cuts, selection and results all carry it.

    Its redshifts are in `z_range`, and `bright_limit` <= M + evolution z < `magnitude_cut`.
    `ranges` spells out the cuts on other columns. A box has none of these.
    """

    z_range: tuple[float, float] | None = None
    magnitude_cut: float | None = None
    bright_limit: float | None = None
    ranges: str = ""

    @property
    def sample_keys(self) -> dict[str, Any]:
        """These keys alone, as the arguments of another record of the same sample."""
        return {each.name: vars(self)[each.name] for each in fields(SampleKeys)}

    @property
    def label(self) -> str:
        """The redshift bin, magnitudes and ranges, if it has them."""
        redshifts = self.z_range and "{:g} < z < {:g}".format(*self.z_range)
        limits = [f"{m:g}" for m in (self.bright_limit, self.magnitude_cut) if m is not None]
        magnitudes = f"M0 = {' to '.join(limits)}" if limits else None
        return ", ".join(filter(None, [redshifts, magnitudes, self.ranges]))


@dataclass(frozen=True)
class Selection(SampleKeys):
    """What a sample is, and how the catalogue was cut down to it.

    `area` and `trimmed` are in square degrees. `density_change` is the factor by which the density
    varies with distance; it has been divided out, as have any `field_densities`. `magnitude` is the
    median absolute magnitude. `radial` names the source of n(z), and `used` says in sentences what
    the selection function was made from.
    """

    galaxies: int
    number_density: float
    redshift: float
    cuts: list[Cut] = field(default_factory=list)
    area: float | None = None
    trimmed: float | None = None
    density_change: float | None = None
    field_densities: np.ndarray | None = None
    magnitude: float | None = None
    radial: str | None = None
    used: list[str] = field(default_factory=list)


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
