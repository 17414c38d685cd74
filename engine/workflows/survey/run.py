"""Counts in cells and biasing functions, for a study's inputs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from engine.counts_in_cells.biasing.measurement import Matter
from engine.counts_in_cells.biasing.results import CellBias, Moments
from engine.counts_in_cells.sample import Sample, Selection
from engine.data import Particles, Snapshot
from engine.errors import InputError, concerning
from engine.runtime.parallel import Progress, silent
from engine.tracers.redshift_space import in_redshift_space
from engine.workflows.survey import matter
from engine.workflows.survey.analysis import (
    analyse_samples,
    require_room,
    rescaled,
    selection_notes,
)
from engine.workflows.survey.boxes import Volume
from engine.workflows.survey.cuts import grid_of
from engine.workflows.survey.inputs import Inputs, MatterBox
from engine.workflows.survey.result import CellCounts, CountsResult, SurveyResult


def _is_moved(inputs: Inputs) -> bool:
    """Whether a box's points are to be moved into redshift space."""
    subject = inputs.subject
    return (
        isinstance(subject, Volume)
        and inputs.settings.space == "redshift"
        and subject.points.has_velocities
    )


def _makers(
    inputs: Inputs, *, moved: bool, quiet: bool = False
) -> list[tuple[str, Callable[[], Sample]]]:
    subject = inputs.subject
    if isinstance(subject, Volume):
        cosmology = inputs.theory.cosmology
        positions = (
            in_redshift_space(subject.points, subject.redshift, cosmology) if moved else None
        )
        return [("", partial(subject.sample, positions))]
    return [
        (cuts.label, partial(subject.sample, cuts, quiet=quiet))
        for cuts in grid_of(subject.edges, inputs.settings)
    ]


def count_cells(inputs: Inputs) -> CountsResult:
    """The distribution of counts in the spheres that are covered well enough."""
    rows, selections = [], []
    with concerning(inputs.label):
        for _, make in _makers(inputs, moved=_is_moved(inputs), quiet=True):
            sample = make()
            selections.append(chosen := sample.selection)
            for index, counts in enumerate(sample.layout.count(sample.positions)):
                require_room(sample, index, inputs.settings, for_a_pdf=False)
                cells = sample.layout.cells[index]
                rows.append(
                    CellCounts(
                        cells.radius,
                        counts.mean(),
                        np.bincount(counts),
                        len(counts),
                        cells.independent,
                        chosen.z_range,
                        chosen.magnitude_cut,
                        chosen.bright_limit,
                        chosen.ranges,
                    )
                )
    notes = [
        *inputs.notes,
        *_subject_notes(inputs),
        *_distance_notes(inputs),
        *dict.fromkeys(selection_notes(selections)),
    ]
    return CountsResult(rows, selections, notes)


def _subject_notes(inputs: Inputs) -> list[str]:
    subject = inputs.subject
    if not isinstance(subject, Volume):
        return subject.notes
    return [f"{subject.shortfall}."] if subject.shortfall else []


def _distance_notes(inputs: Inputs) -> list[str]:
    needs_distances = not isinstance(inputs.subject, Volume) or _is_moved(inputs)
    theory = replace(inputs.theory, assumed=tuple({"omega_m"} & set(inputs.theory.assumed)))
    return theory.notes if needs_distances else []


def _analyse(
    inputs: Inputs, progress: Progress, *, distorted: bool
) -> tuple[list[CellBias], list[Selection], list[str]]:
    settings, table = inputs.settings, inputs.settings.matter

    @cache
    def from_theory(redshift: float) -> list[Matter]:
        epoch = matter.Epoch(inputs.theory, redshift, distorted)
        if table.model == "simulation":
            return matter.simulated(settings.radii, epoch, settings.seed)
        return [Matter(pdf) for pdf in inputs.tables] or matter.modelled(
            table, settings.radii, epoch
        )

    def matter_of(
        sample: Sample, counts: Sequence[np.ndarray], regions: Sequence[np.ndarray]
    ) -> list[matter.MatterInSpheres]:
        redshift = round(sample.selection.redshift, 2)
        if not inputs.boxes:
            return [matter.MatterInSpheres(each) for each in from_theory(redshift)]
        if isinstance(inputs.subject, Volume) and settings.redshift is None and not redshift:
            redshift = inputs.boxes[0].redshift or 0.0
        epoch = matter.Epoch(inputs.theory, redshift, distorted)
        return matter.of_a_box(inputs.boxes, epoch, settings.seed, sample, counts, regions)

    return analyse_samples(
        _makers(inputs, moved=distorted and _is_moved(inputs)), matter_of, settings, progress
    )


def _can_move(given: MatterBox) -> bool:
    field = given.field
    return isinstance(field, Particles | Snapshot) and field.has_velocities


def _with_real_space(distorted: CellBias, real: CellBias) -> CellBias:
    shift = {
        name: getattr(distorted, name).value - getattr(real, name).value
        for name in ("b_hat", "nonlinearity")
    }
    return replace(
        distorted,
        real_space=Moments(real.delta_max, real.b_hat, real.nonlinearity),
        redshift_space_shift=shift,
    )


def measure_biasing(inputs: Inputs, progress: Progress = silent) -> SurveyResult:
    """The biasing function of each sample at each radius.

    A box that is moved into redshift space is analysed in real space too, if its matter can be.
    """
    settings, theory, table = inputs.settings, inputs.theory, inputs.settings.matter
    distorted = not isinstance(inputs.subject, Volume) or settings.space == "redshift"
    fixed = bool(table.variance or inputs.tables) or not all(map(_can_move, inputs.boxes))
    with concerning(inputs.label):
        if isinstance(inputs.subject, Volume) and inputs.subject.shortfall:
            raise InputError(inputs.subject.shortfall)
        if _is_moved(inputs) and inputs.boxes and fixed:
            raise InputError(
                "is moved into redshift space, but its matter has no velocities to follow it"
            )
        results, selections, notes = _analyse(inputs, progress, distorted=distorted)
        if (
            _is_moved(inputs)
            and not fixed
            and not (theory.table and not table.source and table.model != "simulation")
        ):
            real, _, _ = _analyse(inputs, progress, distorted=False)
            results = [*map(_with_real_space, results, real)]
    if settings.rescale_sigma8:
        sigma8 = theory.power.sigma8
        results = [rescaled(each, sigma8, settings.rescale_sigma8) for each in results]
    source = "file" if table.source else table.model or "default"
    notes = [
        *inputs.notes,
        *_subject_notes(inputs),
        *_assumptions(inputs, distorted=distorted, fixed=fixed),
        *notes,
    ]
    space = "redshift" if distorted else "real"
    return SurveyResult(
        results,
        selections,
        settings.estimator,
        source,
        space,
        theory.cosmology,
        settings.seed,
        notes,
    )


def _assumptions(inputs: Inputs, *, distorted: bool, fixed: bool) -> Iterator[str]:
    settings, subject = inputs.settings, inputs.subject
    from_cosmology = not (settings.matter.source or settings.matter.variance)
    yield from (
        inputs.theory.notes
        if from_cosmology or settings.rescale_sigma8
        else _distance_notes(inputs)
    )
    if (
        isinstance(subject, Volume)
        and from_cosmology
        and settings.redshift is None
        and not subject.redshift
    ):
        yield "The matter is modelled at z = 0; give --redshift if the box is earlier."
    if isinstance(subject, Volume) and distorted and not _is_moved(inputs):
        yield "The points have no velocities, so they are taken to be in redshift space already."
    for given in inputs.boxes:
        if isinstance(given.field, Particles | Snapshot) and given.stated_sampled is None:
            kind = (
                "a random sample, whose shot noise is removed"
                if given.sampled
                else "a whole simulation, with no shot noise"
            )
            yield f"The matter's {given.field.count} particles are taken to be {kind}."
    if distorted and fixed:
        yield "The matter is used as given, so it must be that of redshift space."
