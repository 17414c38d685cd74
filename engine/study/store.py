"""The result store: one small HDF5 file for each realisation. docs/results.md gives the layout."""

import json
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import h5py
import numpy as np

from engine.cosmology.parameters import FLAT_LCDM, conflicting
from engine.data import Modes
from engine.errors import InputError
from engine.field.sphere import sphere_of
from engine.renormalisation.measurement import Measurement, Tracer
from engine.renormalisation.slices import LARGEST_RADIUS, StoredFields
from engine.runtime.atomic import exclusive, write_text
from engine.runtime.checksums import checked_hdf5, checksum_of, put_array, put_attributes
from engine.runtime.json_values import plain, revived
from engine.runtime.outputs import protecting, require_writable, was_written
from engine.spectrum import Spectra
from engine.study.origins import Origin

FORMAT_VERSION = 2
_RESULT_KEYS = {"format_version", "biastui", "provenance"}
_DAMAGE = (OSError, ValueError, TypeError, LookupError, AttributeError, RuntimeError)


@dataclass(frozen=True)
class Record:
    """A measurement, with the settings that made it and the origin of each source.

    `cosmology` holds the parameters that the inputs stated.
    """

    measurement: Measurement
    settings: dict[str, Any]
    origins: dict[str, Origin]
    cosmology: dict[str, float]

    def under(self, settings: dict[str, Any]) -> Measurement | None:
        """The measurement, less any cutoffs that are not wanted, if it answers these settings."""
        spectra, cutoffs = self.measurement.spectra, settings["cutoffs"]
        if self.settings | {"cutoffs": cutoffs} != settings or not set(cutoffs) <= set(spectra):
            return None
        return replace(self.measurement, spectra={cutoff: spectra[cutoff] for cutoff in cutoffs})

    def expands_as(self, stated: dict[str, float]) -> bool:
        """Whether it allowed for the dark energy, curvature and neutrinos that its files state.

        Version 1 read none of them.
        """
        now = {name: stated.get(name, usual) for name, usual in FLAT_LCDM.items()}
        return not conflicting(now, FLAT_LCDM | self.cosmology, 1e-3)


def require_intact(result: dict[str, Any]) -> None:
    """Refuse a stored result that does not fit its checksum. Version 1 has none."""
    rest = {key: item for key, item in result.items() if key not in ("format_version", "checksum")}
    sealed = "checksum" in result or result.get("format_version") != 1
    if sealed and result.get("checksum") != checksum_of(rest):
        raise InputError("is damaged, or was edited; run the study again")


@dataclass(frozen=True)
class Store:
    """A study's directory of results."""

    directory: Path

    @property
    def result_path(self) -> Path:
        """The JSON of the last fit."""
        return self.directory / "result.json"

    @property
    def realisations_path(self) -> Path:
        """The directory of the realisations' files."""
        return self.directory / "realisations"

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
        path, each = self.path_of(realisation), record.measurement
        description = {
            "box": each.box,
            "redshift": each.redshift,
            "tracers": plain(each.tracers),
            "gaussian_initial": each.gaussian_initial,
            "notes": each.notes,
            "theta_over_delta": each.theta_over_delta,
            "initial_redshift": each.initial_redshift,
            "matter_noise": each.matter_noise,
            "mass_definition": each.mass_definition,
            "cosmology": record.cosmology,
        }
        with self._mending(path), checked_hdf5(path, "store") as file:
            put_attributes(
                file,
                format_version=FORMAT_VERSION,
                biastui=version("biastui"),
                settings=json.dumps(record.settings),
                inputs=json.dumps(plain(record.origins)),
                description=json.dumps(description),
            )
            put_array(file, "signature", each.signature)
            if fields:
                _write_fields(file.create_group("fields"), fields)
            for cutoff, spectra in each.spectra.items():
                group = file.create_group(f"cutoffs/{cutoff!r}")
                put_attributes(group, fields=json.dumps(spectra.names))
                rows, columns = np.triu_indices(len(spectra.names))
                put_array(group, "k", spectra.k)
                put_array(group, "modes", spectra.modes)
                put_array(group, "power", spectra.power[:, rows, columns])

    def load(self, realisation: str) -> Record | None:
        """One realisation, or None if its file is missing or damaged."""
        path = self.path_of(realisation)
        try:
            with h5py.File(path, "r", locking=False) as file:
                if file.attrs["format_version"] <= FORMAT_VERSION:
                    return _record(file)
        except _DAMAGE:
            return None
        raise InputError(
            f"{path}: was written by a newer biastui; upgrade, or set another `output`"
        )

    def load_fields(self, realisation: str) -> StoredFields | None:
        """A realisation's long modes, if they are stored and whole."""
        try:
            with h5py.File(self.path_of(realisation), "r", locking=False) as file:
                group, stated = file["fields"], json.loads(file.attrs["description"])
                radius = group.attrs["radius"]
                theta = group["theta"][()] if "theta" in group else None
                tracers = zip(stated["tracers"], group["tracers"][()], strict=True)
                return StoredFields(
                    realisation,
                    stated["box"],
                    Modes(radius, group["delta"][()], theta),
                    {tracer["name"]: Modes(radius, modes) for tracer, modes in tracers},
                )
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


def _write_fields(group: Any, fields: StoredFields) -> None:
    group.attrs["radius"] = radius = min(fields.matter.radius, LARGEST_RADIUS)
    count = len(sphere_of(radius))
    tracers = [each.delta[:count] for each in fields.tracers.values()]
    put_array(group, "tracers", np.array(tracers, "c8"))
    for name, values in (("delta", fields.matter.delta), ("theta", fields.matter.theta)):
        if values is not None:
            put_array(group, name, values[:count])


def _record(file: Any) -> Record:
    stated = json.loads(file.attrs["description"])
    spectra = {float(cutoff): _spectra(group) for cutoff, group in file["cutoffs"].items()}
    measurement = Measurement(
        stated["box"],
        stated["redshift"],
        dict(sorted(spectra.items())),
        tuple(revived(Tracer, tracer) for tracer in stated["tracers"]),
        stated["gaussian_initial"],
        file["signature"][()],
        tuple(stated["notes"]),
        stated["theta_over_delta"],
        stated["initial_redshift"],
        stated["matter_noise"],
        stated.get("mass_definition"),
    )
    settings = json.loads(file.attrs["settings"])
    inputs = json.loads(file.attrs["inputs"])
    origins = {key: Origin(**inputs[key]) for key, _ in settings["sources"]}
    return Record(measurement, settings, origins, stated["cosmology"])


def _spectra(group: Any) -> Spectra:
    names, k = tuple(json.loads(group.attrs["fields"])), group["k"][()]
    rows, columns = np.triu_indices(len(names))
    power = np.empty((len(k), len(names), len(names)))
    power[:, rows, columns] = power[:, columns, rows] = group["power"][()]
    return Spectra(names, k, np.stack([k, k], axis=1), group["modes"][()], power)
