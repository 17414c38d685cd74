"""Setting up the analysis of a sample at each radius: counts, mocks and corrections."""

from functools import partial

from engine.choices import Estimator
from engine.counts_in_cells.biasing.conditional_mean import conditional_mean
from engine.counts_in_cells.biasing.measurement import Analysis
from engine.counts_in_cells.pdf.counts import Counts
from engine.counts_in_cells.pdf.matter import Matter
from engine.counts_in_cells.sample import Sample
from engine.counts_in_cells.spheres.gap_correction import GapCorrection, gap_correction
from engine.counts_in_cells.spheres.jackknife import variance_influence, widening
from engine.runtime.parallel import spread

MockCounts = list[tuple[list[Counts | None], list[Counts | None]]]
"""For each pair of mocks, the parent's counts at each radius and the realistic mock's."""


def count_mocks(sample: Sample, dispersion: float | None) -> MockCounts:
    """Count a sample's mocks in their spheres. A radius at which all are empty has None."""

    def counts_of(mock: Sample) -> list[Counts | None]:
        pairs = zip(mock.layout.count(mock.positions), mock.layout.cells, strict=True)
        return [
            Counts(n, cells.exposure, None, dispersion, cells.scatter) if n.any() else None
            for n, cells in pairs
        ]

    return spread(lambda pair: (counts_of(pair[0]), counts_of(pair[1])), sample.mocks)


def analysis_of(
    sample: Sample,
    index: int,
    matter: Matter,
    mocks: MockCounts,
    estimator: Estimator,
    dispersion: float | None,
) -> Analysis:
    """The analysis at the radius with this `index`, unless the counts show no clustering.

    `dispersion` is r of negative binomial sampling, whose variance is m + m^2/r about a mean m.
    Without it the sampling is Poisson.
    """

    def gaps_of(points: Sample, counts: Counts) -> GapCorrection:
        return gap_correction(points.positions, counts, points.layout, points.layout.cells[index])

    cells, n, regions = sample.layout.cells[index], sample.counts[index], sample.regions[index]
    counts = Counts(n, cells.exposure, regions, dispersion, cells.scatter)
    pairs = [(a, b) for parent, twin in mocks if (a := parent[index]) and (b := twin[index])]
    gaps = parent_gaps = gaps_of(sample, counts)
    if pairs:
        # The parents share a footprint, so the first that has any counts will do.
        parent_gaps = next(
            gaps_of(parent, own)
            for (parent, _), (counted, _) in zip(sample.mocks, mocks, strict=True)
            if (own := counted[index])
        )
    conditional = None
    if matter.densities is not None:
        conditional = partial(conditional_mean, n, cells.exposure, matter.densities)
    return Analysis(
        cells=cells,
        counts=counts,
        matter=matter,
        estimator=estimator,
        mocks=pairs,
        gaps=gaps,
        parent_gaps=parent_gaps,
        widening=widening(variance_influence(n, cells.exposure), regions, sample.layout, cells),
        conditional=conditional,
    )
