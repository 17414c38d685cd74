"""The result store: one small HDF5 file for each realisation. docs/results.md gives the layout."""

import json
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import h5py

from engine.errors import InputError
from engine.operators.slices import StoredFields
from engine.runtime.atomic import exclusive, write_text
from engine.runtime.checksums import checked_hdf5, checksum_of, put_attributes
from engine.runtime.json_values import plain, revived
from engine.runtime.outputs import protecting, require_writable, was_written
from engine.study.realisation_file import (
    Record,
    read_fields,
    read_record,
    write_fields,
    write_record,
)

FORMAT_VERSION = 2
_RESULT_KEYS = {"format_version", "biastui", "provenance"}
_DAMAGE = (OSError, ValueError, TypeError, LookupError, AttributeError, RuntimeError)


def require_intact(result: dict[str, Any]) -> None:
    """Refuse a stored result that does not fit its checksum. Version 1 has none."""
    rest = {key: item for key, item in result.items() if key not in ("format_version", "checksum")}
    sealed = "checksum" in result or result.get("format_version") != 1
    if sealed and result.get("checksum") != checksum_of(rest):
        raise InputError("is damaged, or was edited; run the study again")


@dataclass(frozen=True)
class Store:
    """A study's directory of results. A measurement is known by its `output` and realisation.

    `output` names one snapshot of each box. It is empty in a study that has only one.
    """

    directory: Path
    output: str = ""

    @property
    def result_path(self) -> Path:
        """The JSON of the last fit."""
        return self.directory / "result.json"

    @property
    def realisations_path(self) -> Path:
        """The directory of the realisations' files, at this output."""
        folder = self.directory / "realisations"
        return folder / f"output-{quote(self.output, safe='')}" if self.output else folder

    def path_of(self, realisation: str) -> Path:
        """One realisation's file."""
        return self.realisations_path / f"{quote(realisation, safe='')}.hdf5"

    def realisations(self) -> list[str]:
        """Those that have a file."""
        return [unquote(path.stem) for path in self.realisations_path.glob("[!.]*.hdf5")]

    def exclusive(self) -> AbstractContextManager[None]:
        """Be the only run writing here, though shards may be adding realisations."""
        return exclusive(self.directory, "realisations")

    def require_writable(self, *paths: Path) -> None:
        """Refuse if any of these files of the store is there, and is an input or another's."""
        for path in paths:
            with self._mending(path):
                require_writable(path, kind="store")

    def _mending(self, path: Path) -> AbstractContextManager[None]:
        """Let a file be replaced that was ours, though damage may have left no sign of it."""
        was_ours = self.directory.name.endswith("-results") or was_written(path, "store")
        return protecting(overwrite=was_ours and not _is_anothers(path))

    @property
    def _superseded_path(self) -> Path:
        return self.directory / ".superseded"

    @property
    def is_superseded(self) -> bool:
        """Whether a realisation has been stored since the last fit was."""
        return self._superseded_path.exists()

    def save_result(self, result: Any, provenance: dict[str, Any]) -> None:
        """Replace the stored fit."""
        stated = {"biastui": version("biastui"), **plain(result), "provenance": provenance}
        seal = {"checksum": checksum_of(stated)}
        text = json.dumps({"format_version": FORMAT_VERSION} | stated | seal)
        with self._mending(self.result_path):
            write_text(self.result_path, text, "store")
        self._superseded_path.unlink(missing_ok=True)

    def load_result(self, kind: type) -> tuple[Any, dict[str, Any]]:
        """The stored fit, without its chains, and its provenance."""
        try:
            stated = json.loads(self.result_path.read_bytes())
            if stated["format_version"] <= FORMAT_VERSION:
                require_intact(stated)
                return revived(kind, stated), dict(stated.get("provenance", {}))
        except _DAMAGE:
            raise InputError(
                "is damaged, or of another kind of study; run the study again"
            ) from None
        raise InputError("was written by a newer biastui; upgrade to read it")

    def save(self, realisation: str, record: Record, fields: StoredFields | None = None) -> None:
        """Replace one realisation's file in one step."""
        self.require_writable(self.path_of(realisation))
        if self.result_path.exists():
            self._superseded_path.touch()
        self.rewrite(realisation, record, fields)

    def rewrite(self, realisation: str, record: Record, fields: StoredFields | None) -> None:
        """As `save`, but the stored fit stands, since the spectra are those that it was made of."""
        path = self.path_of(realisation)
        with self._mending(path), checked_hdf5(path, "store") as file:
            put_attributes(file, format_version=FORMAT_VERSION, biastui=version("biastui"))
            write_record(file, record)
            if fields:
                write_fields(file, fields)

    def load(self, realisation: str) -> Record | None:
        """One realisation, or None if its file is missing or damaged."""
        path = self.path_of(realisation)
        try:
            with h5py.File(path, "r", locking=False) as file:
                if file.attrs["format_version"] <= FORMAT_VERSION:
                    return read_record(file)
        except _DAMAGE:
            return None
        raise InputError(
            f"{path}: was written by a newer biastui; upgrade, or set another `output`"
        )

    def load_fields(self, realisation: str) -> StoredFields | None:
        """A realisation's long modes, if they are stored and whole."""
        try:
            with h5py.File(self.path_of(realisation), "r", locking=False) as file:
                return read_fields(file, realisation)
        except _DAMAGE:
            return None


def _is_anothers(path: Path) -> bool:
    """Whether a file is sound JSON or HDF5 without the keys that ours have."""
    try:
        if path.suffix == ".json":
            keys = json.loads(path.read_bytes())
            return not (isinstance(keys, dict) and len(keys.keys() & _RESULT_KEYS) > 1)
        with h5py.File(path, "r", locking=False) as file:
            return "biastui" not in file.attrs and "cutoffs" not in file
    except _DAMAGE:
        return False
