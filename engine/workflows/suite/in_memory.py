"""Fitting measurements that are held in memory, with no study and no store."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from engine.cosmology.linear import LinearPower
from engine.errors import concerning
from engine.formats.source import merged_cosmology
from engine.renormalisation.analysis import analyse
from engine.renormalisation.measurement import Measurement
from engine.renormalisation.options import FitOptions
from engine.renormalisation.results import SuiteResult
from engine.workflows.linear_theory import theory_of
from engine.workflows.suite.gathering import gather_suite
from engine.workflows.suite.measuring import require_same_cosmology


def fit_measurements(
    measurements: Iterable[Measurement],
    given: Mapping[str, float],
    table: LinearPower | None,
    options: FitOptions,
) -> SuiteResult:
    """Fit a suite, in the cosmology that its measurements state and the user has `given`.

    `table` is the user's linear spectrum at z = 0, if any. Each measurement is read once, in turn.
    """
    stated: dict[str, float] = {}

    def named() -> Iterator[tuple[str, Measurement]]:
        for index, each in enumerate(measurements):
            own = dict(each.cosmology or {})
            require_same_cosmology(str(index), own, stated)
            stated.update(own)
            yield str(index), each

    suite = gather_suite(named(), options.bin_width)
    with concerning("the measured suite"):
        theory = theory_of(merged_cosmology(given, stated), table)
    result = analyse(suite, theory.cosmology, theory.power, options)
    return replace(result, warnings=theory.notes + result.warnings)
