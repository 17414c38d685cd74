"""The result of any kind of study as tables, or as a demo tells it.

A job's tables and types are imported only when they are needed, so that this module costs the
command nothing, and a suite's run imports nothing of the other jobs.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from biastui.present.parts import Part
    from engine.workflows.all_jobs import AnyResult


def result_tables(result: "AnyResult", *, as_demo: bool = False) -> Iterator["Part"]:
    """What `run` prints, or `as_demo`, the shorter account for a newcomer."""
    from biastui.present import demo
    from engine.renormalisation.results import SuiteResult

    if isinstance(result, SuiteResult):
        from biastui.present.suite.tables import suite_tables

        yield from demo.suite_summary(result) if as_demo else suite_tables(result)
        return
    from biastui.present.halos.tables import measurement_tables
    from biastui.present.survey.tables import survey_tables
    from engine.workflows.survey.result import SurveyResult

    if isinstance(result, SurveyResult):
        yield from demo.survey_summary(result) if as_demo else survey_tables(result)
    else:
        yield from demo.halos_summary(result) if as_demo else measurement_tables(result)
