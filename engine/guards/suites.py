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
    """Refuse a suite that holds one realisation twice, which would shrink its errors.

    `signatures` are each box's longest modes. The statistic is their correlation coefficient
    between two boxes. It is near 0 for independent boxes, -1 for a pair with reversed phases, and 1
    for a repeat. The threshold, 0.98, is a margin below that. Exact copies of files are refused
    sooner, by `workflows.suite.measuring`.
    """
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
    """Refuse a suite whose boxes differ in their cosmology, sigma8 or output.

    `power` (boxes, bins) is the spectrum of one `kind` of field in (Mpc/h)^3, and `modes` (bins,)
    counts k and -k. The statistic is the logarithm of each box's power over the suite's, averaged
    over the M modes that are mildly nonlinear at most. Its variance is the Gaussian 2/M, raised by
    the couplings of `_mild_bins`, plus a harmless scatter of 1%. `_differ` tests it at the chance
    `FALSE_ALARM`.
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
    """Refuse a tracer that is of another output in some box, or was selected in another way.

    `spectra` (boxes, bins, 2, 2) are among the matter and the tracer, in that order. The statistic
    is each box's linear bias, P_cross/P_matter. Over M modes it has the variance P_noise/(M
    P_matter), which is raised by the couplings of `_mild_bins`, plus a harmless scatter of 2%.
    `_differ` tests it at the chance `FALSE_ALARM`.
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
    """Refuse halo catalogues of which one is incomplete, or has another unit or definition of mass.

    `counts` (boxes,) are a sample's, and `spectra` are as in `require_like_bias`. The statistic is
    ln N. Its variance is Poisson's 1/N, plus a harmless scatter of 2%, plus its response to the
    box's own variance of delta. That response is b2/2, taken at its bound of (1 + b1^2)/2.
    `_differ` tests it at the chance `FALSE_ALARM`.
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
    """The bins' numbers of modes, and two effects of the coupling between those modes.

    The number is set to zero in bins past the first where the matter's variance has exceeded 1. The
    first effect is the factor by which coupling raises a Gaussian variance. The second is the
    variance of ln P that all bins share, because they grow faster in a box whose long modes are
    strong.
    """
    per_mode = np.median(power, axis=0) / box**3
    variances = np.cumsum(per_mode * modes)
    modes = np.where(variances <= max(_LARGEST_VARIANCE, variances[0]), modes, 0)
    response = np.interp(box, list(_RESPONSES), list(_RESPONSES.values()))
    return modes, 1 + _COUPLING / 2 * (modes @ per_mode), response**2 * 2 * (modes @ per_mode**2)


def _differ(values: np.ndarray, variances: np.ndarray) -> bool:
    """Whether values (boxes,) scatter about their weighted mean by more than their variances allow.

    There are two tests, which each get half of `FALSE_ALARM`: chi^2 of all the values, with one
    degree of freedom fewer than there are boxes, and that of the worst one against the rest.
    """
    from scipy.special import chdtrc

    if len(values) < 2:
        return False
    weights = 1 / variances
    squares = (values - np.average(values, weights=weights)) ** 2
    worst = np.max(squares / (variances - 1 / weights.sum()))
    chance = min(chdtrc(len(values) - 1, weights @ squares), len(values) * chdtrc(1, worst))
    return bool(2 * chance < FALSE_ALARM)
