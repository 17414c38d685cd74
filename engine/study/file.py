"""Reading a study file, and finding its realisations."""

import difflib
import glob
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from engine.errors import InputError, concerning
from engine.runtime.outputs import note_inputs
from engine.study import schema, survey_schema
from engine.study.halos_schema import HaloSettings, HalosTable
from engine.study.schema import SourceTable, StudyTable, SuiteSettings
from engine.study.survey_schema import SurveySettings

_ID = re.compile(r"\{id(?::(0\d)d)?\}")
_SNAPSHOT_ENDING = r"(?:\.\d+)?(?:\.hdf5|\.h5)?"
_LARGEST_FILE = 1 << 20
_SHARED: dict[str, type[BaseModel]] = {
    "[cosmology]": schema.CosmologyTable,
    "a source's table": SourceTable,
}
_TABLES: dict[type[BaseModel], dict[str, type[BaseModel]]] = {
    SuiteSettings: {
        "[cluster]": schema.ClusterTable,
        **_SHARED,
        "": SuiteSettings,
        "[suite]": schema.SuiteTable,
        "[fit]": schema.FitTable,
    },
    HaloSettings: {**_SHARED, "": HaloSettings, "[halos]": HalosTable},
    SurveySettings: {
        **_SHARED,
        "": SurveySettings,
        "[survey]": survey_schema.SurveyTable,
        "[survey.mocks]": survey_schema.MocksTable,
        "[matter]": survey_schema.MatterTable,
    },
}


Settings = TypeVar("Settings", bound=StudyTable, covariant=True)


@dataclass(frozen=True)
class StudyFile(Generic[Settings]):
    """A study file's settings, and where it is."""

    path: Path
    settings: Settings

    def resolve(self, path: str) -> Path:
        """A path in the study, which is relative to it."""
        return self.path.parent / Path(path).expanduser()

    @property
    def output(self) -> Path:
        """The directory of results."""
        return self.resolve(self.settings.output or f"{self.path.stem}-results")

    @property
    def power(self) -> Path | None:
        """The table of the linear spectrum, if one is given."""
        path = self.settings.power or self.settings.cosmology.power
        return self.resolve(path) if path else None

    def file_of(self, source: SourceTable, realisation: str) -> Path:
        """A source's path for one realisation."""

        def spelled(field: re.Match[str]) -> str:
            return realisation.zfill(int(field[1] or 0))

        return self.resolve(_ID.sub(spelled, source.path))

    def ids_of(self, source: SourceTable) -> set[str]:
        """The values of {id} for which a source has a file."""
        pattern = str(Path(source.path).expanduser())
        pieces, widths = _ID.split(pattern)[::2], _ID.findall(pattern)
        padded = any(widths)
        # An id that ends a snapshot's name stops at the dot before the part number.
        first = r"0*(\d+)" if padded else r"([^/.][^/]*?)" if pieces[-1] else r"([^/.]+)"
        fields = [first, *[r"0*\1" if padded else r"\1"] * (len(widths) - 1), _SNAPSHOT_ENDING]
        form = re.compile("".join(re.escape(a) + b for a, b in zip(pieces, fields, strict=True)))
        names = glob.glob("*".join(map(glob.escape, pieces)) + "*", root_dir=self.path.parent)  # noqa: PTH207
        return {match[1] for name in names if (match := form.fullmatch(name))}


class Study(StudyFile[SuiteSettings]):
    """A study of a simulation suite."""

    def realisations(self) -> list[str]:
        """Those listed, or else every id that any source has a file for, in natural order."""
        suite = self.settings.suite
        if not _ID.search(suite.matter.path):
            return ["0"]
        if suite.realisations:
            return list(dict.fromkeys(map(str, suite.realisations)))
        found = {name for source in suite.sources.values() for name in self.ids_of(source)}
        return sorted(found, key=natural_order)


class Survey(StudyFile[SurveySettings]):
    """A study of counts in cells."""


class HaloStudy(StudyFile[HaloSettings]):
    """A study of halos in cubic cells."""


AnyStudy = Study | Survey | HaloStudy


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts 2 before 10."""
    return [(int(piece) if piece.isdecimal() else -1, piece) for piece in re.split(r"(\d+)", name)]


def _as_toml(value: Any) -> Any:
    """Tuples, arrays and paths as the lists and strings that TOML would give."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, tuple | list):
        return [_as_toml(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def _overridden(table: Any, overrides: Mapping[str, Any]) -> Any:
    """The table with each override that is not None put in, table by table."""
    if not isinstance(table, dict):
        return table
    changes = {
        key: _overridden(table.get(key, {}), value)
        if isinstance(value, Mapping)
        else _as_toml(value)
        for key, value in overrides.items()
        if value is not None
    }
    return table | {key: value for key, value in changes.items() if value != {}}


def load_study(path: Path, overrides: Mapping[str, Any] | None = None) -> AnyStudy:
    """Read and check a study file, or the study.toml in a directory, with some keys overridden."""
    path = path / "study.toml" if path.is_dir() else path
    note_inputs(path)
    with concerning(path):
        try:
            if path.stat().st_size > _LARGEST_FILE:
                raise InputError("is too large to be a study file; give the TOML file")
            text = path.read_text("utf-8-sig")
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None
        except UnicodeError as error:
            raise InputError(f"is not valid UTF-8 TOML: {error}") from None
        return study_from_text(path, text, overrides)


def study_from_text(path: Path, text: str, overrides: Mapping[str, Any] | None = None) -> AnyStudy:
    """The study that a file at `path` would be if it held this text."""
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"is not valid UTF-8 TOML: {error}") from None
    except RecursionError:
        raise InputError("nests its lists or tables too deeply to be a study file") from None
    implied = next((name for name in ("survey", "halos") if isinstance(table.get(name), dict)), "")
    kind = str(table.get("kind", implied)).lower()
    if kind == "halos":
        return HaloStudy(path, settings_of(HaloSettings, table, overrides or {}))
    if kind == "survey":
        keys = dict(overrides or {})
        fit = dict(keys.pop("fit", {}))  # a survey has no [fit], and keeps its seed at the top
        keys = {"seed": fit.pop("seed", None), "fit": fit} | keys
        return Survey(path, settings_of(SurveySettings, table, keys))
    return Study(path, settings_of(SuiteSettings, table, overrides or {}))


def settings_of(
    kind: type[Settings], table: dict[str, Any], overrides: Mapping[str, Any]
) -> Settings:
    """Check a study's table, with each override that is not None put in."""
    try:
        return kind.model_validate(_overridden(table, overrides))
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(_explain(faults[0], _TABLES[kind])) from None


def settings_of_source(keys: Mapping[str, Any]) -> dict[str, Any]:
    """Check the keys of a source's table, other than its path, and fill in the defaults."""
    try:
        table = SourceTable.model_validate(
            {"path": "-"} | {k: _as_toml(v) for k, v in keys.items()}
        )
    except ValidationError as error:
        raise InputError(_explain(error.errors()[0], {"": SourceTable})) from None
    return table.model_dump(exclude={"path"})


def _explain(fault: Any, tables: Mapping[str, type[BaseModel]]) -> str:
    place = [part for part in fault["loc"] if isinstance(part, str) and "[" not in part]
    key = ".".join(place)
    if fault["type"] == "missing":
        return f"`{key}` is missing"
    if fault["type"] != "extra_forbidden":
        reason = fault["msg"].removeprefix("Value error, ")
        return f"`{key}` = {fault['input']!r}: {reason[0].lower()}{reason[1:]}" if key else reason
    homes = {name: title for title, table in tables.items() for name in table.model_fields}
    if place[-1] in homes:
        home = homes[place[-1]]
        return (
            f"unknown key `{key}`; it belongs {f'in {home}' if home else 'above the first table'}"
        )
    close = difflib.get_close_matches(place[-1].lower(), homes, 1)
    return f"unknown key `{key}`" + (f"; did you mean `{close[0]}`?" if close else "")
