"""Writing the study of a survey's catalogue."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from engine.formats.detect import open_source
from engine.formats.keys import keys_describing, require_roles
from engine.formats.surveys.galaxies import is_on_the_sky, read_galaxies
from engine.runtime.atomic import write_text
from engine.study.writing import toml_line
from engine.workflows.studies import study_from_text
from engine.workflows.survey.inputs import open_survey
from engine.workflows.tools.init.draft import Draft, Statements, relative_to_study

_RADII = [4.0, 6.0, 8.0]  # Mpc/h


def draft_survey(
    out: Path,
    catalogue: Path,
    footprint: Mapping[str, Sequence[str | Path]],
    rectangles: Sequence[Sequence[float]],
    statements: Statements,
) -> Draft:
    """Write a study of counts in cells. `footprint` holds the files under each key."""
    require_roles(statements.own, ["catalogue"])
    hints = statements.hints_for("catalogue")
    lines = [
        "# The biasing function of a catalogue. Paths are relative to this file.",
        "",
        toml_line("kind", "survey"),
        toml_line("radii", _RADII, "of the spheres, Mpc/h"),
    ]
    if on_the_sky := not hints.box and is_on_the_sky(catalogue, hints.columns, hints.dataset):
        redshifts = read_galaxies(catalogue, hints.columns, hints.dataset).redshift
        edges = [float(f"{z:.3g}") for z in np.quantile(redshifts[redshifts > 0], [0.02, 0.98])]
        lines += [
            toml_line("redshift_edges", edges, "the middle 96%; more edges give more bins"),
            toml_line("magnitude_cuts", [-20.0], "a flux-limited sample needs one", active=False),
        ]
    else:
        open_source(catalogue, hints)
    lines += [*statements.lines(out), "", "[survey]"]
    keys = ("columns", "dataset") if on_the_sky else keys_describing("halos", "snapshot")
    path = relative_to_study(str(catalogue), out)
    lines.append(toml_line("catalogue", statements.table("catalogue", path, keys)))
    for key, example in (("randoms", "randoms.fits"), ("mask", "mask.ply"), ("veto", "stars.ply")):
        files = [relative_to_study(str(file), out) for file in footprint[key]]
        lines.append(toml_line(key, files or [example], active=bool(files)))
    limits, why = np.array(rectangles, float).tolist(), "RA from, to, Dec from, to"
    example_limits = [[30.0, 39.0, -6.0, -4.0]]
    lines.append(toml_line("rectangles", limits or example_limits, why, active=bool(limits)))
    out.parent.mkdir(parents=True, exist_ok=True)
    text = "\n".join(lines) + "\n"
    inputs = open_survey(study_from_text(out, text))  # type: ignore[arg-type]
    write_text(out, text)
    return Draft(
        study=out, kind="survey", realisations=[], memory=None, text=text, warnings=inputs.notes
    )
