"""Whether a field belongs with the matter: the same box, axes, origin and time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.data import Modes
from engine.errors import InputError
from engine.false_alarms import sigmas
from engine.guards.axes_and_origin import best_offset, require_same_frame
from engine.guards.displacement import Displacement, displacement_of, require_in_place
from engine.guards.paired_modes import Pair, pair_of

_CORRELATED = 4.0  # standard deviations that show, in one box, that two fields are related
_DETECTED = 3.0  # and the least, over all boxes, for a bias to be reported
_LEAST_BIAS = 0.5  # no halo sample has less
_LINEAR_VARIANCE = 2.0  # up to which that holds of the filtered matter
_INITIAL_MODES, _LEAST_MEMORY = 40, 0.45  # unrelated modes correlate at 0 +- 0.11
_MISMATCH = "check that they are the same realisation, with the same origin and order of axes"


@dataclass(frozen=True)
class Evidence:
    """What one box shows of a tracer, kept so that a suite can show what no one box does.

    `correlation` with the matter is in standard deviations, and `per_bias` is what it would be for
    a bias of 1. A tracer that is demonstrably `unclustered` has nothing to correlate.
    """

    correlation: float
    per_bias: float
    unclustered: bool
    displacement: Displacement


def harmless_offset(k: float) -> float:
    """The offset, in Mpc/h, that damps a cross spectrum at k by 1%: (k d)^2/6 = 0.01."""
    return float(np.sqrt(0.06) / k)


def require_structure(field: Modes) -> None:
    """Refuse a uniform field, such as a mesh of zeros or an undisplaced lattice.

    The largest |delta| of any mode must exceed 1e-12, which is above rounding.
    """
    if not abs(field.delta).max(initial=0) > 1e-12:
        raise InputError("the field is uniform")


def are_related(
    field: Modes, matter: Modes, box: float, tolerance: float, *, timed: bool = False
) -> bool:
    """Whether two fields are of one box. If they are, any misalignment is refused.

    They are related if they correlate at 4 standard deviations, of either sign, over any of the
    ranges of modes in `_correlations`. Their axes, origin and, if `timed`, time are tested as in
    `require_tracer_of`.
    """
    pair = pair_of(field, matter)
    require_same_frame(pair, box)
    related = bool(abs(_correlations(pair)).max() >= _CORRELATED)
    if related:
        _require_aligned(pair, displacement_of(pair, box, timed=timed), box, tolerance)
    return related


def require_initial_of(initial: Modes, matter: Modes, box: float, tolerance: float) -> None:
    """Refuse initial conditions of another box than the matter, or with other axes or origin.

    The statistic is the correlation coefficient of the 40 longest modes, which gravity changes
    least. For unrelated fields it is 0 +- 1/sqrt(80) = 0.11, so the threshold of 0.45 is four
    standard deviations.
    """
    are_related(initial, matter, box, tolerance)
    a, b = (each.delta[:_INITIAL_MODES].astype(complex) for each in (initial, matter))
    correlation = np.vdot(a, b).real / (np.linalg.norm(a) * np.linalg.norm(b))
    if correlation < _LEAST_MEMORY:
        raise InputError(
            f"its longest modes correlate with the matter's at only {correlation:.2f}; {_MISMATCH}"
        )


def require_tracer_of(
    tracer: Modes, matter: Modes, box: float, tolerance: float, *, halos: bool, timed: bool
) -> Evidence:
    """Refuse a tracer that is of another box than the matter, and return this box's evidence.

    The statistic is the strongest of the `_correlations`, in standard deviations. From 4 up, the
    two are related. They must then be aligned to within `tolerance` Mpc/h and, if `timed`, be of
    one time; see `require_in_place`. If the tracer is `halos`, a correlation of -4 shows reversed
    phases.

    A weaker correlation is refused in two cases, each at the chance `FALSE_ALARM`:

    - The tracer's own power shows it to be clustered, so it should have correlated.
    - Its power allows a bias of 1, and the correlation falls short of that for a bias of 0.5, which
      is the least that any halos have.
    """
    pair = pair_of(tracer, matter)
    require_same_frame(pair, box)
    correlations = _correlations(pair)
    strongest = float(correlations[abs(correlations).argmax()])
    if halos and correlations.max() < 0 and strongest < -_CORRELATED:
        raise InputError(
            "the halos lie where the matter is not, as those of a box with reversed phases do; "
            + _MISMATCH
        )
    displacement, per_bias = displacement_of(pair, box, timed=timed), _correlation_per_bias(pair)
    if abs(strongest) >= _CORRELATED:
        _require_aligned(pair, displacement, box, tolerance)
        return Evidence(strongest, per_bias, False, displacement)
    least, most = _squared_bias_range(pair)
    if least > 0:
        raise InputError(f"it is clustered, but does not correlate with the matter; {_MISMATCH}")
    expected = _LEAST_BIAS * _correlation_per_bias(pair, _LINEAR_VARIANCE)
    if most >= 1 and expected - abs(strongest) > sigmas():
        raise InputError(
            f"it does not correlate with the matter, as any tracer with a bias over {_LEAST_BIAS} "
            f"would; {_MISMATCH}. Points that are meant to be random must be more numerous"
        )
    return Evidence(float(correlations[0]), per_bias, bool(most < 1), displacement)


def require_in_every_box(evidence: Mapping[str, Evidence]) -> None:
    """Refuse a suite in which one box's tracer was paired with another box's matter.

    `evidence` is by realisation. The boxes that do correlate give a median bias, and so an expected
    correlation for every box. One is refused if it correlates at under 4 standard deviations and
    also falls short of half the expected value by `sigmas()`, the threshold for `FALSE_ALARM`.
    """
    shown = [each for each in evidence.values() if abs(each.correlation) >= _CORRELATED]
    if not shown:
        return
    bias = np.median([abs(each.correlation) / each.per_bias for each in shown])
    for name, each in evidence.items():
        found, expected = abs(each.correlation), bias * each.per_bias
        if found < min(_CORRELATED, expected / 2 - sigmas()):
            raise InputError(
                f"in realisation {name} it correlates with the matter at {found:.1f} sigma, where "
                f"the other boxes imply {expected:.0f}; {_MISMATCH}"
            )


def require_detected(evidence: Sequence[Evidence], *, halos: bool) -> None:
    """Refuse a tracer that all its boxes together cannot tell from an unrelated one.

    Its bias would be consistent with zero whether or not the files match. The statistic is the sum
    of N boxes' correlations over sqrt(N), which for unrelated fields is a unit Gaussian. It must
    reach 3, the usual bar for a detection, and for `halos` be positive. A tracer that is shown to
    be unclustered passes, since its bias is indeed zero.
    """
    if not evidence or any(each.unclustered for each in evidence):
        return
    pooled = sum(each.correlation for each in evidence) / np.sqrt(len(evidence))
    if (pooled if halos else abs(pooled)) < _DETECTED:
        raise InputError(
            f"it correlates with the matter at only {pooled:.1f} sigma, as points from another box "
            f"would; {_MISMATCH}. If they are, the sample is too small to have a measurable bias: "
            "enlarge it, add boxes, or leave it out"
        )


def _require_aligned(pair: Pair, displacement: Displacement, box: float, tolerance: float) -> None:
    """Refuse a displacement. One that scrambles the shortest modes still shows in longer ones."""
    longer = displacement_of(pair.within(max(2, pair.radius / 2)), box, timed=False)
    for each in (longer, displacement):
        require_in_place([each], tolerance, partial(best_offset, pair, box))


def _correlations(pair: Pair) -> np.ndarray:
    """The correlation in standard deviations, over all modes and then over ever longer ones.

    For unrelated fields each of M products of whitened modes has mean 0 and variance 1/2.
    """
    field, matter = pair.whitened
    sums = np.cumsum((field * matter.conj()).real, dtype=float)
    counts = np.maximum(len(sums) // 8 ** np.arange(4), min(len(sums), 13))
    return sums[counts - 1] * np.sqrt(2 / counts)


def _correlation_per_bias(pair: Pair, variance: float = np.inf) -> float:
    """The correlation, in standard deviations, that a bias of 1 would give.

    It is sqrt(2/M) times the sum of sqrt(P_matter/P_field) over the M longest modes, as many as
    keep the matter's variance under `variance`.
    """
    linear = 2 * np.cumsum(pair.matter_power) < variance
    ratios = np.sqrt(pair.matter_power / pair.field_power)[linear]
    return float(ratios.sum() * np.sqrt(2 / max(len(ratios), 1)))


def _squared_bias_range(pair: Pair) -> tuple[float, float]:
    """Bounds on b^2 from the field's own power, fitted as white noise plus b^2 times the matter's.

    The lower bound is Bernstein's, which allows for a few close pairs among few points. The upper
    is at three standard deviations.
    """
    contrast = pair.matter_power - pair.matter_power.mean()
    if not contrast @ contrast > 1e-6 * pair.matter_power @ pair.matter_power:
        return -np.inf, np.inf
    weights = contrast / (contrast @ contrast)
    estimate, error = weights @ pair.field_power, np.linalg.norm(weights * pair.field_power)
    one_pair = 2 * pair.field_power.mean() ** 2 * abs(weights).sum()
    return estimate - sigmas() * error - sigmas() ** 2 / 3 * one_pair, estimate + 3 * error
