"""Which column of a table is which."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from engine.errors import InputError
from engine.formats.units import LENGTH_UNITS, unit_name

Choice = Sequence[str] | Mapping[str, str | int] | None
"""A user's `columns`: all their names in order, or some roles' names or places from zero."""

Aliases = Mapping[str, Sequence[str]]
"""The usual names of each role's column, best first."""


class MissingColumnError(InputError):
    """A table in which some needed column cannot be told."""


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


def _match(
    headings: Sequence[str], chosen: Mapping[str, str | int], aliases: Aliases
) -> dict[str, Column]:
    """The column for each role: the one chosen by name or from-zero index, else a usual name."""
    parsed = [_parse(heading) for heading in headings]
    names = [name for name, _ in parsed]
    found = {}
    for role, usual in aliases.items():
        choice = chosen.get(role)
        if isinstance(choice, int):
            matches = [choice] if 0 <= choice < len(names) else []
        else:
            wanted = [_parse(each)[0] for each in (usual if choice is None else (choice,))]
            name = next((each for each in wanted if each in names), None)
            matches = [index for index, each in enumerate(names) if each == name]
            # Case tells a magnitude R from r, and VizieR's own decimal columns start with "_".
            exact = [i for i in matches if headings[i] == choice]
            matches = exact or [i for i in matches if headings[i].startswith("_")] or matches
        if len(matches) > 1:
            raise InputError(
                f"several columns are named {name!r}; choose one by index in `columns`"
            )
        if matches:
            found[role] = Column(matches[0], headings[matches[0]], parsed[matches[0]][1])
    return found


def find_columns(
    lines: Sequence[Sequence[str]], width: int, choice: Choice, aliases: Aliases, needed: Set[str]
) -> dict[str, Column]:
    """Columns by role, from the header line that names them or from the user's choice."""
    chosen = dict(choice) if isinstance(choice, Mapping) else {}
    if unknown := set(chosen) - set(aliases):
        raise InputError(f"`columns` may map {', '.join(aliases)}, but not {', '.join(unknown)}")
    needed = {*needed, *chosen}
    candidates = [*(line for line in lines if len(line) == width), [""] * width]
    if choice and not chosen:
        if len(choice) > width:
            raise InputError(f"`columns` has {len(choice)} names for {width} columns")
        candidates = [list(choice)]
    elif (
        width == 3 and "x" in aliases and not any(_match(line, {}, aliases) for line in candidates)
    ):
        candidates.append(["x", "y", "z"])
    matches = [_match(line, chosen, aliases) for line in candidates]
    best = max(range(len(matches)), key=lambda i: len(needed & set(matches[i])))
    found = matches[best]
    if missing := sorted(needed - set(found)):
        if misfit := [
            line for line in lines if len(line) != width and len(_match(line, {}, aliases)) >= 3
        ]:
            raise InputError(
                f"the header names {len(misfit[0])} columns but the first row has {width}; mend "
                "the header, or name the columns in order with `columns` (--columns)"
            )
        among = ", ".join(filter(None, candidates[best][:20])) or f"{width} unnamed ones"
        lacking = ", ".join(str(chosen.get(role, role.removeprefix("column "))) for role in missing)
        example = "x,y,z,mass (or for a survey ra,dec,z)" if "x" in aliases else "ra,dec,z"
        raise MissingColumnError(
            f"no column for {lacking} among {among}; give `columns` (--columns) as names in order, "
            f"such as {example}, or as choices, such as {missing[0].split()[0]}=NAME"
        )
    if best and "x" in found:  # a row of units may sit under the names
        below = [cell.strip("[]() ") for cell in candidates[best - 1]]
        if len(below) == width and unit_name(below[found["x"].index], LENGTH_UNITS):
            found = {
                r: Column(c.index, c.label, c.unit or below[c.index]) for r, c in found.items()
            }
    return found


def names_of(lines: Sequence[Sequence[str]], width: int, found: Mapping[str, Column]) -> list[str]:
    """Every column's heading, from the header line in which these were found; or none."""
    for line in lines:
        if len(line) == width and all(line[each.index] == each.label for each in found.values()):
            return list(line)
    return []
