"""Bins of halo mass, whose edges are masses or virial temperatures."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from engine.cosmology.background import scale_factor, virial_overdensity
from engine.cosmology.parameters import Cosmology
from engine.errors import InputError
from engine.tracers.samples import mass_label

LIGHTEST, HEAVIEST = 1e3, 1e17  # Msun/h, of halos
MINIHALOS = "minihalos"

_GRAVITY = 4.30092e-9  # Mpc (km/s)^2/Msun
_BOLTZMANN_OVER_PROTON = 8.25440e-3  # (km/s)^2/K

EdgeLike = float | str
"""A mass, or text that gives a mass or a virial temperature, as "1e9" and "1e4K" do."""


@dataclass(frozen=True)
class MassBin:
    """A named range low <= M < high, in Msun/h. An edge that moves may leave it empty."""

    name: str
    low: float
    high: float

    def __post_init__(self) -> None:
        if not LIGHTEST <= self.low <= min(self.high, HEAVIEST):
            raise InputError(
                f"masses must rise, from between {LIGHTEST:g} and {HEAVIEST:g} Msun/h (not "
                f"logarithms), but a bin runs from {self.low:g} to {self.high:g}"
            )

    @property
    def limits(self) -> tuple[float, float]:
        """(low, high), with an open bin ending at the heaviest mass there is."""
        return self.low, min(self.high, HEAVIEST)


def virial_mass(
    temperature: float, redshift: float, cosmology: Cosmology, mu: float | None = None
) -> float:
    """The mass, Msun/h, of a halo with this virial temperature in K (Barkana & Loeb 2001).

        k T = mu m_p G M/(2 r),   M = (4 pi/3) r^3 Delta_vir rho/a^3

    Here r is the physical radius, Delta_vir the virial overdensity and rho the comoving mean
    density. By default the mean molecular weight `mu` is 0.6, for ionised gas, from 1e4 K up, and
    1.22, for neutral gas, below.
    """
    mu = mu or (0.6 if temperature >= 1e4 else 1.22)
    a = scale_factor(redshift)
    density = virial_overdensity(a, cosmology) * cosmology.mean_density / a**3
    speed_squared = 2 * _BOLTZMANN_OVER_PROTON * temperature / mu
    return float((speed_squared / _GRAVITY) ** 1.5 / np.sqrt(4 * np.pi * density / 3))


def reionisation_bins(h: float) -> list[MassBin]:
    """The three bins of reionisation, whose edges are 1e5, 1e8 and 1e9 Msun, with no h.

    They hold minihalos, and low-mass and high-mass atomic-cooling halos.
    """
    edges = 1e5 * h, 1e8 * h, 1e9 * h, np.inf
    return [*map(MassBin, (MINIHALOS, "low-mass", "high-mass"), edges, edges[1:])]


@dataclass(frozen=True)
class Edge:
    """A mass in the job's unit, or a temperature in K."""

    value: float
    is_temperature: bool

    @property
    def label(self) -> str:
        """What to call it in a bin's name, such as 1e9 or 1e4K."""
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
    """Read the edges of some bins, or none. Masses must rise, and so must temperatures."""
    if len(given) == 1 or len(given) > 65:
        raise InputError("give 2 to 65 mass edges, such as 1e8 and inf")
    edges = [_parsed(edge) for edge in given]
    masses = [edge.value for edge in edges if not edge.is_temperature]
    temperatures = [edge.value for edge in edges if edge.is_temperature]
    for values in (masses, temperatures):
        if not all(low < high for low, high in pairwise([-np.inf, *values])):
            raise InputError("the mass edges must rise")
    return edges


def bins_between(
    edges: Sequence[Edge], scale: float, redshift: float, cosmology: Cosmology, mu: float | None
) -> list[MassBin]:
    """The bins at one redshift. `scale` is the factor that takes the edges' masses to Msun/h.

    An edge that is a temperature moves with redshift; see `virial_mass`. If it overtakes a later
    edge, that one is moved with it, which leaves the bin between them empty.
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
