"""Counts in cells and biasing functions, for every sample and radius of a study."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from engine.counts_in_cells.biasing.measurement import Analysis, count_mocks
from engine.counts_in_cells.biasing.results import CellBias, rescaled, with_real_space
from engine.counts_in_cells.pdf.matter import Epoch
from engine.counts_in_cells.sample import Sample, Selection
from engine.counts_in_cells.spheres.placing import require_room
from engine.errors import InputError, concerning
from engine.runtime.parallel import Progress, silent
from engine.workflows.survey import notes
from engine.workflows.survey.boxes import Volume
from engine.workflows.survey.inputs import Inputs
from engine.workflows.survey.matter import matter_source
from engine.workflows.survey.result import CellCounts, CountsResult, SurveyResult


def count_cells(inputs: Inputs) -> CountsResult:
    """The distribution of counts in the spheres that are covered well enough."""
    rows, selections = [], []
    with concerning(inputs.label):
        for _, make in _samples(inputs, distorted=inputs.is_distorted, quiet=True):
            sample = make()
            selections.append(sample.selection)
            for cells, counts in zip(sample.layout.cells, sample.counts, strict=True):
                require_room(sample.layout, cells, inputs.subject.spheres, for_a_pdf=False)
                row = CellCounts(
                    radius=cells.radius,
                    mean=counts.mean(),
                    histogram=np.bincount(counts),
                    spheres=len(counts),
                    independent=cells.independent,
                    **sample.selection.sample_keys,
                )
                rows.append(row)
    warnings = [*inputs.notes, *inputs.subject.notes, *notes.on_distances(inputs)]
    warnings += dict.fromkeys(notes.on_selections(selections))
    return CountsResult(cells=rows, samples=selections, warnings=warnings)


def measure_biasing(inputs: Inputs, progress: Progress = silent) -> SurveyResult:
    """The biasing function of each sample at each radius.

    A box that is moved into redshift space is analysed in real space too, if its matter can be.
    """
    settings, theory, matter = inputs.settings, inputs.theory, inputs.settings.matter
    with concerning(inputs.label):
        if inputs.volume and inputs.volume.shortfall:
            raise InputError(inputs.volume.shortfall)
        if inputs.is_moved and inputs.boxes and inputs.has_fixed_matter:
            raise InputError(
                "is moved into redshift space, but its matter has no velocities to follow it"
            )
        results, selections, refusals = _analysed(inputs, progress, distorted=inputs.is_distorted)
        # A model in real space needs halofit, which a table of the linear spectrum cannot give.
        lacks_halofit = theory.table and not matter.source and matter.model != "simulation"
        if inputs.is_moved and not (inputs.has_fixed_matter or lacks_halofit):
            real, _, _ = _analysed(inputs, progress, distorted=False)
            results = [*map(with_real_space, results, real)]
    if settings.rescale_sigma8:
        results = [rescaled(each, theory.power.sigma8, settings.rescale_sigma8) for each in results]
    warnings = [*inputs.notes, *inputs.subject.notes, *notes.on_assumptions(inputs)]
    warnings += [f"Left out, {refusal}." for refusal in refusals]
    warnings += dict.fromkeys(notes.on_selections(selections))
    warnings += dict.fromkeys(notes.on_the_estimator(results, settings.estimator))
    return SurveyResult(
        results=results,
        samples=selections,
        estimator=settings.estimator,
        matter="file" if matter.source else matter.model or "default",
        space="redshift" if inputs.is_distorted else "real",
        cosmology=theory.cosmology,
        seed=settings.seed,
        warnings=warnings,
    )


def _samples(
    inputs: Inputs, *, distorted: bool, quiet: bool = False
) -> list[tuple[str, Callable[[], Sample]]]:
    """Each sample's label, and a function that makes it, so that only one is held at a time."""
    subject = inputs.subject
    if isinstance(subject, Volume):
        epoch = Epoch(inputs.theory.cosmology, subject.settings.redshift or 0.0, distorted)
        return [("", partial(subject.sample, epoch.positions(subject.points)))]
    return [(cuts.label, partial(subject.sample, cuts, quiet=quiet)) for cuts in subject.grid]


def _analysed(
    inputs: Inputs, progress: Progress, *, distorted: bool
) -> tuple[list[CellBias], list[Selection], list[str]]:
    """Analyse every sample, and return the results, the samples' selections and any refusals.

    In a grid, a sample or radius that cannot be analysed is left out with the reason.
    """
    samples = _samples(inputs, distorted=distorted)
    matter_of = matter_source(inputs, distorted=distorted)
    estimator, dispersion = inputs.settings.estimator, inputs.settings.negative_binomial
    analyses, selections, refusals = [], [], []

    @contextmanager
    def left_out_if_refused(label: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if len(samples) == 1:
                raise
            refusals.append(f"{label}: {error}")

    for done, (label, make) in enumerate(samples):
        progress("Counting", done, len(samples))
        with left_out_if_refused(label):
            sample = make()
            layout, spheres = sample.layout, inputs.subject.spheres
            require_room(layout, layout.cells[np.argmin(layout.radii)], spheres, for_a_pdf=True)
            matters, mocks = matter_of(sample), count_mocks(sample, dispersion)
            selections.append(sample.selection)
            for index, matter in enumerate(matters):
                with left_out_if_refused(label):
                    require_room(layout, layout.cells[index], spheres, for_a_pdf=True)
                    analyses.append(Analysis(sample, index, matter, mocks, estimator, dispersion))
    progress("Counting", len(samples), len(samples))
    if not analyses:
        raise InputError(f"no sample can be analysed; {refusals[0]}")
    return _results(analyses, inputs.settings.delta_max, progress), selections, refusals


def _results(
    analyses: Sequence[Analysis], delta_max: float | None, progress: Progress
) -> list[CellBias]:
    """Each analysis's result.

    The samples share the smallest delta_MAX at each radius, and are also quoted at the largest.
    """
    limits, results = defaultdict(list), []
    with threadpool_limits(1):
        for analysis in analyses:
            limits[analysis.cells.radius].append(delta_max or analysis.largest_trusted_delta())
        for done, analysis in enumerate(analyses):
            progress("Inverting", done, len(analyses))
            shared = limits[analysis.cells.radius]
            results.append(analysis.result(min(shared), max(shared)))
    progress("Inverting", len(analyses), len(analyses))
    return results
