"""Opening any table, by how its file starts."""

from pathlib import Path

from engine.formats.hdf5 import is_hdf5
from engine.formats.tables import text
from engine.formats.tables.astropy_files import FITS_START, open_fits, open_with_astropy
from engine.formats.tables.hdf5_files import open_hdf5_table
from engine.formats.tables.numpy_files import NPY_START, open_npy, open_npz
from engine.formats.tables.parquet import PARQUET_START, open_parquet
from engine.formats.tables.table import Table

_ASTROPY_FORMATS = {b"# %ECSV": "ECSV table", b"<?xml": "VOTable", b"<VOTABLE": "VOTable"}


def open_table(path: Path, least: int, dataset: str | None = None) -> Table:
    """Any table. In text, rows start at the first line with `least` numbers."""
    with text.open_file(path, "rb") as file:
        start = file.read(32)
    if start.startswith(FITS_START):
        return open_fits(path, dataset)
    if is_hdf5(path, start):
        return open_hdf5_table(path, least, dataset)
    if start.startswith(NPY_START):
        return open_npy(path, least)
    if start.startswith(PARQUET_START):
        return open_parquet(path)
    if path.suffix == ".npz":
        return open_npz(path, least)
    for signature, name in _ASTROPY_FORMATS.items():
        if start.startswith(signature):
            return open_with_astropy(path, name)
    layout = text.layout_of(path, least)
    return Table(
        format="text table",
        width=layout.width,
        headings=list(layout.headings()),
        read=layout.read,
        header="\n".join(layout.header),
        first_row=layout.first_row,
        opening=layout.opening,
    )
