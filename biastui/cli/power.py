"""`biastui power`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from biastui.cli import options
from biastui.cli.file_keys import FileKeys
from biastui.cli.job import perform
from engine.errors import InputError
from engine.runtime.parallel import Progress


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
    keys: FileKeys,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """The auto or cross power spectrum of particles, halos or meshes.

    Where two files differ, give an option that describes them twice; "" stands for nothing.
    """
    paths = {"file": file} if other is None else {"file": file, "other": other}

    def work(progress: Progress) -> Any:
        from engine.study.validation import hints_of
        from engine.tracers.power import PowerOptions
        from engine.workflows.tools.power import power_of_files

        keys.require_roles(*paths)
        for name, values in (vars(keys) | {"weights": weights}).items():
            if isinstance(values, list) and name not in ("types", "key") and values[len(paths) :]:
                raise InputError(f"give --{name.replace('_', '-')} once, or once for each file")
        weighting = (weights or [""]) * len(paths)
        hints = [
            replace(
                hints_of(keys.describe(role, path, place=place) | {"path": None}),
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
            cosmology=background.stated,
        )
        return power_of_files([*paths.values()], hints, choices, progress)

    from biastui.present.tools.power import power_table

    perform(work, power_table, as_json=json, threads=threads)
