"""Options that several commands share."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Option

Json = Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")]
Threads = Annotated[
    int | None, Option(help="Threads to use. Default: the cores given to this job.")
]
Box = Annotated[float | None, Option(help="Side of the box, Mpc/h, if the files do not say.")]
Redshift = Annotated[float | None, Option(help="Redshift of the output, if the files do not say.")]
OmegaM = Annotated[float | None, Option(help="Matter density today. Default: Planck 2015.")]
Sigma8 = Annotated[float | None, Option(help="Linear amplitude today. Default: Planck 2015.")]
OmegaB = Annotated[float | None, Option(help="Baryon density today.")]
Hubble = Annotated[float | None, Option("--h", help="H0 in 100 km/s/Mpc.")]
Tilt = Annotated[float | None, Option(help="Primordial spectral index.")]
Power = Annotated[Path | None, Option(help="Table of linear k and P(k) at z = 0, instead of CAMB.")]


def theory(power: Path | None, **parameters: float | None) -> Any:
    """The theory that the cosmological options stand for."""
    from engine.workflows.theory import theory_of

    return theory_of(parameters, power)


def column_choice(text: str | None) -> list[str] | dict[str, str | int] | None:
    """--columns as a study's `columns`: "ra,dec,cz" in order, or "z=zspec,flag=3" by role."""
    if text is None:
        return None
    parts = [part.strip() for part in text.split(",")]
    if "=" not in text:
        return parts
    pairs = (part.partition("=") for part in parts)
    return {
        role.strip().lower(): int(name) if name.isdecimal() else name.strip() or role
        for role, _, name in pairs
    }


def next_step(study: Path) -> str:
    """How to analyse what has just been simulated."""
    return f"Next: biastui run {shlex.quote(str(study))}"
