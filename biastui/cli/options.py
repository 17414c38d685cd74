"""Options that several commands share."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from biastui.cli.declared import Given, options_of
from engine.cosmology.parameters import SPECTRUM_ONLY, Cosmology
from engine.study.schema import BOX_HELP, REDSHIFT_HELP, StudyTable

if TYPE_CHECKING:
    from engine.cosmology.theory import Theory

Scheduler = Annotated[
    str | None, Option(help="A Dask scheduler's address, whose workers then do the work.")
]
Box = Annotated[float | None, Option(help=BOX_HELP)]
Redshift = Annotated[float | None, Option(help=REDSHIFT_HELP)]


class GivenCosmology(Given):
    """Some of a cosmology's parameters, and any table of its linear spectrum."""

    @property
    def parameters(self) -> dict[str, float]:
        """The parameters that were given."""
        return {name: value for name, value in self.stated.items() if name != "power"}

    @property
    def power(self) -> Path | None:
        """The table of the linear spectrum, if one was given."""
        return self.stated.get("power")

    @property
    def study_keys(self) -> dict[str, Any]:
        """The same as the keys of a study, wherever its file is."""
        return {"cosmology": self.parameters, "power": self.power and self.power.absolute()}

    def theory(self, *, any_amplitude: bool = False) -> "Theory":
        """The theory that these options stand for. A table must usually be of z = 0."""
        from engine.workflows.linear_theory import present_day_theory, theory_of

        return (theory_of if any_amplitude else present_day_theory)(self.parameters, self.power)


Background = Annotated[GivenCosmology, options_of(Cosmology, but=SPECTRUM_ONLY)]
Universe = Annotated[GivenCosmology, options_of(Cosmology) | options_of(StudyTable, only=["power"])]


def next_step(study: Path) -> str:
    """How to analyse what has just been simulated."""
    return f"Next: biastui run {shlex.quote(str(study))}"
