"""A power spectrum as a table."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from biastui.present.numbers import cell
from biastui.present.parts import Part, Row, Table

if TYPE_CHECKING:
    from engine.tracers.power import PowerResult


def power_table(result: "PowerResult") -> Iterator[Part]:
    """The spectrum, then its shot noise."""
    spectra = {"P": result.power}
    if result.quadrupole is not None and result.hexadecapole is not None:
        spectra = {"P0": result.power, "P2": result.quadrupole, "P4": result.hexadecapole}
    rows: list[Row] = [
        [*(cell(k, ".5f") for k in (*edges, mean)), str(modes), *(f"{p:.6g}" for p in powers)]
        for edges, mean, modes, *powers in zip(
            result.edges, result.k, result.modes, *spectra.values(), strict=True
        )
    ]
    yield Table(["k from", "k to", "mean k", "modes", *spectra], rows, labels=0)
    noise = "not known for this mesh"
    if result.shot_noise is not None:
        noise = f"{result.shot_noise:.6g} (Mpc/h)^3"
    yield f"k in h/Mpc, P in (Mpc/h)^3. Shot noise, not subtracted: {noise}."
    yield "Modes count both k and -k."
    if result.axis:
        moved = (
            "points moved into redshift space" if result.space == "redshift" else "points as given"
        )
        yield f"P_l = (2l + 1) <P L_l(mu)> about the {result.axis} axis; {moved}."
