"""Which column of a table is which."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise, product

from engine.errors import InputError
from engine.formats.metadata.units import quantity_of
from engine.formats.tables.table import Table
from engine.formats.tables.text_lines import is_number

Choice = Sequence[str] | Mapping[str, str | int] | None
"""A user's `columns`: all their names in order, or some roles' names or places from zero."""

Aliases = Mapping[str, Sequence[str]]
"""The usual names of each role's column, best first."""

_LOGARITHM = re.compile(
    r"(?i)(?:log|lg)[\s_]?(?:10)?[\s_]*(?:\((\w+)\s*(?:/(.*))?\)(?=\s*(?:\[|$)))?"
)
_LAST_BRACKETS = re.compile(r"\s*(\[[^\[\]]*\]|\([^()]*\))$")
_OTHER_UNITS = ("deg", "rad", "mag")
_UNIT_WORDS = ("comoving", "physical", "units", "code")
_UNIT_IN_NAME = re.compile(r"(?i)pc|sun|sol|odot|km[\s_]*(p|per_?)?s|m/s")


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

    @property
    def logarithmic(self) -> bool:
        """Whether its name, as "log10M" does, says that it holds decimal logarithms."""
        return self.name.startswith("log")


def _split_unit(heading: str) -> tuple[str, str]:
    """A name and its unit, as in "x [kpc/h]", "x_kpc", "x/kpc" or a vector's "pos_kpc_x"."""
    name, unit, *_ = *re.split(r"/?[\[(](.*)[\])]$", heading), ""
    stem, axis, *_ = *re.split(r"(_[xyz])\s*$", name), ""
    for gap in re.finditer(r"[\s_/]", stem[:80]):
        ending = stem[gap.end() :]
        if _UNIT_IN_NAME.search(ending) and quantity_of(ending):
            return stem[: gap.start()] + axis, unit or ending
    return name, unit


@lru_cache(4096)
def _parse(heading: str) -> tuple[str, str]:
    """A heading's comparable name, and its unit: "Pos_X [kpc/h]" gives ("posx", "kpc/h")."""
    heading = re.sub(r"[\[(]\d+[\])](?=\s*(\[|$))", "", heading.strip(" \"'"))  # "Mvir(10)"
    if match := _LOGARITHM.match(heading):
        within = f"[{match[2].strip()}]" if match[2] else ""
        heading = f"log{match[1] or ''}{within or heading[match.end() :]}"
    name, unit = _split_unit(heading)
    return re.sub(r"[\s_.]", "", name).lower(), unit


def comparable(heading: str) -> str:
    """A heading in lower case, without its unit, spaces or underscores."""
    return _parse(heading)[0]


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
            # One quantity may be given in several units, as by x and x_kpc.
            units = {parsed[i][1] for i in matches}
            if len(units) == len(matches) and all(map(quantity_of, units - {""})):
                matches = sorted(matches, key=lambda i: bool(parsed[i][1]))[:1]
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
    fitting = [line for line in lines if len(line) == width and not _is_sentence(line)]
    candidates = [*fitting, [""] * width]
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
    return {role: _with_unit(column, fitting) for role, column in found.items()}


def _is_sentence(line: Sequence[str]) -> bool:
    """Whether a line is one such as "x, y, z in kpc/h" or "z = 0.5", whatever its length."""
    after_in = (word for before, word in pairwise(line) if before == "in")
    gives_unit = any(word in _UNIT_WORDS or quantity_of(word) for word in after_in)
    return gives_unit or any(re.match(r"\w*(=|:$)", cell) for cell in line[:2])


def _is_unit_row(line: Sequence[str]) -> bool:
    """Whether a header line is mostly units, and is not a statement such as "Box 8 Mpc/h"."""
    given = [bare for cell in line if (bare := cell.strip("[]()-/ ")) not in ("", "1")]
    if any(map(is_number, given)):
        return False
    units = [cell for cell in given if cell in _OTHER_UNITS or quantity_of(cell)]
    return len(units) > len(given) / 2


def _with_unit(column: Column, lines: Sequence[Sequence[str]]) -> Column:
    """Give a column that has no unit the one in a row of units.

    If the user renamed the column, the unit in the file's own heading serves too.
    """
    if column.unit:
        return column
    for line in lines[:2]:
        if _is_unit_row(line):
            return replace(column, unit=line[column.index].strip("[]()-/ "))
    if column.label not in (line[column.index] for line in lines):
        units = (_parse(line[column.index])[1] for line in lines)
        return replace(column, unit=next(filter(quantity_of, units), ""))
    return column


def place_of(name: str, headings: Sequence[str]) -> int:
    """The place of the one column of this name.

    The name may leave out a unit or number that ends the heading in brackets, as in "Spin(26)".
    Case counts only where it tells two columns apart.
    """
    bare = [_LAST_BRACKETS.sub("", heading) for heading in headings]
    for flags, names in product((re.NOFLAG, re.IGNORECASE), (headings, bare)):
        wanted = re.compile(re.escape(name), flags)
        places = [at for at, each in enumerate(names) if each and wanted.fullmatch(each)]
        if len(places) == 1:
            return places[0]
        if places:
            alike = ", ".join(headings[place] for place in places)
            raise InputError(f"has several columns named {name!r} ({alike}); give one's heading")
    known = ", ".join(filter(None, headings)) or "unnamed, so name them in order with `columns`"
    raise InputError(f"has no column {name!r}; its columns are {known}")


def names_of(table: Table, found: Mapping[str, Column]) -> list[str]:
    """The header line in which these columns were `found`. It is empty if there is none."""
    for line in table.headings:
        if len(line) == table.width and all(line[c.index] == c.label for c in found.values()):
            return list(line)
    return []


def own_headings(table: Table, found: Mapping[str, Column]) -> list[str]:
    """The header line in which these columns were `found`, or else the likeliest, if any."""
    lines = (line for line in table.headings if len(line) == table.width and not _is_sentence(line))
    naming = (line for line in lines if not (_is_unit_row(line) or any(map(is_number, line))))
    return names_of(table, found) or next(naming, [])
