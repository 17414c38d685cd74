"""The files that populated grids are written to. docs/halos.md describes each."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from engine.data import Halos
from engine.errors import InputError
from engine.excursion_set.abundance import MeasuredFunction
from engine.formats.meshes import source_lists
from engine.formats.meshes.grids import GridWriter, hdf5_grids, npy_grids
from engine.formats.meshes.raw import sized_header
from engine.runtime.atomic import replacing, write_text
from engine.runtime.outputs import require_writable
from engine.runtime.parallel import Progress, silent
from engine.workflows.halos.density import Densities
from engine.workflows.halos.populate import GRIDS, Population, Request, Slab, Writer, populate

_NAMES = {  # of the outputs that have a file for each redshift
    "halos": "{z}-halos.hdf5",
    "c2ray": "{z}-coarsest_wsubgrid_sources.dat",
    "pyc2ray": "{z}-coarsest_wsubgrid_sources.hdf5",
}
_MASSES = "masses_in_Msun_over_h"


def populate_files(
    request: Request, out: Path, n_box: int | None = None, progress: Progress = silent
) -> Population:
    """Populate the grids into `out`, and for C2-Ray in masses of the box's over `n_box`^3.

    Where each redshift has a file, `out` is their directory, or a name with {z} for the redshift.
    """
    if n_box is not None and (request.output != "c2ray" or n_box < 1):
        raise InputError("`n_box` (--n-box) is a positive number, for the output c2ray alone")
    if request.output not in _NAMES:
        if "{z}" in out.name:
            raise InputError(f"{out}: one file holds {request.output} at all redshifts; drop {{z}}")
        require_writable(out, kind="population")
        with (_grids if request.output in GRIDS else _source_list)(out, request) as write:
            return replace(populate(request, write, progress), out=out, files=[out])
    pattern = _pattern(out, request)
    files = [
        pattern.with_name(pattern.name.replace("{z}", f"{z:.3f}"))
        for z in request.densities.redshifts
    ]
    if len(set(files)) < len(files):
        raise InputError("files are named for their redshifts, so these must differ by 0.001")
    listings = [pattern.with_name("redshift_sources.txt")] if request.output == "pyc2ray" else []
    require_writable(*files, *listings, kind="population")
    notes = []
    if request.output == "c2ray":
        write, note = _c2ray_lists(files, request, n_box)
        notes.append(note)
    else:
        write = _catalogues(files, request)
    result = populate(request, write, progress)
    for path in listings:
        write_text(path, _redshift_list(pattern), "population")
    return replace(result, out=out, files=files + listings, warnings=result.warnings + notes)


def _pattern(out: Path, request: Request) -> Path:
    """The name of each redshift's file, with {z} in it."""
    if "{z}" in out.name:
        if request.output == "pyc2ray" and out.suffix != ".hdf5":
            raise InputError(f"{out}: pyC2Ray knows this format by the ending .hdf5, so use that")
        return out
    if out.is_file() or (
        out.suffix.lower() in (".dat", ".txt", ".h5", ".hdf5", ".npy") and not out.is_dir()
    ):
        raise InputError(
            f"{out}: each redshift gets a file, so name a directory, or put {{z}} in the name, as "
            f"in {_NAMES[request.output]}"
        )
    return out / _NAMES[request.output]


def _redshift_list(pattern: Path) -> str:
    """A number and a redshift for each file of this pattern, from this job or an earlier one."""
    named = re.compile(r"(\d+\.\d{3})".join(map(re.escape, pattern.name.split("{z}"))))
    found = [match[1] for path in pattern.parent.iterdir() if (match := named.fullmatch(path.name))]
    return "".join(f"{n} {z}\n" for n, z in enumerate(sorted(found, key=float, reverse=True)))


def _attributes(request: Request) -> dict[str, object]:
    """What every HDF5 file records: the model, and the cosmology that it was computed in."""
    recipe, densities = request.recipe, request.densities
    function = recipe.abundance(densities.redshifts[0], densities.cell_size).mass_function
    recorded: dict[str, object] = {
        **asdict(recipe.cosmology),
        "linear_spectrum": recipe.spectrum_origin,
        "mass_function": "table" if isinstance(function, MeasuredFunction) else function,
        "calibrated": recipe.calibration is not None,
        "holds": request.output,
        "cell_size": densities.cell_size,
        "BoxSize": densities.cell_size * densities.side,
        "length_unit": "Mpc/h",
        "mass_unit": "Msun/h",
        "seed": request.seed,
        "bins": request.names,
    }
    if recipe.spectrum_origin != "CAMB" and not recipe.cosmology.m_nu:
        recorded["sigma8"] = recipe.power.sigma8
    return recorded


def _epoch_attributes(request: Request, index: int) -> dict[str, object]:
    bins = [request.models[index][wanted].masses for wanted in request.wanted]
    limits = [[each.low, each.high] for each in bins]
    return {"redshift": request.densities.redshifts[index], _MASSES: limits}


@contextmanager
def _grids(path: Path, request: Request) -> Iterator[Writer]:
    opening: AbstractContextManager[GridWriter]
    if path.suffix == ".npy":
        opening = npy_grids(path, request.shape, request.kind)
    else:
        groups = {
            f"z={z:g}": _epoch_attributes(request, index)
            for index, z in enumerate(request.densities.redshifts)
        }
        first, *others = (own[_MASSES] for own in groups.values())
        fixed = {_MASSES: first} if all(limits == first for limits in others) else {}
        attributes, side = fixed | _attributes(request), request.densities.side
        opening = hdf5_grids(path, groups, request.names, side, request.kind, attributes)
    with opening as store:

        def write(index: int, slabs: Iterator[Slab]) -> None:
            for slab in slabs:
                store(index, slab.planes, slab.values)

        yield write


def _occupied(slab: Slab, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells (N, 3) that hold wanted halos, and their counts and masses (N, bins), Msun/h."""
    counts = slab.values[slab.halos.wanted]
    occupied = np.flatnonzero(counts.any(axis=0))
    cells = np.unravel_index(slab.halos.first_cell + occupied, (side,) * 3)
    return np.transpose(cells), counts[:, occupied].T, slab.halos.totals[:, occupied].T


@contextmanager
def _source_list(path: Path, request: Request) -> Iterator[Writer]:
    """One text table, with a row for each redshift and cell that holds halos."""
    densities, labels = request.densities, [name.replace(" ", "_") for name in request.names]
    headings = " ".join(f"{kind}_{name}" for kind in "NM" for name in labels)
    form = " %d" * (3 + len(labels)) + " %.6e" * len(labels) + "\n"
    with replacing(path, "population") as draft, draft.open("w") as file:
        file.write(
            f"# Cells of {densities.cell_size:g} comoving Mpc/h, numbered from 0; masses in "
            f"Msun/h\n# redshift i j k {headings}\n"
        )

        def write(index: int, slabs: Iterator[Slab]) -> None:
            for slab in slabs:
                rows = np.hstack(_occupied(slab, densities.side))
                source_lists.write_rows(file, f"{densities.redshifts[index]:g}{form}", rows)

        yield write


def _catalogues(files: list[Path], request: Request) -> Writer:
    side, h = request.densities.side, request.recipe.cosmology.h

    def part(slab: Slab) -> tuple[Iterator[Halos], np.ndarray, np.ndarray]:
        cells, _, masses = _occupied(slab, side)
        return slab.halos.catalogue(side), cells, masses.sum(axis=1) / h

    def write(index: int, slabs: Iterator[Slab]) -> None:
        attributes = _epoch_attributes(request, index) | _attributes(request)
        by_cell = request.output == "pyc2ray"
        source_lists.write_catalogue(files[index], map(part, slabs), attributes, by_cell=by_cell)

    return write


def _c2ray_lists(files: list[Path], request: Request, n_box: int | None) -> tuple[Writer, str]:
    """The writer of C2-Ray's lists, and a note on their unit of mass."""
    densities = request.densities
    if len(request.wanted) > 2:
        raise InputError(
            f"C2-Ray's lists have one or two mass bins, and not {len(request.wanted)}; give two or "
            "three mass edges, or a calibration of so many"
        )
    fine = n_box or _implied_n_box(densities)
    unit = (
        request.recipe.cosmology.mean_density * (densities.cell_size * densities.side / fine) ** 3
    )
    heavy_first = np.argsort([-request.models[0][i].masses.low for i in request.wanted])

    def write(index: int, slabs: Iterator[Slab]) -> None:
        parts = (
            (cells, np.pad(masses[:, heavy_first] / unit, [(0, 0), (0, 2 - len(heavy_first))]))
            for cells, _, masses in (_occupied(slab, densities.side) for slab in slabs)
        )
        source_lists.write_c2ray(files[index], parts)

    origin = "" if n_box else ", as the density's mean implies"
    return write, f"Masses are in grid masses of {unit:.5g} Msun/h, for n_box = {fine}{origin}."


def _implied_n_box(densities: Densities) -> int:
    """C2-Ray's own density files are in grid masses, so that their mean is (n_box/side)^3."""
    distinct, sources = densities.distinct, densities.sources
    are_its_own = len(sources) == len(distinct) and all(sized_header(s.files[0]) for s in sources)
    if are_its_own and distinct[0].holds == "density":
        implied = densities.side * np.cbrt([each.stored_mean for each in distinct])
        if (abs(implied - np.rint(implied[0])) < 0.05).all() and implied[0] > densities.side - 1:
            return round(implied[0])
    raise InputError(
        "C2-Ray's unit of mass is the box's over n_box^3, and the grid does not show it; give "
        "`n_box` (--n-box) as it stands in C2-Ray's nbody module, or nbox_fine in tools21cm"
    )
