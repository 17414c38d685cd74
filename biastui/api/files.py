"""The Python API for users' files. Keyword arguments are the keys of a study's source table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, get_args

from engine.cosmology.parameters import Cosmology
from engine.data import Field, Halos, Stated
from engine.errors import InputError
from engine.formats.detect import open_source
from engine.formats.source import Hints, Role
from engine.runtime.parallel import Progress, silent
from engine.study.validation import Setting, hints_of
from engine.workflows.tools.init.draft import Draft, Statements
from engine.workflows.tools.init.suite import draft_suite
from engine.workflows.tools.inspection.any_file import MOST_READ, inspect_file
from engine.workflows.tools.inspection.result import Inspection

_COMMON = ("box", "redshift", "omega_m", "h")


def _hints(keys: Mapping[str, Any]) -> Hints:
    """A source's keys, with any box, redshift, omega_m and h that are given beside them."""
    stated = {name: value for name, value in keys.items() if value is not None}
    try:
        common = {name: float(stated.pop(name)) for name in _COMMON if name in stated}
    except (ValueError, TypeError) as error:
        raise InputError(f"the box, redshift, omega_m and h must be numbers: {error}") from None
    if not all(0 < value < 1e6 for name, value in common.items() if name != "redshift"):
        raise InputError("the box, omega_m and h must be positive")
    return replace(hints_of(stated), **common)  # type: ignore[arg-type]


def read(
    path: str | Path, role: Role = "other", *, properties: Sequence[str] = (), **keys: Setting
) -> Field | Halos:
    """A file and its other parts, in our units, to pass to `measure` or `power`.

    The "halos" role gives a catalogue's hosts, and "tracer" all its rows; "matter" weights
    them by mass. A snapshot is not held in memory, but streamed whenever it is used. `box`,
    `redshift`, `omega_m` and `h` may be given too. What the file states of those is kept as
    `stated`, and the functions that are given the field use it.

    `properties` names further columns of a halo catalogue, which `Halos.properties` then holds as
    the file stores them, with no change of unit.
    """
    if role not in get_args(Role):
        raise InputError(f"the role must be one of {', '.join(get_args(Role))}")
    if not isinstance(properties, list | tuple) or not all(isinstance(n, str) for n in properties):
        raise InputError('`properties` must be a list of names of columns, such as ["Spin"]')
    hints = replace(_hints(keys), role=role, velocities=role != "halos", properties=properties)
    source = open_source(Path(path), hints)
    stated = Stated(source.box, source.redshift, dict(source.cosmology), str(path))
    return replace(source.load(), stated=stated)


def inspect(
    path: str | Path, progress: Progress = silent, *, everything: bool = False, **keys: Setting
) -> Inspection:
    """What a file holds. Beyond 2^28 particles only headers are read, unless `everything`."""
    return inspect_file(
        Path(path), _hints(keys), progress, most_read=math.inf if everything else MOST_READ
    )


def init(
    path: str | Path | None = None,
    *,
    out: str | Path = "study.toml",
    matter: str | Path | None = None,
    initial: str | Path | None = None,
    halos: str | Path | None = None,
    randoms: Sequence[str | Path] = (),
    mask: Sequence[str | Path] = (),
    veto: Sequence[str | Path] = (),
    rectangles: Sequence[Sequence[float]] = (),
    power: str | Path | None = None,
    sources: Mapping[str, Mapping[str, Setting]] | None = None,
    **keys: Setting,
) -> Draft:
    """Write a study: of a directory of simulations, of patterns with {id}, or of a catalogue.

    `keys` may hold any cosmological parameter. Those of a source's table go to the files that they
    suit; `sources` gives some to one role alone, as in {"halos": {"mass_unit": "Msun"}}.
    """
    names = [each.name for each in fields(Cosmology)]
    cosmology = {name: value for name in names if (value := keys.get(name)) is not None}
    hints = _hints({key: keys[key] for key in keys if key in _COMMON or key not in cosmology})
    statements = Statements(hints, cosmology, power, sources or {})
    given = {"matter": matter, "initial": initial, "halos": halos}
    patterns = {role: str(pattern) for role, pattern in given.items() if pattern}
    footprint = {"randoms": randoms, "mask": mask, "veto": veto}
    if (out := Path(out)).exists():  # The user may have edited it.
        raise InputError(f"{out}: exists, and is kept as it is; choose another --out, or delete it")
    if path is not None and Path(path).is_file() and not patterns:
        from engine.workflows.tools.init.survey import draft_survey  # loads the survey's engine

        return draft_survey(out, Path(path), footprint, rectangles, statements)
    if any(footprint.values()) or len(rectangles):
        raise InputError("a footprint belongs to a catalogue; give its file, and no patterns")
    return draft_suite(out, patterns, None if path is None else Path(path), statements)
