"""What comments state in words, such as "Units: positions in kpc/h" or "Halos at z = 0.5"."""

import re
from collections.abc import Iterator

from engine.formats.metadata.units import DECIMAL, LENGTH, quantity_of

_NUMBER = rf"[-+]?{DECIMAL}(?<!\.)"  # in a sentence, a final point is a full stop
_FRAME = r"(?:comoving|physical|proper|peculiar)"
_PER_H = r"(?:\$?h\s*(?:\^|\*\*)?[{(]?(?:-[12]|⁻¹)[})]?\$?)"
_BASE = (
    r"(?:[cp]?[kmg]?pc(?:cm)?|(?:kilo|mega)parsecs?|m_?\{?\\?(?:sun|sol(?:ar)?|odot|[☉⊙])\}?"
    r"|sol(?:ar\s)?mass(?:es)?|[kc]?m\s*(?:/\s*s(?:ec)?|s\^?-1))"
)
_UNIT = re.compile(
    rf"""(?<![\w/])(?:
        (?:{_FRAME}\s+)?(?P<log>log(?:10)?[\s(]*(?:m\s*/\s*)?)?
        (?:{_PER_H}\s*)?(?:(?P<factor>10(?:\^|\*\*)\{{?\d+\}}?|{_NUMBER})[\s*]*)?(?:{_PER_H}\s*)?
        (?>{_BASE}(?:\s*/\s*h\b|\s*{_PER_H})?(?:[\s*/]*sqrt\(a\))?)
        (?![\w/]|\)?(?:\^|\*\*)|-\d)(?:[\s,(]+{_FRAME}\b(?!\s+\w))?
        |(?:units|fractions?)\ of\ (?:the\ )?l?box(?:\ ?(?:size|side|length))?|box\ units
        |(?:code|internal|grid|cell)\ units
    )""",
    re.X,
)
_ANY_UNIT = re.compile(
    rf"\b(?P<subject>positions|coordinates|masses) (?:are )?in (?!{_FRAME}|\S*space)"
    r"(?P<unit>[^\s,;]+)\s*(?:[,;]|$)"
)
_FILLERS = {"unit", "units", "in", "of", "is", "are", "all", "and", "the", "given", "note"}
_OTHER_QUANTITY = re.compile(  # these speak of some other length, mass or velocity
    r"\b(?:stellar|star|gas|hole|linking|softening|smoothing|box|cell|circular|min\w*|max\w*)\s+\w+"
    r"|\b\w+\s+(?:bins?|cuts?|range|limit|threshold|resolution|dispersion)\b"
)
_LENGTHS = r"(?:positions?|coordinates|lengths|distances)"
_PHYSICAL = re.compile(
    rf"\b(?:{_LENGTHS}|units)\W+(?:(?:are|is|in)\W+)*(?:physical|proper)\b(?!\s+(?:k?m|mass|vel))"
    rf"|(?<!not )\b(?:physical|proper) (?:positions|coordinates)"
)
_ASSIGNMENT = re.compile(
    rf"""(?<![\w/^])(?<!sub[ -])(?:(?P<key>[a-zΩωσ]\w*(?:\ (?:size|length|side|factor|[mbk8]))?)
            (?:\s*[\[(](?P<unit>[^\])]*)[\])])?["']?\s*[=:]
        |(?P<bare>redshift|box\ ?size|scale\ factor|omega_?[a-z0]+|sigma_?8(?=\s))
            (?:\ is|\ of|[,;\t"]+)?)
        \s*(?P<value>{_NUMBER})(?![\d^]|[.,]\d|\s*(?:-|to|\.\.|<)\s*[\dz])""",
    re.X,
)
_OTHER_TIME = re.compile(
    r"\b(?:init\w*|start\w*|ics?|form\w*|min\w*|max\w*|mean|median)\b|from\W*$"
)


def _lines(text: str) -> Iterator[str]:
    for line in text.lower().splitlines():
        # A spreadsheet in a language with decimal commas writes them in comments too.
        yield re.sub(r"(?<=[=:])(\s*\d+),(?=\d+(?![,.\d]))", r"\1.", line[:2000])


def _subjects(before: str) -> list[str]:
    """The words that a unit is said of. In a legend, "Mvir: halo mass", they precede the colon."""
    before = _OTHER_QUANTITY.sub("other", before)
    parts = [re.findall(r"[a-z]\w*", part) for part in before.split(":")]
    words = [[word for word in part if word not in _FILLERS] for part in parts]
    *_, legend, last = [], *words
    if len(legend) == 1 and len(last) > 2:  # a description, which may mention other quantities
        return legend
    return legend + last if len(legend) <= 3 or not last else last


def units_in(text: str) -> Iterator[tuple[str, str]]:
    """Each word that is given a unit, and that unit. A unit on its own is its quantity's."""
    for line in _lines(re.sub(r"(?i)(?<=[a-z])_?(?=units?\s*[=:])", " ", text)):
        start = 0
        for match in _UNIT.finditer(line):
            before, start = line[start : match.start()], match.end()
            quantity, subjects = quantity_of(match[0]), _subjects(before)
            introduced = re.search(r"(\bin|\bunits?( of)?|[\[(]|^\W*mass(es)?\s*:)\W*$", before)
            # After a number, a unit is that of a value, as in "Particle mass: 1e10 Msun/h".
            if match["factor"] and subjects and (quantity is LENGTH or not introduced):
                continue
            if match["factor"] and re.match(r"\s*([<>=]|box|and (above|up))", line[start:]):
                continue
            if not subjects and "unit" in match[0]:
                subjects = ["length"]
            elif not subjects and quantity:
                subjects = [quantity.name]
            yield from ((subject, match[0]) for subject in subjects)
        if "unit" in line:  # one that is unknown must be refused, and not passed over
            for match in _ANY_UNIT.finditer(line):
                if not _UNIT.search(line, match.start("unit")):
                    yield match["subject"], match["unit"]


def says_physical(text: str) -> bool:
    """Whether positions are said to be physical, and not comoving."""
    return any(map(_PHYSICAL.search, _lines(text)))


def says_redshift_space(text: str) -> bool:
    """Whether positions are said to be in redshift space, with no word of real space."""
    said = re.search(
        r"(?<!not )\bin redshift[- ]space|redshift[- ]space (posi|coord)"
        r"|\b(rsd|redshift[-_ ]?space)\W*[=:]\s*(true|yes|on)\b",
        text.lower(),
    )
    return bool(said) and not re.search(r"\breal\b", text.lower())


def values_in(text: str) -> Iterator[tuple[str, str]]:
    """Each name that is given a number, and that number with any unit."""
    for line in _lines(text):
        if re.search(r"\b[xy]\s*[=:]", line):  # its z is a coordinate
            continue
        for match in _UNIT.finditer(line):
            if match["factor"] and re.match(r" (periodic |cubic )?box\b", line[match.end() :]):
                yield "box", f"{match['factor']} {line[match.end('factor') : match.end()].strip()}"
        for clause in line.split(";") if re.search("[=:]", line) else [line]:
            for match in _ASSIGNMENT.finditer(clause):
                key = match["key"] or match["bare"]
                before = clause[: match.start()].rpartition(",")[2]
                if key in ("z", "a", "redshift", "scale factor") and _OTHER_TIME.search(before):
                    continue
                unit = _UNIT.match(clause[match.end() :].lstrip(" [("))
                yield key, f"{match['value']} {unit[0] if unit else match['unit'] or ''}".strip()
