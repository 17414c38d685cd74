"""Samples with Cartesian positions: a periodic box, or a volume that randoms mark out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.counts_in_cells.sample import Sample, Selection
from engine.counts_in_cells.spheres.in_a_box import box_layout
from engine.counts_in_cells.spheres.placing import Layout, SphereRecipe
from engine.data import Field, Mesh, Modes, Particles, Snapshot
from engine.errors import InputError, concerning
from engine.field.box_filling import extent_of
from engine.formats.detect import open_source
from engine.formats.source import Hints, Role, Source, agreed_cosmology, combined
from engine.guards.points import require_about_one_box, require_sound
from engine.guards.repeated_rows import require_distinct_rows
from engine.study.schema import SourceTable
from engine.workflows.survey.schema import Survey, SurveySettings

_MOST_POINTS = 2 * 10**8


def open_cartesian(
    study: Survey,
    table: SourceTable,
    box: float | None,
    *,
    velocities: bool = False,
    role: Role = "tracer",
) -> Source:
    """A file of points, particles or a mesh, whose every point counts once."""
    stated = study.settings.cosmology.stated
    hints = Hints(
        box,
        stated.get("omega_m"),
        stated.get("h"),
        study.settings.redshift,
        role=role,
        weights="none" if role != "matter" else None,
        velocities=velocities,
    )
    return open_source(study.resolve(table.path), replace(hints, **table.description))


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
    """Points in Cartesian space, periodic if there is a `box`, with any randoms and centres."""

    points: Particles
    box: float | None
    redshift: float
    settings: SurveySettings
    randoms: np.ndarray | None = None
    centres: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.box is None and self.randoms is None:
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
            if self.box and positions is not None:
                with concerning(name):
                    require_about_one_box(positions, self.box)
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
        if self.box is None or self.randoms is not None:
            return None
        why = extent_of(self.points.positions).shortfall(self.box)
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
        return box_layout(self.points.positions, self.box, self.randoms, self.spheres)

    def sample(self, positions: np.ndarray) -> Sample:
        """The points, at these `positions` (N, 3) in real or redshift space, with the spheres."""
        density = len(positions) / self.layout.covered_volume
        selection = Selection(len(positions), number_density=density, redshift=self.redshift)
        return Sample(positions, self.layout, selection)


def open_volume(study: Survey) -> tuple[Volume, dict[str, float], list[str]]:
    """A study's Cartesian catalogue, the cosmology that the study and file state, and notes."""
    settings, survey = study.settings, study.settings.survey
    moving = settings.space == "redshift"
    source = open_cartesian(study, survey.catalogue[0], settings.box, velocities=moving)
    with concerning(source.files[0]):
        known = combined(Hints(settings.box, redshift=settings.redshift), source, same_epoch=True)
    # A redshift that the file states binds the matter as one that the study states does.
    settings = replace(settings, redshift=known.redshift)
    box, notes = known.box, list(source.notes)

    def positions(table: SourceTable, role: Role = "tracer") -> np.ndarray:
        other = open_cartesian(study, table, box, role=role)
        if role == "centres":
            notes.extend(other.notes)
        with concerning(other.files[0]):
            return points_of(other.field()).positions

    randoms = np.concatenate([*map(positions, survey.randoms)]) if survey.randoms else None
    centres = positions(survey.centres, "centres") if survey.centres else None
    field = source.field()
    with concerning(source.files[0]):
        points = points_of(field, velocities=moving)
        volume = Volume(points, box, known.redshift or 0.0, settings, randoms, centres)
        volume.layout  # noqa: B018  (so that its refusals name the file)
    return volume, agreed_cosmology(settings.cosmology.stated, [source]), [*notes, *points.notes]
