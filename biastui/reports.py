"""The Python API for figures and tables: what `biastui report` does."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from biastui.export import files, page
from biastui.export.provenance import PAPERS, facts_of
from biastui.present.results import result_tables
from biastui.views.build import NothingToShowError, build, names_for, sweep
from biastui.views.view import View
from engine.atomic import write_text
from engine.errors import InputError
from engine.parallel import Progress, silent
from engine.study.file import load_study
from engine.workflows.stored import Opened, up_to_date


@dataclass(frozen=True)
class Report:
    """Where a report is, and its files from there."""

    directory: Path
    files: list[str]
    warnings: list[str]


def folder_for(opened: Opened | None) -> Path:
    """Where a study's figures go by default."""
    return opened.study.output / "report" if opened else Path("report")


def report(
    study: str | Path | None = None,
    *,
    out: str | Path | None = None,
    view: str | None = None,
    choices: Mapping[str, object] | None = None,
    progress: Progress = silent,
) -> Report:
    """Bring a study up to date, and write every view of it, or one `view` with these `choices`.

    Without a study, only the views of the theory can be written.
    """
    if view is None and (choices or study is None):
        raise InputError("give a study, or a view (--view); choices (--set) need a view")
    loaded = None if study is None else load_study(Path(study))
    names = dict.fromkeys(names_for(loaded.settings.kind if loaded else None) + names_for(None))
    if view is not None and view not in names:
        raise InputError(f"there is no view {view!r} here; choose from {', '.join(names)}")
    opened = up_to_date(loaded, progress) if loaded else None
    folder = folder_for(opened) if out is None else Path(out)
    notes = list(opened.result.warnings) if opened else []
    if opened and view is None:
        written = _whole_report(opened, folder, notes, progress)
    else:
        wanted = {name: str(value) for name, value in (choices or {}).items()}
        written = files.write_view(folder, build(str(view), opened, wanted, strict=True))
    return Report(folder, [str(path.relative_to(folder)) for path in written], notes)


def _views(opened: Opened, notes: list[str], progress: Progress) -> Iterator[View]:
    names = names_for(opened.kind)
    for done, name in enumerate(names):
        try:
            for view in sweep(name, opened, {}):
                progress("Drawing", done, len(names))
                yield view
        except NothingToShowError as reason:
            notes.append(f"The view {name} is left out: {reason}.")


def _earlier_files(folder: Path) -> set[Path]:
    """What the last report here wrote. Another's page is not overwritten."""
    try:
        listed = json.loads((folder / "report.json").read_bytes())["files"]
        return {
            path for name in listed if folder.resolve() in (path := folder / name).resolve().parents
        }
    except (OSError, ValueError, KeyError, TypeError):
        if taken := [name for name in ("index.html", "report.json") if (folder / name).exists()]:
            raise InputError(
                f"{folder}: holds a {taken[0]} of its own; choose another --out"
            ) from None
        return set()


def _whole_report(
    opened: Opened, folder: Path, notes: list[str], progress: Progress
) -> Sequence[Path]:
    earlier, written, entries = _earlier_files(folder), [folder / "index.html"], []
    for view in _views(opened, notes, progress):
        written += (paths := files.write_view(folder, view))
        entries.append(page.entry_of(view, paths[0]))
    for fit in getattr(opened.result, "fits", ()):
        written += files.write_fit(folder, fit, [each.name for each in opened.result.tracers])
    facts, papers = facts_of(opened), PAPERS[opened.kind]
    listing = {
        "files": [str(path.relative_to(folder)) for path in written],
        **facts,
        "Cite": papers,
    }
    write_text(folder / "report.json", json.dumps(listing, indent=1))
    title = f"biastui report: {opened.study.path.resolve().parent.name}/{opened.study.path.name}"
    write_text(
        written[0], page.page(title, result_tables(opened.result), notes, entries, facts, papers)
    )
    for path in earlier - set(written):  # of tracers or cutoffs that the study no longer has
        path.unlink(missing_ok=True)
    return [*written, folder / "report.json"]
