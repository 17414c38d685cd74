"""Tables in FITS, ECSV and VOTable files, and the notes that astropy keeps beside any table."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.errors import InputError
from engine.formats.metadata.stated_facts import Metadata
from engine.formats.metadata.units import quantity_of
from engine.formats.source import refusing
from engine.formats.tables.table import Table, array_table

if TYPE_CHECKING:
    import astropy.io.fits
    import astropy.table

FITS_START = b"SIMPLE  "

_SERIALISED = re.compile(r"--BEGIN-ASTROPY-SERIALIZED-COLUMNS--\n(.*)\n--END-ASTROPY\S*", re.S)


def _with_quantities(value: object) -> object:
    """YAML's contents, with each of astropy's quantities written as a number and a unit."""
    if isinstance(value, dict) and isinstance(value.get("unit"), dict) and "value" in value:
        return f"{value['value']} {value['unit'].get('unit')}"
    return value


def serialised_metadata(text: str) -> tuple[dict[str, dict[str, object]], Metadata]:
    """Each column's attributes, and what the table's own state, from astropy's YAML."""
    import yaml

    errors = (yaml.YAMLError, LookupError, TypeError, AttributeError)
    with refusing("astropy's description of its columns is damaged", *errors):
        header = yaml.load(text, yaml.BaseLoader)  # which makes only text, lists and dictionaries
        columns = {column["name"]: column for column in header["datatype"]}
        meta = header.get("meta", [])
        entries = meta if isinstance(meta, list) else [meta]
        stated = {key: _with_quantities(each) for entry in entries for key, each in entry.items()}
    stated.pop("__serialized_columns__", None)
    return columns, Metadata.of(stated)


@contextmanager
def fits_table(path: Path, name: str | None = None) -> Iterator["astropy.io.fits.BinTableHDU"]:
    """The table of this name in a FITS file, or else its first."""
    from astropy.io import fits

    with warnings.catch_warnings(action="ignore"), fits.open(path) as file:
        tables = [each for each in file if isinstance(each, fits.BinTableHDU | fits.TableHDU)]
        if not tables:
            raise InputError("is a FITS file with no table in it")
        table = next((each for each in tables if not name or each.name == name.upper()), None)
        if table is None:
            names = ", ".join(each.name for each in tables if each.name) or "none has a name"
            raise InputError(f"has no table {name!r} ({names}); correct `dataset` (--dataset)")
        with refusing("is truncated", TypeError, ValueError):
            table.data  # noqa: B018
        yield table


def _keywords(header: "astropy.io.fits.Header") -> Iterator[tuple[str, object]]:
    """A FITS header's values, each with any unit that its comment gives."""
    from astropy.io.fits import VerifyError

    for card in header.cards:
        try:
            value, comment = card.value, card.comment
        except VerifyError:
            continue
        bracketed = re.search(r"\[(.*?)\]|\bin (.*)", comment)
        unit = (bracketed[1] or bracketed[2] or "") if bracketed else comment
        if card.keyword != "COMMENT" and not re.fullmatch(r"T[A-Z]+\d+", card.keyword):
            measured = isinstance(value, int | float) and quantity_of(unit)
            yield card.keyword, f"{value} {unit}" if measured else value


def open_fits(path: Path, name: str | None) -> Table:
    """A FITS table, with what its header and the file's first state."""
    from astropy.io import fits

    with fits_table(path, name) as table:
        headers = (table.header, fits.getheader(path))
        comments = "\n".join(str(line) for each in headers for line in each.get("COMMENT", ()))
        stated = Metadata.of(*map(_keywords, headers))
        own = {
            each.name: {"unit": each.unit, "description": table.header.get(f"TCOMM{place}")}
            for place, each in enumerate(table.columns, 1)
        }
        # A unit that FITS cannot spell, such as one with h, is kept among the comments.
        if match := _SERIALISED.search(comments):
            described, meta = serialised_metadata(match[1].replace("\\\n", ""))
            own = {key: each | described.get(key, {}) for key, each in own.items()}
            stated += meta
        shapes = [(key, table.data.dtype[key].shape) for key in own]

    def fetch(names: Sequence[str]) -> list[np.ndarray]:
        with fits_table(path, name) as table:
            return [np.array(table.data[key]) for key in names]

    opened = array_table("FITS table", shapes, own, fetch)
    return replace(opened, metadata=stated, header=_SERIALISED.sub("", comments))


def _read_ecsv(path: Path) -> tuple["astropy.table.Table", Metadata]:
    from astropy import units
    from astropy.table import Table as AstropyTable

    known = (
        units.Unit("littleh", parse_strict="silent") in units.get_current_unit_registry().all_units
    )
    with units.add_enabled_units([] if known else [units.def_unit("littleh")]):
        table = AstropyTable.read(path, format="ascii.ecsv")
    return table, Metadata.of(table.meta)


def _read_votable(path: Path) -> tuple["astropy.table.Table", Metadata]:
    from astropy.io import votable

    document = votable.parse(path)
    first = document.get_first_table()
    holders = (first, *document.resources, document)
    stated = [
        (each.name, f"{each.value} {each.unit or ''}")
        for holder in holders
        for each in (*holder.params, *holder.infos)
    ]
    stated += [("description", holder.description) for holder in holders]
    return first.to_table(), Metadata.of(stated)


def open_with_astropy(path: Path, name: str) -> Table:
    """A table that astropy reads whole. Its format's `name` is "ECSV table" or "VOTable"."""
    damage = refusing(f"is not a whole {name}", ValueError, LookupError)
    with damage, warnings.catch_warnings(action="ignore"):
        table, stated = _read_votable(path) if name == "VOTable" else _read_ecsv(path)

    def values(key: str) -> np.ndarray:
        column = np.ma.asarray(table[key])
        return np.ma.filled(column.astype(float), np.nan) if column.dtype.kind in "fiu" else column

    def described(key: str) -> dict[str, object]:
        info = table[key].info
        return {"unit": str(info.unit or ""), "description": info.description, "meta": info.meta}

    own = {key: described(key) for key in table.colnames}
    shapes = [(key, table[key].shape[1:]) for key in own]
    opened = array_table(name, shapes, own, lambda keys: [np.asarray(values(key)) for key in keys])
    return replace(opened, metadata=stated)
