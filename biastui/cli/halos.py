"""`biastui halos`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option, Typer

from biastui.cli import options
from biastui.cli.file_keys import MATTER_KEYS, TABLE_KEYS, FileKeys
from biastui.cli.groups import grouped
from biastui.cli.job import perform
from engine.errors import InputError
from engine.runtime.parallel import Progress

if TYPE_CHECKING:
    from engine.formats.source import Source
    from engine.workflows.halos.recipe import HaloRecipe
    from engine.workflows.halos.results import Population

app = Typer(
    help="How many halos a cell of given density holds.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Unit = Annotated[
    Literal["Msun/h", "Msun"], Option(case_sensitive=False, help="Of the masses in these options.")
]


@dataclass(frozen=True)
class ModelOptions:
    """The model of the halos."""

    mass_edge: Annotated[
        list[str] | None,
        Option(help="A bin's edge: a mass, inf, or a virial temperature, as 1e4K. Repeatable."),
    ] = None
    mu: Annotated[
        float | None,
        Option(help="Mean molecular weight for a temperature. Default: 0.6, or 1.22 below 1e4 K."),
    ] = None
    mass_function: Annotated[
        str | None,
        Option(help="sheth-tormen (default), press-schechter, watson, watson-so, or a table."),
    ] = None
    calibration: Annotated[Path | None, Option(help="A calibration from `halos measure`.")] = None
    beta: Annotated[
        float | None,
        Option(help="Saslaw-Hamilton scatter. Default: the calibration's, or Poisson."),
    ] = None
    variance_ratio: Annotated[
        float | None, Option(help="Scatter as variance/mean; below 1 it is binomial.")
    ] = None
    evolving_threshold: Annotated[
        bool, Option("--evolving-threshold", help="Let the threshold 1.686 vary with Omega_m(z).")
    ] = False

    def recipe(
        self, universe: options.Universe, mass_unit: str, sources: Sequence["Source"] = ()
    ) -> "HaloRecipe":
        """The model that these options stand for, in the cosmology that any files state."""
        from biastui.api.halos import recipe_for, theory_with

        same = asdict(self)
        edges, theory = same.pop("mass_edge"), theory_with(universe.stated, universe.power, sources)
        return recipe_for(theory, mass_edges=edges, mass_unit=mass_unit, **same)


@app.command()
@grouped
def predict(
    cell_size: Annotated[float, Option(help="Side of the Eulerian cube, comoving Mpc/h.")],
    mass: Annotated[list[float] | None, Option(help="A halo mass. Repeatable.")] = None,
    delta: Annotated[list[float] | None, Option(help="A cell's overdensity. Repeatable.")] = None,
    linear_delta: Annotated[
        list[float] | None, Option(help="A cell's linear overdensity. Repeatable.")
    ] = None,
    redshift: Annotated[
        float | None, Option(help="Of the cells. Default: the calibration's or table's, or 0.")
    ] = None,
    mass_unit: Unit = "Msun/h",
    *,
    model: ModelOptions,
    universe: options.Universe,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """The model's abundance of halos in cells of given overdensity."""

    def work(_: Progress) -> Any:
        from engine.workflows.halos.predict import predict_halos

        cells = {"masses": mass or (), "deltas": delta or (), "linear_deltas": linear_delta or ()}
        return predict_halos(model.recipe(universe, mass_unit), cell_size, redshift, **cells)

    from biastui.present.halos.tables import prediction_tables

    perform(work, prediction_tables, as_json=json, threads=threads)


@app.command()
@grouped
def measure(
    matter: Annotated[Path, Argument(help="A snapshot or a mesh.")],
    halos: Annotated[
        Path, Argument(help="A table of halos or, with --counts, meshes of counts in cubes.")
    ],
    cells: Annotated[
        list[int] | None, Option(help="Cells along the box's side. Repeatable.")
    ] = None,
    cell_size: Annotated[
        list[float] | None, Option(help="Or their side, Mpc/h. Repeatable.")
    ] = None,
    mass_edge: Annotated[
        list[float] | None, Option(help="An edge of the mass bins; may be inf. Repeatable.")
    ] = None,
    mass_unit: Unit = "Msun/h",
    counts: Annotated[
        list[str] | None,
        Option(
            help="The dataset of counts for each mass bin in turn, or - if the file is one mesh."
        ),
    ] = None,
    save: Annotated[Path | None, Option(help="Write the calibration here.")] = None,
    calibration: Annotated[Path | None, Option(help="Score an earlier calibration too.")] = None,
    sub_cells: Annotated[int | None, Option(help="Sub-cells along a cell. Default: 25.")] = None,
    mass_function: Annotated[
        str | None, Option(help="sheth-tormen (default), press-schechter, watson or watson-so.")
    ] = None,
    box: options.Box = None,
    redshift: options.Redshift = None,
    *,
    described: FileKeys,
    universe: options.Universe,
    overwrite: options.Overwrite = False,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Measure halo counts against the density, score the models, and calibrate one."""

    def work(progress: Progress) -> Any:
        from engine.runtime.outputs import note_inputs, require_writable
        from engine.study.validation import settings_of
        from engine.tracers.samples import mass_label
        from engine.workflows.halos.schema import HaloSettings, HaloStudy
        from engine.workflows.halos.study import measure_study_halos

        described.require_roles("matter", "halos")
        tables: dict[str, Any] = {"matter": described.describe("matter", matter, MATTER_KEYS)}
        if not counts:
            own = [key for key in TABLE_KEYS if key != "mass_unit"]  # that is of the edges here
            tables["catalogue"] = described.describe("halos", halos, own)
        elif len(counts) + 1 != len(mass_edge or ()):
            raise InputError(
                "give one more --mass-edge than --counts, so that each mesh has its masses"
            )
        else:
            tables["counts"] = {
                mass_label(*masses): {
                    **described.describe("halos", halos, ["order"]),
                    "dataset": None if name == "-" else name,
                    "masses": masses,
                }
                for name, masses in zip(counts, pairwise(mass_edge or ()), strict=True)
            }
        keys = universe.study_keys | {
            "mass_unit": mass_unit,
            "calibration": calibration,
            "sub_cells": sub_cells,
            "mass_function": mass_function,
            "box": box,
            "redshift": redshift,
            "cells": cells or None,
            "cell_sizes": cell_size or None,
            "mass_edges": None if counts else mass_edge or None,
        }
        if save:
            note_inputs(matter, halos)
            require_writable(save, kind="calibration")
        result = measure_study_halos(
            HaloStudy(Path("the options"), settings_of(HaloSettings, keys | {"halos": tables})),
            progress,
        )
        if save:
            result.calibration.save(save)
        return result

    from biastui.present.halos.tables import measurement_tables

    perform(
        work,
        measurement_tables,
        as_json=json,
        overwrite=overwrite,
        threads=threads,
    )


@app.command()
@grouped
def populate(
    grids: Annotated[
        list[Path], Argument(help="Density grids, one for each redshift: .npy, HDF5 or raw.")
    ],
    out: Annotated[
        Path,
        Option(
            help="The file to write: .npy, HDF5, or text for sources. For halos, c2ray and "
            "pyc2ray, a directory, or a name with {z} for the redshift."
        ),
    ],
    redshift: Annotated[
        list[float] | None,
        Option(help="Of each grid in turn, if the files do not say. Repeatable."),
    ] = None,
    holds: Annotated[
        str | None, Option(help="delta, one-plus-delta, or density in any unit.")
    ] = None,
    cell_size: Annotated[float | None, Option(help="Side of a cell, comoving Mpc/h.")] = None,
    box: Annotated[float | None, Option(help="Or the side of the whole grid.")] = None,
    output: Annotated[
        Literal["draw", "mean", "collapsed", "mass", "sources", "halos", "c2ray", "pyc2ray"],
        Option(
            case_sensitive=False,
            help="Grids of drawn counts, mean counts, collapsed fractions or drawn mass; a list of "
            "cells or of halos; or the source lists of C2-Ray or pyC2Ray.",
        ),
    ] = "draw",
    n_box: Annotated[
        int | None, Option(help="C2-Ray's n_box, if its density files do not show it.")
    ] = None,
    seed: Annotated[int, Option(help="Seed of the draws.")] = 0,
    independent: Annotated[
        bool, Option("--independent", help="Draw afresh at each redshift.")
    ] = False,
    mass_unit: Unit = "Msun/h",
    *,
    model: ModelOptions,
    described: FileKeys,
    universe: options.Universe,
    overwrite: options.Overwrite = False,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Fill density grids with the halos that they cannot resolve."""

    def work(progress: Progress) -> "Population":
        from engine.workflows.halos.populate import Request, open_densities, populate_files

        described.require_roles("grid")
        keys, *_ = [described.describe("grid", path) for path in grids]
        densities = open_densities(
            grids,
            {"holds": holds} | keys,
            redshifts=redshift or (),
            cell_size=cell_size,
            box=box,
            h=universe.h,
        )
        recipe = model.recipe(universe, mass_unit, densities.sources)
        request = Request(densities, recipe, output, seed, independent)
        return populate_files(request, out, n_box, progress)

    from biastui.present.halos.tables import population_tables

    perform(
        work,
        population_tables,
        as_json=json,
        overwrite=overwrite,
        threads=threads,
    )
