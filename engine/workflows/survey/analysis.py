"""Counts and biasing functions for every sample and radius of a study."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from engine.counts_in_cells.biasing.conditional_mean import conditional_mean
from engine.counts_in_cells.biasing.measurement import Analysis
from engine.counts_in_cells.biasing.results import CellBias, Moments
from engine.counts_in_cells.pdf.counts import Counts
from engine.counts_in_cells.sample import Sample, Selection
from engine.counts_in_cells.spheres.gap_correction import GapCorrection, gap_correction
from engine.counts_in_cells.spheres.jackknife import jackknife_regions, variance_influence, widening
from engine.errors import InputError
from engine.estimates import Estimate
from engine.runtime.parallel import Progress, spread
from engine.workflows.survey.matter import MatterInSpheres
from engine.workflows.survey.schema import SurveySettings

_LEAST_INDEPENDENT = 100


MatterSource = Callable[[Sample, Sequence[np.ndarray], Sequence[np.ndarray]], list[MatterInSpheres]]
"""Gives each radius's matter for a sample, its counts and its jackknife regions."""


def require_room(
    sample: Sample, index: int, settings: SurveySettings, *, for_a_pdf: bool = True
) -> None:
    """Refuse a radius at which too few spheres fit.

    A PDF also needs most of the volume to take them. In a slab thinner than the spheres, the few
    that count as covered are flattened, and have more variance than whole ones.
    """
    cells, layout = sample.layout.cells[index], sample.layout
    share = cells.kept.mean() * layout.volume / layout.covered_volume
    thin = share < 0.6 and settings.coverage <= 0.6 and not settings.survey.centres
    if for_a_pdf and len(cells.kept) < 10 * _LEAST_INDEPENDENT:
        raise InputError(
            f"{len(cells.kept)} centres are too few for a PDF; give {10 * _LEAST_INDEPENDENT} or "
            "more"
        )
    if not cells.kept.any() or (for_a_pdf and (thin or cells.independent < _LEAST_INDEPENDENT)):
        raise InputError(
            f"the volume is too thin or too small for spheres of {cells.radius:g} Mpc/h: "
            f"{min(share, 1):.0%} of it has room for one, enough for {cells.independent:.0f} "
            f"independent ones; use a radius of about {cells.radius / 2:.2g} or less, or a wider "
            "survey (or, if it is full of small gaps, a lower --coverage)"
        )


def _counts(sample: Sample, settings: SurveySettings) -> list[Counts | None]:
    pairs = zip(sample.layout.count(sample.positions), sample.layout.cells, strict=True)
    return [
        Counts(n, c.exposure, None, settings.negative_binomial, c.scatter) if n.any() else None
        for n, c in pairs
    ]


def _gaps(sample: Sample, index: int, counts: Counts) -> GapCorrection:
    return gap_correction(sample.positions, counts, sample.layout, sample.layout.cells[index])


@dataclass(frozen=True)
class _Job:
    selection: Selection
    analysis: Analysis
    conditional: Callable | None


def _jobs(
    sample: Sample, matter_of: MatterSource, settings: SurveySettings
) -> list[Callable[[], _Job]]:
    """For each radius, a function that checks the counts and sets up their analysis."""
    layout = sample.layout
    require_room(sample, int(np.argmin(settings.radii)), settings)
    counts = layout.count(sample.positions)
    regions = [
        jackknife_regions(layout.centres[cells.kept], cells.independent) for cells in layout.cells
    ]
    matters = matter_of(sample, counts, regions)
    mocks = spread(lambda pair: [_counts(each, settings) for each in pair], sample.mocks)

    def job(index: int) -> _Job:
        require_room(sample, index, settings)
        cells, matter = layout.cells[index], matters[index]
        tally = Counts(
            counts[index], cells.exposure, regions[index], settings.negative_binomial, cells.scatter
        )
        pairs = [
            (a, b)
            for parent, realistic in mocks
            if (a := parent[index]) and (b := realistic[index])
        ]
        gaps = parent_gaps = _gaps(sample, index, tally)
        if pairs:  # the parents share a footprint, so one of them will do
            parent_gaps = next(
                _gaps(parent, index, own)
                for (parent, _), (counted, _) in zip(sample.mocks, mocks, strict=True)
                if (own := counted[index])
            )
        wider = widening(
            variance_influence(counts[index], cells.exposure), regions[index], layout, cells
        )
        analysis = Analysis(
            cells, tally, matter.matter, settings.estimator, pairs, gaps, parent_gaps, wider
        )
        if matter.densities is None:
            return _Job(sample.selection, analysis, None)
        return _Job(
            sample.selection,
            analysis,
            partial(conditional_mean, counts[index], cells.exposure, matter.densities),
        )

    return [partial(job, index) for index in range(len(counts))]


def analyse_samples(
    makers: Sequence[tuple[str, Callable[[], Sample]]],
    matter_of: MatterSource,
    settings: SurveySettings,
    progress: Progress,
) -> tuple[list[CellBias], list[Selection], list[str]]:
    """The results of each labelled sample, their selections, and notes.

    In a grid of samples, one that cannot be analysed is left out with the reason. All share the
    smallest delta_MAX at each radius, and are also quoted at the largest.
    """
    jobs: list[_Job] = []
    selections: list[Selection] = []
    refusals: list[str] = []

    def attempt(label: str, step: Callable) -> Iterator:
        try:
            yield step()
        except InputError as error:
            if len(makers) == 1:
                raise
            refusals.append(f"{label}: {error}")

    for done, (label, make) in enumerate(makers):
        progress("Counting", done, len(makers))
        for sample in attempt(label, make):
            for steps in attempt(label, partial(_jobs, sample, matter_of, settings)):
                selections.append(sample.selection)
                jobs += [job for step in steps for job in attempt(label, step)]
    progress("Counting", len(makers), len(makers))
    if not jobs:
        raise InputError(f"no sample can be analysed; {refusals[0]}")
    results = []
    with threadpool_limits(1):
        limits: dict[float, list[float]] = {}
        for job in jobs:
            limit = settings.delta_max or job.analysis.largest_trusted_delta()
            limits.setdefault(job.analysis.cells.radius, []).append(limit)
        for done, job in enumerate(jobs):
            progress("Inverting", done, len(jobs))
            shared = limits[job.analysis.cells.radius]
            results.append(_result(job, min(shared), max(shared)))
        progress("Inverting", len(jobs), len(jobs))
    notes = [f"Left out, {refusal}." for refusal in refusals]
    return results, selections, notes + list(dict.fromkeys(_notes(results, selections, settings)))


def _result(job: _Job, smallest: float, largest: float) -> CellBias:
    return replace(
        job.analysis.result(smallest),
        z_range=job.selection.z_range,
        magnitude_cut=job.selection.magnitude_cut,
        bright_limit=job.selection.bright_limit,
        ranges=job.selection.ranges,
        at_largest=job.analysis.moments(largest) if largest > smallest else None,
        conditional=job.conditional(smallest) if job.conditional else None,
    )


def rescaled(result: CellBias, sigma8: float, new_sigma8: float) -> CellBias:
    """With the paper's scalings to another sigma8: b_hat as 1/sigma8, the ratio as sigma8^0.15.

    The second can cross 1, which no ratio can, so it stops there.
    """
    change, b_hat, ratio = new_sigma8 / sigma8, result.b_hat, result.nonlinearity
    moments = Moments(
        result.delta_max,
        Estimate(b_hat.value / change, b_hat.error / change),
        Estimate(max(1.0, ratio.value * change**0.15), ratio.error * change**0.15),
    )
    return replace(result, rescaled=moments)


def selection_notes(selections: Sequence[Selection]) -> Iterator[str]:
    """What was done to the samples that their user did not ask for."""
    for each in selections:
        if each.area and each.trimmed and each.trimmed > 0.005 * each.area:
            yield (
                f"{each.trimmed:.1f} square degrees of the footprint hold no galaxies and were "
                f"dropped; {each.area:.1f} remain."
            )
        if each.field_densities is not None:
            listed = ", ".join(f"{density:.2f}" for density in each.field_densities)
            yield f"For {each.label} the fields' relative densities, {listed}, were divided out."
        if each.density_change and each.density_change > 1.3:
            yield (
                f"For {each.label} the density changes with distance by a factor of "
                f"{each.density_change:.2g}; the trend was divided out."
            )


def _notes(
    results: Sequence[CellBias], selections: Sequence[Selection], settings: SurveySettings
) -> Iterator[str]:
    yield from selection_notes(selections)
    for each in results:
        if "estimator" in each.error_parts["b_hat"]:
            yield (
                f"At R = {each.radius:g} Richardson-Lucy and the skewed lognormal disagree on some "
                "b_hat; its error includes their difference."
            )
        if settings.estimator == "direct" and each.mean * each.variance.value < 50:
            yield f"At R = {each.radius:g} direct counts include shot noise, so b_hat is too large."
