"""From a scheme's error budgets at its own cutoffs to its fits and its recommended values."""

from collections.abc import Mapping, Sequence

from engine.renormalisation.error_budget import SAMPLES, Budget, samples_of
from engine.renormalisation.results import Fit, Recommended
from engine.renormalisation.schemes.interface import Findings, Problem


def findings_of(
    problem: Problem,
    tracer: str,
    scheme: str,
    budgets: Mapping[float, Budget],
    *,
    cutoff: float,
    notes: Sequence[str] = (),
) -> Findings:
    """A fit at each cutoff, and the values to quote, which are those at `cutoff`."""
    best, suite = budgets[cutoff], problem.suite
    others = [each.values for each in budgets.values() if each is not best]
    recommended = Recommended(
        tracer=tracer,
        scheme=scheme,
        cutoff=cutoff,
        parameters=best.estimates,
        drift=dict(zip(best.names, abs(others[0] - best.values).tolist(), strict=True))
        if others
        else {},
        covariance=best.covariance,
        error_parts=best.parts,
        redshift=suite.redshift,
        cosmology=problem.cosmology,
        realisations=suite.filtered[0].count,
        number_density=suite.tracer(tracer).density,
        masses=suite.tracer(tracer).masses,
    )
    fits = [
        Fit(
            tracer=tracer,
            cutoff=own,
            scheme=scheme,
            likelihood=None,
            parameters=each.estimates,
            covariance=each.covariance,
            error_parts={part: errors["b1R"] for part, errors in each.parts.items()},
            effective_samples=SAMPLES,
            samples=samples_of(each.values, each.covariance, problem.options.seed),
        )
        for own, each in budgets.items()
    ]
    return Findings(fits, recommended=recommended, notes=list(notes))
