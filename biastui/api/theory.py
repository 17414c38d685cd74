"""The Python API for theory: what `biastui theory` prints."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from biastui.api.arguments import checked
from engine.cosmology.bias_table import BiasTable, bias_table
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.cosmology.theory import Theory
from engine.errors import InputError
from engine.formats.functions.spectra import shape_fault
from engine.perturbation.halo_matter import Bias
from engine.perturbation.loop_table import LoopTable, loop_table
from engine.perturbation.windows import Shape
from engine.workflows.linear_theory import require_present_day, theory_of


@checked
def theory_for(
    cosmology: Cosmology | None, power: LinearPower | None, *, any_amplitude: bool = False
) -> Theory:
    """The theory that an API call's `cosmology` and `power` arguments stand for."""
    theory = theory_of(asdict(cosmology) if cosmology else {}, power)
    if not any_amplitude:
        require_linear_today(theory, power)
    return theory


def require_linear_today(theory: Theory, power: LinearPower | Path | None) -> None:
    """Refuse a `power` that is not a linear spectrum at z = 0. Its reader checks a file's shape."""
    if isinstance(power, LinearPower) and (fault := shape_fault(power, called_linear=True)):
        raise InputError(f"`power` cannot be a linear spectrum: {fault}")
    require_present_day(theory, power if isinstance(power, Path) else "power")


def _listed(values: ArrayLike) -> list[float]:
    return np.ravel(values).tolist()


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
        theory, _listed(k), cutoff=cutoff, window=window, box=box, redshift=redshift, bias=bias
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
        masses=_listed(masses),
        peak_heights=_listed(peak_heights),
        b1=_listed(b1),
        redshift=redshift,
    )
