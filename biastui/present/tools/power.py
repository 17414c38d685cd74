"""A power spectrum as a table."""

from collections.abc import Iterator

from rich.console import RenderableType

from biastui.present.style import table
from engine.tracers.power import PowerResult


def power_table(result: PowerResult) -> Iterator[RenderableType]:
    """The spectrum, then its shot noise."""
    spectra = {"P": result.power}
    if result.quadrupole is not None and result.hexadecapole is not None:
        spectra = {"P0": result.power, "P2": result.quadrupole, "P4": result.hexadecapole}
    rows = table("", "k from", "k to", "mean k", "modes", *spectra, labels=0)
    for (low, high), k, modes, *powers in zip(
        result.edges, result.k, result.modes, *spectra.values(), strict=True
    ):
        rows.add_row(
            f"{low:.5f}", f"{high:.5f}", f"{k:.5f}", str(modes), *(f"{p:.6g}" for p in powers)
        )
    yield rows
    noise = (
        "not known for this mesh"
        if result.shot_noise is None
        else f"{result.shot_noise:.6g} (Mpc/h)^3"
    )
    yield f"k in h/Mpc, P in (Mpc/h)^3. Shot noise, not subtracted: {noise}."
    yield "Modes count both k and -k."
    if result.axis:
        moved = (
            "points moved into redshift space" if result.space == "redshift" else "points as given"
        )
        yield f"P_l = (2l + 1) <P L_l(mu)> about the {result.axis} axis; {moved}."
