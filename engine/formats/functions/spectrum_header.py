"""What a table of a spectrum says of itself: its kind, its units and its redshift."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from engine.cosmology.background import epochs_differ
from engine.errors import InputError
from engine.formats.metadata.units import DECIMAL

Kind = Literal["P", "Delta^2", "transfer function", "nonlinear"]

_LONGEST_LINE = 300  # characters that are read; a statement is shorter
_POWER = r"(?:\^?\(?-?[13](?!\.?\d)\)?)"
_H = rf"(?:h(?![a-z0]|\s*[=:]){_POWER}?)"
_UNIT = re.compile(
    rf"(?<![a-z])(?:(?:(?<![\d.])1\s?)?/\s?|per\s?|inv(?:erse)?\s?)?\(?(?:{_H}[\s*./]{{0,3}})?\(?"
    rf"c?(?P<prefix>[kmg])pc{_POWER}?(?:(?:\s?[*./]?\s?){_H}(?!\s?/))?\)?{_POWER}?"
)
_INVERSE = re.compile(r"(?:/|per|inv(?:erse)?)[\s(]*(?:h\S*\s?)?c?.pc|pc.*\)\^?-1|pc\^?\(?-1")
_AFTER_VALUE = re.compile(  # what precedes the unit of one value, or the Mpc of H0
    rf"(?:(?:[=:<>~]|\b(?:to|of|at))\s*{DECIMAL}|\d\.\d+)[\s\[(]*$|km\W*s\S*\s?$"
)
_SPELLINGS = {"⁻¹": "^-1", "⁻³": "^-3", "³": "^3", "²": "^2", "**": "^", "\N{MINUS SIGN}": "-"}
_MPC = {"k": 1e-3, "m": 1.0, "g": 1e3}
_OFF = r"\s*[=:]\s*(?:none|no|false|f|off|0|nonlinear_none)\b"
_LINEAR = re.compile(
    rf"(?<![a-z])(?<!non-)(?<!non )(?<!non_)(?:p_?k?_?)?lin(?:ear)?(?![a-z]|{_OFF})"
)
_NONLINEAR = r"non[-_ ]?lin(?:ear)?|halofit|hmcode|(?<![a-z])(?<!f_)(?:p_?k?_?)?nl(?![a-z])"
_DENIED = re.compile(
    rf"\b(?:no|not|without)\W+(?:\w+\W+)?(?:{_NONLINEAR})"
    rf"|(?:{_NONLINEAR})\w*(?: \w+)?{_OFF}"
)
_DIMENSIONLESS = re.compile(
    r"(?:delta|δ)\w*?\W?(?:2|sq)|^d\^?2|dimensionless|k\^?3\W*p.*2\W*(?:pi|π)"
)
_POWER_HEADING = re.compile(r"(?:^|[_ ])p(?:k|ower|lin|nl|m|tot|cb|\b|_)")
_PLAIN_POWER = re.compile(r"(?<![a-z])(?:p_?\w*\(k|pk|power|spectrum)")
_TRANSFER = re.compile(r"transfer[ _-]?f|(?<![a-z])(?:tk|t_?\w*(?:\^2)?\(k)(?![a-z])")
_OTHER_TIME = re.compile(r"sigma|σ|growth|normali[sz]|init|start|\bics?\b|reion|pivot")


class Length(NamedTuple):
    """The length of which a column's unit is a power: in Mpc, or if `has_h` in Mpc/h."""

    size: float
    has_h: bool

    @property
    def name(self) -> str:
        """Its name, such as "Mpc/h"."""
        base = {1e-3: "kpc", 1.0: "Mpc", 1e3: "Gpc"}[self.size]
        return f"{base}/h" if self.has_h else base


def plain_text(text: str) -> str:
    """The text in lower case, without LaTeX, and with one way of writing a power."""
    text = text[:_LONGEST_LINE].lower()
    for written, usual in _SPELLINGS.items():
        text = text.replace(written, usual)
    return re.sub(r"\\(?:math)?rm\s*|[${}\\]", "", text.replace("\\,", " "))


def kind_of_heading(heading: str) -> Kind | None:
    """What a column's heading says that it holds, if that is one of the kinds."""
    if re.match(r"t(?:k|f|_?\w*(?:\^2)?\(k.*|_\w+|\^2|ransfer.*)?\s*(?:\[.*)?$", heading):
        return "transfer function"
    dimensionless = _DIMENSIONLESS.search(heading)
    if not dimensionless and not _POWER_HEADING.search(heading):
        return "nonlinear" if re.match(_NONLINEAR, heading) else None
    if re.search(rf"{_NONLINEAR}|loop|^pk?_?(gg|hh|gal|halo)", heading):
        return "nonlinear"
    return "Delta^2" if dimensionless else "P"


def says_linear(text: str) -> bool:
    """Whether some text calls a spectrum linear."""
    return bool(_LINEAR.search(text))


def stated_kind(heading: str, header: str, name: str) -> tuple[Kind, str]:
    """A table's kind, and what says so: its column's heading, its header or the file's name.

    A heading of P does not say whether it is linear, so the others may.
    """
    own = kind_of_heading(heading)
    places = {"the heading": heading, "the header": header, "the file's name": name}
    if own in ("transfer function", "nonlinear"):
        return own, "the heading"
    for place, text in places.items():
        if says_linear(text):
            break
        if re.search(rf"{_NONLINEAR}|linear{_OFF}", _DENIED.sub("", text)):
            return "nonlinear", place
    if own:
        return own, "the heading"
    for place, text in places.items():
        if _DIMENSIONLESS.search(text):
            return "Delta^2", place
        if _PLAIN_POWER.search(text):
            return "P", place
        if _TRANSFER.search(text) and text is not name:
            return "transfer function", place
    return "P", "assumed"


def _lengths(text: str, power: int | None) -> set[Length]:
    """The lengths that some text gives as units, raised to this `power` or, if it is None, to any.

    The unit of a single value, as in "k_pivot = 0.05 /Mpc", is passed over.
    """
    text = text.replace("_", " ")
    found = set()
    for match in _UNIT.finditer(text):
        before, after = text[: match.start()], text[match.end() :]
        if _AFTER_VALUE.search(before) or re.match(rf"[\])\s]*[=:]\s*{DECIMAL}", after):
            continue
        inverse = _INVERSE.search(match[0])
        if power in (None, 3 if "3" in match[0] else -1 if inverse else 1):
            found.add(Length(_MPC[match["prefix"]], "h" in match[0]))
    return found


def stated_length(heading: str, lines: Sequence[str], power: int) -> Length | None:
    """The unit of k (`power` -1) or of P (3), from its heading or else the nearest line to say."""
    if power == -1 and re.match(r"k\s?/\s?h\b(?!\s?/?\s?\(?.pc)|kh\b|k_h\b", heading):
        return Length(1.0, True)
    if re.match(r"k\s?\*\s?h\b", heading):
        return Length(1.0, False)
    # A range, as in CLASS's "for k=1e-05 to 100 h/Mpc", is in the unit of the column.
    spans = [match[1] for line in lines if (match := re.search(r"\bk\b.*\d to \d\S*(.*)", line))]
    candidates = [_lengths(heading, None), *(_lengths(line, power) for line in reversed(lines))]
    candidates += [_lengths(span, power) for span in spans]
    candidates += [_lengths(line, 1) for line in lines if re.search(r"\b(units|lengths)\b", line)]
    for found in candidates:
        if len(found) > 1:
            names = " and ".join(sorted(each.name for each in found))
            raise InputError(
                f"its header gives {'k' if power == -1 else 'P'} in terms of both {names}; head "
                "the columns as in '# k [h/Mpc]  P [(Mpc/h)^3]'"
            )
        if found:
            return found.pop()
    return None


def _redshifts(text: str) -> list[float]:
    """The redshifts in some text, but for those of something else, such as "sigma8 at z = 0"."""
    found: list[float] = []
    pattern = (
        r"(?<![\w/])(?:(?:z(?:_?(?:pk|out|eff))?(?:\s*[=:~]| )"
        r"|redshift(?:\s*[=:,;]|\s+(?:is|of))?)[\s,;]*"
        rf"(?P<z>{DECIMAL}(?:\s*,\s*{DECIMAL}(?=\s*(?:[,\]\n]|$)))*)"
        rf"|(?:a\s*=|(?:scale|expansion)[ _]factor\s*[=:]?)\s*(?P<a>{DECIMAL}))"
    )
    for match in re.finditer(pattern, text):
        clause = re.split(
            r"[,;\n]|[\s=][\d.]+\s+(?!at\b)", text[max(match.start() - 200, 0) : match.start()]
        )[-1]
        if _OTHER_TIME.search(clause):
            continue
        if match["z"]:
            found += map(float, match["z"].split(","))
        elif 1e-3 < float(match["a"]) <= 1:
            found.append(1 / float(match["a"]) - 1)
    return found


def stated_redshift(heading: str, header: str, name: str) -> tuple[float, str] | None:
    """The redshift and what states it: the column's heading, the header or the file's name."""
    for place, text in (("the heading", heading), ("the header", header)):
        found = _redshifts(text)
        if others := [each for each in found if epochs_differ(each, found[0], 1e-3)]:
            raise InputError(
                f"its header has both z = {found[0]:g} and z = {others[0]:g}; leave only the "
                "table's own, as in '# z = 0'"
            )
        if found:
            return found[0], place
    named = re.search(r"(?<![a-z])(?:z|redshift)[=_]?(\d+(?:[.p]\d+)?)(_pk)?", name)
    if named is None:
        return None
    # CLASS numbers its outputs z1_pk, z2_pk and so on, and z05 may be 0.5 or 5.
    if re.fullmatch(r"z[1-9]\d*_pk", named[0]) or re.fullmatch(r"0+[1-9]\d*", named[1]):
        raise InputError(
            f"the {named[0]} in its name is not plainly a redshift; put its own on a first line, "
            "as in '# z = 0.5'"
        )
    return float(named[1].replace("p", ".")), "the file's name"
