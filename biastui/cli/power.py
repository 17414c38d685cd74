"""`biastui power`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from biastui.cli import options
from biastui.cli.declared import Given, options_of
from biastui.cli.file_keys import Files
from biastui.cli.running import Answer, computing
from engine.errors import InputError
from engine.runtime.parallel import Progress
from engine.tracers.power_options import PowerOptions


@computing
def power(
    file: Annotated[Path, Argument(help="A snapshot, a table of points, or a mesh.")],
    other: Annotated[Path | None, Argument(help="A second one, for a cross spectrum.")] = None,
    box: options.Box = None,
    *,
    choices: Annotated[Given, options_of(PowerOptions)],
    redshift: options.Redshift = None,
    background: options.Background,
    weights: Annotated[
        list[str] | None, Option(help="A table's column of weights, or none. Default: `weight`.")
    ] = None,
    mass_range: Annotated[
        tuple[float, float] | None, Option(help="Halo masses to keep, Msun/h; the last may be inf.")
    ] = None,
    keys: Files,
    progress: Progress,
) -> Answer:
    """The auto or cross power spectrum of particles, halos or meshes.

    Where two files differ, give an option that describes them twice; "" stands for nothing.
    """
    from biastui.present.tools.power import power_table
    from engine.study.validation import hints_of
    from engine.workflows.tools.power import power_of_files

    paths = {"file": file} if other is None else {"file": file, "other": other}
    keys.require_roles(*paths)
    for option, count in (keys.repeats | {"--weights": len(weights or ())}).items():
        if count > len(paths):
            raise InputError(f"give {option} once, or once for each file")
    weighting = (weights or [""]) * len(paths)
    hints = [
        replace(
            hints_of(keys.describe(role, path, place=place)),
            box=box,
            mass_range=mass_range,
            weights=weighting[place] or None,
        )
        for place, (role, path) in enumerate(paths.items())
    ]
    chosen = PowerOptions(**choices.stated, redshift=redshift, cosmology=background.parameters)
    result = power_of_files([*paths.values()], hints, chosen, progress)
    return Answer(result, power_table(result))
