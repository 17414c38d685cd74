"""`biastui inspect` and `init`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import biastui
from biastui.cli import options
from biastui.cli.job import perform, shown_by
from biastui.columns import column_choice

Columns = Annotated[
    str | None, Option(help="Names in order, as in id,x,y,z,mass, or choices, as in mass=M200b.")
]
Dataset = Annotated[str | None, Option(help="Which mesh or table of an HDF5 file.")]

_KEYS = (
    *("box", "redshift", "omega_m", "h", "length_unit", "mass_unit", "mass", "types", "dataset"),
    *("window", "holds", "centred", "raw", "skip", "order"),
)


def _keys(given: Mapping[str, Any]) -> dict[str, Any]:
    stated = {name: given[name] for name in _KEYS if name in given}
    return stated | {
        "columns": column_choice(given["columns"]),
        "types": given["types"] or None,
    }


def inspect(
    file: Annotated[Path, Argument(help="A snapshot, catalogue, mesh, mask or spectrum.")],
    everything: Annotated[
        bool, Option("--all", help="Read every particle, even of more than 2^28.")
    ] = False,
    box: options.Box = None,
    redshift: options.Redshift = None,
    h: options.Hubble = None,
    length_unit: options.LengthUnit = None,
    mass_unit: options.MassUnit = None,
    mass: options.Mass = None,
    types: options.Types = None,
    columns: Columns = None,
    dataset: Dataset = None,
    raw: options.Raw = None,
    skip: options.Skip = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Say what a file holds, where its units come from, and anything suspicious."""
    keys = _keys(locals())

    perform(
        lambda progress: biastui.inspect(file, progress, everything=everything, **keys),
        shown_by("inspection", "inspection_tables"),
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
    out: Annotated[Path, Option(help="The study to write. It must not exist.")] = Path(
        "study.toml"
    ),
    box: options.Box = None,
    redshift: options.Redshift = None,
    omega_m: options.OmegaM = None,
    h: options.Hubble = None,
    length_unit: options.LengthUnit = None,
    mass_unit: options.MassUnit = None,
    mass: options.Mass = None,
    types: options.Types = None,
    columns: Columns = None,
    dataset: Dataset = None,
    window: options.Window = None,
    holds: Annotated[str | None, Option(help="A mesh's values: delta, density or counts.")] = None,
    centred: options.Centred = False,
    raw: options.Raw = None,
    skip: options.Skip = 0,
    order: options.Order = "c",
    json: options.Json = False,
) -> None:
    """Write a commented study for your files, after checking that the first of them will run.

    Quote patterns; {id} or * ranges over the realisations.
    """
    keys = _keys(locals()) | {"matter": matter, "initial": initial, "halos": halos}

    def show(draft: Any) -> Iterator[str]:
        from biastui.present.units import size

        yield draft.text
        if draft.memory:
            yield f"Measuring a realisation needs about {size(draft.memory)}."
        yield options.next_step(draft.study)

    perform(
        lambda _: biastui.init(path, out=out, randoms=randoms or (), mask=mask or (), **keys),
        show,
        as_json=json,
    )
