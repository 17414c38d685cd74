"""The power spectrum of fields in memory: what `biastui power` does."""

from biastui.api.cosmology import parameters_of
from biastui.api.fields import FieldLike, agreed, as_field
from engine.choices import Assignment
from engine.cosmology.parameters import Cosmology
from engine.tracers.power import Axis, PowerOptions, PowerResult, power_of_fields


def power(
    field: FieldLike,
    other: FieldLike | None = None,
    *,
    box: float,
    mesh: int | None = None,
    assignment: Assignment = "tsc",
    interlace: bool = True,
    redshift_space: bool = False,
    multipoles: bool = False,
    axis: Axis = "z",
    redshift: float | None = None,
    cosmology: Cosmology | None = None,
) -> PowerResult:
    """The power spectrum of a field, or its cross spectrum with another.

    `redshift_space` moves points along the axis by their velocities, and adds the multipoles.
    """
    fields = [as_field(each) for each in (field, other) if each is not None]
    stated = agreed(
        box, redshift, parameters_of(cosmology), [field, other], same_epoch=redshift_space
    )
    options = PowerOptions(
        mesh=mesh,
        assignment=assignment,
        interlace=interlace,
        redshift_space=redshift_space,
        multipoles=multipoles,
        axis=axis,
        redshift=stated.redshift,
        cosmology=stated.cosmology,
    )
    return power_of_fields(fields, box, options)
