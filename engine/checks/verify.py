"""Running the checks: of the product itself, or of a user's suite."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from engine.checks import cells, fields, halos, integrals, pipeline, study
from engine.checks.outcome import Checks, Outcome, Verification, select
from engine.errors import InputError
from engine.parallel import Progress, silent
from engine.study.file import AnyStudy, HaloStudy, Survey
from engine.workflows.halos.study import run_halos
from engine.workflows.suite import fit_study, inputs_exist, run_study
from engine.workflows.survey.run import run_survey
from engine.workflows.theory import Theory

PRODUCT_CHECKS = (
    integrals.CHECKS.descriptions
    | fields.CHECKS.descriptions
    | pipeline.CHECKS.descriptions
    | cells.CHECKS.descriptions
    | halos.CHECKS.descriptions
)
STUDY_CHECKS = (
    study.CHECKS.descriptions | cells.SURVEY_CHECKS.descriptions | halos.STUDY_CHECKS.descriptions
)


def _verification(outcomes: list[Outcome], notes: list[str]) -> Verification:
    return Verification(outcomes, all(each.passed for each in outcomes), notes)


def verify_product(
    theory: Theory, patterns: Sequence[str] = (), seed: int = 0, progress: Progress = silent
) -> Verification:
    """Check the integrals, the operators and the fits, for this linear spectrum."""
    names, power = select(PRODUCT_CHECKS, patterns), theory.power
    power.require_range(2 * np.pi / fields.BOX, 0.34)
    if seed < 0:
        raise InputError("the seed must not be negative")
    outcomes = [
        *integrals.CHECKS.run(power, names, progress),
        *fields.CHECKS.run(fields.Fields(power, seed), names, progress),
        *pipeline.CHECKS.run(pipeline.KnownSuites(power, seed), names, progress),
        *cells.CHECKS.run(seed, names, progress),
        *halos.CHECKS.run(seed, names, progress),
    ]
    return _verification(outcomes, [] if theory.table else theory.notes)


def verify_study(
    subject: AnyStudy, patterns: Sequence[str] = (), progress: Progress = silent
) -> Verification:
    """Bring a study up to date, then run the checks that apply to it."""
    checks: Checks[Any]
    analyse: Callable[[Progress], Any]
    if isinstance(subject, Survey):
        checks, analyse = cells.SURVEY_CHECKS, partial(run_survey, subject)
    elif isinstance(subject, HaloStudy):
        checks, analyse = halos.STUDY_CHECKS, partial(run_halos, subject)
    else:
        checks, analyse = (
            study.CHECKS,
            partial(run_study if inputs_exist(subject) else fit_study, subject),
        )
    names = select(checks.descriptions, patterns)
    result: Any = analyse(progress)
    outcomes = checks.run(result, names, progress)
    ran = {each.name.partition("[")[0] for each in outcomes}
    skipped = ", ".join(name for name in names if name not in ran)
    if not outcomes:
        raise InputError(f"{subject.path}: none of these checks applies to this study: {skipped}")
    return _verification(
        outcomes, result.warnings + [f"Not applicable: {skipped}."] * bool(skipped)
    )
