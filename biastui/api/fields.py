"""The fields that the API takes, and holding its arguments to what their files state."""

from collections.abc import Iterable, Mapping
from os import PathLike

import numpy as np

from engine.data import Field, Halos, Particles, Readable, Stated
from engine.errors import InputError, concerning
from engine.formats.source import box_conflict, merged_cosmology, merged_redshift

FieldLike = Field | Halos | np.ndarray
"""Particles, Halos, a Mesh, or a bare (N, 3) array of positions."""


def as_field(value: FieldLike) -> Field:
    """What the engine takes, from what a user may pass."""
    if isinstance(value, Halos):
        return Particles(value.positions)
    if isinstance(value, str | PathLike) or np.isscalar(value) or value is None:
        raise InputError(
            f"a field must be an array or object, not {value!r}; biastui.read opens a file"
        )
    if isinstance(value, np.ndarray) and value.ndim == 3:
        raise InputError("a mesh must state its window: pass Mesh(values, window=...)")
    return value if isinstance(value, Field) else Particles(np.asarray(value))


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
