"""Checks of the loop integrals against exact results."""

from collections.abc import Iterator

import numpy as np

from engine.checks.outcome import Checks, Reading, relative
from engine.cosmology.linear import LinearPower
from engine.perturbation import closed_forms, loops
from engine.perturbation.windows import Filter

CHECKS = Checks[LinearPower]()
CUTOFF = 0.2
_SHARP = Filter(CUTOFF)


@CHECKS.add
def quadrature_68_21(power: LinearPower) -> Iterator[Reading]:
    """Unwindowed, the P31/P of delta^2 is 68/21 of sigma1^2 at any k."""
    response = loops.responses(power, 0.3 * CUTOFF, _SHARP, linear_only=True)
    yield relative(response["delta2"] / loops.variance(power, _SHARP), 68 / 21, 1e-6)


@CHECKS.add
def quadrature_136_63(power: LinearPower) -> Iterator[Reading]:
    """Unwindowed, the P31/P of s^2 tends to 136/63 of sigma1^2 as k -> 0."""
    response = loops.responses(power, 1e-4 * CUTOFF, _SHARP, linear_only=True)
    yield relative(response["s2"] / loops.variance(power, _SHARP), 136 / 63, 1e-4)


@CHECKS.add
def surface_term(power: LinearPower) -> Iterator[Reading]:
    """The sharp window lowers the k -> 0 limit of delta^2 by Lambda^3 P(Lambda)/(6 pi^2)."""
    bulk = 68 / 21 * loops.variance(power, _SHARP)
    surface = CUTOFF**3 * float(power(CUTOFF)) / (6 * np.pi**2)
    by_quadrature = loops.responses(power, 1e-5 * CUTOFF, _SHARP)["delta2"]
    yield relative(bulk - by_quadrature, surface, 1e-3, "quadrature")
    yield relative(
        bulk - closed_forms.low_k_response(power, CUTOFF)["delta2"], surface, 1e-6, "alpha"
    )


@CHECKS.add
def small_k_slope(power: LinearPower) -> Iterator[Reading]:
    """The windowed P31/P leaves its k -> 0 limit with the slope of the small-k expansion."""
    k = 2e-4 * CUTOFF

    def window_effect(name: str, at: float) -> float:
        """Without the unwindowed part, whose k^2 term is large for a red spectrum."""
        windowed, unwindowed = (
            loops.responses(power, at, _SHARP, linear_only=only) for only in (False, True)
        )
        return windowed[name] - unwindowed[name]

    for name, slope in closed_forms.low_k_slope(power, CUTOFF).items():
        yield relative((window_effect(name, 2 * k) - window_effect(name, k)) / k, slope, 1e-2, name)


@CHECKS.add
def closed_form(power: LinearPower) -> Iterator[Reading]:
    """The closed forms equal quadrature: windowed for delta^2, unwindowed for s^2 and Gamma3."""
    k = 0.6 * CUTOFF
    windowed = loops.responses(power, k, _SHARP)
    yield relative(
        windowed["delta2"], closed_forms.delta2_response(power, k, CUTOFF), 1e-4, "delta2"
    )
    unwindowed = loops.responses(power, k, _SHARP, linear_only=True)
    tidal = closed_forms.tidal_response(power, k, CUTOFF)
    yield relative(unwindowed["s2"] - 2 / 3 * unwindowed["delta2"], tidal, 1e-4, "s2")
    yield relative(unwindowed["gamma3"], 2 / 5 * tidal, 1e-4, "gamma3")


@CHECKS.add
def bulk_flows_cancel(power: LinearPower) -> Iterator[Reading]:
    """Waves much longer than 1/k only move structure, so their P22 and P13 cancel."""
    k = CUTOFF
    table = np.geomspace(k / 1e4, 2 * k, 600)
    smooth = float(power(k)) * (table / k) ** power.slope(k)
    bump = 1 + 1e12 * (k / table) ** power.slope(k) * np.exp(
        -0.5 * (np.log(1000 * table / k) / 0.3) ** 2
    )
    flowing = LinearPower(table, smooth * bump)
    p13 = float(flowing(k)) * closed_forms.matter_response(flowing, k)
    yield relative(-p13 / loops.couplings(flowing, k)["matter"], 1, 1e-4)
