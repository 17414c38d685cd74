"""The power spectrum of fields in memory: what `biastui power` does."""

from dataclasses import replace

from biastui.api.arguments import checked
from biastui.api.cosmology import parameters_of
from biastui.api.fields import FieldLike, agreed, as_field
from engine.cosmology.parameters import Cosmology
from engine.tracers.power import PowerResult, power_of_fields
from engine.tracers.power_options import PowerOptions


def power(
    field: FieldLike,
    other: FieldLike | None = None,
    *,
    box: float,
    redshift: float | None = None,
    cosmology: Cosmology | None = None,
    **choices: int | str | bool | None,
) -> PowerResult:
    """The power spectrum of a field, or its cross spectrum with another.

    The other arguments are the command's options. Points are painted on `mesh` cells a side, by the
    `assignment` "tsc" or "cic", and twice unless `interlace` is False. `multipoles=True` adds those
    about the `axis`, which is "z" by default. `redshift_space=True` also moves points along it by
    their velocities.
    """
    options = checked(PowerOptions)(**choices)  # type: ignore[arg-type]
    fields = [as_field(each) for each in (field, other) if each is not None]
    stated = agreed(
        box, redshift, parameters_of(cosmology), [field, other], same_epoch=options.redshift_space
    )
    options = replace(options, redshift=stated.redshift, cosmology=stated.cosmology)
    return power_of_fields(fields, box, options)
