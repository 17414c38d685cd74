"""The Python API for figures and tables: what `biastui report` does."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from biastui.present.build import build, names_for
from biastui.present.render import files
from biastui.present.report import LISTING, PAGE, whole_report
from engine.errors import InputError
from engine.runtime.atomic import can_write
from engine.runtime.outputs import adopt, is_ours, protecting, require_writable, was_written
from engine.runtime.parallel import Progress, silent
from engine.workflows.all_jobs import job_for
from engine.workflows.studies import AnyStudy, load_study

_WRITING = 2.0  # seconds that may part the files of one report, as it is written or copied


@dataclass(frozen=True)
class Report:
    """Where a report is, and its files from there."""

    directory: Path
    files: list[str]
    warnings: list[str]


def prepared_folder(study: AnyStudy | None, out: str | Path | None = None) -> Path:
    """Where figures go: `out`, or among the results, or if those are read-only, here."""
    if out is not None:
        choices = [Path(out)]
    elif study:
        here = Path(f"{study.path.resolve().parent.name}-{study.path.stem}-report")
        choices = [study.output / "report", here]
    else:
        choices = [Path("report")]
    folder = next(filter(can_write, choices), None)
    if folder is None:
        raise InputError(
            f"{choices[0]}: is read-only; give another --out, or start in a directory of your own"
        )
    if not was_written(folder / LISTING, "report"):
        adopt(_unedited(folder), "report")
    return folder


def _listed(folder: Path) -> set[Path]:
    """The files that the last report here lists, if there was one."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        listing = json.loads((folder / LISTING).read_bytes())
        if listing["Versions"].startswith("biastui "):
            paths = (folder / name for name in [*listing["files"], LISTING])
            return {path for path in paths if folder.resolve() in path.resolve().parents}
    return set()


def _unedited(folder: Path) -> list[Path]:
    """Of a report with no ledger, as release 0.1.0 wrote, the files no newer than the report."""
    times = {path: path.stat().st_mtime for path in _listed(folder) if path.is_file()}
    finished = times.get(folder / LISTING, 0) + _WRITING
    return [path for path, time in times.items() if time <= finished]


def report(
    study: str | Path | None = None,
    *,
    out: str | Path | None = None,
    view: str | None = None,
    choices: Mapping[str, object] | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Report:
    """Bring a study up to date, and write every view of it, or one `view` with these `choices`.

    Without a study, only the views of the theory can be written. Files that are not an earlier
    report's, or have been edited since, are replaced only with `overwrite`.
    """
    if view is None and (choices or study is None):
        raise InputError("give a study, or a view (--view); choices (--set) need a view")
    with protecting(overwrite):
        loaded = None if study is None else load_study(Path(study))
        names = dict.fromkeys(names_for(loaded.settings.kind if loaded else None) + names_for(None))
        if view is not None and view not in names:
            raise InputError(f"there is no view {view!r} here; choose from {', '.join(names)}")
        folder = prepared_folder(loaded, out)
        if view is None:
            require_writable(folder / PAGE, folder / LISTING, kind="report")
        opened = job_for(loaded).up_to_date(progress) if loaded else None
        notes = list(opened.result.warnings) if opened else []
        if opened and view is None:
            _replace_report(folder, made := whole_report(opened, notes, progress))
        else:
            wanted = {name: str(value) for name, value in (choices or {}).items()}
            made = files.view_files(build(str(view), opened, wanted, strict=True))
            files.write_files(folder, made)
    return Report(folder, [*made], notes)


def _replace_report(folder: Path, made: files.Files) -> None:
    """Write a report, and delete our files of tracers or cutoffs that the study no longer has."""
    earlier = _listed(folder)
    for path in earlier - set(files.write_files(folder, made)):
        if path.is_file() and is_ours(path, "report"):
            path.unlink()
