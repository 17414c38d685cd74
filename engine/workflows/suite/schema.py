"""What a study of a suite may say. docs/study-file.md describes each key."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from engine.choices import Assignment
from engine.keys import ANY_CASE, SEVERAL, Rule, Table, key, listed
from engine.renormalisation.options import FitOptions
from engine.study.file import ID, StudyFile, natural_order
from engine.study.schema import (
    REDSHIFT_HELP,
    Edges,
    Name,
    Positive,
    SourceOrPath,
    SourceTable,
    StudyTable,
    Text,
)


def _distinct(values: list[float]) -> list[float]:
    if len(set(values)) < len(values):
        raise ValueError("a value is repeated")
    return sorted(values)


Values = Annotated[
    list[Positive], Rule(min_length=1, max_length=64, before=listed, after=_distinct)
]


@dataclass(frozen=True, kw_only=True)
class SuiteTable(Table):
    """The files of each realisation."""

    matter: SourceOrPath
    initial: SourceOrPath | None = None
    halos: SourceOrPath | None = None
    tracers: Annotated[dict[Name, SourceOrPath], Rule(max_length=64)] = field(default_factory=dict)
    realisations: Annotated[list[int | str], Rule(min_length=1)] | None = None

    @property
    def sources(self) -> dict[str, SourceTable]:
        """Every source, by its key within [suite]."""
        main = {"matter": self.matter, "initial": self.initial, "halos": self.halos}
        named = {f"tracers.{name}": source for name, source in self.tracers.items()}
        return {name: source for name, source in main.items() if source} | named


@dataclass(frozen=True, kw_only=True)
class ClusterTable(Table):
    """A Dask scheduler to use, or else the batch jobs to start workers in."""

    scheduler: Text | None = None
    kind: Annotated[Literal["slurm", "pbs"], ANY_CASE] | None = None
    jobs: Annotated[int, Rule(ge=1, le=10_000)] = 1
    cores: Annotated[int, Rule(ge=1, le=1024)] = 1
    memory: str | None = None
    walltime: str | None = None
    queue: str | None = None
    account: str | None = None
    interface: str | None = None
    directives: Annotated[list[str], SEVERAL] = field(default_factory=list)
    prologue: Annotated[list[str], SEVERAL] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.scheduler and not (self.kind and self.memory and self.walltime):
            raise ValueError("give a `scheduler`, or the jobs' `kind`, `memory` and `walltime`")

    @property
    def stated(self) -> dict[str, Any]:
        """The keys that have a value."""
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class SuiteSettings(StudyTable):
    """A study of a simulation suite."""

    kind: Annotated[Literal["suite"], ANY_CASE] = "suite"
    cutoffs: Values = key([0.05, 0.1, 0.2], "A cutoff, h/Mpc. Repeatable.", option="--cutoff")
    mass_edges: Edges | None = None
    number_densities: Values | None = None
    redshift: Annotated[float, Rule(ge=-0.5, le=2000)] | None = key(None, REDSHIFT_HELP)
    mesh: Annotated[int, Rule(ge=4, le=4096)] | None = None
    assignment: Annotated[Assignment, ANY_CASE] | None = None
    interlace: bool | None = None
    scheme_field: bool | None = None
    fit: FitOptions = field(default_factory=FitOptions)
    cluster: ClusterTable | None = None
    suite: SuiteTable

    def __post_init__(self) -> None:
        if self.mass_edges and self.number_densities:
            raise ValueError("give mass_edges or number_densities, not both")
        if (self.mass_edges or self.number_densities) and not self.suite.halos:
            raise ValueError("mass_edges and number_densities need `halos` under [suite]")
        sources = self.suite.sources
        lacking = [name for name, source in sources.items() if "{id" not in source.path]
        if 0 < len(lacking) < len(sources):
            raise ValueError(
                f"the path of {', '.join(lacking)} needs an {{id}}, as the others have"
            )


class Study(StudyFile[SuiteSettings]):
    """A study of a simulation suite."""

    def realisations(self) -> list[str]:
        """Those listed, or else every id that any source has a file for, in natural order."""
        suite = self.settings.suite
        if not ID.search(suite.matter.path):
            return ["0"]
        if suite.realisations:
            return list(dict.fromkeys(map(str, suite.realisations)))
        found = {name for source in suite.sources.values() for name in self.ids_of(source)}
        return sorted(found, key=natural_order)
