"""The demos' results, told for someone who has not read the paper."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from biastui.present.halos.tables import counts_table, scores_table
from biastui.present.render.intervals import IntervalPlot
from biastui.present.style import table, with_error
from biastui.present.survey.tables import moments_tables
from engine.estimates import Estimate
from engine.renormalisation.results import SuiteResult
from engine.workflows.halos.results import HaloResult
from engine.workflows.survey.result import SurveyResult


def suite_summary(result: SuiteResult) -> Iterator[RenderableType]:
    """The bare and renormalised linear bias of the heaviest sample, as a table and a plot."""
    tracer = result.tracers[-1]
    cutoffs = [alpha.cutoff for alpha in result.alpha]
    bare = [result.fit(tracer.name, cutoff, "NR").parameters["b1"] for cutoff in cutoffs]
    renormalised = [result.fit(tracer.name, cutoff).parameters["b1R"] for cutoff in cutoffs]
    yield Text(
        f"\nHow much more strongly than matter do the heaviest halos ({tracer.name} (h/Mpc)^3) "
        f"cluster? That ratio is their linear bias. It was fitted to {result.realisations} "
        f"simulated boxes of {result.box:g} Mpc/h, using only the waves with k below a cutoff."
    )
    rows = table("", "cutoff [h/Mpc]", "bare b1", "renormalised b1R")
    for cutoff, *estimates in zip(cutoffs, bare, renormalised, strict=True):
        rows.add_row(f"{cutoff:g}", *map(with_error, estimates))
    yield rows
    lines: list[tuple[str, Estimate | None, str]] = []
    for title, estimates, colour in (
        ("bare b1", bare, "red"),
        ("renormalised b1R", renormalised, "green"),
    ):
        lines.append((title, None, f"bold {colour}"))
        lines += [(f"  cutoff {c:g}", e, colour) for c, e in zip(cutoffs, estimates, strict=True)]
    expected = tracer.tinker_bias
    yield IntervalPlot(
        lines, (f"published fit (Tinker 2010): {expected:.2f}", expected) if expected else None
    )
    yield Text(
        "\nThe cutoff is our choice, so a property of the halos cannot depend on it. The bare b1 "
        "does; b1R should not, within its error bars, and it is the number to quote.\n"
    )


def survey_summary(result: SurveyResult) -> Iterator[RenderableType]:
    """The table of moments, and b_hat in the largest spheres as a plot."""
    yield Text(
        "\nHow do galaxies trace matter? A mock survey like VIPERS was cut into samples by "
        "redshift z and brightness M0, and its galaxies were counted in spheres of radius R, in "
        "Mpc/h. b_hat is the mean slope of their overdensity against the matter's, and a "
        "nonlinearity of 1 means a straight line. The errors come from other mocks.\n"
    )
    yield from moments_tables(result)
    largest = max(row.radius for row in result.results)
    lines = list[tuple[str, Estimate | None, str]]()
    for cut, colour in zip(
        dict.fromkeys(row.magnitude_cut for row in result.results), ("cyan", "yellow"), strict=False
    ):
        lines.append((f"b_hat, M0 = {cut:g}", None, f"bold {colour}"))
        rows = (row for row in result.results if (row.magnitude_cut, row.radius) == (cut, largest))
        lines += [("  z {:g}-{:g}".format(*row.z_range or ()), row.b_hat, colour) for row in rows]
    yield IntervalPlot(lines)
    yield Text(f"\nThe plot is for R = {largest:g}. The brighter galaxies were made more biased.\n")


def halos_summary(result: HaloResult) -> Iterator[RenderableType]:
    """How a calibration from one box does on another, beside the paper's models."""
    yield Text(
        "\nHow many small halos does a cell of given overdensity hold? Two boxes of "
        f"{result.box:g} Mpc/h were simulated to z = {result.redshift:g}. The model was calibrated "
        "on one, and is tested here on the other, beside linear bias and the uncalibrated hybrid "
        "of Ahn et al. (2015).\n"
    )
    yield counts_table(result.counts[-1])
    yield scores_table(result)
    yield Text(
        '"fitted" is fitted to this box itself. Poisson counts would have variance/mean = 1.\n'
    )
