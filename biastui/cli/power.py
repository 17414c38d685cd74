"""`biastui power`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from biastui.cli import options
from biastui.cli.job import perform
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
    length_unit: Annotated[list[str] | None, Option(help="Mpc/h or kpc/h.")] = None,
    columns: Annotated[
        list[str] | None, Option(help="A table's columns in order, as in id,x,y,z.")
    ] = None,
    types: Annotated[
        list[int] | None, Option("--type", help="A particle type to use. Repeatable.")
    ] = None,
    dataset: Annotated[list[str] | None, Option(help="Which mesh of an HDF5 file.")] = None,
    window: Annotated[
        list[str] | None, Option(help="What made a mesh: none, ngp, cic or tsc.")
    ] = None,
    holds: Annotated[
        list[str] | None, Option(help="A mesh's values: delta, density or counts.")
    ] = None,
    centred: Annotated[
        bool, Option("--centred", help="Meshes hold values at cell centres.")
    ] = False,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """The auto or cross power spectrum of particles, halos or meshes.

    Give --length-unit, --columns, --dataset, --window or --holds twice where two files differ.
    """
    paths = [file] if other is None else [file, other]
    described = {
        "length_unit": length_unit,
        "columns": [options.column_choice(text) for text in columns or ()],
        "dataset": dataset,
        "window": [name.lower() for name in window or ()],
        "holds": [name.lower() for name in holds or ()],
    }

    def work(progress: Progress) -> Any:
        from engine.formats.source import Hints
        from engine.workflows.power import power_of_files

        each = {
            name: _for_each_file(name, values, len(paths)) for name, values in described.items()
        }
        hints = [
            Hints(
                box,
                types=types or None,
                centred=centred,
                **{name: v[i] for name, v in each.items()},
            )
            for i in range(len(paths))
        ]
        return power_of_files(
            paths, hints, mesh, assignment, interlace=interlace, progress=progress
        )

    def show(result: Any) -> Iterator[Any]:
        from biastui.present.power import power_table

        return power_table(result)

    perform(work, show, as_json=json, threads=threads)
