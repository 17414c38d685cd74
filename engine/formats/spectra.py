"""Functions in text tables of two columns: linear spectra, and PDFs."""

from pathlib import Path

import numpy as np

from engine.atomic import replacing
from engine.cosmology.linear import LinearPower
from engine.errors import InputError
from engine.formats.source import reading
from engine.formats.text import layout_of


def has_two_columns(path: Path) -> bool:
    """Whether a file is a text table of two columns."""
    try:
        return layout_of(path, 2).filled == 2
    except (InputError, OSError):
        return False


def read_two_columns(path: Path, what: str) -> np.ndarray:
    """Both columns (2, rows) of a function's table, sorted by the first."""
    table = layout_of(path, 2)
    if table.filled != 2:
        raise InputError(f"has {table.filled} columns, but {what} has two")
    return np.unique(table.read([0, 1]), axis=0).T


def read_linear_power(path: Path) -> LinearPower:
    """A table of k in h/Mpc and P in (Mpc/h)^3, in any order of rows."""
    with reading(path):
        return LinearPower(
            *read_two_columns(path, "a linear spectrum, unlike a transfer function,")
        )


def write_linear_power(path: Path, power: LinearPower) -> None:
    """Write the table that `read_linear_power` reads."""
    with replacing(path) as draft:
        np.savetxt(draft, np.column_stack([power.k, power.power]), header="k [h/Mpc] P [(Mpc/h)^3]")
