"""`biastui power`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from biastui.cli import options
from biastui.cli.file_keys import Files
from biastui.cli.running import Computing
from engine.errors import InputError
from engine.runtime.parallel import Progress

if TYPE_CHECKING:
    from engine.tracers.power import PowerResult


def power(
    file: Annotated[Path, Argument(help="A snapshot, a table of points, or a mesh.")],
    other: Annotated[Path | None, Argument(help="A second one, for a cross spectrum.")] = None,
    box: options.Box = None,
    mesh: Annotated[int | None, Option(help="Cells a side to paint points on.")] = None,
    assignment: Annotated[
        Literal["cic", "tsc"], Option(case_sensitive=False, help="How to paint.")
    ] = "tsc",
    interlace: Annotated[bool, Option(help="Paint twice, to cancel the largest aliases.")] = True,
    redshift_space: Annotated[
        bool, Option("--redshift-space", help="Move points along the axis; implies --multipoles.")
    ] = False,
    multipoles: Annotated[
        bool, Option("--multipoles", help="Add the quadrupole and hexadecapole about the axis.")
    ] = False,
    axis: Annotated[
        Literal["x", "y", "z"], Option(case_sensitive=False, help="The line of sight.")
    ] = "z",
    redshift: options.Redshift = None,
    *,
    background: options.Background,
    weights: Annotated[
        list[str] | None, Option(help="A table's column of weights, or none. Default: `weight`.")
    ] = None,
    mass_range: Annotated[
        tuple[float, float] | None, Option(help="Halo masses to keep, Msun/h; the last may be inf.")
    ] = None,
    keys: Files,
    run: Computing,
) -> None:
    """The auto or cross power spectrum of particles, halos or meshes.

    Where two files differ, give an option that describes them twice; "" stands for nothing.
    """
    from biastui.present.tools.power import power_table

    paths = {"file": file} if other is None else {"file": file, "other": other}

    def work(progress: Progress) -> "PowerResult":
        from engine.study.validation import hints_of
        from engine.tracers.power import PowerOptions
        from engine.workflows.tools.power import power_of_files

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
        choices = PowerOptions(
            mesh=mesh,
            assignment=assignment,
            interlace=interlace,
            redshift_space=redshift_space,
            multipoles=multipoles,
            axis=axis,
            redshift=redshift,
            cosmology=background.parameters,
        )
        return power_of_files([*paths.values()], hints, choices, progress)

    run.perform(work, power_table)
