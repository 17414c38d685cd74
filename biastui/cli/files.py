"""`biastui inspect` and `init`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import biastui
from biastui.cli import options
from biastui.cli.file_keys import FileKeys
from biastui.cli.job import perform
from engine.runtime.parallel import Progress


def inspect(
    file: Annotated[Path, Argument(help="A snapshot, catalogue, mesh, mask or spectrum.")],
    everything: Annotated[
        bool, Option("--all", help="Read every particle, even of more than 2^28.")
    ] = False,
    box: options.Box = None,
    redshift: options.Redshift = None,
    omega_m: Annotated[float | None, Option(help="Matter density, to infer units by.")] = None,
    h: Annotated[float | None, Option("--h", help="H0 in 100 km/s/Mpc.")] = None,
    *,
    keys: FileKeys,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Say what a file holds, where its units come from, and anything suspicious."""

    def work(progress: Progress) -> Any:
        keys.require_roles("file")
        stated = keys.describe("file", file) | {"omega_m": omega_m, "h": h}
        return biastui.inspect(
            progress=progress, everything=everything, box=box, redshift=redshift, **stated
        )

    from biastui.present.tools.inspection import inspection_tables

    perform(
        work,
        inspection_tables,
        as_json=json,
        threads=threads,
    )


def init(
    path: Annotated[
        Path | None, Argument(help="A directory of simulations to search, or a survey's catalogue.")
    ] = None,
    matter: Annotated[
        str | None, Option(help="The snapshots or meshes, as in 'sims/{id}/snap_004'.")
    ] = None,
    initial: Annotated[str | None, Option(help="The initial conditions, likewise.")] = None,
    halos: Annotated[str | None, Option(help="The halo catalogues, likewise.")] = None,
    randoms: Annotated[list[Path] | None, Option(help="A survey's randoms. Repeatable.")] = None,
    mask: Annotated[list[Path] | None, Option(help="A survey's mask. Repeatable.")] = None,
    veto: Annotated[list[Path] | None, Option(help="Holes in a survey. Repeatable.")] = None,
    rectangle: options.Rectangles = None,
    out: Annotated[Path, Option(help="The study to write. It must not exist.")] = Path(
        "study.toml"
    ),
    box: options.Box = None,
    redshift: options.Redshift = None,
    *,
    universe: options.Universe,
    keys: FileKeys,
    json: options.Json = False,
) -> None:
    """Write a commented study for your files, after checking that the first of them will run.

    Quote patterns; {id} or * ranges over the realisations.
    """

    def work(_: Progress) -> Any:
        stated = keys.describe("", "") | universe.stated | {"path": path, "power": universe.power}
        patterns = {"matter": matter, "initial": initial, "halos": halos}
        footprint = {"randoms": randoms or (), "mask": mask or (), "veto": veto or ()}
        return biastui.init(
            out=out,
            box=box,
            redshift=redshift,
            rectangles=options.rectangles(rectangle),
            sources=keys.assigned,
            **patterns,
            **footprint,
            **stated,
        )

    def show(draft: Any) -> Iterator[str]:
        from biastui.present.units import size

        yield draft.text
        if draft.memory:
            yield f"Measuring a realisation needs about {size(draft.memory)}."
        yield options.next_step(draft.study)

    perform(work, show, as_json=json)
