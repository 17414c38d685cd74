"""Galaxies on the sky with their randoms, masks and mocks, made into samples."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.catalogue.cleaning import require_fine_positions, usable, usable_randoms
from engine.counts_in_cells.catalogue.cuts import CutCatalogue, SampleCuts, grid_of, thinned_to
from engine.counts_in_cells.catalogue.galaxies import Galaxies
from engine.counts_in_cells.footprint.fields import find_fields
from engine.counts_in_cells.footprint.mask_roles import AngularMasks, interpret_masks
from engine.counts_in_cells.footprint.masks import inside_masks
from engine.counts_in_cells.sample import Sample
from engine.counts_in_cells.selection.function import SelectionFunction
from engine.counts_in_cells.selection.nz_sources import (
    NzSources,
    RedshiftTable,
    filled_edges,
    with_redshifts,
)
from engine.errors import InputError, concerning
from engine.formats.surveys.masks import read_mask
from engine.formats.surveys.redshift_tables import read_redshift_table
from engine.formats.surveys.weight_columns import suspects_among
from engine.workflows.survey.boxes import sphere_recipe
from engine.workflows.survey.schema import SurveySettings


class Observations:
    """Galaxies, any randoms, and the settings that name the rest of their selection function.

    `resolve` finds a file that the settings name. `centres` (C, 3) are those of the spheres, in
    Mpc/h. `mocks` are (parent, realistic) catalogues.
    """

    def __init__(
        self,
        galaxies: Galaxies,
        randoms: Galaxies | None,
        settings: SurveySettings,
        cosmology: Cosmology,
        resolve: Callable[[str], Path] = Path,
        centres: np.ndarray | None = None,
        mocks: Sequence[tuple[Galaxies, Galaxies]] = (),
    ) -> None:
        self.settings, self.spheres = settings, sphere_recipe(settings, centres)
        self._cosmology, self._resolve, self._mock_pairs = cosmology, resolve, mocks
        survey = settings.survey
        self._usable = usable(galaxies, survey.flags)
        galaxies = self._usable.galaxies
        require_fine_positions(galaxies, min(settings.radii), cosmology)
        with concerning("in the randoms"):
            self._randoms = None if randoms is None else usable_randoms(randoms)
        gives_nz = survey.selection_kind in (None, "randoms")
        self._randoms_for_nz = with_redshifts(self._randoms) if gives_nz else None
        self._fields = find_fields(galaxies, survey.rectangles, self._randoms_for_nz)
        self._angular = self._read_masks(survey.mask, survey.veto, galaxies)
        if not self._angular.bounded and randoms is None:
            raise InputError(
                "there is no footprint, so gaps would pass for voids; give random points "
                "(--randoms), a mangle, DS9 or HEALPix mask (--mask), or RA and Dec limits "
                "(--rectangle)"
            )

    def _read_masks(
        self, masks: Sequence[str], vetoes: Sequence[str], seen: Galaxies
    ) -> AngularMasks:
        """What some files say of the sky. One that is named as both is a veto."""
        holes = [*map(self._resolve, vetoes)]
        return interpret_masks(
            {str(path): read_mask(path) for path in map(self._resolve, masks) if path not in holes},
            {str(path): read_mask(path) for path in holes},
            self.settings.survey.rectangles,
            seen.directions,
            weights=seen.weights,
            randoms=None if self._randoms is None else self._randoms.directions,
            fields=self._fields.at(seen.directions),
        )

    @cached_property
    def _tables(self) -> list[RedshiftTable]:
        paths = [*map(self._resolve, self.settings.survey.selection_tables)]
        if missing := [path for path in paths if not path.exists()]:
            raise InputError(
                f"there is no file {missing[0]}; `selection` (--selection) is randoms, nz, fit, "
                "none, or a table of n(z)"
            )
        fields = self._usable.galaxies.fields
        if len(paths) > 1 and len(paths) != (1 if fields is None else len(np.unique(fields))):
            raise InputError("give one table of n(z) for all the catalogues, or one for each")
        return [RedshiftTable(path.name, read_redshift_table(path)) for path in paths]

    @cached_property
    def _edges(self) -> list[float]:
        """Those of the redshift bins, by default one for all, less any empty volume at the ends."""
        galaxies, asked = self._usable.galaxies, self.settings.redshift_edges
        low, high = np.nextafter(galaxies.redshift.min(), 0), min(galaxies.redshift.max(), 20)
        edges = asked or [float(low), float(high)]
        # Selecting the whole range refuses one that holds too few galaxies.
        SampleCuts(z_range=(edges[0], edges[-1])).select(self._usable, self._cosmology)
        kind = self.settings.survey.selection_kind
        sources = NzSources(galaxies, self._randoms_for_nz, self._tables, kind, self._cosmology)
        return filled_edges(edges, sources, asked=bool(asked))

    @property
    def notes(self) -> list[str]:
        """Where the data overruled the settings."""
        if self.settings.redshift_edges in (None, self._edges):
            return []
        return [
            f"The survey fills only {self._edges[0]:.4g} < z < {self._edges[-1]:.4g}, so the range "
            "was narrowed."
        ]

    @property
    def grid(self) -> Iterator[SampleCuts]:
        """The cuts of each sample that the settings ask for."""
        settings = self.settings
        magnitudes = settings.magnitude_cuts, settings.magnitude_bins, settings.magnitude_evolution
        return grid_of(self._edges, *magnitudes, settings.ranges)

    @cached_property
    def _selection(self) -> SelectionFunction:
        return SelectionFunction(
            catalogue=self._usable,
            suspects=suspects_among(self._usable.galaxies.columns),
            fields=self._fields,
            angular=self._angular,
            randoms=self._randoms,
            tables=self._tables,
            asked=self.settings.survey.selection_kind,
            farthest=self._edges[-1],
            spheres=self.spheres,
            cosmology=self._cosmology,
        )

    @cached_property
    def _observed(self) -> CutCatalogue:
        """The galaxies inside the footprint, labelled with their fields."""
        inside = self._usable.cut("outside the footprint", self._selection.footprint.inside)
        fields = self._fields.at(inside.galaxies.directions)
        return replace(inside, galaxies=replace(inside.galaxies, fields=fields))

    def _mock_selection(self, first: CutCatalogue, *, parent: bool) -> SelectionFunction:
        """The selection function of the parents or the realistic mocks, from the first of them."""
        survey, data = self.settings.survey, self._selection
        own = replace(
            data,
            catalogue=first,
            suspects=suspects_among(first.galaxies.columns),
            asked=data.asked if data.asked in ("fit", "none") else None,
            tables=[] if parent else data.tables[:1],
        )
        parent_mask = survey.mocks.parent_mask if survey.mocks else []
        if parent and (parent_mask or survey.rectangles):
            angular = self._read_masks(parent_mask, [], first.galaxies)
            return replace(own, angular=angular, randoms=None)
        unweighted = data.footprint.radial_weights is None and first.galaxies.weights is None
        return data if unweighted and not data.asked else own

    @cached_property
    def _mocks(self) -> list[tuple[SelectionFunction, list[CutCatalogue]]]:
        """The parents, then the realistic mocks, each with the selection that they share."""
        kinds, flags = [], self.settings.survey.flags
        for index, versions in enumerate(zip(*self._mock_pairs, strict=True)):
            catalogues = [usable(each, None if each.flags is None else flags) for each in versions]
            selection = self._mock_selection(catalogues[0], parent=index == 0)
            masks = selection.angular.masks
            inside = [
                each.cut("outside the footprint", inside_masks(each.galaxies.directions, masks))
                for each in catalogues
            ]
            kinds.append((selection, inside))
        return kinds

    def sample(self, cuts: SampleCuts, *, quiet: bool) -> Sample:
        """One sample, with its mocks. The realistic ones are thinned to the data's density.

        If `quiet`, a doubtful selection is no reason to stop.
        """
        chosen = cuts.select(self._observed, self._cosmology)
        sample, amplitude = self._selection.sample(chosen, cuts, quiet=quiet)
        rng, kinds = np.random.default_rng([self.settings.seed, 5]), []
        with concerning("in the mocks"):
            for is_realistic, (selection, catalogues) in enumerate(self._mocks):
                mocks = [cuts.select(each, self._cosmology) for each in catalogues]
                if is_realistic:
                    mocks = thinned_to(mocks, len(chosen.galaxies), rng)
                sample_of = partial(selection.sample, cuts=cuts, quiet=True, amplitude=amplitude)
                kinds.append([sample_of(each)[0] for each in mocks])
        return replace(sample, mocks=list(zip(*kinds, strict=True)))
