"""Tables in Parquet files, read by pyarrow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.errors import InputError
from engine.formats.metadata.stated_facts import Metadata
from engine.formats.source import optional_module, refusing
from engine.formats.tables.astropy_files import serialised_metadata
from engine.formats.tables.table import Table, array_table

if TYPE_CHECKING:
    import pyarrow.parquet

PARQUET_START = b"PAR1"

_SCHEMAS = ("pandas", "ARROW:schema")  # metadata that only describe the types of the columns


@contextmanager
def _opened(path: Path) -> Iterator["pyarrow.parquet.ParquetFile"]:
    parquet = optional_module("pyarrow.parquet", "Parquet", "formats")
    from pyarrow import ArrowException

    with refusing("is damaged or truncated", ArrowException), parquet.ParquetFile(path) as file:
        yield file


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
            if repeated := [name for name in names if table.column_names.count(name) > 1]:
                raise InputError(f"several columns are named {repeated[0]!r}; rename all but one")
            return [_values(name, table[name]) for name in names]

    with _opened(path) as file:
        if not file.metadata.num_rows:
            raise InputError("holds no rows")
        metadata = _decoded(file.metadata.metadata)
        notes = metadata.pop("table_meta_yaml", None)
        described, stated = serialised_metadata(notes) if notes else ({}, Metadata())
        schema = file.schema_arrow
        shapes = [(each.name, _row_shape(file, each)) for each in schema]
    own = {each.name: _decoded(each.metadata) | described.get(each.name, {}) for each in schema}
    stated += Metadata.of({key: value for key, value in metadata.items() if key not in _SCHEMAS})
    return replace(array_table("Parquet table", shapes, own, fetch), metadata=stated)
