"""Holding the API's arguments to what the files behind its fields state."""

from collections.abc import Iterable, Mapping

import numpy as np

from engine.cosmology.background import epochs_differ
from engine.cosmology.parameters import Cosmology
from engine.data import Readable, Stated
from engine.errors import InputError, concerning
from engine.formats.source import merged_cosmology


def parameters_of(cosmology: Cosmology | None) -> dict[str, float]:
    """What a `cosmology` argument states."""
    return cosmology.parameters if cosmology else {}


def agreed(
    box: float | None,
    redshift: float | None,
    cosmology: Mapping[str, float],
    fields: Iterable[object],
    *,
    same_epoch: bool = True,
) -> Stated:
    """What the caller and the files of any fields from `read` state together, as in a study.

    Unless the fields are of the `same_epoch`, their redshifts are passed over.
    """
    for stated in (each.stated for each in fields if isinstance(each, Readable)):
        with concerning(stated.file):
            box = stated.box if box is None else box
            if stated.box and box and not np.isclose(stated.box, box, rtol=1e-4):
                raise InputError(f"its box is {stated.box:g} Mpc/h, not {box:g}; correct `box`")
            if same_epoch and stated.redshift is not None:
                redshift = stated.redshift if redshift is None else redshift
                if epochs_differ(stated.redshift, redshift, 0.01):
                    raise InputError(
                        f"is at z = {stated.redshift:.4g}, but you or another file stated "
                        f"z = {redshift:.4g}; use files of one output"
                    )
            cosmology = merged_cosmology(cosmology, stated.cosmology)
    return Stated(box, redshift, cosmology)
