"""A study of halos in cells, from its files."""

from dataclasses import replace

import numpy as np

from engine.data import Halos, Mesh
from engine.errors import InputError, concerning
from engine.excursion_set.mass_bins import MassBin
from engine.formats.calibration import load_calibration
from engine.formats.detect import examine, open_source
from engine.formats.meshes.mesh import NO_WINDOW
from engine.formats.source import Hints, agreed_cosmology, combined
from engine.runtime.parallel import Progress, silent
from engine.workflows.halos.inputs import HaloInputs
from engine.workflows.halos.measure import measure_halos
from engine.workflows.halos.recipe import HaloRecipe, mass_scale
from engine.workflows.halos.results import HaloResult
from engine.workflows.halos.schema import HaloStudy
from engine.workflows.linear_theory import require_present_day, theory_of


def _sides(cells: list[int], sizes: list[float], box: float) -> list[int]:
    for size in sizes:
        if abs(box / size / max(round(box / size), 1) - 1) > 0.02:
            raise InputError(
                f"cells of {size:g} Mpc/h do not fit a box of {box:g}; try "
                f"{box / max(round(box / size), 1):.6g}"
            )
    return [*cells, *(round(box / size) for size in sizes)]


def measure_study_halos(study: HaloStudy, progress: Progress = silent) -> HaloResult:
    """Read a study's files, and measure them."""
    settings, tables = study.settings, study.settings.halos
    stated = settings.cosmology.stated
    known = Hints(settings.box, stated.get("omega_m"), stated.get("h"), settings.redshift)
    sources = []
    for table in (
        tables.matter,
        *([tables.catalogue] if tables.catalogue else tables.counts.values()),
    ):
        hints = replace(
            known,
            **table.description,
            role="halos" if table is tables.catalogue else "matter",
        )
        path = study.resolve(table.path)
        if table in tables.counts.values() and NO_WINDOW in examine(path, hints).faults:
            hints = replace(hints, window="ngp")
        sources.append(source := open_source(path, hints))
        with concerning(source.files[0]):
            known = combined(known, source, same_epoch=True)
    matter, *others = sources
    if known.box is None or known.redshift is None:
        missing = "box" if known.box is None else "redshift"
        raise InputError(
            f"{matter.files[0]}: the files state no {missing}; give `{missing}` (--{missing})"
        )
    theory = theory_of(agreed_cosmology(stated, sources), study.power)
    require_present_day(theory, study.power)
    calibration = (
        load_calibration(study.resolve(settings.calibration)) if settings.calibration else None
    )
    recipe = HaloRecipe(
        theory, settings.mass_function, settings.mass_edges or (), settings.mass_unit, calibration
    )
    loaded = [source.load() for source in others]
    scale = mass_scale(settings.mass_unit, recipe.cosmology.h)
    if not all(isinstance(each, Halos if tables.catalogue else Mesh) for each in loaded):
        raise InputError(
            f"{others[0].files[0]}: is not "
            f"{'a table of halos' if tables.catalogue else 'a mesh of counts'}"
        )
    meshes = [
        (MassBin(name, *np.multiply(scale, table.masses).tolist()), mesh.values)
        for (name, table), mesh in zip(tables.counts.items(), loaded, strict=False)
        if isinstance(mesh, Mesh)
    ]
    halos = loaded[0] if isinstance(loaded[0], Halos) else meshes
    sides = _sides(settings.cells, settings.cell_sizes, known.box) or [
        len(mesh) for _, mesh in meshes[:1]
    ]
    inputs = HaloInputs(
        matter.field(), halos, known.box, known.redshift, matter.files[0], others[0].files[0]
    )
    result = measure_halos(inputs, recipe, sides, settings.sub_cells, progress)
    notes = [note for source in sources for note in source.notes]
    notes += halos.notes if isinstance(halos, Halos) else ()
    return replace(result, warnings=notes + result.warnings)
