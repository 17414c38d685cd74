"""Halo catalogues whose masses are impossible, or do not fill the bins that they are put in."""

import numpy as np

from engine.cosmology.parameters import CRITICAL_DENSITY
from engine.data import Halos
from engine.errors import InputError
from engine.false_alarms import FALSE_ALARM
from engine.guards.repeated_rows import require_distinct_rows

_WIDTHS = 0.1 * 2 ** (np.arange(15) / 2)  # in ln M; a bin may start 10% below its catalogue
_STEEPEST = 15  # -dln n/dln M is about half of this for the rarest clusters
_LIGHTEST, _HEAVIEST = 1e4, 1e16  # Msun/h: the range in which a box's largest halo lies
_STEPS = 2**17  # along the box; halos of one mass that lie closer than a step are one halo


def checked_halos(halos: Halos, box: float) -> Halos:
    """Refuse an impossible catalogue, and return those of its halos that have a mass.

    It catches NaN, negative placeholders, masses in a wrong unit, and halos that are listed twice.
    The largest mass may exceed neither 1e16 Msun/h nor, if that is more, the whole box at the
    critical density. Repeats are judged by `require_distinct_rows`: first of the exact positions,
    and then of positions rounded to 2^-17 of the box together with masses rounded to 0.1%.

    Finders write zero where a mass is undefined, so those rows are dropped, as a file's are.
    """
    positions, masses = halos.positions, halos.masses
    if not (np.isfinite(masses).all() and np.isfinite(positions).all()):
        raise InputError("the halos hold NaN or infinity; remove those rows")
    if negative := np.count_nonzero(masses < 0):
        raise InputError(
            f"{negative} of the {len(masses)} halo masses are negative, down to {masses.min():g}; "
            "give masses in Msun/h, and remove any rows that lack one"
        )
    if not masses.any():
        raise InputError("there are no host halos with a mass")
    if masses.max() > max(_HEAVIEST, CRITICAL_DENSITY * box**3):
        raise InputError(
            f"a halo of {masses.max():.3g} Msun/h outweighs the whole box; check the unit of "
            "mass, and remove any rows that lack one"
        )
    if not masses.all():
        halos = halos[masses > 0]
    # A copy may hold masses of another definition, but a subhalo may sit on its host.
    require_distinct_rows(list(halos.positions.T), may_share=True)
    # Rounding finds a copy that was saved with other digits, or as a periodic image.
    rounded = np.round(halos.positions.T % box * (_STEPS / box)) * (box / _STEPS)
    require_distinct_rows([*rounded, np.exp(np.round(np.log(halos.masses, dtype=float), 3))])
    return halos


def require_solar_masses(masses: np.ndarray) -> None:
    """Refuse logarithms of masses, or masses in a code's units, given as Msun/h.

    The statistic is the largest mass, which must reach 1e4. Logarithms are under 16, and masses in
    1e10 Msun/h fall short unless a halo exceeds 1e14 Msun/h.
    """
    if masses.max() < _LIGHTEST:
        raise InputError(
            f"the largest halo mass is {masses.max():.3g}; give masses in Msun/h, and not their "
            "logarithms"
        )


def require_filled(masses: np.ndarray, low: float, high: float, name: str) -> None:
    """Refuse the bin low <= M < high, called `name`, if the catalogue stops well inside it.

    The sample would then not be the one that its name claims. `masses` are the whole catalogue's,
    in Msun/h. An edge of 0 or infinity claims nothing.

    `_late_start` tests the lower edge, which may lie 10% below the lightest halo. `_ends_abruptly`
    tests the upper edge, if it is over 0.2 in ln M above the heaviest. Each refuses at a chance of
    `FALSE_ALARM`, shared among its trials.
    """
    logs = np.sort(np.log(masses[(masses >= low) & (masses > 0)], dtype=float))
    if len(logs) == 0:
        return
    if low > 0 and (start := _late_start(logs - np.log(low))):
        raise InputError(
            f"the bin {name} starts at {low:.3g} Msun/h, but the catalogue is incomplete below "
            f"about {low * np.exp(start):.3g} (its lightest halo has {masses.min():.3g}); raise "
            "the edge"
        )
    if logs[-1] + 2 * _WIDTHS[0] < np.log(high) and high < _HEAVIEST and _ends_abruptly(logs):
        raise InputError(
            f"the bin {name} ends at {high:.3g} Msun/h, but the catalogue is cut off at "
            f"{masses.max():.3g}; lower the edge"
        )


def _late_start(logs: np.ndarray) -> float | None:
    """The ln(M/edge) below which halos are missing, or None. `logs` are its sorted values.

    Halos grow no commoner with ln M. So of those in two adjacent ranges of one width, each lies in
    the lower range with a chance of at least a half, and their number there is tested as a
    binomial. Masses in whole particles can upset that. So a range spans at least one step between
    masses, and if the lower one holds any halo, the chance is taken as only a fifth.
    """
    from scipy.special import bdtr

    heavier = logs[logs > logs[0]]
    step = heavier[0] - logs[0] if len(heavier) else 0.0
    widths = np.append(_WIDTHS, logs[0])
    widths = widths[widths >= max(_WIDTHS[0], 1.5 * step)]
    lower, both = np.searchsorted(logs, [widths, 2 * widths])
    chances = bdtr(lower, both, np.where(lower == 0, 1 / 2, 1 / 5))
    if chances.min(initial=1) * len(widths) >= FALSE_ALARM:
        return None
    return float(max(logs[0], widths[chances.argmin()]))


def _ends_abruptly(logs: np.ndarray) -> bool:
    """Whether the heaviest halos crowd together as the tail of no mass function does.

    In a tail of slope s = -dln n/dln M, the k heaviest all lie within x in ln M of the next one
    with the chance (1 - exp(-s x))^k. Here s is 15, about twice that of the rarest clusters.
    """
    top = np.unique(logs)[::-1][:1000]
    chances = (-np.expm1(-_STEEPEST * (top[0] - top[1:]))) ** np.arange(1, len(top))
    return bool(chances.min(initial=1) * len(top) < FALSE_ALARM)
