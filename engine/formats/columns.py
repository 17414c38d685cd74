"""Which column of a table is which."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engine.errors import InputError
from engine.formats.source import LENGTH_UNITS, Hints, unit_name

_ALIASES = {
    **{axis: (axis, f"{axis}c", f"pos{axis}", f"{axis}pos", f"position{axis}") for axis in "xyz"},
    "mass": ("mass", "mvir", "mhalo", "halomass", "m", "m200b", "m200m", "m200c", "mfof"),
    "parent": ("pid", "upid", "hosthalo", "parent", "parentid"),
    "weight": ("weight", "weights"),
}


@dataclass(frozen=True)
class Column:
    """A column's place from zero, its heading, and any unit that the heading states."""

    index: int
    label: str
    unit: str = ""

    @property
    def name(self) -> str:
        """The heading in lower case, without its unit, spaces or underscores."""
        return _parse(self.label)[0]


def _parse(heading: str) -> tuple[str, str]:
    """A heading's comparable name, and its unit: "Pos_X [kpc/h]" gives ("posx", "kpc/h")."""
    name, unit, *_ = *re.split(r"[\[(](.*)[\])]$", heading.strip(" \"'")), ""
    return re.sub(r"[\s_.]", "", name).lower(), "" if unit.isdigit() else unit


def _match(headings: Sequence[str], chosen: Mapping[str, str | int]) -> dict[str, Column]:
    """The column for each role: the one chosen by name or from-zero index, else a usual name."""
    parsed = [_parse(heading) for heading in headings]
    names = [name for name, _ in parsed]
    found = {}
    for role, aliases in _ALIASES.items():
        choice = chosen.get(role)
        if isinstance(choice, int):
            matches = [choice] if 0 <= choice < len(names) else []
        else:
            wanted = aliases if choice is None else (_parse(choice)[0],)
            name = next((alias for alias in wanted if alias in names), None)
            matches = [index for index, each in enumerate(names) if each == name]
        if len(matches) > 1:
            raise InputError(
                f"several columns are named {name!r}; choose one by index in `columns`"
            )
        if matches:
            found[role] = Column(matches[0], headings[matches[0]], parsed[matches[0]][1])
    return found


def find_columns(lines: Sequence[Sequence[str]], width: int, hints: Hints) -> dict[str, Column]:
    """Columns by role, from the header line that names them or from the user's `columns`."""
    chosen = dict(hints.columns) if isinstance(hints.columns, Mapping) else {}
    if unknown := set(chosen) - set(_ALIASES):
        raise InputError(f"`columns` may map {', '.join(_ALIASES)}, but not {', '.join(unknown)}")
    needed = {*"xyz", *chosen, *(["mass"] if hints.role == "halos" else [])}
    candidates = [*(line for line in lines if len(line) == width), [""] * width]
    if hints.columns and not chosen:
        if len(hints.columns) > width:
            raise InputError(f"`columns` has {len(hints.columns)} names for {width} columns")
        candidates = [list(hints.columns)]
    elif width == 3 and not any(_match(line, {}) for line in candidates):
        candidates.append(["x", "y", "z"])
    matches = [_match(line, chosen) for line in candidates]
    best = max(range(len(matches)), key=lambda i: len(needed & set(matches[i])))
    found = matches[best]
    if missing := sorted(needed - set(found)):
        if misfit := [line for line in lines if len(line) != width and len(_match(line, {})) >= 3]:
            raise InputError(
                f"the header names {len(misfit[0])} columns but the first row has {width}; mend "
                "the header, or name the columns in order with `columns` (--columns)"
            )
        among = ", ".join(filter(None, candidates[best][:12])) or f"{width} unnamed ones"
        raise InputError(
            f"no column for {', '.join(str(chosen.get(role, role)) for role in missing)} among "
            f"{among}; "
            'say which is which, as in columns = ["x", "y", "z", "mass"] or { mass = "M200b" }'
        )
    if best:  # a row of units may sit under the names
        below = [cell.strip("[]() ") for cell in candidates[best - 1]]
        if len(below) == width and unit_name(below[found["x"].index], LENGTH_UNITS):
            found = {
                r: Column(c.index, c.label, c.unit or below[c.index]) for r, c in found.items()
            }
    return found
