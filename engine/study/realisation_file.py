"""The layout of one realisation's HDF5 file. docs/results.md describes it."""

import json
from dataclasses import dataclass, replace
from typing import Any

import h5py
import numpy as np

from engine.cosmology.parameters import FLAT_LCDM, conflicting
from engine.data import Modes
from engine.field.sphere import sphere_of
from engine.operators.lagrangian import WEIGHTS
from engine.operators.slices import LARGEST_RADIUS, StoredFields
from engine.renormalisation.field_equations import COLUMNS, ROWS, FieldSums
from engine.renormalisation.measurement import Measurement, Tracer, tracer_field
from engine.runtime.checksums import put_array, put_attributes
from engine.runtime.json_values import plain, revived
from engine.spectrum import Spectra
from engine.study.origins import Origin

# The attributes of a measurement that are stored as JSON. Its arrays and tracers are stored apart.
_DESCRIBED = (
    "box",
    "redshift",
    "gaussian_initial",
    "notes",
    "theta_over_delta",
    "initial_redshift",
    "matter_noise",
    "mass_definition",
    "operators",
)
_SUMS = ("products", "moments", "means")
# What files that do not state these were measured with.
_FORMERLY = {"mass_definition": None, "operators": ["delta", "k2_delta", "delta2", "s2", "gamma3"]}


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


def write_record(file: h5py.File, record: Record) -> None:
    """Put a record in an empty file."""
    measurement = record.measurement
    description = {name: vars(measurement)[name] for name in _DESCRIBED}
    description |= {"tracers": plain(measurement.tracers), "cosmology": record.cosmology}
    put_attributes(
        file,
        settings=json.dumps(record.settings),
        inputs=json.dumps(plain(record.origins)),
        description=json.dumps(description),
    )
    put_array(file, "signature", measurement.signature)
    for cutoff, spectra in measurement.spectra.items():
        _write_spectra(file.create_group(f"cutoffs/{cutoff!r}"), spectra)
    _write_spectra(file.create_group("long"), measurement.long)
    for cutoff, sums in measurement.field.items():
        group = file.create_group(f"field/{cutoff!r}")
        layout = {"rows": ROWS, "columns": COLUMNS, "weights": list(WEIGHTS)}
        put_attributes(group, layout=json.dumps(layout), stated_growth=int(sums.stated_growth))
        for name in _SUMS:
            put_array(group, name, vars(sums)[name])
        _write_spectra(group, sums.spectra)


def read_record(file: h5py.File) -> Record:
    """The record in a file of any version so far."""
    stated = _FORMERLY | json.loads(file.attrs["description"])
    stated |= {name: tuple(stated[name]) for name in ("notes", "operators")}
    spectra = {float(cutoff): _read_spectra(group) for cutoff, group in file["cutoffs"].items()}
    tracers = tuple(revived(Tracer, tracer) for tracer in stated["tracers"])
    # A file from before the regression has the same spectra, up to its largest cutoff.
    long = _read_spectra(file["long"]) if "long" in file else spectra[max(spectra)]
    field = (
        {float(cutoff): _read_sums(group) for cutoff, group in file["field"].items()}
        if "field" in file
        else {}
    )
    measurement = Measurement(
        spectra=dict(sorted(spectra.items())),
        long=long.among(["delta", *(tracer_field(each.name) for each in tracers)]),
        field=dict(sorted(field.items())),
        tracers=tracers,
        signature=file["signature"][()],
        **{name: stated[name] for name in _DESCRIBED},
    )
    settings, inputs = (json.loads(file.attrs[name]) for name in ("settings", "inputs"))
    origins = {key: Origin(**inputs[key]) for key, _ in settings["sources"]}
    return Record(measurement, settings, origins, stated["cosmology"])


def _read_sums(group: h5py.Group) -> FieldSums:
    arrays = {name: group[name][()] for name in _SUMS}
    stated_growth = bool(group.attrs["stated_growth"])
    return FieldSums(**arrays, spectra=_read_spectra(group), stated_growth=stated_growth)


def _write_spectra(group: h5py.Group, spectra: Spectra) -> None:
    put_attributes(group, fields=json.dumps(spectra.names))
    rows, columns = np.triu_indices(len(spectra.names))
    put_array(group, "k", spectra.k)
    put_array(group, "modes", spectra.modes)
    put_array(group, "power", spectra.power[:, rows, columns])


def _read_spectra(group: h5py.Group) -> Spectra:
    names, k = tuple(json.loads(group.attrs["fields"])), group["k"][()]
    rows, columns = np.triu_indices(len(names))
    power = np.empty((len(k), len(names), len(names)))
    power[:, rows, columns] = power[:, columns, rows] = group["power"][()]
    return Spectra(names, k, np.stack([k, k], axis=1), group["modes"][()], power)


def write_fields(file: h5py.File, fields: StoredFields) -> None:
    """Add the long modes of the matter and the tracers."""
    group = file.create_group("fields")
    group.attrs["radius"] = radius = min(fields.matter.radius, LARGEST_RADIUS)
    count = len(sphere_of(radius))
    tracers = [each.delta[:count] for each in fields.tracers.values()]
    put_array(group, "tracers", np.array(tracers, "c8"))
    for name, values in (("delta", fields.matter.delta), ("theta", fields.matter.theta)):
        if values is not None:
            put_array(group, name, values[:count])


def read_fields(file: h5py.File, realisation: str) -> StoredFields:
    """The long modes in a file that has them."""
    group, stated = file["fields"], json.loads(file.attrs["description"])
    radius = group.attrs["radius"]
    theta = group["theta"][()] if "theta" in group else None
    tracers = zip(stated["tracers"], group["tracers"][()], strict=True)
    return StoredFields(
        realisation=realisation,
        box=stated["box"],
        matter=Modes(radius, group["delta"][()], theta),
        tracers={tracer["name"]: Modes(radius, modes) for tracer, modes in tracers},
    )
