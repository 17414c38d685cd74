"""The units that a snapshot's datasets state in their own attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from engine.errors import InputError
from engine.formats.metadata import units
from engine.formats.metadata.stated_facts import unit_of
from engine.formats.metadata.units import LENGTH, MASS, VELOCITY, Quantity, Unit
from engine.formats.snapshots.snapshot import GADGET_MASS, Block, Part, with_length
from engine.formats.source import Hints

_ORIGIN = "the datasets' attributes"


def in_dataset_units(
    part: Part,
    attributes: Mapping[Block, Sequence[Mapping[str, object]]],
    hints: Hints,
    *,
    h_is_one: bool,
) -> Part:
    """A part with the units that its datasets state, where the user states none.

    A run of Gadget-4 without h still writes powers of it, but sets it to one: `h_is_one`.
    """
    free_of_h = part.length is not None and not part.length.name.endswith("/h")

    def stated(block: Block, quantity: Quantity, a_power: float) -> str:
        # A bare factor to cgs has the powers of h and a that the format has.
        usual = {"a_scaling": a_power, "h_scaling": 0 if free_of_h else quantity.h_power}
        names = {
            unit_of(each if any("scal" in key for key in each) else {**usual, **each})
            for each in attributes[block]
        }
        names = {name for name in names if name and "code" not in name.lower()}
        if len({units.spelling(name, quantity) for name in names}) > 1:
            raise InputError(f"its types of particle state different units of {quantity.name}")
        name = min(names, default="")
        return name.removesuffix(" h^-1") if h_is_one else name

    if not hints.length_unit and (name := stated("positions", LENGTH, 1)):
        if name == "physical" and part.length:
            name = f"physical {part.length.name}"
        named = with_length(part, name, hints, _ORIGIN)
        if part.length and named.length and named.length.name != "box":
            a = 1 / (1 + (part.redshift or 0)) if "physical" in named.length.name else 1
            _require_near(part.length, named.length, a, "length")
        part = named
    if not hints.mass_unit and (name := stated("masses", MASS, 0)) not in ("", "physical"):
        mass = units.named_unit(name, MASS, part.cosmology.get("h") or hints.h, _ORIGIN)
        if part.mass is not GADGET_MASS:
            _require_near(part.mass, mass, 1, "mass")
        part = replace(part, mass=mass)
    if (name := stated("velocities", VELOCITY, part.a_power)) not in ("", "physical"):
        # A plain km/s is written of Gadget's velocities too, and leaves their sqrt(a) unsaid.
        spelt = units.spelling(name, VELOCITY)
        if spelt and (spelt.a_power or spelt.base == "cgs" or "peculiar" in name.lower()):
            part = replace(part, a_power=spelt.a_power)
        size = units.named_unit(name, VELOCITY, None, redshift=0).size
        part = replace(part, speed=units.speed_unit(size, _ORIGIN))
    return part


def _require_near(header: Unit, dataset: Unit, a: float, quantity: str) -> None:
    """Refuse a dataset's unit that differs from the header's by over a factor of four.

    A header does not say whether its unit has h or a in it, so those factors are allowed for.
    """
    if not 0.25 < a * dataset.size / header.size < 4:
        raise InputError(
            f"its {quantity} unit is {header.name} by {header.origin}, but {dataset.name} by "
            f"{dataset.origin}; state `{quantity}_unit` (--{quantity}-unit)"
        )
