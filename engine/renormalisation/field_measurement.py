"""Measuring one box's sums for scheme field."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.data import Modes
from engine.field.fft import fast_size
from engine.field.sphere import sphere_of
from engine.fitting.jackknife import jackknife
from engine.operators.advection import moved_lattice, weight_modes
from engine.operators.lagrangian import LinearMeshes, Term
from engine.perturbation.grid import second_order
from engine.renormalisation.field_equations import COLUMNS, ROWS, FieldSums, growth_excess
from engine.spectrum import shell_spectra

LEAST_GROWTH = 10  # initial particles have a third order of their own, smaller by its square
DISPLACED_REACH = 2  # the displacements use modes up to so many times the cutoff

_GROWTH_TOLERANCE = 0.003  # the measured growth is itself good to about half of this
_MOST_PASSES = 4
_SUB_CUBES = 3  # along each axis


def measure_field(
    matter: Modes,
    tracers: Sequence[Modes],
    initial: Modes,
    box: float,
    cutoffs: Sequence[float],
    stated_growth: float | None,
) -> dict[float, FieldSums]:
    """The sums at each cutoff, in h/Mpc, or none if the initial particles are too late to serve.

    An error in the linear field's amplitude passes straight into c1. So the initial field is grown
    by the `stated_growth` only if the matter bears that out. If not, as in a run with radiation or
    for a mesh of unknown time, it is grown until the lattice that it moves matches the matter.
    """
    rough = _rough_growth(matter, initial, cutoffs[0] * box / (2 * np.pi))
    if not initial.gaussian:
        if rough < LEAST_GROWTH:
            return {}
        evolved, _ = second_order(initial.delta, sphere_of(initial.radius))
        initial = replace(initial, delta=initial.delta - evolved)

    def sums_at(cutoff: float, growth: float) -> FieldSums:
        linear = replace(initial, delta=initial.delta * np.float32(growth))
        sums = _sums(matter, tracers, linear, box, cutoff)
        return replace(sums, stated_growth=growth == stated_growth)

    growth = stated_growth if stated_growth and abs(stated_growth / rough - 1) < 0.2 else rough
    lowest = sums_at(cutoffs[0], growth)
    for _ in range(_MOST_PASSES):
        if not (excess := significant_growth_excess(lowest)):
            break
        growth *= 1 + float(np.clip(excess, -0.2, 0.2))
        lowest = sums_at(cutoffs[0], growth)
    return {cutoffs[0]: lowest} | {cutoff: sums_at(cutoff, growth) for cutoff in cutoffs[1:]}


def significant_growth_excess(sums: FieldSums) -> float:
    """The `growth_excess`, or zero if it is within the tolerance or four times its error."""
    parts = len(sums.products)
    (excess,) = growth_excess(sums, np.ones(parts, bool))
    if abs(excess) < _GROWTH_TOLERANCE:
        return 0.0
    variance = jackknife(lambda kept: growth_excess(sums, kept), parts)[0, 0]
    return float(excess) if excess**2 > 4**2 * variance else 0.0


def _rough_growth(matter: Modes, initial: Modes, radius: float) -> float:
    """The matter over the initial field as k -> 0, from a regression with a k^2 term."""
    sphere = sphere_of(radius)
    early, late = (each.delta[: len(sphere)].astype(complex) for each in (initial, matter))
    terms = np.stack([early, sphere.n_sq * early])
    return float(np.linalg.lstsq(terms.view(float).T, late.view(float))[0][0])


def _sums(
    matter: Modes, tracers: Sequence[Modes], linear: Modes, box: float, cutoff: float
) -> FieldSums:
    """One cutoff's sums, for a linear field that has been grown to the output time."""
    k_f = 2 * np.pi / box
    sphere = sphere_of(radius := cutoff / k_f)
    side = fast_size(4 * radius + 1)  # so that no cubic product has aliases inside the sphere
    displacing = sphere_of(min(DISPLACED_REACH * radius, linear.radius))
    positions = moved_lattice(linear.delta[: len(displacing)], displacing, box, side)
    meshes = LinearMeshes(linear.delta[: len(sphere)], sphere, box, side)
    standing, moved, means = weight_modes(meshes, positions, sphere, box)
    del positions, meshes
    standing["matter"] = moved["matter"] = matter.delta[: len(sphere)]

    def fields(of: dict[str, np.ndarray], terms: Sequence[Term]) -> list[np.ndarray]:
        return [of[name] * (np.float32(k_f**2) * sphere.n_sq) ** power for name, power in terms]

    # A mesh with more than 2 |n| nodes a side makes sums over its cells equal those over modes.
    coarse = 4 * _SUB_CUBES * (2 * sphere.reach // (4 * _SUB_CUBES) + 1)

    def by_sub_cube(modes: list[np.ndarray]) -> np.ndarray:
        """The real fields, shaped (sub-cubes, fields, cells)."""
        shape = len(modes), *(_SUB_CUBES, coarse // _SUB_CUBES) * 3
        cubes = sphere.meshes(np.stack(modes), coarse).reshape(shape)
        return cubes.transpose(1, 3, 5, 0, 2, 4, 6).reshape(_SUB_CUBES**3, len(modes), -1)

    columns = [*fields(moved, COLUMNS), *(each.delta[: len(sphere)] for each in tracers)]
    products = by_sub_cube(fields(standing, ROWS)) @ by_sub_cube(columns).swapaxes(1, 2) / coarse**3
    derivatives = by_sub_cube(fields(standing, [("d", 0), ("d", 1)]))
    named = {str(index): modes for index, modes in enumerate(columns)}
    return FieldSums(
        products=products,
        moments=(derivatives[:, :1] * derivatives).mean(axis=-1, dtype=float),
        means=np.tile(means, (len(products), 1)),
        spectra=shell_spectra(named, sphere_of(radius / 2), box).binned(k_f),
        stated_growth=False,
    )
