"""The keys of a study's source table, as the options of every command that reads files."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from biastui.cli.declared import Given, options_of
from engine.errors import InputError
from engine.formats.keys import EVERY_KEY, SourceKeys, keys_describing, require_roles
from engine.keys import Key

# Of a matter file and a catalogue, the matter takes all that could describe a mesh.
TABLE_KEYS = tuple(name for name in keys_describing("halos") if name not in keys_describing("mesh"))
MATTER_KEYS = tuple(name for name in EVERY_KEY if name not in TABLE_KEYS)

_KEYS = options_of(SourceKeys)
_TRUTHS = {"true": True, "false": False}
_READERS: dict[object, tuple[Any, str]] = {  # how text becomes each type, and what it must spell
    int: (int, "whole numbers"),
    float: (float, "a number"),
    bool: (lambda text: _TRUTHS[text.lower()], "true or false"),
    list[int]: (lambda text: [int(each) for each in text.split(",")], "whole numbers"),
}


def _takes_one_value(name: str) -> bool:
    """Whether an option gives one value. It may then be repeated, with a value for each file."""
    return name in _KEYS and _KEYS[name].typed not in (bool, list[int])


class FileKeys(Given):
    """What a user says of the files that a command reads.

    The command calls `describe` or `source` for each file. `described` remembers the role of each
    path and the options that it takes, for the command's advice.
    """

    def __init__(self, declared: Mapping[str, Key], typed: Mapping[str, Any]) -> None:
        super().__init__(declared, typed)
        self.described: dict[str, tuple[str, Collection[str]]] = {}

    def plain(self, takes: Collection[str] = EVERY_KEY, place: int = -1) -> dict[str, Any]:
        """The plain options among `takes`. Of one that was repeated, the value at `place`."""
        found = {}
        for name, typed in self.typed.items():
            if name in takes and not _takes_one_value(name):
                found[name] = typed
            elif name in takes and (text := typed[min(place, len(typed) - 1)]):
                found[name] = self._value(name, text)
        return found

    def describe(
        self, role: str, path: Path | str, takes: Collection[str] = EVERY_KEY, place: int = -1
    ) -> dict[str, Any]:
        """The keys of one file: the plain options that it `takes`, and any --key for its role."""
        self.described[str(path)] = role, takes
        return self.plain(takes, place) | self.assigned.get(role, {})

    def source(self, role: str, path: Path | str, takes: Collection[str]) -> dict[str, Any]:
        """The same with its path, as a study's table of it."""
        return {"path": str(path)} | self.describe(role, path, takes)

    def require_roles(self, *roles: str) -> None:
        """Refuse a --key for any file but these."""
        require_roles(self.assigned, roles)

    @property
    def repeats(self) -> dict[str, int]:
        """How often each option that takes one value was given."""
        given = filter(_takes_one_value, self.typed)
        return {_KEYS[name].option: len(self.typed[name]) for name in given}

    @property
    def assigned(self) -> dict[str, dict[str, Any]]:
        """The keys that --key gives to each file."""
        found: dict[str, dict[str, Any]] = {}
        for assignment in self.typed.get("key", ()):
            target, _, text = assignment.partition("=")
            role, _, name = target.strip().lower().replace("-", "_").partition(".")
            if name not in EVERY_KEY or not text:
                raise InputError(
                    f"--key takes FILE.KEY=VALUE, not {assignment!r}; the keys are "
                    f"{', '.join(EVERY_KEY)}"
                )
            found.setdefault(role, {})[name] = self._value(name, text)
        return found

    def _value(self, name: str, text: str) -> object:
        """A key's text as a study file would hold its value."""
        read, wanted = _READERS.get(_KEYS[name].typed, (str, "text"))
        try:
            return self.parsed(name, read(text))
        except (ValueError, KeyError):
            raise InputError(f"`{name}` takes {wanted}, not {text!r}") from None


_OPTIONS = {
    name: replace(key, typed=list[str]) if _takes_one_value(name) else key
    for name, key in _KEYS.items()
}
_OPTIONS["key"] = Key(
    "FILE.KEY=VALUE says one of these of one file, as in halos.length_unit=kpc/h.",
    option="--key",
    typed=list[str],
)

Files = Annotated[FileKeys, _OPTIONS]
