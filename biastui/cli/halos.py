"""`biastui halos`."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from biastui.cli import options
from biastui.cli.declared import Given, options_of
from biastui.cli.file_keys import MATTER_KEYS, TABLE_KEYS, FileKeys, Files
from biastui.cli.running import Answer, computing, writing
from engine.choices import MassFunction
from engine.errors import InputError
from engine.keys import Key, one_of
from engine.runtime.parallel import Progress
from engine.workflows.halos.schema import HaloSettings, HaloStudy, ModelKeys

if TYPE_CHECKING:
    from engine.formats.source import Source
    from engine.workflows.halos.recipe import HaloRecipe

Unit = Annotated[
    Literal["Msun/h", "Msun"], Option(case_sensitive=False, help="Of the masses in these options.")
]


class GivenModel(Given):
    """The model of the halos."""

    def recipe(
        self, universe: options.GivenCosmology, mass_unit: str, sources: Sequence["Source"] = ()
    ) -> "HaloRecipe":
        """The model that these options stand for, in the cosmology that any files state."""
        from engine.formats.source import agreed_cosmology
        from engine.workflows.halos.recipe import recipe_for
        from engine.workflows.linear_theory import present_day_theory

        theory = present_day_theory(agreed_cosmology(universe.parameters, sources), universe.power)
        return recipe_for(theory, mass_unit=mass_unit, **self.stated)


# These take more than a study's keys of the same names: temperatures, and a table's file.
_NAMED = {
    "mass_edges": Key(
        "A bin's edge: a mass, inf, or a virial temperature, as 1e4K. Repeatable.",
        "--mass-edge",
        list[str],
    ),
    "mass_function": Key(
        f"{one_of(MassFunction, 'sheth-tormen')}, or a table.", "--mass-function", str
    ),
    "calibration": Key("A calibration from `halos measure`.", "--calibration", Path),
}
Model = Annotated[GivenModel, _NAMED | options_of(ModelKeys)]


@computing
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
    model: Model,
    universe: options.Universe,
) -> Answer:
    """The model's abundance of halos in cells of given overdensity."""
    from biastui.present.halos.tables import prediction_tables
    from engine.workflows.halos.predict import predict_halos

    cells = {"masses": mass or (), "deltas": delta or (), "linear_deltas": linear_delta or ()}
    result = predict_halos(model.recipe(universe, mass_unit), cell_size, redshift, **cells)
    return Answer(result, prediction_tables(result))


@writing
def measure(
    matter: Annotated[Path, Argument(help="A snapshot or a mesh.")],
    halos: Annotated[
        Path, Argument(help="A table of halos or, with --counts, meshes of counts in cubes.")
    ],
    settings: Annotated[Given, options_of(HaloSettings, but=["power"])],
    mass_unit: Unit = "Msun/h",
    counts: Annotated[
        list[str] | None,
        Option(
            help="The dataset of counts for each mass bin in turn, or - if the file is one mesh."
        ),
    ] = None,
    save: Annotated[Path | None, Option(help="Write the calibration here.")] = None,
    *,
    keys: Files,
    universe: options.Universe,
    progress: Progress,
) -> Answer:
    """Measure halo counts against the density, score the models, and calibrate one."""
    from biastui.present.halos.tables import measurement_tables
    from engine.runtime.outputs import note_inputs, require_writable
    from engine.study.validation import settings_of
    from engine.workflows.halos.study import measure_study_halos

    keys.require_roles("matter", "halos")
    stated = settings.stated | universe.study_keys
    stated["mass_unit"] = mass_unit
    stated["halos"] = {"matter": keys.source("matter", matter, MATTER_KEYS)}
    if counts:
        edges = stated.pop("mass_edges", [])
        stated["halos"]["counts"] = _count_tables(halos, counts, edges, keys)
    else:
        own = [name for name in TABLE_KEYS if name != "mass_unit"]  # That is of the edges here.
        stated["halos"]["catalogue"] = keys.source("halos", halos, own)
    if save:
        note_inputs(matter, halos)
        require_writable(save, kind="calibration")
    study = HaloStudy(Path("the options"), settings_of(HaloSettings, stated))
    result = measure_study_halos(study, progress)
    if save:
        result.calibration.save(save)
    return Answer(result, measurement_tables(result))


def _count_tables(
    path: Path, datasets: list[str], edges: list[float], keys: FileKeys
) -> dict[str, dict[str, object]]:
    """A study's [halos.counts], for one file with a mesh for each mass bin."""
    from engine.tracers.samples import mass_label

    if len(datasets) + 1 != len(edges):
        raise InputError(
            "give one more --mass-edge than --counts, so that each mesh has its masses"
        )
    source = keys.source("halos", path, ["order"])
    return {
        mass_label(*masses): source | {"dataset": None if name == "-" else name, "masses": masses}
        for name, masses in zip(datasets, pairwise(edges), strict=True)
    }


@writing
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
    model: Model,
    keys: Files,
    universe: options.Universe,
    progress: Progress,
) -> Answer:
    """Fill density grids with the halos that they cannot resolve."""
    from biastui.present.halos.tables import population_tables
    from engine.workflows.halos.populate import Request, open_densities, populate_files

    keys.require_roles("grid")
    described, *_ = [keys.describe("grid", path) for path in grids]
    densities = open_densities(
        grids,
        {"holds": holds} | described,
        redshifts=redshift or (),
        cell_size=cell_size,
        box=box,
        h=universe.parameters.get("h"),
    )
    recipe = model.recipe(universe, mass_unit, densities.sources)
    request = Request(densities, recipe, output, seed, independent)
    result = populate_files(request, out, n_box, progress)
    return Answer(result, population_tables(result))
