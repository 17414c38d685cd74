"""A study of halos in cells, from its files."""

from dataclasses import replace

import numpy as np

from engine.data import Halos, Mesh
from engine.errors import InputError, concerning
from engine.excursion_set.mass_bins import MassBin
from engine.formats.detect import examine, open_source
from engine.formats.meshes.mesh import NO_WINDOW
from engine.formats.source import Hints, Role, Source, agreed_cosmology, combined
from engine.runtime.parallel import Progress, silent
from engine.study.validation import stated_hints
from engine.workflows.halos.measure import HaloInputs, measure_halos
from engine.workflows.halos.recipe import mass_scale, recipe_for
from engine.workflows.halos.results import HaloResult
from engine.workflows.halos.schema import HaloStudy
from engine.workflows.linear_theory import present_day_theory


def _side_for(size: float, box: float) -> int:
    """How many cells of about this size lie along the box, both in Mpc/h."""
    side = max(round(box / size), 1)
    if abs(box / size / side - 1) > 0.02:
        raise InputError(
            f"cells of {size:g} Mpc/h do not fit a box of {box:g}; try {box / side:.6g}"
        )
    return side


def _open_sources(study: HaloStudy) -> tuple[list[Source], Hints]:
    """The matter and then the halos' files, and what they and the study state between them."""
    settings, tables = study.settings, study.settings.halos
    known = stated_hints(settings, settings.redshift)
    halo_tables = [tables.catalogue] if tables.catalogue else tables.counts.values()
    sources = []
    for table in (tables.matter, *halo_tables):
        role: Role = "halos" if table is tables.catalogue else "matter"
        path, hints = study.resolve(table.path), replace(known, **table.description, role=role)
        if table in tables.counts.values() and NO_WINDOW in examine(path, hints).faults:
            hints = replace(hints, window="ngp")
        sources.append(source := open_source(path, hints))
        with concerning(source.files[0]):
            known = combined(known, source, same_epoch=True)
    return sources, known


def _count_meshes(
    study: HaloStudy, sources: list[Source], h: float
) -> list[tuple[MassBin, np.ndarray]]:
    """Each mass bin, and its mesh of counts."""
    scale, meshes = mass_scale(study.settings.mass_unit, h), []
    for (name, table), source in zip(study.settings.halos.counts.items(), sources, strict=True):
        if not isinstance(mesh := source.load(), Mesh):
            raise InputError(f"{source.files[0]}: is not a mesh of counts")
        low, high = table.masses
        meshes.append((MassBin(name, scale * low, scale * high), mesh.values))
    return meshes


def measure_study_halos(study: HaloStudy, progress: Progress = silent) -> HaloResult:
    """Read a study's files, and measure them."""
    settings = study.settings
    sources, known = _open_sources(study)
    matter, *others = sources
    if known.box is None or known.redshift is None:
        missing = "box" if known.box is None else "redshift"
        raise InputError(
            f"{matter.files[0]}: the files state no {missing}; give `{missing}` (--{missing})"
        )
    theory = present_day_theory(agreed_cosmology(settings.cosmology.stated, sources), study.power)
    recipe = recipe_for(
        theory,
        mass_function=settings.mass_function,
        mass_edges=settings.mass_edges,
        mass_unit=settings.mass_unit,
        calibration=study.resolve(settings.calibration) if settings.calibration else None,
    )
    notes = [note for source in sources for note in source.notes]
    sides = [*settings.cells, *(_side_for(size, known.box) for size in settings.cell_sizes)]
    halos: Halos | list[tuple[MassBin, np.ndarray]]
    if settings.halos.counts:
        halos = _count_meshes(study, others, recipe.cosmology.h)
        sides = sides or [len(halos[0][1])]
    elif isinstance(catalogue := others[0].load(), Halos):
        halos = catalogue
        notes += catalogue.notes
    else:
        raise InputError(f"{others[0].files[0]}: is not a table of halos")
    inputs = HaloInputs(
        matter=matter.field(),
        halos=halos,
        box=known.box,
        redshift=known.redshift,
        matter_label=matter.files[0],
        halos_label=others[0].files[0],
    )
    result = measure_halos(inputs, recipe, sides, settings.sub_cells, progress)
    return replace(result, warnings=notes + result.warnings)
