"""A table of halos or other points, together with what its format says of it.

A halo format is a module that returns a `Catalogue`, and a line in `detect` that recognises its
files. `loading` does the rest: columns, units, hosts and the checks on values.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from engine.data import Halos
from engine.errors import InputError
from engine.formats.numbered_files import open_parts
from engine.formats.source import Described
from engine.formats.tables.table import Table, joined
from engine.runtime.atomic import replacing


@dataclass(frozen=True)
class Catalogue(Described):
    """A table of points, and what its files state.

    `names` are the columns of the position, velocity and mass, where the format fixes them.
    `hosts_only` says that the format lists no subhalos. A stored velocity is multiplied by its unit
    and by a^`a_power`. `units` are those that hold unless the table or the user says otherwise, and
    `rows` is how many the header promises. `constants` are the headings, by place, of the columns
    that must not vary.
    """

    table: Table
    names: Mapping[str, str] = field(default_factory=dict)
    hosts_only: bool = False
    a_power: int = 0
    rows: int | None = None
    constants: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CataloguePart:
    """One of a catalogue's `files`, which holds `count` of its `total` rows.

    A part with no rows need have no `table`.
    """

    path: Path
    table: Table | None
    count: int
    total: int
    files: int


def whole_catalogue(
    path: Path, open_part: Callable[[Path], CataloguePart], objects: str
) -> Catalogue:
    """Join the numbered files that `path` is one of, and check them against their stated total.

    `objects` is what the format calls its rows, such as "groups".
    """
    parts, faults = open_parts(path, open_part, lambda part: part.files)
    found, total = sum(part.count for part in parts), parts[0].total
    if not found:
        raise InputError(f"holds no {objects}")
    if not faults and (found != total or any(part.total != total for part in parts)):
        faults = (
            f"the header promises {total} {objects} but the files hold {found}; a part is missing "
            "or belongs to another output",
        )
    table = joined([(part.path, part.table) for part in parts if part.table and part.count])
    return Catalogue(table, files=tuple(part.path for part in parts), rows=found, faults=faults)


def write_halos(path: Path, halos: Halos, box: float, redshift: float) -> None:
    """Write host halos as a text table that states its box, time and length."""
    header = (
        "x y z mass pid\n"
        f"a = {1 / (1 + redshift)!r}\n"
        f"Box size: {box!r} Mpc/h\n"
        f"Halos in this file: {len(halos.masses)}\n"
        "Friends-of-friends groups. Positions in comoving Mpc/h, masses in Msun/h."
    )
    rows = np.column_stack([halos.positions, halos.masses])
    with replacing(path) as draft:
        np.savetxt(draft, rows, "%.8g %.8g %.8g %.6e -1", header=header)
