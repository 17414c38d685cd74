"""`biastui cells`: one-line ways into a study of a survey."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

from typer import Argument, Option

from biastui.cli import options
from biastui.cli.declared import Given, options_of
from biastui.cli.file_keys import MATTER_KEYS, TABLE_KEYS, FileKeys, Files
from biastui.cli.running import Answer, computing, writing
from engine.counts_in_cells.mocks.recipe import MockRecipe
from engine.formats.keys import EVERY_KEY
from engine.runtime.parallel import Progress
from engine.workflows.survey.schema import (
    CountSettings,
    MatterModel,
    MatterTable,
    Survey,
    SurveySettings,
    SurveyTable,
)

if TYPE_CHECKING:
    from engine.workflows.survey.inputs import Inputs

_MODELS = get_args(MatterModel)

Catalogues = Annotated[
    list[Path],
    Argument(help="A catalogue on the sky (one file for each field), or points in a box."),
]
Observed = Annotated[Given, options_of(SurveyTable)]
Matter = Annotated[
    list[str] | None,
    Option(help=f"{', '.join(_MODELS)}, or a file: particles, a mesh, or a PDF for each radius."),
]


def _survey_table(
    files: list[Path], observed: Given, keys: FileKeys, *, has_matter_file: bool
) -> dict[str, object]:
    """The study's [survey]. Without a file of matter, the catalogue takes every plain option."""
    keys.require_roles("catalogue", "randoms", "centres", "matter")
    table, own = observed.stated, TABLE_KEYS if has_matter_file else EVERY_KEY
    table["randoms"] = [
        keys.source("randoms", path, ["length_unit"]) for path in table.get("randoms", ())
    ]
    table["catalogue"] = [keys.source("catalogue", path, own) for path in files]
    if "centres" in table:
        table["centres"] = keys.source("centres", table["centres"], ["length_unit"])
    return table


def _opened(study_keys: dict[str, object]) -> "Inputs":
    """Open the study that a command's options spell out."""
    from engine.study.validation import settings_of
    from engine.workflows.survey.inputs import open_survey

    return open_survey(Survey(Path("the options"), settings_of(SurveySettings, study_keys)))


@computing
def count(
    files: Catalogues,
    settings: Annotated[Given, options_of(CountSettings, but=["power"])],
    observed: Observed,
    background: options.Background,
    keys: Files,
) -> Answer:
    """The distribution of counts in spheres."""
    from biastui.present.survey.tables import counts_tables
    from engine.workflows.survey.run import count_cells

    survey = _survey_table(files, observed, keys, has_matter_file=False)
    result = count_cells(_opened(settings.stated | background.study_keys | {"survey": survey}))
    return Answer(result, counts_tables(result))


@computing
def bias(
    files: Catalogues,
    settings: Annotated[Given, options_of(SurveySettings, but=["power"])],
    observed: Observed,
    *,
    matter: Matter = None,
    of_matter: Annotated[Given, options_of(MatterTable)],
    universe: options.Universe,
    keys: Files,
    progress: Progress,
) -> Answer:
    """The biasing function of galaxies, and its moments, from counts in spheres."""
    from biastui.present.survey.tables import survey_tables
    from engine.workflows.survey.run import measure_biasing

    models = [name for name in matter or () if name.lower() in _MODELS]
    paths = [name for name in matter or () if name not in models]
    origin = {
        "model": models[-1] if models else None,
        "source": [keys.source("matter", path, MATTER_KEYS) for path in paths],
    }
    tables = {
        "survey": _survey_table(files, observed, keys, has_matter_file=bool(paths)),
        "matter": of_matter.stated | origin,
    }
    result = measure_biasing(_opened(settings.stated | universe.study_keys | tables), progress)
    return Answer(result, survey_tables(result))


@writing
def mocks(
    *,
    out: Annotated[Path, Option(help="Directory for the mocks and their study.toml.")],
    pairs: Annotated[int, Option(help="Pairs of parent and realistic mocks.")] = 26,
    recipe: Annotated[Given, options_of(MockRecipe)],
    seed: Annotated[int, Option(help="Seed of the simulations.")] = 1,
    scheduler: options.Scheduler = None,
    progress: Progress,
) -> Answer:
    """Simulate pairs of VIPERS-like mock catalogues, and write a study that uses them."""
    from engine.workflows.survey.mocks import make_mocks

    report = make_mocks(out, MockRecipe(**recipe.stated), pairs, seed, progress, scheduler)
    return Answer(report, [options.next_step(report.study)])
