"""Checks of painting and of the operators, on Gaussian random fields."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.checks.integrals import CUTOFF
from engine.checks.outcome import Checks, Reading, relative
from engine.cosmology.background import flow_rate
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import MATTER_ONLY
from engine.data import Modes, Particles
from engine.field.gaussian import gaussian_modes
from engine.field.modes import Painting, modes_of
from engine.field.sphere import Sphere, sphere_of
from engine.operators import products
from engine.perturbation import grid, loops
from engine.perturbation.lattice import Lattice
from engine.perturbation.windows import Filter
from engine.simulation.lpt import displacements

BOX = 1200.0
_RADIUS = CUTOFF * BOX / (2 * np.pi)


def regression(a: np.ndarray, on: np.ndarray) -> float:
    """The least-squares factor between two sets of modes."""
    on = on.astype(complex)
    return float(np.vdot(on, a).real / np.vdot(on, on).real)


@dataclass(frozen=True)
class Fields:
    """Random fields with one linear spectrum, and what the checks measure on them."""

    power: LinearPower
    seed: int

    def linear(self, sphere: Sphere, rms: float | None = None) -> np.ndarray:
        """Modes of fixed amplitude and random phase, scaled to an rms if one is given."""
        rng = np.random.default_rng(self.seed)
        modes = gaussian_modes(sphere, BOX, self.power, rng, fixed_amplitude=True)
        return modes * np.float32(rms / np.sqrt(2 * np.vdot(modes, modes).real) if rms else 1)

    @cached_property
    def lattice(self) -> Lattice:
        """The same modes, for theory."""
        return Lattice(self.power, BOX, CUTOFF)

    @cached_property
    def responses(self) -> tuple[dict[str, float], dict[str, float]]:
        """How each operator responds to one fundamental mode: unwindowed, and windowed.

        The operators are quadratic, so a central difference in the second-order field gives their
        cubic part exactly. Nudging the mode in four phases separates its own response from that to
        its conjugate.
        """
        inner, outer = sphere_of(_RADIUS), sphere_of(_RADIUS + 1)
        background = np.zeros(len(outer), np.complex64)
        background[: len(inner)] = self.linear(inner, rms=1)
        totals = np.zeros((2, 3), complex)
        for nudge in 1e-3 * np.array([1, 1j, -1, -1j]):
            linear = background.copy()
            linear[0] += nudge
            second = grid.second_order(linear, outer)
            for total, sphere in zip(totals, (outer, inner), strict=True):
                of_delta, of_theta = (_cubic_part(linear, each, sphere) for each in second)
                total += np.array([*of_delta, products.gamma3(of_delta, of_theta)])[:, 0] / (
                    4 * nudge
                )
        unwindowed, windowed = (
            dict(zip(("delta2", "s2", "gamma3"), self.lattice.variance * row.real, strict=True))
            for row in totals
        )
        return unwindowed, windowed

    def painted(self, sign: float) -> Modes:
        """The longest modes of 2LPT particles that a weak field, times `sign`, has moved."""
        sphere = sphere_of(8)
        lattice = displacements(sign * self.linear(sphere, rms=0.02), sphere, BOX, 64)
        painting = Painting(64, "tsc", interlace=True)
        return modes_of(
            lattice.particles(1, MATTER_ONLY), BOX, 8, painting, flow_rate=flow_rate(1, MATTER_ONLY)
        )


def _cubic_part(linear: np.ndarray, second: np.ndarray, sphere: Sphere) -> np.ndarray:
    more, less = (
        products.squares((linear + sign * second)[: len(sphere)], sphere) for sign in (1, -1)
    )
    return (more - less) / 2


CHECKS = Checks[Fields]()


@CHECKS.add
def field_68_21(fields: Fields) -> Iterator[Reading]:
    """On a Gaussian field, delta^2 responds to a long wave by 68/21 of sigma1^2."""
    yield relative(fields.responses[0]["delta2"] / fields.lattice.variance, 68 / 21, 1e-4)


@CHECKS.add
def field_136_63(fields: Fields) -> Iterator[Reading]:
    """On a Gaussian field, s^2 responds by 136/63 of sigma1^2, plus a term that vanishes as k^2."""
    sums = fields.lattice.responses(1, linear_only=True)
    finite = sums["s2"] - 2 / 3 * sums["delta2"]
    yield relative((fields.responses[0]["s2"] - finite) / fields.lattice.variance, 136 / 63, 1e-4)


@CHECKS.add
def windowed_lattice_sum(fields: Fields) -> Iterator[Reading]:
    """The filtered operators' responses equal the sums over the box's modes."""
    sums = fields.lattice.responses(1)
    for name in ("delta2", "s2"):
        yield relative(fields.responses[1][name], sums[name], 1e-4, name)
    yield Reading(fields.responses[1]["gamma3"], sums["gamma3"], 1e-5 * sums["delta2"], "gamma3")


@CHECKS.add
def windowed_integral(fields: Fields) -> Iterator[Reading]:
    """The filtered operators' responses are close to the windowed integrals."""
    integrals = loops.responses(fields.power, 2 * np.pi / BOX, Filter(CUTOFF))
    for name in ("delta2", "s2"):
        yield relative(fields.responses[1][name], integrals[name], 1e-2, name)


@CHECKS.add
def gamma3_counterterm(fields: Fields) -> Iterator[Reading]:
    """Gamma3 needs no counterterm: beside delta^2, it does not respond to a long wave."""
    windowed = fields.responses[1]
    yield Reading(windowed["gamma3"] / windowed["delta2"], 0, 1e-2)


@CHECKS.add
def tidal_variance(fields: Fields) -> Iterator[Reading]:
    """<s^2> is 2/3 of <delta^2>."""
    sphere = sphere_of(16)
    square, tidal = products.square_meshes(fields.linear(sphere), sphere)
    yield relative(tidal.mean(dtype=float) / square.mean(dtype=float), 2 / 3, 1e-5)


@CHECKS.add
def alias_free_products(fields: Fields) -> Iterator[Reading]:
    """The square of the shortest wave inside the filter leaves nothing inside it."""
    for reach in (8, 13, 16):
        sphere = sphere_of(reach + 0.01)
        wave = (sphere.n[0] == reach).astype(np.complex64)
        yield Reading(abs(products.squares(wave, sphere)).max(), 0, 1e-5, f"n = {reach}")


@CHECKS.add
def window_removal(fields: Fields) -> Iterator[Reading]:
    """Painted points, with the window divided out, have the modes of their exact Fourier sum."""
    # A window is an average over places within a cell, so the points cover those evenly.
    within = (np.indices((8, 8, 8)).reshape(3, -1).T + 0.5) / 8
    points = (
        (np.random.default_rng(fields.seed).integers(48, size=within.shape) + within) * BOX / 48
    )
    exact = np.exp(-2j * np.pi / BOX * points @ sphere_of(12).n).mean(axis=0)
    for painting in (Painting(48, "cic"), Painting(48, "tsc", interlace=True)):
        painted = modes_of(Particles(points), BOX, 12, painting).delta
        yield relative(regression(painted, exact), 1, 5e-3, painting.assignment)


@CHECKS.add
def theta_equals_delta(fields: Fields) -> Iterator[Reading]:
    """On large scales the velocity divergence of painted particles is +delta."""
    modes = fields.painted(1)
    assert modes.theta is not None
    yield relative(regression(modes.theta, modes.delta), 1, 1e-2)


@CHECKS.add
def second_order_density(fields: Fields) -> Iterator[Reading]:
    """The even part of the density of 2LPT particles is the second-order density."""
    sphere = sphere_of(8)
    even = (fields.painted(1).delta + fields.painted(-1).delta) / 2
    expected, _ = grid.second_order(fields.linear(sphere, rms=0.02), sphere)
    yield relative(regression(even, expected), 1, 1e-2)
