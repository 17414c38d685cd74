"""A whole report: every view's files, the chains, one page of them all, and their listing."""

import json
from collections.abc import Iterator

from biastui.present.build import names_for, sweep
from biastui.present.credits import PAPERS, facts_of
from biastui.present.render import files, html
from biastui.present.results import result_tables
from biastui.present.suite.chains import fit_files
from biastui.present.view import NothingToShowError, View
from engine.renormalisation.results import SuiteResult
from engine.runtime.parallel import Progress
from engine.workflows.job import Opened

PAGE, LISTING = "index.html", "report.json"


def _views(opened: Opened, notes: list[str], progress: Progress) -> Iterator[View]:
    names = names_for(opened.kind)
    for done, name in enumerate(names):
        try:
            for view in sweep(name, opened, {}):
                progress("Drawing", done, len(names))
                yield view
        except NothingToShowError as reason:
            notes.append(f"The view {name} is left out: {reason}.")


def whole_report(opened: Opened, notes: list[str], progress: Progress) -> files.Files:
    """The report's files. Why any view is left out is added to the `notes`."""
    made, entries = files.Files(), []
    for view in _views(opened, notes, progress):
        made |= files.view_files(view)
        entries.append(html.entry_of(view, made[f"figures/{files.stem_of(view)}.png"]))
    if isinstance(opened.result, SuiteResult):
        for fit in opened.result.fits:
            made |= fit_files(fit, [each.name for each in opened.result.tracers])
    facts, papers = facts_of(opened), PAPERS[opened.kind]
    listing = json.dumps({"files": [PAGE, *made], **facts, "Cite": papers}, indent=1)
    title = f"biastui report: {opened.study.path.resolve().parent.name}/{opened.study.path.name}"
    text = html.page(title, result_tables(opened.result), notes, entries, facts, papers)
    return {PAGE: text.encode(errors="replace"), **made, LISTING: listing.encode()}
