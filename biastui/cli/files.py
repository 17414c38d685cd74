"""`biastui inspect` and `init`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import biastui
from biastui.cli import options
from biastui.cli.declared import Given, options_of
from biastui.cli.file_keys import Files
from biastui.cli.running import Computing, Quick
from engine.runtime.parallel import Progress
from engine.workflows.survey.schema import SurveyTable

if TYPE_CHECKING:
    from engine.workflows.tools.init.draft import Draft
    from engine.workflows.tools.inspection.result import Inspection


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
    keys: Files,
    run: Computing,
) -> None:
    """Say what a file holds, where its units come from, and anything suspicious."""
    from biastui.present.tools.inspection import inspection_tables

    def work(progress: Progress) -> "Inspection":
        keys.require_roles("file")
        stated = keys.describe("file", file) | {"omega_m": omega_m, "h": h}
        return biastui.inspect(
            file, progress, everything=everything, box=box, redshift=redshift, **stated
        )

    run.perform(work, inspection_tables)


def init(
    path: Annotated[
        Path | None, Argument(help="A directory of simulations to search, or a survey's catalogue.")
    ] = None,
    matter: Annotated[
        str | None, Option(help="The snapshots or meshes, as in 'sims/{id}/snap_004'.")
    ] = None,
    initial: Annotated[str | None, Option(help="The initial conditions, likewise.")] = None,
    halos: Annotated[str | None, Option(help="The halo catalogues, likewise.")] = None,
    *,
    footprint: Annotated[
        Given, options_of(SurveyTable, only=["randoms", "mask", "veto", "rectangles"])
    ],
    out: Annotated[Path, Option(help="The study to write. It must not exist.")] = Path(
        "study.toml"
    ),
    box: options.Box = None,
    redshift: options.Redshift = None,
    universe: options.Universe,
    keys: Files,
    run: Quick,
) -> None:
    """Write a commented study for your files, after checking that the first of them will run.

    Quote patterns; {id} or * ranges over the realisations.
    """

    def work(_: Progress) -> "Draft":
        return biastui.init(
            path,
            out=out,
            matter=matter,
            initial=initial,
            halos=halos,
            box=box,
            redshift=redshift,
            sources=keys.assigned,
            **footprint.stated,
            **universe.stated,
            **keys.plain(),
        )

    def show(draft: "Draft") -> Iterator[str]:
        from biastui.present.units import size

        yield draft.text
        if draft.memory:
            yield f"Measuring a realisation needs about {size(draft.memory)}."
        yield options.next_step(draft.study)

    run.perform(work, show)
