"""The files that grids filled with halos are written to. docs/halos.md describes each.

They are grids in .npy or HDF5, a table of cells, catalogues, and the source lists of the
radiative-transfer codes C2-Ray and pyC2Ray.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, TextIO

import numpy as np

from engine.cosmology.parameters import Cosmology
from engine.errors import InputError
from engine.excursion_set.filling import Slab
from engine.excursion_set.mass_bins import MassBin
from engine.formats.hdf5 import Dataset, Group
from engine.formats.meshes.densities import Densities
from engine.formats.meshes.raw import sized_header
from engine.runtime.atomic import replacing, replacing_hdf5, write_text
from engine.runtime.outputs import require_writable

Output = Literal["draw", "mean", "collapsed", "mass", "sources", "halos", "c2ray", "pyc2ray"]

GRIDS: tuple[Output, ...] = ("draw", "mean", "collapsed", "mass")

Epochs = Iterable[Iterator[Slab]]
"""The slabs of each redshift in turn. They are filled as they are asked for."""

_NAMES = {  # of the outputs that have a file for each redshift
    "halos": "{z}-halos.hdf5",
    "c2ray": "{z}-coarsest_wsubgrid_sources.dat",
    "pyc2ray": "{z}-coarsest_wsubgrid_sources.hdf5",
}
_MASSES = "masses_in_Msun_over_h"
_REDSHIFT_LIST = "redshift_sources.txt"
_ROWS_AT_ONCE = 10_000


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
    """The function that stores every slab, the files that it makes, and any notes on them."""

    write: Callable[[Epochs], None]
    files: list[Path]
    notes: list[str] = field(default_factory=list)


def destination_of(out: Path, contents: Contents, n_box: int | None) -> Destination:
    """Choose the files and their writer, and check that they may be written.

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
        as_grids = _write_npy if out.suffix == ".npy" else _write_hdf5
        write = as_grids if output in GRIDS else _write_cell_list
        return Destination(partial(write, out, contents), [out])
    pattern = _pattern(out, output)
    files = [
        pattern.with_name(pattern.name.replace("{z}", f"{z:.3f}"))
        for z in contents.densities.redshifts
    ]
    if len(set(files)) < len(files):
        raise InputError("files are named for their redshifts, so these must differ by 0.001")
    listings = [pattern.with_name(_REDSHIFT_LIST)] if output == "pyc2ray" else []
    require_writable(*files, *listings, kind="population")
    if output == "c2ray":
        if len(contents.names) > 2:
            raise InputError(
                f"C2-Ray's lists have one or two mass bins, and not {len(contents.names)}; give "
                "two or three mass edges, or a calibration of so many"
            )
        unit, note = _grid_mass(contents, n_box)
        return Destination(partial(_write_c2ray, files, contents, unit), files, [note])
    return Destination(partial(_write_catalogues, files, pattern, contents), files + listings)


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


def _write_npy(path: Path, contents: Contents, epochs: Epochs) -> None:
    """One array of the shape (redshifts, bins, n, n, n)."""
    _, bins, side, *_ = shape = contents.shape
    header = {"descr": np.dtype(contents.dtype).str, "fortran_order": False, "shape": shape}
    with replacing(path, "population") as draft, draft.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        origin = file.tell()
        for index, slabs in enumerate(epochs):
            for slab in slabs:
                for grid, row in enumerate(slab.values, index * bins):
                    file.seek(origin + (grid * side + slab.planes.start) * side**2 * row.itemsize)
                    file.write(row.data)


def _write_hdf5(path: Path, contents: Contents, epochs: Epochs) -> None:
    """A group for each redshift, with a dataset for each bin."""
    cube = contents.shape[2:]
    with replacing_hdf5(path, "population") as file:
        if all(bins == contents.bins[0] for bins in contents.bins):
            file.attrs[_MASSES] = contents.epoch_attributes(0)[_MASSES]
        file.attrs.update(contents.attributes)
        grids = []
        for index, redshift in enumerate(contents.densities.redshifts):
            group = file.create_group(f"z={redshift:g}")
            group.attrs.update(contents.epoch_attributes(index))
            grids.append([group.create_dataset(n, cube, contents.dtype) for n in contents.names])
        for datasets, slabs in zip(grids, epochs, strict=True):
            for slab in slabs:
                for dataset, row in zip(datasets, slab.values, strict=True):
                    dataset[slab.planes] = row.reshape(-1, *cube[1:])


def _write_cell_list(path: Path, contents: Contents, epochs: Epochs) -> None:
    """One text table, with a row for each redshift and cell that holds halos."""
    densities, labels = contents.densities, [name.replace(" ", "_") for name in contents.names]
    headings = " ".join(f"{kind}_{name}" for kind in "NM" for name in labels)
    form = " %d" * (3 + len(labels)) + " %.6e" * len(labels) + "\n"
    with replacing(path, "population") as draft, draft.open("w") as file:
        file.write(
            f"# Cells of {densities.cell_size:g} comoving Mpc/h, numbered from 0; masses in "
            f"Msun/h\n# redshift i j k {headings}\n"
        )
        for redshift, slabs in zip(densities.redshifts, epochs, strict=True):
            for slab in slabs:
                rows = np.hstack(slab.halos.occupied(densities.side))
                _write_rows(file, f"{redshift:g}{form}", rows)


def _write_catalogues(files: list[Path], pattern: Path, contents: Contents, epochs: Epochs) -> None:
    """HDF5 with each halo's `pos` and `mass`, which pyC2Ray's C2Ray_fstar divides by the file's h.

    The output pyc2ray adds each occupied cell and its mass in Msun, under the names that pyC2Ray's
    C2Ray_CubeP3M reads, and a list of the redshifts.
    """
    side, for_pyc2ray = contents.densities.side, contents.output == "pyc2ray"
    for index, slabs in enumerate(epochs):
        with replacing_hdf5(files[index], "population") as file:
            file.attrs.update(contents.epoch_attributes(index) | contents.attributes)
            positions = _column(file, "pos", np.float32, "Mpc/h", 3)
            masses = _column(file, "mass", np.float32, "Msun/h")
            if for_pyc2ray:
                cells = _column(file, "sources_positions", np.int32, "cells, from 0", 3)
                totals = _column(file, "sources_mass", np.float64, "Msun")
            for slab in slabs:
                for halos in slab.halos.catalogue(side):
                    _append(positions, halos.positions)
                    _append(masses, halos.masses)
                if for_pyc2ray:
                    occupied, _, by_bin = slab.halos.occupied(side)
                    _append(cells, occupied)
                    _append(totals, by_bin.sum(axis=1) / contents.cosmology.h)
    if for_pyc2ray:
        write_text(pattern.with_name(_REDSHIFT_LIST), _redshift_list(pattern), "population")


def _write_c2ray(files: list[Path], contents: Contents, unit: float, epochs: Epochs) -> None:
    """C2-Ray's text lists, with masses in a `unit` of so many Msun/h.

    A file gives the number of rows, and then `i j k heavy light` with cells numbered from 1. A
    blank line follows each row: Fortran skips it, and tools21cm reads only every second line.
    """
    heavy_first = np.argsort([-each.low for each in contents.bins[0]])
    for path, slabs in zip(files, epochs, strict=True):
        with replacing(path, "population") as draft, draft.open("w", newline="\n") as file:
            count = 0
            file.write(f"{count:12d}\n")
            for slab in slabs:
                cells, _, masses = slab.halos.occupied(contents.densities.side)
                both = np.pad(masses[:, heavy_first] / unit, [(0, 0), (0, 2 - len(heavy_first))])
                _write_rows(file, "%d %d %d %.6e %.6e\n\n", np.hstack([cells + 1, both]))
                count += len(cells)
            file.seek(0)
            file.write(f"{count:12d}")


def _grid_mass(contents: Contents, n_box: int | None) -> tuple[float, str]:
    """C2-Ray's unit of mass in Msun/h, which is the box's over n_box^3, and a note that says so."""
    fine = n_box or _implied_n_box(contents.densities)
    unit = contents.cosmology.mean_density * (contents.densities.box / fine) ** 3
    origin = "" if n_box else ", as the density's mean implies"
    return unit, f"Masses are in grid masses of {unit:.5g} Msun/h, for n_box = {fine}{origin}."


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


def _write_rows(file: TextIO, form: str, rows: np.ndarray) -> None:
    """Write each of (N, columns) numbers in a %-format, several times faster than np.savetxt."""
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        block = rows[start : start + _ROWS_AT_ONCE]
        file.write(form * len(block) % tuple(block.ravel().tolist()))


def _column(file: Group, name: str, kind: type, unit: str, *row: int) -> Dataset:
    dataset = file.create_dataset(name, (0, *row), kind, maxshape=(None, *row), chunks=(8192, *row))
    dataset.attrs["unit"] = unit
    return dataset


def _append(dataset: Dataset, rows: np.ndarray) -> None:
    start = len(dataset)
    dataset.resize(start + len(rows), axis=0)
    dataset[start:] = rows.astype(dataset.dtype)
