"""The unit of each column of a table of points."""

import math
from collections.abc import Mapping
from dataclasses import replace

from engine.formats.catalogues.column_roles import VECTORS
from engine.formats.metadata import units
from engine.formats.metadata.stated_facts import Metadata
from engine.formats.metadata.units import BY_USER, MASS, QUANTITIES, UNKNOWN, Quantity, Unit
from engine.formats.source import Hints
from engine.formats.tables.columns import Column

ROLES = {"length": VECTORS["position"], "mass": ("mass",), "velocity": VECTORS["velocity"]}

_QUANTITY_OF = {role: quantity for quantity in QUANTITIES for role in ROLES[quantity.name]}
_FRAMES = ("comoving", "physical", "proper", "peculiar")


def stated_unit(role: str, columns: dict[str, Column], stated: Metadata) -> tuple[str, str]:
    """The unit that a file gives a column in words, if any, and where it does so.

    A vector's components share the unit of any one of them, unless they have their own.
    """
    column, quantity = columns[role], _QUANTITY_OF[role]
    siblings = [columns[each] for each in ROLES[quantity.name]]
    own = next((each.unit for each in (column, *siblings) if each.unit), "")
    if own and own.lower() not in _FRAMES:
        return stated.framed(own), f"the heading of {column.label.partition(' [')[0] or role}"
    names = [each.name for each in (column, *siblings) if each.name]
    vector = [column.name[:-1]] if siblings[1:] and len(column.name) > 3 else []
    name = stated.unit(quantity, *names, *vector)
    return stated.framed(name), "its header"


def _with_own_frame(stated: Metadata, columns: dict[str, Column]) -> Metadata:
    """A heading such as "x (physical)" gives the positions' frame, and leaves their unit open."""
    frames = [unit for role in "xyz" if (unit := columns[role].unit.lower()) in _FRAMES]
    return Metadata([[("comoving", float(each == "comoving")) for each in frames]]) + stated


def _only_adds_h(by_user: str, by_file: str, quantity: Quantity) -> bool:
    """Whether a user's unit is the file's over h, which FITS and astropy have no way to spell."""
    ours, theirs = units.spelling(by_user, quantity), units.spelling(by_file, quantity)
    return bool(ours and theirs and ours != theirs and replace(ours, h_power=0) == theirs)


def _column_unit(
    role: str, columns: dict[str, Column], stated: Metadata, usual: Unit | None, hints: Hints
) -> tuple[Unit, tuple[str, ...]]:
    """A column's unit, and any note on it.

    It is the one that the user or the file names; if both do, they must agree. If neither does,
    it is the format's `usual` one, then the simulation's own, and lastly ours.
    """
    quantity = _QUANTITY_OF[role]
    by_user = {"length": hints.length_unit, "mass": hints.mass_unit}.get(quantity.name)
    by_file, origin = stated_unit(role, columns, stated)
    # A table may carry a copy of its snapshot's header, whose unit is never that of a logarithm.
    by_code = "" if columns[role].logarithmic else stated.framed(stated.code_unit(quantity))
    if by_code and not by_file and stated.values("comovingorphysical"):  # VELOCIraptor's own
        by_file, origin = by_code, "its header"

    def convert(name: str, origin: str) -> Unit:
        return stated.convert(stated.framed(name), quantity, hints, origin)

    if by_code and not (usual or by_file):
        usual = convert(by_code, "the simulation's units in its header")
    if not by_user and by_file:
        return convert(by_file, origin), ()
    if not by_user:
        return usual or convert(quantity.ours, "assumed"), ()
    spelt = units.spelling(by_file, quantity)
    may_be_physical = units.spelling(f"physical {by_user}", quantity)
    if spelt and spelt.a_power != quantity.a_power and may_be_physical:
        by_user = f"physical {by_user}"  # the user gave only its size
    unit = convert(by_user, BY_USER)
    if not spelt:
        if not usual or usual is UNKNOWN or math.isclose(usual.size, unit.size, rel_tol=2e-3):
            return unit, ()
        said = f"The {quantity.name} unit is {unit.name}, as you stated, and not {usual.name}"
        return unit, (f"{said} ({usual.origin}).",)
    if _only_adds_h(stated.framed(by_user), by_file, quantity):
        return unit, (f"The file's {quantity.name} unit, {by_file}, is over h, as you stated.",)
    own = convert(by_file, origin)
    units.require_agreement(unit, own, quantity)
    return replace(unit, logarithmic=unit.logarithmic or own.logarithmic), ()


def column_units(
    columns: dict[str, Column], stated: Metadata, usual: Mapping[str, Unit], hints: Hints
) -> tuple[dict[str, Unit], tuple[str, ...]]:
    """The unit of each role that has one, and any notes on them."""
    found, notes, stated = {}, list[str](), _with_own_frame(stated, columns)
    for role, quantity in _QUANTITY_OF.items():
        if role in columns:
            unit, said = _column_unit(role, columns, stated, usual.get(quantity.name), hints)
            if quantity is MASS and columns[role].logarithmic and not unit.logarithmic:
                unit = replace(unit, name=f"log10 {unit.name}", logarithmic=True)
            found[role] = unit
            notes += said
    return found, tuple(dict.fromkeys(notes))
