"""A table of the published fits for halo bias, which `biastui theory bias` prints."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.cosmology import published
from engine.cosmology.theory import Theory
from engine.errors import InputError


@dataclass(frozen=True)
class BiasTable:
    """Published fits, one row for each mass, peak height or b1, in our convention."""

    rows: list[dict[str, float | None]]
    redshift: float
    warnings: list[str]
    convention: str = (
        "delta_h = b1 delta + b2 delta^2 + bs2 s^2, with no factors of 1/2: b2 is half the value "
        "that Lazeyras and Hoffmann print. Masses are virial, in Msun/h."
    )


def bias_table(
    theory: Theory,
    *,
    masses: Sequence[float] = (),
    peak_heights: Sequence[float] = (),
    b1: Sequence[float] = (),
    redshift: float = 0.0,
) -> BiasTable:
    """The b1 of Tinker et al. 2010, and the published b2 and bs2 at that b1.

    A row may start from a virial mass in Msun/h, from a peak height nu = 1.686/sigma(M, z), or from
    b1 itself. What cannot be derived from its start is None.
    """
    if not (len(masses) or len(peak_heights) or len(b1)):
        masses = [1e11, 1e12, 1e13, 1e14, 1e15]
    if not all(1e5 <= mass <= 1e17 for mass in masses):
        raise InputError("masses must lie between 1e5 and 1e17 Msun/h (not logarithms)")
    if not all(0 < nu <= 100 for nu in peak_heights) or not np.isfinite(b1).all():
        raise InputError("peak heights must lie between 0 and 100, and b1 must be finite")
    starts: list[tuple[float | None, float]] = []
    if len(masses):
        sigma = published.mass_sigma(np.array(masses), theory.power, theory.cosmology, redshift)
        starts += zip(masses, (published.COLLAPSE_THRESHOLD / sigma).tolist(), strict=True)
    starts += [(None, nu) for nu in peak_heights]
    heights = np.array([nu for _, nu in starts])
    fitted = published.tinker_bias(heights, theory.cosmology, redshift).tolist()
    rows = [_row(each, mass, nu) for each, (mass, nu) in zip(fitted, starts, strict=True)]
    rows += [_row(each) for each in b1]
    notes = theory.notes if starts else []
    if max([*fitted, *b1]) > 10:
        notes.append("Above b1 = 10 every one of these fits is an extrapolation.")
    return BiasTable(rows=rows, redshift=redshift, warnings=notes)


def _row(b1: float, mass: float | None = None, nu: float | None = None) -> dict[str, float | None]:
    return {"mass": mass, "nu": nu, "b1": b1, **published.second_order_bias(b1)}
