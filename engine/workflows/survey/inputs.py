"""Everything that a study of counts in cells reads."""

from dataclasses import dataclass, field, replace

import numpy as np

from engine.cosmology.parameters import Cosmology
from engine.cosmology.theory import Theory
from engine.counts_in_cells.catalogue.galaxies import Galaxies, comoving_positions, joined
from engine.counts_in_cells.pdf import distribution
from engine.counts_in_cells.pdf.distribution import Distribution
from engine.data import Field, Mesh, Modes, Particles, Snapshot
from engine.errors import InputError, concerning
from engine.field.lattices import is_sampled
from engine.formats.detect import open_source
from engine.formats.functions.spectra import has_two_columns, read_two_columns
from engine.formats.source import Hints, Role, Source, agreed_cosmology, combined, reading
from engine.formats.surveys.galaxies import is_on_the_sky, read_galaxies, read_randoms
from engine.formats.tables.columns import Choice
from engine.formats.tables.table_files import open_table
from engine.study.file import natural_order
from engine.study.schema import SourceTable
from engine.workflows.linear_theory import present_day_theory
from engine.workflows.survey.boxes import Volume, points_of
from engine.workflows.survey.observations import Observations
from engine.workflows.survey.schema import Survey, SurveySettings

_LEAST_MOCKS = 5


@dataclass(frozen=True)
class MatterBox:
    """A user's matter field, and what to call it."""

    field: Field
    box: float
    redshift: float | None
    label: object
    stated_sampled: bool | None = None

    @property
    def particles(self) -> Particles | Snapshot | None:
        """The field, unless it is on a mesh."""
        return None if isinstance(self.field, Mesh | Modes) else self.field

    @property
    def sampled(self) -> bool:
        """Whether it is a random sample of particles."""
        if self.particles is None or self.stated_sampled is None:
            return is_sampled(self.field)
        return self.stated_sampled


@dataclass(frozen=True)
class Inputs:
    """The galaxies, and any matter: `tables` of its PDF at each radius, or `boxes` at each time."""

    subject: Volume | Observations
    theory: Theory
    label: object
    tables: list[Distribution] = field(default_factory=list)
    boxes: list[MatterBox] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def settings(self) -> SurveySettings:
        """The study's."""
        return self.subject.settings

    @property
    def volume(self) -> Volume | None:
        """The subject, unless it is on the sky."""
        return self.subject if isinstance(self.subject, Volume) else None

    @property
    def is_distorted(self) -> bool:
        """Whether the galaxies are analysed in redshift space."""
        return not self.volume or self.settings.space == "redshift"

    @property
    def is_moved(self) -> bool:
        """Whether a box's points are to be moved into redshift space by their velocities."""
        return self.volume is not None and self.is_distorted and self.volume.points.has_velocities

    @property
    def is_undated(self) -> bool:
        """Whether the galaxies are in a box whose redshift nothing states."""
        return self.volume is not None and self.settings.redshift is None

    @property
    def has_fixed_matter(self) -> bool:
        """Whether the matter is given in a form that cannot be moved into redshift space."""
        moving = all(each.particles and each.particles.has_velocities for each in self.boxes)
        return bool(self.settings.matter.variance or self.tables) or not moving


def open_survey(study: Survey) -> Inputs:
    """Read a study's files."""
    settings, first = study.settings, study.settings.survey.catalogue[0]
    path, matter = study.resolve(first.path), settings.matter
    tables, sources = [], []
    for table in matter.source:
        if has_two_columns(file := study.resolve(table.path)):
            with reading(file):
                tables.append(distribution.tabulated(*read_two_columns(file, "a PDF")))
        else:
            sources.append(
                _open_cartesian(study, table, matter.box, velocities=True, role="matter")
            )
    several_bins = len(settings.redshift_edges or ()) > 2
    if tables and (sources or len(tables) != len(settings.radii) or several_bins):
        raise InputError(
            "a table of the matter's PDF serves one radius and redshift; give one for each radius"
        )
    on_the_sky = is_on_the_sky(path, first.columns, first.dataset) and not settings.box
    volume, stated, notes = (
        (None, settings.cosmology.stated, []) if on_the_sky else _open_volume(study)
    )
    theory = present_day_theory(agreed_cosmology(stated, sources), study.power)
    subject = volume or _open_observations(study, theory.cosmology)
    boxes = []
    for source in sources:
        name = source.files[0]
        if (box := source.box or matter.box or (volume.settings.box if volume else None)) is None:
            raise InputError(f"{name}: states no box size; give it, in Mpc/h (--matter-box)")
        boxes.append(MatterBox(source.field(), box, source.redshift, name, matter.sampled))
    return Inputs(subject, theory, label=path, tables=tables, boxes=boxes, notes=notes)


def _open_cartesian(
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


def _open_volume(study: Survey) -> tuple[Volume, dict[str, float], list[str]]:
    """A study's Cartesian catalogue, the cosmology that the study and file state, and notes."""
    settings, survey = study.settings, study.settings.survey
    moving = settings.space == "redshift"
    source = _open_cartesian(study, survey.catalogue[0], settings.box, velocities=moving)
    with concerning(source.files[0]):
        known = combined(Hints(settings.box, redshift=settings.redshift), source, same_epoch=True)
    # A redshift that the file states binds the matter as one that the study states does.
    settings, notes = replace(settings, box=known.box, redshift=known.redshift), list(source.notes)

    def positions(table: SourceTable, role: Role = "tracer") -> np.ndarray:
        other = _open_cartesian(study, table, settings.box, role=role)
        if role == "centres":
            notes.extend(other.notes)
        with concerning(other.files[0]):
            return points_of(other.field()).positions

    randoms = np.concatenate([*map(positions, survey.randoms)]) if survey.randoms else None
    centres = positions(survey.centres, "centres") if survey.centres else None
    field = source.field()
    with concerning(source.files[0]):
        points = points_of(field, velocities=moving)
        volume = Volume(points, settings, randoms, centres)
        volume.layout  # noqa: B018  (so that its refusals name the file)
    return volume, agreed_cosmology(settings.cosmology.stated, [source]), [*notes, *points.notes]


def _columns_of(study: Survey, table: SourceTable) -> Choice:
    """The columns of a file of randoms or centres.

    If it names none of its own, its angles and redshift are taken to be where the catalogue's are.
    """
    given, path = study.settings.survey.catalogue[0].columns, study.resolve(table.path)
    if table.columns is not None or not given or is_on_the_sky(path, None, table.dataset):
        return table.columns
    with reading(path):
        layout = open_table(path, 2, table.dataset)
    places = given if isinstance(given, dict) else {n.lower(): i for i, n in enumerate(given)}
    chosen = {
        role: at
        for role in ("ra", "dec", "z", "cz")
        if isinstance(at := places.get(role), int) and at < layout.width
    }
    named = any("x" in map(str.lower, line) for line in layout.headings)
    return chosen if {"ra", "dec"} <= set(chosen) and not named else None


def _randoms(study: Survey) -> Galaxies | None:
    survey = study.settings.survey
    needed = survey.selection_kind in (None, "randoms")
    files = [
        read_randoms(study.resolve(t.path), _columns_of(study, t), t.dataset, with_redshifts=needed)
        for t in survey.randoms
    ]
    return joined(files) if files else None


def _centres(study: Survey, table: SourceTable, cosmology: Cosmology) -> np.ndarray:
    """The spheres' centres (C, 3) in Mpc/h, from a file that is on the sky or Cartesian."""
    path, columns = study.resolve(table.path), _columns_of(study, table)
    if not is_on_the_sky(path, columns, table.dataset):
        return points_of(_open_cartesian(study, table, None).field()).positions.astype(float)
    return comoving_positions(read_galaxies(path, columns, table.dataset), cosmology)


def _mocks(study: Survey) -> list[tuple[Galaxies, Galaxies]]:
    """The (parent, realistic) catalogues of each pair of mocks."""
    mocks = study.settings.survey.mocks
    if mocks is None:
        return []
    pair = mocks.parent, mocks.realistic
    names = []
    if all("{id" in t.path for t in pair):
        names = sorted(study.ids_of(pair[0]) | study.ids_of(pair[1]), key=natural_order)
    if len(names) < _LEAST_MOCKS:
        raise InputError(
            f"{study.path}: {len(names)} pairs of mocks match {mocks.parent.path}, but their "
            f"scatter needs {_LEAST_MOCKS} or more; both paths need an {{id}}"
        )
    others = list(study.settings.ranges)
    parents, realistic = (
        [read_galaxies(study.file_of(t, n), t.columns, t.dataset, others=others) for n in names]
        for t in pair
    )
    return list(zip(parents, realistic, strict=True))


def _open_observations(study: Survey, cosmology: Cosmology) -> Observations:
    """Read a study's catalogue on the sky, its footprint and its mocks."""
    settings, survey = study.settings, study.settings.survey
    paths = [study.resolve(table.path) for table in survey.catalogue]
    if settings.space == "real":
        raise InputError(f"{paths[0]}: is a catalogue on the sky, so it is in redshift space")
    catalogues = [
        read_galaxies(
            path,
            table.columns,
            table.dataset,
            weights=survey.weights,
            completeness=survey.completeness,
            others=list(settings.ranges),
        )
        for path, table in zip(paths, survey.catalogue, strict=True)
    ]
    randoms, mocks = _randoms(study), _mocks(study)
    centres = _centres(study, survey.centres, cosmology) if survey.centres else None
    with concerning(paths[0]):
        return Observations(
            joined(catalogues), randoms, settings, cosmology, study.resolve, centres, mocks
        )
