"""Samples on the sky: a catalogue's footprint and fields, and the spheres in each redshift bin."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from engine.cosmology.background import comoving_distance
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.catalogue.galaxies import Galaxies, median_of
from engine.counts_in_cells.footprint.completeness import LEAST_IN_A_MEAN
from engine.counts_in_cells.footprint.fields import Fields, anchor_rows
from engine.counts_in_cells.footprint.mapping import Footprint, map_footprint
from engine.counts_in_cells.sample import Sample, Selection
from engine.counts_in_cells.selection.distance_steps import radial_steps
from engine.counts_in_cells.selection.nz_sources import (
    Profile,
    RedshiftTable,
    Stated,
    with_redshifts,
)
from engine.counts_in_cells.selection.radial import Knowledge, Radial, radial_selection
from engine.counts_in_cells.selection.slab import Slab, field_shares
from engine.counts_in_cells.selection.trends import Form
from engine.counts_in_cells.spheres.placing import observed_points, survey_centres, survey_layout
from engine.errors import InputError
from engine.workflows.survey.angular import Angular
from engine.workflows.survey.completeness import Completeness, weighted_footprint
from engine.workflows.survey.cuts import CutCatalogue, SampleCuts, absolute_magnitudes
from engine.workflows.survey.schema import SurveySettings

_OUTLINE = 30_000  # points that fill the footprint, for its cosmic variance


@dataclass(frozen=True)
class Sky:
    """A catalogue's selection function, as far as a `farthest` redshift. Its mocks can share it.

    There is no table of n(z), or one for all, or one for each value of the galaxies' `fields`.
    """

    catalogue: CutCatalogue
    fields: Fields
    angular: Angular
    randoms: Galaxies | None
    tables: Sequence[RedshiftTable]
    asked: str | None
    farthest: float
    settings: SurveySettings
    cosmology: Cosmology
    centres: np.ndarray | None = None

    @cached_property
    def _completeness(self) -> Completeness:
        galaxies, randoms = self.catalogue.galaxies, self.randoms
        angle = min(self.settings.radii) / comoving_distance(self.farthest, self.cosmology)
        fields = self.fields.at(galaxies.directions)

        def mapper(weights: np.ndarray | None) -> Footprint:
            return map_footprint(
                galaxies.directions,
                self.angular.masks,
                None if randoms is None else randoms.directions,
                min(float(angle), 0.5),
                weights,
                None if randoms is None else randoms.weights,
                fields,
            )

        distances = comoving_distance(galaxies.redshift, self.cosmology)
        return weighted_footprint(self.catalogue, distances, fields, mapper)

    @property
    def footprint(self) -> Footprint:
        """The angular part."""
        return self._completeness.footprint

    @property
    def is_weighted(self) -> bool:
        """Whether the catalogue's own rows say something of the completeness."""
        return self._completeness.radial_weights is not None

    @cached_property
    def _fields(self) -> Fields:
        """Those that are left in the footprint."""
        inside = self.catalogue.galaxies.directions[self.footprint.inside]
        anchors = inside[anchor_rows(len(inside))]
        return Fields.of(anchors, self.fields.at(anchors))

    @cached_property
    def _stated(self) -> Stated:
        """The sources of n(z), as far as they lie in the footprint."""
        galaxies = self.catalogue.galaxies[self.footprint.inside]
        randoms = with_redshifts(self.randoms)
        fields = self._fields.at(galaxies.directions)
        tables = list(self.tables) * (fields.max() + 1)
        if len(self.tables) > 1:
            files = np.unique(np.asarray(self.catalogue.galaxies.fields), return_inverse=True)[1]
            files = files[self.footprint.inside]
            tables = [tables[np.bincount(files[fields == f]).argmax()] for f in np.unique(fields)]
        if randoms is not None:
            pixels = self.footprint.map.pixels_of(randoms.directions)
            randoms = randoms[(pixels >= 0) & (self.footprint.map.values[pixels, 0] > 0)]
            randoms = replace(randoms, fields=self._fields.at(randoms.directions))
        return Stated(replace(galaxies, fields=fields), randoms, tables, self.asked, self.cosmology)

    @cached_property
    def _areas(self) -> np.ndarray:
        """Each field's solid angle times its completeness."""
        shares = self.footprint.shares[self.footprint.inside]
        return np.bincount(np.asarray(self._stated.galaxies.fields), shares)

    @cached_property
    def _outlines(self) -> list[np.ndarray]:
        """Directions that fill each field evenly. A few galaxies stand in for a tiny one."""
        sky, rng = self.footprint.map, np.random.default_rng(0)
        points = observed_points(survey_centres(sky, 1, 1, 1, _OUTLINE, rng)[0], sky, rng)
        fields, anchors, labels = self._fields.at(points), self._fields.anchors, self._fields.labels
        return [
            np.vstack([points[fields == f], anchors[labels == f][:4]]) for f in np.unique(labels)
        ]

    @cached_property
    def _pixel_fields(self) -> np.ndarray:
        sky, labels = self.footprint.map, np.zeros(len(self.footprint.map.values), np.int16)
        if len(self._fields) > 1:
            pixels = np.flatnonzero(sky.values[:, 0])
            labels[pixels] = self._fields.at(sky.directions(pixels))
        return labels

    @cached_property
    def _slabs(self) -> dict[tuple[float, float], tuple[Slab, list[Profile]]]:
        return {}

    def _slab(self, z_range: tuple[float, float]) -> tuple[Slab, list[Profile]]:
        """The spheres between two redshifts, and the densities there that the files may mean."""
        if z_range not in self._slabs:
            settings, sky = self.settings, self.footprint.map
            near, far = comoving_distance(np.array(z_range), self.cosmology)
            rng = np.random.default_rng([settings.seed, 4])
            place = partial(survey_centres, sky, near, far, min(settings.radii), rng=rng)
            points, volume = place(settings.spheres)
            centres = points if self.centres is None else self.centres
            layout = survey_layout(
                centres, settings.radii, volume, sky, near, far, settings.coverage
            )
            filling = place(None)[0] if settings.spheres else points
            layout = replace(layout, randoms=observed_points(filling, sky, rng))
            edges, shells = radial_steps(near, far, len(self._areas))
            shares = [
                field_shares(sky, self._pixel_fields, centres[each.kept], each.radius, edges)
                for each in layout.cells
            ]
            slab = Slab(layout, shares, edges, shells, self._areas, self._outlines)
            self._slabs[z_range] = slab, self._profiles(edges)
        return self._slabs[z_range]

    def _profiles(self, edges: np.ndarray) -> list[Profile]:
        """The stated n(z) and a constant one, each over the weights' run with distance, or not."""
        stated = self._stated
        profiles = [] if stated.is_shuffled else stated.profiles(edges)
        if not (profiles and self.asked):
            constant = np.ones((len(self._areas), len(edges) - 1))
            said = "The galaxies fit a constant density better than the n(z) that their files give."
            profiles.append(Profile("none", constant, (said,) if profiles else (), not profiles))
        weights = self._completeness.radial_weights
        if weights is None or weights.std() < 0.01:
            return profiles
        run = stated.means(weights[self.footprint.inside], edges, LEAST_IN_A_MEAN)
        applied = "The weights' run with redshift was applied."
        left = "The weights' run with redshift was not applied, since the galaxies fit better so."
        return [
            *(replace(p, density=p.density / run, used=(*p.used, applied)) for p in profiles),
            *(replace(p, used=(*p.used, left), usual=False) for p in profiles),
        ]

    def radial(
        self,
        galaxies: Galaxies,
        cuts: SampleCuts,
        *,
        quiet: bool = False,
        amplitude: float | None = None,
    ) -> Radial:
        """The radial selection of some galaxies; `quiet` and `amplitude` are as in `Knowledge`."""
        slab, profiles = self._slab(cuts.z_range)
        if cuts.magnitude_cut is not None or cuts.ranges:
            # A catalogue's n(z) need not be that of a part of it, so a constant is as likely.
            constant = next((each for each in profiles if each.kind == "none"), None)
            profiles = [replace(p, usual=True) if p is constant else p for p in profiles]
        # Separate files of randoms need not have one density, so each field has its own level.
        apart = self.randoms is not None and self.randoms.fields is not None
        known = Knowledge(
            profiles,
            self.asked,
            Form(own_levels=apart and len(slab.areas) > 1),
            cuts.magnitude_cut is not None,
            self._stated.is_shuffled and cuts.magnitude_cut is None,
            quiet,
            amplitude,
        )
        fields = self._fields.at(galaxies.directions)
        return radial_selection(slab, self._positions(galaxies), fields, known)

    def _positions(self, galaxies: Galaxies) -> np.ndarray:
        return galaxies.directions * comoving_distance(galaxies.redshift, self.cosmology)[:, None]

    def _used(self) -> list[str]:
        """What the angular part was made from."""
        used = [*self.angular.used]
        if self.randoms is not None:
            weights = self.randoms.weights_from or "their weights"
            weighted = "" if self.randoms.weights is None else f", with {weights},"
            used.append(f"{len(self.randoms)} randoms{weighted} mark the footprint.")
        if len(self._areas) > 1:
            used.append(f"There are {len(self._areas)} fields.")
        return used + self._completeness.used + self.footprint.used

    def sample(self, catalogue: CutCatalogue, cuts: SampleCuts, radial: Radial) -> Sample:
        """Selected galaxies with their spheres, whose exposures follow the selection function."""
        slab, galaxies, magnitude = self._slab(cuts.z_range)[0], catalogue.galaxies, None
        layout = slab.selected(radial.density)
        with suppress(InputError):  # magnitudes are optional unless they are cut on
            magnitude = median_of(absolute_magnitudes(galaxies, self.cosmology))
        selection = Selection(
            len(galaxies),
            len(galaxies) / layout.covered_volume,
            float(galaxies.redshift.mean()),
            cuts.z_range,
            cuts.magnitude_cut,
            list(catalogue.cuts),
            self.footprint.area,
            self.footprint.trimmed,
            radial.change,
            radial.levels,
            cuts.bright_limit,
            cuts.ranges_text,
            magnitude,
            radial.kind,
            self._used() + radial.used,
        )
        return Sample(self._positions(galaxies), layout, selection)
