"""Boxes that must not be pooled: repeats of each other, or draws from unlike ensembles."""

from collections.abc import Sequence

import numpy as np

from engine.errors import InputError
from engine.false_alarms import FALSE_ALARM

_LARGEST_VARIANCE = 1.0  # of the matter in the bins that are compared
_COUPLING = 10  # the trispectrum adds about this times P/L^3 to the variance of ln P
# The response of ln P to the variance of longer modes, by the side of the box in Mpc/h. It rises as
# the spectrum steepens. These values bound the scatter among sets of 40 simulated boxes.
_RESPONSES = {20: 5.0, 150: 2.0}
# The fractional scatter among boxes that does no harm.
_ALIKE_POWER, _ALIKE_BIAS, _ALIKE_COUNTS = 0.01, 0.02, 0.02


def require_independent(signatures: Sequence[np.ndarray], names: Sequence[str]) -> None:
    """Refuse a suite that holds one realisation twice, which would shrink its errors."""
    vectors = np.array(signatures, complex).view(float)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    for later in range(1, len(vectors)):
        correlations = vectors[:later] @ vectors[later]
        if correlations.max() > 0.98:
            raise InputError(
                f"realisations {names[correlations.argmax()]} and {names[later]} have the same "
                "large-scale modes; remove the repeat"
            )


def require_like_amplitudes(
    power: np.ndarray, modes: np.ndarray, box: float, names: Sequence[str], kind: str
) -> None:
    """Refuse boxes whose spectra (boxes, bins) of one `kind` differ by more than cosmic variance.

    The mean power of M Gaussian modes, counting k and -k, has a fractional variance of 2/M.
    """
    modes, inflation, shared = _mild_bins(power, modes, box)
    amplitudes = (power / power.mean(axis=0)) @ modes / modes.sum()
    variance = inflation * 2 / modes.sum() + shared + _ALIKE_POWER**2
    if _differ(np.log(amplitudes), np.full(len(names), variance)):
        low, high = amplitudes.argmin(), amplitudes.argmax()
        raise InputError(
            f"realisation {names[high]} has {amplitudes[high] / amplitudes[low]:.3g} times the "
            f"large-scale {kind} power of {names[low]}, where cosmic variance scatters it by "
            f"{np.sqrt(variance):.0%}; a suite shares one cosmology (sigma8 too) and output, so "
            "list the `realisations` that do"
        )


def require_like_bias(
    spectra: np.ndarray, modes: np.ndarray, box: float, names: Sequence[str]
) -> None:
    """Refuse a tracer whose bias differs among boxes by more than its noise.

    `spectra` (boxes, bins, 2, 2) are among the matter and the tracer, in that order. A regression
    over M modes has the variance P_noise/(M P_matter).
    """
    matter, cross, own = spectra[..., 0, 0], spectra[..., 0, 1], spectra[..., 1, 1]
    modes, inflation, shared = _mild_bins(matter, modes, box)
    weights = modes / np.maximum(own.mean(axis=0), 1e-30)
    bias = (cross @ weights) / (matter @ weights)
    noise = own - 2 * bias[:, None] * cross + bias[:, None] ** 2 * matter
    variances = (weights**2 / np.maximum(modes, 1) * matter * noise).sum(axis=1)
    variances *= inflation / (matter @ weights) ** 2
    # A box whose noise comes out low by chance must not count for more than a typical one.
    variances = np.maximum(variances, np.median(variances))
    variances += (shared / 4 + _ALIKE_BIAS**2) * bias.mean() ** 2
    if _differ(bias, variances):
        odd = int(np.argmax((bias - np.median(bias)) ** 2 / variances))
        raise InputError(
            f"its bias is {bias[odd]:.2f} +- {np.sqrt(variances[odd]):.2f} in realisation "
            f"{names[odd]}, but {np.median(np.delete(bias, odd)):.2f} in the others; check that "
            "each file belongs to its box and output, and that all are selected alike"
        )


def require_like_counts(
    counts: np.ndarray, spectra: np.ndarray, modes: np.ndarray, box: float, names: Sequence[str]
) -> None:
    """Refuse a sample of halos whose `counts` (boxes,) differ by more than chance.

    `spectra` are as for the bias. Beside Poisson noise, ln N follows the box's own variance of
    delta. The response is b2/2, which is under (1 + b1^2)/2.
    """
    matter, cross = spectra[..., 0].mean(axis=0).T / box**3
    bias = cross[:3] @ modes[:3] / (matter[:3] @ modes[:3])
    cosmic = ((1 + bias**2) / 2) ** 2 * 2 * (modes @ matter**2)
    logs = np.log(counts)
    if _differ(logs, 1 / np.minimum(counts, np.median(counts)) + cosmic + _ALIKE_COUNTS**2):
        odd = int(np.argmax(abs(logs - np.median(logs))))
        raise InputError(
            f"it has {counts[odd]:.0f} halos in realisation {names[odd]}, but "
            f"{np.median(np.delete(counts, odd)):.0f} in the others; check that every catalogue is "
            "whole, and has one unit and definition of mass"
        )


def _mild_bins(power: np.ndarray, modes: np.ndarray, box: float) -> tuple[np.ndarray, float, float]:
    """The bins' numbers of modes, set to zero where the matter is nonlinear (never in the first),
    and two effects of the coupling between the rest.

    The first is the factor by which it raises a Gaussian variance. The second is the variance of
    ln P that all bins share, because they grow faster in a box whose long modes are strong.
    """
    per_mode = np.median(power, axis=0) / box**3
    variances = np.cumsum(per_mode * modes)
    modes = np.where(variances <= max(_LARGEST_VARIANCE, variances[0]), modes, 0)
    response = np.interp(box, list(_RESPONSES), list(_RESPONSES.values()))
    return modes, 1 + _COUPLING / 2 * (modes @ per_mode), response**2 * 2 * (modes @ per_mode**2)


def _differ(values: np.ndarray, variances: np.ndarray) -> bool:
    """Whether values scatter beyond chance: all together, or any one about the rest."""
    from scipy.special import chdtrc

    if len(values) < 2:
        return False
    weights = 1 / variances
    squares = (values - np.average(values, weights=weights)) ** 2
    worst = np.max(squares / (variances - 1 / weights.sum()))
    chance = min(chdtrc(len(values) - 1, weights @ squares), len(values) * chdtrc(1, worst))
    return bool(2 * chance < FALSE_ALARM)
