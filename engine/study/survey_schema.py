"""What a study of a survey may say. docs/survey.md describes each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from engine.counts_in_cells.estimators import Estimator
from engine.study.schema import Edges, Lower, Positive, SourceTable, StudyTable, Table, listed

Finite = Annotated[float, Field(allow_inf_nan=False)]
Several = BeforeValidator(listed)


def _nested(value: Any) -> Any:
    return (
        [value] if isinstance(value, list) and value and not isinstance(value[0], list) else value
    )


def _rectangle(corners: list[float]) -> list[float]:
    if not -90 <= corners[2] < corners[3] <= 90:
        raise ValueError("a rectangle is RA from, RA to, Dec from, Dec to, in degrees")
    return corners


Rectangle = Annotated[list[Finite], Field(min_length=4, max_length=4), AfterValidator(_rectangle)]


class MocksTable(Table):
    """Pairs of complete and realistic mock catalogues."""

    parent: SourceTable
    realistic: SourceTable
    parent_mask: Annotated[list[str], Several] = []


class SurveyTable(Table):
    """The catalogue and its footprint."""

    catalogue: Annotated[list[SourceTable], Several, Field(min_length=1)]
    rectangles: Annotated[list[Rectangle], BeforeValidator(_nested)] = []
    mask: Annotated[list[str], Several] = []
    randoms: Annotated[list[SourceTable], Several] = []
    centres: SourceTable | None = None
    flags: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None
    weights: Annotated[list[str], Several] = []
    completeness: Annotated[list[str], Several] = []
    mocks: MocksTable | None = None


class MatterTable(Table):
    """Where the matter's PDF comes from."""

    model: (
        Annotated[Literal["default", "lognormal", "skewed-lognormal", "simulation"], Lower] | None
    ) = None
    variance: Annotated[list[Annotated[float, Field(ge=1e-4, le=100)]], Several] = []
    skewness: Annotated[list[Finite], Several] = []
    source: Annotated[list[SourceTable], Several] = []
    box: Positive | None = None
    sampled: bool | None = None


class SurveySettings(StudyTable):
    """A study of counts in cells, in a survey or a periodic box."""

    kind: Annotated[Literal["survey"], Lower] = "survey"
    radii: Annotated[list[Positive], Field(min_length=1, max_length=16), Several]
    redshift_edges: Edges | None = None
    magnitude_cuts: Annotated[list[Finite], Several, Field(max_length=32)] = []
    magnitude_evolution: Finite = 1.0
    box: Positive | None = None
    redshift: Annotated[float, Field(ge=0, le=50)] | None = None
    space: Annotated[Literal["real", "redshift"], Lower] | None = None
    estimator: Annotated[Estimator, Lower] = "richardson-lucy"
    negative_binomial: Positive | None = None
    delta_max: Annotated[float, Field(gt=0)] | None = None
    rescale_sigma8: Positive | None = None
    coverage: Annotated[float, Field(gt=0, lt=1)] = 0.6
    spheres: Annotated[int, Field(ge=1, le=10**8)] | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    survey: SurveyTable
    matter: MatterTable = MatterTable()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        matter, radii = self.matter, len(self.radii)
        if len(set(self.radii)) < radii:
            raise ValueError("a radius is repeated")
        if self.redshift_edges and not self.redshift_edges[-1] <= 20:
            raise ValueError("redshifts must be at most 20; give z, not cz")
        if len(matter.variance) not in (0, radii) or len(matter.skewness) not in (0, 1, radii):
            raise ValueError("give the matter's variance, and its skewness, once for each radius")
        if matter.variance and len(self.redshift_edges or ()) > 2:
            raise ValueError("one matter variance cannot serve several redshift bins")
        if (matter.source and matter.model) or (
            (matter.variance or matter.skewness) and (matter.source or matter.model == "simulation")
        ):
            raise ValueError(
                "the matter comes from a file, a simulation or a model's numbers: choose one"
            )
        if matter.skewness and matter.model == "lognormal":
            raise ValueError("a lognormal's skewness is fixed; use skewed-lognormal")
        return self
