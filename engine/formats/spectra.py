"""Linear power spectra in text tables."""

from pathlib import Path

import numpy as np

from engine.atomic import replacing
from engine.cosmology.linear import LinearPower
from engine.errors import InputError
from engine.formats.source import reading
from engine.formats.text import open_table


def read_linear_power(path: Path) -> LinearPower:
    """A table of k in h/Mpc and P in (Mpc/h)^3, in any order of rows."""
    with reading(path):
        table = open_table(path, 2)
        if table.filled != 2:
            raise InputError(
                f"has {table.filled} columns, but a linear spectrum has two, k and P(k); a "
                "transfer function will not do"
            )
        return LinearPower(*np.unique(table.read([0, 1]), axis=0).T)


def write_linear_power(path: Path, power: LinearPower) -> None:
    """Write the table that `read_linear_power` reads."""
    with replacing(path) as draft:
        np.savetxt(draft, np.column_stack([power.k, power.power]), header="k [h/Mpc] P [(Mpc/h)^3]")
