"""What a study of halos in cubic cells may say. docs/halos.md describes each key."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from engine.choices import MassFunction
from engine.keys import ANY_CASE, Rule, Table, key, listed, one_of
from engine.study.file import StudyFile
from engine.study.schema import (
    OR_PATH,
    REDSHIFT_HELP,
    Edges,
    Name,
    Positive,
    SourceOrPath,
    SourceTable,
    StudyTable,
)

_USUAL_FUNCTION = "sheth-tormen"
_UP_TO_SIXTEEN = Rule(max_length=16, before=listed)


def _pair(edges: list[float]) -> list[float]:
    if len(edges) != 2:
        raise ValueError("give the lowest and highest mass")
    return edges


@dataclass(frozen=True, kw_only=True)
class CountsTable(SourceTable):
    """A mesh of plain counts in cubes, of the halos in a range of mass."""

    masses: Annotated[Edges, Rule(after=_pair)]


@dataclass(frozen=True, kw_only=True)
class HalosTable(Table):
    """The matter, and the halos as a catalogue or as meshes."""

    matter: SourceOrPath
    catalogue: SourceOrPath | None = None
    counts: Annotated[dict[Name, Annotated[CountsTable, OR_PATH]], Rule(max_length=64)] = field(
        default_factory=dict
    )


@dataclass(frozen=True, kw_only=True)
class HaloSettings(StudyTable):
    """A study of how many halos cells of a given density hold."""

    kind: Annotated[Literal["halos"], ANY_CASE] = "halos"
    cells: Annotated[list[Annotated[int, Rule(ge=4, le=256)]], _UP_TO_SIXTEEN] = key(
        [], "Cells along the box's side. Repeatable."
    )
    cell_sizes: Annotated[list[Positive], _UP_TO_SIXTEEN] = key(
        [], "Or their side, Mpc/h. Repeatable.", option="--cell-size"
    )
    mass_edges: Edges | None = key(
        None, "An edge of the mass bins; may be inf. Repeatable.", option="--mass-edge"
    )
    mass_unit: Literal["Msun/h", "Msun"] = "Msun/h"
    redshift: Annotated[float, Rule(ge=0, le=50)] | None = key(None, REDSHIFT_HELP)
    sub_cells: Annotated[int, Rule(ge=1, le=100)] = key(25, "Sub-cells along a cell. Default: 25.")
    mass_function: Annotated[MassFunction, ANY_CASE] | None = key(
        None, f"{one_of(MassFunction, _USUAL_FUNCTION)}."
    )
    calibration: str | None = key(None, "Score an earlier calibration too.", typed=Path)
    halos: HalosTable

    def __post_init__(self) -> None:
        if bool(self.halos.catalogue) == bool(self.halos.counts):
            raise ValueError(
                "give the halos as a `catalogue` or as meshes of `counts`, and not both"
            )
        if self.halos.counts and self.mass_edges:
            raise ValueError("meshes of counts state their own `masses`, so leave out mass_edges")

    def changed(self) -> dict[str, Any]:
        """The keys that are not at their defaults. To name the usual mass function is no change."""
        changed = super().changed()
        if self.mass_function == _USUAL_FUNCTION:
            del changed["mass_function"]
        return changed


@dataclass(frozen=True, kw_only=True)
class ModelKeys(Table):
    """How `predict` and `populate` adjust a model. These have no study file."""

    mu: float | None = key(
        None, "Mean molecular weight for a temperature. Default: 0.6, or 1.22 below 1e4 K."
    )
    beta: float | None = key(
        None, "Saslaw-Hamilton scatter. Default: the calibration's, or Poisson."
    )
    variance_ratio: float | None = key(None, "Scatter as variance/mean; below 1 it is binomial.")
    evolving_threshold: bool = key(False, "Let the threshold 1.686 vary with Omega_m(z).")


class HaloStudy(StudyFile[HaloSettings]):
    """A study of halos in cubic cells."""
