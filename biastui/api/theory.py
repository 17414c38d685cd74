"""The Python API for theory: what `biastui theory` prints."""

from numpy.typing import ArrayLike

from biastui.api.arguments import numbers_in
from biastui.api.cosmology import theory_for
from engine.cosmology.bias_table import BiasTable, bias_table
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.perturbation.halo_matter import Bias
from engine.perturbation.loop_table import LoopTable, loop_table
from engine.perturbation.windows import Shape


def loop_integrals(
    k: ArrayLike = (),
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
        theory, numbers_in(k), cutoff=cutoff, window=window, box=box, redshift=redshift, bias=bias
    )


def published_bias(
    *,
    masses: ArrayLike = (),
    peak_heights: ArrayLike = (),
    b1: ArrayLike = (),
    redshift: float = 0.0,
    cosmology: Cosmology | None = None,
    power: LinearPower | None = None,
) -> BiasTable:
    """Published b1, b2 and bs2, for virial masses in Msun/h, peak heights or values of b1."""
    theory = theory_for(cosmology, power)
    return bias_table(
        theory,
        masses=numbers_in(masses),
        peak_heights=numbers_in(peak_heights),
        b1=numbers_in(b1),
        redshift=redshift,
    )
