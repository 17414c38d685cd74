"""One value of each renormalised coefficient for a tracer, whose error holds its drift."""

import math
from collections.abc import Sequence

from engine.estimates import Estimate
from engine.renormalisation.results import Fit, Recommended
from engine.renormalisation.suite import Suite

# Loops spoil the second order beyond this variance of the matter: a cutoff of 0.115 h/Mpc today.
LARGEST_VARIANCE = 0.2


def recommend(ladder: Sequence[Fit], suite: Suite, truncation: float = 0.0) -> Recommended:
    """The values to quote, from one tracer's fits in one scheme, in order of cutoff.

    They are those of the largest cutoff that loops do not spoil. The drift is their largest
    difference from those of a lower cutoff. If there is no lower cutoff, the next higher is used.
    The error also gains a fraction of the value: `truncation` times the rms of the filtered field.
    """
    variances = {each.cutoff: each.variance for each in suite.filtered}
    mild = {cutoff for cutoff, variance in variances.items() if variance <= LARGEST_VARIANCE}
    place = max((i for i, fit in enumerate(ladder) if fit.cutoff in mild), default=0)
    chosen, others = ladder[place], ladder[:place] or ladder[1:2]
    names = [name for name in chosen.parameters if name.endswith("R")]
    own = {name: chosen.parameters[name] for name in names}
    drift = {
        name: max(abs(fit.parameters[name].value - own[name].value) for fit in others)
        for name in (names if others else ())
    }
    missed = truncation * math.sqrt(variances[chosen.cutoff])
    parameters = {
        name: Estimate(each.value, math.hypot(each.error, drift.get(name, 0), missed * each.value))
        for name, each in own.items()
    }
    return Recommended(chosen.tracer, chosen.scheme, chosen.cutoff, parameters, drift)
