"""`biastui inspect` and `init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import biastui
from biastui.cli import options
from biastui.cli.declared import Given, options_of
from biastui.cli.file_keys import Files
from biastui.cli.running import Answer, computing, quick
from engine.runtime.parallel import Progress
from engine.workflows.survey.schema import SurveyTable


@computing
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
    progress: Progress,
) -> Answer:
    """Say what a file holds, where its units come from, and anything suspicious."""
    from biastui.present.tools.inspection import inspection_tables

    keys.require_roles("file")
    common = {"box": box, "redshift": redshift, "omega_m": omega_m, "h": h}
    stated = keys.describe("file", file) | common
    found = biastui.inspect(file, progress, everything=everything, **stated)
    return Answer(found, inspection_tables(found))


@quick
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
) -> Answer:
    """Write a commented study for your files, after checking that the first of them will run.

    Quote patterns; {id} or * ranges over the realisations.
    """
    from biastui.present.units import size

    draft = biastui.init(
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
    cost = [f"Measuring a realisation needs about {size(draft.memory)}."] if draft.memory else []
    return Answer(draft, [draft.text, *cost, options.next_step(draft.study)])
