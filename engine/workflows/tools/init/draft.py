"""What the user has stated, and the study that is written from it, for either kind of study."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from engine.formats.source import Hints
from engine.study.validation import hints_of
from engine.study.writing import toml_line


@dataclass(frozen=True)
class Draft:
    """A study that was written, its realisations, and the bytes that measuring one takes."""

    study: Path
    kind: str
    realisations: list[str]
    memory: float | None
    text: str
    warnings: list[str]


@dataclass(frozen=True)
class Statements:
    """What the user has stated.

    `hints` go to every file that they suit, and `own` holds keys for the file of one role alone.
    `power` is the path of a linear spectrum's table.
    """

    hints: Hints
    cosmology: Mapping[str, object]
    power: str | Path | None
    own: Mapping[str, Mapping[str, object]]

    def hints_for(self, role: str) -> Hints:
        """All that has been said of a role's file."""
        own = hints_of(self.own.get(role, {}))
        return replace(self.hints, **{key: getattr(own, key) for key in self.own.get(role, ())})

    def table(self, role: str, path: str, keys: Sequence[str]) -> dict[str, object] | str:
        """A source's table, with its own keys and those of `keys` that were stated."""
        changed = self.hints_for(role).changed()
        stated = {key: changed[key] for key in (*keys, *self.own.get(role, ())) if key in changed}
        return {"path": path, **stated} if stated else path

    def lines(self, study: Path) -> list[str]:
        """The study's top-level keys."""
        top = {
            "box": self.hints.box,
            "redshift": self.hints.redshift,
            "power": self.power and relative_to_study(str(self.power), study),
            "cosmology": self.cosmology or None,
        }
        return [toml_line(key, value) for key, value in top.items() if value is not None]


def relative_to_study(pattern: str, study: Path) -> str:
    """A pattern as the study must spell it: with {id} for *, and from the study's directory."""
    pattern = str(Path(pattern).expanduser()).replace("*", "{id}")
    if Path(pattern).is_absolute():
        return pattern
    return os.path.relpath(Path.cwd() / pattern, study.parent.resolve())
