"""Options that several commands share."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from engine.errors import InputError

if TYPE_CHECKING:
    from engine.cosmology.theory import Theory

Json = Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")]
Threads = Annotated[
    int | None, Option(help="Threads to use. Default: the cores given to this job.")
]
Scheduler = Annotated[
    str | None, Option(help="A Dask scheduler's address, whose workers then do the work.")
]
Box = Annotated[float | None, Option(help="Side of the box, Mpc/h, if the files do not say.")]
Redshift = Annotated[float | None, Option(help="Redshift of the output, if the files do not say.")]
Rectangles = Annotated[
    list[str] | None, Option(help="RA_FROM,RA_TO,DEC_FROM,DEC_TO in degrees. Repeatable.")
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace files that biastui did not write, but never inputs.")
]

Number = float | None


@dataclass(frozen=True)
class Background:
    """The parameters that fix the expansion and the growth."""

    omega_m: Annotated[
        Number, Option(help="Matter density today, with neutrinos. Default: Planck 2015.")
    ] = None
    h: Annotated[Number, Option("--h", help="H0 in 100 km/s/Mpc.")] = None
    w0: Annotated[Number, Option(help="Dark energy's w today. Default: -1.")] = None
    wa: Annotated[Number, Option(help="In w = w0 + wa (1 - a). Default: 0.")] = None
    omega_k: Annotated[Number, Option(help="Curvature. Default: 0.")] = None
    m_nu: Annotated[Number, Option(help="Summed neutrino mass, eV. Default: 0.")] = None

    @property
    def stated(self) -> dict[str, float]:
        """The parameters that were given."""
        return {name: value for name, value in vars(self).items() if isinstance(value, float)}


@dataclass(frozen=True)
class Universe(Background):
    """The whole cosmology, and any table of its linear spectrum."""

    sigma8: Annotated[Number, Option(help="Linear amplitude today. Default: Planck 2015.")] = None
    omega_b: Annotated[Number, Option(help="Baryon density today.")] = None
    n_s: Annotated[Number, Option(help="Primordial spectral index.")] = None
    power: Annotated[Path | None, Option(help="Table of linear k and P(k), instead of CAMB's.")] = (
        None
    )

    @property
    def study_keys(self) -> dict[str, object]:
        """The same as the keys of a study, wherever its file is."""
        return {"cosmology": self.stated, "power": self.power and str(self.power.absolute())}

    def theory(self, *, any_amplitude: bool = False) -> "Theory":
        """The theory that these options stand for."""
        from engine.workflows.linear_theory import require_present_day, theory_of

        found = theory_of(self.stated, self.power)
        if not any_amplitude:
            require_present_day(found, self.power)
        return found


def rectangles(texts: list[str] | None) -> list[list[float]]:
    """The limits that each --rectangle spells."""
    try:
        parts = (text.replace(",", " ").split() for text in texts or ())
        return [[float(a), float(b), float(c), float(d)] for a, b, c, d in parts]
    except ValueError:
        raise InputError("--rectangle takes four numbers with commas between") from None


def next_step(study: Path) -> str:
    """How to analyse what has just been simulated."""
    return f"Next: biastui run {shlex.quote(str(study))}"
