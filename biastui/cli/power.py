"""`biastui power`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from biastui.cli import options
from biastui.cli.job import perform, shown_by
from biastui.columns import column_choice
from engine.errors import InputError
from engine.parallel import Progress


def _for_each_file(name: str, values: Sequence[Any] | None, files: int) -> list[Any]:
    """One value of an option for each file, from none, one for all, or one each."""
    if values and len(values) not in (1, files):
        raise InputError(f"give --{name.replace('_', '-')} once, or once for each file")
    return list(values or [None]) * (1 if values and len(values) == files else files)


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
    omega_m: options.OmegaM = None,
    h: options.Hubble = None,
    weights: Annotated[
        list[str] | None, Option(help="A table's column of weights, or none. Default: `weight`.")
    ] = None,
    mass_range: Annotated[
        tuple[float, float] | None, Option(help="Halo masses to keep, Msun/h; the last may be inf.")
    ] = None,
    mass: options.Mass = None,
    mass_unit: options.MassUnit = None,
    length_unit: Annotated[list[str] | None, Option(help="Mpc/h, kpc/h, Mpc or kpc.")] = None,
    columns: Annotated[
        list[str] | None, Option(help="A table's columns in order, as in id,x,y,z.")
    ] = None,
    types: options.Types = None,
    dataset: Annotated[
        list[str] | None, Option(help="Which mesh or table of an HDF5 file.")
    ] = None,
    window: Annotated[
        list[str] | None, Option(help="What made a mesh: none, ngp, cic or tsc.")
    ] = None,
    holds: Annotated[
        list[str] | None, Option(help="A mesh's values: delta, density or counts.")
    ] = None,
    centred: options.Centred = False,
    raw: Annotated[list[str] | None, Option(help="A raw mesh's type: f4, f8, >f4 or >f8.")] = None,
    skip: options.Skip = 0,
    order: options.Order = "c",
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """The auto or cross power spectrum of particles, halos or meshes.

    Where two files differ, give --weights, --length-unit, --columns, --dataset, --window, --holds
    or --raw twice; "" stands for nothing.
    """
    paths = [file] if other is None else [file, other]
    described = {
        "length_unit": length_unit,
        "columns": [column_choice(text or None) for text in columns or ()],
        "dataset": dataset,
        "raw": raw,
        "weights": weights,
        "window": [name.lower() for name in window or ()],
        "holds": [name.lower() for name in holds or ()],
    }

    def work(progress: Progress) -> Any:
        from engine.formats.source import Hints
        from engine.workflows.power import PowerOptions, power_of_files

        each = {
            name: _for_each_file(name, values, len(paths)) for name, values in described.items()
        }
        shared = Hints(
            box,
            h=h,
            mass_unit=mass_unit,
            mass=mass,
            types=types or None,
            centred=centred,
            skip=skip,
            order=order,
            mass_range=mass_range,
        )
        hints = [
            replace(shared, **{name: v[i] for name, v in each.items() if v[i]})
            for i in range(len(paths))
        ]
        choices = mesh, assignment, interlace, redshift_space, multipoles, axis, redshift, omega_m
        return power_of_files(paths, hints, PowerOptions(*choices), progress)

    perform(work, shown_by("power", "power_table"), as_json=json, threads=threads)
