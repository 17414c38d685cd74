"""The Python API for counts in cells, on data in memory."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from biastui.api.arrays import FieldLike, as_field
from biastui.api.stated import agreed, parameters_of
from biastui.api.theory import theory_for
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology
from engine.counts_in_cells.catalogue.galaxies import Galaxies
from engine.errors import InputError
from engine.study.validation import settings_of
from engine.workflows.linear_theory import theory_of
from engine.workflows.survey.boxes import Volume, points_of
from engine.workflows.survey.inputs import Inputs, MatterBox
from engine.workflows.survey.observations import Observations
from engine.workflows.survey.result import SurveyResult
from engine.workflows.survey.run import measure_biasing
from engine.workflows.survey.schema import SurveySettings

Files = Sequence[str | Path] | str | Path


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
    matter: dict[str, Any] | FieldLike | None = None,
    matter_box: float | None = None,
    matter_sampled: bool | None = None,
    cosmology: Cosmology | None = None,
    power: LinearPower | None = None,
    **keys: Any,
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
    table = (
        matter if isinstance(matter, dict) else {} if matter is None else {"source": "in memory"}
    )
    settings = settings_of(
        SurveySettings, keys | {"radii": radii, "survey": survey, "matter": table}
    )
    spectrum = theory_for(cosmology, power).table
    stated = agreed(settings.box, settings.redshift, parameters_of(cosmology), [galaxies])
    of_matter = agreed(matter_box, None, stated.cosmology, [matter])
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
        subject = Volume(
            points_of(as_field(galaxies)), settings.box, settings.redshift or 0.0, settings, filling
        )
    boxes = []
    if matter is not None and not isinstance(matter, dict):
        if not (side := of_matter.box or settings.box):
            raise InputError("give the side of the matter's box, `matter_box`")
        boxes.append(
            MatterBox(as_field(matter), side, of_matter.redshift, "matter", matter_sampled)
        )
    return measure_biasing(Inputs(subject, theory, "galaxies", boxes=boxes))
