"""`biastui cells`: one-line ways into a study of a survey."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

from typer import Argument, Option, Typer

from biastui.cli import options
from biastui.cli.declared import Given, options_of, with_options
from biastui.cli.file_keys import MATTER_KEYS, TABLE_KEYS, FileKeys, Files
from biastui.cli.running import Computing, Writing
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
    from engine.workflows.survey.mocks import MockReport
    from engine.workflows.survey.result import CountsResult, SurveyResult

app = Typer(
    help="Counts in spheres, and the biasing function.", no_args_is_help=True, rich_markup_mode=None
)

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


@app.command()
@with_options
def count(
    files: Catalogues,
    settings: Annotated[Given, options_of(CountSettings, but=["power"])],
    observed: Observed,
    background: options.Background,
    keys: Files,
    run: Computing,
) -> None:
    """The distribution of counts in spheres."""
    from biastui.present.survey.tables import counts_tables

    def work(_: Progress) -> "CountsResult":
        from engine.workflows.survey.run import count_cells

        survey = _survey_table(files, observed, keys, has_matter_file=False)
        return count_cells(_opened(settings.stated | background.study_keys | {"survey": survey}))

    run.perform(work, counts_tables)


@app.command()
@with_options
def bias(
    files: Catalogues,
    settings: Annotated[Given, options_of(SurveySettings, but=["power"])],
    observed: Observed,
    *,
    matter: Matter = None,
    of_matter: Annotated[Given, options_of(MatterTable)],
    universe: options.Universe,
    keys: Files,
    run: Computing,
) -> None:
    """The biasing function of galaxies, and its moments, from counts in spheres."""
    from biastui.present.survey.tables import survey_tables

    def work(progress: Progress) -> "SurveyResult":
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
        return measure_biasing(_opened(settings.stated | universe.study_keys | tables), progress)

    run.perform(work, survey_tables)


@app.command()
@with_options
def mocks(
    out: Annotated[Path, Option(help="Directory for the mocks and their study.toml.")],
    pairs: Annotated[int, Option(help="Pairs of parent and realistic mocks.")] = 26,
    gaps: Annotated[float, Option(help="Fraction of the area lost.")] = 0.25,
    sampling: Annotated[float, Option(help="Fraction of the galaxies observed.")] = 0.35,
    velocity_error: Annotated[float, Option(help="Redshift error, km/s, times 1 + z.")] = 141.0,
    exponent: Annotated[
        float, Option(help="p in 1 + delta_g ~ (1 + delta)^p, for faint galaxies.")
    ] = 1.2,
    seed: Annotated[int, Option(help="Seed of the simulations.")] = 1,
    scheduler: options.Scheduler = None,
    *,
    run: Writing,
) -> None:
    """Simulate pairs of VIPERS-like mock catalogues, and write a study that uses them."""

    def work(progress: Progress) -> "MockReport":
        from engine.counts_in_cells.mocks.vipers import MockRecipe
        from engine.workflows.survey.mocks import make_mocks

        recipe = MockRecipe(gaps, sampling, velocity_error, exponent)
        return make_mocks(out, recipe, pairs, seed, progress, scheduler)

    run.perform(work, lambda report: [options.next_step(report.study)])
