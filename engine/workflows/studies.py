"""Reading a study file, as whichever kind of study it is."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.formats.source import reading
from engine.study.validation import settings_of
from engine.workflows.halos.schema import HaloSettings, HaloStudy
from engine.workflows.suite.schema import Study, SuiteSettings
from engine.workflows.survey.schema import Survey, SurveySettings

AnyStudy = Study | Survey | HaloStudy

_LARGEST_FILE = 1 << 20  # bytes


def load_study(path: Path, overrides: Mapping[str, object] | None = None) -> AnyStudy:
    """Read and check a study file, or the study.toml in a directory, with some keys overridden."""
    path = path / "study.toml" if path.is_dir() else path
    with reading(path):
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError("is too large to be a study file; give the TOML file")
        try:
            text = path.read_text("utf-8-sig")
        except UnicodeError as error:
            raise InputError(f"is not valid UTF-8 TOML: {error}") from None
        return study_from_text(path, text, overrides)


def study_from_text(path: Path, text: str, overrides: Mapping[str, Any] | None = None) -> AnyStudy:
    """The study that a file at `path` would be if it held this text.

    One that states no `kind` is known by its table, [survey] or [halos], and is otherwise a suite.
    """
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"is not valid UTF-8 TOML: {error}") from None
    except RecursionError:
        raise InputError("nests its lists or tables too deeply to be a study file") from None
    implied = next((name for name in ("survey", "halos") if isinstance(table.get(name), dict)), "")
    kind, keys = str(table.get("kind", implied)).lower(), dict(overrides or {})
    if kind == "halos":
        return HaloStudy(path, settings_of(HaloSettings, keys, table))
    if kind == "survey":
        fit = dict(keys.pop("fit", {}))  # A survey has no [fit], and keeps its seed at the top.
        keys = {"seed": fit.pop("seed", None), "fit": fit} | keys
        return Survey(path, settings_of(SurveySettings, keys, table))
    return Study(path, settings_of(SuiteSettings, keys, table))
