"""Reading a study's catalogues on the sky: its galaxies, randoms, centres and mocks."""

import numpy as np

from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.catalogue.galaxies import Galaxies, comoving_positions, joined
from engine.errors import InputError, concerning
from engine.formats.source import reading
from engine.formats.surveys.galaxies import is_on_the_sky, read_galaxies, read_randoms
from engine.formats.tables.columns import Choice
from engine.formats.tables.table_files import open_table
from engine.study.file import natural_order
from engine.study.schema import SourceTable
from engine.workflows.survey.boxes import open_cartesian, points_of
from engine.workflows.survey.observations import Observations
from engine.workflows.survey.schema import Survey

_LEAST_MOCKS = 5


def _columns_of(study: Survey, table: SourceTable) -> Choice:
    """The columns of a file of randoms or centres.

    If it names none of its own, its angles and redshift are taken to be where the catalogue's are.
    """
    given, path = study.settings.survey.catalogue[0].columns, study.resolve(table.path)
    if table.columns is not None or not given or is_on_the_sky(path, None, table.dataset):
        return table.columns
    with reading(path):
        layout = open_table(path, 2, table.dataset)
    places = given if isinstance(given, dict) else {n.lower(): i for i, n in enumerate(given)}
    chosen = {
        role: at
        for role in ("ra", "dec", "z", "cz")
        if isinstance(at := places.get(role), int) and at < layout.width
    }
    named = any("x" in map(str.lower, line) for line in layout.headings)
    return chosen if {"ra", "dec"} <= set(chosen) and not named else None


def _randoms(study: Survey) -> Galaxies | None:
    survey = study.settings.survey
    needed = survey.selection_kind in (None, "randoms")
    files = [
        read_randoms(study.resolve(t.path), _columns_of(study, t), t.dataset, with_redshifts=needed)
        for t in survey.randoms
    ]
    return joined(files) if files else None


def _centres(study: Survey, table: SourceTable, cosmology: Cosmology) -> np.ndarray:
    """The spheres' centres (C, 3) in Mpc/h, from a file that is on the sky or Cartesian."""
    path, columns = study.resolve(table.path), _columns_of(study, table)
    if not is_on_the_sky(path, columns, table.dataset):
        return points_of(open_cartesian(study, table, None).field()).positions.astype(float)
    return comoving_positions(read_galaxies(path, columns, table.dataset), cosmology)


def _mocks(study: Survey) -> list[tuple[Galaxies, Galaxies]]:
    """The (parent, realistic) catalogues of each pair of mocks."""
    mocks = study.settings.survey.mocks
    if mocks is None:
        return []
    pair = mocks.parent, mocks.realistic
    names = []
    if all("{id" in t.path for t in pair):
        names = sorted(study.ids_of(pair[0]) | study.ids_of(pair[1]), key=natural_order)
    if len(names) < _LEAST_MOCKS:
        raise InputError(
            f"{study.path}: {len(names)} pairs of mocks match {mocks.parent.path}, but their "
            f"scatter needs {_LEAST_MOCKS} or more; both paths need an {{id}}"
        )
    others = list(study.settings.ranges)
    parents, realistic = (
        [read_galaxies(study.file_of(t, n), t.columns, t.dataset, others=others) for n in names]
        for t in pair
    )
    return list(zip(parents, realistic, strict=True))


def open_observations(study: Survey, cosmology: Cosmology) -> Observations:
    """Read a study's catalogue on the sky, its footprint and its mocks."""
    settings, survey = study.settings, study.settings.survey
    paths = [study.resolve(table.path) for table in survey.catalogue]
    if settings.space == "real":
        raise InputError(f"{paths[0]}: is a catalogue on the sky, so it is in redshift space")
    catalogues = [
        read_galaxies(
            path,
            table.columns,
            table.dataset,
            weights=survey.weights,
            completeness=survey.completeness,
            others=list(settings.ranges),
        )
        for path, table in zip(paths, survey.catalogue, strict=True)
    ]
    randoms, mocks = _randoms(study), _mocks(study)
    centres = _centres(study, survey.centres, cosmology) if survey.centres else None
    with concerning(paths[0]):
        return Observations(
            joined(catalogues), randoms, settings, cosmology, study.resolve, centres, mocks
        )
