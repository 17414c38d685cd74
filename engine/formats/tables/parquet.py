"""Tables in Parquet files, read by pyarrow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.errors import InputError
from engine.formats.metadata.stated_facts import Metadata
from engine.formats.source import optional_module
from engine.formats.tables.astropy_files import serialised_metadata
from engine.formats.tables.table import Array, Table, array_table

if TYPE_CHECKING:
    import pyarrow.parquet

PARQUET_START = b"PAR1"


@contextmanager
def _opened(path: Path) -> Iterator["pyarrow.parquet.ParquetFile"]:
    parquet = optional_module("pyarrow.parquet", "Parquet", "formats")
    from pyarrow import ArrowException

    try:
        with parquet.ParquetFile(path) as file:
            yield file
    except ArrowException as error:
        cause = " ".join(str(error).split())[:160]
        raise InputError(f"is damaged or truncated ({cause}); copy it again") from None


def _decoded(metadata: dict[bytes, bytes] | None) -> dict[str, str]:
    pairs = (metadata or {}).items()
    return {key.decode(errors="replace"): value.decode(errors="replace") for key, value in pairs}


def _values(name: str, column: "pyarrow.ChunkedArray") -> np.ndarray:
    """A column as (rows,), or one of lists as (rows, length). A null becomes NaN."""
    column = column.combine_chunks()
    if not column.type.num_fields:
        return column.to_numpy(zero_copy_only=False)
    if column.null_count or len(column.value_lengths().unique()) > 1:
        raise InputError(f"the lists in its column {name} differ in length; mend those rows")
    return column.flatten().to_numpy(zero_copy_only=False).reshape(len(column), -1)


def _row_shape(file: "pyarrow.parquet.ParquetFile", field: "pyarrow.Field") -> tuple[int, ...]:
    """The shape of one row of a column. A list's length may not be in the schema."""
    if not field.type.num_fields:
        return ()
    first = next(file.iter_batches(1, columns=[field.name]))[0][0].as_py()
    return (len(first) if isinstance(first, list) else 0,)


def open_parquet(path: Path) -> Table:
    """A table, with what its own metadata and its columns' state, or astropy's or pandas' notes."""

    def fetch(names: Sequence[str]) -> list[np.ndarray]:
        with _opened(path) as file:
            table = file.read(list(names))
            return [_values(name, table[name]) for name in names]

    with _opened(path) as file:
        if not file.metadata.num_rows:
            raise InputError("holds no rows")
        metadata = _decoded(file.metadata.metadata)
        notes = metadata.pop("table_meta_yaml", None)
        described, stated = serialised_metadata(notes) if notes else ({}, Metadata())
        arrays = []
        for each in file.schema_arrow:
            attributes = _decoded(each.metadata) | described.get(each.name, {})
            arrays.append(Array.of(each.name, _row_shape(file, each), attributes))
    own = {key: value for key, value in metadata.items() if key not in ("pandas", "ARROW:schema")}
    return array_table("Parquet table", arrays, fetch, stated + Metadata.of(own))
