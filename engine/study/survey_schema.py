"""What a study of a survey may say. docs/survey.md describes each key."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from engine.counts_in_cells.pdf.estimators import Estimator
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


def _range(limits: list[float]) -> list[float]:
    if not limits[0] <= limits[-1]:
        raise ValueError("a range is one value, or a lower and an upper limit")
    return [limits[0], limits[-1]]


def _bin(limits: list[float]) -> list[float]:
    if limits[0] == limits[1]:
        raise ValueError("a bin's limits must differ")
    return limits


Bin = Annotated[list[Finite], Field(min_length=2, max_length=2), AfterValidator(_bin)]
Range = Annotated[list[float], Field(min_length=1, max_length=2), AfterValidator(_range)]
Ranges = Annotated[list[Range], Field(min_length=1), BeforeValidator(_nested), Several]

_SELECTIONS = ("randoms", "nz", "fit", "none")
_MOST_SAMPLES = 4096  # in a redshift bin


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
    veto: Annotated[list[str], Several] = []
    selection: Annotated[list[str], Several] = []
    randoms: Annotated[list[SourceTable], Several] = []
    centres: SourceTable | None = None
    flags: Annotated[list[float], Field(min_length=2, max_length=2)] | None = None
    weights: Annotated[list[str], Several] = []
    completeness: Annotated[list[str], Several] = []
    mocks: MocksTable | None = None

    @property
    def selection_tables(self) -> list[str]:
        """The files of n(z) that `selection` names."""
        return [each for each in self.selection if each.lower() not in _SELECTIONS]

    @property
    def selection_kind(self) -> str | None:
        """The kind of radial selection that was asked for, if any."""
        if self.selection_tables:
            return "table"
        return self.selection[0].lower() if self.selection else None

    @model_validator(mode="after")
    def _one_selection(self) -> Self:
        if self.selection[1:] and self.selection != self.selection_tables:
            raise ValueError(f"the selection is one of {', '.join(_SELECTIONS)}, or tables of n(z)")
        return self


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
    magnitude_bins: Annotated[list[Bin], Field(max_length=32), BeforeValidator(_nested)] = []
    ranges: dict[str, Ranges] = {}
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
        magnitudes = max(len(self.magnitude_cuts) + len(self.magnitude_bins), 1)
        if magnitudes * math.prod(map(len, self.ranges.values())) > _MOST_SAMPLES:
            raise ValueError(f"the magnitudes and ranges make over {_MOST_SAMPLES} samples")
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
