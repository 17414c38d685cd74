"""Holding the API's arguments to what the files behind its fields state."""

from collections.abc import Iterable, Mapping

from engine.cosmology.parameters import Cosmology
from engine.data import Readable, Stated
from engine.errors import InputError, concerning
from engine.formats.source import box_conflict, merged_cosmology, merged_redshift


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
            if conflict := box_conflict(box, stated.box):
                raise InputError(conflict)
            if same_epoch:
                redshift = merged_redshift(redshift, stated.redshift)
            cosmology = merged_cosmology(cosmology, stated.cosmology)
    return Stated(box, redshift, cosmology)
