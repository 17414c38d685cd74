"""`biastui theory`."""

from collections.abc import Sequence
from dataclasses import asdict
from math import isfinite
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from biastui.cli import options
from biastui.cli.running import Answer, computing
from engine.errors import InputError

if TYPE_CHECKING:
    from engine.perturbation.halo_matter import Bias


def _bias(assignments: Sequence[str]) -> "Bias":
    """The coefficients that --bias gives."""
    from engine.perturbation.halo_matter import Bias

    try:
        values = {
            name.strip(): float(value) for name, value in (each.split("=") for each in assignments)
        }
        if all(map(isfinite, values.values())):
            return Bias(**values)
    except (ValueError, TypeError):
        pass
    raise InputError(f"--bias takes NAME=NUMBER, with a name from {', '.join(asdict(Bias()))}")


@computing
def loops(
    k: Annotated[list[float] | None, Option(help="A wavenumber, h/Mpc. Repeatable.")] = None,
    cutoff: Annotated[
        float | None, Option(help="The filter's cutoff, h/Mpc. Default: no filter.")
    ] = None,
    window: Annotated[
        Literal["sharp", "gaussian", "tophat"],
        Option(case_sensitive=False, help="The filter's shape."),
    ] = "sharp",
    box: Annotated[
        float | None, Option(help="Sum over the modes of a box of this side, Mpc/h.")
    ] = None,
    bias: Annotated[
        list[str] | None, Option(help="A coefficient, as in b2=0.5, for P_hm or b1R. Repeatable.")
    ] = None,
    redshift: Annotated[float, Option(help="Redshift to scale the spectrum to.")] = 0.0,
    *,
    universe: options.Universe,
) -> Answer:
    """One-loop integrals of the bias operators, windowed or not."""
    from biastui.present.theory.tables import loop_tables
    from engine.perturbation.loop_table import loop_table

    result = loop_table(
        universe.theory(any_amplitude=True),
        k or (),
        cutoff=cutoff,
        window=window,
        box=box,
        redshift=redshift,
        bias=_bias(bias) if bias else None,
    )
    return Answer(result, loop_tables(result))


@computing
def bias(
    mass: Annotated[list[float] | None, Option(help="A virial mass, Msun/h. Repeatable.")] = None,
    nu: Annotated[
        list[float] | None, Option(help="A peak height, 1.686/sigma. Repeatable.")
    ] = None,
    b1: Annotated[list[float] | None, Option(help="A linear bias. Repeatable.")] = None,
    redshift: Annotated[float, Option(help="Redshift of the halos.")] = 0.0,
    *,
    universe: options.Universe,
) -> Answer:
    """Published fits for b1, b2 and bs2, in our convention."""
    from biastui.present.theory.tables import bias_tables
    from engine.cosmology.bias_table import bias_table

    theory = universe.theory()
    result = bias_table(
        theory, masses=mass or (), peak_heights=nu or (), b1=b1 or (), redshift=redshift
    )
    return Answer(result, bias_tables(result))
