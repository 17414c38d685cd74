"""Tables of theory: loop integrals, and published fits for bias."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.cosmology import published
from engine.cosmology.linear import LinearPower
from engine.errors import InputError
from engine.perturbation import closed_forms, loops
from engine.perturbation.halo_matter import Bias, halo_matter_power, unwindowed_loops
from engine.perturbation.lattice import Lattice
from engine.perturbation.windows import Filter, Shape
from engine.workflows.linear_theory import Theory, amplitude_fault

_MOST_ROWS = 10_000
_LARGEST_LATTICE = 100  # cutoff over the fundamental frequency


@dataclass(frozen=True)
class LoopTable:
    """Loop integrals, one row for each k; docs/theory.md names the columns.

    `alpha` holds the k -> 0 limits of the windowed P31/P, or in a box those of its first bin.
    `b1R` is the perturbative renormalisation of a given bare bias at the cutoff.
    """

    sigma1_sq: float
    rows: list[dict[str, float]]
    cutoff: float | None
    window: Shape | None
    redshift: float
    alpha: dict[str, float] | None
    b1R: float | None
    warnings: list[str]


def loop_table(
    theory: Theory,
    wavenumbers: Sequence[float] = (),
    *,
    cutoff: float | None = None,
    window: Shape = "sharp",
    box: float | None = None,
    redshift: float = 0.0,
    bias: Bias | None = None,
) -> LoopTable:
    """The loops under a window, as sums over a box's modes, or with no cutoff unwindowed."""
    if cutoff is None and (box is not None or window != "sharp"):
        raise InputError("a window or a box needs a cutoff (--cutoff)")
    if len(wavenumbers) == 0:
        wavenumbers = [
            (cutoff or 0.2) * fraction for fraction in (0.05, 0.1, 0.25, 0.5, 0.75, 0.95)
        ]
    k = [float(each) for each in wavenumbers]
    smoothing = Filter(np.inf if cutoff is None else cutoff, window)
    if len(k) > _MOST_ROWS or not all(0 < each < np.inf for each in [*k, cutoff or 1]):
        raise InputError(
            f"give up to {_MOST_ROWS} wavenumbers, and a cutoff, all positive and finite"
        )
    if max(k) > smoothing.edge:
        raise InputError(
            f"the sharp filter leaves nothing at k = {max(k):g}; keep k below the cutoff"
        )
    power = theory.power_at(redshift)
    power.require_range(min(k), max(*k, cutoff or 0))
    variance, alpha = loops.variance(power, smoothing), None
    if cutoff is None:
        rows = [{"k": each} | unwindowed_loops(power, each) for each in k]
        if bias:
            rows = [row | {"P_hm": halo_matter_power(bias, row["k"], row)} for row in rows]
    elif box is None:
        rows = [
            _row(
                power,
                each,
                cutoff,
                loops.couplings(power, each, smoothing),
                loops.responses(power, each, smoothing),
            )
            for each in k
        ]
        alpha = _low_k_limits(power, smoothing)
    else:
        lattice = _lattice(power, box, smoothing)
        rows = [
            _row(
                power,
                float(lattice.k_of(shell)),
                cutoff,
                lattice.couplings(shell),
                lattice.responses(shell),
            )
            for shell in map(lattice.nearest_shell, k)
        ]
        variance, alpha = lattice.variance, lattice.first_bin_response()
    b1r = bias.renormalised_b1(variance) if bias and cutoff else None
    notes = theory.notes if redshift or not theory.table else list(theory.table_notes)
    if theory.table and (fault := amplitude_fault(theory.table)):
        notes.append(f"For a real universe, {fault}.")
    return LoopTable(
        variance, rows, cutoff, window if cutoff else None, redshift, alpha, b1r, notes
    )


def _row(
    power: LinearPower, k: float, cutoff: float, p22: dict[str, float], p31: dict[str, float]
) -> dict[str, float]:
    row = {"k": k, "Lambda": cutoff, "P11": float(power(k))}
    row |= {f"P22_{name}": p22[name] for name in ("delta2", "s2")}
    return row | {f"P31_over_P11_{name}": value for name, value in p31.items()}


def _low_k_limits(power: LinearPower, window: Filter) -> dict[str, float]:
    if window.shape == "sharp":
        return closed_forms.low_k_response(power, window.cutoff) | {"gamma3": 0.0}
    return loops.responses(power, 1e-3 * window.cutoff, window) | {"gamma3": 0.0}


def _lattice(power: LinearPower, box: float, window: Filter) -> Lattice:
    if window.shape != "sharp":
        raise InputError("sums over a box's modes need the sharp window")
    if not 2 <= window.cutoff * box / (2 * np.pi) <= _LARGEST_LATTICE:
        raise InputError(
            f"the cutoff must be 2 to {_LARGEST_LATTICE} times the box's fundamental frequency; "
            "for a larger box leave it out, and use the integrals"
        )
    power.require_range(2 * np.pi / box, window.cutoff)
    return Lattice(power, box, window.cutoff)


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
    """b1 of Tinker et al. 2010 for masses or peak heights, and the second order for each b1."""
    if not (len(masses) or len(peak_heights) or len(b1)):
        masses = [1e11, 1e12, 1e13, 1e14, 1e15]
    if not all(1e5 <= mass <= 1e17 for mass in masses):
        raise InputError("masses must lie between 1e5 and 1e17 Msun/h (not logarithms)")
    if not all(0 < nu <= 100 for nu in peak_heights) or not np.isfinite(b1).all():
        raise InputError("peak heights must lie between 0 and 100, and b1 must be finite")
    heights = list(peak_heights)
    if len(masses):
        sigma = published.mass_sigma(np.array(masses), theory.power, theory.cosmology, redshift)
        heights = [*(published.COLLAPSE_THRESHOLD / sigma).tolist(), *heights]
    linear = [*published.tinker_bias(np.array(heights), theory.cosmology, redshift).tolist(), *b1]
    rows = [
        {"mass": mass, "nu": nu, "b1": each} | published.second_order_bias(each)
        for mass, nu, each in zip(
            [*masses, *[None] * len(linear)], [*heights, *[None] * len(b1)], linear, strict=False
        )
    ]
    notes = theory.notes if heights else []
    if max(linear) > 10:
        notes.append("Above b1 = 10 every one of these fits is an extrapolation.")
    return BiasTable(rows, redshift, notes)
