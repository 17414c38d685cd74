"""Galaxies on the sky with their randoms, masks and mocks, made into samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from engine.cosmology.background import comoving_distance
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.catalogue.galaxies import Galaxies, require_redshifts
from engine.counts_in_cells.directions import surface_density
from engine.counts_in_cells.footprint.fields import Fields, find_fields, unmingled
from engine.counts_in_cells.footprint.masks import inside_masks
from engine.counts_in_cells.sample import Sample
from engine.counts_in_cells.selection.distance_steps import dense_range, filled_range, radial_steps
from engine.counts_in_cells.selection.nz_sources import RedshiftTable, Stated, with_redshifts
from engine.errors import InputError, concerning
from engine.formats.surveys.redshift_tables import read_redshift_table
from engine.guards.repeated_rows import require_distinct_rows
from engine.guards.weights import require_possible_weights
from engine.workflows.survey.angular import Angular, angular_completeness
from engine.workflows.survey.cuts import CutCatalogue, SampleCuts, require_fine_positions, usable
from engine.workflows.survey.fields import Sky
from engine.workflows.survey.schema import SurveySettings

_LEAST_RANDOMS = 1000
# How far a stated n(z) may be from the median galaxy's, at the ends of the range.
_SPARSEST_BY_DEFAULT, _SPARSEST_IF_ASKED = 5.0, 100.0


def usable_randoms(randoms: Galaxies) -> Galaxies:
    """The randoms with a direction. Those of separate `fields` are thinned to one density, and
    keep their `fields`; those that share the sky are pooled."""
    randoms = randoms[np.isfinite(np.add(randoms.ra, randoms.dec))]
    if len(randoms) < _LEAST_RANDOMS:
        raise InputError(f"{len(randoms)} are too few to mark a footprint")
    if np.isfinite(randoms.redshift).any():
        require_redshifts(randoms.redshift, "of redshifts")
    if randoms.weights is not None:
        require_possible_weights(randoms.weights)
        randoms = randoms[randoms.weights > 0]
    require_distinct_rows([randoms.ra, randoms.dec, np.nan_to_num(randoms.redshift)])
    fields = None if randoms.fields is None else unmingled(randoms.directions, randoms.fields)
    if fields is None or not fields.any():
        return replace(randoms, fields=None)
    members = [fields == each for each in np.unique(fields)]
    densities = np.array([surface_density(randoms.directions[rows]) for rows in members])
    kept = np.random.default_rng(0).random(len(randoms)) < (densities.min() / densities)[fields]
    if (weights := randoms.weights) is not None:
        weights = weights / np.array([weights[rows].mean() for rows in members])[fields]
    return replace(randoms, weights=weights)[kept]


def _as_one_field(points: Galaxies) -> Galaxies:
    return replace(points, fields=np.zeros(len(points), int))


@dataclass(frozen=True)
class Observations:
    """Galaxies, any randoms, and the settings that name the rest of their selection function.

    `resolve` finds a file that the settings name. `mocks` are (parent, realistic) catalogues.
    """

    galaxies: Galaxies
    randoms: Galaxies | None
    settings: SurveySettings
    cosmology: Cosmology
    resolve: Callable[[str], Path] = Path
    centres: np.ndarray | None = None
    mocks: Sequence[tuple[Galaxies, Galaxies]] = ()

    def __post_init__(self) -> None:
        require_fine_positions(self._usable.galaxies, min(self.settings.radii), self.cosmology)
        if not self._angular.bounded and self._randoms is None:
            raise InputError(
                "there is no footprint, so gaps would pass for voids; give random points "
                "(--randoms), a mangle, DS9 or HEALPix mask (--mask), or RA and Dec limits "
                "(--rectangle)"
            )

    @cached_property
    def _usable(self) -> CutCatalogue:
        return usable(self.galaxies, self.settings.survey.flags)

    @cached_property
    def _randoms(self) -> Galaxies | None:
        with concerning("in the randoms"):
            return None if self.randoms is None else usable_randoms(self.randoms)

    @cached_property
    def _in_depth(self) -> Galaxies | None:
        """Some randoms, if their redshifts are to be used."""
        wanted = self.settings.survey.selection_kind in (None, "randoms")
        return with_redshifts(self._randoms) if wanted else None

    @cached_property
    def _fields(self) -> Fields:
        return find_fields(self._usable.galaxies, self.settings.survey.rectangles, self._in_depth)

    def _angular_of(self, masks: Sequence[str], vetoes: Sequence[str], seen: Galaxies) -> Angular:
        return angular_completeness(
            [*map(self.resolve, masks)],
            [*map(self.resolve, vetoes)],
            self.settings.survey.rectangles,
            seen.directions,
            seen.weights,
            None if self._randoms is None else self._randoms.directions,
            self._fields.at(seen.directions),
        )

    @cached_property
    def _angular(self) -> Angular:
        survey = self.settings.survey
        return self._angular_of(survey.mask, survey.veto, self._usable.galaxies)

    @cached_property
    def _tables(self) -> list[RedshiftTable]:
        paths = [*map(self.resolve, self.settings.survey.selection_tables)]
        if missing := [path for path in paths if not path.exists()]:
            raise InputError(
                f"there is no file {missing[0]}; `selection` (--selection) is randoms, nz, fit, "
                "none, or a table of n(z)"
            )
        fields = self._usable.galaxies.fields
        if len(paths) > 1 and len(paths) != (1 if fields is None else len(np.unique(fields))):
            raise InputError("give one table of n(z) for all the catalogues, or one for each")
        return [RedshiftTable(path.name, read_redshift_table(path)) for path in paths]

    def _stated_range(self, near: float, far: float) -> tuple[float, float]:
        """These distances, less the ends at which the files say that the survey peters out."""
        galaxies = _as_one_field(self._usable.galaxies)
        randoms = None if self._in_depth is None else _as_one_field(self._in_depth)
        asked = self.settings.survey.selection_kind
        stated = Stated(galaxies, randoms, self._tables, asked, self.cosmology)
        edges, _ = radial_steps(near, far)
        if not (profiles := stated.profiles(edges)):
            return near, far
        density = profiles[0].density.sum(axis=0)
        distances = comoving_distance(galaxies.redshift, self.cosmology)
        counts = np.histogram(distances, edges)[0]
        filled = np.flatnonzero(density > 0)
        if not len(filled) or counts[filled[0] : filled[-1] + 1].sum() < counts.sum() / 2:
            raise InputError(
                "most of its galaxies are at redshifts that their n(z) does not reach "
                f"({profiles[0].used[0].rstrip('.')}); give the right one, another `selection` "
                "(--selection) or a narrower range (--z-range)"
            )
        sparsest = _SPARSEST_IF_ASKED if self.settings.redshift_edges else _SPARSEST_BY_DEFAULT
        return dense_range(density, edges, sparsest)

    @cached_property
    def edges(self) -> list[float]:
        """Those of the redshift bins, by default one for all, less any empty volume at the ends."""
        redshift = self._usable.galaxies.redshift
        edges = self.settings.redshift_edges or [
            float(np.nextafter(redshift.min(), 0)),
            min(float(redshift.max()), 20),
        ]
        SampleCuts((edges[0], edges[-1])).select(self._usable, self.cosmology)  # refuses too few
        table = np.linspace(edges[0], edges[-1], 4096)
        limits = comoving_distance(table, self.cosmology)
        filled = filled_range(comoving_distance(redshift, self.cosmology), limits[0], limits[-1])
        low, high = np.interp(self._stated_range(*filled), limits, table).tolist()
        return [low, *(edge for edge in edges if low < edge < high), high]

    @property
    def notes(self) -> list[str]:
        """Where the data overruled the settings."""
        if self.settings.redshift_edges in (None, self.edges):
            return []
        return [
            f"The survey fills only {self.edges[0]:.4g} < z < {self.edges[-1]:.4g}, so the range "
            "was narrowed."
        ]

    @cached_property
    def sky(self) -> Sky:
        """The data's selection function."""
        return Sky(
            self._usable,
            self._fields,
            self._angular,
            self._randoms,
            self._tables,
            self.settings.survey.selection_kind,
            self.edges[-1],
            self.settings,
            self.cosmology,
            self.centres,
        )

    @cached_property
    def _observed(self) -> CutCatalogue:
        inside = self._usable.cut("outside the footprint", self.sky.footprint.inside)
        fields = self._fields.at(inside.galaxies.directions)
        return replace(inside, galaxies=replace(inside.galaxies, fields=fields))

    def _mock_sky(self, first: CutCatalogue, *, parent: bool) -> Sky:
        """The selection function of the parents or the realistic mocks, from the first of them."""
        survey, sky = self.settings.survey, self.sky
        asked = sky.asked if sky.asked in ("fit", "none") else None
        own = replace(sky, catalogue=first, asked=asked, tables=[] if parent else sky.tables[:1])
        parent_mask = survey.mocks.parent_mask if survey.mocks else []
        if parent and (parent_mask or survey.rectangles):
            angular = self._angular_of(parent_mask, [], first.galaxies)
            return replace(own, angular=angular, randoms=None)
        is_plain = not (sky.is_weighted or first.galaxies.weights is not None or sky.asked)
        return sky if is_plain else own

    @cached_property
    def _mocks(self) -> list[tuple[Sky, list[CutCatalogue]]]:
        """The parents, then the realistic mocks, each with the selection that they share."""
        kinds, flags = [], self.settings.survey.flags
        for index, versions in enumerate(zip(*self.mocks, strict=True)):
            catalogues = [usable(each, None if each.flags is None else flags) for each in versions]
            sky = self._mock_sky(catalogues[0], parent=index == 0)
            masks = sky.angular.masks
            inside = [
                each.cut("outside the footprint", inside_masks(each.galaxies.directions, masks))
                for each in catalogues
            ]
            kinds.append((sky, inside))
        return kinds

    def sample(self, cuts: SampleCuts, *, quiet: bool = False) -> Sample:
        """One sample, with its mocks. The realistic ones are thinned to the data's density.

        If `quiet`, a doubtful selection is no reason to stop.
        """
        chosen = cuts.select(self._observed, self.cosmology)
        radial = self.sky.radial(chosen.galaxies, cuts, quiet=quiet)
        rng, kinds = np.random.default_rng([self.settings.seed, 5]), []

        def of_a_mock(sky: Sky, mock: CutCatalogue) -> Sample:
            own = sky.radial(mock.galaxies, cuts, quiet=True, amplitude=radial.amplitude)
            return sky.sample(mock, cuts, own)

        with concerning("in the mocks"):
            for thinned, (sky, catalogues) in enumerate(self._mocks):
                selected = [cuts.select(each, self.cosmology) for each in catalogues]
                share = len(chosen.galaxies) / np.mean([len(each.galaxies) for each in selected])
                if thinned and share < 1:
                    selected = [
                        each.cut("at random", rng.random(len(each.galaxies)) < share)
                        for each in selected
                    ]
                kinds.append([of_a_mock(sky, each) for each in selected])
        sample = self.sky.sample(chosen, cuts, radial)
        return replace(sample, mocks=list(zip(*kinds, strict=True)))
