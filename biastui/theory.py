"""The Python API for theory: what `biastui theory` prints."""

from collections.abc import Sequence
from dataclasses import asdict

from engine.cosmology.background import Cosmology
from engine.cosmology.linear import LinearPower
from engine.perturbation.halo_matter import Bias
from engine.perturbation.windows import Shape
from engine.workflows.predictions import BiasTable, LoopTable, bias_table, loop_table
from engine.workflows.theory import Theory, require_present_day, theory_of


def theory_for(
    cosmology: Cosmology | None, power: LinearPower | None, *, any_amplitude: bool = False
) -> Theory:
    """The theory that an API call's `cosmology` and `power` arguments stand for."""
    theory = theory_of(asdict(cosmology) if cosmology else {}, power)
    if not any_amplitude:
        require_present_day(theory, "power")
    return theory


def loop_integrals(
    k: Sequence[float] = (),
    *,
    cutoff: float | None = None,
    window: Shape = "sharp",
    box: float | None = None,
    bias: Bias | None = None,
    redshift: float = 0.0,
    cosmology: Cosmology | None = None,
    power: LinearPower | None = None,
) -> LoopTable:
    """One-loop integrals at each k: windowed, summed over a box's modes, or unwindowed.

    Given a `bias`, there is also the halo-matter spectrum (no cutoff) or b1R (with one).
    """
    theory = theory_for(cosmology, power, any_amplitude=True)
    return loop_table(
        theory, k, cutoff=cutoff, window=window, box=box, redshift=redshift, bias=bias
    )


def published_bias(
    *,
    masses: Sequence[float] = (),
    peak_heights: Sequence[float] = (),
    b1: Sequence[float] = (),
    redshift: float = 0.0,
    cosmology: Cosmology | None = None,
    power: LinearPower | None = None,
) -> BiasTable:
    """Published b1, b2 and bs2, for virial masses in Msun/h, peak heights or values of b1."""
    theory = theory_for(cosmology, power)
    return bias_table(theory, masses=masses, peak_heights=peak_heights, b1=b1, redshift=redshift)
