"""What spheres in a box and in a survey have in common, and when there are too few of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.counts_in_cells.spheres.counting import count_in_spheres, sphere_volume
from engine.errors import InputError

_LEAST_INDEPENDENT = 100  # spheres that do not overlap, for a PDF


@dataclass(frozen=True)
class SphereRecipe:
    """Which spheres to count in.

    `radii` are in Mpc/h. A sphere is kept if more than the fraction `coverage` of it is observed.
    Unless the `centres` (C, 3) are given, `count` of them are drawn at random from the `seed`. The
    default count grows with the volume.
    """

    radii: Sequence[float]
    coverage: float
    seed: int
    count: int | None = None
    centres: np.ndarray | None = None


@dataclass(frozen=True)
class Cells:
    """The spheres of one radius, in Mpc/h, that are covered well enough to use.

    `kept` (C,) says which of all the centres they are. `exposure` (kept,) is each one's expected
    count over that of a whole, complete sphere. It is never clipped at 1, which would inflate the
    mean count. `independent` is how many such spheres the volume of their centres would hold.
    `scatter` is the relative variance of the true exposures about these, which the noise of random
    points leaves.
    """

    radius: float
    kept: np.ndarray
    exposure: np.ndarray
    independent: float
    scatter: float = 0.0


@dataclass(frozen=True)
class Layout:
    """Centres (C, 3), the spheres at each radius, and the box if it is periodic.

    The centres sample `volume`, in (Mpc/h)^3, of which `covered_volume` is inside the footprint.
    `randoms` (N, 3) are spread evenly over what is observed, unless the spheres are whole.
    """

    centres: np.ndarray
    cells: list[Cells]
    box: float | None
    volume: float
    covered_volume: float
    randoms: np.ndarray | None = None

    @property
    def radii(self) -> list[float]:
        """The spheres' radii, in Mpc/h."""
        return [each.radius for each in self.cells]

    def count(self, points: np.ndarray) -> list[np.ndarray]:
        """For each radius, the number (kept,) of the `points` (N, 3) in each kept sphere."""
        counts = count_in_spheres(points, self.centres, self.radii, self.box)
        return [row[each.kept] for row, each in zip(counts, self.cells, strict=True)]


def default_sphere_count(volume: float, radius: float) -> int:
    """Enough spheres to cover the volume four times over, between 1e5 and 1e6."""
    return int(np.clip(4 * volume / sphere_volume(radius), 1e5, 1e6))


def cells_of(
    radius: float, kept: np.ndarray, volume: float, exposure: np.ndarray, variance: float = 0.0
) -> Cells:
    """The `kept` (C,) spheres among centres that sample a `volume`, in (Mpc/h)^3.

    `variance` is that of the true exposures about those given.
    """
    independent = min(kept.sum(), kept.mean() * volume / sphere_volume(radius))
    scatter = float(variance / np.mean(exposure**2)) if variance else 0.0
    return Cells(radius, kept=kept, exposure=exposure, independent=independent, scatter=scatter)


def require_room(layout: Layout, cells: Cells, recipe: SphereRecipe, *, for_a_pdf: bool) -> None:
    """Refuse a radius at which too few spheres fit.

    A PDF also needs most of the volume to take them. In a slab thinner than the spheres, the few
    that count as covered are flattened, and have more variance than whole ones.
    """
    share = cells.kept.mean() * layout.volume / layout.covered_volume
    thin = share < 0.6 and recipe.coverage <= 0.6 and recipe.centres is None
    if for_a_pdf and len(cells.kept) < (least := 10 * _LEAST_INDEPENDENT):
        raise InputError(f"{len(cells.kept)} centres are too few for a PDF; give {least} or more")
    if not cells.kept.any() or (for_a_pdf and (thin or cells.independent < _LEAST_INDEPENDENT)):
        raise InputError(
            f"the volume is too thin or too small for spheres of {cells.radius:g} Mpc/h: "
            f"{min(share, 1):.0%} of it has room for one, enough for {cells.independent:.0f} "
            f"independent ones; use a radius of about {cells.radius / 2:.2g} or less, or a wider "
            "survey (or, if it is full of small gaps, a lower --coverage)"
        )
