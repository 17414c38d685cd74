"""A table of the one-loop integrals against k, which `biastui theory loops` prints."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.cosmology.linear import LinearPower
from engine.cosmology.theory import Theory, amplitude_fault
from engine.errors import InputError
from engine.perturbation import closed_forms, loops
from engine.perturbation.halo_matter import Bias, halo_matter_power, unwindowed_loops
from engine.perturbation.lattice import Lattice
from engine.perturbation.windows import Filter, Shape

_USUAL_FRACTIONS = 0.05, 0.1, 0.25, 0.5, 0.75, 0.95  # k over the cutoff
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
    """The one-loop integrals at some wavenumbers, in h/Mpc, at a redshift.

    With a `cutoff` (h/Mpc) the fields are smoothed by the `window`. With a `box` (Mpc/h) too, the
    integrals become sums over its modes, and each k moves to the nearest shell. With no cutoff the
    table holds the finite parts of the unwindowed loops, and P_hm for any `bias`.
    """
    if cutoff is None and (box is not None or window != "sharp"):
        raise InputError("a window or a box needs a cutoff (--cutoff)")
    if len(wavenumbers) == 0:
        wavenumbers = [(cutoff or 0.2) * fraction for fraction in _USUAL_FRACTIONS]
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
    rows: list[dict[str, float]] = []
    if cutoff is None:
        rows = [{"k": each} | unwindowed_loops(power, each) for each in k]
        if bias:
            rows = [row | {"P_hm": halo_matter_power(bias, row["k"], row)} for row in rows]
    elif box is None:
        for each in k:
            p22 = loops.couplings(power, each, smoothing)
            rows.append(_row(power, each, cutoff, p22, loops.responses(power, each, smoothing)))
        alpha = _low_k_limits(power, smoothing)
    else:
        lattice = _lattice(power, box, smoothing)
        for shell in map(lattice.nearest_shell, k):
            p22, p31 = lattice.couplings(shell), lattice.responses(shell)
            rows.append(_row(power, float(lattice.k_of(shell)), cutoff, p22, p31))
        variance, alpha = lattice.variance, lattice.first_bin_response()
    notes = theory.notes if redshift or not theory.table else list(theory.table_notes)
    if theory.table and (fault := amplitude_fault(theory.table)):
        notes.append(f"For a real universe, {fault}.")
    return LoopTable(
        sigma1_sq=variance,
        rows=rows,
        cutoff=cutoff,
        window=window if cutoff else None,
        redshift=redshift,
        alpha=alpha,
        b1R=bias.renormalised_b1(variance) if bias and cutoff else None,
        warnings=notes,
    )


def _row(
    power: LinearPower, k: float, cutoff: float, p22: dict[str, float], p31: dict[str, float]
) -> dict[str, float]:
    """One row, from each operator's P22 in (Mpc/h)^3 and its dimensionless P31/P11."""
    row = {"k": k, "Lambda": cutoff, "P11": float(power(k))}
    row |= {f"P22_{name}": p22[name] for name in ("delta2", "s2")}
    return row | {f"P31_over_P11_{name}": value for name, value in p31.items()}


def _low_k_limits(power: LinearPower, window: Filter) -> dict[str, float]:
    """Each operator's P31/P11 as k -> 0. That of Gamma3 vanishes.

    The sharp window has closed forms. A smooth one is integrated at a thousandth of its cutoff.
    """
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
