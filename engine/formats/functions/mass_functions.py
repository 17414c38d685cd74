"""Tables of the halo mass function, in the forms and units that their headers state."""

import re
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.formats.functions import spectrum_header as says
from engine.formats.functions.spectra import read_two_columns
from engine.formats.metadata.stated_facts import from_text
from engine.formats.metadata.units import MASS, named_unit
from engine.formats.source import reading
from engine.formats.tables.text import layout_of

_DERIVATIVE = re.compile(r"(?P<times>m\*?)?dn\)?/?\(?d\(?(?P<log>ln|log10|lg|log|)\(?m")
_CUMULATIVE = re.compile(r"n\(?(>|gt)|cumul")
_SOLAR_MASS = re.compile(
    r"(log(10)?\W*(m/)?)?((1e|10\^)\+?\d+\s*)?(h\^?-1\s*)?m_?(sun|sol(ar)?|odot|[☉⊙])"
    r"(\s*/\s*h\b|\s*h\^?-1)?"
)


def read_mass_function(path: Path, h: float) -> tuple[np.ndarray, np.ndarray, float | None]:
    """M in Msun/h, dn/dlnM in (h/Mpc)^3, and any stated redshift. `h` serves if none is stated.

    If only one column has a unit, the other's is taken to contain h just when that one does.
    """
    with reading(path):
        mass, density = read_two_columns(path, "a mass function")
        table = layout_of(path, 2)
        lines = [*map(_plain, table.header)]
        header = "\n".join(lines)
        pairs = ([*map(_plain, names)] for names in table.headings() if len(names) == 2)
        first, second = next((pair for pair in pairs if pair[0][:1] in ("m", "l")), ["", ""])
        h = from_text("\n".join(table.header)).cosmology.get("h", h)

        solar = _SOLAR_MASS.search(first) or _SOLAR_MASS.search(header)
        length = says.stated_length(second, lines, 3)
        length = length or says.Length(1.0, not solar or "h" in solar[0])
        unit = named_unit(solar[0] if solar else length.name.replace("pc", "sun"), MASS, h)
        mass = 10**mass if unit.logarithmic else mass
        density = density * _to_natural_logarithm(mass, second, header)
        time = says.stated_redshift(second, header, "")
    volume = (length.size * (1 if length.has_h else h)) ** 3
    return mass * unit.size, density / volume, time[0] if time else None


def _plain(text: str) -> str:
    """Plain text, with h^4 as h^3: in the unit of dn/dM, one power of h belongs to the mass."""
    return says.plain_text(text).replace("h^4", "h^3")


def _to_natural_logarithm(mass: np.ndarray, heading: str, header: str) -> np.ndarray | float:
    """The factor that takes a column to dn/dlnM, by its heading or else the whole header."""
    for text in (heading, header):
        words = re.sub(r"[\s_]", "", text.replace(" dn", ";dn"))
        form = _DERIVATIVE.search(words)
        if not form and _CUMULATIVE.search(words):
            raise InputError("is cumulative, according to its header; give dn/dlnM")
        if "dex" in re.split(r"[\W_]", text) or (form and form["log"] in ("log10", "lg")):
            return 1 / np.log(10)
        if form and form["log"] == "log":
            raise InputError(
                "its dn/dlogM may be in either base; head the column dn/dlnM or dn/dlog10M"
            )
        if form:
            return 1.0 if form["log"] or form["times"] else mass
    return 1.0
