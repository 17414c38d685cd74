"""A power spectrum as a table."""

from collections.abc import Iterator

from rich.console import RenderableType

from biastui.present.style import table
from engine.workflows.power import PowerResult


def power_table(result: PowerResult) -> Iterator[RenderableType]:
    """The spectrum, then its shot noise."""
    rows = table("", "k from", "k to", "mean k [h/Mpc]", "modes", "P [(Mpc/h)^3]", labels=0)
    for (low, high), k, modes, power in zip(
        result.edges, result.k, result.modes, result.power, strict=True
    ):
        rows.add_row(f"{low:.5f}", f"{high:.5f}", f"{k:.5f}", str(modes), f"{power:.6g}")
    yield rows
    noise = (
        "not known for this mesh"
        if result.shot_noise is None
        else f"{result.shot_noise:.6g} (Mpc/h)^3"
    )
    yield f"Shot noise, not subtracted: {noise}. Modes count both k and -k."
