"""`biastui power`: opening one or two files, and taking their spectrum."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from engine.errors import InputError, concerning
from engine.formats.detect import open_source
from engine.formats.source import Hints, agreed_cosmology, combined
from engine.runtime.parallel import Progress, silent
from engine.tracers.power import PowerResult, power_of_fields
from engine.tracers.power_options import PowerOptions


def power_of_files(
    paths: Sequence[Path],
    hints: Sequence[Hints],
    options: PowerOptions,
    progress: Progress = silent,
) -> PowerResult:
    """The spectrum of one file or between two. What one file does not state, the other may."""
    stated = options.cosmology
    known = replace(
        hints[0], redshift=options.redshift, omega_m=stated.get("omega_m"), h=stated.get("h")
    )
    # Velocities are converted with the redshift, which may be known only once both files are open.
    for moving in (False, True) if options.redshift_space else (False,):
        sources = []
        for path, hint in zip(paths, hints, strict=True):
            shared = {name: getattr(known, name) for name in ("box", "redshift", "omega_m", "h")}
            sources.append(source := open_source(path, replace(hint, **shared, velocities=moving)))
            with concerning(source.files[0]):
                known = combined(known, source, same_epoch=options.redshift_space)
    if known.mass_range and not any("mass" in source.columns for source in sources):
        raise InputError(f"{paths[0]}: is not a table of halos, so it has no masses to select by")
    if any(hint.weights for hint in hints) and all(source.kind != "table" for source in sources):
        raise InputError(f"{paths[0]}: is not a table, so it has no column of weights")
    if known.box is None:
        raise InputError(f"{paths[0]}: no box size is stated; give --box, in Mpc/h")
    options = replace(options, redshift=known.redshift, cosmology=agreed_cosmology(stated, sources))
    result = power_of_fields([s.field() for s in sources], known.box, options, paths, progress)
    notes = [f"{path}: {note}" for path, s in zip(paths, sources, strict=True) for note in s.notes]
    return replace(result, warnings=notes + result.warnings)
