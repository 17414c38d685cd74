"""What a study of a survey may say. docs/survey.md describes each key."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from engine.choices import Estimator
from engine.errors import InputError
from engine.keys import ANY_CASE, REQUIRED, SEVERAL, Rule, Table, key, listed, one_of
from engine.study.file import StudyFile
from engine.study.schema import REDSHIFT_HELP, Edges, Positive, SourceOrPath, StudyTable

MatterModel = Literal["default", "lognormal", "skewed-lognormal", "simulation"]

_SELECTIONS = ("randoms", "nz", "fit", "none")
_MOST_SAMPLES = 4096  # in a redshift bin


def _nested(value: object) -> object:
    """One list of numbers as a list of one such list."""
    is_flat = isinstance(value, list) and value and not isinstance(value[0], list)
    return [value] if is_flat else value


def _rectangle(corners: list[float]) -> list[float]:
    if not -90 <= corners[2] < corners[3] <= 90:
        raise ValueError("a rectangle is RA from, RA to, Dec from, Dec to, in degrees")
    return corners


def _range(limits: list[float]) -> list[float]:
    if not limits[0] <= limits[-1]:
        raise ValueError("a range is one value, or a lower and an upper limit")
    return [limits[0], limits[-1]]


def _bin(limits: list[float]) -> list[float]:
    if limits[0] == limits[1]:
        raise ValueError("a bin's limits must differ")
    return limits


Finite = Annotated[float, Rule(allow_inf_nan=False)]
Texts = Annotated[list[str], SEVERAL]
Sources = Annotated[list[SourceOrPath], SEVERAL]
Rectangle = Annotated[list[Finite], Rule(min_length=4, max_length=4, after=_rectangle)]
Bin = Annotated[list[Finite], Rule(min_length=2, max_length=2, after=_bin)]
Range = Annotated[list[float], Rule(min_length=1, max_length=2, after=_range)]
Ranges = Annotated[list[Range], Rule(min_length=1, before=_nested), SEVERAL]


def _numbers(text: str, usage: str, count: int | None = None) -> list[float]:
    """The numbers that an option's text lists, of which there may have to be a certain `count`."""
    try:
        numbers = [float(part) for part in text.replace(",", " ").split()]
        if count in (None, len(numbers)):
            return numbers
    except ValueError:
        pass
    raise InputError(f"{usage}, not {text!r}")


def _typed_lists(usage: str, count: int | None = None) -> Callable[[list[str]], list[list[float]]]:
    """A parser for a repeatable option, each of whose values lists some `_numbers`."""
    return lambda texts: [_numbers(text, usage, count) for text in texts]


def _typed_ranges(texts: list[str]) -> dict[str, list[list[float]]]:
    usage = "--range takes COLUMN=LOW,HIGH or COLUMN=VALUE, in numbers"
    ranges: dict[str, list[list[float]]] = {}
    for text in texts:
        name, _, limits = text.rpartition("=")
        if not name.strip():
            raise InputError(f"{usage}, not {text!r}")
        ranges.setdefault(name.strip(), []).append(_numbers(limits, usage))
    return ranges


@dataclass(frozen=True, kw_only=True)
class MocksTable(Table):
    """Pairs of complete and realistic mock catalogues."""

    parent: SourceOrPath
    realistic: SourceOrPath
    parent_mask: Texts = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class SurveyTable(Table):
    """The catalogue and its footprint."""

    catalogue: Annotated[list[SourceOrPath], Rule(min_length=1, before=listed)]
    randoms: Sources = key(
        [], "Random points that fill the survey, with any redshifts and weights.", typed=list[Path]
    )
    mask: Texts = key(
        [], "Mangle polygons, DS9 regions or a HEALPix map. Repeatable.", typed=list[Path]
    )
    veto: Texts = key([], "A mask of the places to leave out. Repeatable.", typed=list[Path])
    rectangles: Annotated[list[Rectangle], Rule(before=_nested)] = key(
        [],
        "RA_FROM,RA_TO,DEC_FROM,DEC_TO in degrees. Repeatable.",
        option="--rectangle",
        typed=list[str],
        parse=_typed_lists("--rectangle takes four numbers with commas between", 4),
    )
    selection: Texts = key(
        [], f"n(z): {', '.join(_SELECTIONS)}, or a table. Default: what the files give."
    )
    flags: Annotated[list[float], Rule(min_length=2, max_length=2)] | None = key(
        None, "Quality flags to keep. Default: by the column's name.", typed=tuple[float, float]
    )
    weights: Texts = key(
        [], "A column of weights, 1/completeness. Repeatable. Default: WEIGHT.", option="--weight"
    )
    completeness: Texts = key([], "A column of completeness. Repeatable.")
    centres: SourceOrPath | None = key(
        None, "Centres of the spheres. Default: random ones.", typed=Path
    )
    mocks: MocksTable | None = None

    def __post_init__(self) -> None:
        if self.selection[1:] and self.selection != self.selection_tables:
            raise ValueError(f"the selection is one of {', '.join(_SELECTIONS)}, or tables of n(z)")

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


@dataclass(frozen=True, kw_only=True)
class MatterTable(Table):
    """Where the matter's PDF comes from. One option, --matter, gives the `model` or `source`."""

    model: Annotated[MatterModel, ANY_CASE] | None = None
    source: Sources = field(default_factory=list)
    variance: Annotated[list[Annotated[float, Rule(ge=1e-4, le=100)]], SEVERAL] = key(
        [], "The matter's variance, for each radius.", option="--matter-variance"
    )
    skewness: Annotated[list[Finite], SEVERAL] = key(
        [], "The matter's S3. Default: 3.2.", option="--matter-skewness"
    )
    box: Positive | None = key(None, "Side of the matter file's box, Mpc/h.", option="--matter-box")
    sampled: bool | None = key(
        None, "Whether its particles are a random sample.", option="--matter-sampled/--matter-whole"
    )


@dataclass(frozen=True, kw_only=True)
class CountSettings(StudyTable):
    """The samples to draw from a catalogue, and the spheres to count them in."""

    radii: Annotated[list[Positive], Rule(min_length=1, max_length=16, before=listed)] = key(
        REQUIRED, "A sphere's radius, Mpc/h. Repeatable.", option="--radius"
    )
    redshift_edges: Edges | None = key(
        None, "Redshifts to keep. Default: all.", option="--z-range", typed=tuple[float, float]
    )
    magnitude_cuts: Annotated[list[Finite], Rule(max_length=32, before=listed)] = key(
        [], "M0 in M < M0 - evolution z. Repeatable.", option="--magnitude-cut"
    )
    magnitude_bins: Annotated[list[Bin], Rule(max_length=32, before=_nested)] = key(
        [],
        "A bin's two values of M0, as in -21,-20. Repeatable.",
        option="--magnitude-bin",
        typed=list[str],
        parse=_typed_lists("--magnitude-bin takes two numbers with a comma between"),
    )
    magnitude_evolution: Finite = key(1.0, "The evolution of the magnitude limits. Default: 1.")
    ranges: dict[str, Ranges] = key(
        {},
        "A column's limits or value: g-r=0.7,inf or class=2. Repeatable.",
        option="--range",
        typed=list[str],
        parse=_typed_ranges,
    )
    redshift: Annotated[float, Rule(ge=0, le=50)] | None = key(None, REDSHIFT_HELP)
    space: Annotated[Literal["real", "redshift"], ANY_CASE] | None = key(
        None, "For a box: redshift moves points along z.", typed=Literal["real", "redshift"]
    )
    coverage: Annotated[float, Rule(gt=0, lt=1)] = key(
        0.6, "Keep spheres covered more than this. Default: 0.6."
    )
    spheres: Annotated[int, Rule(ge=1, le=10**8)] | None = key(
        None, "How many to place. Default: 1e5 to 1e6, by the volume."
    )
    seed: Annotated[int, Rule(ge=0)] = key(0, "Seed of the centres.")


@dataclass(frozen=True, kw_only=True)
class SurveySettings(CountSettings):
    """A study of counts in cells, and of how they become the moments of a biasing function."""

    kind: Annotated[Literal["survey"], ANY_CASE] = "survey"
    estimator: Annotated[Estimator, ANY_CASE] = key(
        "richardson-lucy", f"{one_of(Estimator, 'richardson-lucy')}."
    )
    negative_binomial: Positive | None = key(None, "Counts have variance m + m^2/THIS, not m.")
    delta_max: Annotated[float, Rule(gt=0)] | None = key(
        None, "Where the moments stop; may be inf. Default: the paper's rule."
    )
    rescale_sigma8: Positive | None = key(None, "Also quote the moments for this sigma8.")
    survey: SurveyTable
    matter: MatterTable = field(default_factory=MatterTable)

    def __post_init__(self) -> None:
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
        has_numbers = matter.variance or matter.skewness
        if (matter.source and (matter.model or has_numbers)) or (
            has_numbers and matter.model == "simulation"
        ):
            raise ValueError(
                "the matter comes from a file, a simulation or a model's numbers: choose one"
            )
        if matter.skewness and matter.model == "lognormal":
            raise ValueError("a lognormal's skewness is fixed; use skewed-lognormal")


class Survey(StudyFile[SurveySettings]):
    """A study of counts in cells."""
