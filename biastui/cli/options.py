"""Options that several commands share."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

Json = Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")]
Threads = Annotated[
    int | None, Option(help="Threads to use. Default: the cores given to this job.")
]
Scheduler = Annotated[
    str | None, Option(help="A Dask scheduler's address, whose workers then do the work.")
]
Box = Annotated[float | None, Option(help="Side of the box, Mpc/h, if the files do not say.")]
Redshift = Annotated[float | None, Option(help="Redshift of the output, if the files do not say.")]
OmegaM = Annotated[float | None, Option(help="Matter density today. Default: Planck 2015.")]
Sigma8 = Annotated[float | None, Option(help="Linear amplitude today. Default: Planck 2015.")]
OmegaB = Annotated[float | None, Option(help="Baryon density today.")]
Hubble = Annotated[float | None, Option("--h", help="H0 in 100 km/s/Mpc.")]
Tilt = Annotated[float | None, Option(help="Primordial spectral index.")]
Power = Annotated[Path | None, Option(help="Table of linear k and P(k) at z = 0, instead of CAMB.")]
LengthUnit = Annotated[str | None, Option(help="Mpc/h, kpc/h, Mpc or kpc, all comoving.")]
MassUnit = Annotated[str | None, Option(help="Of halos: Msun/h, Msun, or 1e10 of either.")]
Mass = Annotated[
    str | None, Option(help="The halos' mass: vir, 200m, 200c, 500c, fof, or a column's name.")
]
Types = Annotated[list[int] | None, Option("--type", help="A particle type to use. Repeatable.")]
Centred = Annotated[bool, Option("--centred", help="Meshes hold values at cell centres.")]
Window = Annotated[str | None, Option(help="What made a mesh: none, ngp, cic or tsc.")]
Raw = Annotated[str | None, Option(help="The type of a raw mesh's values: f4, f8, >f4 or >f8.")]
Skip = Annotated[int, Option(help="Bytes of header in a raw mesh.")]
Order = Annotated[
    Literal["c", "fortran"],
    Option(case_sensitive=False, help="A mesh's order: in c, z runs fastest."),
]


def cosmology(given: Mapping[str, Any]) -> dict[str, float | None]:
    """The cosmological parameters among a command's options."""
    return {name: given[name] for name in ("omega_m", "sigma8", "omega_b", "h", "n_s")}


def theory(given: Mapping[str, Any], *, any_amplitude: bool = False) -> Any:
    """The theory that a command's options stand for."""
    from engine.workflows.theory import require_present_day, theory_of

    found = theory_of(cosmology(given), given["power"])
    if not any_amplitude:
        require_present_day(found, given["power"])
    return found


def next_step(study: Path) -> str:
    """How to analyse what has just been simulated."""
    return f"Next: biastui run {shlex.quote(str(study))}"
