"""Running the checks: of the product itself, or of a user's suite."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from engine.checks import cells, fields, halos, integrals, pipeline, study
from engine.checks.outcome import CheckList, Checks, Outcome, Verification, select
from engine.cosmology.theory import Theory
from engine.errors import InputError
from engine.runtime.parallel import Progress, silent
from engine.workflows.all_jobs import job_for
from engine.workflows.halos.schema import HaloStudy
from engine.workflows.studies import AnyStudy
from engine.workflows.suite.schema import Study
from engine.workflows.survey.schema import Survey

STUDY_CHECKS: dict[type[AnyStudy], Checks[Any]] = {
    Study: study.CHECKS,
    Survey: cells.SURVEY_CHECKS,
    HaloStudy: halos.STUDY_CHECKS,
}


def _descriptions(*groups: Checks[Any]) -> dict[str, str]:
    return {name: text for checks in groups for name, text in checks.descriptions.items()}


EVERY_CHECK = CheckList(
    product=_descriptions(
        integrals.CHECKS, fields.CHECKS, pipeline.CHECKS, cells.CHECKS, halos.CHECKS
    ),
    study=_descriptions(*STUDY_CHECKS.values()),
    warnings=[],
)


def _verification(outcomes: list[Outcome], notes: list[str]) -> Verification:
    return Verification(
        checks=outcomes, passed=all(each.passed for each in outcomes), warnings=notes
    )


def product_outcomes(
    theory: Theory, patterns: Sequence[str] = (), seed: int = 0, progress: Progress = silent
) -> Iterator[Outcome]:
    """Check the integrals, the operators and the fits, for this linear spectrum."""
    names, power = select(EVERY_CHECK.product, patterns), theory.power
    power.require_range(2 * np.pi / fields.BOX, 0.34)
    if seed < 0:
        raise InputError("the seed must not be negative")
    yield from integrals.CHECKS.run(power, names, progress)
    yield from fields.CHECKS.run(fields.Fields(power, seed), names, progress)
    yield from pipeline.CHECKS.run(pipeline.KnownSuites(power, seed), names, progress)
    yield from cells.CHECKS.run(seed, names, progress)
    yield from halos.CHECKS.run(seed, names, progress)


def verify_product(
    theory: Theory, patterns: Sequence[str] = (), seed: int = 0, progress: Progress = silent
) -> Verification:
    """All of the `product_outcomes`."""
    outcomes = list(product_outcomes(theory, patterns, seed, progress))
    return _verification(outcomes, [] if theory.table else theory.notes)


def verify_study(
    subject: AnyStudy, patterns: Sequence[str] = (), progress: Progress = silent
) -> Verification:
    """Bring a study up to date, then run the checks that apply to it."""
    checks = STUDY_CHECKS[type(subject)]
    names = select(checks.descriptions, patterns)
    job = job_for(subject)
    result = job.run(progress, measure=job.can_measure())
    outcomes = list(checks.run(result, names, progress))
    ran = {each.name.partition("[")[0] for each in outcomes}
    skipped = ", ".join(name for name in names if name not in ran)
    if not outcomes:
        raise InputError(f"{subject.path}: none of these checks applies to this study: {skipped}")
    notes = [f"Not applicable: {skipped}."] if skipped else []
    return _verification(outcomes, result.warnings + notes)
