"""What a result was made from, so that one that no longer matches its study is known."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engine.errors import InputError
from engine.formats.detect import examine, locate
from engine.formats.numbered_files import FINDER_PART_NAMES, PART_NAME, numbered_like
from engine.formats.source import Role
from engine.keys import Table
from engine.runtime.json_values import Json
from engine.runtime.outputs import changed_since_read, note_inputs
from engine.study.file import natural_order
from engine.study.origins import fingerprint, is_version_1, matches
from engine.study.schema import SourceTable
from engine.study.store import Store
from engine.study.validation import stated_hints
from engine.workflows.halos.schema import HaloStudy
from engine.workflows.studies import AnyStudy
from engine.workflows.suite.schema import Study, SuiteTable

_PATH_KEYS = ("mask", "parent_mask", "veto", "selection", "power", "calibration")
_REALISATIONS = "the list of realisations"
CALIBRATION_FILE = "calibration.json"


def _paths_in(node: object, key: str = "") -> Iterator[tuple[str, SourceTable | str]]:
    """Each source and path in some settings, with its key.

    Those under [suite] are left out, because the store tracks each realisation's files.
    """
    if isinstance(node, SourceTable) or (isinstance(node, str) and key in _PATH_KEYS):
        yield key, node
    elif isinstance(node, list):
        for child in node:
            yield from _paths_in(child, key)
    elif isinstance(node, dict | Table) and not isinstance(node, SuiteTable):
        for name, child in (node if isinstance(node, dict) else vars(node)).items():
            yield from _paths_in(child, name)


def _parts(study: AnyStudy, table: SourceTable, role: Role) -> list[Path]:
    """Every file of a source, beginning with the one that its path leads to."""
    path = study.resolve(table.path)
    if not (found := locate(path, role)):
        return []
    hints = replace(stated_hints(study.settings), **table.description, role=role)
    try:
        files = [*examine(path, hints).files]
    except InputError:  # a table of the sky, or a file that needs what another states
        forms = (PART_NAME, *FINDER_PART_NAMES)
        files = [file for form in forms for file in numbered_like(found, form).values()]
    return [*dict.fromkeys([found, *files])]


def _files(study: AnyStudy, key: str, named: SourceTable | str) -> list[Path]:
    """The files that a path stands for: itself, a calibration in it, its mocks, or its parts."""
    if isinstance(named, str):
        path = study.resolve(named)
        return [*filter(Path.is_file, [path, path / CALIBRATION_FILE])]
    if "{id" in named.path:
        names = sorted(study.ids_of(named), key=natural_order)
        return [*filter(None, (locate(study.file_of(named, name)) for name in names))]
    if key in ("matter", "source"):
        return _parts(study, named, "matter")
    return _parts(study, named, "halos" if isinstance(study, HaloStudy) else "tracer")


def input_files(study: AnyStudy) -> dict[str, list[Path]]:
    """The files that still exist of each path in a study, other than a suite's realisations.

    They are noted as inputs, so that the running job cannot replace them.
    """
    inputs = {}
    for key, named in _paths_in(study.settings):
        with suppress(InputError, OSError):
            if files := _files(study, key, named):
                note_inputs(*files)
                inputs[named if isinstance(named, str) else named.path] = files
    return inputs


def _settings(study: AnyStudy) -> str:
    """The settings that are not defaults, less those that cannot change the result."""
    settings = replace(study.settings, output=None).changed()
    settings.pop("cluster", None)
    return json.dumps(settings, sort_keys=True)


def _realisations(study: AnyStudy) -> str | None:
    """A digest of the names of a suite's realisations, or None if there are none."""
    names = study.realisations() if isinstance(study, Study) else []
    return hashlib.sha256(json.dumps(names).encode()).hexdigest() if names else None


def provenance(study: AnyStudy) -> dict[str, Json]:
    """The settings, the realisations, and a digest of each input that the store does not track.

    An input that has changed since this job read it gets a digest that nothing matches.
    """
    inputs = {
        name: "changed" if changed_since_read(*files) else fingerprint(files)
        for name, files in input_files(study).items()
    }
    if listed := _realisations(study):
        inputs[_REALISATIONS] = listed
    return {"settings": _settings(study), "inputs": inputs}


def staleness(then: Mapping[str, Json], study: AnyStudy) -> str:
    """Why a result that was stored with the provenance `then` is out of date, or "" if it is not.

    An input that has since been deleted is taken to be unchanged.
    """
    if then.get("settings") != _settings(study):
        return "this result was made with other settings than the study has now"
    digests = then.get("inputs", {})
    for name, files in input_files(study).items():
        digest = digests.get(name, "")
        if "{id" in name and not digest:  # version 1 kept no digest of mocks, or of further parts
            continue
        with suppress(OSError):
            if not matches(digest, files[:1] if is_version_1(digest) else files):
                return f"{name} has changed since this result was made"
    if _realisations(study) not in (None, digests.get(_REALISATIONS)):
        return f"{_REALISATIONS} has changed since this result was made"
    if Store(study.output).is_superseded:
        return "realisations have been measured since this result was made"
    return ""
