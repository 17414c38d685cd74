"""The cuts that make samples of a catalogue on the sky, and the checks that it can bear them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product

import numpy as np

from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.catalogue.galaxies import (
    Galaxies,
    absolute_magnitudes,
    distance_modulus,
)
from engine.counts_in_cells.directions import nearest
from engine.counts_in_cells.sample import Cut, SampleKeys
from engine.errors import InputError

_LEAST_GALAXIES = 100


@dataclass(frozen=True)
class CutCatalogue:
    """Galaxies, the cuts that have left them, and the directions (N, 3) of failed redshifts."""

    galaxies: Galaxies
    cuts: tuple[Cut, ...] = ()
    failed: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))

    def cut(self, name: str, kept: np.ndarray, *, as_failed: bool = False) -> "CutCatalogue":
        """Keep some rows, and refuse if too few are left."""
        cuts = (*self.cuts, Cut(name, int((~kept).sum()), int(kept.sum())))
        if kept.sum() < _LEAST_GALAXIES:
            removed = "; ".join(f"{each.removed} {each.name}" for each in cuts if each.removed)
            raise InputError(
                f"only {kept.sum()} galaxies are left, too few (removed: {removed or 'none'}); "
                f"loosen the cuts, or give {_LEAST_GALAXIES} or more"
            )
        lost = self.galaxies[~kept].directions if as_failed else np.empty((0, 3))
        failed = np.vstack([self.failed, lost[np.isfinite(lost).all(axis=1)]])
        return CutCatalogue(self.galaxies if kept.all() else self.galaxies[kept], cuts, failed)


def between(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Which values lie between two limits, which are included.

    They are compared in single precision, so that a limit can equal a value that was stored so.
    """
    values = values.astype(np.float32)
    return (values >= np.float32(low)) & (values <= np.float32(high))


@dataclass(frozen=True, kw_only=True)
class SampleCuts(SampleKeys):
    """The cuts that make one sample.

    `evolution` is that of its magnitude limits, and `limits` holds the (name, low, high) of each
    column that its `ranges` speak of.
    """

    z_range: tuple[float, float]
    evolution: float = 0.0
    limits: tuple[tuple[str, float, float], ...] = ()

    def select(self, catalogue: CutCatalogue, cosmology: Cosmology) -> CutCatalogue:
        """The sample's galaxies, unless the catalogue is too shallow for its magnitudes."""
        redshift = catalogue.galaxies.redshift
        inside = (redshift > self.z_range[0]) & (redshift <= self.z_range[1])
        catalogue = catalogue.cut("outside {:g} < z < {:g}".format(*self.z_range), inside)
        if self.magnitude_cut is not None:
            galaxies = catalogue.galaxies
            magnitudes = absolute_magnitudes(galaxies, cosmology)
            fields = np.zeros(len(galaxies)) if galaxies.fields is None else galaxies.fields
            for rows in (np.isfinite(magnitudes) & (fields == each) for each in np.unique(fields)):
                if rows.sum() >= _LEAST_GALAXIES:
                    own = magnitudes[rows], galaxies.redshift[rows]
                    self._require_depth(self.magnitude_cut, *own, cosmology)
            evolved = magnitudes + self.evolution * galaxies.redshift
            kept = evolved < self.magnitude_cut
            run = f" - {self.evolution:g} z" if self.evolution else ""
            name = f"not brighter than M = {self.magnitude_cut:g}{run}"
            if self.bright_limit is not None:
                kept &= evolved >= self.bright_limit
                name += f", or brighter than {self.bright_limit:g}{run}"
            catalogue = catalogue.cut(name, kept)
        for name, low, high in self.limits:
            if name not in catalogue.galaxies.columns:
                raise InputError(f"has no column {name} to cut on; add it to the `columns`")
            kept = between(catalogue.galaxies.columns[name], low, high)
            if _is_by_direction(catalogue.galaxies.directions, kept):
                raise InputError(
                    f"{_range_text(name, low, high)} picks parts of the sky, not a kind of galaxy, "
                    "so the rest would pass for voids; leave those parts out with a mask (--mask), "
                    "a veto (--veto) or limits (--rectangle)"
                )
            catalogue = catalogue.cut(f"without {_range_text(name, low, high)}", kept)
        return catalogue

    def _require_depth(
        self, cut: float, magnitudes: np.ndarray, redshifts: np.ndarray, cosmology: Cosmology
    ) -> None:
        """Refuse a cut that is fainter than a field reaches at the far end of the sample.

        The faintest of the farthest quarter mark the limit, whether it was set in flux or in M.
        """
        far = np.argsort(redshifts)[-max(len(redshifts) // 4, _LEAST_GALAXIES) :]
        limit = np.quantile(magnitudes[far] + distance_modulus(redshifts[far], cosmology), 0.995)
        z = np.linspace(max(self.z_range[0], 1e-4), self.z_range[1], 500)
        reach = limit - distance_modulus(z, cosmology) + self.evolution * z
        # Few galaxies are both the faintest and the farthest, so they fall short of a limit in M.
        if cut <= reach[-1] + 0.12 + 2 / np.sqrt(len(far)):
            return
        nearer = z[reach >= cut]
        is_flux_limited = len(nearer) and (magnitudes + self.evolution * redshifts > cut).any()
        raise InputError(
            f"the cut at M0 = {cut:g} is below the flux limit: at z = {z[-1]:.3g} the catalogue is "
            f"complete only to about {reach[-1]:.1f}; cut there or brighter"
            + (f", or stop at z = {nearer[-1]:.3g} (--z-range)" if is_flux_limited else "")
        )


def _is_by_direction(directions: np.ndarray, kept: np.ndarray) -> bool:
    """Whether neighbours on the sky share their fate, far more than those of one colour do."""
    some = slice(None, None, len(kept) // 5000 + 1)
    differ = kept[some] != kept[nearest(directions, directions[some], 2)[1][:, 1]]
    by_chance = 2 * kept.mean() * (1 - kept.mean())
    return bool(by_chance > 0.01 and differ.mean() < 0.3 * by_chance)


def _range_text(name: str, low: float, high: float) -> str:
    return f"{name} = {low:g}" if low == high else f"{name} = {low:g} to {high:g}"


def grid_of(
    edges: Sequence[float],
    thresholds: Sequence[float],
    bins: Sequence[Sequence[float]],
    evolution: float,
    ranges: Mapping[str, Sequence[Sequence[float]]],
) -> Iterator[SampleCuts]:
    """Every sample of a grid.

    Each redshift bin between the `edges` goes with each of the `thresholds` and `bins` of
    M + `evolution` z, faintest first, and with each choice of one of the `ranges` of every column.
    """
    magnitudes: list[tuple[float | None, float | None]] = [
        *((cut, None) for cut in sorted(thresholds, reverse=True)),
        *sorted(((max(each), min(each)) for each in bins), reverse=True),
    ]
    columns = [[(name, low, high) for low, high in ranges[name]] for name in ranges]
    for z_range, (faint, bright), chosen in product(
        pairwise(edges), magnitudes or [(None, None)], product(*columns)
    ):
        yield SampleCuts(
            z_range=z_range,
            magnitude_cut=faint,
            bright_limit=bright,
            ranges=", ".join(_range_text(*each) for each in chosen),
            evolution=evolution,
            limits=chosen,
        )


def thinned_to(
    catalogues: list[CutCatalogue], count: int, rng: np.random.Generator
) -> list[CutCatalogue]:
    """The catalogues, thinned at random by one factor to a mean size of at most `count`."""
    share = count / np.mean([len(each.galaxies) for each in catalogues])
    if share >= 1:
        return catalogues
    return [each.cut("at random", rng.random(len(each.galaxies)) < share) for each in catalogues]
