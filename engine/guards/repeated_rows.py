"""Rows that a catalogue lists more than once."""

from collections.abc import Sequence

import numpy as np

from engine.errors import InputError
from engine.false_alarms import FALSE_ALARM

_SAMPLE = 1 << 16
_BLOCK = 1 << 16  # rows hashed at a time, which keeps the work in the cache
_HARMLESS = 1e-3  # the fraction of repeats that finders and surveys leave in their catalogues
_LONG_RUN = 20  # Poisson numbers of satellites continue a run with a chance of at most 1/e a row
_GOLDEN = 0x9E3779B97F4A7C15  # 2^64 over the golden ratio; multiplying by it mixes bits upwards


def require_distinct_rows(columns: Sequence[np.ndarray], *, may_share: bool = False) -> None:
    """Refuse a catalogue in which a file or a part was given twice. Each column is (N,).

    The statistic is the share of rows that repeat an earlier one, among about 65,000. Up to 0.1%
    pass, since real catalogues have some. Rows may also agree because their values are rounded or,
    if they `may_share`, by design, as satellites placed at their host's position do. So more are
    refused only if they look like a copy in one of three ways:

    - They cannot share, and rounding gives so many with a chance under `FALSE_ALARM`.
    - They come in pairs without triples, at a chance under `FALSE_ALARM`; see `_lacks_triples`.
    - They repeat the originals in order, in runs of 20 rows on average. Poisson numbers of
      satellites continue a run with a chance of at most 1/e a row.
    """
    rows = _sample(columns[0])
    bits = [(column[rows].astype(float) + 0.0).view(np.uint64) for column in columns]
    keys = np.zeros(len(rows), np.uint64)
    for column in bits:
        keys = (keys ^ column ^ (column >> 32)) * np.uint64(_GOLDEN)
        keys ^= keys >> 29
    repeats = np.count_nonzero(np.diff(np.sort(keys)) == 0)
    if repeats <= _HARMLESS * len(rows):
        return
    _, first, group, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    copies = np.flatnonzero(first[group] != np.arange(len(rows)))
    # By Markov's inequality, rounding gives this many with a chance of at most expected/repeats.
    unexplained = not may_share and _coincidences(bits, first) < FALSE_ALARM * repeats
    if unexplained or _lacks_triples(sizes) or _in_long_runs(copies, first[group[copies]]):
        values = ", ".join(f"{column[rows[copies[0]]]:.7g}" for column in columns)
        meant = " (if they are separate objects, give each its own position)" if may_share else ""
        raise InputError(
            f"{repeats / len(rows):.1%} of the rows repeat an earlier one, such as ({values}); "
            f"check that no file or part was given twice, and remove the repeats{meant}"
        )


def _sample(values: np.ndarray) -> np.ndarray:
    """The indices of about `_SAMPLE` rows. They are chosen by value, so copies come together."""
    if len(values) <= _SAMPLE:
        return np.arange(len(values))
    limit, chosen = 2**32 * _SAMPLE // len(values), []
    for start in range(0, len(values), _BLOCK):
        hashes = values[start : start + _BLOCK].astype(np.float32).view(np.uint32)
        hashes *= np.uint32(_GOLDEN >> 32)
        chosen.append(start + np.flatnonzero(hashes < limit))
    return np.concatenate(chosen)


def _coincidences(columns: Sequence[np.ndarray], distinct: np.ndarray) -> float:
    """How many pairs of rows would agree in every column, if the columns were independent."""
    pairs = max(1, len(distinct) * (len(distinct) - 1) / 2)
    expected = pairs
    for column in columns:
        _, sizes = np.unique(column[distinct], return_counts=True)
        expected *= float(sizes @ (sizes - 1)) / 2 / pairs
    return expected


def _lacks_triples(sizes: np.ndarray) -> bool:
    """Whether groups of identical rows come in sizes that chance does not give.

    If the numbers of extra rows are Poisson, with any mixture of means, then the numbers of groups
    of one, two and three obey n1 n3 >= n2^2/2. A copy makes pairs without triples, and a copy of
    everything leaves no row single.
    """
    from scipy.special import pdtr

    if np.gcd.reduce(sizes) > 1:
        return True
    singles, pairs, larger = np.bincount(np.minimum(sizes, 3), minlength=4)[1:]
    return bool(pdtr(larger, pairs**2 / (2 * max(1, singles + pairs))) < FALSE_ALARM)


def _in_long_runs(copies: np.ndarray, originals: np.ndarray) -> bool:
    """Whether the rows `copies`, which repeat the rows `originals`, do so block by block."""
    runs = 1 + np.count_nonzero((np.diff(copies) != 1) | (np.diff(originals) != 1))
    return bool(len(copies) >= _LONG_RUN * runs)
