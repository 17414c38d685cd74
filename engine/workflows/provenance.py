"""What a result was made from, so that one that no longer matches its study is known."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from engine.errors import InputError
from engine.formats.detect import locate
from engine.study.file import AnyStudy, Study
from engine.study.store import Store, fingerprint

_PATH_KEYS = ("path", "mask", "parent_mask", "power", "calibration")


def _paths(node: Any, key: str = "") -> Iterator[str]:
    if isinstance(node, dict):
        for name, child in node.items():
            yield from _paths(child, name)
    elif isinstance(node, list):
        for child in node:
            yield from _paths(child, key)
    elif isinstance(node, str) and key in _PATH_KEYS:
        yield node


def provenance(study: AnyStudy) -> dict[str, Any]:
    """The settings, the realisations, and a digest of each input that the store does not track."""
    settings = study.settings.model_dump(exclude={"output", "cluster"}, exclude_defaults=True)
    inputs = {}
    for name in _paths({key: value for key, value in settings.items() if key != "suite"}):
        path = study.resolve(name)
        with suppress(InputError, OSError):
            if found := locate(path / "calibration.json") or locate(path):
                inputs[name] = fingerprint([found])
    if isinstance(study, Study) and (names := study.realisations()):
        inputs["the list of realisations"] = hashlib.sha256(json.dumps(names).encode()).hexdigest()
    return {"settings": json.dumps(settings, sort_keys=True), "inputs": inputs}


def staleness(then: Mapping[str, Any], now: Mapping[str, Any], store: Store) -> str:
    """Why a result with the first provenance is not that of the second. Lost inputs are trusted."""
    if then.get("settings") != now["settings"]:
        return "this result was made with other settings than the study has now"
    for name, digest in now["inputs"].items():
        if then.get("inputs", {}).get(name) != digest:
            return f"{name} has changed since this result was made"
    return "realisations have been measured since this result was made" * store.is_superseded


def save_result(study: AnyStudy, result: Any) -> None:
    """Store a study's result with its provenance."""
    with (store := Store(study.output)).exclusive():
        store.save_result(result, provenance(study))
