"""Scheme field: the renormalised coefficients to third order, fitted at the field level.

`field_equations` has the equations, and `operators.lagrangian` the terms.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from engine.estimates import Estimate
from engine.fitting.jackknife import jackknife
from engine.operators.lagrangian import (
    BIAS_TERMS,
    EULERIAN_NAMES,
    MODEL,
    NEXT_MODEL,
    WEIGHTS,
    eulerian_bias,
    wick_matrix,
)
from engine.renormalisation.error_budget import LEAST_BOXES, Budget, budget_of, chosen_cutoff
from engine.renormalisation.field_equations import (
    COLUMNS,
    MATTER,
    FieldSums,
    equations,
    growth_excess,
    ordered_means,
    solution,
)
from engine.renormalisation.field_measurement import significant_growth_excess
from engine.renormalisation.k2_term import K2Term
from engine.renormalisation.results import NoiseSpectrum
from engine.renormalisation.schemes.interface import Findings, Problem
from engine.renormalisation.schemes.recommending import findings_of

_LARGEST_VARIANCE = 0.7  # of the linear field; a cutoff is meant to have 0.32 at most
_ORDERS = np.array([WEIGHTS[weight].order for weight, _ in BIAS_TERMS])


def fit(problem: Problem, tracer: str) -> Findings:
    """b1R, b2R, bs2R, b3R, bGamma3R and bk2R at the scheme's own cutoffs, and the field's noise."""
    suite = problem.suite
    usable = {
        cutoff: sums
        for cutoff, sums in suite.field.items()
        if sums.moments[:, 0].mean() < _LARGEST_VARIANCE
    }
    if not usable:
        reason = "the matter is far more clustered than its cosmology and redshift imply"
        return Findings(notes=[f"Scheme field is left out: {reason}."] if suite.field else [])
    column = len(COLUMNS) + suite.tracers.index(suite.tracer(tracer))
    budgets = {cutoff: _budget(problem, cutoff, column) for cutoff in usable}
    too_fine = [
        cutoff for cutoff, sums in usable.items() if _resolves_the_tracer(sums, column, cutoff)
    ]
    chosen = chosen_cutoff(budgets, len(EULERIAN_NAMES), too_fine)
    notes = []
    if chosen in too_fine or not budgets[chosen].settled[: len(EULERIAN_NAMES)].all():
        notes.append(
            f"{tracer}: the series in k^2 has not converged even at cutoff {chosen:g}, so the "
            "errors of scheme field may be too small."
        )
    found = findings_of(problem, tracer, "field", budgets, cutoff=chosen, notes=notes)
    if not (found.recommended and (density := suite.tracer(tracer).density)):
        return found
    noise, spectrum = _field_noise(usable[chosen], column, density, suite.matter_noise)
    recommended = replace(found.recommended, field_noise=noise, field_noise_spectrum=spectrum)
    return replace(found, recommended=recommended)


def _resolves_the_tracer(sums: FieldSums, column: int, cutoff: float) -> bool:
    """Whether the cutoff nears the tracer's own scale, where the series in k^2 converges badly.

    It does if the k^2 d term at the cutoff is, by two sigma, over a third of the bias terms' rms,
    sqrt(c1^2 + 2 S c2^2). That term is measured far better than the next terms are.
    """

    def excess(kept: np.ndarray) -> np.ndarray:
        c, variance = solution(*equations(sums, kept, column)), sums.moments[kept, 0].mean()
        rms = np.sqrt(c[0] ** 2 + 2 * variance * c[1] ** 2)
        return np.array([abs(c[MODEL.index(("d", 1))]) * cutoff**2 - rms / 3])

    parts = len(sums.products)
    return bool(excess(np.ones(parts, bool))[0] > 2 * np.sqrt(jackknife(excess, parts)[0, 0]))


def _budget(problem: Problem, cutoff: float, column: int) -> Budget:
    suite, sums = problem.suite, problem.suite.field[cutoff]
    # Unless linear theory gave the growth, what the matter shows of it is one more unknown.
    lowest = suite.field[min(suite.field)]
    exact = lowest.stated_growth and not significant_growth_excess(lowest)
    k2_term = K2Term.of(problem.power, suite.box, cutoff, suite.matter_noise)
    parts = len(sums.products)

    def estimate(kept: np.ndarray) -> np.ndarray:
        solve = partial(solution, *equations(sums, kept, column))
        growth = 1.0 if exact else 1 + growth_excess(lowest, kept)
        rows = []
        for powers, model in enumerate((MODEL, NEXT_MODEL), 1):
            bias = eulerian_bias(solve(model)[: len(BIAS_TERMS)] / growth**_ORDERS)
            rows.append([*bias, k2_term.fitted(sums, kept, column, bias, powers)])
        return np.array(rows)

    return budget_of([*EULERIAN_NAMES, "bk2R"], estimate, parts)


def _field_noise(
    sums: FieldSums, column: int, density: float, matter_noise: float
) -> tuple[Estimate, NoiseSpectrum]:
    """n times the power of delta_h - delta_m - sum c (X - O delta_h), below half the cutoff,
    less the matter's own shot noise."""
    spectra, everything = sums.spectra, np.ones(len(sums.products), bool)
    boxes = len(spectra.power)
    coefficients = solution(*equations(sums, everything, column))
    wick = wick_matrix(sums.moments.mean(axis=0))
    means = ordered_means(sums.means[:: len(sums.means) // boxes], wick)
    residual = np.zeros((boxes, len(spectra.names)))
    residual[:, : wick.shape[1]] = -coefficients @ wick[: len(MODEL)]
    residual[:, MATTER] = -1
    residual[:, column] = 1 + means[:, : len(MODEL)] @ coefficients
    power = density * np.einsum("ni,nbij,nj->nb", residual, spectra.power, residual)
    # The last column is the mean over all of the modes.
    power = np.column_stack([power, np.average(power, axis=1, weights=spectra.modes)])
    modes, mean = np.append(spectra.modes, spectra.modes.sum()), power.mean(axis=0)
    scatter = power.std(axis=0, ddof=1) if boxes >= LEAST_BOXES else mean * np.sqrt(2 / modes)
    error = scatter / np.sqrt(boxes)
    mean -= density * matter_noise
    return Estimate(float(mean[-1]), float(error[-1])), NoiseSpectrum(
        mean[:-1], error[:-1], spectra.k
    )
