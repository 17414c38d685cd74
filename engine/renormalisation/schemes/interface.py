"""What a scheme is: a function from a `Problem` and a tracer's name to its `Findings`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.renormalisation.counterterms import Counterterms
from engine.renormalisation.measurement import tracer_field
from engine.renormalisation.options import FitOptions
from engine.renormalisation.results import Fit, ModelScore, Recommended
from engine.renormalisation.suite import Filtered, Suite


@dataclass(frozen=True)
class Problem:
    """A suite, its linear spectrum at the output time, its counterterms at each cutoff, and the
    user's choices."""

    suite: Suite
    cosmology: Cosmology
    power: LinearPower
    counterterms: dict[float, Counterterms]
    options: FitOptions

    def spectra_of(self, tracer: str) -> list[Filtered]:
        """The suite at each cutoff, in the bins that are to be fitted, without other tracers."""
        others = {tracer_field(each.name) for each in self.suite.tracers if each.name != tracer}
        chosen = []
        for each in self.suite.filtered:
            binned = each.binned.among([name for name in each.binned.names if name not in others])
            chosen.append(replace(each, binned=binned.below(self.options.k_max or np.inf)))
        return chosen


@dataclass(frozen=True)
class Findings:
    """What a scheme makes of one tracer. One that does not apply has only `notes`."""

    fits: list[Fit] = field(default_factory=list)
    models: list[ModelScore] = field(default_factory=list)
    recommended: Recommended | None = None
    notes: list[str] = field(default_factory=list)


Scheme = Callable[[Problem, str], Findings]
