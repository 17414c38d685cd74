"""The result of any kind of study as tables."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from biastui.present.halos import tables as halos
from biastui.present.suite import tables as suite
from biastui.present.survey import tables as survey


def result_tables(result: Any) -> Iterator[RenderableType]:
    """What `run` prints."""
    if hasattr(result, "calibration"):
        return halos.measurement_tables(result)
    return (suite.suite_tables if hasattr(result, "fits") else survey.survey_tables)(result)
