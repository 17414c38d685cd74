"""Whether a column's values are possible for the role that its name gave it."""

from collections.abc import Callable, Sequence

import numpy as np

from engine.errors import InputError
from engine.formats.catalogues.column_roles import HOST_FLAGS, SUBHALO_FLAGS
from engine.formats.tables.columns import Column

_PLACEHOLDERS = (-99, -999, -9999, -99999, -999999, -99.9, -999.9, -99.99, 9999, 99999, 999999)
_UNSIGNED_MINUS_ONE = (2.0**32 - 1, 2.0**64)
_LEAST_ROWS = 20  # from which the spread of a column says what it holds
_LEAST_HOSTS = 0.2  # as a share of the rows; a whole box has over a half
_HEAVIEST = 1e18  # Msun/h, far above any cluster
_FASTEST = 1e5  # km/s, far above any peculiar velocity


def _name(column: Column) -> str:
    return f"the column {column.label or column.index + 1}"


def _choose(role: str) -> str:
    return f"name the right one in `columns` (--columns), as in {role}=NAME"


def _refuse_placeholder(column: Column, values: np.ndarray, value: float) -> None:
    rows = np.flatnonzero(values == value)
    raise InputError(
        f"{_name(column)} holds {value:g}, a placeholder for a missing value, in {len(rows)} of "
        f"its rows, first in row {rows[0] + 1}; remove those rows"
    )


def _is_placeholder(value: float) -> bool:
    return bool(np.isclose(value, _PLACEHOLDERS, rtol=1e-7, atol=0).any())


def require_vectors(columns: Sequence[Column], components: Sequence[np.ndarray]) -> None:
    """Refuse a placeholder such as -999: one far outside the other values, or in all components."""
    for column, values in zip(columns, components, strict=True):
        for extreme in (values.min(), values.max()):
            if _is_placeholder(extreme) and len(rest := values[values != extreme]):
                low, high = rest.min(), rest.max()
                gap = max(low - extreme, extreme - high)
                if extreme < 0 <= low or gap > (high - low) / 3:
                    _refuse_placeholder(column, values, extreme)
    x, y, z = components
    alike = x[(x == y) & (x == z)]
    for value in alike[np.isin(alike, (*_PLACEHOLDERS, -1))][:1]:
        # On a lattice, other rows would have this x too.
        if len(x) >= _LEAST_ROWS and (x == value).sum() == (alike == value).sum():
            _refuse_placeholder(columns[0], x, value)


def require_coordinates(columns: Sequence[Column], components: Sequence[np.ndarray]) -> None:
    """Refuse row numbers as x, and redshifts as z."""
    x, y, z = components
    if len(x) < _LEAST_ROWS:
        return
    if x[0] in (0, 1) and x[-1] - x[0] == len(x) - 1 and (np.diff(x) == 1).all() and (y % 1).any():
        raise InputError(f"{_name(columns[0])} counts the rows, so it is not x; {_choose('x')}")
    low, high = z.min(), z.max()
    if low > -0.01 and high < 15 and high - low < min(np.ptp(x), np.ptp(y)) / 20:
        raise InputError(
            f"{_name(columns[2])} runs only from {low:.3g} to {high:.3g}, so it seems to hold "
            f"redshifts and not a third coordinate; {_choose('z')}"
        )


def require_speeds(column: Column, speeds: np.ndarray) -> None:
    """Refuse one component of velocities, in km/s, that cannot be peculiar."""
    if (largest := max(speeds.max(), -speeds.min())) > _FASTEST:
        raise InputError(
            f"{_name(column)} reaches {largest:.3g} km/s, which no peculiar velocity does; put its "
            f"unit in its heading, as in vx[cm/s], or {_choose('vx')}"
        )


def require_masses(column: Column, masses: np.ndarray, lightest: float) -> None:
    """Refuse halo masses, in Msun/h, that are negative, or whose largest is out of all reason."""
    largest = masses.max()
    if largest <= 0:
        raise InputError(
            f"{_name(column)} has no positive value, so it does not hold masses (magnitudes?); "
            f"{_choose('mass')}"
        )
    if not lightest < largest < _HEAVIEST:
        raise InputError(
            f"{_name(column)} has a largest mass of {largest:.3g} Msun/h; state `mass_unit` "
            f'(--mass-unit), such as "1e10 Msun/h" or for logarithms "log10 Msun/h", or '
            f"{_choose('mass')}"
        )
    if len(rows := np.flatnonzero((masses != 0) & (masses <= 1))):
        raise InputError(
            f"{_name(column)} gives {len(rows)} of its rows a mass that is negative or a "
            f"placeholder, first {masses[rows[0]]:.3g} Msun/h in row {rows[0] + 1}; remove them"
        )


def require_linear(column: Column, masses: np.ndarray) -> None:
    """Refuse to weight by masses whose range is that of logarithms or magnitudes."""
    low, high = masses.min(), masses.max()
    if len(np.unique(masses[:1000])) >= _LEAST_ROWS and 6 < low < high < 30:
        raise InputError(
            f"{_name(column)} runs from {low:.3g} to {high:.3g}, as logarithms or magnitudes do, "
            "so it cannot weight the points; state `mass_unit` (--mass-unit), such as "
            '"log10 Msun/h", or give `columns` (--columns) as mass=NAME or mass=none'
        )


def hosts_among(
    column: Column, parents: np.ndarray, own_ids: Callable[[], np.ndarray | None]
) -> np.ndarray | None:
    """Which rows are hosts, by a column of parents or of flags. None if it cannot be one.

    Hosts have parent -1; or, where none has, their own ID or else 0.
    """
    if column.name in (*HOST_FLAGS, *SUBHALO_FLAGS):
        flags = np.isin(parents, (0, 1)).all()
        return parents == (0 if column.name in SUBHALO_FLAGS else 1) if flags else None
    if (parents != np.rint(parents)).any():
        return None
    hosts = (parents < 0) | np.isin(parents, _UNSIGNED_MINUS_ONE)
    if hosts.mean() > _LEAST_HOSTS:
        return hosts
    ids = own_ids()
    if not hosts.any():
        # Longer IDs have lost their last digits as floats.
        own = parents == ids if ids is not None and ids.max() < 2**53 else hosts
        hosts = own if own.mean() > _LEAST_HOSTS else parents == 0
    # A zoom may have one host and many subhalos, which then name it.
    named = ids is not None and hosts.any() and np.isin(parents[~hosts], ids).all()
    return hosts if hosts.mean() > _LEAST_HOSTS or (named and has_repeats(parents)) else None


def has_repeats(values: np.ndarray) -> bool:
    """Whether some value occurs twice, as none does among the IDs of particles."""
    return len(np.unique(values)) < len(values)
