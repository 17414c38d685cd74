"""What the interface asks its helper processes for, and the plain data that they send back.

The interface imports this module too, to name its functions. So each of them imports the engine
only when it runs, which is always in a helper.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import biastui
from engine.errors import InputError

if TYPE_CHECKING:
    from biastui.present.parts import Part
    from biastui.present.view import View
    from engine.checks.outcome import Outcome
    from engine.workflows.job import Opened

_MOST_INSPECTED = 2**24  # particles; the cursor may only be passing over the file

_checks: Iterator["Outcome"] = iter(())


@dataclass(frozen=True)
class Printed:
    """What a command would print, and its notes."""

    parts: Sequence["Part"]
    notes: Sequence[str]


@dataclass(frozen=True)
class Summary:
    """A study's kind, any result, and what is wrong with that result, if anything."""

    kind: str | None = None
    result: Printed | None = None
    trouble: str = ""


@lru_cache(maxsize=2)
def _cached(study: Path, _stamp: object) -> "Opened | None":
    from engine.workflows.all_jobs import job_for
    from engine.workflows.studies import load_study

    return job_for(load_study(study)).open()


def _opened(study: Path | None) -> "Opened | None":
    """The study's result, read again whenever it or the study has changed."""
    from engine.study.store import Store
    from engine.workflows.studies import load_study

    if study is None:
        return None
    store = Store(load_study(study).output)
    times = [path.stat().st_mtime_ns for path in (study, store.result_path) if path.exists()]
    return _cached(study, (study.absolute(), *times, store.is_superseded))


def summary(study: Path) -> Summary:
    """A study's kind, and its result as the command prints it."""
    from biastui.present.results import result_tables
    from engine.workflows.studies import load_study

    _cached.cache_clear()  # its inputs may have changed
    kind = load_study(study).settings.kind
    try:
        opened = _opened(study)
    except InputError as error:
        return Summary(kind, trouble=str(error))
    if opened is None:
        return Summary(kind)
    printed = Printed(list(result_tables(opened.result)), opened.result.warnings)
    return Summary(kind, printed, opened.stale)


def view(name: str, study: Path | None, wanted: Mapping[str, str]) -> "View":
    """A view, with whichever of the wanted choices it offers."""
    from biastui.present.build import build

    return build(name, _opened(study), wanted, strict=False)


def export(shown: "View", study: Path | None) -> list[Path]:
    """Write a view's figure, data and tables."""
    from biastui.present.render.files import view_files

    return _written(view_files(shown), study)


def _written(files: dict[str, bytes], study: Path | None) -> list[Path]:
    from biastui.api.reports import prepared_folder
    from biastui.present.render.files import write_files
    from engine.runtime.outputs import OVERWRITE_ADVICE, protecting
    from engine.workflows.studies import load_study

    try:
        with protecting():
            return write_files(prepared_folder(load_study(study) if study else None), files)
    except InputError as error:
        raise InputError(str(error).replace(OVERWRITE_ADVICE, "move it away first")) from None


def inspect(path: Path) -> Printed:
    """What a file holds."""
    from biastui.present.tools.inspection import inspection_tables
    from engine.formats.source import Hints
    from engine.runtime.parallel import silent
    from engine.workflows.tools.inspection.any_file import inspect_file

    found = inspect_file(path, Hints(), silent, most_read=_MOST_INSPECTED)
    return Printed(list(inspection_tables(found)), list(found.warnings))


def init(fields: Mapping[str, str]) -> Path:
    """Write a study from the form's fields, which are options of `biastui init` as typed."""
    from engine.formats.keys import column_choice

    keys: dict[str, Any] = dict(fields)
    keys |= {name: [fields[name]] for name in ("randoms", "mask") if name in fields}
    if "columns" in fields:
        keys["columns"] = column_choice(fields["columns"])
    return biastui.init(**keys).study


def start_checks(study: Path | None) -> None:
    """Begin the checks of a study's result, or else of the product."""
    global _checks
    from engine.checks import verify
    from engine.runtime.parallel import silent
    from engine.workflows.linear_theory import theory_of

    if opened := _opened(study):
        checks = verify.STUDY_CHECKS[type(opened.study)]
        _checks = checks.run(opened.result, [*checks.descriptions], silent)
    else:
        _checks = verify.product_outcomes(theory_of({}))


def next_check() -> "Outcome | None":
    """The next outcome, or None at the end."""
    return next(_checks, None)


def export_checks(outcomes: Sequence["Outcome"], study: Path | None) -> list[Path]:
    """Write the checks' table."""
    from biastui.present.render.files import table_files
    from biastui.present.tools.harness import outcomes_table

    return _written(table_files("checks", outcomes_table(outcomes)), study)
