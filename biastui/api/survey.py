"""The Python API for counts in cells, on data in memory."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from biastui.api.cosmology import parameters_of, theory_for
from biastui.api.fields import FieldLike, agreed, as_field
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.catalogue.galaxies import Galaxies
from engine.counts_in_cells.spheres import counting
from engine.data import Particles
from engine.errors import InputError, concerning
from engine.field.box_filling import extent_of
from engine.guards.points import require_about_one_box, require_sound
from engine.study.validation import Setting, settings_of
from engine.workflows.linear_theory import theory_of
from engine.workflows.survey.boxes import Volume, points_of
from engine.workflows.survey.inputs import Inputs, MatterBox
from engine.workflows.survey.observations import Observations
from engine.workflows.survey.result import SurveyResult
from engine.workflows.survey.run import measure_biasing
from engine.workflows.survey.schema import SurveySettings

Files = Sequence[str | Path] | str | Path


def count_in_spheres(
    points: np.ndarray, centres: np.ndarray, radii: Sequence[float], box: float | None = None
) -> np.ndarray:
    """Counts (radii, C) of points (N, 3) at or within each radius of the centres (C, 3).

    Distances are worked out in double precision, and are periodic if there is a `box`.
    """
    given = {"points": Particles(np.asarray(points)), "centres": Particles(np.asarray(centres))}
    require_sound(given["points"])
    if box is not None:
        for name, each in given.items():
            with concerning(name):
                require_about_one_box(each.positions, box)
        extent_of(given["points"].positions).require_scale(box)
    return counting.count_in_spheres(points, centres, radii, box)


def biasing_function(
    galaxies: Galaxies | FieldLike,
    radii: Sequence[float] | float,
    *,
    randoms: Galaxies | np.ndarray | None = None,
    rectangles: Sequence[Sequence[float]] = (),
    masks: Files = (),
    vetoes: Files = (),
    selection: Files = (),
    flags: Sequence[float] | None = None,
    matter: dict[str, Setting] | FieldLike | None = None,
    matter_box: float | None = None,
    matter_sampled: bool | None = None,
    cosmology: Cosmology | None = None,
    power: LinearPower | None = None,
    **keys: Setting,
) -> SurveyResult:
    """The biasing function of `Galaxies` on the sky, or of points in a `box`.

    `randoms` are of the same kind. `selection` is "randoms", "nz", "fit", "none" or a file of n(z).
    `matter` is a field, or the keys of a study's [matter] table.
    Other keyword arguments are a survey study's top-level keys, such as `box` or `delta_max`.
    """
    if isinstance(matter, dict) and "source" in matter:
        raise InputError("in memory, pass the matter itself; a file goes in a study")
    survey = {
        "mask": masks,
        "veto": vetoes,
        "selection": selection,
        "catalogue": "in memory",
        "rectangles": list(rectangles),
        "flags": flags,
    }
    table: dict[str, Setting]
    if isinstance(matter, dict):
        table, field = matter, None
    else:
        table, field = ({} if matter is None else {"source": "in memory"}), matter
    settings = settings_of(
        SurveySettings, keys | {"radii": radii, "survey": survey, "matter": table}
    )
    spectrum = theory_for(cosmology, power).table
    stated = agreed(settings.box, settings.redshift, parameters_of(cosmology), [galaxies])
    of_matter = agreed(matter_box, None, stated.cosmology, [field])
    settings = replace(settings, box=stated.box, redshift=stated.redshift)
    theory = theory_of(of_matter.cosmology, spectrum)
    if randoms is not None and isinstance(randoms, Galaxies) != isinstance(galaxies, Galaxies):
        raise InputError(
            "the galaxies and the randoms must both be Galaxies, or both be (N, 3) points"
        )
    subject: Volume | Observations
    if isinstance(galaxies, Galaxies):
        on_the_sky = randoms if isinstance(randoms, Galaxies) else None
        subject = Observations(galaxies, on_the_sky, settings, theory.cosmology)
    else:
        filling = None if randoms is None else points_of(as_field(np.asarray(randoms))).positions
        subject = Volume(points_of(as_field(galaxies)), settings, filling)
    boxes = []
    if field is not None:
        if not (side := of_matter.box or settings.box):
            raise InputError("give the side of the matter's box, `matter_box`")
        boxes.append(MatterBox(as_field(field), side, of_matter.redshift, "matter", matter_sampled))
    return measure_biasing(Inputs(subject, theory, "galaxies", boxes=boxes))
