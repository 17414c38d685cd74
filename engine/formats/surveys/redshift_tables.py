"""Tables of a survey's n(z)."""

import re
from pathlib import Path

import numpy as np

from engine.counts_in_cells.catalogue.galaxies import require_redshifts
from engine.errors import InputError
from engine.formats.source import reading
from engine.formats.tables.columns import MissingColumnError, find_columns
from engine.formats.tables.table_files import open_table

_ALIASES = {
    "z": ("z", "zcen", "zmid", "zcenter", "zcentre", "redshift"),
    "low": ("zlow", "zlo", "zmin"),
    "high": ("zhigh", "zhi", "zmax"),
    "n": ("nbar", "nbarz", "nz", "n", "density", "numberdensity", "dn/dz", "dndz", "counts"),
}


def read_redshift_table(path: Path) -> np.ndarray:
    """Redshifts and n(z), (2, rows), in order: the only two columns, or those named so."""
    with reading(path):
        table = open_table(path, 2)
        # BOSS's last heading is several words, so its header is cut to the table's width.
        lines = [
            [re.sub(r"\(z\)", "z", name) for name in line[: table.width]] for line in table.headings
        ]
        try:
            found = find_columns(lines, table.width, None, _ALIASES, {"n"})
        except MissingColumnError:
            found = {}
        roles = ("z", "n") if "z" in found else ("low", "high", "n")
        if all(role in found for role in roles):
            places = [found[role].index for role in roles]
        elif table.width == 2:
            places = [0, 1]
        else:
            raise InputError(
                f"has {table.width} columns; a table of n(z) has two, or names z and nbar"
            )
        *limits, density = table.read(places, False).T
        redshifts = np.mean(limits, axis=0)
        require_redshifts(redshifts, "of redshifts")
        if len(np.unique(redshifts)) < max(len(redshifts), 2):
            raise InputError("a table of n(z) needs two or more rows, each of another redshift")
        if (density < 0).any() or not density.any():
            raise InputError(f"its n(z) runs from {density.min():g}; it must be a density")
        return np.array([redshifts, density], float)[:, np.argsort(redshifts)]
