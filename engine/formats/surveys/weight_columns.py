"""What surveys call their weights and completeness, and how they combine them."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from engine.counts_in_cells.footprint.completeness import Suspect
from engine.formats.tables.columns import Column, comparable

BOSS_PARTS = ("weightsystot", "weightcp", "weightnoz")

_WEIGHT = re.compile(r"(?!.*fkp)(weight.*|.*weight|w|wt|wgt|w(sys|systot|comp|cp|noz|fc|tot))")
_COMPLETENESS = re.compile(
    r"comp|compl|comp(tile|boss)|.*completeness.*|(sector)?[tsc]sr|fgot.*|probobs|fracz?tlobs.*"
)


def _is_a_weight(heading: str) -> bool:
    """Whether a column is named like a weight, other than one that only lowers a variance."""
    return bool(_WEIGHT.fullmatch(comparable(heading)))


def _is_a_completeness(heading: str) -> bool:
    """Whether a column is named like a completeness."""
    return bool(_COMPLETENESS.fullmatch(comparable(heading)))


def may_be_completeness(heading: str, *, has_total: bool) -> bool:
    """Whether a column may say more of the completeness. A total weight holds all other weights."""
    return _is_a_completeness(heading) or (_is_a_weight(heading) and not has_total)


def suspects_among(columns: Mapping[str, np.ndarray]) -> list[Suspect]:
    """The completeness (N,) that each of a catalogue's other columns may give, by its name."""
    suspects = []
    for name, column in columns.items():
        known = np.isfinite(column) & (column > 0)
        if not known.any():
            continue
        values = np.where(known, column, np.median(column[known]))
        if _is_a_weight(name):
            suspects.append(Suspect(f"1/{name}", name, 1 / values))
        # Some catalogues call their completeness a weight.
        if _is_a_completeness(name) or (_is_a_weight(name) and values.max() <= 1):
            suspects.append(Suspect(name, name, values / max(values.max(), 1)))
    return suspects


def total_weights(
    parts: Sequence[Column], values: Mapping[Column, np.ndarray]
) -> tuple[np.ndarray, str]:
    """The weights (N,) from one column or from several of the `BOSS_PARTS`, and their formula.

    BOSS hands a lost galaxy's unit of weight to its neighbour, so WEIGHT_CP and WEIGHT_NOZ are
    whole numbers, and add. eBOSS's are fractions, and multiply.
    """
    lost = [each for each in parts if each.name != BOSS_PARTS[0]]
    factors = {each.label: values[each] for each in parts}
    if len(lost) == 2 and not any(np.any(values[each] % 1 > 0) for each in lost):
        first, second = (each.label for each in lost)
        factors[f"({first} + {second} - 1)"] = factors.pop(first) + factors.pop(second) - 1
    return np.prod([*factors.values()], axis=0), " x ".join(factors)
