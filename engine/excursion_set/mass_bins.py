"""The edges of mass bins, which are masses or virial temperatures."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from engine.cosmology.parameters import Cosmology
from engine.errors import InputError
from engine.excursion_set.abundance import MassBin, virial_mass
from engine.tracers.samples import mass_label

EdgeLike = float | str
"""A mass, or text that gives a mass or a virial temperature, as "1e9" and "1e4K" do."""


@dataclass(frozen=True)
class Edge:
    """A mass in the job's unit, or a temperature in K."""

    value: float
    is_temperature: bool

    @property
    def label(self) -> str:
        """Such as 1e9 or 1e4K."""
        number = mass_label(self.value, np.inf).removeprefix("M > ")
        return f"{number}K" if self.is_temperature else number


def _parsed(edge: EdgeLike) -> Edge:
    text = str(edge).strip().upper()
    try:
        parsed = Edge(float(text.removesuffix("K")), text.endswith("K"))
    except ValueError:
        raise InputError(
            f"a mass edge is a mass, as 1e9 or inf, or a virial temperature, as 1e4K; not {edge!r}"
        ) from None
    if parsed.is_temperature and not 100 <= parsed.value <= 1e9:
        raise InputError(f"a virial temperature must lie between 100 and 1e9 K, not {text}")
    return parsed


def parse_edges(given: Sequence[EdgeLike]) -> list[Edge]:
    """None, or the edges of some bins. Those of each kind must rise."""
    if len(given) == 1 or len(given) > 65:
        raise InputError("give 2 to 65 mass edges, such as 1e8 and inf")
    edges = [*map(_parsed, given)]
    for kind in (False, True):
        values = [-np.inf, *(edge.value for edge in edges if edge.is_temperature == kind)]
        if not all(low < high for low, high in pairwise(values)):
            raise InputError("the mass edges must rise")
    return edges


def bins_between(
    edges: Sequence[Edge], scale: float, redshift: float, cosmology: Cosmology, mu: float | None
) -> list[MassBin]:
    """The bins at one redshift, where `scale` takes a mass to Msun/h.

    An edge that is a temperature moves. An edge takes along any later one that it overtakes, which
    leaves the bin between them empty.
    """
    masses = [
        virial_mass(edge.value, redshift, cosmology, mu)
        if edge.is_temperature
        else scale * edge.value
        for edge in edges
    ]
    names = [
        f"M > {low.label}" if np.isinf(high.value) else f"M {low.label} to {high.label}"
        for low, high in pairwise(edges)
    ]
    limits = list(accumulate(masses, max))
    return [*map(MassBin, names, limits, limits[1:])]
