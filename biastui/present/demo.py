"""The demos' results, told for someone who has not read the paper."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from biastui.present.halos.tables import counts_table, scores_table
from biastui.present.numbers import with_error
from biastui.present.parts import Colour, Intervals, Paragraph, Part, Table
from biastui.present.suite.tables import recommended_table
from biastui.present.survey.samples import keys_of
from biastui.present.survey.tables import moments_tables
from engine.renormalisation.results import SuiteResult

if TYPE_CHECKING:
    from engine.workflows.halos.results import HaloResult
    from engine.workflows.survey.result import SurveyResult


def suite_summary(result: SuiteResult) -> Iterator[Part]:
    """The bare and renormalised linear bias of the heaviest sample, then the values to quote."""
    tracer = result.tracers[-1]
    cutoffs = [alpha.cutoff for alpha in result.alpha]
    bare = {c: result.fit(tracer.name, c, "NR").parameters["b1"] for c in cutoffs}
    renormalised = {c: result.fit(tracer.name, c).parameters["b1R"] for c in cutoffs}
    yield Paragraph(
        f"\nHow much more strongly than matter do the heaviest halos ({tracer.name} (h/Mpc)^3) "
        f"cluster? That ratio is their linear bias. It was fitted to {result.realisations} "
        f"simulated boxes of {result.box:g} Mpc/h, using only the waves with k below a cutoff."
    )
    rows = [[f"{c:g}", with_error(bare[c]), with_error(renormalised[c])] for c in cutoffs]
    yield Table(["cutoff [h/Mpc]", "bare b1", "renormalised b1R"], rows)
    expected = tracer.tinker_bias
    yield Intervals(
        [
            ("bare b1", "red", [(f"cutoff {c:g}", bare[c]) for c in cutoffs]),
            ("renormalised b1R", "green", [(f"cutoff {c:g}", renormalised[c]) for c in cutoffs]),
        ],
        (f"published fit (Tinker 2010): {expected:.2f}", expected) if expected else None,
    )
    yield Paragraph(
        "\nThe cutoff is our choice, so a property of the halos cannot depend on it. The bare b1 "
        "does; b1R should not, within its error bars. Fitting the halos' whole field, and not just "
        "its spectrum, gives the higher orders too. These are the values to quote.\n"
    )
    yield recommended_table(result)


def survey_summary(result: "SurveyResult") -> Iterator[Part]:
    """The table of moments, and b_hat in the largest spheres as a plot."""
    yield Paragraph(
        "\nHow do galaxies trace matter? A mock survey like VIPERS was cut into samples by "
        "redshift z and brightness M0, and its galaxies were counted in spheres of radius R, in "
        "Mpc/h. b_hat is the mean slope of their overdensity against the matter's, and a "
        "nonlinearity of 1 means a straight line. The errors come from other mocks.\n"
    )
    yield from moments_tables(result)
    largest = max(row.radius for row in result.results)
    cuts = dict.fromkeys(row.magnitude_cut for row in result.results)
    colours: list[Colour] = ["cyan", "yellow"]
    groups = []
    for cut, colour in zip(cuts, colours, strict=False):
        rows = (row for row in result.results if (row.magnitude_cut, row.radius) == (cut, largest))
        estimates = [(f"z {keys_of(row)['z']}", row.b_hat) for row in rows]
        groups.append((f"b_hat, M0 = {cut:g}", colour, estimates))
    yield Intervals(groups)
    yield Paragraph(
        f"\nThe plot is for R = {largest:g}. The brighter galaxies were made more biased.\n"
    )


def halos_summary(result: "HaloResult") -> Iterator[Part]:
    """How a calibration from one box does on another, beside the paper's models."""
    yield Paragraph(
        "\nHow many small halos does a cell of given overdensity hold? Two boxes of "
        f"{result.box:g} Mpc/h were simulated to z = {result.redshift:g}. The model was calibrated "
        "on one, and is tested here on the other, beside linear bias and the uncalibrated hybrid "
        "of Ahn et al. (2015).\n"
    )
    yield counts_table(result.counts[-1])
    yield scores_table(result)
    yield Paragraph(
        '"fitted" is fitted to this box itself. Poisson counts would have variance/mean = 1.\n'
    )
