"""Where n(z) comes from: a survey's randoms, a table, or a column of its catalogue.

It also gives the range of redshifts that is really filled, since empty volume would pass for voids.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.cosmology.background import comoving_distance
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.catalogue.galaxies import Galaxies
from engine.counts_in_cells.selection.distance_steps import (
    SHELL,
    middles,
    radial_steps,
    running_mean,
    sphere_means,
    step_volumes,
)
from engine.errors import InputError

_MOST_RANDOMS = 1_000_000

# The factor by which a stated n(z) may differ from the median galaxy's, at the ends of the range.
_SPARSEST_BY_DEFAULT, _SPARSEST_IF_ASKED = 5.0, 100.0


def with_redshifts(randoms: Galaxies | None) -> Galaxies | None:
    """Enough of the randoms that have redshifts to give n(z), if any have."""
    if randoms is None:
        return None
    rows = np.flatnonzero((randoms.redshift > 0) & (randoms.redshift < 20))
    rows = rows[np.random.default_rng(0).random(len(rows)) * len(rows) < _MOST_RANDOMS]
    return randoms[rows] if len(rows) and np.ptp(randoms.redshift[rows]) else None


@dataclass(frozen=True)
class Profile:
    """A density (fields, steps) at any scale, its kind of source, and sentences on that source.

    It is the `usual` reading of its source, or one that the galaxies must first show to be better.
    """

    kind: str
    density: np.ndarray
    used: tuple[str, ...] = ()
    usual: bool = True


@dataclass(frozen=True)
class RedshiftTable:
    """A file's name, and its redshifts and n(z), (2, rows)."""

    name: str
    rows: np.ndarray


@dataclass(frozen=True)
class NzSources:
    """The sources of n(z), and the kind of selection that the user asked for, if any.

    The `randoms` are some `with_redshifts`. They and the galaxies have their `fields` numbered from
    0. Each field has a table, or none has.
    """

    galaxies: Galaxies
    randoms: Galaxies | None
    tables: Sequence[RedshiftTable]
    asked: str | None
    cosmology: Cosmology

    @cached_property
    def kind(self) -> str | None:
        """The source to use: the one asked for, or else the first that exists."""
        exists = {
            "table": bool(self.tables),
            "randoms": self.randoms is not None,
            "nz": self.galaxies.nz is not None and not np.isnan(self.galaxies.nz).all(),
        }
        if self.asked is None:
            return next((kind for kind in exists if exists[kind]), None)
        if self.asked in exists and not exists[self.asked]:
            lacking = {
                "randoms": "randoms with redshifts (--randoms)",
                "nz": "a column NZ, or another named as in --columns nz=NAME",
            }
            raise InputError(f"the selection {self.asked!r} needs {lacking[self.asked]}")
        return self.asked if self.asked in exists else None

    @cached_property
    def is_shuffled(self) -> bool:
        """Whether the randoms have the galaxies' own redshifts, and so their structure."""
        if self.asked or self.kind != "randoms" or self.randoms is None:
            return False
        own = np.sort(self.galaxies.redshift.astype(np.float32)).astype(float)
        theirs = self.randoms.redshift[:: len(self.randoms) // 50_000 + 1].astype(np.float32)
        step = np.diff(np.unique(np.append(own, theirs))).min(initial=1)
        # Rounded redshifts match by chance, but as often one step aside. A copy matches once more.
        bounds = np.searchsorted(own, theirs[:, None] + step * np.array([-1.5, -0.5, 0.5, 1.5]))
        excess = np.diff(bounds) @ [-0.5, 1, -0.5]
        return bool(excess.mean() > max(0.5, 5 * excess.std() / np.sqrt(len(excess))))

    def profiles(self, edges: np.ndarray) -> list[Profile]:
        """Each reading of the source, in the steps between these distances, in Mpc/h.

        A table or a column is usually a density. It may instead be dN/dz, for which the density is
        (dN/dz) dz/dV.
        """
        if self.kind == "randoms" and self.randoms is not None:
            density = np.array([*self._of_randoms(self.randoms, edges)])
            return [Profile("randoms", density, ("n(z) is that of the randoms.",))]
        if self.kind == "table":
            density = np.array([self._of_table(each.rows, edges) for each in self.tables])
            source = ", ".join(dict.fromkeys(each.name for each in self.tables))
        elif self.kind == "nz" and self.galaxies.nz is not None:
            density, source = self._of_column(self.galaxies.nz, edges), "the column NZ"
        else:
            return []
        as_density = Profile(self.kind, density, (f"n(z) is from {source}.",))
        z = np.linspace(0, 2 * self.galaxies.redshift.max(), 4096)
        widths = np.diff(np.interp(edges, comoving_distance(z, self.cosmology), z))
        said = f"n(z) is from {source}, which the galaxies show to be dN/dz."
        as_counts = Profile(self.kind, density * widths / step_volumes(edges), (said,), usual=False)
        return [as_density, as_counts]

    def _members(self, points: Galaxies) -> np.ndarray:
        """Which of some points are in each field, (fields, N)."""
        return np.unique(np.asarray(self.galaxies.fields))[:, None] == points.fields

    def means(self, values: np.ndarray, edges: np.ndarray, least: int) -> np.ndarray:
        """The mean (fields, steps) of a value that galaxies have, or 1 in a field without it."""
        distances = comoving_distance(self.galaxies.redshift, self.cosmology)
        members = self._members(self.galaxies)
        means = np.ones((len(members), len(edges) - 1))
        for field, rows in enumerate(members & np.isfinite(values)):
            if rows.any():
                run = running_mean(distances[rows], values[rows], least)
                means[field] = np.interp(middles(edges), *run)
        return means

    def _of_randoms(self, randoms: Galaxies, edges: np.ndarray) -> Iterator[np.ndarray]:
        """Each field's share of its randoms in each step, by volume. The map has their number."""
        volumes = step_volumes(edges)
        weights = np.ones(len(randoms)) if randoms.weights is None else randoms.weights
        for rows in self._members(randoms):
            distances = comoving_distance(randoms.redshift[rows], self.cosmology)
            totals = np.histogram(distances, edges, weights=weights[rows])[0]
            shares = totals / weights[rows].sum() if rows.any() else volumes / volumes.sum()
            yield shares / volumes

    def _of_table(self, rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """A table's first and last values hold for a further half step, and then it is zero."""
        z, density = rows
        ends = np.r_[1.5 * z[0] - z[1] / 2, z, 1.5 * z[-1] - z[-2] / 2].clip(0)
        distances = comoving_distance(ends, self.cosmology)
        return np.interp(middles(edges), distances, np.pad(density, 1, "edge"), left=0, right=0)

    def _of_column(self, nz: np.ndarray, edges: np.ndarray) -> np.ndarray:
        if (nz < 0).any() or not (nz > 0).any():
            raise InputError(
                f"its column NZ runs from {np.nanmin(nz):g}, so it is not a density; "
                "name the right one or none, as in --columns nz=none"
            )
        return self.means(nz, edges, 1)


def filled_edges(edges: Sequence[float], sources: NzSources, *, asked: bool) -> list[float]:
    """The `edges` of redshift bins, less the ends at which the galaxies or their n(z) peter out.

    Edges that the user `asked` for are narrowed less readily. The fields are taken together.
    """
    randoms = None if sources.randoms is None else _as_one_field(sources.randoms)
    sources = replace(sources, galaxies=_as_one_field(sources.galaxies), randoms=randoms)
    redshifts = np.linspace(edges[0], edges[-1], 4096)
    table = comoving_distance(redshifts, sources.cosmology)
    distances = comoving_distance(sources.galaxies.redshift, sources.cosmology)
    limits = _filled_range(distances, table[0], table[-1])
    steps, _ = radial_steps(*limits)
    if profiles := sources.profiles(steps):
        density, counts = profiles[0].density.sum(axis=0), np.histogram(distances, steps)[0]
        filled = np.flatnonzero(density > 0)
        if not len(filled) or counts[filled[0] : filled[-1] + 1].sum() < counts.sum() / 2:
            raise InputError(
                "most of its galaxies are at redshifts that their n(z) does not reach "
                f"({profiles[0].used[0].rstrip('.')}); give the right one, another `selection` "
                "(--selection) or a narrower range (--z-range)"
            )
        limits = _dense_range(density, steps, _SPARSEST_IF_ASKED if asked else _SPARSEST_BY_DEFAULT)
    low, high = np.interp(limits, table, redshifts).tolist()
    return [low, *(edge for edge in edges if low < edge < high), high]


def _as_one_field(points: Galaxies) -> Galaxies:
    return replace(points, fields=np.zeros(len(points), int))


def _dense_range(density: np.ndarray, edges: np.ndarray, factor: float) -> tuple[float, float]:
    """The outermost distances at which a density is within `factor` of the median galaxy's."""
    smooth = sphere_means(density, edges, middles(edges), SHELL)
    typical = np.quantile(smooth, 0.5, weights=density * step_volumes(edges), method="inverted_cdf")
    kept = np.flatnonzero((density > 0) & (smooth * factor > typical) & (smooth < factor * typical))
    return float(edges[kept[0]]), float(edges[kept[-1] + 1])


def _filled_range(distances: np.ndarray, near: float, far: float) -> tuple[float, float]:
    """The limits, moved in to where the galaxies stop if they stop short.

    Up to 20 strays beyond the rest are ignored. A limit moves only if the volume that it gives up
    should hold 200 galaxies at the density just inside, so a void does not move it.
    """
    volumes = np.sort(distances[(distances >= near) & (distances <= far)]) ** 3
    if len(volumes) < 600:
        return near, far

    def end(inwards: np.ndarray, limit: float) -> float:
        spacing = abs(inwards[270] - inwards[20]) / 250
        strays = np.flatnonzero(abs(np.diff(inwards[:21])) > 100 * spacing)
        last = inwards[strays[-1] + 1 if len(strays) else 0]
        return last if abs(limit - last) > 200 * spacing else limit

    low, high = end(volumes, near**3), end(volumes[::-1], far**3)
    # A limit that has not moved is returned exactly as it was given.
    near = near if low == near**3 else float(np.cbrt(low))
    far = far if high == far**3 else float(np.cbrt(high))
    return near, far
