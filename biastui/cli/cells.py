"""`biastui cells`: one-line ways into a study of a survey."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option, Typer

from biastui.cli import options
from biastui.cli.file_keys import EVERY_KEY, MATTER_KEYS, TABLE_KEYS, FileKeys
from biastui.cli.groups import grouped
from biastui.cli.job import perform
from engine.errors import InputError
from engine.runtime.parallel import Progress

if TYPE_CHECKING:
    from engine.workflows.survey.inputs import Inputs

app = Typer(
    help="Counts in spheres, and the biasing function.", no_args_is_help=True, rich_markup_mode=None
)

Files = Annotated[
    list[Path],
    Argument(help="A catalogue on the sky (one file for each field), or points in a box."),
]
Radii = Annotated[list[float], Option(help="A sphere's radius, Mpc/h. Repeatable.")]
Texts = list[str] | None
Paths = list[Path] | None
Pair = tuple[float, float] | None

_MODELS = ("default", "lognormal", "skewed-lognormal", "simulation")


def _given(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value not in (None, [], ())}


def _numbers(text: str, usage: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"{usage}, not {text!r}") from None


@dataclass(frozen=True)
class SelectionOptions:
    """Where a survey looked, and how completely."""

    randoms: Annotated[
        Paths, Option(help="Random points that fill the survey, with any redshifts and weights.")
    ] = None
    mask: Annotated[
        Paths, Option(help="Mangle polygons, DS9 regions or a HEALPix map. Repeatable.")
    ] = None
    veto: Annotated[Paths, Option(help="A mask of the places to leave out. Repeatable.")] = None
    rectangle: options.Rectangles = None
    selection: Annotated[
        Texts,
        Option(help="n(z): randoms, nz, fit, none, or a table. Default: what the files give."),
    ] = None
    flags: Annotated[Pair, Option(help="Quality flags to keep. Default: by the column's name.")] = (
        None
    )
    weight: Annotated[
        Texts, Option(help="A column of weights, 1/completeness. Repeatable. Default: WEIGHT.")
    ] = None
    completeness: Annotated[Texts, Option(help="A column of completeness. Repeatable.")] = None

    def table(self, keys: FileKeys) -> dict[str, object]:
        """The same as the keys of a study's [survey]."""
        return _given(
            randoms=[
                keys.describe("randoms", path, ["length_unit"]) for path in self.randoms or ()
            ],
            mask=self.mask,
            veto=self.veto,
            rectangles=options.rectangles(self.rectangle),
            selection=self.selection,
            flags=self.flags,
            weights=self.weight,
            completeness=self.completeness,
        )


@dataclass(frozen=True)
class SampleOptions:
    """The samples to draw from a catalogue, and the spheres to count them in."""

    z_range: Annotated[Pair, Option(help="Redshifts to keep. Default: all.")] = None
    magnitude_cut: Annotated[
        list[float] | None, Option(help="M0 in M < M0 - evolution z. Repeatable.")
    ] = None
    magnitude_bin: Annotated[
        Texts, Option(help="A bin's two values of M0, as in -21,-20. Repeatable.")
    ] = None
    magnitude_evolution: Annotated[
        float | None, Option(help="The evolution of the magnitude limits. Default: 1.")
    ] = None
    ranges: Annotated[
        Texts,
        Option("--range", help="A column's limits or value: g-r=0.7,inf or class=2. Repeatable."),
    ] = None
    box: options.Box = None
    redshift: options.Redshift = None
    space: Annotated[
        Literal["real", "redshift"] | None, Option(help="For a box: redshift moves points along z.")
    ] = None
    centres: Annotated[
        Path | None, Option(help="Centres of the spheres. Default: random ones.")
    ] = None
    coverage: Annotated[
        float | None, Option(help="Keep spheres covered more than this. Default: 0.6.")
    ] = None
    spheres: Annotated[
        int | None, Option(help="How many to place. Default: 1e5 to 1e6, by the volume.")
    ] = None
    seed: Annotated[int | None, Option(help="Seed of the centres.")] = None

    @property
    def study_keys(self) -> dict[str, object]:
        """The same as a study's top-level keys. The centres are not among them."""
        ranges: dict[str, list[list[float]]] = {}
        usage = "--range takes COLUMN=LOW,HIGH or COLUMN=VALUE, in numbers"
        for text in self.ranges or ():
            name, _, limits = text.rpartition("=")
            if not name.strip():
                raise InputError(f"{usage}, not {text!r}")
            ranges.setdefault(name.strip(), []).append(_numbers(limits, usage))
        usage = "--magnitude-bin takes two numbers with a comma between"
        same = ("magnitude_evolution", "box", "redshift", "space", "coverage", "spheres", "seed")
        return _given(
            redshift_edges=self.z_range,
            magnitude_cuts=self.magnitude_cut,
            magnitude_bins=[_numbers(text, usage) for text in self.magnitude_bin or ()],
            ranges=ranges,
            **{name: getattr(self, name) for name in same},
        )


@dataclass(frozen=True)
class MatterOptions:
    """Where the matter's PDF comes from."""

    matter: Annotated[
        Texts,
        Option(
            help=f"{', '.join(_MODELS)}, or a file: particles, a mesh, or a PDF for each radius."
        ),
    ] = None
    matter_variance: Annotated[
        list[float] | None, Option(help="The matter's variance, for each radius.")
    ] = None
    matter_skewness: Annotated[
        list[float] | None, Option(help="The matter's S3. Default: 3.2.")
    ] = None
    matter_box: Annotated[float | None, Option(help="Side of the matter file's box, Mpc/h.")] = None
    matter_sampled: Annotated[
        bool | None,
        Option(
            "--matter-sampled/--matter-whole", help="Whether its particles are a random sample."
        ),
    ] = None

    def table(self, keys: FileKeys) -> dict[str, object]:
        """The same as the keys of a study's [matter]."""
        models = [name for name in self.matter or () if name.lower() in _MODELS]
        files = [name for name in self.matter or () if name not in models]
        return _given(
            model=models[-1] if models else None,
            source=[keys.describe("matter", name, MATTER_KEYS) for name in files],
            variance=self.matter_variance,
            skewness=self.matter_skewness,
            box=self.matter_box,
            sampled=self.matter_sampled,
        )


@dataclass(frozen=True)
class MomentOptions:
    """How counts become the moments of a biasing function. The names are a study's keys."""

    estimator: Annotated[
        str | None, Option(help="richardson-lucy (default), gamma, skewed-lognormal or direct.")
    ] = None
    negative_binomial: Annotated[
        float | None, Option(help="Counts have variance m + m^2/THIS, not m.")
    ] = None
    delta_max: Annotated[
        float | None, Option(help="Where the moments stop; may be inf. Default: the paper's rule.")
    ] = None
    rescale_sigma8: Annotated[
        float | None, Option(help="Also quote the moments for this sigma8.")
    ] = None


def _inputs(
    files: list[Path],
    observed: SelectionOptions,
    samples: SampleOptions,
    keys: FileKeys,
    more: dict[str, Any],
) -> "Inputs":
    """Open the study that a command's options spell out, with `more` of its top-level keys."""
    from engine.study.validation import settings_of
    from engine.workflows.survey.inputs import open_survey
    from engine.workflows.survey.schema import Survey, SurveySettings

    keys.require_roles("catalogue", "randoms", "centres", "matter")
    # The options that describe matter are the catalogue's too if it is the only such file.
    own = TABLE_KEYS if more.get("matter", {}).get("source") else EVERY_KEY
    survey = observed.table(keys) | _given(
        catalogue=[keys.describe("catalogue", path, own) for path in files],
        centres=samples.centres and keys.describe("centres", samples.centres, ["length_unit"]),
    )
    settings = settings_of(SurveySettings, samples.study_keys | more | {"survey": survey})
    return open_survey(Survey(Path("the options"), settings))


@app.command()
@grouped
def count(
    files: Files,
    radius: Radii,
    observed: SelectionOptions,
    samples: SampleOptions,
    background: options.Background,
    keys: FileKeys,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """The distribution of counts in spheres."""

    def work(_: Progress) -> object:
        from engine.workflows.survey.run import count_cells

        more = {"radii": radius, "cosmology": background.stated}
        return count_cells(_inputs(files, observed, samples, keys, more))

    from biastui.present.survey.tables import counts_tables

    perform(work, counts_tables, as_json=json, threads=threads)


@app.command()
@grouped
def bias(
    files: Files,
    radius: Radii,
    observed: SelectionOptions,
    samples: SampleOptions,
    moments: MomentOptions,
    model: MatterOptions,
    universe: options.Universe,
    keys: FileKeys,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """The biasing function of galaxies, and its moments, from counts in spheres."""

    def work(progress: Progress) -> object:
        from engine.workflows.survey.run import measure_biasing

        more = {"radii": radius, "matter": model.table(keys)} | vars(moments) | universe.study_keys
        return measure_biasing(_inputs(files, observed, samples, keys, more), progress)

    from biastui.present.survey.tables import survey_tables

    perform(work, survey_tables, as_json=json, threads=threads)


@app.command()
@grouped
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
    overwrite: options.Overwrite = False,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Simulate pairs of VIPERS-like mock catalogues, and write a study that uses them."""

    def work(progress: Progress) -> Any:
        from engine.counts_in_cells.mocks.vipers import MockRecipe
        from engine.workflows.survey.mocks import make_mocks

        return make_mocks(
            out,
            MockRecipe(gaps, sampling, velocity_error, exponent),
            pairs,
            seed,
            progress,
            scheduler,
        )

    perform(
        work,
        lambda report: [options.next_step(report.study)],
        as_json=json,
        overwrite=overwrite,
        threads=threads,
    )
