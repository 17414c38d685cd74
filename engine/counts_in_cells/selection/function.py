"""A survey's whole selection function, angular and radial, and the samples that it makes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from engine.cosmology.background import comoving_distance
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.catalogue.cuts import CutCatalogue, SampleCuts
from engine.counts_in_cells.catalogue.galaxies import (
    Galaxies,
    absolute_magnitudes,
    comoving_positions,
    median_of,
)
from engine.counts_in_cells.footprint.completeness import (
    LEAST_IN_A_MEAN,
    Suspect,
    weighted_footprint,
)
from engine.counts_in_cells.footprint.fields import Fields, anchor_rows
from engine.counts_in_cells.footprint.mapping import Footprint, map_footprint
from engine.counts_in_cells.footprint.mask_roles import AngularMasks
from engine.counts_in_cells.sample import Sample, Selection
from engine.counts_in_cells.selection.distance_steps import radial_steps
from engine.counts_in_cells.selection.nz_sources import (
    NzSources,
    Profile,
    RedshiftTable,
    with_redshifts,
)
from engine.counts_in_cells.selection.radial import Evidence, radial_selection
from engine.counts_in_cells.selection.slab import Slab, field_shares
from engine.counts_in_cells.selection.trends import Form
from engine.counts_in_cells.spheres.placing import (
    SphereRecipe,
    observed_points,
    survey_centres,
    survey_layout,
)
from engine.errors import InputError

_OUTLINE = 30_000  # points that fill the footprint, for its cosmic variance

_Bin = tuple[Slab, list[Profile]]


@dataclass(frozen=True)
class SelectionFunction:
    """What a catalogue's files say of its selection, as far as a `farthest` redshift.

        expected count = Nbar x mean over the sphere of completeness(direction) n(field, distance)

    n has a mean of 1. The `suspects` are the catalogue's columns that may be a further
    completeness. There is no table of n(z), or one for all, or one for each value of the galaxies'
    own `fields`. `asked` is the source of n(z) that the user chose, if any. Mocks can share the
    data's function.
    """

    catalogue: CutCatalogue
    suspects: Sequence[Suspect]
    fields: Fields
    angular: AngularMasks
    randoms: Galaxies | None
    tables: Sequence[RedshiftTable]
    asked: str | None
    farthest: float
    spheres: SphereRecipe
    cosmology: Cosmology
    _slabs: dict[tuple[float, float], _Bin] = field(default_factory=dict, init=False)

    @cached_property
    def footprint(self) -> Footprint:
        """The angular part."""
        galaxies, randoms = self.catalogue.galaxies, self.randoms
        angle = min(self.spheres.radii) / comoving_distance(self.farthest, self.cosmology)
        fields = self.fields.at(galaxies.directions)
        mapper = partial(
            map_footprint,
            galaxies.directions,
            self.angular.masks,
            None if randoms is None else randoms.directions,
            min(float(angle), 0.5),
            random_weights=None if randoms is None else randoms.weights,
            fields=fields,
        )
        distances = comoving_distance(galaxies.redshift, self.cosmology)
        return weighted_footprint(self.catalogue, distances, fields, self.suspects, mapper)

    @cached_property
    def _fields(self) -> Fields:
        """The fields that are left in the footprint."""
        inside = self.catalogue.galaxies.directions[self.footprint.inside]
        anchors = inside[anchor_rows(len(inside))]
        return Fields.of(anchors, self.fields.at(anchors))

    @cached_property
    def _sources(self) -> NzSources:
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
        galaxies = replace(galaxies, fields=fields)
        return NzSources(galaxies, randoms, tables, self.asked, self.cosmology)

    @cached_property
    def _areas(self) -> np.ndarray:
        """Each field's solid angle times its completeness."""
        shares = self.footprint.shares[self.footprint.inside]
        return np.bincount(np.asarray(self._sources.galaxies.fields), shares)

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
        """The field (P,) of each pixel of the map."""
        sky, labels = self.footprint.map, np.zeros(len(self.footprint.map.values), np.int16)
        if len(self._fields) > 1:
            pixels = np.flatnonzero(sky.values[:, 0])
            labels[pixels] = self._fields.at(sky.directions(pixels))
        return labels

    def _slab(self, z_range: tuple[float, float]) -> _Bin:
        """The spheres between two redshifts, and the densities there that the files may mean."""
        if z_range not in self._slabs:
            sky = self.footprint.map
            near, far = comoving_distance(np.array(z_range), self.cosmology)
            layout = survey_layout(sky, near, far, self.spheres)
            edges, shells = radial_steps(near, far, len(self._areas))
            shares = [
                field_shares(sky, self._pixel_fields, layout.centres[each.kept], each.radius, edges)
                for each in layout.cells
            ]
            slab = Slab(layout, shares, edges, shells, areas=self._areas, outlines=self._outlines)
            self._slabs[z_range] = slab, self._profiles(edges)
        return self._slabs[z_range]

    def _profiles(self, edges: np.ndarray) -> list[Profile]:
        """The readings of the files' n(z), and a constant one, between these distances.

        If the weights run with distance, each is offered both with that run divided out and
        without.
        """
        sources = self._sources
        profiles = [] if sources.is_shuffled else sources.profiles(edges)
        if not (profiles and self.asked):
            constant = np.ones((len(self._areas), len(edges) - 1))
            said = "The galaxies fit a constant density better than the n(z) that their files give."
            used = (said,) if profiles else ()
            profiles.append(Profile("none", constant, used=used, usual=not profiles))
        weights = self.footprint.radial_weights
        if weights is None or weights.std() < 0.01:
            return profiles
        run = sources.means(weights[self.footprint.inside], edges, LEAST_IN_A_MEAN)
        applied = "The weights' run with redshift was applied."
        left = "The weights' run with redshift was not applied, since the galaxies fit better so."
        return [
            *(replace(p, density=p.density / run, used=(*p.used, applied)) for p in profiles),
            *(replace(p, used=(*p.used, left), usual=False) for p in profiles),
        ]

    def _used(self) -> list[str]:
        """What the angular part was made from."""
        used = [*self.angular.used]
        if self.randoms is not None:
            weights = self.randoms.weights_from or "their weights"
            weighted = "" if self.randoms.weights is None else f", with {weights},"
            used.append(f"{len(self.randoms)} randoms{weighted} mark the footprint.")
        if len(self._areas) > 1:
            used.append(f"There are {len(self._areas)} fields.")
        return used + self.footprint.used

    def sample(
        self,
        catalogue: CutCatalogue,
        cuts: SampleCuts,
        *,
        quiet: bool,
        amplitude: float | None = None,
    ) -> tuple[Sample, float]:
        """The galaxies that passed some `cuts`, in spheres whose exposures follow the selection.

        Also returns the amplitude of the clustering by which any trend with distance was judged.
        `quiet` is as in `Evidence`, and `amplitude` as in `radial_selection`.
        """
        slab, profiles = self._slab(cuts.z_range)
        if cuts.magnitude_cut is not None or cuts.ranges:
            # A catalogue's n(z) need not be that of a part of it, so a constant is as likely.
            constant = next((each for each in profiles if each.kind == "none"), None)
            profiles = [replace(p, usual=True) if p is constant else p for p in profiles]
        # Separate files of randoms need not have one density, so each field has its own level.
        apart = self.randoms is not None and self.randoms.fields is not None
        galaxies, magnitude = catalogue.galaxies, None
        evidence = Evidence(
            slab=slab,
            positions=comoving_positions(galaxies, self.cosmology),
            fields=self._fields.at(galaxies.directions),
            asked=self.asked,
            least=Form(own_levels=apart and len(slab.areas) > 1),
            volume_limited=cuts.magnitude_cut is not None,
            shuffled=self._sources.is_shuffled and cuts.magnitude_cut is None,
            quiet=quiet,
        )
        radial = radial_selection(evidence, profiles, amplitude)
        layout = slab.selected(radial.density)
        with suppress(InputError):  # Magnitudes are optional unless they are cut on.
            magnitude = median_of(absolute_magnitudes(galaxies, self.cosmology))
        selection = Selection(
            galaxies=len(galaxies),
            number_density=len(galaxies) / layout.covered_volume,
            redshift=float(galaxies.redshift.mean()),
            **cuts.sample_keys,
            cuts=list(catalogue.cuts),
            area=self.footprint.area,
            trimmed=self.footprint.trimmed,
            density_change=radial.change,
            field_densities=radial.levels,
            magnitude=magnitude,
            radial=radial.kind,
            used=self._used() + radial.used,
        )
        return Sample(evidence.positions, layout, selection), radial.amplitude
