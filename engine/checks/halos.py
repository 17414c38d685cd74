"""Checks of the conditional abundance: of the product, and of a user's box."""

from collections.abc import Iterator

import numpy as np

from engine.checks.outcome import Checks, Reading, relative
from engine.cosmology.linear import log_quadrature
from engine.excursion_set import conditional, scatter, tophat
from engine.excursion_set.statistics import scored_groups
from engine.workflows.halos.results import HaloResult

CHECKS = Checks[int]()  # the subject is a seed, which none of these needs
STUDY_CHECKS = Checks[HaloResult]()


@CHECKS.add
def top_hat_map(_: int) -> Iterator[Reading]:
    """The top hat turns around at 9 pi^2/16, follows its series near zero, and inverts."""
    yield relative(
        float(tophat.linear_density(9 * np.pi**2 / 16 - 1)),
        3 / 20 * (6 * np.pi) ** (2 / 3),
        1e-6,
        "turnaround",
    )
    delta = -0.01
    yield relative(
        float(tophat.linear_density(delta)),
        delta - 17 / 21 * delta**2 + 2815 / 3969 * delta**3,
        1e-5,
        "series",
    )
    densities = np.geomspace(0.01, 101, 50)
    back = 1 + tophat.nonlinear_density(tophat.linear_density(densities - 1))
    yield Reading(abs(back / densities - 1).max(), 0, 1e-6, "round trip")


@CHECKS.add
def conditional_mass_adds_up(_: int) -> Iterator[Reading]:
    """Integrated over mass, the conditional Press-Schechter abundance is the collapsed fraction."""
    s, delta, dc = np.array(0.17), np.array(0.8), 1.686
    room, steps = log_quadrature(np.geomspace(1e-4, 0.83, 40))
    crossings = dc * np.exp(-(dc**2) / (2 * (s + room))) / np.sqrt(2 * np.pi * (s + room) ** 3)
    total = steps @ (crossings * np.exp(conditional.ln_lagrangian_excess(s + room, s, delta)))
    yield relative(total, float(conditional.collapsed_fraction(s + 0.83, s, delta)), 1e-6)


@CHECKS.add
def taylor_coefficients(_: int) -> Iterator[Reading]:
    """b1 and b2 are the derivatives of 1 + delta_h at fixed cell volume."""
    big_s, step = np.array(0.5), 2e-3
    delta = step * np.array([-1, 0, 1])
    below, at, above = (1 + delta) * np.exp(
        conditional.ln_lagrangian_excess(big_s, 0.17 * (1 + delta) ** -0.2, delta)
    )
    _, b1, b2 = conditional.taylor_coefficients(big_s, 0.17, -0.2 * 0.17, 0.24 * 0.17)
    yield relative((above - below) / (2 * step), b1, 1e-4, "b1")
    yield relative((above - 2 * at + below) / step**2, b2, 1e-3, "b2")


@CHECKS.add
def scatter_has_its_variance(_: int) -> Iterator[Reading]:
    """Saslaw-Hamilton and binomial counts have the variance that they were asked for."""
    n = np.arange(2000)
    for ratio in (3, 0.7):
        yield relative(
            scatter.probability(n, 4.4, ratio) @ (n - 4.4) ** 2, 4.4 * ratio, 1e-6, f"{ratio:g}"
        )


@STUDY_CHECKS.add
def halos_model_fits(result: HaloResult) -> Iterator[Reading]:
    """The fitted model and any calibration follow [N](delta) to a median 10% or two sigma."""
    for row in result.counts:
        scored = scored_groups(row.mean.value, row.cells)
        noise = float(np.median(row.mean.error[scored] / row.mean.value[scored]))
        for name in ("fitted", "calibration"):
            if name in row.models:
                yield Reading(
                    row.models[name].median_error,
                    0,
                    max(0.1, 2 * noise),
                    f"{row.name}, {row.cell_size:.3g}, {name}",
                )


@STUDY_CHECKS.add
def halos_scatter_fits(result: HaloResult) -> Iterator[Reading]:
    """A calibration gives variance/mean at fixed density, within 15% or three sigma."""
    for row in result.counts:
        if row.calibrated_ratio is not None:
            predicted = np.average(row.calibrated_ratio, weights=row.mean.value * row.cells)
            tolerance = max(0.15 * row.mean_ratio.value, 3 * row.mean_ratio.error)
            yield Reading(
                predicted, row.mean_ratio.value, tolerance, f"{row.name}, {row.cell_size:.3g}"
            )
