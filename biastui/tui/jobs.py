"""What the interface asks its helper processes for. Everything returned is ready to be shown."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

import biastui
from biastui.present.build import build
from biastui.present.view import View
from biastui.tui.messages import Shown, Summary
from engine.errors import InputError
from engine.runtime.outputs import OVERWRITE_ADVICE, protecting
from engine.runtime.parallel import silent
from engine.study.store import Store
from engine.workflows.all_jobs import job_for
from engine.workflows.job import Opened
from engine.workflows.studies import load_study

_MOST_INSPECTED = 2**24  # particles; the cursor may only be passing over the file

_checks: Iterator[Any] = iter(())


@lru_cache(maxsize=2)
def _cached(study: Path, _stamp: object) -> Opened | None:
    return job_for(load_study(study)).open()


def _opened(study: Path | None) -> Opened | None:
    """The study's result, read again whenever it or the study has changed."""
    if study is None:
        return None
    store = Store(load_study(study).output)
    times = [path.stat().st_mtime_ns for path in (study, store.result_path) if path.exists()]
    return _cached(study, (study.absolute(), *times, store.is_superseded))


def summary(study: Path) -> Summary:
    """A study's kind, and its result as the command prints it."""
    from biastui.present.results import result_tables

    _cached.cache_clear()  # its inputs may have changed
    kind = load_study(study).settings.kind
    try:
        opened = _opened(study)
    except InputError as error:
        return Summary(kind, None, str(error))
    if opened is None:
        return Summary(kind, None)
    return Summary(
        kind, Shown(list(result_tables(opened.result)), opened.result.warnings), opened.stale
    )


def view(name: str, study: Path | None, wanted: Mapping[str, str]) -> View:
    """A view, with whichever of the wanted choices it offers."""
    return build(name, _opened(study), wanted, strict=False)


def export(shown: View, study: Path | None) -> list[Path]:
    """Write a view's figure, data and tables."""
    from biastui.present.render.files import view_files

    return _written(view_files(shown), study)


@protecting()
def _written(files: dict[str, bytes], study: Path | None) -> list[Path]:
    from biastui.api.reports import prepared_folder
    from biastui.present.render.files import write_files

    try:
        return write_files(prepared_folder(load_study(study) if study else None), files)
    except InputError as error:
        raise InputError(str(error).replace(OVERWRITE_ADVICE, "move it away first")) from None


def inspect(path: Path) -> Shown:
    """What a file holds."""
    from biastui.present.tools.inspection import inspection_tables
    from engine.formats.source import Hints
    from engine.workflows.tools.inspection.any_file import inspect_file

    found = inspect_file(path, Hints(), silent, most_read=_MOST_INSPECTED)
    return Shown(list(inspection_tables(found)), list(found.warnings))


def init(keys: Mapping[str, Any]) -> Path:
    """Write a study."""
    return biastui.init(**keys).study


def start_checks(study: Path | None) -> None:
    """Begin the checks of a study's result, or else of the product."""
    global _checks
    from engine.checks import verify
    from engine.workflows.linear_theory import theory_of

    if opened := _opened(study):
        checks = verify.CHECKS_BY_KIND[opened.kind]
        _checks = checks.run(opened.result, [*checks.descriptions], silent)
    else:
        _checks = verify.product_outcomes(theory_of({}))


def next_check() -> dict[str, Any] | None:
    """The next outcome, as plain values, or None at the end."""
    return next(map(asdict, _checks), None)


def export_checks(outcomes: list[dict[str, Any]], study: Path | None) -> list[Path]:
    """Write the checks' table."""
    from biastui.present.render.files import table_files
    from biastui.present.tools.harness import outcomes_table
    from engine.checks.outcome import Outcome

    table = outcomes_table([Outcome(**each) for each in outcomes])
    return _written(table_files("checks", table), study)
