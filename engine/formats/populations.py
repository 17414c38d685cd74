"""The files that grids filled with halos are written to. docs/halos.md describes each."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from engine.cosmology.parameters import Cosmology
from engine.data import Halos
from engine.errors import InputError
from engine.excursion_set.filling import Slab
from engine.excursion_set.mass_bins import MassBin
from engine.formats.meshes import source_lists
from engine.formats.meshes.densities import Densities
from engine.formats.meshes.grids import GridWriter, hdf5_grids, npy_grids
from engine.formats.meshes.raw import sized_header
from engine.runtime.atomic import replacing, write_text
from engine.runtime.outputs import require_writable

Output = Literal["draw", "mean", "collapsed", "mass", "sources", "halos", "c2ray", "pyc2ray"]

GRIDS: tuple[Output, ...] = ("draw", "mean", "collapsed", "mass")

Writer = Callable[[int, Iterator[Slab]], None]
"""Stores all the slabs of the redshift with this index."""

_NAMES = {  # of the outputs that have a file for each redshift
    "halos": "{z}-halos.hdf5",
    "c2ray": "{z}-coarsest_wsubgrid_sources.dat",
    "pyc2ray": "{z}-coarsest_wsubgrid_sources.hdf5",
}
_MASSES = "masses_in_Msun_over_h"


@dataclass(frozen=True, kw_only=True)
class Contents:
    """What is to be written: an `output` for the grids `densities`, in `bins` at each redshift.

    `model` is what every HDF5 file records of the cosmology and the model.
    """

    output: Output
    densities: Densities
    bins: list[list[MassBin]]
    cosmology: Cosmology
    model: Mapping[str, object]
    seed: int

    @property
    def names(self) -> list[str]:
        """The names of the bins, which are the same at every redshift."""
        return [each.name for each in self.bins[0]]

    @property
    def shape(self) -> tuple[int, ...]:
        """(redshifts, bins, n, n, n), the shape of an output that is one of `GRIDS`."""
        side = self.densities.side
        return len(self.bins), len(self.names), side, side, side

    @property
    def dtype(self) -> type:
        """The type of the values of an output that is one of `GRIDS`."""
        return np.uint32 if self.output == "draw" else np.float32

    @property
    def attributes(self) -> dict[str, object]:
        """What every HDF5 file records."""
        return {
            **self.model,
            "holds": self.output,
            "cell_size": self.densities.cell_size,
            "BoxSize": self.densities.box,
            "length_unit": "Mpc/h",
            "mass_unit": "Msun/h",
            "seed": self.seed,
            "bins": self.names,
        }

    def epoch_attributes(self, index: int) -> dict[str, object]:
        """What an HDF5 file records of the redshift with this index."""
        limits = [[each.low, each.high] for each in self.bins[index]]
        return {"redshift": self.densities.redshifts[index], _MASSES: limits}


@dataclass(frozen=True)
class Destination:
    """The function that stores slabs, the files that it makes, and any notes on them."""

    write: Writer
    files: list[Path]
    notes: list[str] = field(default_factory=list)


@contextmanager
def writing_population(out: Path, contents: Contents, n_box: int | None) -> Iterator[Destination]:
    """Check that the files may be written, and open them for the block.

    Where each redshift has a file, `out` is their directory, or a name with {z} for the redshift.
    C2-Ray's masses are in units of the box's over `n_box`^3.
    """
    output = contents.output
    if n_box is not None and (output != "c2ray" or n_box < 1):
        raise InputError("`n_box` (--n-box) is a positive number, for the output c2ray alone")
    if output not in _NAMES:
        if "{z}" in out.name:
            raise InputError(f"{out}: one file holds {output} at all redshifts; drop {{z}}")
        require_writable(out, kind="population")
        with _grids(out, contents) if output in GRIDS else _source_list(out, contents) as write:
            yield Destination(write, [out])
        return
    pattern = _pattern(out, output)
    files = [
        pattern.with_name(pattern.name.replace("{z}", f"{z:.3f}"))
        for z in contents.densities.redshifts
    ]
    if len(set(files)) < len(files):
        raise InputError("files are named for their redshifts, so these must differ by 0.001")
    listings = [pattern.with_name("redshift_sources.txt")] if output == "pyc2ray" else []
    require_writable(*files, *listings, kind="population")
    if output == "c2ray":
        yield _c2ray_lists(files, contents, n_box)
    else:
        yield Destination(partial(_write_catalogue, files, contents), files + listings)
    for path in listings:
        write_text(path, _redshift_list(pattern), "population")


def _pattern(out: Path, output: Output) -> Path:
    """The name of each redshift's file, with {z} in it."""
    if "{z}" in out.name:
        if output == "pyc2ray" and out.suffix != ".hdf5":
            raise InputError(f"{out}: pyC2Ray knows this format by the ending .hdf5, so use that")
        return out
    named_as_file = out.suffix.lower() in (".dat", ".txt", ".h5", ".hdf5", ".npy")
    if out.is_file() or (named_as_file and not out.is_dir()):
        raise InputError(
            f"{out}: each redshift gets a file, so name a directory, or put {{z}} in the name, as "
            f"in {_NAMES[output]}"
        )
    return out / _NAMES[output]


def _redshift_list(pattern: Path) -> str:
    """A number and a redshift for each file of this pattern, from this job or an earlier one."""
    named = re.compile(r"(\d+\.\d{3})".join(map(re.escape, pattern.name.split("{z}"))))
    found = [match[1] for path in pattern.parent.iterdir() if (match := named.fullmatch(path.name))]
    return "".join(f"{n} {z}\n" for n, z in enumerate(sorted(found, key=float, reverse=True)))


@contextmanager
def _grids(path: Path, contents: Contents) -> Iterator[Writer]:
    """One .npy array, or one HDF5 file with a group for each redshift."""
    opening: AbstractContextManager[GridWriter]
    if path.suffix == ".npy":
        opening = npy_grids(path, contents.shape, contents.dtype)
    else:
        densities, attributes = contents.densities, contents.attributes
        groups = {
            f"z={z:g}": contents.epoch_attributes(i) for i, z in enumerate(densities.redshifts)
        }
        if all(bins == contents.bins[0] for bins in contents.bins):
            attributes = {_MASSES: contents.epoch_attributes(0)[_MASSES]} | attributes
        opening = hdf5_grids(
            path, groups, contents.names, densities.side, contents.dtype, attributes
        )
    with opening as store:

        def write(index: int, slabs: Iterator[Slab]) -> None:
            for slab in slabs:
                store(index, slab.planes, slab.values)

        yield write


@contextmanager
def _source_list(path: Path, contents: Contents) -> Iterator[Writer]:
    """One text table, with a row for each redshift and cell that holds halos."""
    densities, labels = contents.densities, [name.replace(" ", "_") for name in contents.names]
    headings = " ".join(f"{kind}_{name}" for kind in "NM" for name in labels)
    form = " %d" * (3 + len(labels)) + " %.6e" * len(labels) + "\n"
    with replacing(path, "population") as draft, draft.open("w") as file:
        file.write(
            f"# Cells of {densities.cell_size:g} comoving Mpc/h, numbered from 0; masses in "
            f"Msun/h\n# redshift i j k {headings}\n"
        )

        def write(index: int, slabs: Iterator[Slab]) -> None:
            for slab in slabs:
                rows = np.hstack(slab.halos.occupied(densities.side))
                source_lists.write_rows(file, f"{densities.redshifts[index]:g}{form}", rows)

        yield write


def _write_catalogue(
    files: list[Path], contents: Contents, index: int, slabs: Iterator[Slab]
) -> None:
    """Write every halo of one redshift as HDF5, and for pyC2Ray each cell's total as well."""
    side = contents.densities.side

    def part(slab: Slab) -> tuple[Iterator[Halos], np.ndarray, np.ndarray]:
        cells, _, masses = slab.halos.occupied(side)
        return slab.halos.catalogue(side), cells, masses.sum(axis=1) / contents.cosmology.h

    attributes = contents.epoch_attributes(index) | contents.attributes
    by_cell = contents.output == "pyc2ray"
    source_lists.write_catalogue(files[index], map(part, slabs), attributes, by_cell=by_cell)


def _c2ray_lists(files: list[Path], contents: Contents, n_box: int | None) -> Destination:
    """C2-Ray's text lists, with a note on their unit of mass."""
    densities, bins = contents.densities, contents.bins[0]
    if len(bins) > 2:
        raise InputError(
            f"C2-Ray's lists have one or two mass bins, and not {len(bins)}; give two or three "
            "mass edges, or a calibration of so many"
        )
    fine = n_box or _implied_n_box(densities)
    unit = contents.cosmology.mean_density * (densities.box / fine) ** 3
    heavy_first = np.argsort([-each.low for each in bins])

    def write(index: int, slabs: Iterator[Slab]) -> None:
        parts = (
            (cells, np.pad(masses[:, heavy_first] / unit, [(0, 0), (0, 2 - len(bins))]))
            for cells, _, masses in (slab.halos.occupied(densities.side) for slab in slabs)
        )
        source_lists.write_c2ray(files[index], parts)

    origin = "" if n_box else ", as the density's mean implies"
    note = f"Masses are in grid masses of {unit:.5g} Msun/h, for n_box = {fine}{origin}."
    return Destination(write, files, [note])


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
