"""One value of each renormalised coefficient for a tracer, whose error holds its drift."""

import math
from collections.abc import Sequence

from engine.estimates import Estimate
from engine.renormalisation.results import Alpha, Fit, Recommended
from engine.renormalisation.tree import LARGEST_VARIANCE

# Four operators miss the b1R of simulated halos by this fraction of it, times the rms of the
# filtered field: 1.2% at a cutoff of 0.1 h/Mpc today. Neighbouring cutoffs share much of that.
_TRUNCATION = 0.03


def recommend(fits: Sequence[Fit], spoiled: Sequence[Fit], alphas: Sequence[Alpha]) -> Recommended:
    """From one tracer's fits, in order of cutoff: those of scheme tree if any, or else of RNL.

    The value is that of the largest cutoff that loops do not spoil. Its drift is its largest
    difference from that of a lower cutoff; failing one, from that of the next higher, for which
    tree fits that are too `spoiled` to be reported will do. A b1R from RNL also gains the error of
    stopping at four operators.
    """
    variances = {each.cutoff: each.variance.value for each in alphas}
    mild = {cutoff for cutoff, variance in variances.items() if variance <= LARGEST_VARIANCE}
    tree = [fit for fit in fits if fit.scheme == "tree"]
    ladder = [*tree, *spoiled] if tree else [fit for fit in fits if fit.scheme == "RNL"]
    place = max((i for i, fit in enumerate(ladder) if fit.cutoff in mild), default=0)
    chosen, others = ladder[place], ladder[:place] or ladder[1:2]
    names = [name for name in chosen.parameters if name.endswith("R")]
    own = {name: chosen.parameters[name] for name in names}
    drift = {
        name: max(abs(fit.parameters[name].value - own[name].value) for fit in others)
        for name in (names if others else ())
    }
    missed = 0 if tree else _TRUNCATION * math.sqrt(variances[chosen.cutoff])
    parameters = {
        name: Estimate(each.value, math.hypot(each.error, drift.get(name, 0), missed * each.value))
        for name, each in own.items()
    }
    return Recommended(chosen.tracer, chosen.scheme, chosen.cutoff, parameters, drift)
