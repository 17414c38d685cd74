"""Everything that a study of counts in cells reads."""

from dataclasses import dataclass, field

from engine.cosmology.theory import Theory
from engine.counts_in_cells.pdf import distribution
from engine.counts_in_cells.pdf.distribution import Distribution
from engine.data import Field, Mesh, Modes, Particles, Snapshot
from engine.errors import InputError
from engine.field.lattices import is_sampled
from engine.formats.functions.spectra import has_two_columns, read_two_columns
from engine.formats.source import agreed_cosmology, reading
from engine.formats.surveys.galaxies import is_on_the_sky
from engine.workflows.linear_theory import present_day_theory
from engine.workflows.survey.boxes import Volume, open_cartesian, open_volume
from engine.workflows.survey.catalogues import open_observations
from engine.workflows.survey.observations import Observations
from engine.workflows.survey.schema import Survey, SurveySettings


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
            sources.append(open_cartesian(study, table, matter.box, velocities=True, role="matter"))
    several_bins = len(settings.redshift_edges or ()) > 2
    if tables and (sources or len(tables) != len(settings.radii) or several_bins):
        raise InputError(
            "a table of the matter's PDF serves one radius and redshift; give one for each radius"
        )
    on_the_sky = is_on_the_sky(path, first.columns, first.dataset) and not settings.box
    volume, stated, notes = (
        (None, settings.cosmology.stated, []) if on_the_sky else open_volume(study)
    )
    theory = present_day_theory(agreed_cosmology(stated, sources), study.power)
    subject = volume or open_observations(study, theory.cosmology)
    boxes = []
    for source in sources:
        name = source.files[0]
        if (box := source.box or matter.box or (volume.box if volume else None)) is None:
            raise InputError(f"{name}: states no box size; give it, in Mpc/h (--matter-box)")
        boxes.append(MatterBox(source.field(), box, source.redshift, name, matter.sampled))
    return Inputs(subject, theory, label=path, tables=tables, boxes=boxes, notes=notes)
