"""Samples with Cartesian positions: a periodic box, or a volume that randoms mark out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.counts_in_cells.sample import Sample, Selection
from engine.counts_in_cells.spheres.placing import Layout, SphereRecipe, box_layout
from engine.data import Field, Mesh, Modes, Particles, Snapshot
from engine.errors import InputError, concerning
from engine.field.box_filling import extent_of
from engine.guards.points import require_about_one_box, require_sound
from engine.guards.repeated_rows import require_distinct_rows
from engine.workflows.survey.schema import SurveySettings

_MOST_POINTS = 2 * 10**8


def points_of(field: Field, *, velocities: bool = False) -> Particles:
    """All of a field's points at once."""
    if isinstance(field, Mesh | Modes):
        raise InputError("holds a mesh, but counts in cells need points")
    if not isinstance(field, Snapshot):
        return field
    if field.count > _MOST_POINTS:
        raise InputError(f"holds over {_MOST_POINTS:.0e} particles; give a random sample of them")
    chunks = list(field.chunks(moving := velocities and field.has_velocities))
    speeds = np.concatenate([np.asarray(chunk.velocities) for chunk in chunks]) if moving else None
    return Particles(np.concatenate([chunk.positions for chunk in chunks]), speeds)


def sphere_recipe(settings: SurveySettings, centres: np.ndarray | None) -> SphereRecipe:
    """The spheres that a study asks for, around any `centres` (C, 3) that it gives."""
    return SphereRecipe(
        settings.radii, settings.coverage, settings.seed, count=settings.spheres, centres=centres
    )


@dataclass(frozen=True)
class Volume:
    """Points in Cartesian space, with any randoms and centres. The settings give any box."""

    points: Particles
    settings: SurveySettings
    randoms: np.ndarray | None = None
    centres: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.settings.box is None and self.randoms is None:
            raise InputError(
                "there is no footprint: give the side of the periodic box (--box), or random "
                "points that fill the volume (--randoms)"
            )
        if self.points.count == 0:
            raise InputError("there are no points")
        require_sound(self.points)
        if np.ptp(self.points.weights):
            raise InputError("counts in a box take no weights; leave them out")
        if self.randoms is not None:
            with concerning("the randoms"):
                require_distinct_rows(list(self.randoms.T))
        for name, positions in (("the randoms", self.randoms), ("the centres", self.centres)):
            if self.settings.box and positions is not None:
                with concerning(name):
                    require_about_one_box(positions, self.settings.box)
        survey = self.settings.survey
        sky_only = {
            "a mask": survey.mask or survey.veto or survey.rectangles,
            "a redshift range": self.settings.redshift_edges,
            "a magnitude cut": self.settings.magnitude_cuts or self.settings.magnitude_bins,
            "a range of a column": self.settings.ranges,
            "a radial selection": survey.selection,
            "a flag cut or weights": survey.flags or survey.weights or survey.completeness,
            "mocks": survey.mocks,
            "more than one catalogue": survey.catalogue[1:],
        }
        if given := [name for name, value in sky_only.items() if value]:
            raise InputError(
                f"has x, y and z, but {given[0]} needs a catalogue on the sky; if it is one, name "
                "its columns, as in --columns ra,dec,z"
            )

    @cached_property
    def shortfall(self) -> str | None:
        """Why the points seem not to fill the periodic box, if no randoms explain it."""
        if self.settings.box is None or self.randoms is not None:
            return None
        why = extent_of(self.points.positions).shortfall(self.settings.box)
        return why and f"{why}; if they are not meant to fill it, give --randoms"

    @property
    def notes(self) -> list[str]:
        """What plain counts should warn of. A biasing function refuses it."""
        return [f"{self.shortfall}."] if self.shortfall else []

    @property
    def spheres(self) -> SphereRecipe:
        """Which spheres to count in."""
        return sphere_recipe(self.settings, self.centres)

    @cached_property
    def layout(self) -> Layout:
        """The spheres."""
        return box_layout(self.points.positions, self.settings.box, self.randoms, self.spheres)

    def sample(self, positions: np.ndarray) -> Sample:
        """The points, at these `positions` (N, 3) in real or redshift space, with the spheres."""
        density = len(positions) / self.layout.covered_volume
        selection = Selection(
            len(positions), number_density=density, redshift=self.settings.redshift or 0.0
        )
        return Sample(positions, self.layout, selection)
