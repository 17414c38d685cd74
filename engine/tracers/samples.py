"""Samples of halos, by mass or by abundance."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.data import Field, Halos, Particles, positive_numbers
from engine.errors import InputError
from engine.guards.masses import checked_halos, require_filled

_LEAST_SAMPLE = 100
_WELL_RESOLVED = 0.6  # the share of a catalogue's halos to use; the lightest are the least reliable


@dataclass(frozen=True)
class Masses:
    """The least, mean and greatest mass of a sample's halos, Msun/h."""

    least: float
    mean: float
    greatest: float


@dataclass(frozen=True)
class Sample:
    """A tracer's field. `rank` is the pair of cumulative densities that bound a sample of halos."""

    field: Field
    rank: tuple[float, float] | None = None
    masses: Masses | None = None


def select_samples(
    halos: Halos,
    box: float,
    mass_edges: Sequence[float] | None = None,
    number_densities: Sequence[float] | None = None,
) -> dict[str, Sample]:
    """Named samples, lightest first: between mass edges, between cumulative densities, or all.

    Catalogues come in spatial order, so ties in mass are broken at random, with a fixed seed.
    """
    halos = checked_halos(halos, box)
    if mass_edges is not None and number_densities is not None:
        raise InputError("give mass_edges or number_densities, not both")
    shuffle = np.random.default_rng(0).permutation(len(halos.masses))
    order = shuffle[np.argsort(-halos.masses[shuffle], kind="stable")]
    if mass_edges is not None:
        ranks = _by_mass(halos.masses[order], np.ravel(mass_edges).tolist())
    elif number_densities is not None:
        ranks = _by_density(len(order), box, positive_numbers(number_densities, "number_densities"))
    else:
        ranks = {"halos": (0, len(order))}
    if not ranks:
        raise InputError(
            "give two or more mass edges, such as [1e13, inf], or one or more densities"
        )
    samples = {}
    for name, (first, end) in ranks.items():
        chosen = halos[order[first:end]]
        masses = Masses(
            *map(float, (chosen.masses[-1], chosen.masses.mean(dtype=float), chosen.masses[0]))
        )
        samples[name] = Sample(Particles(chosen.positions), (first / box**3, end / box**3), masses)
    return samples


def usual_densities(most: float, box: float) -> list[float]:
    """Up to three rungs of 1, 3, 10, ... that need no more than `most` halos, nor too few."""
    ladder = [float(f"{digit}e{power}") for power in range(4, -12, -1) for digit in (3, 1)]
    usable = [density for density in ladder if density * box**3 <= most]
    return [d for d in usable[:3] if d * box**3 >= (_LEAST_SAMPLE if d != usable[0] else 10)]


def suggested_samples(masses: np.ndarray, box: float) -> tuple[list[float], list[float]]:
    """Cumulative number densities for a catalogue, and mass edges that select much the same halos.

    `masses` are in Msun/h, `box` in Mpc/h and the densities in (h/Mpc)^3. The edge for a density n
    is the mass of the halo of rank n L^3, to two figures. The last edge is infinite.
    """
    densities = usual_densities(_WELL_RESOLVED * len(masses), box)
    descending = np.sort(masses)[::-1]
    edges = sorted({float(f"{descending[int(n * box**3)]:.2g}") for n in densities})
    return densities, [*edges, np.inf]


def _label(value: float) -> str:
    return np.format_float_scientific(value, 5, trim="-", exp_digits=1).replace("+", "")


def mass_label(low: float, high: float) -> str:
    """What a range of mass is called."""
    return f"M > {_label(low)}" if np.isinf(high) else f"M {_label(low)} to {_label(high)}"


def _by_mass(descending: np.ndarray, edges: Sequence[float]) -> dict[str, tuple[int, int]]:
    ranks = {}
    for low, high in pairwise(edges):
        name = mass_label(low, high)
        first, end = np.searchsorted(-descending, [-high, -low], side="right").tolist()
        if first >= end:
            raise InputError(
                f"the mass bin {name} is empty: masses run from {descending[-1]:.3g} to "
                f"{descending[0]:.3g} Msun/h; change mass_edges, or state `mass_unit`"
            )
        require_filled(descending, low, high, name)
        ranks[name] = first, end
    return ranks


def _by_density(count: int, box: float, densities: Sequence[float]) -> dict[str, tuple[int, int]]:
    ranks = {}
    for rare, common in reversed(list(pairwise([0.0, *densities]))):
        name = f"n {_label(rare)} to {_label(common)}" if rare else f"top {_label(common)}"
        first, end = round(rare * box**3), round(common * box**3)
        if end > count:
            raise InputError(
                f"a number density of {common:g} (h/Mpc)^3 needs {end} host halos, and there are "
                f"{count}; use densities up to {count / box**3:.3g}"
            )
        if first >= end:
            raise InputError(f"the sample {name} is empty in this box; change number_densities")
        ranks[name] = first, end
    return ranks
